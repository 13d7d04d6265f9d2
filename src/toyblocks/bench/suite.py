"""What `toyblocks bench` runs."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toyblocks.bench import execution
from toyblocks.bench.settings import RENDERED, SIMULATED, SIZES, Part
from toyblocks.experiment.schema import Experiment
from toyblocks.robots import Robot
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.sources import expand
from toyblocks.vecgen.generation.episodes import attempt_all
from toyblocks.vecgen.settings import ExecutionSettings

type Figures = dict[str, float]

EPISODES_PER_PROBLEM = 4  # where a number of scenes is asked for: few, so that the problems vary too


@dataclass(frozen=True)
class Suite:
    """The parts of the benchmark for one robot and rate. `scenes` takes the place of the counts of the `size`."""

    robot: Robot
    fps: int
    size: str = "default"
    scenes: int | None = None
    seed: int = 0

    def _sized(self, counts: tuple[int, int, int]) -> int:
        return counts[SIZES.index(self.size)]

    def _problems(self, task: dict[str, Any], count: int) -> list[Problem]:
        experiment = Experiment.model_validate({"tasks": [{**task, "problems": count}]})
        return expand(
            experiment.tasks, seed=self.seed, folder=Path(), physics=experiment.physics, robot=self.robot, fps=self.fps
        )

    def _simulated(self, part: Part) -> Figures:
        goals = self._sized(part.goals) if part.goals else 1
        task = {**part.task, "goals": goals} if part.goals else part.task
        problem_count = self._sized(part.problems)
        episodes = self._sized(part.episodes)
        if self.scenes:
            episodes = 1 if part.goals else min(EPISODES_PER_PROBLEM, self.scenes)
            problem_count = math.ceil(self.scenes / (episodes * goals))
        problems = self._problems(task, problem_count)
        return execution.measure(problems, episodes, ExecutionSettings(**part.execution), self.seed)

    def _rendered(self, name: str) -> Figures:
        from toyblocks.bench import rendering  # only these parts wait for the renderer's kernels

        part = RENDERED[name]
        problems = self._problems(part.task, self._sized(part.problems))
        if name == "filmed":
            return {"filmed_real_time_factor": rendering.filmed_real_time_factor(problems, self.seed)}
        rollouts = [rollout for rollout in attempt_all(problems, 1, seed=self.seed) if not rollout.failure]
        prefix = "short_" if name == "render_short" else ""
        return {prefix + key: value for key, value in rendering.measure(rollouts).items()}

    def warm_up(self) -> None:
        """Loading kernels is a cost per process, not per episode."""
        attempt_all(self._problems(SIMULATED["stack"].task, 1), 1)

    def measure(self, name: str) -> Figures:
        """A part's figures, by their keys in the JSON output. The keys with no prefix are those of `towers`."""
        if name in RENDERED:
            return self._rendered(name)
        figures = self._simulated(SIMULATED[name])
        named = {f"{name}_{key}": value for key, value in figures.items()}
        if name == "towers":
            named["execution_vs_physics"] = figures["execution_vs_physics"]
        return named
