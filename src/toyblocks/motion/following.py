"""Joint angles for tool poses that lie near where the arm is: what turns a policy's poses into actions."""

import numpy as np

from toyblocks.robots import Robot
from toyblocks.robots.inverse import Chain

ROUNDS = 4


def follow(poses: np.ndarray, arms: np.ndarray, robot: Robot) -> np.ndarray:
    """The joint angles (..., J) near `arms` that bring the tool to `poses` (..., 4, 4), or towards them."""
    chain = Chain(robot.arm.joint_origins, robot.tool_to_last_link, robot.arm.lower, robot.arm.upper)
    return chain.approach(poses, arms, ROUNDS)
