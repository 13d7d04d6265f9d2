"""Where the hand is, as blocks feel it."""

import numpy as np

from toyblocks.robots import Robot
from toyblocks.world.scene import Scene


def grip_points(robot: Robot, arms: np.ndarray, openings: np.ndarray | float) -> np.ndarray:
    """(..., 3) the point midway between the pads, in the base frame, for joint angles (..., J) and openings (...)."""
    tools = robot.tool_transform(arms)
    in_tool = robot.gripper.grip_centre(openings)
    return tools[..., :3, 3] + (tools[..., :3, :3] @ in_tool[..., None])[..., 0]


def grip_point(scene: Scene) -> np.ndarray:
    """(3,)"""
    return grip_points(scene.robot, scene.arm, scene.opening)


def hand_distances(scene: Scene) -> np.ndarray:
    """(N,) m from the grip point to each block's centre."""
    return np.linalg.norm(scene.poses[:, :3] - grip_point(scene), axis=1)
