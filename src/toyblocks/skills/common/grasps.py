"""Ways to take hold of a cube."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.motion.leaning import leans_freely
from toyblocks.poses import axis_rotation, invert, pose_to_transform, quat_to_matrix, transform
from toyblocks.robots import Robot
from toyblocks.robots.gripper import FINGERTIP
from toyblocks.skills.base import Mishap, Request
from toyblocks.world import orientations
from toyblocks.world.facts import GRIP_SLACK
from toyblocks.world.scene import Scene

HOVER = 0.085  # m above a grasp or a landing at which the straight way down begins, for a full-size arm
NARROW_OPENING = 0.012  # m wider than the block, for tight places, on a full-size arm
NARROW_COST = 0.5  # as all costs here, on the scale of `Spots.costs`
SIDE_TILT = np.radians(25)  # leans the hand away from something tall
SIDE_TILT_COST = 1.0
CORNER_INSET = 0.007  # m from a face's edge to the pads' middle, where the face's own middle is blocked
CORNER_COST = 1.6
EDGE_COST = 2.5  # of pads that are half off the face: with the next, a last resort for a block that is wedged in
TIGHT_OPENING = 0.007  # m wider than the block
TIGHT_DEPTH = 0.006  # m from the block's top down to the pads' middle
TIGHT_COST = 1.5
JAW_CLEARANCE = 0.004  # m from the block at which a jaw that hardly moves comes down
SAME_POSE = 0.01  # in each number of a pose, within which a block has not been moved
TILT_SPREAD = np.radians(3)  # between episodes
LEAST_ABOVE_CENTRE = 0.002  # m from a block's centre up to the pads' middle
TIP_CLEARANCE = 0.0095  # m from the fingertips down to what the block stands on, for a full-size arm
LEAST_TIP_CLEARANCE = 0.006  # m for any arm: the tip of a jaw that swings dips on its way
PALM_CLEARANCE = 0.0164  # m from the block's top up to the palm, for a full-size arm

#: The tool pointing down, in the four quarter turns about the vertical. In the even ones the fingers close along y.
DOWNWARD = axis_rotation(2, np.arange(4) * np.pi / 2) @ np.diag([1.0, -1.0, -1.0])
UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Grasps:
    """G grasps of one block."""

    tools: np.ndarray  # (G, 4, 4) tool to base
    grips: np.ndarray  # (G, 4, 4) block to tool
    openings: np.ndarray  # (G,) m on the way down
    landings: np.ndarray  # (G, 3, 3) the block's rotation as it is let go, before any yaw
    costs: np.ndarray  # (G,) infinite for one that is not to be used

    def __add__(self, other: "Grasps") -> "Grasps":
        return Grasps(**{name: np.concatenate([own, vars(other)[name]]) for name, own in vars(self).items()})


def size_scale(robot: Robot) -> float:
    """The factor for lengths that were chosen for a full-size arm."""
    return robot.workspace.scale


def hover_height(robot: Robot) -> float:
    """How far (m) above a grasp or a landing the straight way down begins."""
    return HOVER * size_scale(robot)


def squared(scene: Scene, slot: int) -> np.ndarray:
    """The rotation (3, 3) of the block's nearest orientation."""
    orientation, _ = orientations.nearest(scene.poses[slot, 3:])
    return orientations.MATRICES[orientation]


def skew(scene: Scene, slot: int) -> float:
    """By how much (rad) the block is turned about the vertical from its nearest orientation."""
    turned = quat_to_matrix(scene.poses[slot, 3:]) @ squared(scene, slot).T
    return float(np.arctan2(turned[1, 0], turned[0, 0]))


def heading(rotations: np.ndarray) -> np.ndarray:
    """The yaw (...) of tool rotations (..., 3, 3), from the axis along which the fingers close."""
    return np.arctan2(rotations[..., 0, 1], -rotations[..., 1, 1])


def opening_choices(robot: Robot, edge: float) -> tuple[np.ndarray, np.ndarray]:
    """The widths (2,) to which the gripper may open around a block, wide then narrow, and their costs (2,)."""
    wide = robot.gripper.max_opening
    narrow = edge + max(NARROW_OPENING * size_scale(robot), 2 * JAW_CLEARANCE)
    return np.array([wide, min(narrow, wide)]), np.array([0, NARROW_COST])


@lru_cache(maxsize=4096)  # every grasp of a scene asks for the same
def _above_centre(robot: Robot, edge: float) -> float:
    """How far (m) above a block's centre the pads' middle is: the fingertips keep off the table, the palm off it."""
    scale = size_scale(robot)
    for_fingertips = FINGERTIP + max(TIP_CLEARANCE * scale, LEAST_TIP_CLEARANCE) - edge / 2
    for_palm = edge / 2 + PALM_CLEARANCE * scale - robot.gripper.palm_depth
    # A jaw that swings wide meets the block's top edge first. Any deeper, its tip stays too far off for `holding`.
    flare = robot.gripper.flare(edge)
    for_jaw = edge / 2 - GRIP_SLACK / flare if flare > 0 else 0.0
    return max(LEAST_ABOVE_CENTRE, for_fingertips, for_palm, for_jaw)


