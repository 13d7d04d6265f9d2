"""A case: everything that decides one episode of an evaluation, but for the policy."""

from dataclasses import dataclass

import numpy as np

from toyblocks.experiment.evaluation import MAX_SECONDS
from toyblocks.keys import Key
from toyblocks.render.cameras import Camera
from toyblocks.render.look.schema import FRONT, Look
from toyblocks.vecgen.rollout import Frames
from toyblocks.world.formulas import Formula, facts_in
from toyblocks.world.scene import Scene

#: The default time limit (s): about three times what the expert takes, so that a policy has time to try again.
BASE_SECONDS, FACT_SECONDS, BLOCK_SECONDS = 20.0, 18.0, 5.0


def default_seconds(goal: Formula, scene: Scene) -> float:
    """The time limit. It comes from the problem and not from a plan, so that a better planner moves no benchmark."""
    facts = len(set(facts_in(goal)))
    return min(BASE_SECONDS + FACT_SECONDS * facts + BLOCK_SECONDS * len(scene.blocks), MAX_SECONDS)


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
    steps: int  # the time limit, in actions
    recording: Frames | None = None  # the dataset's episode that it repeats
    period: int = 1  # ticks of 1/25 s that an action lasts
    latency: int = 0  # actions on their way to the robot
    joint_noise: float = 0.0  # rad, standard deviation of the angles that the policy reads
    patch: tuple[int, int, int, int] | None = None  # left, top, right and bottom of what is covered in front
    knock: bool = False

    @property
    def name(self) -> str:
        return f"{self.suite}/{self.index}"

    @property
    def front(self) -> Camera:
        return Camera.from_look(self.look.cameras[FRONT], self.size, self.scene.table_height)

    def pixel(self, point: np.ndarray) -> np.ndarray:
        """(2,) where the front camera, at the start, sees `point` (3,)."""
        camera = self.front
        u, v, depth, _ = camera.matrix @ np.linalg.solve(camera.to_base(self.scene.arm), [*point, 1])
        return np.array([u, v], dtype=np.float32) / np.float32(depth)
