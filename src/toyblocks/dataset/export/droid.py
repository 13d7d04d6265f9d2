"""DROID's keys and units, for datasets and for policy servers.

The keys are those of openpi's `convert_droid_data_to_lerobot.py` and `droid_policy.py`. The units are those of DROID's
`franka/robot.py` and `robot_ik_solver.py`. Our states and actions are joint angles, then the opening in metres.
"""

from collections.abc import Sequence

import numpy as np

from toyblocks.errors import InputError
from toyblocks.robots import Robot

ROBOT = "fr3_robotiq"
FPS = 15
ROBOT_TYPE = "panda"  # what openpi's datasets call every DROID rig
#: A joint "velocity" of 1 puts the joint's target this far from its measured angle, in radians.
FULL_JOINT_STEP = 0.2

# A dataset's columns. A policy server has OBSERVATION before those that it is sent.
JOINTS = "joint_position"
GRIPPER = "gripper_position"
ACTIONS = "actions"
EXTERIOR_CAMERAS = ("exterior_image_1_left", "exterior_image_2_left")
WRIST_CAMERA = "wrist_image_left"
OBSERVATION = "observation/"


def misfit(robot: Robot, fps: int) -> str:
    """Why this robot at this rate is no DROID rig, or ''."""
    if robot.name != ROBOT:
        return f"DROID's robot is a Franka with a Robotiq gripper (`robot: {ROBOT}`), and this is {robot.name}"
    if fps != FPS:
        return f"DROID runs at `fps: {FPS}`, and this at {fps}"
    return ""


def camera_roles(fixed: Sequence[str], on_wrist: Sequence[str], exteriors: int) -> dict[str, str]:
    """Our camera for each of DROID's keys. A dataset has two `exteriors`, and a policy server looks at one."""
    if len(fixed) < exteriors or not on_wrist:
        needed = "two fixed cameras" if exteriors > 1 else "a fixed camera"
        given = ", ".join([*fixed, *on_wrist]) or "none"
        raise InputError(f"The droid layout needs {needed} and one on the wrist. It is given: {given}.")
    roles = dict(zip(EXTERIOR_CAMERAS[:exteriors], fixed, strict=False))
    roles[WRIST_CAMERA] = on_wrist[0]
    return roles


def closure(robot: Robot, opening: np.ndarray) -> np.ndarray:
    """DROID's gripper position for an opening in metres: 0 is open and 1 is closed."""
    return np.clip(1 - opening / robot.gripper.max_opening, 0, 1)


def encode_state(robot: Robot, state: np.ndarray) -> dict[str, np.ndarray]:
    """JOINTS (..., J) and GRIPPER (..., 1) of our states (..., J + 1)."""
    return {JOINTS: state[..., :-1], GRIPPER: closure(robot, state[..., -1:])}


def encode_action(robot: Robot, action: np.ndarray, state: np.ndarray) -> np.ndarray:
    """DROID's actions (..., J + 1) for our joint-space actions, each sent in its `state`."""
    velocity = (action[..., :-1] - state[..., :-1]) / FULL_JOINT_STEP
    return np.concatenate([velocity, closure(robot, action[..., -1:])], axis=-1)


def decode_action(robot: Robot, action: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Our joint-space actions (..., J + 1) for DROID's, clipped as on the rig.

    `state` is the one in which the action is carried out, so a chunk is decoded one step at a time.
    """
    targets = state[..., :-1] + FULL_JOINT_STEP * np.clip(action[..., :-1], -1, 1)
    opening = robot.gripper.max_opening * (1 - np.clip(action[..., -1:], 0, 1))
    return np.concatenate([targets, opening], axis=-1)
