"""From an action in any of the dataset's spaces to the joint targets that drive the simulator."""

import numpy as np
from gymnasium import spaces

from toyblocks.motion.following import follow
from toyblocks.poses import quat_to_matrix, rotation_matrix, transform
from toyblocks.robots.panda import GRIPPER_OPEN, JOINT_LOWER, JOINT_UPPER, tool_transform
from toyblocks.world.scene import Scene

REACH = 1.2  # m; the tool is never further from the base

_SPAN = JOINT_UPPER - JOINT_LOWER
_BOUNDS = {
    "joint_position": (JOINT_LOWER, JOINT_UPPER),
    "joint_delta": (-_SPAN, _SPAN),
    "tool_pose": ([-REACH] * 3 + [-1] * 4, [REACH] * 3 + [1] * 4),
    "tool_delta": ([-2 * REACH] * 3 + [-np.pi] * 3, [2 * REACH] * 3 + [np.pi] * 3),
}
#: The last number of every action is the gripper's width.
BOXES = {
    name: spaces.Box(np.append(low, 0).astype(np.float32), np.append(high, GRIPPER_OPEN).astype(np.float32))
    for name, (low, high) in _BOUNDS.items()
}
ROUNDING = 1e-6  # by which a recorded action may lie outside its box, and must still be sent as it is


def joint_targets(action: np.ndarray, space: str, scene: Scene) -> np.ndarray:
    """(8,) float32. Values beyond the limits are clipped; deltas count from the state in `scene`."""
    box = BOXES[space]
    action = np.asarray(action, dtype=float)
    if action.shape != box.shape or not np.isfinite(action).all():
        raise ValueError(
            f"A {space} action is {box.shape[0]} finite numbers, not {np.array2string(action, threshold=16)}."
        )
    action = action.clip(box.low - ROUNDING, box.high + ROUNDING)
    if space == "joint_position":
        return action.astype(np.float32)
    if space == "joint_delta":
        arm = (scene.arm + action[:7]).clip(JOINT_LOWER, JOINT_UPPER)
    else:
        here = tool_transform(scene.arm)
        if space == "tool_delta":
            tool = transform(rotation_matrix(action[3:6]) @ here[:3, :3], here[:3, 3] + action[:3])
        elif (length := np.linalg.norm(action[3:7])) > ROUNDING:
            tool = transform(quat_to_matrix(action[3:7] / length), action[:3])
        else:
            tool = transform(here[:3, :3], action[:3])
        arm = follow(tool, scene.last_action[:7])
    return np.append(arm, action[-1]).astype(np.float32)
