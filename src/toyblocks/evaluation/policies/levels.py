"""Agents made of a model: as the whole policy, as a low level, or as the high level over our skills."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from toyblocks.errors import InputError
from toyblocks.evaluation.env.actions import ActionSpace, action_box
from toyblocks.evaluation.env.trial import SUCCESS, Trial
from toyblocks.evaluation.oracles.control import Control
from toyblocks.evaluation.oracles.grounding import PointedCommand
from toyblocks.evaluation.oracles.oracle_low import OracleLow
from toyblocks.evaluation.policies.action_checks import arm_misfit, gripper_misfit, start_misfit
from toyblocks.evaluation.policies.agents import Agent
from toyblocks.evaluation.policies.high_levels import HighLevel, LowLevelStatus
from toyblocks.evaluation.policies.model_inputs import NO_COMMAND, Observation, current_inputs, observation_of, pointed
from toyblocks.evaluation.policies.models import Chunk, Model
from toyblocks.evaluation.results.attempts import SkillTry


@dataclass
class _Queue:
    """What is left of a trial's last chunk."""

    actions: deque[np.ndarray] = field(default_factory=deque)
    done_flags: deque[bool] = field(default_factory=deque)  # empty if the model gives none
    done: bool | None = None  # the flag of the action last sent

    @property
    def status(self) -> LowLevelStatus:
        return LowLevelStatus(self.done, is_looking=not self.actions)

    def fill(self, chunk: Chunk, horizon: int | None) -> None:
        self.actions = deque(chunk.actions[:horizon])
        self.done_flags = deque(() if chunk.done is None else chunk.done[:horizon].tolist())

    def pop(self) -> np.ndarray:
        self.done = self.done_flags.popleft() if self.done_flags else None
        return self.actions.popleft()


class LowLevelAgent(Agent):
    """The model gives actions. It is asked, and pictures are rendered, only when a chunk is used up or out of date."""

    def __init__(
        self, model: Model, cameras: Sequence[str], space: ActionSpace, horizon: int | None, high_level: HighLevel
    ) -> None:
        super().__init__(list(dict.fromkeys([*cameras, *high_level.cameras])))
        self.space = space
        self.batched = model.traits.batched and high_level.batched
        self._own_cameras = tuple(cameras)
        self._model = model
        self._horizon = horizon
        self._high_level = high_level
        self._batches_begun = 0

    def begin(self, trials: Sequence[Trial]) -> None:
        self._model.reset()
        self._batches_begun += 1
        self._queues = {trial: _Queue() for trial in trials}
        self._high_level.begin(trials)

    def _observation(self, trial: Trial) -> Observation:
        privileged = self._model.traits.privileged
        return observation_of(trial, self._own_cameras, privileged) | self._high_level.inputs(trial, privileged)

    def _refuse_another_space(self, chunk: Chunk, trial: Trial) -> None:
        """A model that declares its space is taken at its word, unless the units can't be that space's."""
        misfit = arm_misfit(chunk.actions, self.space, trial.scene)
        if self._model.traits.action_space is None:
            misfit = misfit or gripper_misfit(chunk.actions, self.space, trial.scene)
            if trial.steps == 0:
                misfit = misfit or start_misfit(chunk.actions[0], self.space, trial.scene)
        if misfit:
            raise InputError(
                f"{self._model.name} seems to act in another space: {misfit}."
                f" Here an action is {self.space.name}: {self.space.meaning}."
                " Convert its actions, or have it declare its `action_space`; `--layout droid` is for DROID's."
            )

    def act(self, trials: Sequence[Trial]) -> list[list[np.ndarray]]:
        for trial in self._high_level.update({trial: self._queues[trial].status for trial in trials}):
            self._queues[trial].actions.clear()
        asking = [trial for trial in trials if not self._queues[trial].actions]
        (width,) = action_box(self.space, trials[0].scene.robot).shape
        chunks = self._model.chunks([self._observation(trial) for trial in asking], width)
        for trial, chunk in zip(asking, chunks, strict=True):
            if self._batches_begun == 1:  # later, a wild action is the policy's own fault, and must not end the run
                self._refuse_another_space(chunk, trial)
            self._queues[trial].fill(chunk, self._horizon)
        return [[self._queues[trial].pop()] for trial in trials]

    def tries(self, trial: Trial) -> list[SkillTry] | None:
        return self._high_level.tries(trial)

    def close(self) -> None:
        self._model.close()
        self._high_level.close()


class HighLevelAgent(Agent):
    """Gives the oracle low level a command whenever the last one is carried out. By itself, the planner's own."""

    def begin(self, trials: Sequence[Trial]) -> None:
        self._low_levels = {trial: OracleLow(trial.case) for trial in trials}
        self._last_actions = {trial: trial.scene.last_action for trial in trials}
        self._controls: dict[Trial, Control[None]] = {}

    def _commands(self, trials: Sequence[Trial]) -> list[PointedCommand]:
        return [pointed(trial, self._low_levels[trial].expected(trial.scene, trial.ticks)) for trial in trials]

    def act(self, trials: Sequence[Trial]) -> list[list[np.ndarray]]:
        # Under latency a scene's own command is an old one, and motions must continue from the newest.
        scenes = {trial: replace(trial.scene, command=self._last_actions[trial]) for trial in trials}
        for trial in self._controls.keys() & scenes.keys():
            try:
                self._last_actions[trial] = self._controls[trial].send(scenes[trial])
            except StopIteration:
                del self._controls[trial]
        idle = [trial for trial in trials if trial not in self._controls]
        for trial, command in zip(idle, self._commands(idle), strict=True):
            self._controls[trial] = self._low_levels[trial].carry_out(command, scenes[trial], trial.ticks)
            self._last_actions[trial] = next(self._controls[trial])
        return [[self._last_actions[trial]] for trial in trials]

    def tries(self, trial: Trial) -> list[SkillTry] | None:
        tries = self._low_levels[trial].tries
        return tries if trial.outcome == SUCCESS else [one for one in tries if one.end <= trial.ticks]


class HighLevelModelAgent(HighLevelAgent):
    """The model gives the commands: action text and points."""

    def __init__(self, model: Model, cameras: Sequence[str]) -> None:
        super().__init__(cameras)
        self.batched = model.traits.batched
        self._model = model

    def begin(self, trials: Sequence[Trial]) -> None:
        self._model.reset()
        self._last_commands = dict.fromkeys(trials, (NO_COMMAND, 0))  # each with the tick at which it was given
        super().begin(trials)

    def _observation(self, trial: Trial) -> Observation:
        observation = observation_of(trial, self.cameras, self._model.traits.privileged)
        return observation | current_inputs(trial, *self._last_commands[trial])

    def _commands(self, trials: Sequence[Trial]) -> list[PointedCommand]:
        commands = self._model.commands([self._observation(trial) for trial in trials])
        for trial, command in zip(trials, commands, strict=True):
            self._last_commands[trial] = (command, trial.ticks)
        return commands

    def close(self) -> None:
        self._model.close()
