"""A batch of MuJoCo Warp worlds that keeps no state: snapshots and targets go in, and a snapshot per tick comes out."""

from collections.abc import Sequence
from dataclasses import asdict
from operator import attrgetter

import mujoco_warp as mjw
import numpy as np

from toyblocks.kernels import wp
from toyblocks.sim.model import Layout
from toyblocks.sim.mujoco_warp_layout import AWAKE, PARAMETERS, columns_of, padded_model

TICKS = 8  # in one run. More means fewer transfers, but a world that is done sooner idles for longer
CONTACTS = 160  # per world, pooled. Sixteen stacked blocks make at most 128, and the two pads 16 more
ROWS_PER_CONTACT = 3  # of constraints, which are not pooled
OTHER_ROWS = 32  # for joint limits and the fingers' coupling

#: Reaching an iteration limit loses nothing: MuJoCo doesn't report it either.
_HARMLESS = mjw.OverflowType.ITERATIONS | mjw.OverflowType.LS_ITERATIONS
_TAINTS = int(mjw.OverflowType.ALL & ~_HARMLESS)


@wp.struct
class _Columns:
    """As `Columns`. In the input, a snapshot is followed by each tick's targets, and then by the parameters."""

    qpos: int
    qvel: int
    warmstart: int
    asleep: int
    target: int
    torque: int
    tainted: int
    count: int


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
def _place_fixed_geoms(
    geom_pos_in: wp.array2d[wp.vec3],
    geom_quat_in: wp.array2d[wp.quat],
    geom_xpos_out: wp.array2d[wp.vec3],
    geom_xquat_out: wp.array2d[wp.quat],
) -> None:
    world, geom = wp.tid()
    geom_xpos_out[world, geom] = geom_pos_in[world, geom]
    geom_xquat_out[world, geom] = geom_quat_in[world, geom]


@wp.kernel
def _restore(input_in: wp.array2d[float], columns: _Columns, all_awake: bool, state: _State) -> None:
    world, column = wp.tid()
    value = input_in[world, column]
    if column < columns.qvel:
        state.qpos[world, column - columns.qpos] = value
    elif column < columns.warmstart:
        state.qvel[world, column - columns.qvel] = value
    elif column < columns.asleep:
        state.qacc_warmstart[world, column - columns.warmstart] = value
    elif column < columns.target:
        state.tree_asleep[world, column - columns.asleep] = wp.where(all_awake, AWAKE, int(value))
        # The robot never sleeps, so this is a contradiction, on which MuJoCo Warp rebuilds its lists of who is awake.
        state.tree_awake[world, column - columns.asleep] = 0
    elif column == columns.tainted:
        state.overflow[world] = wp.where(value != 0.0, _TAINTS, 0)
        state.steps[world] = 0


@wp.kernel
def _control(input_in: wp.array2d[float], columns: _Columns, substeps: int, state: _State) -> None:
    """As `simulator.controls`: each tick ramps from the last target to its own."""
    world = wp.tid()
    step = state.steps[world]
    tick = step // substeps
    share = float(step % substeps + 1) / float(substeps)
    servo_count = state.ctrl.shape[1]
    own_column = columns.count + servo_count * tick
    last_column = wp.where(tick == 0, columns.target, own_column - servo_count)
    for servo in range(servo_count):
        last = input_in[world, last_column + servo]
        state.ctrl[world, servo] = last + share * (input_in[world, own_column + servo] - last)
    state.steps[world] = step + 1


@wp.kernel
def _record(
    input_in: wp.array2d[float], columns: _Columns, substeps: int, state: _State, snapshot_out: wp.array3d[float]
) -> None:
    world, column = wp.tid()
    tick = state.steps[world] // substeps - 1
    value = float(0.0)
    if column < columns.qvel:
        value = state.qpos[world, column - columns.qpos]
    elif column < columns.warmstart:
        value = state.qvel[world, column - columns.qvel]
    elif column < columns.asleep:
        value = state.qacc_warmstart[world, column - columns.warmstart]
    elif column < columns.target:
        value = float(state.tree_asleep[world, column - columns.asleep])
    elif column < columns.torque:
        value = input_in[world, columns.count + state.ctrl.shape[1] * tick + column - columns.target]
    elif column < columns.tainted:
        value = state.qfrc_actuator[world, column - columns.torque]
    elif (state.overflow[world] & _TAINTS) != 0:
        value = 1.0
    snapshot_out[world, tick, column] = value


class Run:
    """Ticks that a device has been given, and may still be working on."""

    def __init__(self, on_device: wp.array, ticks: int) -> None:
        self._on_device = on_device
        self._ticks = ticks
        self._on_host: np.ndarray | None = None

    def snapshots(self) -> np.ndarray:
        """(size, ticks, C), once the device is done."""
        if self._on_host is None:
            self._on_host = self._on_device.numpy()[:, : self._ticks].copy()
        return self._on_host


