"""Flip: grasp a block with the hand tilted one way, turn about the fingers' axis, and let go tilted the other way.

Sideways the hand tilts 45 degrees each way anywhere. Along the arm it can't: the fingers point away from the base
only far out. So the tilt is searched, the block may land elsewhere, and on the table it may be let go short of the
quarter turn, to tip onto its face.

An arm of five joints flips only along itself, and only a block that faces its base.
"""

from dataclasses import replace

import numpy as np

from toyblocks.motion.leaning import leans_freely, polar
from toyblocks.motion.queries import Asking
from toyblocks.poses import axis_rotation
from toyblocks.robots import Robot
from toyblocks.skills.base import Blocked, Fit, Request, Skill, Spots
from toyblocks.skills.common.effects import landing_fault, support_of
from toyblocks.skills.common.grasps import (
    DOWNWARD,
    TILT_SPREAD,
    UP,
    Grasps,
    make_grasps,
    size_scale,
    skew,
    without_mishaps,
)
from toyblocks.skills.common.landing import free_spots, region_cost, with_openings
from toyblocks.skills.common.transfer import Transfer
from toyblocks.world.orientations import FLIPS, TURNS
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step

#: The ways to split a flip, in degrees: the tilt at the grasp, and how far short of the quarter turn it is let go.
SPLITS = [(45, 0), (54, 0), (36, 0), (60, 0), (30, 0), (58, 12), (45, 18), (56, 20), (20, 12), (10, 20)]
EVEN_TILT = np.pi / 4
TILT_COST = 0.5  # per rad away from an even split
SHORTFALL_COST = 1.5  # per rad left to gravity

#: How far (m) above its support the block is to be let go, for a full-size arm. As it is swung over it creeps down
#: between the pads, and pressed onto the table it would force them apart.
FLIP_DROP = 0.006

#: The axis of the base frame about which each flip turns, and the sign of the turn.
AXES = {"left": (0, 1), "right": (0, -1), "forward": (1, -1), "backward": (1, 1)}

#: An arm of five joints leans only along itself, and little towards its base: so its splits are far from even.
PLANAR_SPLITS = [(60, 0), (58, 12), (58, 20), (50, 20), (30, 0), (20, 12), (12, 20), (20, 20)]
PLANAR_WAYS = ("forward", "backward")
OFF_PLANE = np.radians(6)  # by which its block may be turned from facing the base
LANE = np.radians(8)  # of bearing on either side of straight ahead, within which such a block is also square
LANE_SPOTS = 12
LANE_ROOM = 0.085  # m on either side of it that the hand and a block beside it take up
LANE_COST = 10.0  # of another block in its middle
TAKEN_COST = 15.0

#: How far the hand typically leans away from the base, as a sine, when it grasps for a flip along the arm.
GRASP_LEANS = {"forward": -0.5, "backward": 0.5}
PLANAR_GRASP_LEANS = {"forward": -0.26, "backward": 0.87}
EASY_BAND = 0.05  # m on either side of the easiest distance from the base that are as good, for a full-size arm
EASY_MARGIN = 0.03  # m beyond the nearest place at which the hand can lean outward, for any arm
STAGING_COST = 8.0  # per m outside the band


def _flipping_grasps(request: Request, on_table: bool) -> Grasps:
    way = request.step.option
    axis, sign = AXES[way]
    closing_along_axis = DOWNWARD[1 - axis :: 2]
    known = SPLITS if leans_freely(request.scene.robot) else PLANAR_SPLITS
    splits = np.radians([(tilt, shortfall) for tilt, shortfall in known if on_table or not shortfall])
    tilts, shortfalls = splits.repeat(len(closing_along_axis), axis=0).T
    varied_tilts = tilts + TILT_SPREAD * request.noise.tilt / 2
    tools = axis_rotation(axis, -sign * varied_tilts) @ np.tile(closing_along_axis, (len(splits), 1, 1))
    turns = axis_rotation(axis, sign * (np.pi / 2 - shortfalls))
    costs = TILT_COST * np.abs(tilts - EVEN_TILT) + SHORTFALL_COST * shortfalls
    grasps = make_grasps(request, tools, turns, costs, ups=UP + TURNS[way].T @ UP)
    return without_mishaps(request, grasps)