def stand_offs(robot: Robot, edge: float, widths: np.ndarray) -> np.ndarray:
    """(W,) m along its y by which the tool comes down beside where it will hold the block, at each opening.

    That is zero if both jaws move. If one is fixed, it needs room to come down, and the other pushes the block to it.
    """
    if not robot.gripper.closes_off_centre:
        return np.zeros(len(widths))
    off_centre = robot.gripper.grip_centre(widths)[:, 1] - robot.gripper.grip_centre(edge)[1]
    half_gaps = (widths - edge) / 2
    narrower_gaps = half_gaps - np.abs(off_centre)
    missing = np.maximum(np.minimum(JAW_CLEARANCE, half_gaps) - narrower_gaps, 0)
    return -np.sign(off_centre) * missing


def _failed_before(request: Request) -> list[int]:
    """The grasps that have failed for this step, with the block where it is now."""
    step = request.step
    pose = request.scene.poses[request.slot]
    return [
        mishap.grasp
        for mishap in request.mishaps
        if (mishap.skill, mishap.option) == (step.skill, step.option) and np.abs(pose - mishap.pose).max() < SAME_POSE
    ]


def mishap_of(request: Request, grasp: int) -> Mishap:
    """The record that this grasp has failed."""
    return Mishap(request.step.skill, request.step.option, tuple(request.scene.poses[request.slot].tolist()), grasp)


def without_mishaps(request: Request, grasps: Grasps) -> Grasps:
    """The same grasps, with those that have failed before at an infinite cost."""
    has_failed = np.isin(np.arange(len(grasps.costs)), _failed_before(request))
    return replace(grasps, costs=np.where(has_failed, np.inf, grasps.costs))


def make_grasps(
    request: Request,
    tools: np.ndarray,
    turns: np.ndarray,
    costs: np.ndarray,
    ups: np.ndarray,
    shifts: ArrayLike = 0.0,
    tight: bool = False,
) -> Grasps:
    """Grasps that turn the block by `turns` (G, 3, 3), each with a wide and a narrow opening.

    `tools` (G, 3, 3) and `ups` (3,), the sum of the directions that are up before and after, are given as if the
    block stood square. `shifts` (G,) move the pads along the faces that they grip, in m. A `tight` grasp
    has one opening, the narrowest, and only the thin ends of the fingers go down beside the block.
    """
    scene = request.scene
    robot = scene.robot
    square = squared(scene, request.slot)
    above_centre = _above_centre(robot, request.edge)
    widths, width_costs = opening_choices(robot, request.edge)
    if tight:
        above_centre = max(above_centre, request.edge / 2 - TIGHT_DEPTH)
        widths = np.array([request.edge + TIGHT_OPENING])
        width_costs = np.array([TIGHT_COST])
    pad_centres = ups * above_centre + tools[:, :, 0] * np.reshape(shifts, (-1, 1))
    origins = pad_centres - tools @ robot.gripper.grip_centre(request.edge)
    holding = transform(square.T @ tools, origins @ square).repeat(len(widths), axis=0)  # tool to block
    arriving = holding.copy()
    arriving[:, :3, 3] += holding[:, :3, 1] * np.tile(stand_offs(robot, request.edge, widths), len(tools))[:, None]
    return Grasps(
        tools=pose_to_transform(scene.poses[request.slot]) @ arriving,
        grips=invert(holding),
        openings=np.tile(widths, len(tools)),
        landings=(turns @ square).repeat(len(widths), axis=0),
        costs=(costs[:, None] + width_costs).ravel(),
    )


class _Way(NamedTuple):
    """One way to grasp from above."""

    tilt: float = 0.0  # rad about the axis along which the fingers close
    shift: float = 0.0  # m along the faces that are gripped
    cost: float = 0.0


def _from_above(request: Request, turn: np.ndarray, ways: list[_Way], tight: bool = False) -> Grasps:
    """Each of the `ways`, with the hand in each of its four quarter turns."""
    tilts, shifts, costs = np.repeat(ways, len(DOWNWARD), axis=0).T
    # An arm that is short of a joint can't lean every way, so its hand has to point straight down.
    spread = TILT_SPREAD * request.noise.tilt if leans_freely(request.scene.robot) else 0.0
    tools = np.tile(DOWNWARD, (len(ways), 1, 1)) @ axis_rotation(1, tilts + spread)
    return make_grasps(request, tools, np.broadcast_to(turn, tools.shape), costs, UP, shifts, tight)


def top_grasps(request: Request, turn: np.ndarray) -> Grasps:
    """Grasps from above, for a step that turns the block about the vertical by `turn` (3, 3)."""
    robot = request.scene.robot
    half = request.edge / 2
    corner = half - CORNER_INSET * size_scale(robot)
    ways = [_Way()]
    if leans_freely(robot):
        ways += [_Way(tilt=tilt, cost=SIDE_TILT_COST) for tilt in (SIDE_TILT, -SIDE_TILT)]
    ways += [_Way(shift=shift, cost=CORNER_COST) for shift in (corner, -corner)]
    grasps = _from_above(request, turn, ways)
    has_chosen_tight = (request.choice.grasp or 0) >= len(grasps.costs)
    if request.tight or request.retry or has_chosen_tight:
        on_edges = [_Way(shift=shift, cost=EDGE_COST) for shift in (half, -half)]
        grasps += _from_above(request, turn, on_edges) + _from_above(request, turn, ways + on_edges, tight=True)
    return without_mishaps(request, grasps)


def present_grasp(request: Request) -> Grasps:
    """The grasp that the robot has on the block, as measured."""
    scene = request.scene
    tool = scene.robot.tool_transform(scene.arm)[None]
    grip = invert(tool) @ pose_to_transform(scene.poses[request.slot])
    return Grasps(tool, grip, np.zeros(1), squared(scene, request.slot)[None], np.zeros(1))
