"""Turning one block about the vertical, among distractors."""

from typing import Literal

import numpy as np

from toyblocks.tasks.entries import Draft
from toyblocks.tasks.generators.turning import Face, Turning
from toyblocks.world.formulas import Fact, Not
from toyblocks.world.orientations import FACE_FRONT, OPPOSITE, ROTATIONS


class Rotate(Turning):
    """Turn one block about the vertical. It starts on the table, at times covered or with a close neighbour."""

    generator: Literal["rotate"] = "rotate"
    """The generator's name."""

    direction: Literal["any", "cw", "ccw"] = "any"
    """The way of the turn, seen from above. With `any` and no `face`, problems take the two in turn."""

    face: Face = "any"
    """The face that ends up towards the front camera. With no `direction`, it starts on any other side."""

    def draft(self, index: int, rng: np.random.Generator) -> Draft:
        names = self.draw_turned_first(rng)
        block = names[0]
        if self.direction == "any" and self.face != "any":
            # With the face neither up nor down, rotations are enough.
            sideways = (Not(Fact("face_up", (block, face))) for face in (self.face, OPPOSITE[self.face]))
            return Draft(names, Fact("face_front", (block, self.face)), (Fact("on_table", (block,)), *sideways))
        direction = ROTATIONS[index % len(ROTATIONS)] if self.direction == "any" else self.direction
        return self.quarter_turn(names, direction, self.face, FACE_FRONT, rng)
