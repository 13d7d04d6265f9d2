"""What the rest of ToyBlocks asks of a physics back end."""

from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from toyblocks.robots import Robot
from toyblocks.world.scene import Scene

POSE_SIZE = 7  # a block's share of qpos
TWIST_SIZE = 6  # and of qvel


@dataclass(frozen=True, eq=False)
class Trace:
    """The state after each of T actions, for an arm of J joints, a gripper of G and N blocks."""

    qpos: np.ndarray  # (T, J + G + 7 N)
    qvel: np.ndarray  # (T, J + G + 6 N)
    torque: np.ndarray  # (T, J) N m
    actions: np.ndarray  # (T, J + 1) float32
    unstable: bool = False  # the simulator broke down on the way, so the states mean nothing
    robot: Robot = field(kw_only=True)

    @property
    def arm(self) -> np.ndarray:
        return self.qpos[:, : self.robot.joint_count]

    @property
    def fingers(self) -> np.ndarray:
        return self.qpos[:, self.robot.joint_count : self.robot.simulated_joint_count]

    @property
    def opening(self) -> np.ndarray:
        """(T,) m between the pads."""
        return self.robot.gripper.opening(self.fingers)

    @property
    def block_poses(self) -> np.ndarray:
        return self.qpos[:, self.robot.simulated_joint_count :].reshape(len(self.qpos), -1, POSE_SIZE)

    def scene(self, start: Scene, row: int = -1) -> Scene:
        """The scene after action `row`, in the environment that was reset to `start`."""
        return replace(
            start,
            poses=self.block_poses[row].copy(),
            arm=self.arm[row].copy(),
            fingers=self.fingers[row].copy(),
            velocity=self.qvel[row].copy(),
            command=self.actions[row].astype(float),
        )


class Simulator(Protocol):
    """Numbered environments, each with the robot and the clock of its own scene."""

    def reset(self, env: int, scene: Scene) -> None:
        """Put an environment into exactly this state, whatever it did before."""

    def send(self, env: int, actions: np.ndarray) -> None:
        """Queue actions (T, J + 1) for an idle environment, one for each tick."""

    def rewind(self, env: int, frames: int) -> bool:
        """Go back to where an idle environment was that many actions after its reset, if a snapshot allows it."""

    def advance(self) -> dict[int, Trace]:
        """Step until at least one environment has used up its actions; return the traces of all that have."""


def scene_qpos(scene: Scene) -> np.ndarray:
    return np.concatenate([scene.arm, scene.fingers, scene.poses.ravel()])


def servo_targets(robot: Robot, actions: np.ndarray) -> np.ndarray:
    """Actions (..., J + 1), with the gripper's stroke in place of its opening."""
    targets = np.array(actions, dtype=float)
    targets[..., -1] = robot.gripper.stroke(targets[..., -1])
    return targets


def controls(previous: np.ndarray, targets: np.ndarray, substeps: int) -> np.ndarray:
    """(T * substeps, J + 1) from `servo_targets`: as on a real arm, each tick ramps from the last target to its own."""
    ends = np.concatenate([previous[None], targets], dtype=float)
    ramp = np.arange(1, substeps + 1)[:, None] / substeps
    ramped = ends[:-1, None] + ramp * np.diff(ends, axis=0)[:, None]
    return ramped.reshape(-1, len(previous))
