"""Tool poses for an arm of five joints, whose fingers always lie in the vertical plane through its first joint.

Such an arm can point straight down only near the table. Higher up, its hand has to lean away from the base.
"""

import numpy as np

from toyblocks.poses import rotation_matrix
from toyblocks.robots import Robot
from toyblocks.robots.arm import FULL_FREEDOM

SPARE_HEIGHT = 0.02  # m that the arm could go higher at a chosen lean, for a full-size arm


def leans_freely(robot: Robot) -> bool:
    """Whether the arm has the joints to lean its hand in any direction."""
    return robot.joint_count >= FULL_FREEDOM


def polar(robot: Robot, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distances (...) of `points` (..., 2) from the first joint's axis, and their bearings (...) about it."""
    x = points[..., 0] - robot.arm.axis[0]
    y = points[..., 1] - robot.arm.axis[1]
    return np.hypot(x, y), np.arctan2(y, x)


def _plane_normals(bearings: np.ndarray) -> np.ndarray:
    """(..., 3) to the left of the arm."""
    return np.stack([-np.sin(bearings), np.cos(bearings), np.zeros_like(bearings)], axis=-1)


def swings_into_plane(robot: Robot, approaches: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The least rotations (..., 3, 3) that bring tools' z axes (..., 3), at `points` (..., 2), into the arm's plane."""
    _, bearings = polar(robot, points)
    normals = _plane_normals(bearings)
    out_of_plane = np.arcsin((approaches * normals).sum(axis=-1, keepdims=True).clip(-1, 1))
    axes = np.cross(normals, approaches)
    return rotation_matrix(out_of_plane * axes / np.linalg.norm(axes, axis=-1, keepdims=True))


def _least_lean(robot: Robot, radii: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """(...) rad away from the base by which the hand has to lean to get there; negative if it may lean inward."""
    table = robot.workspace.lean_table
    radii = radii[..., None, None]
    reaches = (table.nearest <= radii) & (radii <= table.furthest)
    at_each_height = np.arcsin(np.where(reaches, table.leans, table.leans[-1]).min(axis=-1))
    weights = np.stack([np.interp(heights, table.heights, row) for row in np.eye(len(table.heights))], axis=-1)
    return (at_each_height * weights).sum(axis=-1)


def leant_to_reach(robot: Robot, tools: np.ndarray) -> np.ndarray:
    """Tool poses (..., 4, 4) in the air, leant away from the base as far as an arm of five joints needs."""
    if leans_freely(robot):
        return tools
    radii, bearings = polar(robot, tools[..., :2, 3])
    outward = tools[..., 0, 2] * np.cos(bearings) + tools[..., 1, 2] * np.sin(bearings)
    needed = _least_lean(robot, radii, tools[..., 2, 3] + SPARE_HEIGHT * robot.workspace.scale)
    present = np.arctan2(outward, -tools[..., 2, 2])
    extra = np.maximum(needed - present, 0)
    leant = tools.copy()
    leant[..., :3, :3] = rotation_matrix(-extra[..., None] * _plane_normals(bearings)) @ tools[..., :3, :3]
    return leant
