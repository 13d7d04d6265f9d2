"""The Franka Panda: its dimensions, data-sheet limits and forward kinematics, in its base frame."""

# TRANSITION: use a Robot from toyblocks.robots

from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np

from toyblocks.poses import axis_rotation, transform

FPS = 25

JOINT_LOWER = np.array([-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973])
JOINT_UPPER = np.array([2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973])
JOINT_SPEED = np.array([2.175] * 4 + [2.61] * 3)  # rad/s
JOINT_ACCELERATION = np.array([15.0, 7.5, 10.0, 12.5, 15.0, 20.0, 20.0])  # rad/s^2
JOINT_TORQUE = np.array([87.0] * 4 + [12.0] * 3)  # N m
GRIPPER_OPEN = 0.08  # m between the pads
HOME = np.array([0.0, -0.45, 0.0, -2.3, 0.0, 1.85, np.pi / 4])

#: Each joint's frame in the link before it: an offset (m), then a roll about x (rad). Joints turn about z.
JOINT_OFFSETS = np.array(
    [[0, 0, 0.333], [0, 0, 0], [0, -0.316, 0], [0.0825, 0, 0], [-0.0825, 0.384, 0], [0, 0, 0], [0.088, 0, 0]]
)
JOINT_ROLLS = np.array([0, -1, 1, 1, -1, 1, 1]) * np.pi / 2
HAND_OFFSET, HAND_YAW = 0.107, -np.pi / 4  # along and about link 7's z
FINGER_OFFSET = 0.0584  # along the hand's z; the left finger slides along +y
TOOL_OFFSET = 0.1034  # along the hand's z, to the point between the fingertips

#: The frames that `link_transforms` returns. The tool has the hand's axes: z along the fingers, y across them.
LINKS = (*(f"link{number}" for number in range(8)), "hand", "leftfinger", "rightfinger")

_JOINT_FRAMES = transform(axis_rotation(0, JOINT_ROLLS), JOINT_OFFSETS)
_HAND_FRAME = transform(axis_rotation(2, HAND_YAW), [0, 0, HAND_OFFSET])
_TOOL_FRAME = _HAND_FRAME @ transform(np.eye(3), [0, 0, TOOL_OFFSET])


def _arm_frames(arm: np.ndarray) -> list[np.ndarray]:
    joints = _JOINT_FRAMES @ transform(axis_rotation(2, np.asarray(arm, dtype=float)), np.zeros(3))
    frames = [joints[..., 0, :, :]]
    for joint in range(1, 7):
        frames.append(frames[-1] @ joints[..., joint, :, :])
    return frames


def tool_transform(arm: np.ndarray) -> np.ndarray:
    """Tool to base (..., 4, 4) for joint angles (..., 7)."""
    return _arm_frames(arm)[-1] @ _TOOL_FRAME


def link_transforms(arm: np.ndarray, fingers: np.ndarray) -> np.ndarray:
    """Link to base (..., 11, 4, 4), in the order of LINKS, for joint angles (..., 7) and finger travel (..., 2)."""
    frames = _arm_frames(arm)
    hand = frames[-1] @ _HAND_FRAME
    slides = np.zeros((*fingers.shape, 3))
    slides[..., 1], slides[..., 2] = fingers * [1, -1], FINGER_OFFSET
    body = np.stack([np.broadcast_to(np.eye(4), hand.shape), *frames, hand], axis=-3)
    return np.concatenate([body, hand[..., None, :, :] @ transform(np.eye(3), slides)], axis=-3)


@cache
def description_folder() -> Path:
    """The Panda's `urdf/` and `meshes/` in the example-robot-data package (Apache-2.0, Franka Emika)."""
    inside = "cmeel.prefix/share/example-robot-data/robots/panda_description"
    return Path(str(metadata.distribution("example-robot-data").locate_file(inside)))
