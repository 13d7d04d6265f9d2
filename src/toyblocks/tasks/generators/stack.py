"""One block onto another, or off it, among distractors."""

from typing import Literal

import numpy as np

from toyblocks.tasks.entries import Chance, Draft, Generator
from toyblocks.world.formulas import Fact


class Stack(Generator):
    """One block onto another, or off it. Nothing covers them, so it is normally one pick and place."""

    generator: Literal["stack"] = "stack"
    """The generator's name."""

    direction: Literal["any", "onto", "off"] = "any"
    """Onto the other block, or off it and onto the table. With `any`, problems take turns."""

    crowding: Chance = 0.0
    """The chance that a block on the table starts 3 to 25 mm from another, and not just anywhere."""

    @property
    def most_actors(self) -> int:
        return 2

    def draft(self, index: int, rng: np.random.Generator) -> Draft:
        names = self.draw_names(2, rng)
        upper, lower = names[:2]
        stacked = Fact("on", (upper, lower))
        free = Fact("clear", (upper,))
        if self.direction == "onto" or (self.direction == "any" and index % 2 == 0):
            return Draft(names, stacked, (free, Fact("clear", (lower,))))
        return Draft(names, Fact("on_table", (upper,)), (stacked, free))
