"""Joint angles for a batch of tool poses that lie near where the arm is."""

import numpy as np

from toyblocks.learning.situations import rotation_vector
from toyblocks.world.robot import JOINT_LOWER, JOINT_UPPER, LINKS, TOOL_OFFSET, link_transforms

ROUNDS, DAMPING, LARGEST_STEP = 3, 2e-4, 0.3  # and the most (rad) that a joint turns in one round
#: Of the third joint's angle, taken back in each frame. A pose leaves the elbow free, and it would wander off sideways.
ELBOW_RETURN = 0.02


def arms_along(poses: np.ndarray, arm: np.ndarray) -> np.ndarray:
    """(B, T, 7) for the tool poses (B, T, 4, 4) of the next T frames, from the joint angles `arm` (B, 7)."""
    arms = np.repeat(arm[:, None], poses.shape[1], axis=1).astype(float)
    arms[..., 2] *= (1 - ELBOW_RETURN) ** np.arange(1, poses.shape[1] + 1)
    for _ in range(ROUNDS):
        links = link_transforms(arms, np.zeros((*arms.shape[:2], 2)))
        hand, axes, origins = links[..., LINKS.index("hand"), :3, :], links[..., 1:8, :3, 2], links[..., 1:8, :3, 3]
        tool = hand[..., 3] + TOOL_OFFSET * hand[..., 2]
        turn = rotation_vector(poses[..., :3, :3] @ hand[..., :3].swapaxes(2, 3))
        error = np.concatenate([poses[..., :3, 3] - tool, turn], axis=2)[..., None]
        effects = np.concatenate([np.cross(axes, tool[..., None, :] - origins), axes], axis=3)  # the Jacobian's columns
        step = (effects @ np.linalg.solve(effects.swapaxes(2, 3) @ effects + DAMPING * np.eye(6), error))[..., 0]
        step *= LARGEST_STEP / np.abs(step).max(axis=2, keepdims=True).clip(min=LARGEST_STEP)
        arms = (arms + step).clip(JOINT_LOWER, JOINT_UPPER)
    return arms
