"""The generator `diagonals`."""

from typing import Literal

import numpy as np

from toyblocks import And, Draft, Fact, Generator


class Diagonals(Generator):
    """Set some blocks diagonally, among distractors."""

    generator: Literal["diagonals"] = "diagonals"
    """The generator's name."""

    blocks: Literal[1, 2, 3] = 1
    """How many blocks have to end diagonal."""

    @property
    def most_actors(self) -> int:
        return self.blocks

    def draft(self, index: int, rng: np.random.Generator) -> Draft:
        names = self.draw_names(self.blocks, rng)
        goal = And(tuple(Fact("diagonal", (name,)) for name in names[: self.blocks]))
        return Draft(names, goal)
