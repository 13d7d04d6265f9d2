"""How a batch of frames is drawn: in turn by one thread of a CPU, or at once by all the threads of a GPU."""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.render.assets.clusters import CLUSTER, GROUP_SHIFT, ROBOT_GROUP, Clusters
from toyblocks.render.raster.arrays import filled, record, struct, zeros
from toyblocks.render.raster.kernels import at_once, in_turn
from toyblocks.render.raster.kernels.lanes import INTERLEAVED, WORD_BITS
from toyblocks.render.raster.kernels.tiles import SCRATCH_FLOATS, SCRATCH_INTS, Scratch, tile_counts
from toyblocks.render.raster.kernels.triangles import NOWHERE, PLANES, SIDES, Raster

CPU_THREADS_AT_ONCE = 3 * INTERLEAVED  # where a CPU stands in for a GPU


def _scratch(threads: int, device: Any) -> Any:
    work = zeros(threads * SCRATCH_FLOATS, float, device)
    return struct(Scratch, work=work, samples=zeros(threads * SCRATCH_INTS, int, device))


class Schedule(ABC):
    """Makes the launches for batches of `frames`. Those that are being drawn at one time each have a slot."""

    def __init__(self, device: Any, frames: int, slots: int, bodies: int) -> None:
        self.device = device
        self.frames = frames
        self.slots = slots
        self.to_base = zeros(frames * bodies, wp.mat44, device)  # as `Raster.to_base`

    def raster(self, clusters: Clusters, size: tuple[int, int], inset: float, margin: int = 0) -> Any:
        """A `Raster`, whose `moved` and `eye` are still to be filled in."""
        device = self.device
        count = len(clusters.bodies)
        words = -(-count // WORD_BITS)
        columns, rows = tile_counts(size)
        return struct(
            Raster,
            frames=self.frames,
            slots=self.slots,
            width=size[0],
            height=size[1],
            columns=columns,
            rows=rows,
            words=words,
            robot_clusters=np.count_nonzero(clusters.tags[:, 0] >> GROUP_SHIFT == ROBOT_GROUP),
            inset=inset,
            margin=margin,
            corners=filled(clusters.corners, float, device),
            spheres=filled(clusters.spheres, wp.vec4, device),
            tags=filled(clusters.tags, int, device),
            bodies=filled(clusters.bodies, int, device),
            to_base=self.to_base,
            moved=zeros(self.frames, int, device),
            eye=zeros(2 * self.frames, wp.mat44, device),
            planes=zeros(self.slots * count * PLANES * 3 * CLUSTER, float, device),
            spans=zeros(self.slots * count * SIDES * CLUSTER, int, device),
            bounds=filled(np.repeat([NOWHERE, NOWHERE, -1, -1] * self.slots, WORD_BITS * words), int, device),
            lines=zeros(self.slots * (columns + rows + 1) * words, int, device),
        )

    @abstractmethod
    def casting(self, casting: Any) -> list[Any]:
        """The launches that draw a shadow map."""

    @abstractmethod
    def drawing(self, drawing: Any, scenery: Any, sensor: Any, probes: Any) -> list[Any]:
        """Those that make a camera's pictures."""

    @abstractmethod
    def labelling(self, raster: Any, sensor: Any, labels: Any) -> Any:
        """The one that labels them."""


class InTurn(Schedule):
    def __init__(self, device: Any, frames: int, bodies: int) -> None:
        super().__init__(device, frames, 1, bodies)
        self._scratch = _scratch(1, device)

    def casting(self, casting: Any) -> list[Any]:
        return [record(in_turn.cast_shadows, 1, casting, self._scratch, device=self.device)]

    def drawing(self, drawing: Any, scenery: Any, sensor: Any, probes: Any) -> list[Any]:
        return [record(in_turn.draw, 1, drawing, scenery, sensor, probes, self._scratch, device=self.device)]

    def labelling(self, raster: Any, sensor: Any, labels: Any) -> Any:
        return record(in_turn.label, 1, raster, sensor, self._scratch, labels, device=self.device)


def threads_on(multiprocessors: int) -> int:
    """As many as a GPU can run together."""
    return multiprocessors * at_once.RESIDENT_BLOCKS * at_once.BLOCK_THREADS


@cache
def _pool(alias: str) -> tuple[int, Any]:
    """A device's threads and their scratch. It runs one launch after another, so all renderers share them."""
    device = wp.get_device(alias)
    threads = CPU_THREADS_AT_ONCE if device.is_cpu else threads_on(device.sm_count)
    return threads, _scratch(threads, device)


class AtOnce(Schedule):
    def __init__(self, device: Any, frames: int, bodies: int) -> None:
        super().__init__(device, frames, frames, bodies)
        self._threads, self._scratch = _pool(device.alias)

    def _in_frames(self, kernel: Any, count: int, *inputs: Any) -> Any:
        """On `count` threads for each frame."""
        return record(kernel, (self.frames, count), *inputs, device=self.device, block_dim=at_once.BLOCK_THREADS)

    def _in_pool(self, kernel: Any, *inputs: Any) -> Any:
        return record(
            kernel, self._threads, *inputs, self._scratch, device=self.device, block_dim=at_once.BLOCK_THREADS
        )

    def _listing(self, raster: Any) -> Any:
        return self._in_frames(at_once.list_lines, raster.columns + raster.rows + 1, raster)

    def casting(self, casting: Any) -> list[Any]:
        raster = casting.raster
        return [
            self._in_frames(at_once.set_up, raster.bodies.size, raster),
            self._listing(raster),
            self._in_pool(at_once.draw_maps, casting),
            self._in_pool(at_once.blur_maps, casting),
        ]

    def drawing(self, drawing: Any, scenery: Any, sensor: Any, probes: Any) -> list[Any]:
        raster = drawing.raster
        return [
            self._in_frames(at_once.set_up_with_records, raster.bodies.size, drawing, scenery.paints),
            self._listing(raster),
            self._in_pool(at_once.draw_tiles, drawing, scenery),
            self._in_frames(at_once.sense, sensor.height, drawing, sensor),
            self._in_pool(at_once.probe_frames, raster, sensor, probes),
        ]

    def labelling(self, raster: Any, sensor: Any, labels: Any) -> Any:
        return self._in_pool(at_once.label_tiles, raster, sensor, labels)


#: By the kind of device.
SCHEDULES: dict[str, type[InTurn | AtOnce]] = {"cpu": InTurn, "cuda": AtOnce}


def schedule_for(alias: str, frames: int, bodies: int) -> Schedule:
    device = wp.get_device(alias)
    return SCHEDULES["cpu" if device.is_cpu else "cuda"](device, frames, bodies)
