"""One camera's share of a renderer: its triangles, and the pixels that it keeps from frame to frame."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.poses import invert
from toyblocks.render.assets.arm import SHADOW_LEVEL, robot_clusters
from toyblocks.render.assets.clusters import GROUP_SHIFT, TABLE_GROUP, Clusters, joined
from toyblocks.render.assets.geometry import stand_front
from toyblocks.render.assets.meshes import TOLERANCES
from toyblocks.render.cameras import Camera
from toyblocks.render.lenses import no_distortion
from toyblocks.render.raster.arrays import download, filled, struct, upload, zeros
from toyblocks.render.raster.canvas import Canvas, canvas_of
from toyblocks.render.raster.kernels.draw import Drawing, TileSources
from toyblocks.render.raster.kernels.labels import NO_PIXEL, Labels, Probes
from toyblocks.render.raster.kernels.lanes import BYTE_MAX
from toyblocks.render.raster.kernels.sensor import Lens, Sensor
from toyblocks.render.raster.kernels.shading.surfaces import RECORD
from toyblocks.render.raster.kernels.tiles import PIXELS, SAMPLE_INSET
from toyblocks.render.raster.schedules import Schedule
from toyblocks.world.scene import Scene

#: Pixels that a link's mesh may be off by, at each level but the finest and the shadow's. The last loses small parts.
STRAYS = np.array([0.6, 0.6, 0.4])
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
    return np.searchsorted(TOLERANCES[1:SHADOW_LEVEL] / STRAYS, distances / camera.focal_length).tolist()


def _lens(canvas: Canvas, device: Any) -> Any:
    return struct(
        Lens,
        x=filled(canvas.places[:, 0], float, device),
        y=filled(canvas.places[:, 1], float, device),
        by_tile=filled(canvas.by_tile, int, device),
        samples=filled(canvas.samples, int, device),
        tile_starts=filled(canvas.tile_starts, int, device),
    )


class Viewport:
    """Draws a schedule's batches of pictures. A camera with distortion is drawn on a canvas, which is then resampled.

    `props` are the clusters of all but the robot, with the furniture last, and `noise` is a share of full scale.
    """

    def __init__(
        self, scene: Scene, camera: Camera, props: list[Clusters], scenery: Any, schedule: Schedule, noise: float
    ) -> None:
        self.camera = camera
        self.current = 0  # which of the batch's pictures is the last one, for `labels` and `instance_at`
        self._schedule = schedule
        canvas = canvas_of(camera) if camera.distortion.any() else None
        self._pinhole = camera
        if canvas:
            self._pinhole = replace(camera, intrinsics=canvas.intrinsics, size=canvas.size, distortion=no_distortion())

        clusters = joined([*robot_clusters(scene, detail_levels(camera)), *props])
        self._raster = schedule.raster(clusters, self._pinhole.size, inset=0.0 if canvas else SAMPLE_INSET)
        self._sensor = self._make_sensor(canvas, noise)
        pixels, instances = (zeros(schedule.frames, int, schedule.device) for _ in range(2))
        self._probes = struct(Probes, pixels=pixels, instances_out=instances)
        self._launches = schedule.drawing(self._make_drawing(scene, clusters), scenery, self._sensor, self._probes)
        self._labels: tuple[np.ndarray, np.ndarray] | None = None  # of the last batch, once they are asked for

    def _make_drawing(self, scene: Scene, clusters: Clusters) -> Any:
        device = self._schedule.device
        slots = self._schedule.slots
        tiles = self._raster.columns * self._raster.rows
        return struct(
            Drawing,
            raster=self._raster,
            focal=self._pinhole.focal_length,
            table_top=np.flatnonzero(clusters.tags[:, 0] >> GROUP_SHIFT == TABLE_GROUP)[-1],
            stand_front=stand_front(scene),
            corners=filled(clusters.shading, wp.vec4, device),
            records=zeros(slots * (clusters.tags.size + 1) * RECORD, wp.vec4, device),
            sources=zeros(slots * tiles, TileSources, device),
            pixels=zeros(slots * tiles * PIXELS, int, device),
        )

    def _make_sensor(self, canvas: Canvas | None, noise: float) -> Any:
        schedule = self._schedule
        width, height = self.camera.size
        sensor = struct(
            Sensor,
            width=width,
            height=height,
            noise=BYTE_MAX * noise,
            seeds=zeros(schedule.frames, int, schedule.device),
            pictures_out=zeros(schedule.frames * width * height, int, schedule.device),
        )
        if canvas:
            sensor.lens = _lens(canvas, schedule.device)
            sensor.distorted = zeros(schedule.slots * width * height, int, schedule.device)
        return sensor

    def eyes(self, arm: np.ndarray) -> np.ndarray:
        """(T, 2, 4, 4) as `Raster.eye`, for joint angles (T, J)."""
        to_base = self._pinhole.to_base(arm)
        matrix = self._pinhole.matrix
        return np.stack([matrix @ invert(to_base), to_base @ np.linalg.inv(matrix)], axis=1)

    def draw(
        self, eyes: np.ndarray, moved: np.ndarray, seeds: np.ndarray, probed: np.ndarray | None = None
    ) -> np.ndarray:
        """Pictures (F, H, W, 4) of R, G, B and a spare byte. The next batch may overwrite them.

        `moved` is as in `Raster`. `probed` (F, 2) is a column and a row in each frame, for `probed_instances`.
        """
        width, height = self.camera.size
        if probed is not None and not ((probed >= 0) & (probed < (width, height))).all():
            raise ValueError("a probed pixel is outside the picture")
        upload(self._raster.eye, eyes)
        upload(self._raster.moved, moved)
        upload(self._sensor.seeds, seeds)
        upload(self._probes.pixels, np.full(len(seeds), NO_PIXEL) if probed is None else probed @ [1, width])
        for launch in self._launches:
            launch.launch()
        self._labels = None
        return download(self._sensor.pictures_out).view(np.uint8).reshape(-1, height, width, 4)

    def probed_instances(self) -> np.ndarray:
        """(F,) the last batch's masks at the pixels that were probed. That costs far less than the whole masks."""
        return download(self._probes.instances_out)

    @cached_property
    def _labelling(self) -> tuple[Any, Any]:
        """The `Labels`, and the launch that fills them in."""
        device = self._schedule.device
        pixels = self._sensor.pictures_out.size
        labels = struct(Labels, depth=zeros(pixels, float, device), mask=zeros(pixels, int, device))
        return labels, self._schedule.labelling(self._raster, self._sensor, labels)

    def batch_labels(self) -> tuple[np.ndarray, np.ndarray]:
        """`labels` for each picture of the last batch."""
        if self._labels is None:
            labels, launch = self._labelling
            launch.launch()
            width, height = self.camera.size
            depth = download(labels.depth).reshape(-1, height, width)
            self._labels = depth, download(labels.mask).astype(np.uint8).reshape(depth.shape)
        return self._labels

    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        """At the last picture's pixel centres: depth (H, W) float32 in m, and the instance mask (H, W) uint8."""
        depths, masks = self.batch_labels()
        return depths[self.current].copy(), masks[self.current].copy()

    def instance_at(self, column: int, row: int) -> int:
        """One pixel of the last picture's mask."""
        _, masks = self.batch_labels()
        return int(masks[self.current, row, column])
