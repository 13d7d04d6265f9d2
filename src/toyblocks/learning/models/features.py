"""A situation as numbers of about unit size, in the hand's frame: x and y turn with the hand, and z stays up.

So one motion serves every place and yaw on the table. Small lengths are stretched by asinh, as millimetres matter
near a block and not far from it.
"""

import numpy as np

from toyblocks.learning.models.situations import Blocks, Robot
from toyblocks.poses import axis_rotation, rotation_vector
from toyblocks.robots.panda import GRIPPER_OPEN, HOME
from toyblocks.skills.grasps import heading
from toyblocks.world import orientations

ROBOT_FEATURES, BLOCK_FEATURES = 18, 70
FINE, COARSE = 0.005, 0.15  # m: the precision that a landing needs, and the length of a usual move
SLOW, SLOW_TURN = 0.05, 0.2  # m/s and rad/s, at which the hand is about to stop
FINGER_ROOM, HAND_ROOM = 0.06, 0.11  # m within which a low neighbour is in the way, and a high one


def hand_frame(tool: np.ndarray) -> np.ndarray:
    """(B, 3, 3) the hand's frame in the base's. A row vector times this is that vector in the hand's frame."""
    return axis_rotation(2, heading(tool))


def _in(frame: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (vectors[:, None] @ frame)[:, 0]


def _stretched(values: np.ndarray, unit: float) -> np.ndarray:
    return np.arcsinh(values / unit) / 2


def robot_features(robot: Robot) -> np.ndarray:
    """(B, ROBOT_FEATURES)"""
    frame, position = hand_frame(robot.tool), robot.tool[:, :3, 3]
    return np.column_stack(
        [
            _in(frame, position) / 0.4,
            (np.hypot(position[:, 0], position[:, 1]) - 0.5) / 0.1,
            frame[:, :2, 0],
            _stretched(_in(frame, robot.tool[:, :3, 2])[:, :2], 0.1),
            _stretched(_in(frame, robot.velocity[:, :3]), SLOW),
            _stretched(_in(frame, robot.velocity[:, 3:6]), SLOW_TURN),
            robot.velocity[:, 6] / 0.1,
            robot.width / GRIPPER_OPEN * 2 - 1,
            np.tanh((GRIPPER_OPEN - robot.width) / FINE),
            robot.wrist - HOME[6],
        ]
    )


def _offset(vectors: np.ndarray) -> list[np.ndarray]:
    level = np.hypot(vectors[:, 0], vectors[:, 1])
    return [_stretched(vectors, FINE), vectors / COARSE, _stretched(level, FINE) - 1]


def _quarter_yaw(rotations: np.ndarray) -> np.ndarray:
    """(B,) exp(4i yaw) for a cube that stands flat; the same for all 24 ways in which its faces can be named."""
    return np.square(np.square(rotations[:, 0] + 1j * rotations[:, 1])).sum(axis=1) / 2


def _crowding(blocks: Blocks, frame: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """(B, 10) how much stands around a block at `centre` (B, 3) and on which sides, at its own level and above."""
    offsets = (blocks.others - centre[:, None]) @ frame
    distance, rise = np.hypot(offsets[..., 0], offsets[..., 1]), offsets[..., 2] / blocks.edge[:, None]
    low = np.exp(-np.square(distance / FINGER_ROOM)) * (rise + 0.5).clip(0, 1)
    high = np.exp(-np.square(distance / HAND_ROOM)) * (rise - 0.5).clip(0, 2)
    x, y = np.moveaxis(offsets[..., :2], 2, 0) / (distance + FINE)
    return 2 * (np.stack([low, high], axis=1) @ np.dstack([np.ones_like(x), x, y, x * x - y * y, 2 * x * y]))


def block_features(robot: Robot, blocks: Blocks) -> np.ndarray:
    """(B, BLOCK_FEATURES)"""
    frame, tool = hand_frame(robot.tool), robot.tool[:, :3, 3]
    rotation, centre = blocks.block[:, :3, :3], blocks.block[:, :3, 3]
    relative = frame.swapaxes(1, 2) @ rotation
    tilt = (relative[:, :2] * (relative[:, 2:] * np.square(relative[:, 2:]))).sum(axis=2)
    square = orientations.MATRICES[orientations.nearest(blocks.start[:, 3:])[0]]
    turned, yaw = rotation_vector(rotation @ square.swapaxes(1, 2)), _quarter_yaw(rotation)
    yaws = np.column_stack([_quarter_yaw(relative), yaw, _quarter_yaw(blocks.support) * yaw.conj()])
    return np.column_stack(
        [
            *_offset(_in(frame, centre - tool)),
            *_offset(_in(frame, blocks.target - centre)),
            _stretched(_in(frame, centre - blocks.start[:, :3]), 2 * FINE),
            *(yaws.real, yaws.imag, _stretched(yaws.imag, 0.2), _stretched(tilt, 0.05)),
            *(turned, _in(frame, turned)[:, :2]),
            (blocks.edge - 0.04) / 0.01,
            np.tanh((robot.width - blocks.edge) / FINE),
            (robot.width - blocks.edge) / 0.03,
            _stretched(tool[:, 2] - blocks.table, 4 * FINE),
            (blocks.target[:, 2] - blocks.table) / 0.1,
            np.tanh(np.linalg.norm(centre - tool, axis=1) / blocks.edge),
            np.tanh((blocks.target[:, 2] - blocks.table) / blocks.edge - 0.5),
            *(_crowding(blocks, frame, point).reshape(-1, 10) for point in (centre, blocks.target, tool)),
        ]
    )
