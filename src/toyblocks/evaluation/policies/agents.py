"""What the runner asks of a policy, and the built-in ones."""

from collections.abc import Sequence

import numpy as np

from toyblocks.evaluation.env.actions import JOINT_POSITION, ActionSpace
from toyblocks.evaluation.env.trial import Trial
from toyblocks.evaluation.oracles.control import solve
from toyblocks.evaluation.oracles.expert import Expert
from toyblocks.evaluation.results.attempts import SkillTry
from toyblocks.evaluation.suites.cases import Case
from toyblocks.vecgen.episode import Episode, Label
from toyblocks.vecgen.rollout import Frames
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.world.facts import holds

DEMONSTRATION_TRIES = 4
BLIND_STEPS = 100  # that are sent at a time by a policy which never looks


class Agent:
    """Plays a batch of trials. By itself it is `noop`, which keeps the robot where it is."""

    space: ActionSpace = JOINT_POSITION
    batched = False  # whether there is anything to gain from more than one trial at a time

    def __init__(self, cameras: Sequence[str]) -> None:
        """`cameras` are those that it looks through. A built-in policy counts as looking through the data's."""
        self.cameras = tuple(cameras)

    def begin(self, trials: Sequence[Trial]) -> None:
        """Forget the last batch."""

    def act(self, trials: Sequence[Trial]) -> list[list[np.ndarray]]:
        """The next action of each trial that is still running; or several, if it would not look in between."""
        return [[trial.case.scene.last_action] * BLIND_STEPS for trial in trials]

    def tries(self, trial: Trial) -> list[SkillTry] | None:
        """The skills tried, if they were named; otherwise they are read from the motion."""
        return None

    def divergence(self, trial: Trial) -> float | None:
        """How far the states strayed from those that were meant to repeat."""
        return None

    def close(self) -> None:
        """Let go of what it has opened."""


class ExpertAgent(Agent):
    def begin(self, trials: Sequence[Trial]) -> None:
        self._experts = {trial: Expert(trial.case.key) for trial in trials}

    def act(self, trials: Sequence[Trial]) -> list[list[np.ndarray]]:
        return [[self._experts[trial].act(trial.info())] for trial in trials]


def _demonstration(case: Case) -> Frames | None:
    """The dataset's episode, or else one generated now from the same start."""
    if case.recording is not None or holds(case.goal, case.scene):
        return case.recording
    for draw in range(DEMONSTRATION_TRIES):
        episode = Episode(case.scene, case.goal, (*case.key, draw), ExecutionSettings())
        rollout = solve(episode.run(Label(case.problem, case.index, draw, "")))
        if not rollout.failure:
            return rollout.frames
    return None


class ReplayAgent(Agent):
    """Sends a demonstration's actions without looking, and then holds the last."""

    def begin(self, trials: Sequence[Trial]) -> None:
        self._demonstrations = {trial: _demonstration(trial.case) for trial in trials}

    def _next_actions(self, trial: Trial) -> list[np.ndarray]:
        frames = self._demonstrations[trial]
        actions = frames.action if frames else trial.case.scene.last_action[None]
        return list(actions.take(trial.steps + np.arange(BLIND_STEPS), axis=0, mode="clip"))

    def act(self, trials: Sequence[Trial]) -> list[list[np.ndarray]]:
        return [self._next_actions(trial) for trial in trials]

    def divergence(self, trial: Trial) -> float | None:
        frames = self._demonstrations[trial]
        if not frames:
            return None
        # Both are the states after each action.
        recorded = np.hstack([frames.arm, frames.fingers, frames.block_poses.reshape(len(frames), -1)])[1:]
        period = trial.case.period
        replayed = trial.trace.qpos[period - 1 :: period].astype(np.float32)
        count = min(len(recorded), len(replayed))
        return float(np.abs(replayed[:count] - recorded[:count]).max(initial=0))
