"""Rotate: lift a block, give it a quarter turn about the vertical, and put it back on what it stood on."""

from toyblocks.motion.queries import Asking
from toyblocks.skills.base import Blocked, Fit, Request, Skill
from toyblocks.skills.effects import landing_fault, support_of
from toyblocks.skills.grasps import top_grasps
from toyblocks.skills.transfer import Transfer
from toyblocks.world.orientations import TURNS
from toyblocks.world.scene import Scene


class Rotate(Skill):
    name = "rotate"
    words = 2

    def fit(self, request: Request) -> Asking[Fit | Blocked]:
        grasps = top_grasps(request, TURNS[request.step.option])
        return Transfer(request.squaring(), grasps, support_of(request.scene, request.slot), phase="turn").search()

    def fault(self, request: Request, after: Scene) -> str:
        return landing_fault(request.squaring(), after, support_of(request.scene, request.slot), request.step.option)
