"""What both of the reference policy's courses need: the demonstrated commands, and the flow's random draws."""

import numpy as np

from toyblocks.learning.models.chunks import CHUNK_SIZE, Commands
from toyblocks.poses import pose_to_transform

TOOL_COMMAND = "command.tool_pose"


def as_commands(tool_commands: np.ndarray, done: np.ndarray) -> Commands:
    """For `tool_commands` (B, K, 8), rows of the dataset's column, and `done` (B, K)."""
    values = tool_commands.astype(float)
    return Commands(pose_to_transform(values[..., :-1]), values[..., -1], done)


def noise_and_times(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """(count, CHUNK_SIZE) and (count, 1), for `FlowNetwork.loss`."""
    noise = rng.standard_normal((count, CHUNK_SIZE), dtype=np.float32)
    # Squared, as most of what there is to learn is at early times, where the noisy chunk gives little away.
    times = np.square(rng.random((count, 1), dtype=np.float32))
    return noise, times
