"""A guess at how hard a tool pose is for the arm, to rank candidates before any inverse kinematics."""

import numpy as np

from toyblocks.motion.leaning import polar
from toyblocks.robots import Robot

TURN_COST = 0.15  # per rad that the last joint turns, and per rad that it ends from where it is at home
OVERREACH_COST = 30.0  # per m outside the distances at which the hand can lean that way
NEAR_LIMIT_COST = 3.0
WRIST_MARGIN = 0.2  # rad from the last joint's limits


def posture_cost(
    robot: Robot,
    headings: np.ndarray,
    approaches: np.ndarray,
    centres: np.ndarray,
    height: float,
    wrist_before: np.ndarray | float,
) -> tuple[np.ndarray, np.ndarray]:
    """The cost (...) of each pose, and the last joint's angle (...) in it.

    `headings` (...) are the tool's yaws, `approaches` (..., 3) its z axes, and `centres` (..., 2) where it is,
    at about z = `height`.
    """
    arm = robot.arm
    radius, bearing = polar(robot, centres)
    outward = approaches[..., 0] * np.cos(bearing) + approaches[..., 1] * np.sin(bearing)
    nearest, furthest = robot.workspace.lean_reach(outward, height)
    beyond = np.maximum(np.maximum(nearest - radius, radius - furthest), 0)
    wrist = arm.wrist_angle(bearing, headings)
    turning = np.abs(wrist - wrist_before) + np.abs(wrist - arm.home[-1])
    near_limit = (wrist < arm.lower[-1] + WRIST_MARGIN) | (wrist > arm.upper[-1] - WRIST_MARGIN)
    cost = TURN_COST * turning + OVERREACH_COST * beyond + NEAR_LIMIT_COST * near_limit
    return cost, wrist
