"""The spaces in which a policy can act, and the joint targets that their actions stand for.

The last number of every action is for the gripper. In all spaces but DROID's it is the opening in metres.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache

import numpy as np
from gymnasium import spaces

from toyblocks.dataset.export import droid
from toyblocks.motion.following import follow
from toyblocks.poses import quat_to_matrix, rotation_matrix, transform, transform_to_pose
from toyblocks.robots import Robot
from toyblocks.world.scene import Scene

TOOL_RANGE = 1.2  # m from the base that the tool never passes, at a workspace scale of up to 1
ROUNDING = 1e-6  # by which a recorded action may lie outside its box, and must still be sent as it is


def _tool_range(robot: Robot) -> float:
    return TOOL_RANGE * max(1.0, robot.workspace.scale)


class ActionSpace(ABC):
    name: str
    meaning: str  # of its numbers, for messages

    @abstractmethod
    def arm_bounds(self, robot: Robot) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most of each number but the gripper's."""

    @abstractmethod
    def decode(self, action: np.ndarray, scene: Scene) -> np.ndarray:
        """The joint targets and the opening (J + 1,) for an action that lies within the bounds."""

    def gripper_bound(self, robot: Robot) -> float:
        """The most of the gripper's number. The least is zero."""
        return robot.gripper.max_opening

    def standstill(self, scene: Scene) -> np.ndarray:
        """The numbers, but for the gripper's, that keep the arm where it is."""
        lower, _ = self.arm_bounds(scene.robot)
        return np.zeros_like(lower)

    def distance_to_standstill(self, numbers: np.ndarray, scene: Scene) -> float:
        return float(np.linalg.norm(numbers - self.standstill(scene)))


class JointPosition(ActionSpace):
    name = "joint_position"
    meaning = "joint angles in radians, then the gripper's opening in metres"

    def arm_bounds(self, robot: Robot) -> tuple[np.ndarray, np.ndarray]:
        return robot.arm.lower, robot.arm.upper

    def decode(self, action: np.ndarray, scene: Scene) -> np.ndarray:
        return action

    def standstill(self, scene: Scene) -> np.ndarray:
        return scene.arm


class JointDelta(ActionSpace):
    name = "joint_delta"
    meaning = "changes of the joint angles in radians, then the gripper's opening in metres"

    def arm_bounds(self, robot: Robot) -> tuple[np.ndarray, np.ndarray]:
        span = robot.arm.upper - robot.arm.lower
        return -span, span

    def decode(self, action: np.ndarray, scene: Scene) -> np.ndarray:
        arm = (scene.arm + action[:-1]).clip(scene.robot.arm.lower, scene.robot.arm.upper)
        return np.append(arm, action[-1])


def _towards(tool: np.ndarray, opening: float, scene: Scene) -> np.ndarray:
    """The action that brings the tool to the transform `tool` (4, 4), going on from the last joint targets."""
    return np.append(follow(tool, scene.last_action[:-1], scene.robot), opening)


class ToolPose(ActionSpace):
    name = "tool_pose"
    meaning = "the tool's position in metres and its quaternion, then the gripper's opening in metres"

    def arm_bounds(self, robot: Robot) -> tuple[np.ndarray, np.ndarray]:
        most = np.array([_tool_range(robot)] * 3 + [1.0] * 4)
        return -most, most

    def decode(self, action: np.ndarray, scene: Scene) -> np.ndarray:
        position = action[:3]
        quaternion = action[3:-1]
        length = np.linalg.norm(quaternion)
        if length > ROUNDING:
            rotation = quat_to_matrix(quaternion / length)
        else:
            rotation = scene.robot.tool_transform(scene.arm)[:3, :3]
        return _towards(transform(rotation, position), action[-1], scene)

    def standstill(self, scene: Scene) -> np.ndarray:
        return transform_to_pose(scene.robot.tool_transform(scene.arm))

    def distance_to_standstill(self, numbers: np.ndarray, scene: Scene) -> float:
        same_pose = np.concatenate([numbers[:3], -numbers[3:]])
        return float(np.linalg.norm([numbers, same_pose] - self.standstill(scene), axis=1).min())


class ToolDelta(ActionSpace):
    name = "tool_delta"
    meaning = "the tool's shift in metres and its turn as a rotation vector, then the gripper's opening in metres"

    def arm_bounds(self, robot: Robot) -> tuple[np.ndarray, np.ndarray]:
        most = np.array([2 * _tool_range(robot)] * 3 + [np.pi] * 3)
        return -most, most

    def decode(self, action: np.ndarray, scene: Scene) -> np.ndarray:
        tool = scene.robot.tool_transform(scene.arm)
        rotation = rotation_matrix(action[3:-1]) @ tool[:3, :3]
        return _towards(transform(rotation, tool[:3, 3] + action[:3]), action[-1], scene)


class DroidVelocity(ActionSpace):
    name = "droid"
    meaning = "joint velocities from -1 to 1, then the gripper from 0 (open) to 1 (closed)"

    def arm_bounds(self, robot: Robot) -> tuple[np.ndarray, np.ndarray]:
        most = np.ones(robot.arm.joint_count)
        return -most, most

    def gripper_bound(self, robot: Robot) -> float:
        return 1.0

    def decode(self, action: np.ndarray, scene: Scene) -> np.ndarray:
        targets = droid.decode_action(scene.robot, action, np.append(scene.arm, scene.opening))
        targets[:-1] = targets[:-1].clip(scene.robot.arm.lower, scene.robot.arm.upper)
        return targets


JOINT_POSITION = JointPosition()
DROID_VELOCITY = DroidVelocity()
#: The spaces of `dataset.action`.
ACTION_SPACES: Mapping[str, ActionSpace] = {
    space.name: space for space in (JOINT_POSITION, JointDelta(), ToolPose(), ToolDelta())
}


@cache
def action_box(space: ActionSpace, robot: Robot) -> spaces.Box:
    lower, upper = space.arm_bounds(robot)
    low = np.append(lower, 0).astype(np.float32)
    high = np.append(upper, space.gripper_bound(robot)).astype(np.float32)
    return spaces.Box(low, high)


def joint_targets(action: np.ndarray, space: ActionSpace, scene: Scene) -> np.ndarray:
    """(J + 1,) float32. Values beyond the limits are clipped; deltas count from the state in `scene`."""
    box = action_box(space, scene.robot)
    action = np.asarray(action, dtype=float)
    if action.shape != box.shape or not np.isfinite(action).all():
        shown = np.array2string(action, threshold=16)
        raise ValueError(f"A {space.name} action of {scene.robot.name} is {box.shape[0]} finite numbers, not {shown}.")
    return space.decode(action.clip(box.low - ROUNDING, box.high + ROUNDING), scene).astype(np.float32)
