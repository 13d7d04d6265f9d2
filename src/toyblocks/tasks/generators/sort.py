"""Colour blocks, each into the bin or the zone of its colour."""

from typing import Annotated, Literal

import numpy as np

from toyblocks.tasks.entries import BlockCount, Draft, Generator
from toyblocks.tasks.physics import VALUE_OR_RANGE, within
from toyblocks.tasks.vocabulary import joined
from toyblocks.world.blocks import COLOURS
from toyblocks.world.formulas import And, Fact
from toyblocks.world.regions import MAX_REGIONS

MAX_PER_COLOUR = 4


class Sort(Generator):
    """Every block for whose colour there is a bin or a zone goes into it. The other blocks have no goal."""

    generator: Literal["sort"] = "sort"
    """The generator's name."""

    into: Literal["bin", "zone"] = "bin"
    """A `bin` is an open box, and a `zone` a flat mat."""

    colours: Annotated[tuple[int, int], VALUE_OR_RANGE, within(1, MAX_REGIONS, "colours")] = (2, 3)
    """How many colours have a bin or a zone: a number, or a range from which each problem draws."""

    per_colour: Annotated[tuple[int, int], VALUE_OR_RANGE, within(1, MAX_PER_COLOUR, "blocks")] = (1, 2)
    """How many blocks have each of those colours: a number, or a range from which each colour draws."""

    distractors: BlockCount = (1, 3)
    """How many blocks belong nowhere: a number, or a range from which each problem draws."""

    @property
    def most_actors(self) -> int:
        return self.colours[1] * self.per_colour[1]

    @property
    def most_drawn_actors(self) -> int:
        return 0

    def draft(self, index: int, rng: np.random.Generator) -> Draft:
        colours = rng.choice(COLOURS, rng.integers(*self.colours, endpoint=True), replace=False).tolist()
        facts = []
        for colour in colours:
            count = rng.integers(*self.per_colour, endpoint=True)
            blocks = [colour, *(f"{colour}_{number}" for number in range(2, count + 1))]
            facts += [Fact("in", (block, f"{colour}_{self.into}")) for block in blocks]
        names = [fact.args[0] for fact in facts] + self.draw_names(0, rng, avoid=colours)
        return Draft(names, joined(And, facts))
