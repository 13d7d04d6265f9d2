"""One camera's share of a renderer: its triangles, and the pixels that it keeps from frame to frame."""

from dataclasses import replace
from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.poses import invert
from toyblocks.render.assets.arm import SHADOW_LEVEL, robot_clusters
from toyblocks.render.assets.clusters import CLUSTER, Clusters, joined
from toyblocks.render.assets.meshes import TOLERANCES
from toyblocks.render.cameras import Camera
from toyblocks.render.lenses import no_distortion
from toyblocks.render.raster.canvas import Canvas, canvas_of
from toyblocks.render.raster.kernels.draw import TileSources, draw_tiles
from toyblocks.render.raster.kernels.lanes import BYTE_MAX, record, struct, upload
from toyblocks.render.raster.kernels.raster import make_raster
from toyblocks.render.raster.kernels.sensor import Lens, add_noise, distort, label_through_lens, label_tiles
from toyblocks.render.raster.kernels.surfaces import set_up_shading
from toyblocks.render.raster.kernels.tiles import CENTRES, PIXELS, SAMPLE_INSET, TILE_HEIGHT, TILE_WIDTH, make_scratch
from toyblocks.world.scene import Scene

STRAY = 0.6  # pixels that a link's simplified mesh may be off by
GRIPPER_DISTANCE = 0.05  # m from a wrist camera
#: In a workspace of scale 1: the arm's distance from a wrist camera, and where it is nearest to a fixed one, from the
#: workspace's centre.
ARM_DISTANCE = 0.45
BUSIEST = np.array([-0.05, 0.0, 0.2])


def detail_levels(camera: Camera) -> list[int]:
    """Each link's level of detail. It is fixed for the episode, so that nothing pops."""
    robot = camera.robot
    workspace = robot.workspace
    links = np.arange(len(robot.link_names))
    if camera.on_wrist:
        distances = np.where(links >= robot.hand_link, GRIPPER_DISTANCE, workspace.scale * ARM_DISTANCE)
    else:
        busiest = np.append(workspace.centre, 0.0) + workspace.scale * BUSIEST
        distances = np.full(len(links), np.linalg.norm(camera.to_mount[:3, 3] - busiest))
    allowed = STRAY * distances / camera.focal_length
    return np.searchsorted(TOLERANCES[1:SHADOW_LEVEL], allowed).tolist()


def _lens(canvas: Canvas, device: Any) -> Any:
    return struct(
        Lens,
        x=wp.array(canvas.places[:, 0].copy(), dtype=float, device=device),
        y=wp.array(canvas.places[:, 1].copy(), dtype=float, device=device),
        by_tile=wp.array(canvas.by_tile, dtype=int, device=device),
        samples=wp.array(canvas.samples, dtype=int, device=device),
        tile_starts=wp.array(canvas.tile_starts, dtype=int, device=device),
    )


