"""A tower whose letters and digits can all be read, built in clutter."""

from itertools import pairwise
from typing import Annotated, Literal

import numpy as np

from toyblocks.robots import MAX_BLOCKS
from toyblocks.tasks.entries import BlockCount, Chance, Draft, Generator
from toyblocks.tasks.physics import VALUE_OR_RANGE, within
from toyblocks.world.blocks import COLOURS
from toyblocks.world.formulas import And, Fact


class Towers(Generator):
    """A tower on the table with every glyph in it readable, built in clutter."""

    generator: Literal["towers"] = "towers"
    """The generator's name."""

    height: Annotated[tuple[int, int], VALUE_OR_RANGE, within(2, MAX_BLOCKS, "blocks")] = (3, 3)
    """How many blocks the tower has: a number, or a range from which each problem draws."""

    readable: bool = True
    """Whether every letter and digit in the tower must end up readable."""

    distractors: BlockCount = (1, 7)
    """How many blocks are not part of the tower: a number, or a range from which each problem draws."""

    stacking: Chance = 0.2
    """The chance that a block starts on another."""

    crowding: Chance = 0.2
    """The chance that a block on the table starts 3 to 25 mm from another, and not just anywhere."""

    @property
    def most_actors(self) -> int:
        return self.height[1]

    def draft(self, index: int, rng: np.random.Generator) -> Draft:
        height = int(rng.integers(*self.height, endpoint=True))
        names = self.draw_names(height, rng)
        tower = names[:height]  # from the top down
        facts = [*(Fact("on", pair) for pair in pairwise(tower)), Fact("on_table", (tower[-1],))]
        facts += [Fact("readable", (name,)) for name in tower if self.readable and name not in COLOURS]
        return Draft(names, And(tuple(facts)))
