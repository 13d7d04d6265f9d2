"""Flip: grasp a block with the hand tilted one way, turn about the fingers' axis, and let go tilted the other way.

Sideways the hand tilts 45 degrees each way anywhere. Along the arm it can't: the fingers point away from the base
only far out. So the tilt is searched, the block may land elsewhere, and on the table it may be let go short of the
quarter turn, to tip onto its face.
"""

from dataclasses import replace

import numpy as np

from toyblocks.motion.queries import Asking
from toyblocks.poses import axis_rotation
from toyblocks.skills.base import Blocked, Fit, Request, Skill, Spots
from toyblocks.skills.effects import landing_fault, support_of
from toyblocks.skills.grasps import DOWNWARD, TILT_SPREAD, UP, Grasps, make_grasps, without_mishaps
from toyblocks.skills.transfer import Transfer
from toyblocks.world.orientations import FLIPS, TURNS
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step

#: The ways to split a flip, in degrees: the tilt at the grasp, and how far short of the quarter turn it is let go.
SPLITS = [(45, 0), (54, 0), (36, 0), (60, 0), (30, 0), (58, 12), (45, 18), (56, 20), (20, 12), (10, 20)]
EVEN_TILT = np.pi / 4
TILT_COST = 0.5  # per rad away from an even split
SHORTFALL_COST = 1.5  # per rad left to gravity

#: The axis of the base frame about which each flip turns, and the sign of the turn.
AXES = {"left": (0, 1), "right": (0, -1), "forward": (1, -1), "backward": (1, 1)}

#: The distance from the base (m) at which a flip along the arm is easiest to begin.
EASY_RADIUS = {"forward": 0.5, "backward": 0.58}
EASY_BAND = 0.05  # m on either side of it that are as good
STAGING_COST = 8.0  # per m outside that


def _flipping_grasps(request: Request, on_table: bool) -> Grasps:
    way = request.step.option
    axis, sign = AXES[way]
    closing_along_axis = DOWNWARD[1 - axis :: 2]
    splits = np.radians([(tilt, shortfall) for tilt, shortfall in SPLITS if on_table or not shortfall])
    tilts, shortfalls = splits.repeat(len(closing_along_axis), axis=0).T
    varied_tilts = tilts + TILT_SPREAD * request.noise[0] / 2
    tools = axis_rotation(axis, -sign * varied_tilts) @ np.tile(closing_along_axis, (len(splits), 1, 1))
    turns = axis_rotation(axis, sign * (np.pi / 2 - shortfalls))
    costs = TILT_COST * np.abs(tilts - EVEN_TILT) + SHORTFALL_COST * shortfalls
    grasps = make_grasps(request, tools, turns, costs, ups=UP + TURNS[way].T @ UP)
    return without_mishaps(request, grasps)


class Flip(Skill):
    name = "flip"
    actions = """
        (:action flip
          :parameters (?a - block ?way - option ?from - orientation ?to - orientation)
          :precondition (and (handempty) (clear ?a) (ori_of ?a ?from) (turns ?way ?from ?to))
          :effect (and (ori_of ?a ?to) (not (ori_of ?a ?from)) (centred ?a) (square ?a)))
    """
    step_parameters = 2
    options = FLIPS
    rank = 4
    turns = True
    play_kind = "flip"
    colour = "#c98a1f"

    def fit(self, request: Request) -> Asking[Fit | Blocked]:
        support = support_of(request.scene, request.slot)
        grasps = _flipping_grasps(request, on_table=support is None)
        return Transfer(request.squaring(), grasps, support, phase="turn").search()

    def fault(self, request: Request, after: Scene) -> str:
        support = support_of(request.scene, request.slot)
        return landing_fault(request.squaring(), after, support, request.step.option)

    def stage(self, request: Request, step: Step, spots: Spots) -> Spots:
        if step.option not in EASY_RADIUS:
            return spots
        away = np.abs(np.hypot(*spots.centres.T) - EASY_RADIUS[step.option])
        return replace(spots, costs=spots.costs + STAGING_COST * np.maximum(away - EASY_BAND, 0))
