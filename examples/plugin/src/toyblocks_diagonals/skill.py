"""The skill `twist`, which makes `(diagonal a)` true."""

import math
from collections.abc import Generator

from toyblocks import Blocked, Fit, Request, Scene, Skill, carry
from toyblocks_diagonals.fact import STRICT_TWIST, twist_of

AIM = math.radians(40)  # short of 45 degrees, from where the block would count as a quarter turn further


class Twist(Skill):
    """Lift a block, turn it until a corner points at the camera, and put it down."""

    name = "twist"
    actions = """
        (:action twist
          :parameters (?a - block)
          :precondition (and (handempty) (clear ?a) (on_table ?a))
          :effect (and (diagonal ?a) (not (square ?a))))
    """

    def fit(self, request: Request) -> Generator[object, object, Fit | Blocked]:
        return carry(request, yaw=AIM)

    def fault(self, request: Request, after: Scene) -> str:
        return "" if twist_of(after, request.slot) >= STRICT_TWIST else "the block is not diagonal"
