"""Pictures of one scene in one drawn look, for any poses of its robot and blocks."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from toyblocks.errors import InputError, suggest
from toyblocks.keys import keyed_rng
from toyblocks.poses import pose_to_transform
from toyblocks.render.assets import geometry
from toyblocks.render.assets.clusters import (
    FIRST_BLOCK_BODY,
    FURNITURE_BODY,
    MOST_BLOCKS_DRAWN,
    link_bodies,
    region_bodies,
)
from toyblocks.render.cameras import Camera
from toyblocks.render.look.schema import Look
from toyblocks.render.raster.arrays import upload
from toyblocks.render.raster.dressing import dress
from toyblocks.render.raster.kernels.triangles import EVERYTHING, body_bits
from toyblocks.render.raster.lamps import Lamps
from toyblocks.render.raster.schedules import schedule_for
from toyblocks.render.raster.viewport import Viewport
from toyblocks.world.regions import MAX_REGIONS
from toyblocks.world.scene import Scene

POSE_STEP = 2.0**-15  # to which blocks' poses are rounded (30 micrometres), so that one at rest is not drawn again
CHUNK = 256  # frames whose transforms are computed together, or the fewest whole batches that hold as many
NOISE_SEEDS = 2**30  # leaves room for a frame's number in a 32-bit integer
KEYS_NAMED = 3  # in a message


def _check(scene: Scene, look: Look, cameras: Sequence[str], batch: int) -> None:
    if len(scene.blocks) > MOST_BLOCKS_DRAWN or len(scene.regions) > MAX_REGIONS:
        raise InputError(f"A Renderer draws at most {MOST_BLOCKS_DRAWN} blocks and {MAX_REGIONS} regions.")
    if batch < 1:
        raise InputError(f"A Renderer's `batch` is a number of frames from 1 on, not {batch}.")
    if not any(scene.robot.visuals):
        raise InputError(f"The model of the robot '{scene.robot.name}' has no meshes or shapes, so it can't be drawn.")
    if keys := look.open_keys():
        named = ", ".join(keys[:KEYS_NAMED]) + (", ..." if len(keys) > KEYS_NAMED else "")
        raise InputError(
            f"The look has ranges or choices ({named}), and a Renderer needs one draw of it: "
            "pass `look.draw(scene, seed=0, size=size)`."
        )
    for name in cameras:
        if name not in look.cameras:
            raise InputError(f"The look has no camera '{name}'. {suggest(name, look.cameras)}")


class Renderer:
    """A picture depends on the poses and the frame's number alone, not on what was rendered before it.

    `look` has no ranges: see `Look.draw`. After each frame, `views[camera].labels()` gives its depth and mask.
    Each launch draws `batch` frames, which changes no pixel.
    """

    def __init__(
        self,
        scene: Scene,
        look: Look,
        cameras: Sequence[str],
        size: tuple[int, int],
        device: str = "cpu",
        batch: int = 1,
    ) -> None:
        _check(scene, look, cameras, batch)
        self._scene = scene
        self._batch = batch
        bodies = link_bodies(scene).stop
        self._bits = body_bits(np.arange(bodies))
        self._schedule = schedule_for(device, batch, bodies)
        self._shown = np.full((self._schedule.slots, bodies, 4, 4), np.nan, dtype=np.float32)  # in each slot
        self._lamps = Lamps(scene, look, self._schedule)
        self._scenery, self._occluders = dress(scene, look, self._lamps, self._schedule)
        props = [*geometry.blocks(scene, look.blocks.bevel), *geometry.regions(scene), *geometry.furniture(scene)]
        self.views: dict[str, Viewport] = {}
        self._seeds: dict[str, int] = {}
        for name in cameras:
            camera = Camera.in_scene(scene, look.cameras[name], size)
            self.views[name] = Viewport(scene, camera, props, self._scenery, self._schedule, look.sensor.noise)
            self._seeds[name] = int(keyed_rng("noise", look.sensor.seed, name).integers(NOISE_SEEDS))

    def render(
        self, arm: np.ndarray, fingers: np.ndarray, block_poses: np.ndarray, frame: int = 0
    ) -> dict[str, np.ndarray]:
        """Each camera's picture (H, W, 3) uint8 for the arm's and the gripper's joints, and `block_poses` (N, 7)."""
        pictures = next(self.film(arm[None], fingers[None], block_poses[None], frame))
        return {name: np.ascontiguousarray(picture[..., :3]) for name, picture in pictures.items()}

    def film(
        self, arm: np.ndarray, fingers: np.ndarray, block_poses: np.ndarray, first: int = 0
    ) -> Iterator[dict[str, np.ndarray]]:
        """The same for T frames from number `first`, but each (H, W, 4) with a spare byte, as encoders take them."""
        for rows, pictures in self.batches(arm, fingers, block_poses, first):
            for index in range(rows.stop - rows.start):
                for view in self.views.values():
                    view.current = index
                yield {name: drawn[index].copy() for name, drawn in pictures.items()}

    def batches(
        self,
        arm: np.ndarray,
        fingers: np.ndarray,
        block_poses: np.ndarray,
        first: int = 0,
        probed: Mapping[str, np.ndarray] | None = None,
    ) -> Iterator[tuple[slice, dict[str, np.ndarray]]]:
        """The same a batch at a time: its rows of the T, and their pictures (F, H, W, 4), good until the next.

        `probed` gives some cameras a pixel (T, 2) in each frame, for `Viewport.probed_instances`.
        """
        batch = self._batch
        chunk = CHUNK + -CHUNK % batch
        for start in range(0, len(arm), chunk):
            count = min(chunk, len(arm) - start)
            frames = start + np.arange(count + -count % batch).clip(max=count - 1)  # the last one fills its batch up
            joints = np.asarray(arm[frames], dtype=np.float32)
            to_base = self._body_transforms(joints, fingers[frames], block_poses[frames])
            outlines = self._occluders.outlines(to_base)
            eyes = {name: view.eyes(joints) for name, view in self.views.items()}
            for row in range(0, count, batch):
                rows = slice(row, row + batch)
                length = min(batch, count - row)
                moved = self._move(to_base[rows], outlines[rows])
                pictures = {}
                for name, view in self.views.items():
                    moved_in_view = np.where(moved != 0, EVERYTHING, 0) if view.camera.on_wrist else moved
                    seeds = self._seeds[name] + first + frames[rows]
                    pixels = probed[name][frames[rows]] if probed and name in probed else None
                    pictures[name] = view.draw(eyes[name][rows], moved_in_view, seeds, pixels)[:length]
                yield slice(start + row, start + row + length), pictures

    def _body_transforms(self, arm: np.ndarray, fingers: np.ndarray, block_poses: np.ndarray) -> np.ndarray:
        """(T, bodies, 4, 4). All is first made float32, as it is stored, so live and replayed pictures are the same."""
        scene = self._scene
        to_base = np.empty((len(arm), *self._shown.shape[1:]), dtype=np.float32)
        to_base[:, FURNITURE_BODY] = np.eye(4)
        poses = np.asarray(block_poses, dtype=np.float32).astype(float)
        blocks = slice(FIRST_BLOCK_BODY, FIRST_BLOCK_BODY + len(scene.blocks))
        to_base[:, blocks] = pose_to_transform(np.round(poses / POSE_STEP) * POSE_STEP)
        for body, region in zip(region_bodies(scene), scene.regions, strict=True):
            to_base[:, body] = pose_to_transform(geometry.region_pose(region, scene.table_height))
        to_base[:, link_bodies(scene).start :] = scene.robot.link_transforms(arm, np.asarray(fingers, dtype=np.float32))
        return to_base

    def _move(self, to_base: np.ndarray, outlines: np.ndarray) -> np.ndarray:
        """Put each frame's bodies there, and return the bits of those that have moved since its slot's last frame."""
        history = np.concatenate([self._shown, to_base])
        has_moved = (to_base != history[: len(to_base)]).any(axis=(2, 3))
        is_first = has_moved[:, FURNITURE_BODY]
        moved = np.where(is_first, EVERYTHING, np.bitwise_or.reduce(has_moved * self._bits, axis=1))
        self._shown = history[len(to_base) :]
        upload(self._schedule.to_base, to_base)
        upload(self._scenery.outlines, outlines)
        self._lamps.cast_shadows(moved)
        return moved
