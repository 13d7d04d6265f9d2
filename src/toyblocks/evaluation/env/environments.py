"""The Gymnasium environments, single and batched."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array

from toyblocks.errors import InputError, suggest
from toyblocks.evaluation.env.actions import ACTION_SPACES, action_box
from toyblocks.evaluation.env.trial import OUT_OF_TIME, SUCCESS, Trial, step
from toyblocks.evaluation.suites.benchmark import Benchmark
from toyblocks.evaluation.suites.loading import load_benchmark
from toyblocks.experiment.evaluation import MAX_SECONDS, run_settings
from toyblocks.robots import Robot
from toyblocks.sim.mujoco_batch import MujocoSimulator
from toyblocks.tasks.problem import Problem
from toyblocks.world.clock import DEFAULT_FPS

JOINT_GIVE = 0.2  # rad by which a joint can be forced past its limit


def _observation_space(robot: Robot, cameras: Sequence[str], size: tuple[int, int]) -> spaces.Dict:
    widest_angle = np.abs([robot.arm.lower, robot.arm.upper]).max()
    bound = float(np.ceil(widest_angle + JOINT_GIVE))
    parts: dict[str, spaces.Space] = {"agent_pos": spaces.Box(-bound, bound, (robot.action_size,))}
    if cameras:
        width, height = size
        pictures: dict = {name: spaces.Box(0, 255, (height, width, 3), np.uint8) for name in cameras}
        parts["pixels"] = spaces.Dict(pictures)
    return spaces.Dict(parts)


def _signals(trial: Trial) -> tuple[float, bool, bool]:
    """The reward, and whether the episode is terminated, and truncated."""
    truncated = trial.outcome == OUT_OF_TIME
    terminated = bool(trial.outcome) and not truncated
    return float(trial.outcome == SUCCESS), terminated, truncated


def _side_by_side(trial: Trial, cameras: Sequence[str]) -> np.ndarray:
    pictures = trial.observation(cameras or [trial.case.points_camera])["pixels"]
    return np.hstack(list(pictures.values()))


class BlocksEnv(gym.Env):
    """`reset(seed=n)` starts episode n of `toyblocks eval --seed 0`; with a dataset, its episode n.

    `source` is an experiment, a PDDL file, a goal sentence, a `Problem` or a dataset, and decides the robot and the
    rate. `cameras` and `action`, the action space, default to those of its data. The reward is 1 on success.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": DEFAULT_FPS}  # noqa: RUF012

    def __init__(
        self,
        source: Benchmark | Problem | Path | str,
        *,
        suite: str | None = None,
        cameras: Sequence[str] | None = None,
        action: str | None = None,
        look: str | None = None,
        time_limit: float | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.source = benchmark = load_benchmark(source, look)
        settings = run_settings({"suites": suite or benchmark.default_suite, "time_limit": time_limit})
        if len(settings.suites) > 1:
            raise InputError(f"An environment runs one suite, not '{suite}'.")
        (self.suite,) = settings.suites
        self.cameras = benchmark.cameras if cameras is None else tuple(cameras)
        benchmark.require_cameras(self.cameras)
        benchmark.select(settings, self.cameras)  # refuses a suite that would change nothing

        action = action or benchmark.dataset.action
        if action not in ACTION_SPACES:
            raise InputError(f"Unknown action space '{action}'. {suggest(action, ACTION_SPACES)}")
        self._space = ACTION_SPACES[action]
        box = action_box(self._space, benchmark.robot)
        self.action_space = spaces.Box(box.low, box.high)
        self.observation_space = _observation_space(benchmark.robot, self.cameras, benchmark.render.size)
        self.metadata = self.metadata | {"render_fps": benchmark.clock.fps}
        self.render_mode = render_mode
        self.simulator = MujocoSimulator()
        self._time_limit = time_limit
        self._trial: Trial | None = None

        # LeRobot reads these. Each episode is truncated at a limit of its own, so this one is only a bound.
        self._max_episode_steps = benchmark.clock.frames(time_limit or MAX_SECONDS)
        self.task = ""
        self.task_description = ""

    def begin(self, number: int, env: int = 0) -> Trial:
        """Start the suite's episode `number` in one of the simulator's environments."""
        index = self.source.nth_index(self.suite, number)
        case = self.source.case(index, self.suite, time_limit=self._time_limit)
        return Trial(case, self.simulator, env, self._space)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._trial = self.begin(int(self.np_random.integers(2**31)) if seed is None else seed)
        self.task = self._trial.case.problem
        self.task_description = self._trial.case.task
        return self._trial.observation(self.cameras), self._trial.info()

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
        return _side_by_side(self._running(), self.cameras) if self.render_mode else None


class BlocksVectorEnv(gym.vector.VectorEnv):
    """`num_envs` environments in one simulator, each bit-identical to a `BlocksEnv` with these `options`.

    `reset(seed=n)` starts episodes n, n + 1, ..., and a list gives each environment's own. An environment that has
    ended resets on the next step, to the episode after the highest so far.
    """

    metadata: dict[str, Any] = {**BlocksEnv.metadata, "autoreset_mode": gym.vector.AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, source: Benchmark | Problem | Path | str, num_envs: int = 1, **options: Any) -> None:
        self._single = BlocksEnv(source, **options)
        self.num_envs = num_envs
        self.metadata = self.metadata | self._single.metadata
        self.render_mode = self._single.render_mode
        self.single_observation_space = self._single.observation_space
        self.single_action_space = self._single.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._trials: dict[int, Trial] = {}  # by environment
        self._next_episode = 0

    def _begin(self, env: int, episode: int | None = None) -> None:
        if episode is None:
            episode = self._next_episode
            self._next_episode += 1
        self._trials[env] = self._single.begin(episode, env)

    def _observations(self) -> Any:
        observations = [trial.observation(self._single.cameras) for trial in self._trials.values()]
        batch: Any = create_empty_array(self.single_observation_space, self.num_envs)
        return concatenate(self.single_observation_space, observations, batch)

    def _infos(self, envs: Sequence[int]) -> dict[str, Any]:
        infos: dict[str, Any] = {}
        for env in envs:
            infos = self._add_info(infos, self._trials[env].info(), env)
        return infos

    def _seeds(self, seed: Any) -> list[int | None]:
        """One for each environment."""
        if seed is None:
            return [None] * self.num_envs
        if np.ndim(seed) == 0:
            return [int(seed) + env for env in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise ValueError(f"There are {len(seed)} seeds for {self.num_envs} environments.")
        return [None if one is None else int(one) for one in seed]

    def _envs_to_reset(self, options: dict[str, Any]) -> list[int]:
        mask = np.asarray(options.get("reset_mask", [True] * self.num_envs))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise ValueError(f"reset_mask is one boolean for each of the {self.num_envs} environments, not {mask}.")
        if not mask.all() and not self._trials:
            raise gym.error.ResetNeeded("The first reset() has to be of all environments.")
        return np.flatnonzero(mask).tolist()

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """With `options["reset_mask"]`, only the environments that it marks."""
        envs = self._envs_to_reset(options or {})
        seeds = self._seeds(seed)
        given = [episode for env in envs if (episode := seeds[env]) is not None]
        if given and len(envs) == self.num_envs:  # a seeded run doesn't depend on what came before it
            self._next_episode = 0
        self._next_episode = max(self._next_episode, max(given, default=-1) + 1)
        for env in envs:
            self._begin(env, seeds[env])
        return self._observations(), self._infos(envs)

    def step(self, actions: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._trials:
            raise gym.error.ResetNeeded("Call reset() first.")
        pairs = list(zip(self._trials.values(), actions, strict=True))
        ended = [trial.env for trial, _ in pairs if trial.outcome]
        step(self._single.simulator, {trial: [action] for trial, action in pairs if not trial.outcome})
        for env in ended:
            self._begin(env)
        signals = [_signals(trial) for trial in self._trials.values()]
        rewards, terminated, truncated = map(np.array, zip(*signals, strict=True))
        return self._observations(), rewards, terminated, truncated, self._infos(range(self.num_envs))

    def render(self) -> Any:
        if not self.render_mode:
            return None
        return tuple(_side_by_side(trial, self._single.cameras) for trial in self._trials.values())
