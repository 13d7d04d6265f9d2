"""The reference policy's action chunks: tool poses as offsets from the present one, with a width and a done mark."""

import numpy as np

from toyblocks.learning.models.features import hand_frame
from toyblocks.poses import rotation_matrix, rotation_vector, transform
from toyblocks.robots.panda import GRIPPER_OPEN

#: The frames ahead that a chunk gives. Motions are smooth, so those between are interpolated.
KNOTS = np.array([0, 2, 4, 6, 8, 11, 15])
#: At each knot: shift (3), turn (3), width, done.
CHUNK_SIZE = len(KNOTS) * 8
#: Below these (m, rad) an offset is coded in proportion and above them by its logarithm, so slow phases weigh most.
UNITS = np.repeat([0.01, 0.05], 3)
LONGEST = 2.5  # a coded offset of 74 cm or 3.7 rad: sinh would make a wild one far worse

_BETWEEN = np.array([np.interp(np.arange(KNOTS[-1] + 1), KNOTS, weights) for weights in np.eye(len(KNOTS))]).T


def encode(tool: np.ndarray, poses: np.ndarray, widths: np.ndarray, done: np.ndarray) -> np.ndarray:
    """(B, CHUNK_SIZE) for the tool (B, 4, 4) and, at each knot, its commanded pose (B, K, 4, 4), width and done."""
    frame = hand_frame(tool)
    turns = rotation_vector(poses[..., :3, :3] @ tool[:, None, :3, :3].swapaxes(2, 3))
    offsets = np.dstack([(poses[..., :3, 3] - tool[:, None, :3, 3]) @ frame, turns @ frame])
    return np.dstack([np.arcsinh(offsets / UNITS) / 2, widths / GRIPPER_OPEN * 2 - 1, done * 2 - 1]).reshape(
        len(tool), -1
    )


def decode(tool: np.ndarray, chunks: np.ndarray, frames: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The poses (B, T, 4, 4), widths (B, T) and done marks (B, T) of the first `frames` frames."""
    knots, back = chunks.reshape(len(tool), len(KNOTS), 8), hand_frame(tool).swapaxes(1, 2)
    offsets = _BETWEEN[:frames] @ (np.sinh(2 * knots[..., :6].clip(-LONGEST, LONGEST)) * UNITS)
    widths, done = np.moveaxis(_BETWEEN[:frames] @ knots[..., 6:], 2, 0)
    rotations = rotation_matrix(offsets[..., 3:] @ back) @ tool[:, None, :3, :3]
    poses = transform(rotations, tool[:, None, :3, 3] + offsets[..., :3] @ back)
    return poses, (widths.clip(-1, 1) + 1) / 2 * GRIPPER_OPEN, done > 0
