"""The MuJoCo Warp back end, on a GPU or on Warp's CPU device."""

from collections import defaultdict
from functools import cache
from itertools import batched

import numpy as np

from toyblocks.robots import Robot, load_robot
from toyblocks.sim.model import Layout
from toyblocks.sim.mujoco_warp_layout import first_snapshot, padded_layout, trace_of, world_parameters
from toyblocks.sim.mujoco_warp_worlds import CONTACTS, TICKS, Worlds
from toyblocks.sim.simulator import Trace, servo_targets
from toyblocks.world.scene import Scene

#: The fewest and the most worlds in one launch. A CPU pays for each and gains nothing from more than fit its cache;
#: a GPU has idle cores below a few hundred.
WORLDS = {"cpu": (1, 16), "cuda": (256, 4096)}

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

    def upcoming(self) -> np.ndarray:
        """(TICKS, J + 1) the next targets; past their end, the last again."""
        return self.targets.take(range(self.done, self.done + TICKS), axis=0, mode="clip")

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
    """

    def __init__(self, device: str = "cpu", contacts: int = CONTACTS) -> None:
        self._device = device
        self._contacts = contacts
        self._fewest, self._most = WORLDS[device]
        self._environments: dict[int, _Environment] = {}
        self._busy: dict[int, _Environment] = {}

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
        while self._busy and all(environment.left for environment in self._busy.values()):
            by_layout = defaultdict(list)
            for environment in sorted(self._busy.values(), key=lambda environment: environment.left):
                by_layout[environment.layout].append(environment)
            for layout, alike in by_layout.items():
                for group in batched(alike, self._most):
                    self._run(layout, group)
        finished = [env for env, environment in self._busy.items() if not environment.left]
        return {env: self._busy.pop(env).trace() for env in finished}

    def _run(self, layout: Layout, group: tuple[_Environment, ...]) -> None:
        power_of_two = 1 << (len(group) - 1).bit_length()  # a graph has a fixed size, so keep to a few
        size = max(power_of_two, self._fewest)
        padded = group + (_spare(layout),) * (size - len(group))
        snapshots = _worlds(layout, size, self._device, self._contacts).run(
            np.stack([environment.snapshot for environment in padded]),
            np.stack([environment.upcoming() for environment in padded]),
            np.stack([environment.parameters for environment in padded]),
            ticks=min(TICKS, group[-1].left),
        )
        for environment, rows in zip(group, snapshots, strict=False):
            environment.record(rows)


def warm_up(device: str, robot: Robot | None = None) -> None:
    """Compile the kernels, so that jobs which start together don't each do it."""
    scene = _empty_scene(robot or load_robot())
    simulator = WarpSimulator(device)
    simulator.reset(0, scene)
    simulator.send(0, scene.last_action[None])
    simulator.advance()
