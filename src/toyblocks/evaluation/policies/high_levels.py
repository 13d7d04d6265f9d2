"""The high levels that a low-level model can run under: none, the planner, or another model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from toyblocks.evaluation.env.trial import Trial
from toyblocks.evaluation.oracles.grounding import PointedCommand
from toyblocks.evaluation.oracles.oracle_high import REPLAN_SECONDS, SKILL_SECONDS, OracleHigh
from toyblocks.evaluation.policies.model_inputs import (
    Observation,
    command_inputs,
    current_inputs,
    observation_of,
    subgoal_inputs,
)
from toyblocks.evaluation.policies.models import Model
from toyblocks.evaluation.results.attempts import SkillTry
from toyblocks.world.steps import DONE

SILENT_INTERVAL = 1.0  # s between a high level's looks, if it names no interval and the low level never says `done`


@dataclass(frozen=True)
class LowLevelStatus:
    """What a high level is told of the low level before each action."""

    is_done: bool | None  # its own word on its skill; None if it gives none
    is_looking: bool  # its chunk is used up, so pictures are rendered anyway


class HighLevel:
    """By itself it gives no commands, and the low level is the whole policy."""

    batched = True
    cameras: tuple[str, ...] = ()

    def begin(self, trials: Sequence[Trial]) -> None:
        """Forget the last batch."""

    def update(self, statuses: Mapping[Trial, LowLevelStatus]) -> list[Trial]:
        """Call before every action. Returns the trials that have a new command."""
        return []

    def inputs(self, trial: Trial, privileged: bool) -> Observation:
        """The command, as the low level is shown it."""
        return {}

    def tries(self, trial: Trial) -> list[SkillTry] | None:
        """The skills tried, if it has judged them."""
        return None

    def close(self) -> None:
        """Let go of what it has opened."""


class PlannerHighLevel(HighLevel):
    def begin(self, trials: Sequence[Trial]) -> None:
        self._oracles = {trial: OracleHigh(trial.case) for trial in trials}

    def update(self, statuses: Mapping[Trial, LowLevelStatus]) -> list[Trial]:
        renewed = []
        for trial, status in statuses.items():
            oracle = self._oracles[trial]
            earlier_subgoal = oracle.subgoal
            oracle.update(trial.scene, trial.ticks, status.is_done)
            if oracle.subgoal is not earlier_subgoal:
                renewed.append(trial)
        return renewed

    def inputs(self, trial: Trial, privileged: bool) -> Observation:
        return subgoal_inputs(trial, self._oracles[trial].subgoal, privileged)

    def tries(self, trial: Trial) -> list[SkillTry] | None:
        return self._oracles[trial].tries(trial.scene, trial.ticks, trial.outcome, trial.strikes)


@dataclass(frozen=True, eq=False)
class _UnderWay:
    command: PointedCommand
    number: int  # as `goal.number`
    start_tick: int
    asked_tick: int  # when the model last looked


def _with_both_points(command: PointedCommand, trial: Trial) -> PointedCommand:
    """A low level always gets two points. One that is missing is the other, or else the picture's middle."""
    given = [point for point in (command.position, command.target) if point is not None]
    points = given or [np.array(trial.case.size) / 2]
    return replace(command, position=points[0], target=points[-1])


class ModelHighLevel(HighLevel):
    """Asks a model for commands. Nothing in it reads the true scene, not even to tell when a skill is over."""

    def __init__(self, model: Model, cameras: Sequence[str]) -> None:
        self.batched = model.traits.batched
        self.cameras = tuple(cameras)
        self._model = model

    def begin(self, trials: Sequence[Trial]) -> None:
        self._model.reset()
        self._under_way: dict[Trial, _UnderWay] = {}

    def _is_finished(self, trial: Trial, status: LowLevelStatus) -> bool:
        current = self._under_way.get(trial)
        if current is None or status.is_done:
            return True
        longest = REPLAN_SECONDS if current.command.action == DONE else SKILL_SECONDS
        return trial.ticks - current.start_tick >= trial.case.scene.clock.frames(longest)

    def _wants_a_look(self, trial: Trial, status: LowLevelStatus) -> bool:
        interval = self._model.traits.interval
        if interval is None and status.is_done is None:
            interval = SILENT_INTERVAL
        if interval is None or not status.is_looking:
            return False
        return trial.case.scene.clock.seconds(trial.ticks - self._under_way[trial].asked_tick) >= interval

    def _observation(self, trial: Trial, is_finished: bool) -> Observation:
        observation = observation_of(trial, self.cameras, self._model.traits.privileged)
        current = self._under_way.get(trial)
        if current is None:
            return observation | current_inputs(trial)
        return observation | current_inputs(trial, current.command, current.start_tick, is_finished)

    def _take(self, answer: PointedCommand, trial: Trial, is_finished: bool) -> bool:
        """Whether the answer is a new command. Otherwise it gives the one under way new points, or is ignored."""
        answer = _with_both_points(answer, trial)
        current = self._under_way.get(trial)
        if current is not None and not is_finished:
            is_same = answer.action == current.command.action
            goes_on = is_same if answer.ends_current is None else not answer.ends_current
            if goes_on:
                command = answer if is_same else current.command
                self._under_way[trial] = replace(current, command=command, asked_tick=trial.ticks)
                return False
        number = current.number + 1 if current else 1
        self._under_way[trial] = _UnderWay(answer, number, start_tick=trial.ticks, asked_tick=trial.ticks)
        return True

    def update(self, statuses: Mapping[Trial, LowLevelStatus]) -> list[Trial]:
        finished = {trial: self._is_finished(trial, status) for trial, status in statuses.items()}
        asking = [trial for trial, status in statuses.items() if finished[trial] or self._wants_a_look(trial, status)]
        answers = self._model.commands([self._observation(trial, finished[trial]) for trial in asking])
        renewed = []
        for trial, answer in zip(asking, answers, strict=True):
            if self._take(answer, trial, finished[trial]):
                renewed.append(trial)
        return renewed

    def inputs(self, trial: Trial, privileged: bool) -> Observation:
        current = self._under_way[trial]
        return command_inputs(trial, current.command, current.number)

    def close(self) -> None:
        self._model.close()
