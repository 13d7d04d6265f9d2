"""One camera's share of a renderer: its triangles, and the pixels that it keeps from frame to frame."""

from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.render.assets.arm import SHADOW_LEVEL, link_clusters
from toyblocks.render.assets.geometry import CLUSTER, Clusters, joined
from toyblocks.render.assets.meshes import TOLERANCES
from toyblocks.render.cameras import Camera
from toyblocks.render.raster.kernels.draw import Memory, draw_tiles
from toyblocks.render.raster.kernels.lanes import record, upload
from toyblocks.render.raster.kernels.raster import make_raster
from toyblocks.render.raster.kernels.sensor import add_noise, label_tiles
from toyblocks.render.raster.kernels.surfaces import set_up_shading
from toyblocks.render.raster.kernels.tiles import PIXELS, TILE_HEIGHT, TILE_WIDTH, make_scratch
from toyblocks.robots.panda import LINKS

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

    def __init__(
        self, camera: Camera, props: list[Clusters], stage: Any, to_base: Any, noise: float, frames: int
    ) -> None:
        device, (width, height) = to_base.device, camera.size
        clusters = joined([*(link_clusters(*entry) for entry in enumerate(detail_levels(camera))), *props])
        self.camera = camera
        self._raster, self._placing = raster, _ = make_raster(clusters, camera.size, to_base, frames)
        tiles, count = raster.columns * raster.rows, len(clusters.bodies)
        corners = wp.array(clusters.shading.reshape(-1, 3, 4), dtype=wp.vec4, device=device)
        gradients = wp.empty(frames * 3 * CLUSTER * count, dtype=wp.vec4, device=device)
        scratch, threads = make_scratch(tiles, frames, device)
        memory = wp.zeros(frames * tiles, dtype=Memory, device=device)
        pixels = wp.empty(frames * tiles * PIXELS, dtype=int, device=device)
        self._seeds = wp.zeros(frames, dtype=int, device=device)
        self._pictures = wp.empty(frames * width * height, dtype=int, device=device)
        focal, stride = float(camera.intrinsics[0]), raster.columns * TILE_WIDTH
        sensing = (pixels, stride, width, 255 * noise, self._seeds, self._pictures)
        self._drawing = [
            record(set_up_shading, (frames, count), raster, corners, gradients, device=device),
            record(draw_tiles, threads, raster, focal, gradients, stage, scratch, memory, pixels, device=device),
            record(add_noise, (frames, height), *sensing, device=device),
        ]
        self._labelled = wp.zeros(2, dtype=int, device=device)
        self._labels = [wp.zeros((frames, height, width), dtype=dtype, device=device) for dtype in (float, wp.uint8)]
        centres, _ = make_scratch(tiles, frames, device, offsets=np.full((4, 2), 0.5))
        self._labelling = record(label_tiles, threads, raster, centres, self._labelled, *self._labels, device=device)
        self._fetched: dict[int, np.ndarray] = {}  # those of the labels that are on the host for this batch
        self.current = 0  # which of the batch's pictures is the last one, for `labels` and `instance_at`

    def draw(self, eyes: np.ndarray, moved: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        """New pictures (F, H, W, 4) of R, G, B and a spare byte. `eyes` and `moved` are as in `raster.Raster`."""
        upload(self._raster.eye, eyes.reshape(-1, 4, 4))
        upload(self._raster.moved, moved)
        upload(self._seeds, seeds)
        for launch in (*self._placing, *self._drawing):
            launch.launch()
        self._fetched = {}
        return self._pictures.numpy().view(np.uint8).reshape(-1, *self.camera.size[::-1], 4).copy()

    def _label(self, first: int, end: int) -> None:
        upload(self._labelled, np.array([first, end]))
        self._labelling.launch()

    def _fetch(self, which: int) -> np.ndarray:
        """The current picture's depth or mask. The whole batch is labelled, and read back, once."""
        if not self._fetched:
            self._label(0, self._raster.columns * self._raster.rows)
        if which not in self._fetched:
            self._fetched[which] = self._labels[which].numpy()
        return self._fetched[which][self.current]

    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        """At the last picture's pixel centres: depth (H, W) float32 in m, and the instance mask (H, W) uint8."""
        return self._fetch(0).copy(), self._fetch(1).copy()

    def instance_at(self, column: int, row: int) -> int:
        """One pixel of the last picture's mask."""
        if self._fetched or len(self._seeds) > 1:
            return int(self._fetch(1)[row, column])
        tile = row // TILE_HEIGHT * self._raster.columns + column // TILE_WIDTH
        self._label(tile, tile + 1)
        return int(self._labels[1].numpy()[0, row, column])
