"""The names and units in which LeRobot records an SO-101, from its `robots/so_follower` and `motors/motors_bus.py`.

A joint is in degrees from the middle of its range, which is also the zero of the maker's URDF. The gripper runs from
0, closed, to 100 at the far end of the jaw's range.
"""

import numpy as np

from toyblocks.robots import Robot

ROBOT = "so101"
FPS = 30
MOTORS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
NAMES = tuple(f"{motor}.pos" for motor in MOTORS)
#: `robot_type`, as the versions of LeRobot that write each format have it.
ROBOT_TYPES = {"v3.0": "so_follower", "v2.1": "so101_follower"}
JAW_RANGE = np.radians(110)  # from closed to its stop, by the URDF


def misfit(robot: Robot, fps: int) -> str:
    """Why this robot at this rate is not like LeRobot's recordings, or ''."""
    if robot.name != ROBOT:
        return f"it is for `robot: {ROBOT}`, and this is {robot.name}"
    if fps != FPS:
        return f"LeRobot records an SO-101 at `fps: {FPS}`, and this is at {fps}"
    return ""


def encode(robot: Robot, values: np.ndarray) -> np.ndarray:
    """LeRobot's states or actions (..., 6) for ours: joint angles in radians, then the opening in metres."""
    jaw_angle = robot.gripper.joints(values[..., -1])
    gripper = np.clip(100 * jaw_angle / JAW_RANGE, 0, 100)
    return np.concatenate([np.degrees(values[..., :-1]), gripper], axis=-1)
