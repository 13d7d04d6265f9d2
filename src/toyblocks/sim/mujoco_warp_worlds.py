"""A batch of MuJoCo Warp worlds that keeps no state: snapshots and actions go in, and a snapshot per tick comes out."""

from itertools import accumulate
from operator import attrgetter

import mujoco_warp as mjw
import numpy as np

from toyblocks.kernels import wp
from toyblocks.sim.model import SUBSTEPS
from toyblocks.sim.mujoco_warp_layout import (
    ASLEEP,
    AWAKE,
    COLUMNS,
    COMMAND,
    PARAMETERS,
    QPOS,
    QVEL,
    TAINTED,
    TORQUE,
    WARMSTART,
    padded_model,
)

TICKS = 8  # in one run. More means fewer transfers, but a world that is done sooner idles for longer
CONTACTS = 160  # per world, pooled. Sixteen stacked blocks make at most 128, and the two pads 16 more
ROWS_PER_CONTACT = 3  # of constraints, which are not pooled; joint limits and the fingers' coupling take some too

#: Reaching an iteration limit loses nothing: MuJoCo doesn't report it either.
_HARMLESS = mjw.OverflowType.ITERATIONS | mjw.OverflowType.LS_ITERATIONS
_TAINTS = int(mjw.OverflowType.ALL & ~_HARMLESS)
_ACTIONS, _PARAMETERS = COLUMNS, COLUMNS + 8 * TICKS  # columns of the input, after the snapshot


@wp.struct
class _State:
    qpos: wp.array2d[float]
    qvel: wp.array2d[float]
    qacc_warmstart: wp.array2d[float]
    tree_asleep: wp.array2d[int]
    tree_awake: wp.array2d[int]
    ctrl: wp.array2d[float]
    qfrc_actuator: wp.array2d[float]
    overflow: wp.array[int]
    steps: wp.array[int]  # since the snapshot was restored


@wp.kernel
def _spread(input_in: wp.array2d[float], first: int, field_out: wp.array2d[float]) -> None:
    world, index = wp.tid()
    field_out[world, index] = input_in[world, first + index]


@wp.kernel
def _place_fixed_geom(geom_pos_in: wp.array2d[wp.vec3], geom: int, geom_xpos_out: wp.array2d[wp.vec3]) -> None:
    world = wp.tid()
    geom_xpos_out[world, geom] = geom_pos_in[world, geom]


@wp.kernel
def _restore(input_in: wp.array2d[float], all_awake: bool, state: _State) -> None:
    world, column = wp.tid()
    value = input_in[world, column]
    if column < QVEL:
        state.qpos[world, column - QPOS] = value
    elif column < WARMSTART:
        state.qvel[world, column - QVEL] = value
    elif column < ASLEEP:
        state.qacc_warmstart[world, column - WARMSTART] = value
    elif column < COMMAND:
        state.tree_asleep[world, column - ASLEEP] = wp.where(all_awake, AWAKE, int(value))
        # The robot never sleeps, so this is a contradiction, on which MuJoCo Warp rebuilds its lists of who is awake.
        state.tree_awake[world, column - ASLEEP] = 0
    elif column == TAINTED:
        state.overflow[world] = wp.where(value != 0.0, _TAINTS, 0)
        state.steps[world] = 0


@wp.kernel
def _control(input_in: wp.array2d[float], state: _State) -> None:
    """As `simulator.controls`: each tick ramps from the last action to its own."""
    world = wp.tid()
    step = state.steps[world]
    tick, share = step // SUBSTEPS, float(step % SUBSTEPS + 1) / float(SUBSTEPS)
    for servo in range(8):
        last = input_in[world, wp.where(tick == 0, COMMAND, _ACTIONS + 8 * (tick - 1)) + servo]
        state.ctrl[world, servo] = last + share * (input_in[world, _ACTIONS + 8 * tick + servo] - last)
    state.steps[world] = step + 1


