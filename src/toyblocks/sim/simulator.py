"""What the rest of ToyBlocks asks of a physics back end."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from toyblocks.sim.model import ROBOT_JOINTS, SUBSTEPS
from toyblocks.world.scene import Scene


@dataclass(frozen=True, eq=False)
class Trace:
    """The state after each of T actions."""

    qpos: np.ndarray  # (T, 9 + 7 N)
    qvel: np.ndarray  # (T, 9 + 6 N)
    torque: np.ndarray  # (T, 7) N m
    actions: np.ndarray  # (T, 8) float32
    unstable: bool = False  # the simulator broke down on the way, so the states mean nothing

    @property
    def arm(self) -> np.ndarray:
        return self.qpos[:, :7]

    @property
    def fingers(self) -> np.ndarray:
        return self.qpos[:, 7:ROBOT_JOINTS]

    @property
    def block_poses(self) -> np.ndarray:
        return self.qpos[:, ROBOT_JOINTS:].reshape(len(self.qpos), -1, 7)

    def scene(self, start: Scene, row: int = -1) -> Scene:
        """The scene after action `row`, in the environment that was reset to `start`."""
        state = {"poses": self.block_poses, "arm": self.arm, "fingers": self.fingers, "velocity": self.qvel}
        copies: dict = {name: values[row].copy() for name, values in state.items()}
        return replace(start, **copies, command=self.actions[row].astype(float))


class Simulator(Protocol):
    """Numbered environments, each with a clock of its own."""

    def reset(self, env: int, scene: Scene) -> None:
        """Put an environment into exactly this state, whatever it did before."""

    def send(self, env: int, actions: np.ndarray) -> None:
        """Queue actions (T, 8) for an idle environment, one for each 1/25 s."""

    def rewind(self, env: int, frames: int) -> bool:
        """Go back to where an idle environment was that many actions after its reset, if a snapshot allows it."""

    def advance(self) -> dict[int, Trace]:
        """Step until at least one environment has used up its actions; return the traces of all that have."""


def scene_qpos(scene: Scene) -> np.ndarray:
    return np.concatenate([scene.arm, scene.fingers, scene.poses.ravel()])


def controls(previous: np.ndarray, actions: np.ndarray, substeps: int = SUBSTEPS) -> np.ndarray:
    """Servo targets (T * substeps, 8): as on the real arm, each tick ramps from the last action to its own."""
    targets = np.concatenate([previous[None], actions], dtype=float)
    ramp = np.arange(1, substeps + 1)[:, None] / substeps
    return (targets[:-1, None] + ramp * np.diff(targets, axis=0)[:, None]).reshape(-1, 8)
