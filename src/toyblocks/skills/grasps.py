"""Ways to take hold of a cube, and what each costs the arm."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.poses import axis_rotation, invert, pose_to_transform, quat_to_matrix, transform
from toyblocks.robots.panda import GRIPPER_OPEN, HOME, JOINT_UPPER, tool_transform
from toyblocks.skills.base import Request
from toyblocks.world import orientations
from toyblocks.world.scene import Scene

NARROW_OPENING = 0.012  # m wider than the block, for tight places
NARROW_COST = 0.5
SIDE_TILT, SIDE_TILT_COST = np.radians(25), 1.0  # leans the hand away from something tall
CORNER_INSET, CORNER_COST = 0.007, 1.6  # m from a face's edge to the pads' middle, where its own middle is blocked
TILT_SPREAD = np.radians(3)
WRIST_COST = 0.15  # per rad that the last joint turns, and per rad that it ends from its middle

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
    costs: np.ndarray  # (G,)


def squared(scene: Scene, slot: int) -> np.ndarray:
    """The rotation (3, 3) of the block's nearest orientation."""
    return orientations.MATRICES[orientations.nearest(scene.poses[slot, 3:])[0]]


def skew(scene: Scene, slot: int) -> float:
    """By how much (rad) the block is turned about the vertical from its nearest orientation."""
    turned = quat_to_matrix(scene.poses[slot, 3:]) @ squared(scene, slot).T
    return float(np.arctan2(turned[1, 0], turned[0, 0]))


def openings(edge: float) -> tuple[np.ndarray, np.ndarray]:
    """The widths (2,) to which the gripper may open around a block, and their costs (2,)."""
    return np.array([GRIPPER_OPEN, edge + NARROW_OPENING]), np.array([0, NARROW_COST])


def posture_cost(heading: np.ndarray, approach: np.ndarray, centres: np.ndarray, wrist: np.ndarray | float) -> tuple:
    """A guess, to rank candidates before any IK, at how hard tool poses are for the arm; and its last joint's angle.

    `heading` (...) is the tool's yaw, `approach` (..., 3) its z axis, `centres` (..., 2) where it is,
    and `wrist` the last joint's angle before.
    """
    radius = np.hypot(centres[..., 0], centres[..., 1])
    angle = (np.arctan2(centres[..., 1], centres[..., 0]) + HOME[6] - heading + np.pi) % (2 * np.pi) - np.pi
    outward = (approach[..., 0] * centres[..., 0] + approach[..., 1] * centres[..., 1]) / radius
    # Near the table the fingers can point away from the base only far out, and towards it only close in.
    nearest = np.interp(outward, [0.0, 0.26, 0.5, 0.71], [0.3, 0.38, 0.55, 0.7])
    furthest = np.interp(outward, [-0.87, -0.71, -0.5], [0.56, 0.65, 0.72])
    beyond = np.maximum(np.maximum(nearest - radius, radius - furthest), 0)
    turning = np.abs(angle - wrist) + np.abs(angle - HOME[6])
    return WRIST_COST * turning + 30 * beyond + 3 * (np.abs(angle) > JOINT_UPPER[6] - 0.2), angle


def heading(rotations: np.ndarray) -> np.ndarray:
    """The yaw (...) of tool rotations (..., 3, 3), from the axis along which the fingers close."""
    return np.arctan2(rotations[..., 0, 1], -rotations[..., 1, 1])


def make_grasps(
    request: Request, tools: np.ndarray, turns: np.ndarray, costs: np.ndarray, ups: np.ndarray, shifts: ArrayLike = 0.0
) -> Grasps:
    """Grasps, each with a wide and a narrow opening, that turn the block by `turns` (G, 3, 3).

    `tools` (G, 3, 3) and `ups` (3,), the sum of the directions that are up before and after, are given as if the
    block stood square. `shifts` (G,) move the pads along the faces that they grip, in m.
    """
    block, square = pose_to_transform(request.scene.poses[request.slot]), squared(request.scene, request.slot)
    # Above the middle: small blocks need the fingertips off the table, large ones the palm off the block.
    above = max(0.002, 0.019 - request.edge / 2, request.edge / 2 - 0.021)
    centres = ups * above + tools[:, :, 0] * np.reshape(shifts, (-1, 1))
    held = np.repeat(transform(square.T @ tools, centres @ square), 2, axis=0)
    widths, extra = openings(request.edge)
    landings = np.repeat(turns @ square, 2, axis=0)
    return Grasps(block @ held, invert(held), np.tile(widths, len(tools)), landings, (costs[:, None] + extra).ravel())


def top_grasps(request: Request, turn: np.ndarray) -> Grasps:
    """Grasps from above, for a step that turns the block about the vertical by `turn` (3, 3)."""
    corner = request.edge / 2 - CORNER_INSET
    ways = [(0, 0, 0), (SIDE_TILT, 0, SIDE_TILT_COST), (-SIDE_TILT, 0, SIDE_TILT_COST)]
    tilts, shifts, costs = np.array([*ways, (0, corner, CORNER_COST), (0, -corner, CORNER_COST)]).T
    tools = (DOWNWARD @ axis_rotation(1, tilts + TILT_SPREAD * request.noise[0])[:, None]).reshape(-1, 3, 3)
    costs, shifts = np.repeat([costs, shifts], len(DOWNWARD), axis=1)
    return make_grasps(request, tools, np.broadcast_to(turn, tools.shape), costs, UP, shifts)


def present_grasp(request: Request) -> Grasps:
    """The grasp that the robot has on the block, as measured."""
    scene = request.scene
    tool = tool_transform(scene.arm)[None]
    grip = invert(tool) @ pose_to_transform(scene.poses[request.slot])
    return Grasps(tool, grip, np.zeros(1), squared(scene, request.slot)[None], np.zeros(1))
