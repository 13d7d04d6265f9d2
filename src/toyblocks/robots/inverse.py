"""Inverse kinematics in NumPy, to follow a policy's poses and to measure reach. Plans use `motion.kinematics`."""

from dataclasses import dataclass

import numpy as np

from toyblocks.poses import rotation_vector
from toyblocks.robots.arm import FULL_FREEDOM, chain_frames

DAMPING = 1e-4  # added to J J^T, so that steps stay finite at singularities
LARGEST_STEP = 0.25  # rad that a joint turns in one round


@dataclass(frozen=True, eq=False)
class Chain:
    """All that inverse kinematics needs to know of a robot."""

    origins: np.ndarray  # (J, 4, 4) each joint's frame in the link before it
    tool: np.ndarray  # (4, 4) tool to last link
    lower: np.ndarray  # (J,) rad
    upper: np.ndarray  # (J,) rad

    def tool_transform(self, arms: np.ndarray) -> np.ndarray:
        return chain_frames(self.origins, arms)[-1] @ self.tool

    def linearise(self, poses: np.ndarray, arms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shift and turn (..., 6) from the tool to `poses` (..., 4, 4), and each joint's effect on it (..., J, 6).

        Five joints can't swing the tool's z axis out of the arm's plane, so for them that turn is left out.
        """
        links = np.stack(chain_frames(self.origins, arms), axis=-3)
        tool = links[..., -1, :, :] @ self.tool
        axes = links[..., :3, 2]
        sweeps = np.cross(axes, tool[..., None, :3, 3] - links[..., :3, 3])
        shift = poses[..., :3, 3] - tool[..., :3, 3]
        turn = rotation_vector(poses[..., :3, :3] @ tool[..., :3, :3].mT)
        if len(self.origins) < FULL_FREEDOM:
            swing = np.cross(axes[..., 1, :], tool[..., :3, 2])
            turn = turn - swing * (swing * turn).sum(axis=-1, keepdims=True)
            axes = axes - swing[..., None, :] * (axes @ swing[..., None])
        return np.concatenate([shift, turn], axis=-1), np.concatenate([sweeps, axes], axis=-1)

    def approach(self, poses: np.ndarray, arms: np.ndarray, rounds: int) -> np.ndarray:
        """The joint angles (..., J) after some rounds of damped least squares from `arms` towards `poses`."""
        for _ in range(rounds):
            error, effects = self.linearise(poses, arms)
            gram = effects.mT @ effects + DAMPING * np.eye(6)
            step = (effects @ np.linalg.solve(gram, error[..., None]))[..., 0]
            largest = np.abs(step).max(axis=-1, keepdims=True)
            step *= LARGEST_STEP / largest.clip(min=LARGEST_STEP)
            arms = (arms + step).clip(self.lower, self.upper)
        return arms
