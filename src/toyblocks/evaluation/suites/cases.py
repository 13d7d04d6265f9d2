"""A case: everything that decides one episode of an evaluation, but for the policy."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from toyblocks.experiment.evaluation import MAX_SECONDS
from toyblocks.keys import Key
from toyblocks.render.cameras import Camera
from toyblocks.render.look.schema import Look
from toyblocks.vecgen.rollout import Frames
from toyblocks.world.formulas import Formula, facts_in, formula_from_json, formula_to_json
from toyblocks.world.scene import Scene

# The default time limit is about three times what the expert takes, so that a policy has time to try again.
BASE_SECONDS = 20.0
SECONDS_PER_FACT = 18.0
SECONDS_PER_BLOCK = 5.0

_PLAIN_FIELDS = (
    *("index", "suite", "problem", "task", "points_camera", "steps"),
    *("period", "latency", "joint_noise", "knock"),
)


def default_steps(goal: Formula, scene: Scene) -> int:
    """The time limit. It comes from the problem and not from a plan, so that a better planner moves no benchmark."""
    fact_count = len(set(facts_in(goal)))
    seconds = BASE_SECONDS + SECONDS_PER_FACT * fact_count + SECONDS_PER_BLOCK * len(scene.blocks)
    return scene.clock.frames(min(seconds, MAX_SECONDS))


@dataclass(frozen=True)
class Patch:
    """The pixels of one camera's picture that are covered."""

    camera: str
    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True, eq=False)
class Case:
    index: int  # within its suite
    suite: str
    problem: str
    key: Key  # the same for this index in every suite, so that suites differ by their one change alone
    scene: Scene
    goal: Formula
    task: str
    look: Look  # drawn
    size: tuple[int, int]  # width and height of the pictures
    filmed: tuple[str, ...]  # the cameras that the data has video of
    points_camera: str  # the camera whose pixels `goal.position` counts
    steps: int  # the time limit, in actions
    recording: Frames | None = None  # the dataset's episode that it repeats
    period: int = 1  # ticks that an action lasts
    latency: int = 0  # actions on their way to the robot
    joint_noise: float = 0.0  # rad, standard deviation of the angles that the policy reads
    patches: tuple[Patch, ...] = ()
    knock: bool = False

    @property
    def name(self) -> str:
        return f"{self.suite}/{self.index}"

    @cached_property
    def cameras(self) -> dict[str, Camera]:
        """All that the look defines, filmed or not."""
        return {name: Camera.in_scene(self.scene, drawn, self.size) for name, drawn in self.look.cameras.items()}

    def pixel(self, point: np.ndarray, arm: np.ndarray) -> np.ndarray:
        """(2,) float32 where the points' camera sees `point` (3,), with the arm at these joint angles."""
        return self.cameras[self.points_camera].project(point, arm).astype(np.float32)

    def split_state(self, qpos: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The arm's joints (J,), the gripper's (F,) and the blocks' poses (N, 7) of one state."""
        arm, fingers, poses = np.split(qpos, np.cumsum([len(self.scene.arm), len(self.scene.fingers)]))
        return arm, fingers, poses.reshape(self.scene.poses.shape)

    def to_json(self) -> dict[str, Any]:
        """All but the recording."""
        return {
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
            "key": list(self.key),
            "scene": self.scene.to_json(),
            "goal": formula_to_json(self.goal),
            "look": self.look.model_dump(mode="json"),
            "size": list(self.size),
            "filmed": list(self.filmed),
            "patches": [asdict(patch) for patch in self.patches],
        }

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Case":
        width, height = values["size"]
        return cls(
            **{name: values[name] for name in _PLAIN_FIELDS},
            key=tuple(values["key"]),
            scene=Scene.from_json(values["scene"]),
            goal=formula_from_json(values["goal"]),
            look=Look.model_validate(values["look"]),
            size=(width, height),
            filmed=tuple(values["filmed"]),
            patches=tuple(Patch(**patch) for patch in values["patches"]),
        )