class Worlds:
    """`size` worlds on a device. A run is one upload, replays of captured graphs, and one download."""

    def __init__(
        self, layout: Layout, size: int, device: str, contacts: int = CONTACTS, deterministic: bool = False
    ) -> None:
        host = padded_model(layout)
        self._device = wp.get_device(device)
        self._substeps = layout.clock.substeps
        self._fixed_geom_count = int(host.body_geomnum[0])
        self._columns = _Columns()
        for name, first in asdict(columns_of(layout)).items():
            setattr(self._columns, name, first)

        self._parameter_columns: dict[str, range] = {}
        input_width = self._columns.count + host.nu * TICKS
        for name in PARAMETERS:
            width = attrgetter(name)(host).size
            self._parameter_columns[name] = range(input_width, input_width + width)
            input_width += width

        with wp.ScopedDevice(self._device):
            self._model = mjw.put_model(host, batch_sizes={name: size for name in PARAMETERS if "." not in name})
            self._model.opt.gravity = wp.zeros(size, dtype=wp.vec3)
            self._model.opt.warn_overflow = 0  # it would print at every step; the snapshots say so instead
            self._model.opt.deterministic = mjw.DeterminismType.ALL if deterministic else mjw.DeterminismType.NONE
            rows = ROWS_PER_CONTACT * contacts + OTHER_ROWS
            self._data = mjw.make_data(host, nworld=size, nconmax=contacts, njmax=rows)
            self._input = wp.zeros((size, input_width), dtype=float)
            self._snapshots = wp.zeros((size, TICKS, self._columns.count), dtype=float)
            self._state = _State()
            for name in _State.vars:  # type: ignore[attr-defined]
                setattr(self._state, name, wp.zeros(size, dtype=int) if name == "steps" else getattr(self._data, name))
        self._graphs: list[wp.Graph] = []
        self._last_run: Run | None = None

    @property
    def nbytes(self) -> int:
        """Of the arrays that it keeps on the device."""
        holders = (self, self._model, self._data, self._data.contact, self._data.efc)
        arrays = [value for holder in holders for value in vars(holder).values() if isinstance(value, wp.array)]
        return sum(array.capacity for array in arrays)

    def _load(self) -> None:
        model = self._model
        data = self._data
        size = data.nworld
        for name, columns in self._parameter_columns.items():
            pointer = attrgetter(name)(model).ptr
            field = wp.array(ptr=pointer, dtype=float, shape=(size, len(columns)), device=self._device)
            wp.launch(_spread, dim=field.shape, inputs=[self._input, columns.start], outputs=[field])
        # A step never places the geoms that are fixed to the world, nor the bodies that are asleep.
        wp.launch(
            _place_fixed_geoms,
            dim=(size, self._fixed_geom_count),
            inputs=[model.geom_pos, model.geom_quat],
            outputs=[data.geom_xpos, data.geom_xquat],
        )
        self._restore(all_awake=True)
        mjw.fwd_kinematics(model, data)
        self._restore(all_awake=False)

    def _restore(self, all_awake: bool) -> None:
        inputs = [self._input, self._columns, all_awake, self._state]
        wp.launch(_restore, dim=(self._data.nworld, self._columns.count), inputs=inputs)

    def _step(self) -> None:
        wp.launch(_control, dim=self._data.nworld, inputs=[self._input, self._columns, self._substeps, self._state])
        mjw.step(self._model, self._data)

    def _save(self) -> None:
        inputs = [self._input, self._columns, self._substeps, self._state]
        wp.launch(_record, dim=(self._data.nworld, self._columns.count), inputs=inputs, outputs=[self._snapshots])

    def _capture(self) -> None:
        for part in (self._load, self._step, self._save):
            part()  # compiles its kernels and allocates what it keeps, neither of which belongs in a graph
            with wp.ScopedCapture(force_module_load=False) as capture:
                part()
            self._graphs.append(capture.graph)

    def start(self, rows: Sequence[Sequence[np.ndarray]], ticks: int) -> Run:
        """Return before a GPU is done. Each world's row is a snapshot, TICKS targets and `world_parameters`."""
        if self._last_run:
            self._last_run.snapshots()  # before they are written over
        with wp.ScopedDevice(self._device):
            values = np.concatenate([part for row in rows for part in row], axis=None)
            self._input.assign(values.reshape(len(rows), -1))
            if not self._graphs:
                self._capture()
            load, step, save = self._graphs
            wp.capture_launch(load)
            for _ in range(ticks):
                for _ in range(self._substeps):
                    wp.capture_launch(step)
                wp.capture_launch(save)
        self._last_run = Run(self._snapshots, ticks)
        return self._last_run
