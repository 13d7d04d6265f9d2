"""The CPU back end, on `mujoco.batch`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from toyblocks.sim.model import Layout, layout_of, nominal_model, scene_parameters
from toyblocks.sim.simulator import Trace, controls, scene_qpos, servo_targets
from toyblocks.world.scene import Scene

RECORDED = ("qpos", "qvel", "qfrc_actuator")
BATCH_SIZE = 16  # simulations allocated at a time

_CALLBACK_GETTERS = [getattr(mujoco, name) for name in dir(mujoco) if name.startswith("get_mjcb_")]


@contextmanager
def _without_profiler() -> Iterator[None]:
    """MuJoCo times each part of a step, which takes a tenth of it. Only resetting all callbacks turns that off."""
    if any(get() for get in _CALLBACK_GETTERS):  # the program has some of its own
        yield
        return
    mujoco.mj_resetCallbacks()
    try:
        yield
    finally:
        mujoco.set_mjcb_time(None)  # MuJoCo's own timer


@dataclass(eq=False)
class _Simulation:
    """A row of a batch."""

    layout: Layout
    batch: Batch
    row: int
    last_target: np.ndarray  # of the servos


class MujocoSimulator:
    """Any number of environments with any scenes, bit-identical whatever else runs beside them.

    Simulations are pooled by layout: padding a scene with unused blocks would change the solver's rounding.
    """

    def __init__(self) -> None:
        self._free: dict[Layout, list[_Simulation]] = defaultdict(list)
        self._simulations: dict[int, _Simulation] = {}
        self._queued: dict[int, np.ndarray] = {}

    def _assign(self, env: int, layout: Layout) -> _Simulation:
        if earlier := self._simulations.get(env):
            self._free[earlier.layout].append(earlier)
        free = self._free[layout]
        if not free:
            batch = Batch(nominal_model(layout), BATCH_SIZE, nthread=1, persistent=True)
            free += [_Simulation(layout, batch, row, np.zeros(0)) for row in range(BATCH_SIZE)]
        self._simulations[env] = free.pop()
        return self._simulations[env]

    def reset(self, env: int, scene: Scene) -> None:
        simulation = self._assign(env, layout_of(scene))
        batch = simulation.batch
        row = simulation.row
        for name, values in scene_parameters(scene).items():
            batch.expand(name)[row] = values
        batch.set_const([row])
        batch.reset([row], stage=mujoco.mjtStage.mjSTAGE_NONE)
        batch.bind("qpos")[row] = scene_qpos(scene)
        batch.bind("qvel")[row] = 0 if scene.velocity is None else scene.velocity
        simulation.last_target = servo_targets(scene.robot, scene.last_action)

    def send(self, env: int, actions: np.ndarray) -> None:
        self._queued[env] = actions.astype(np.float32)

    def rewind(self, env: int, frames: int) -> bool:
        return False  # restoring a state is not exact while blocks sleep

    def advance(self) -> dict[int, Trace]:
        # Each runs to its end in one call: that keeps its data in the CPU's cache and Python out of the ticks.
        queued = self._queued
        self._queued = {}
        with _without_profiler():
            return {env: _run(self._simulations[env], actions) for env, actions in queued.items()}


def _run(simulation: _Simulation, actions: np.ndarray) -> Trace:
    batch = simulation.batch
    row = simulation.row
    robot = simulation.layout.robot
    clock = simulation.layout.clock
    targets = servo_targets(robot, actions)
    control = controls(simulation.last_target, targets, clock.substeps)
    simulation.last_target = targets[-1]

    time = batch.bind("time")
    began = time[row].item()
    try:
        record = batch.rollout(len(control), control[None], record=RECORDED, ids=[row])
    except SimulationError:
        record = {name: np.zeros((1, len(control), batch.bind(name).shape[1])) for name in RECORDED}
    ends_of_ticks = slice(clock.substeps - 1, None, clock.substeps)
    qpos, qvel, force = (record[name][0, ends_of_ticks].copy() for name in RECORDED)
    # MuJoCo stops a simulation at its first warning, so a clock that is behind means trouble.
    stopped = time[row].item() - began < (len(control) - 0.5) * clock.timestep
    unstable = stopped or not np.isfinite(qpos).all()
    return Trace(qpos, qvel, force[:, : robot.joint_count], actions, unstable, robot=robot)
