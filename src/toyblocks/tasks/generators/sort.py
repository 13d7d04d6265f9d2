"""Colour blocks, each into the bin or the zone of its colour."""

from typing import Annotated, Literal, NamedTuple

import numpy as np

from toyblocks.tasks.entries import BlockCount, Draft, Generator
from toyblocks.tasks.physics import VALUE_OR_RANGE, within
from toyblocks.tasks.vocabulary import joined
from toyblocks.world.blocks import COLOURS
from toyblocks.world.formulas import And, Fact
from toyblocks.world.regions import MAX_REGIONS

MAX_PER_COLOUR = 4


class Size(NamedTuple):
    """The default ranges on a table that has room for at least `room` loose blocks."""

    room: int
    colours: tuple[int, int]
    per_colour: tuple[int, int]


#: Largest first. A bin takes up the room of about six loose blocks.
DEFAULT_SIZES = (Size(30, (2, 3), (1, 2)), Size(24, (2, 2), (1, 2)), Size(14, (2, 2), (1, 1)), Size(0, (1, 1), (1, 1)))


class Sort(Generator):
    """Every block for whose colour there is a bin or a zone goes into it. The other blocks have no goal."""

    generator: Literal["sort"] = "sort"
    """The generator's name."""

    into: Literal["bin", "zone"] = "bin"
    """A `bin` is an open box, and a `zone` a flat mat."""

    colours: Annotated[tuple[int, int], VALUE_OR_RANGE, within(1, MAX_REGIONS, "colours")] | None = None
    """How many colours have a bin or a zone: a number, or a range from which each problem draws.
    By default 2 to 3, and fewer in a small workspace or region."""

    per_colour: Annotated[tuple[int, int], VALUE_OR_RANGE, within(1, MAX_PER_COLOUR, "blocks")] | None = None
    """How many blocks have each of those colours: a number, or a range from which each colour draws.
    By default 1 to 2, and 1 in a small region."""

    distractors: BlockCount = (1, 3)
    """How many blocks belong nowhere: a number, or a range from which each problem draws."""

    @property
    def most_actors(self) -> int:
        largest = DEFAULT_SIZES[0]
        return (self.colours or largest.colours)[1] * (self.per_colour or largest.per_colour)[1]

    @property
    def most_drawn_actors(self) -> int:
        return 0

    def draft(self, index: int, rng: np.random.Generator) -> Draft:
        default = next(size for size in DEFAULT_SIZES if size.room <= self.room.most_blocks)
        colour_count = rng.integers(*(self.colours or default.colours), endpoint=True)
        colours = rng.choice(COLOURS, colour_count, replace=False).tolist()
        facts = []
        for colour in colours:
            count = rng.integers(*(self.per_colour or default.per_colour), endpoint=True)
            blocks = [colour, *(f"{colour}_{number}" for number in range(2, count + 1))]
            facts += [Fact("in", (block, f"{colour}_{self.into}")) for block in blocks]
        names = [fact.args[0] for fact in facts] + self.draw_names(0, rng, avoid=colours)
        return Draft(names, joined(And, facts))