class Viewport:
    """Draws batches of `frames` pictures. A camera with distortion is drawn on a canvas, which is then resampled.

    `props` are the clusters of all but the robot, `to_base` the array of the bodies' transforms in each frame, and
    `noise` a share of full scale.
    """

    def __init__(
        self, scene: Scene, camera: Camera, props: list[Clusters], scenery: Any, to_base: Any, noise: float, frames: int
    ) -> None:
        self.camera = camera
        self.current = 0  # which of the batch's pictures is the last one, for `labels` and `instance_at`
        self._frames = frames
        self._device = to_base.device
        self._canvas = canvas_of(camera) if camera.distortion.any() else None
        self._pinhole = camera
        self._lens = None
        if self._canvas:
            canvas = self._canvas
            self._pinhole = replace(camera, intrinsics=canvas.intrinsics, size=canvas.size, distortion=no_distortion())
            self._lens = _lens(canvas, self._device)

        clusters = joined([*robot_clusters(scene, detail_levels(camera)), *props])
        inset = 0.0 if self._canvas else SAMPLE_INSET
        self._raster, self._launches = make_raster(clusters, self._pinhole.size, to_base, frames, inset=inset)
        self._tiles = self._raster.columns * self._raster.rows
        self._prepare_sensor(self._prepare_drawing(clusters, scenery), noise)
        self._prepare_labels()

    def _record(self, kernel: Any, threads: tuple[int, int], *inputs: Any) -> Any:
        return record(kernel, threads, *inputs, device=self._device)

    def _prepare_drawing(self, clusters: Clusters, scenery: Any) -> Any:
        """Returns the array that the tiles are drawn into."""
        device = self._device
        frames = self._frames
        count = len(clusters.bodies)
        corners = wp.array(clusters.shading.reshape(-1, 3, 4), dtype=wp.vec4, device=device)
        gradients = wp.empty(frames * count * CLUSTER * 3, dtype=wp.vec4, device=device)
        scratch, threads = make_scratch(self._tiles, frames, device)
        sources = wp.zeros(frames * self._tiles, dtype=TileSources, device=device)
        pixels = wp.empty(frames * self._tiles * PIXELS, dtype=int, device=device)
        drawing = (self._raster, self._pinhole.focal_length, gradients, scenery, scratch, sources, pixels)
        self._launches.append(self._record(set_up_shading, (frames, count), self._raster, corners, gradients))
        self._launches.append(self._record(draw_tiles, threads, *drawing))
        return pixels

    def _prepare_sensor(self, pixels: Any, noise: float) -> None:
        width, height = self.camera.size
        rows = (self._frames, height)
        stride = self._raster.columns * TILE_WIDTH
        self._seeds = wp.zeros(self._frames, dtype=int, device=self._device)
        self._pictures = wp.empty(self._frames * width * height, dtype=int, device=self._device)
        if self._canvas:
            distorted = wp.empty_like(self._pictures)
            distorting = (pixels, stride, self._lens, width, self._frames, distorted)
            self._launches.append(self._record(distort, rows, *distorting))
            pixels = distorted
            stride = width
        sensing = (pixels, stride, width, BYTE_MAX * noise, self._seeds, self._pictures)
        self._launches.append(self._record(add_noise, rows, *sensing))

    def _prepare_labels(self) -> None:
        width, height = self.camera.size
        self._depth = wp.zeros((self._frames, height, width), dtype=float, device=self._device)
        self._mask = wp.zeros((self._frames, height, width), dtype=wp.uint8, device=self._device)
        self._tile_range = wp.zeros(2, dtype=int, device=self._device)
        self._on_host: dict[str, np.ndarray] = {}  # the labels that have been read back for this batch
        scratch, threads = make_scratch(self._tiles, self._frames, self._device, CENTRES)
        labels = (self._tile_range, self._depth, self._mask)
        if self._canvas:
            self._labelling = self._record(label_through_lens, threads, self._raster, scratch, self._lens, *labels)
        else:
            self._labelling = self._record(label_tiles, threads, self._raster, scratch, *labels)

    def eyes(self, arm: np.ndarray) -> np.ndarray:
        """(T, 2, 4, 4) as `Raster.eye`, for joint angles (T, J)."""
        to_base = self._pinhole.to_base(arm)
        matrix = self._pinhole.matrix
        return np.stack([matrix @ invert(to_base), to_base @ np.linalg.inv(matrix)], axis=1)

    def draw(self, eyes: np.ndarray, moved: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        """New pictures (F, H, W, 4) of R, G, B and a spare byte. `moved` is as in `Raster`."""
        upload(self._raster.eye, eyes.reshape(-1, 4, 4))
        upload(self._raster.moved, moved)
        upload(self._seeds, seeds)
        for launch in self._launches:
            launch.launch()
        self._on_host = {}
        width, height = self.camera.size
        return self._pictures.numpy().view(np.uint8).reshape(-1, height, width, 4).copy()

    def _label(self, first_tile: int, end_tile: int) -> None:
        upload(self._tile_range, np.array([first_tile, end_tile]))
        self._labelling.launch()

    def _fetch(self, kind: str) -> np.ndarray:
        """The current picture's "depth" or "mask". The whole batch is labelled, and read back, once."""
        if not self._on_host:
            self._label(0, self._tiles)
        if kind not in self._on_host:
            self._on_host[kind] = (self._depth if kind == "depth" else self._mask).numpy()
        return self._on_host[kind][self.current]

    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        """At the last picture's pixel centres: depth (H, W) float32 in m, and the instance mask (H, W) uint8."""
        return self._fetch("depth").copy(), self._fetch("mask").copy()

    def instance_at(self, column: int, row: int) -> int:
        """One pixel of the last picture's mask. For a lone frame, only its tile is labelled."""
        if self._on_host or self._frames > 1:
            return int(self._fetch("mask")[row, column])
        if self._canvas:
            tile = self._canvas.tile_of(row * self.camera.size[0] + column)
        else:
            tile = row // TILE_HEIGHT * self._raster.columns + column // TILE_WIDTH
        self._label(tile, tile + 1)
        return int(self._mask.numpy()[0, row, column])
