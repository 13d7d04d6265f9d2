"""A situation as numbers of about unit size, in the hand's frame: x and y turn with the hand, and z stays up.

So one motion serves every place and yaw on the table. Small lengths are stretched by asinh, as millimetres matter
near a block and not far from it. Trained weights depend on every unit here, and on the order of the features.
"""

import numpy as np

from toyblocks.learning.models.situations import BlockState, HandState
from toyblocks.poses import axis_rotation, rotation_vector
from toyblocks.robots import Robot
from toyblocks.skills.common.grasps import heading
from toyblocks.world import orientations

HAND_FEATURES = 18
BLOCK_FEATURES = 70

# Each feature is divided by a value that is typical of it.
FINE = 0.005  # m, the precision that a landing needs
COARSE = 0.15  # m, the length of a usual move
DISPLACEMENT_UNIT = 0.01  # m that the block has moved in this try
CLEARANCE_UNIT = 0.02  # m of the tool above the table
EDGE_UNIT = 0.01  # m by which a block differs from the usual size
GAP_UNIT = 0.03  # m by which the gripper is wider than the block
HEIGHT_UNIT = 0.1  # m of a target above the table
POSITION_UNIT = 0.4  # m from the base, at a workspace scale of 1
RADIUS_UNIT = 0.1  # m nearer or further than the workspace's centre, likewise
SLOW = 0.05  # m/s, at which the hand is about to stop
SLOW_TURN = 0.2  # rad/s, likewise
OPENING_SPEED_UNIT = 0.1  # m/s
LEAN_UNIT = 0.1  # rad of the fingers from the vertical
YAW_UNIT = 0.2  # of the sine of four times a yaw: 3 degrees
TILT_UNIT = 0.05  # rad of a block from standing flat

FINGER_ROOM = 0.06  # m within which a neighbour at a block's own level is in the way
HAND_ROOM = 0.11  # m within which a higher one is
MOST_LEVELS = 2  # above which a neighbour is no more in the way
CROWDING_GAIN = 2  # brings one near neighbour to about unit size


def hand_frame(tool: np.ndarray) -> np.ndarray:
    """(B, 3, 3) the hand's frame in the base's. A row vector times this is that vector in the hand's frame."""
    return axis_rotation(2, heading(tool))


