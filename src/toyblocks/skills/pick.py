"""Pick: take a block from above and lift it, with a grasp that also suits the place that follows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from toyblocks.motion.queries import Asking
from toyblocks.skills.base import Blocked, Fit, Request, Skill
from toyblocks.skills.common.grasps import size_scale, top_grasps
from toyblocks.skills.common.transfer import Transfer
from toyblocks.skills.place import destination
from toyblocks.world.facts import held_block
from toyblocks.world.scene import Scene

LEAST_LIFT = 0.01  # m; the skill ends, and is checked, halfway up


class Pick(Skill):
    name = "pick"
    actions = """
        (:action pick-from-table
          :parameters (?a - block)
          :precondition (and (handempty) (clear ?a) (on_table ?a))
          :effect (and (holding ?a) (not (handempty)) (not (clear ?a)) (not (on_table ?a))))

        (:action pick-from-block
          :parameters (?a - block ?b - block)
          :precondition (and (handempty) (clear ?a) (on ?a ?b))
          :effect (and (holding ?a) (clear ?b) (not (handempty)) (not (clear ?a)) (not (on ?a ?b))))
    """
    rank = 1
    ends_holding = True
    colour = "#3d7cc9"

    def sentence(self, blocks: Sequence[str], option: str) -> str:
        return f"pick up {blocks[0]}"

    def fit(self, request: Request) -> Asking[Fit | Blocked]:
        grasps = top_grasps(request, np.eye(3))
        if not request.upcoming:
            return (yield from Transfer(request, grasps).take())
        place = request.upcoming[0]
        transfer = Transfer(replace(request, step=place, upcoming=request.upcoming[1:]), grasps, destination(place))
        if request.choice.grasp is not None:
            chosen = yield from transfer.take(request.choice.grasp)
            if isinstance(chosen, Fit):
                return replace(chosen, choice=request.choice)
        with_place = yield from transfer.search()
        if isinstance(with_place, Fit):
            return replace(transfer.lift(with_place.choice.grasp or 0), choice=with_place.choice)
        alone = yield from transfer.take()
        return alone if isinstance(alone, Blocked) else replace(with_place, ahead=1)

    def fault(self, request: Request, after: Scene) -> str:
        risen = after.poses[request.slot, 2] - request.scene.poses[request.slot, 2]
        is_lifted = risen > LEAST_LIFT * size_scale(after.robot)
        return "" if is_lifted and held_block(after) == request.slot else "the block is not in the gripper"
