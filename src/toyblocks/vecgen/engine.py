"""The scheduler: runs one generator per environment, and serves what they ask for in batches."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from toyblocks.config.backends import Backends
from toyblocks.motion.curobo import CuroboMotion
from toyblocks.motion.native import NativeMotion
from toyblocks.motion.queries import Asking, Check, Reach, Transit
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
    """Send actions (T, J + 1). Answer: their `Trace`."""

    actions: np.ndarray


@dataclass(eq=False)
class _Queues:
    """By environment: the answers that its job is yet to be sent, and the queries that wait for a batch."""

    answers: dict[int, Any]
    reaches: dict[int, Reach] = field(default_factory=dict)
    checks: dict[int, Check] = field(default_factory=dict)
    transits: dict[int, Transit] = field(default_factory=dict)

    def serve(self, queries: dict[int, Any], back_end: Any) -> None:
        """Answer all of `queries` in one call."""
        if queries:
            self.answers.update(zip(queries, back_end(list(queries.values())), strict=True))
            queries.clear()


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

    @property
    def simulator(self) -> Simulator:
        return self._simulator

    @classmethod
    def using(cls, backends: Backends) -> "Engine":
        """The engine of an experiment's resolved back ends."""
        environments = GPU_ENVIRONMENTS if backends.uses_gpu else ENVIRONMENTS
        planner = CuroboMotion() if backends.motion == "curobo" else None
        # Reading an answer back from a GPU waits for all its work, so Python could not go on while that simulates.
        motion = NativeMotion("cpu" if backends.physics == "warp" else backends.device)
        return cls(open_simulator(backends), motion, environments, planner)

    def _dispatch(self, env: int, query: Any, queues: _Queues) -> None:
        """Answer a query at once, or queue it."""
        match query:
            case Reach():
                queues.reaches[env] = query
            case Check():
                queues.checks[env] = query
            case Transit() if self._planner:
                queues.transits[env] = query
            case Transit():
                queues.answers[env] = None
            case Act():
                self._simulator.send(env, query.actions)
            case Reset():
                self._simulator.reset(env, query.scene)
                queues.answers[env] = None
            case Rewind():
                queues.answers[env] = self._simulator.rewind(env, query.frames)
            case _:
                raise TypeError(f"a skill may yield Reach, Check or Transit, not {type(query).__name__}")

    def run[Result](self, jobs: Iterable[Asking[Result]]) -> list[Result]:
        """Drive generators that yield `Reach`, `Check`, `Transit` and the above; return their results in order."""
        waiting = enumerate(jobs)
        running = dict(enumerate(islice(waiting, self._environments)))
        queues = _Queues(answers=dict.fromkeys(running))
        results: dict[int, Result] = {}
        while running:
            while queues.answers:
                env, answer = queues.answers.popitem()
                index, job = running[env]
                try:
                    query = job.send(answer)
                except StopIteration as stop:
                    results[index] = stop.value
                    del running[env]
                    if following := next(waiting, None):
                        running[env] = following
                        queues.answers[env] = None
                else:
                    self._dispatch(env, query, queues)
            queues.serve(queues.reaches, self._motion.reach)
            queues.serve(queues.checks, self._motion.check)
            # A call to the planner costs the same however few of its rows are filled, so it waits for stragglers.
            if self._planner and not queues.answers:
                queues.serve(queues.transits, self._planner.transit)
            # Planning takes no simulated time, so physics steps once nobody is still thinking.
            if running and not queues.answers:
                queues.answers = self._simulator.advance()
        return [results[index] for index in range(len(results))]