def _easiest_radius(scene: Scene, way: str) -> float:
    """The distance (m) from the first joint at which a flip along the arm is easiest to begin."""
    robot = scene.robot
    lean = (GRASP_LEANS if leans_freely(robot) else PLANAR_GRASP_LEANS)[way]
    nearest, furthest = robot.workspace.lean_reach(lean, scene.table_height + scene.sizes.mean() / 2)
    return float(nearest + EASY_MARGIN if lean > 0 else (nearest + furthest) / 2)


def _outside_band(scene: Scene, spots: Spots, way: str) -> np.ndarray:
    """(S,) how far each spot is from the distances at which this flip is easy to begin, in m for a full-size arm."""
    radii, _ = polar(scene.robot, spots.centres)
    away = np.abs(radii - _easiest_radius(scene, way)) / size_scale(scene.robot)
    return np.maximum(away - EASY_BAND, 0)


def _planar_spots(request: Request, free: Spots, way: str) -> Spots:
    """The `free` spots from which an arm of five joints can flip a block that `way`, with the block facing its base.

    At a high cost come others there that may be taken: if no free one will do, they show who has to make room.
    """
    scene = request.scene
    _, bearings = polar(scene.robot, free.centres)
    lane = replace(free, yaws=bearings)[np.abs(bearings) < LANE]
    along = np.linspace(scene.area.lower[0], scene.area.upper[0], LANE_SPOTS + 2)[1:-1]
    centres = np.column_stack([along, np.full(LANE_SPOTS, scene.robot.arm.axis[1])])
    costs = TAKEN_COST + region_cost(scene, centres, request.edge)
    allowed = scene.area.contains(centres) & np.isfinite(costs)
    spots = lane + with_openings(request, centres[allowed], np.zeros(allowed.sum()), costs[allowed])
    return spots[_outside_band(scene, spots, way) == 0]


def _faces_the_base(scene: Scene, slot: int) -> bool:
    _, bearing = polar(scene.robot, scene.poses[slot, :2])
    return bool(abs(skew(scene, slot) - bearing) < OFF_PLANE)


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

    def unable(self, robot: Robot, option: str) -> str:
        if leans_freely(robot) or option in PLANAR_WAYS:
            return ""
        return f"with {robot.joint_count} joints it can't lean its hand sideways"

    def only_on_table(self, robot: Robot) -> bool:
        return not leans_freely(robot)

    def fit(self, request: Request) -> Asking[Fit | Blocked]:
        request = request.squaring()
        scene = request.scene
        support = support_of(scene, request.slot)
        spots = None
        if not leans_freely(scene.robot):
            if support is not None or not _faces_the_base(scene, request.slot):
                return Blocked("needs the block on the table, facing the robot's base", movable=(request.slot,))
            # The hand ends as it would begin the opposite flip.
            opposite = next(way for way in PLANAR_WAYS if way != request.step.option)
            spots = _planar_spots(request, free_spots(request, yaw=0.0), opposite)
        grasps = _flipping_grasps(request, on_table=support is None)
        drop = FLIP_DROP * size_scale(scene.robot)
        return (yield from Transfer(request, grasps, support, phase="turn", spots=spots, drop=drop).search())

    def fault(self, request: Request, after: Scene) -> str:
        support = support_of(request.scene, request.slot)
        return landing_fault(request.squaring(), after, support, request.step.option)

    def reserve(self, scene: Scene, spots: Spots) -> Spots:
        if leans_freely(scene.robot):
            return spots
        aside = np.abs(spots.centres[:, 1] - scene.robot.arm.axis[1])
        return replace(spots, costs=spots.costs + LANE_COST * np.maximum(1 - aside / LANE_ROOM, 0))

    def stage(self, request: Request, step: Step, spots: Spots) -> Spots:
        if step.option not in GRASP_LEANS:
            return spots
        if not leans_freely(request.scene.robot):
            return _planar_spots(request, spots, step.option)
        return replace(spots, costs=spots.costs + STAGING_COST * _outside_band(request.scene, spots, step.option))