@wp.kernel
def _record(input_in: wp.array2d[float], state: _State, snapshot_out: wp.array3d[float]) -> None:
    world, column = wp.tid()
    tick, value = state.steps[world] // SUBSTEPS - 1, float(0.0)
    if column < QVEL:
        value = state.qpos[world, column - QPOS]
    elif column < WARMSTART:
        value = state.qvel[world, column - QVEL]
    elif column < ASLEEP:
        value = state.qacc_warmstart[world, column - WARMSTART]
    elif column < COMMAND:
        value = float(state.tree_asleep[world, column - ASLEEP])
    elif column < TORQUE:
        value = input_in[world, _ACTIONS + 8 * tick + column - COMMAND]
    elif column < TAINTED:
        value = state.qfrc_actuator[world, column - TORQUE]
    elif (state.overflow[world] & _TAINTS) != 0:
        value = 1.0
    snapshot_out[world, tick, column] = value


class Worlds:
    """`size` worlds on a device. A run is one upload, replays of captured graphs, and one download."""

    def __init__(self, size: int, device: str, contacts: int = CONTACTS) -> None:
        host, self._device = padded_model(), wp.get_device(device)
        widths = [values.size for values in attrgetter(*PARAMETERS)(host)]
        self._spans = list(zip(PARAMETERS, accumulate([_PARAMETERS, *widths]), widths, strict=False))
        with wp.ScopedDevice(self._device):
            self._model = mjw.put_model(host, batch_sizes={name: size for name in PARAMETERS if "." not in name})
            self._model.opt.gravity = wp.zeros(size, dtype=wp.vec3)
            self._model.opt.warn_overflow = 0  # it would print at every step; the snapshots say so instead
            self._data = mjw.make_data(host, nworld=size, nconmax=contacts, njmax=ROWS_PER_CONTACT * contacts + 32)
            self._input = wp.zeros((size, _PARAMETERS + sum(widths)), dtype=float)
            self._snapshots = wp.zeros((size, TICKS, COLUMNS), dtype=float)
            self._state = _State()
            for name in _State.vars:  # type: ignore[attr-defined]
                setattr(self._state, name, wp.zeros(size, dtype=int) if name == "steps" else getattr(self._data, name))
        self._graphs: list[wp.Graph] = []

    def _load(self) -> None:
        model, data, size = self._model, self._data, self._data.nworld
        for name, first, width in self._spans:
            field = wp.array(ptr=attrgetter(name)(model).ptr, dtype=float, shape=(size, width), device=self._device)
            wp.launch(_spread, dim=field.shape, inputs=[self._input, first], outputs=[field])
        # A step never places the geoms that are fixed to the world, nor the bodies that are asleep.
        table = padded_model().geom("table").id
        wp.launch(_place_fixed_geom, dim=size, inputs=[model.geom_pos, table], outputs=[data.geom_xpos])
        wp.launch(_restore, dim=(size, COLUMNS), inputs=[self._input, True, self._state])
        mjw.fwd_kinematics(model, data)
        wp.launch(_restore, dim=(size, COLUMNS), inputs=[self._input, False, self._state])

    def _step(self) -> None:
        wp.launch(_control, dim=self._data.nworld, inputs=[self._input, self._state])
        mjw.step(self._model, self._data)

    def _save(self) -> None:
        wp.launch(_record, dim=(self._data.nworld, COLUMNS), inputs=[self._input, self._state, self._snapshots])

    def _capture(self) -> None:
        for part in (self._load, self._step, self._save):
            part()  # compiles its kernels and allocates what it keeps, neither of which belongs in a graph
            with wp.ScopedCapture(force_module_load=False) as capture:
                part()
            self._graphs.append(capture.graph)

    def run(self, snapshots: np.ndarray, actions: np.ndarray, parameters: np.ndarray, ticks: int) -> np.ndarray:
        """(size, ticks, COLUMNS), from snapshots (size, COLUMNS), actions (size, TICKS, 8) and `world_parameters`."""
        with wp.ScopedDevice(self._device):
            self._input.assign(np.hstack([snapshots, actions.reshape(len(actions), -1), parameters]))
            if not self._graphs:
                self._capture()
            load, step, save = self._graphs
            for graph in [load, *([step] * SUBSTEPS + [save]) * ticks]:
                wp.capture_launch(graph)
            return self._snapshots.numpy()[:, :ticks].copy()
