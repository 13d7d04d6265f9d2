"""Where cases come from: new scenes of some problems, or a dataset's own episodes."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from toyblocks.dataset.settings import DatasetSettings
from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.evaluation.oracles.control import think
from toyblocks.evaluation.suites.cases import Case, default_seconds
from toyblocks.evaluation.suites.changes import CHANGES, changed_problem, framed
from toyblocks.keys import Key
from toyblocks.render.look.schema import Look, load_look
from toyblocks.render.settings import RenderSettings
from toyblocks.robots.panda import FPS
from toyblocks.tasks.language.wording import describe
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import NO_GOAL, Problem
from toyblocks.tasks.sampling.scenes import sample_scene
from toyblocks.vecgen.play.goal_policy import GoalPolicy
from toyblocks.world.formulas import Formula
from toyblocks.world.scene import Scene


def _goal(problem: Problem, scene: Scene, key: Key) -> Formula:
    """The problem's own, or the first that play would set itself in this scene."""
    if problem.goal != NO_GOAL:
        return problem.goal
    if not (chosen := think(GoalPolicy(json.loads(problem.director)["mix"]).choose(scene, key))):
        raise ToyBlocksError(f"Play finds no goal in a scene of '{problem.name}'.")
    return chosen[0]


@dataclass(frozen=True, eq=False)
class Source:
    problems: tuple[Problem, ...]
    episodes: int  # how many the experiment generates in all
    physics: PhysicsSettings
    render: RenderSettings
    dataset: DatasetSettings
    recorded: Callable[[int], Case] | None = None  # a dataset's episodes, by index
    recordings: Sequence[int] = ()  # the indices of those that are asked for

    @property
    def default_suite(self) -> str:
        return "recorded" if self.recorded else "nominal"

    @property
    def cameras(self) -> tuple[str, ...]:
        """Those that the data has video of."""
        return self.render.cameras if self.render.passes else ()

    @property
    def looks(self) -> list[Look]:
        return [entry.look for entry in self.render.passes] or [load_look("plain")]

    def indices(self, suite: str, most: int | None = None) -> Sequence[int]:
        """The episodes of a run of `suite`."""
        if suite != "recorded":
            return range(most or self.episodes)
        if not self.recorded:
            raise InputError("The suite 'recorded' needs a dataset. Did you mean 'nominal'?")
        return self.recordings[:most]

    def _drawn(self, index: int, suite: str, seed: int) -> Case:
        episode, place = divmod(index, len(self.problems))
        problem, looks = self.problems[place], self.looks
        # Generation's keys begin with a number, so no seed leads to one of its scenes.
        key = ("evaluation", seed, problem.name, episode)
        scene = sample_scene(changed_problem(problem, self.physics, suite, key), self.physics, key)
        goal, size = _goal(problem, scene, key), self.render.size
        look = framed(looks[episode % len(looks)], key, scene, goal, size)
        steps = round(default_seconds(goal, scene) * FPS)
        case = Case(index, suite, problem.name, key, scene, goal, describe(goal, scene.blocks), look, size, steps)
        return CHANGES[suite](case) if suite in CHANGES else case

    def case(self, index: int, suite: str, seed: int = 0, time_limit: float | None = None) -> Case:
        """Episode `index` of a suite. `time_limit` is in seconds."""
        if suite == "recorded" and self.recorded:
            case = self.recorded(index)
            case = replace(case, key=("evaluation", seed, *case.key))
        else:
            case = self._drawn(index, suite, seed)
        return replace(case, steps=max(1, round(time_limit * FPS))) if time_limit else case

    @classmethod
    def from_json(cls, problems: list[dict[str, Any]], **config: Any) -> "Source":
        """From `Problem.to_json` values and the sections of a resolved experiment."""
        return cls(
            tuple(map(Problem.from_json, problems)),
            len(problems) * config.get("episodes", 1),
            PhysicsSettings.model_validate(config["physics"]),
            RenderSettings.model_validate(config["render"]),
            DatasetSettings.model_validate(config["dataset"]),
        )
