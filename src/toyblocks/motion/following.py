"""Joint angles for tool poses that lie near where the arm is: what turns a policy's poses into actions."""

import numpy as np

from toyblocks.poses import rotation_vector
from toyblocks.robots.panda import JOINT_LOWER, JOINT_UPPER, LINKS, TOOL_OFFSET, link_transforms

ROUNDS, DAMPING, LARGEST_STEP = 4, 1e-4, 0.25  # and the most (rad) that a joint turns in one round


def follow(poses: np.ndarray, arms: np.ndarray) -> np.ndarray:
    """The joint angles (..., 7) near `arms` that bring the tool to `poses` (..., 4, 4), or towards them."""
    for _ in range(ROUNDS):
        links = link_transforms(arms, np.zeros((*arms.shape[:-1], 2)))
        hand, axes, origins = links[..., LINKS.index("hand"), :3, :], links[..., 1:8, :3, 2], links[..., 1:8, :3, 3]
        tool = hand[..., 3] + TOOL_OFFSET * hand[..., 2]
        turn = rotation_vector(poses[..., :3, :3] @ hand[..., :3].mT)
        error = np.concatenate([poses[..., :3, 3] - tool, turn], axis=-1)[..., None]
        effects = np.concatenate([np.cross(axes, tool[..., None, :] - origins), axes], axis=-1)  # Jacobian columns
        step = (effects @ np.linalg.solve(effects.mT @ effects + DAMPING * np.eye(6), error))[..., 0]
        step *= LARGEST_STEP / np.abs(step).max(axis=-1, keepdims=True).clip(min=LARGEST_STEP)
        arms = (arms + step).clip(JOINT_LOWER, JOINT_UPPER)
    return arms
