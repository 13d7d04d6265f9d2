"""One camera's share of a renderer: its triangles, and the pixels that it keeps from frame to frame."""

from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.render.arm import SHADOW_LEVEL, link_clusters
from toyblocks.render.cameras import Camera
from toyblocks.render.geometry import CLUSTER, Clusters, joined
from toyblocks.render.kernels.draw import Memory, draw_tiles
from toyblocks.render.kernels.lanes import record, upload
from toyblocks.render.kernels.raster import make_raster
from toyblocks.render.kernels.sensor import add_noise, label_tiles
from toyblocks.render.kernels.surfaces import set_up_shading
from toyblocks.render.kernels.tiles import PIXELS, TILE_HEIGHT, TILE_WIDTH, make_scratch
from toyblocks.render.meshes import TOLERANCES
from toyblocks.world.robot import LINKS

STRAY = 0.6  # pixels that a link's simplified mesh may be off by
BUSIEST = np.array([0.45, 0.0, 0.2])  # about where the arm is nearest to a fixed camera
GRIPPER_DISTANCE, ARM_DISTANCE = 0.05, 0.45  # m from a wrist camera


def detail_levels(camera: Camera) -> list[int]:
    """Each link's level of detail. It is fixed for the episode, so that nothing pops."""
    if camera.on_wrist:
        distances = [GRIPPER_DISTANCE if link >= LINKS.index("hand") else ARM_DISTANCE for link in range(len(LINKS))]
    else:
        distances = [float(np.linalg.norm(camera.to_mount[:3, 3] - BUSIEST))] * len(LINKS)
    allowed = STRAY * np.array(distances) / camera.intrinsics[0]
    return np.searchsorted(TOLERANCES[1:SHADOW_LEVEL], allowed).tolist()


class View:
    """`props` are the clusters of all but the robot, `stage` the dressed set, and `noise` a share of full scale."""

    def __init__(self, camera: Camera, props: list[Clusters], stage: Any, to_base: Any, noise: float) -> None:
        device, (width, height) = to_base.device, camera.size
        clusters = joined([*(link_clusters(*entry) for entry in enumerate(detail_levels(camera))), *props])
        self.camera = camera
        self._raster, self._placing = raster, _ = make_raster(clusters, camera.size, to_base)
        tiles, count = raster.columns * raster.rows, len(clusters.bodies)
        corners = wp.array(clusters.shading.reshape(-1, 3, 4), dtype=wp.vec4, device=device)
        gradients = wp.empty(3 * CLUSTER * count, dtype=wp.vec4, device=device)
        scratch, memory = make_scratch(tiles, device), wp.zeros(tiles, dtype=Memory, device=device)
        pixels, self._seed = wp.empty(tiles * PIXELS, dtype=int, device=device), wp.zeros(1, dtype=int, device=device)
        self._picture = wp.empty(width * height, dtype=int, device=device)
        threads, focal, stride = len(scratch.ints), float(camera.intrinsics[0]), raster.columns * TILE_WIDTH
        self._drawing = [
            record(set_up_shading, count, raster, corners, gradients, device=device),
            record(draw_tiles, threads, raster, focal, gradients, stage, scratch, memory, pixels, device=device),
            record(add_noise, height, pixels, stride, width, 255 * noise, self._seed, self._picture, device=device),
        ]
        self._labelled = wp.zeros(2, dtype=int, device=device)
        self._labels = tuple(wp.zeros((height, width), dtype=dtype, device=device) for dtype in (float, wp.uint8))
        centres = make_scratch(tiles, device, offsets=np.full((4, 2), 0.5))
        self._labelling = record(label_tiles, threads, raster, centres, self._labelled, *self._labels, device=device)

    def draw(self, eye: np.ndarray, moved: int, seed: int) -> np.ndarray:
        """A new picture (H, W, 4) of R, G, B and a spare byte, for `eye` and `moved` as in `kernels.raster.Raster`."""
        upload(self._raster.eye, eye)
        upload(self._raster.moved, moved)
        upload(self._seed, seed)
        for launch in (*self._placing, *self._drawing):
            launch.launch()
        return self._picture.numpy().view(np.uint8).reshape(*self.camera.size[::-1], 4).copy()

    def _label(self, first: int, end: int) -> None:
        upload(self._labelled, np.array([first, end]))
        self._labelling.launch()

    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        """At the last picture's pixel centres: depth (H, W) float32 in m, and the instance mask (H, W) uint8."""
        self._label(0, self._raster.columns * self._raster.rows)
        return self._labels[0].numpy().copy(), self._labels[1].numpy().copy()

    def instance_at(self, column: int, row: int) -> int:
        """One pixel of the last picture's mask."""
        tile = row // TILE_HEIGHT * self._raster.columns + column // TILE_WIDTH
        self._label(tile, tile + 1)
        return int(self._labels[1].numpy()[row, column])
