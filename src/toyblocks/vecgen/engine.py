"""The scheduler: runs one generator per environment, and serves what they ask for in batches."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from toyblocks.config.backends import Backends
from toyblocks.motion.curobo import CuroboMotion
from toyblocks.motion.native import NativeMotion
from toyblocks.motion.queries import Asking, Reach, Transit
from toyblocks.sim.mujoco_batch import MujocoSimulator
from toyblocks.sim.selection import open_simulator
from toyblocks.sim.simulator import Simulator
from toyblocks.world.scene import Scene

ENVIRONMENTS = 256  # at once; each takes about 2 MB
GPU_ENVIRONMENTS = 4096


@dataclass(frozen=True, eq=False)
class Reset:
    """Put the environment into this state. No answer."""

    scene: Scene


@dataclass(frozen=True, eq=False)
class Rewind:
    """Go back to that many actions after the reset. Answer: whether the simulator could."""

    frames: int


@dataclass(frozen=True, eq=False)
class Act:
    """Send actions (T, 8). Answer: their `Trace`."""

    actions: np.ndarray


class Engine:
    """Each environment has its own plan and its own clock; one that is finished takes up the next job at once."""

    def __init__(
        self,
        simulator: Simulator | None = None,
        motion: NativeMotion | None = None,
        environments: int = ENVIRONMENTS,
        planner: CuroboMotion | None = None,
    ) -> None:
        self._simulator = simulator or MujocoSimulator()
        self._motion = motion or NativeMotion()
        self._environments = environments
        self._planner = planner

    @classmethod
    def using(cls, backends: Backends) -> "Engine":
        """The engine of an experiment's resolved back ends."""
        environments = GPU_ENVIRONMENTS if backends.uses_gpu else ENVIRONMENTS
        planner = CuroboMotion() if backends.motion == "curobo" else None
        return cls(open_simulator(backends), NativeMotion(backends.device), environments, planner)

    def run[Result](self, jobs: Iterable[Asking[Result]]) -> list[Result]:
        """Drive generators that yield `Reach`, `Check`, `Transit` and the above; return their results in order."""
        waiting = enumerate(jobs)
        running = dict(enumerate(islice(waiting, self._environments)))
        answers: dict[int, Any] = dict.fromkeys(running)
        results: dict[int, Result] = {}
        transits: dict[int, Transit] = {}
        while running:
            asked: dict[type, dict[int, Any]] = defaultdict(dict)
            while answers:
                env, answer = answers.popitem()
                index, job = running[env]
                try:
                    query = job.send(answer)
                except StopIteration as stop:
                    results[index] = stop.value
                    del running[env]
                    for running[env] in islice(waiting, 1):
                        answers[env] = None
                    continue
                if isinstance(query, Reset):
                    self._simulator.reset(env, query.scene)
                    answers[env] = None
                elif isinstance(query, Act):
                    self._simulator.send(env, query.actions)
                elif isinstance(query, Rewind):
                    answers[env] = self._simulator.rewind(env, query.frames)
                elif isinstance(query, Transit):
                    if self._planner:
                        transits[env] = query
                    else:
                        answers[env] = None
                else:
                    asked[type(query)][env] = query
            for kind, queries in asked.items():
                serve: Any = self._motion.reach if kind is Reach else self._motion.check
                answers.update(zip(queries, serve(list(queries.values())), strict=True))
            # A call to the planner costs the same however few of its rows are filled, so it waits for stragglers.
            if self._planner and transits and not answers:
                answers = dict(zip(transits, self._planner.transit(list(transits.values())), strict=True))
                transits = {}
            # Planning takes no simulated time, so physics steps once nobody is still thinking.
            if running and not answers:
                answers = self._simulator.advance()
        return [results[index] for index in range(len(results))]
