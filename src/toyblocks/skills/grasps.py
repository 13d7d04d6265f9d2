"""Ways to take hold of a cube."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.poses import axis_rotation, invert, pose_to_transform, quat_to_matrix, transform
from toyblocks.robots import Robot
from toyblocks.skills.base import Request
from toyblocks.world import orientations
from toyblocks.world.scene import Scene

HOVER = 0.085  # m above a grasp or a landing at which the straight way down begins, for a full-size arm
NARROW_OPENING = 0.012  # m wider than the block, for tight places
NARROW_COST = 0.5
SIDE_TILT = np.radians(25)  # leans the hand away from something tall
SIDE_TILT_COST = 1.0
CORNER_INSET = 0.007  # m from a face's edge to the pads' middle, where the face's own middle is blocked
CORNER_COST = 1.6
TILT_SPREAD = np.radians(3)  # between episodes
LEAST_ABOVE_CENTRE = 0.002  # m from a block's centre up to the pads' middle
LEAST_HEIGHT = 0.019  # m from a block's underside up to the pads' middle, which keeps the fingertips off the table
DEEPEST_GRIP = 0.021  # m from a block's top down to the pads' middle, which keeps the palm off the block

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
    return np.array([robot.gripper.max_opening, edge + NARROW_OPENING]), np.array([0, NARROW_COST])


def openings(edge: float) -> tuple[np.ndarray, np.ndarray]:  # TRANSITION: use opening_choices
    return np.array([0.08, edge + NARROW_OPENING]), np.array([0, NARROW_COST])


def make_grasps(
    request: Request, tools: np.ndarray, turns: np.ndarray, costs: np.ndarray, ups: np.ndarray, shifts: ArrayLike = 0.0
) -> Grasps:
    """Grasps, each with a wide and a narrow opening, that turn the block by `turns` (G, 3, 3).

    `tools` (G, 3, 3) and `ups` (3,), the sum of the directions that are up before and after, are given as if the
    block stood square. `shifts` (G,) move the pads along the faces that they grip, in m.
    """
    scene = request.scene
    square = squared(scene, request.slot)
    half = request.edge / 2
    above_centre = max(LEAST_ABOVE_CENTRE, LEAST_HEIGHT - half, half - DEEPEST_GRIP)
    pad_centres = ups * above_centre + tools[:, :, 0] * np.reshape(shifts, (-1, 1))
    widths, width_costs = opening_choices(scene.robot, request.edge)
    tool_to_block = transform(square.T @ tools, pad_centres @ square).repeat(len(widths), axis=0)
    return Grasps(
        tools=pose_to_transform(scene.poses[request.slot]) @ tool_to_block,
        grips=invert(tool_to_block),
        openings=np.tile(widths, len(tools)),
        landings=(turns @ square).repeat(len(widths), axis=0),
        costs=(costs[:, None] + width_costs).ravel(),
    )


def top_grasps(request: Request, turn: np.ndarray) -> Grasps:
    """Grasps from above, for a step that turns the block about the vertical by `turn` (3, 3)."""
    corner = request.edge / 2 - CORNER_INSET
    ways = [
        (0, 0, 0),
        (SIDE_TILT, 0, SIDE_TILT_COST),
        (-SIDE_TILT, 0, SIDE_TILT_COST),
        (0, corner, CORNER_COST),
        (0, -corner, CORNER_COST),
    ]
    tilts, shifts, costs = np.repeat(ways, len(DOWNWARD), axis=0).T
    tools = np.tile(DOWNWARD, (len(ways), 1, 1)) @ axis_rotation(1, tilts + TILT_SPREAD * request.noise[0])
    return make_grasps(request, tools, np.broadcast_to(turn, tools.shape), costs, UP, shifts)


def present_grasp(request: Request) -> Grasps:
    """The grasp that the robot has on the block, as measured."""
    scene = request.scene
    tool = scene.robot.tool_transform(scene.arm)[None]
    grip = invert(tool) @ pose_to_transform(scene.poses[request.slot])
    return Grasps(tool, grip, np.zeros(1), squared(scene, request.slot)[None], np.zeros(1))
