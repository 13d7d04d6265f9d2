"""Agents made of a model: as the whole policy, as the low level under the planner, or as the high level over skills."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from toyblocks.evaluation.env.actions import BOXES
from toyblocks.evaluation.env.trial import Trial
from toyblocks.evaluation.oracles.control import Control
from toyblocks.evaluation.oracles.oracle_high import Guide
from toyblocks.evaluation.oracles.oracle_low import Hands, Order
from toyblocks.evaluation.policies.agents import Agent
from toyblocks.evaluation.policies.models import Model, observation_of
from toyblocks.evaluation.results.attempts import Tried
from toyblocks.evaluation.suites.sources import Source


def _guide(trial: Trial) -> Guide:
    return Guide(trial.scene, trial.case.goal, (*trial.case.key, "guide"))


@dataclass
class _Chunk:
    """What is left of a trial's last answer."""

    guide: Guide | None
    actions: deque[tuple[np.ndarray, bool | None]] = field(default_factory=deque)
    done: bool | None = None  # as the policy said of the action last sent; None if it doesn't say


class Acting(Agent):
    """The model gives actions. It is asked, and pictures are rendered, only when a chunk is used up or out of date."""

    def __init__(self, model: Model, source: Source, horizon: int | None, guided: bool) -> None:
        self._model, self._horizon, self._guided, traits = model, horizon, guided, model.traits
        self._cameras = source.cameras if traits.cameras is None else traits.cameras
        self.space, self.batched = traits.action_space or source.dataset.action, traits.batched

    def begin(self, trials: Sequence[Trial]) -> None:
        self._model.reset()
        self._chunks = {trial: _Chunk(_guide(trial) if self._guided else None) for trial in trials}

    def act(self, trials: Sequence[Trial]) -> list[list[np.ndarray]]:
        asking = {}
        for trial in trials:
            chunk, cue = self._chunks[trial], None
            if guide := chunk.guide:
                before = guide.cue
                guide.update(trial.scene, trial.ticks, chunk.done)
                if (cue := guide.cue) is not before:
                    chunk.actions.clear()
            if not chunk.actions:
                asking[trial] = observation_of(trial, self._cameras, self._model.traits.privileged, cue)
        for trial, answer in zip(
            asking, self._model.ask(list(asking.values()), "actions") if asking else (), strict=True
        ):
            actions, done = self._model.chunk(answer, BOXES[self.space].shape[0])
            flags = [None] * len(actions) if done is None else done.tolist()
            self._chunks[trial].actions.extend(zip(actions[: self._horizon], flags, strict=False))
        sent = []
        for chunk in map(self._chunks.__getitem__, trials):
            action, chunk.done = chunk.actions.popleft()
            sent.append([action])
        return sent

    def attempts(self, trial: Trial) -> list[Tried] | None:
        guide = self._chunks[trial].guide
        return guide.finish(trial.scene, trial.ticks) if guide else None

    def close(self) -> None:
        self._model.close()


class Ordering(Agent):
    """The model gives action text and points, whenever the last order is carried out. With none, the planner does."""

    def __init__(self, model: Model | None, source: Source) -> None:
        self._model, self.batched = model, bool(model and model.traits.batched)
        self._cameras = source.cameras if model is None or model.traits.cameras is None else model.traits.cameras

    def begin(self, trials: Sequence[Trial]) -> None:
        if self._model:
            self._model.reset()
        self._hands = {trial: Hands(trial.case) for trial in trials}
        self._sent = {trial: trial.scene.last_action for trial in trials}
        self._controls: dict[Trial, Control[None]] = {}
        self._guides: dict[Trial, Guide] = {}

    def _planned(self, trial: Trial) -> Order:
        if trial in self._guides:
            self._guides[trial].update(trial.scene, trial.ticks, done=True)
        else:
            self._guides[trial] = _guide(trial)
        cue = self._guides[trial].cue
        return Order(cue.action, trial.case.pixel(trial.scene.poses[cue.slot, :3]), trial.case.pixel(cue.target))

    def _orders(self, trials: Sequence[Trial]) -> list[Order]:
        if (model := self._model) is None or not trials:
            return list(map(self._planned, trials))
        observations = [observation_of(trial, self._cameras, model.traits.privileged) for trial in trials]
        return list(map(model.order, model.ask(observations, "goal.action")))

    def act(self, trials: Sequence[Trial]) -> list[list[np.ndarray]]:
        scenes = {trial: replace(trial.scene, command=self._sent[trial]) for trial in trials}
        for trial in self._controls.keys() & scenes.keys():
            try:
                self._sent[trial] = self._controls[trial].send(scenes[trial])
            except StopIteration:
                del self._controls[trial]
        idle = [trial for trial in trials if trial not in self._controls]
        for trial, order in zip(idle, self._orders(idle), strict=True):
            self._controls[trial] = self._hands[trial].carry_out(order, scenes[trial], trial.ticks)
            self._sent[trial] = next(self._controls[trial])
        return [[self._sent[trial]] for trial in trials]

    def attempts(self, trial: Trial) -> list[Tried] | None:
        tried = self._hands[trial].attempts
        return tried if trial.info()["is_success"] else [one for one in tried if one.end <= trial.ticks]

    def close(self) -> None:
        if self._model:
            self._model.close()
