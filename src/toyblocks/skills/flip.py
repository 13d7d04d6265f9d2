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
from toyblocks.skills.grasps import DOWNWARD, TILT_SPREAD, UP, make_grasps
from toyblocks.skills.transfer import Transfer
from toyblocks.world.orientations import FLIPS, TURNS
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step

#: Degrees of tilt at the grasp, and degrees short of the quarter turn at the release.
TILTS, SHORTFALLS = np.radians(
    [(45, 0), (54, 0), (36, 0), (60, 0), (30, 0), (58, 12), (45, 18), (56, 20), (20, 12), (10, 20)]
).T
TILT_COST, SHORTFALL_COST = 0.5, 1.5  # per rad away from an even split, and per rad left to gravity

#: The axis and sign of each flip, and the distance from the base (m) at which it is easiest to begin.
AXES = {"left": (0, 1), "right": (0, -1), "forward": (1, -1), "backward": (1, 1)}
EASY_RADIUS = {"forward": 0.5, "backward": 0.58}
STAGING_COST = 8.0  # per m from there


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
        way, support = request.step.option, support_of(request.scene, request.slot)
        axis, sign = AXES[way]
        usable = (SHORTFALLS == 0) | (support is None)
        tilts, shortfalls = TILTS[usable].repeat(2), SHORTFALLS[usable].repeat(2)
        level = np.tile(DOWNWARD[1 - axis :: 2], (usable.sum(), 1, 1))
        tools = axis_rotation(axis, -sign * (tilts + TILT_SPREAD * request.noise[0] / 2)) @ level
        turns = axis_rotation(axis, sign * (np.pi / 2 - shortfalls))
        costs = TILT_COST * np.abs(tilts - np.pi / 4) + SHORTFALL_COST * shortfalls
        grasps = make_grasps(request, tools, turns, costs, UP + TURNS[way].T @ UP)
        return Transfer(request.squaring(), grasps, support, phase="turn").search()

    def fault(self, request: Request, after: Scene) -> str:
        return landing_fault(request.squaring(), after, support_of(request.scene, request.slot), request.step.option)

    def stage(self, request: Request, step: Step, spots: Spots) -> Spots:
        if step.option not in EASY_RADIUS:
            return spots
        away = np.abs(np.hypot(*spots.centres.T) - EASY_RADIUS[step.option])
        return replace(spots, costs=spots.costs + STAGING_COST * np.maximum(away - 0.05, 0))
