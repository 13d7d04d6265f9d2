"""The CPU back end, on `mujoco.batch`."""

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from toyblocks.sim.model import SUBSTEPS, TIMESTEP, nominal_model, scene_parameters
from toyblocks.sim.simulator import Trace, controls, scene_qpos
from toyblocks.world.scene import Scene

_RECORDED = ("qpos", "qvel", "qfrc_actuator")
_PAGE = 16  # simulations allocated at a time


class MujocoSimulator:
    """Any number of environments with any block counts, bit-identical whatever else runs beside them.

    Simulations are pooled by block count: padding a scene with unused blocks would change the solver's rounding.
    """

    def __init__(self) -> None:
        self._free: dict[int, list[tuple[Batch, int]]] = {}
        self._places: dict[int, tuple[int, Batch, int]] = {}
        self._commands: dict[int, np.ndarray] = {}
        self._queued: dict[int, np.ndarray] = {}

    def _place(self, env: int, block_count: int) -> tuple[Batch, int]:
        if env in self._places:
            count, batch, row = self._places[env]
            self._free[count].append((batch, row))
        free = self._free.setdefault(block_count, [])
        if not free:
            batch = Batch(nominal_model(block_count), _PAGE, nthread=1, persistent=True)
            free += [(batch, row) for row in range(_PAGE)]
        self._places[env] = (block_count, *free.pop())
        return self._places[env][1:]

    def reset(self, env: int, scene: Scene) -> None:
        batch, row = self._place(env, len(scene.blocks))
        for name, values in scene_parameters(scene).items():
            batch.expand(name)[row] = values
        batch.set_const([row])
        batch.reset([row], stage=mujoco.mjtStage.mjSTAGE_NONE)
        batch.bind("qpos")[row] = scene_qpos(scene)
        batch.bind("qvel")[row] = 0 if scene.velocity is None else scene.velocity
        self._commands[env] = scene.last_action

    def send(self, env: int, actions: np.ndarray) -> None:
        self._queued[env] = actions.astype(np.float32)

    def rewind(self, env: int, frames: int) -> bool:
        return False  # restoring a state is not exact while blocks sleep

    def advance(self) -> dict[int, Trace]:
        # Each runs to its end in one call: that keeps its data in the CPU's cache and Python out of the ticks.
        queued, self._queued = self._queued, {}
        return {env: self._run(env, actions) for env, actions in queued.items()}

    def _run(self, env: int, actions: np.ndarray) -> Trace:
        _, batch, row = self._places[env]
        control = controls(self._commands[env], actions)
        self._commands[env] = actions[-1]
        clock = batch.bind("time")
        began = clock[row].item()
        try:
            record = batch.rollout(len(control), control[None], record=_RECORDED, ids=[row])
        except SimulationError:
            record = {name: np.zeros((1, len(control), batch.bind(name).shape[1])) for name in _RECORDED}
        qpos, qvel, force = (record[name][0, SUBSTEPS - 1 :: SUBSTEPS].copy() for name in _RECORDED)
        # MuJoCo stops a simulation at its first warning, so a clock that is behind means trouble.
        stopped = clock[row].item() - began < (len(control) - 0.5) * TIMESTEP
        return Trace(qpos, qvel, force[:, :7], actions, unstable=stopped or not np.isfinite(qpos).all())
