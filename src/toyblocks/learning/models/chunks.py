"""The reference policy's action chunks: tool poses as offsets from the present one, with an opening and a done mark."""

from dataclasses import dataclass

import numpy as np

from toyblocks.learning.models.features import hand_frame, stretched
from toyblocks.poses import rotation_matrix, rotation_vector, transform
from toyblocks.robots import Robot
from toyblocks.world.clock import Clock

#: The times ahead (s) at which a chunk gives a command. Motions are smooth, so those between are interpolated.
KNOT_SECONDS = (0.0, 0.08, 0.16, 0.24, 0.32, 0.44, 0.6)

#: Where each part of a command lies among a knot's numbers.
SHIFT = slice(0, 3)
TURN = slice(3, 6)
OFFSET = slice(0, 6)
OPENING = 6
DONE = 7
KNOT_SIZE = 8
CHUNK_SIZE = len(KNOT_SECONDS) * KNOT_SIZE

#: Below these (m, rad) an offset is coded in proportion and above them by its logarithm, so slow phases weigh most.
OFFSET_UNITS = np.repeat([0.01, 0.05], 3)
LONGEST_CODE = 2.5  # an offset of 74 cm or 3.7 rad: sinh would make a wild one far worse


@dataclass(frozen=True, eq=False)
class Commands:
    """What B hands are told in each of T frames."""

    poses: np.ndarray  # (B, T, 4, 4) tool to base
    openings: np.ndarray  # (B, T) m
    done: np.ndarray  # (B, T) whether the skill is over


def knot_frames(clock: Clock) -> np.ndarray:
    """(K,) how many frames ahead each knot lies. At low rates they move apart, so that each has a frame of its own."""
    frames: list[int] = []
    for seconds in KNOT_SECONDS:
        earliest = frames[-1] + 1 if frames else 0
        frames.append(max(clock.frames(seconds), earliest))
    return np.array(frames)


class ChunkCoding:
    """Between commands and the network's numbers, for one robot and rate."""

    def __init__(self, robot: Robot, clock: Clock) -> None:
        self.knots = knot_frames(clock)
        self._max_opening = robot.gripper.max_opening
        frames = np.arange(self.knots[-1] + 1)
        weights_by_knot = [np.interp(frames, self.knots, one_hot) for one_hot in np.eye(len(self.knots))]
        self._knots_to_frames = np.array(weights_by_knot).T

    def encode(self, tool: np.ndarray, at_knots: Commands) -> np.ndarray:
        """(B, CHUNK_SIZE) for the tool's present transform (B, 4, 4)."""
        frame = hand_frame(tool)
        shifts = at_knots.poses[..., :3, 3] - tool[:, None, :3, 3]
        turns = rotation_vector(at_knots.poses[..., :3, :3] @ tool[:, None, :3, :3].mT)
        knots = np.empty((len(tool), len(self.knots), KNOT_SIZE))
        knots[..., OFFSET] = stretched(np.dstack([shifts @ frame, turns @ frame]), OFFSET_UNITS)
        knots[..., OPENING] = at_knots.openings / self._max_opening * 2 - 1
        knots[..., DONE] = at_knots.done * 2 - 1
        return knots.reshape(len(tool), CHUNK_SIZE)

    def decode(self, tool: np.ndarray, chunks: np.ndarray, frame_count: int) -> Commands:
        """The commands of the first `frame_count` frames."""
        knots = chunks.reshape(len(tool), len(self.knots), KNOT_SIZE).copy()
        knots[..., OFFSET] = np.sinh(2 * knots[..., OFFSET].clip(-LONGEST_CODE, LONGEST_CODE)) * OFFSET_UNITS
        frames = self._knots_to_frames[:frame_count] @ knots

        hand_to_base = hand_frame(tool).mT
        rotations = rotation_matrix(frames[..., TURN] @ hand_to_base) @ tool[:, None, :3, :3]
        positions = tool[:, None, :3, 3] + frames[..., SHIFT] @ hand_to_base
        openings = (frames[..., OPENING].clip(-1, 1) + 1) / 2 * self._max_opening
        return Commands(transform(rotations, positions), openings, frames[..., DONE] > 0)
