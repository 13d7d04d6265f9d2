"""The MuJoCo Warp back end, on a GPU or on Warp's CPU device."""

from collections import defaultdict
from functools import cache
from itertools import batched

import numpy as np

from toyblocks.robots import Robot, load_robot
from toyblocks.sim.model import Layout
from toyblocks.sim.mujoco_warp_layout import first_snapshot, padded_layout, trace_of, world_parameters
from toyblocks.sim.mujoco_warp_worlds import CONTACTS, TICKS, Run, Worlds
from toyblocks.sim.simulator import Trace, servo_targets
from toyblocks.world.scene import Scene

#: The numbers of worlds in a launch. Each needs graphs and memory of its own, so there are few. A CPU gains nothing
#: from more than fit its cache. A GPU has idle cores below a few hundred, and its sizes leave at most a third empty.
WORLDS = {"cpu": (1, 2, 4, 8, 16), "cuda": (128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096)}

_TICK_NUMBERS = np.arange(TICKS)

_worlds = cache(Worlds)  # they take a second to build and keep no state, so simulators share them


class _Environment:
    """The state of one environment, and the actions that it was last sent."""

    def __init__(self, scene: Scene, layout: Layout) -> None:
        self.layout = layout
        self.block_count = len(scene.blocks)
        self.parameters = world_parameters(scene, layout)
        self.snapshot = first_snapshot(scene, layout)  # the present
        self.frames = 0  # since the reset, up to the end of `actions`
        self.history: dict[int, np.ndarray] = {}  # the snapshot at each `send`, by frame
        self.send(np.zeros((0, scene.robot.action_size)))

    def send(self, actions: np.ndarray) -> None:
        self.history[self.frames] = self.snapshot
        self.frames += len(actions)
        self.actions = actions.astype(np.float32)
        self.targets = servo_targets(self.layout.robot, self.actions).astype(np.float32)
        self.recorded: list[np.ndarray] = []  # the snapshots after the actions that have run
        self.done = 0

    @property
    def left(self) -> int:
        return len(self.actions) - self.done

    def row(self) -> tuple[np.ndarray, ...]:
        """What a world needs for the next run. Past the end of the targets it is given the last again."""
        upcoming = self.targets.take(self.done + _TICK_NUMBERS, axis=0, mode="clip")
        return self.snapshot, upcoming, self.parameters

    def record(self, snapshots: np.ndarray) -> None:
        wanted = snapshots[: self.left].copy()
        self.recorded.append(wanted)
        self.snapshot = wanted[-1].copy()
        self.done += len(wanted)

    def trace(self) -> Trace:
        return trace_of(np.vstack(self.recorded), self.layout, self.block_count, self.actions)


def _empty_scene(robot: Robot) -> Scene:
    return Scene((), np.zeros(0), np.zeros((0, 7)), robot=robot)


@cache
def _spare(layout: Layout) -> _Environment:
    """What fills the worlds that no environment needs: the robot alone, standing still."""
    scene = _empty_scene(layout.robot)
    spare = _Environment(scene, layout)
    spare.send(scene.last_action[None])
    return spare


class WarpSimulator:
    """Any number of environments with any scenes.

    An environment's state is kept on the host as a snapshot, and loaded into a world for a few ticks at a time. So
    resetting or rewinding one costs no launch, and the batch shrinks as environments finish.

    With `ahead`, which is the default on a GPU, `advance` starts the next ticks of the environments that are still busy
    before it returns. The device then works while the caller does. No state depends on it.
    """

    def __init__(
        self, device: str = "cpu", contacts: int = CONTACTS, deterministic: bool = False, ahead: bool | None = None
    ) -> None:
        self._device = device
        self._contacts = contacts
        self._deterministic = deterministic
        self._ahead = device == "cuda" if ahead is None else ahead
        self._sizes = WORLDS[device]
        self._environments: dict[int, _Environment] = {}
        self._busy: dict[int, _Environment] = {}
        self._started: list[tuple[tuple[_Environment, ...], Run]] = []
        self._ticks_run = 0  # over all worlds
        self._ticks_wanted = 0

    @property
    def fill(self) -> float:
        """The share of all worlds' ticks so far that an environment had asked for."""
        return self._ticks_wanted / max(self._ticks_run, 1)

    def reset(self, env: int, scene: Scene) -> None:
        self._busy.pop(env, None)
        self._environments[env] = _Environment(scene, padded_layout(scene))

    def send(self, env: int, actions: np.ndarray) -> None:
        self._busy[env] = self._environments[env]
        self._busy[env].send(actions)

    def rewind(self, env: int, frames: int) -> bool:
        environment = self._environments[env]
        if frames not in environment.history:
            return False
        environment.history = {frame: snapshot for frame, snapshot in environment.history.items() if frame <= frames}
        environment.frames = frames
        environment.snapshot = environment.history[frames]
        return True

    def advance(self) -> dict[int, Trace]:
        self._collect()
        while self._busy and all(environment.left for environment in self._busy.values()):
            self._start()
            self._collect()
        finished = {env: environment for env, environment in self._busy.items() if not environment.left}
        for env in finished:
            del self._busy[env]
        if self._ahead:
            self._start()
        return {env: environment.trace() for env, environment in finished.items()}

    def _start(self) -> None:
        by_layout = defaultdict(list)
        for environment in sorted(self._busy.values(), key=lambda environment: environment.left):
            by_layout[environment.layout].append(environment)
        for layout, alike in by_layout.items():
            for group in batched(alike, self._sizes[-1]):
                self._started.append((group, self._run(layout, group)))

    def _run(self, layout: Layout, group: tuple[_Environment, ...]) -> Run:
        """`group` ends with the environment that has most ticks left."""
        size = next(size for size in self._sizes if size >= len(group))
        ticks = min(TICKS, group[-1].left)
        self._ticks_run += size * ticks
        self._ticks_wanted += sum(min(ticks, environment.left) for environment in group)
        rows = [environment.row() for environment in group]
        rows += [_spare(layout).row()] * (size - len(group))
        return _worlds(layout, size, self._device, self._contacts, self._deterministic).start(rows, ticks)

    def _collect(self) -> None:
        for group, run in self._started:
            for environment, snapshots in zip(group, run.snapshots(), strict=False):
                environment.record(snapshots)
        self._started = []


def warm_up(device: str, robot: Robot | None = None) -> None:
    """Compile the kernels, so that jobs which start together don't each do it."""
    scene = _empty_scene(robot or load_robot())
    simulator = WarpSimulator(device)
    simulator.reset(0, scene)
    simulator.send(0, scene.last_action[None])
    simulator.advance()
