"""Rotate: lift a block, give it a quarter turn about the vertical, and put it back on what it stood on."""

from collections.abc import Sequence

from toyblocks.motion.queries import Asking
from toyblocks.skills.base import Blocked, Fit, Request, Skill
from toyblocks.skills.common.effects import landing_fault, support_of
from toyblocks.skills.common.grasps import top_grasps
from toyblocks.skills.common.transfer import Transfer
from toyblocks.world.orientations import ROTATIONS, TURNS
from toyblocks.world.scene import Scene

WAY_IN_WORDS = {"cw": "clockwise", "ccw": "counterclockwise"}


class Rotate(Skill):
    name = "rotate"
    actions = """
        (:action rotate
          :parameters (?a - block ?way - option ?from - orientation ?to - orientation)
          :precondition (and (handempty) (clear ?a) (ori_of ?a ?from) (turns ?way ?from ?to))
          :effect (and (ori_of ?a ?to) (not (ori_of ?a ?from)) (centred ?a) (square ?a)))
    """
    step_parameters = 2
    options = ROTATIONS
    rank = 3
    turns = True
    play_kind = "rotate"
    colour = "#8e5cc4"

    def sentence(self, blocks: Sequence[str], option: str) -> str:
        return f"rotate {blocks[0]} {WAY_IN_WORDS[option]}"

    def fit(self, request: Request) -> Asking[Fit | Blocked]:
        grasps = top_grasps(request, TURNS[request.step.option])
        support = support_of(request.scene, request.slot)
        return Transfer(request.squaring(), grasps, support, phase="turn").search()

    def fault(self, request: Request, after: Scene) -> str:
        support = support_of(request.scene, request.slot)
        return landing_fault(request.squaring(), after, support, request.step.option)
