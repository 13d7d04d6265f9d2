"""Turning one block about the vertical, among distractors."""

from typing import Literal

import numpy as np

from toyblocks.tasks.entries import Draft, Generator
from toyblocks.tasks.generators.turning import Face, quarter_turn
from toyblocks.world.formulas import Fact, Not
from toyblocks.world.orientations import FACE_FRONT, FACES, ROTATIONS


class Rotate(Generator):
    """Turn one block about the vertical. It starts on the table, at times covered or with a close neighbour."""

    generator: Literal["rotate"] = "rotate"
    """The generator's name."""

    direction: Literal["any", "cw", "ccw"] = "any"
    """The way of the turn, seen from above. With `any` and no `face`, problems take the two in turn."""

    face: Face = "any"
    """The face that ends up towards the front camera. With no `direction`, it starts on any other side."""

    def draft(self, index: int, rng: np.random.Generator) -> Draft:
        block, *_ = names = self.draw_names(1, rng)
        if self.direction == "any" and self.face != "any":
            # With the face neither up nor down, rotations are enough.
            opposite = FACES[FACES.index(self.face) ^ 1]
            sideways = (Not(Fact("face_up", (block, face))) for face in (self.face, opposite))
            return Draft(names, Fact("face_front", (block, self.face)), (Fact("on_table", (block,)), *sideways))
        direction = ROTATIONS[index % len(ROTATIONS)] if self.direction == "any" else self.direction
        return quarter_turn(names, direction, self.face, FACE_FRONT, rng)
