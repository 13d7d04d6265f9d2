"""Tipping one block over, among distractors."""

from typing import Literal

import numpy as np

from toyblocks.tasks.entries import Draft
from toyblocks.tasks.generators.turning import Face, Turning
from toyblocks.world.formulas import Fact
from toyblocks.world.orientations import FACE_UP, FLIPS


class Flip(Turning):
    """Tip one block over. It starts on the table, at times covered or with a close neighbour."""

    generator: Literal["flip"] = "flip"
    """The generator's name."""

    direction: Literal["any", "forward", "backward", "left", "right"] = "any"
    """Where the top face goes. With `any` and no `face`, problems take the four in turn."""

    face: Face = "any"
    """The face that ends up on top. With no `direction`, the block starts with any other face up."""

    def draft(self, index: int, rng: np.random.Generator) -> Draft:
        names = self.draw_turned_first(rng)
        block = names[0]
        if self.direction == "any" and self.face != "any":
            return Draft(names, Fact("face_up", (block, self.face)), (Fact("on_table", (block,)),))
        direction = FLIPS[index % len(FLIPS)] if self.direction == "any" else self.direction
        return self.quarter_turn(names, direction, self.face, FACE_UP, rng)
