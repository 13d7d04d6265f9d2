"""Where cases come from: new scenes of some problems, or a dataset's own episodes."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from toyblocks.dataset.settings import DatasetSettings
from toyblocks.errors import InputError, ToyBlocksError, suggest
from toyblocks.evaluation.suites import control_changes, picture_changes, scene_changes, wordings
from toyblocks.evaluation.suites.cases import Case, default_steps
from toyblocks.evaluation.suites.changes import Change, Nominal, framed
from toyblocks.experiment.evaluation import ALL_SUITES, NOMINAL, RECORDED, RIG_KEYS, RunSettings
from toyblocks.keys import Key
from toyblocks.render.look.schema import Look, load_look
from toyblocks.render.settings import RenderSettings
from toyblocks.robots import Robot
from toyblocks.storage.digests import digest
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import NO_GOAL, Problem
from toyblocks.tasks.sampling.scenes import sample_scene
from toyblocks.world.clock import Clock
from toyblocks.world.formulas import Formula
from toyblocks.world.scene import Scene

CHANGES: Mapping[str, Change] = {
    change.name: change
    for change in (
        picture_changes.Lighting(),
        picture_changes.CameraPose(),
        picture_changes.Occlusion(),
        picture_changes.SensorNoise(),
        scene_changes.UnseenGlyphs(),
        scene_changes.Distractors(),
        scene_changes.Friction(),
        scene_changes.BlockSize(),
        scene_changes.Gravity(),
        control_changes.ControlRate(),
        control_changes.Latency(),
        control_changes.Knock(),
        wordings.Paraphrases(),
    )
}
_NO_CHANGE = Change()


def _goal(problem: Problem, scene: Scene, key: Key) -> Formula:
    """The problem's own, or the first that play would set itself in this scene."""
    if problem.goal != NO_GOAL:
        return problem.goal
    # These load the kernels, which checking an experiment's suites has no need of.
    from toyblocks.evaluation.oracles.control import solve
    from toyblocks.vecgen.play.goal_policy import GoalPolicy

    chosen = solve(GoalPolicy(json.loads(problem.director)["mix"]).choose(scene, key))
    if not chosen:
        raise ToyBlocksError(f"Play finds no goal in a scene of '{problem.name}'.")
    goal, _ = chosen
    return goal


@dataclass(frozen=True)
class Selection:
    """The episodes of a run."""

    indices: dict[str, Sequence[int]]  # by suite
    left_out: dict[str, str]  # by suite: which of the episodes that were asked for are not run, and why

    @property
    def episode_count(self) -> int:
        return sum(map(len, self.indices.values()))


