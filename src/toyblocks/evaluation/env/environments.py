"""The Gymnasium environments, single and batched."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array

from toyblocks.errors import InputError, suggest
from toyblocks.evaluation.env.actions import BOXES
from toyblocks.evaluation.env.trial import OUT_OF_TIME, SUCCESS, Trial, step
from toyblocks.evaluation.suites.opening import open_source
from toyblocks.evaluation.suites.sources import Source
from toyblocks.experiment.evaluation import MAX_SECONDS, run_settings
from toyblocks.render.look.schema import FRONT
from toyblocks.robots.panda import FPS
from toyblocks.sim.mujoco_batch import MujocoSimulator
from toyblocks.tasks.problem import Problem

STATE_LIMIT = 4.0  # rad; joints give a little at their limits, so the data sheet's are no bounds


class BlocksEnv(gym.Env):
    """`reset(seed=n)` starts episode n of `toyblocks eval --seed 0`; with a dataset, its episode n.

    `source` is an experiment, a PDDL file, a goal sentence, a `Problem` or a dataset. `cameras` and `action`, the
    action space, default to those of its data. The reward is 1 on success.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": FPS}  # noqa: RUF012

    def __init__(
        self,
        source: Source | Problem | Path | str,
        *,
        suite: str | None = None,
        cameras: Sequence[str] | None = None,
        action: str | None = None,
        look: str | None = None,
        time_limit: float | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.source, self.render_mode = open_source(source, look), render_mode
        self.suite, *others = run_settings(
            {"suites": suite or self.source.default_suite, "time_limit": time_limit}
        ).suites
        if others:
            raise InputError(f"An environment runs one suite, not '{suite}'.")
        self._indices = self.source.indices(self.suite)
        self.cameras = self.source.cameras if cameras is None else tuple(cameras)
        self._space, self._time_limit = action or self.source.dataset.action, time_limit
        if self._space not in BOXES:
            raise InputError(f"Unknown action space '{self._space}'. {suggest(self._space, BOXES)}")
        box, (width, height) = BOXES[self._space], self.source.render.size
        self.action_space = spaces.Box(box.low, box.high)
        parts: dict[str, spaces.Space] = {"agent_pos": spaces.Box(-STATE_LIMIT, STATE_LIMIT, (8,))}
        if self.cameras:
            pictures: dict = {name: spaces.Box(0, 255, (height, width, 3), np.uint8) for name in self.cameras}
            parts["pixels"] = spaces.Dict(pictures)
        self.observation_space = spaces.Dict(parts)
        self.simulator = MujocoSimulator()
        self._trial: Trial | None = None
        # LeRobot reads these. Each episode is truncated at a limit of its own, so this one is only a bound.
        self._max_episode_steps = round((time_limit or MAX_SECONDS) * FPS)
        self.task = self.task_description = ""

    def begin(self, index: int, env: int = 0) -> Trial:
        """Start episode `index` in one of the simulator's environments. After a dataset's last comes its first."""
        if self.suite == "recorded":
            index = self._indices[index % len(self._indices)]
        return Trial(self.source.case(index, self.suite, time_limit=self._time_limit), self.simulator, env, self._space)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._trial = trial = self.begin(int(self.np_random.integers(2**31)) if seed is None else seed)
        self.task, self.task_description = trial.case.problem, trial.case.task
        return trial.observation(self.cameras), trial.info()

    def _running(self) -> Trial:
        if self._trial is None:
            raise gym.error.ResetNeeded("Call reset() first.")
        return self._trial

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        trial = self._running()
        if not trial.outcome:
            step(self.simulator, {trial: [action]})
        return trial.observation(self.cameras), *_signals(trial), trial.info()

    def render(self) -> Any:
        """The cameras' pictures, side by side."""
        return _strip(self._running(), self.cameras) if self.render_mode else None


def _signals(trial: Trial) -> tuple[float, bool, bool]:
    """The reward, and whether the episode is terminated, and truncated."""
    return float(trial.outcome == SUCCESS), trial.outcome not in ("", OUT_OF_TIME), trial.outcome == OUT_OF_TIME


def _strip(trial: Trial, cameras: Sequence[str]) -> np.ndarray:
    return np.hstack(list(trial.observation(cameras or [FRONT])["pixels"].values()))


class BlocksVectorEnv(gym.vector.VectorEnv):
    """`num_envs` environments in one simulator, each bit-identical to a `BlocksEnv` with these `options`.

    `reset(seed=n)` starts episodes n, n + 1, ... An environment that has ended resets on the next step.
    """

    metadata: dict[str, Any] = {**BlocksEnv.metadata, "autoreset_mode": gym.vector.AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, source: Source | Problem | Path | str, num_envs: int = 1, **options: Any) -> None:
        self._single = single = BlocksEnv(source, **options)
        self.num_envs, self.render_mode = num_envs, single.render_mode
        self.single_observation_space, self.single_action_space = single.observation_space, single.action_space
        self.observation_space = batch_space(single.observation_space, num_envs)
        self.action_space = batch_space(single.action_space, num_envs)
        self._trials: list[Trial] = []
        self._next = 0

    def _begin(self, env: int, index: int | None = None) -> Trial:
        index = self._next if index is None else index
        self._next = index + 1
        return self._single.begin(index, env)

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        space, info = self.single_observation_space, dict[str, Any]()
        for env, trial in enumerate(self._trials):
            info = self._add_info(info, trial.info(), env)
        observations = [trial.observation(self._single.cameras) for trial in self._trials]
        batch: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, observations, batch), info

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        seeds = list(seed) if isinstance(seed, Sequence) else [seed] + [None] * (self.num_envs - 1)
        if len(seeds) != self.num_envs:
            raise ValueError(f"There are {len(seeds)} seeds for {self.num_envs} environments.")
        self._trials = [self._begin(env, index) for env, index in enumerate(seeds)]
        return self._observe()

    def step(self, actions: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._trials:
            raise gym.error.ResetNeeded("Call reset() first.")
        running = {trial: [action] for trial, action in zip(self._trials, actions, strict=True) if not trial.outcome}
        step(self._single.simulator, running)
        self._trials = [trial if trial in running else self._begin(trial.env) for trial in self._trials]
        rewards, terminated, truncated = map(np.array, zip(*map(_signals, self._trials), strict=True))
        observations, info = self._observe()
        return observations, rewards, terminated, truncated, info

    def render(self) -> Any:
        return tuple(_strip(trial, self._single.cameras) for trial in self._trials) if self.render_mode else None