def in_frame(frame: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (vectors[:, None] @ frame)[:, 0]


def stretched(values: np.ndarray, unit: float | np.ndarray) -> np.ndarray:
    """In proportion to the values below `unit`, and to their logarithm above it."""
    return np.arcsinh(values / unit) / 2


def hand_features(robot: Robot, hand: HandState) -> np.ndarray:
    """(B, HAND_FEATURES)"""
    frame = hand_frame(hand.tool)
    position = hand.tool[:, :3, 3]
    workspace = robot.workspace
    beyond_centre = np.hypot(position[:, 0], position[:, 1]) - np.hypot(*workspace.centre)
    lean = in_frame(frame, hand.tool[:, :3, 2])[:, :2]
    max_opening = robot.gripper.max_opening
    return np.column_stack(
        [
            in_frame(frame, position) / (POSITION_UNIT * workspace.scale),
            beyond_centre / (RADIUS_UNIT * workspace.scale),
            frame[:, :2, 0],  # the cosine and sine of the hand's yaw
            stretched(lean, LEAN_UNIT),
            stretched(in_frame(frame, hand.velocity), SLOW),
            stretched(in_frame(frame, hand.spin), SLOW_TURN),
            hand.opening_speed / OPENING_SPEED_UNIT,
            hand.opening / max_opening * 2 - 1,
            np.tanh((max_opening - hand.opening) / FINE),
            hand.wrist - robot.arm.home[-1],
        ]
    )


def offset_features(offsets: np.ndarray) -> np.ndarray:
    """(B, 7) for `offsets` (B, 3): finely, coarsely, and their level distance."""
    level_distance = np.hypot(offsets[:, 0], offsets[:, 1])
    return np.column_stack([stretched(offsets, FINE), offsets / COARSE, stretched(level_distance, FINE) - 1])


def quarter_yaw(rotations: np.ndarray) -> np.ndarray:
    """(B,) exp(4i yaw) for a cube that stands flat; the same for all 24 ways in which its faces can be named."""
    level_axes = rotations[:, 0] + 1j * rotations[:, 1]
    return np.square(np.square(level_axes)).sum(axis=1) / 2


def _tilt(rotations: np.ndarray) -> np.ndarray:
    """(B, 2) how far a cube's most upright axis leans along x and y, whichever axis that is."""
    upright = rotations[:, 2:]
    return (rotations[:, :2] * upright**3).sum(axis=2)


def _orientation_features(blocks: BlockState, frame: np.ndarray) -> np.ndarray:
    """(B, 16) the block's yaw to the hand, the base and its support; its tilt; and its turn in this try."""
    block_to_base = blocks.block[:, :3, :3]
    block_to_hand = frame.mT @ block_to_base
    yaw = quarter_yaw(block_to_base)
    yaws = np.column_stack([quarter_yaw(block_to_hand), yaw, quarter_yaw(blocks.support) * yaw.conj()])
    start_orientation, _ = orientations.nearest(blocks.start[:, 3:])
    turned = rotation_vector(block_to_base @ orientations.MATRICES[start_orientation].mT)
    return np.column_stack(
        [
            yaws.real,
            yaws.imag,
            stretched(yaws.imag, YAW_UNIT),
            stretched(_tilt(block_to_hand), TILT_UNIT),
            turned,
            in_frame(frame, turned)[:, :2],
        ]
    )


def crowding_features(blocks: BlockState, frame: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """(B, 10) how much stands around a block at `centre` (B, 3) and on which sides, at its own level and above."""
    offsets = (blocks.others - centre[:, None]) @ frame
    distance = np.hypot(offsets[..., 0], offsets[..., 1])
    levels_up = offsets[..., 2] / blocks.edge[:, None]
    beside = np.exp(-np.square(distance / FINGER_ROOM)) * (levels_up + 0.5).clip(0, 1)
    above = np.exp(-np.square(distance / HAND_ROOM)) * (levels_up - 0.5).clip(0, MOST_LEVELS)

    cosine = offsets[..., 0] / (distance + FINE)
    sine = offsets[..., 1] / (distance + FINE)
    harmonics = np.dstack([np.ones_like(cosine), cosine, sine, cosine**2 - sine**2, 2 * cosine * sine])
    moments = np.stack([beside, above], axis=1) @ harmonics
    return CROWDING_GAIN * moments.reshape(len(centre), -1)


def block_features(robot: Robot, hand: HandState, blocks: BlockState) -> np.ndarray:
    """(B, BLOCK_FEATURES)"""
    frame = hand_frame(hand.tool)
    tool = hand.tool[:, :3, 3]
    centre = blocks.block[:, :3, 3]
    usual_edge = float(np.mean(robot.workspace.block_size))
    gap = hand.opening - blocks.edge
    target_height = blocks.target[:, 2] - blocks.table
    return np.column_stack(
        [
            offset_features(in_frame(frame, centre - tool)),
            offset_features(in_frame(frame, blocks.target - centre)),
            stretched(in_frame(frame, centre - blocks.start[:, :3]), DISPLACEMENT_UNIT),
            _orientation_features(blocks, frame),
            (blocks.edge - usual_edge) / EDGE_UNIT,
            np.tanh(gap / FINE),
            gap / GAP_UNIT,
            stretched(tool[:, 2] - blocks.table, CLEARANCE_UNIT),
            target_height / HEIGHT_UNIT,
            np.tanh(np.linalg.norm(centre - tool, axis=1) / blocks.edge),
            np.tanh(target_height / blocks.edge - 0.5),  # zero for a target on the table
            crowding_features(blocks, frame, centre),
            crowding_features(blocks, frame, blocks.target),
            crowding_features(blocks, frame, tool),
        ]
    )