@dataclass(frozen=True, eq=False)
class Benchmark:
    problems: tuple[Problem, ...]
    episodes: int  # how many the experiment generates in all
    physics: PhysicsSettings
    render: RenderSettings
    dataset: DatasetSettings
    points_camera: str  # the camera whose pixels `goal.position` counts
    given: tuple[Any, ...]  # the JSON values that it was made from
    rig: dict[str, Any] = field(default_factory=dict)  # the values of RIG_KEYS
    recorded_case: Callable[[int], Case] | None = None  # a dataset's episodes, by index
    recorded_indices: Sequence[int] = ()  # those of them that are asked for

    @classmethod
    def from_json(cls, problems: list[dict[str, Any]], **config: Any) -> "Benchmark":
        """From `Problem.to_json` values and the keys of a resolved experiment."""
        render = RenderSettings.model_validate(config["render"])
        return cls(
            problems=tuple(map(Problem.from_json, problems)),
            episodes=len(problems) * config.get("episodes", 1),
            physics=PhysicsSettings.model_validate(config["physics"]),
            render=render,
            dataset=DatasetSettings.model_validate(config["dataset"]),
            points_camera=render.points_camera,
            given=(config["physics"], config["render"], config["dataset"], *problems),
            rig={key: config[key] for key in RIG_KEYS if key in config},
        )

    @property
    def digest(self) -> str:
        """Tells it from any other. It is of the values as given, so a stored dataset's never changes."""
        return digest(*self.given, len(self.recorded_indices))

    @property
    def robot(self) -> Robot:
        return self.problems[0].robot

    @property
    def clock(self) -> Clock:
        return Clock(self.problems[0].fps)

    @property
    def default_suite(self) -> str:
        return RECORDED if self.recorded_case else NOMINAL

    @property
    def cameras(self) -> tuple[str, ...]:
        """Those that the data has video of."""
        return self.render.cameras if self.render.passes else ()

    @cached_property
    def looks(self) -> list[Look]:
        return [entry.look for entry in self.render.passes] or [load_look("plain")]

    def require_cameras(self, cameras: Iterable[str]) -> None:
        for name in cameras:
            for look in self.looks:
                if name not in look.cameras:
                    raise InputError(f"The look has no camera '{name[:60]}'. {suggest(name, look.cameras)}")

    def _nominal(self, problem: Problem) -> Nominal:
        return Nominal(problem, problem.physics(self.physics), self.dataset.paraphrases)

    @cached_property
    def _obstacles_by_suite(self) -> dict[str, list[str]]:
        return {}

    def _obstacles(self, suite: str) -> list[str]:
        """For each problem, why the suite would change nothing of it, or ''."""
        if suite not in self._obstacles_by_suite:
            change = CHANGES.get(suite, _NO_CHANGE)
            self._obstacles_by_suite[suite] = [change.obstacle(self._nominal(problem)) for problem in self.problems]
        return self._obstacles_by_suite[suite]

    def unchanged(self, suite: str, index: int, cameras: Sequence[str]) -> str:
        """Why this episode of a suite would be a nominal one to a policy with these cameras, or ''."""
        if suite not in CHANGES:
            return ""
        episode, place = divmod(index, len(self.problems))
        return self._obstacles(suite)[place] or CHANGES[suite].unseen_by(cameras, self._look(episode))

    def indices(self, suite: str, most: int | None = None) -> Sequence[int]:
        """The episodes that a run of `suite` is asked for."""
        if suite != RECORDED:
            return range(most or self.episodes)
        if not self.recorded_case:
            raise InputError(f"The suite '{RECORDED}' needs a dataset. Did you mean '{NOMINAL}'?")
        return self.recorded_indices[:most]

    def select(self, settings: RunSettings, cameras: Sequence[str]) -> Selection:
        """The episodes that the suites change for a policy with these cameras: the rest would give a false figure.

        A suite that changes none is refused, unless it is there as one of `all`.
        """
        selection = Selection({}, {})
        for suite in settings.suites:
            asked = self.indices(suite, settings.episodes)
            # Problems and looks come round again, and the reasons with them.
            cycle = len(self.problems) * len(self.looks)
            reasons = [self.unchanged(suite, index, cameras) for index in asked[:cycle]]
            if not any(reasons):
                selection.indices[suite] = asked
            elif not all(reasons):
                changed = [index for index in asked if not reasons[index % cycle]]
                share = f"{len(asked) - len(changed)} of {len(asked)} episodes are"
                selection.indices[suite] = changed
                selection.left_out[suite] = f"{share} left out, as it would not change them: {max(reasons)}."
            elif set(settings.suites) >= set(ALL_SUITES):
                selection.left_out[suite] = f"left out, as it would change nothing: {reasons[0]}."
            else:
                raise InputError(f"The suite '{suite}' would change nothing: {reasons[0]}. Leave it out.")
        return selection

    def nth_index(self, suite: str, number: int) -> int:
        """The index of a suite's episode `number`, counting only the problems that the suite changes.

        After a dataset's last episode comes its first.
        """
        if suite == RECORDED:
            return self.recorded_indices[number % len(self.recorded_indices)]
        places = [place for place, obstacle in enumerate(self._obstacles(suite)) if not obstacle]
        episode, turn = divmod(number, len(places))
        return episode * len(self.problems) + places[turn]

    def _look(self, episode: int) -> Look:
        return self.looks[episode % len(self.looks)]

    def _drawn_case(self, index: int, suite: str, seed: int) -> Case:
        episode, place = divmod(index, len(self.problems))
        problem = self.problems[place]
        nominal = self._nominal(problem)
        change = CHANGES.get(suite, _NO_CHANGE)
        look = self._look(episode)
        # Generation's keys begin with a number, so no seed leads to one of its scenes.
        key = ("evaluation", seed, problem.name, episode)
        scene = sample_scene(change.changed_problem(nominal, key), self.physics, key)
        goal = _goal(problem, scene, key)
        case = Case(
            index=index,
            suite=suite,
            problem=problem.name,
            key=key,
            scene=scene,
            goal=goal,
            task=wordings.task_text(nominal, goal, scene, key),
            look=framed(look, key, scene, goal, self.render.size),
            size=self.render.size,
            filmed=self.cameras,
            points_camera=self.points_camera,
            steps=default_steps(goal, scene),
        )
        return change.changed_case(case, nominal, look)

    def case(self, index: int, suite: str, seed: int = 0, time_limit: float | None = None) -> Case:
        """Episode `index` of a suite. `time_limit` is in seconds."""
        if suite == RECORDED and self.recorded_case:
            case = self.recorded_case(index)
            case = replace(case, key=("evaluation", seed, *case.key))
        else:
            case = self._drawn_case(index, suite, seed)
        return replace(case, steps=case.scene.clock.frames(time_limit)) if time_limit else case
