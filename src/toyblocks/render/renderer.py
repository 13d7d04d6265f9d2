"""Pictures of one scene in one drawn look, for any poses of its robot and blocks."""

from collections.abc import Iterator, Sequence

import numpy as np

from toyblocks.kernels import wp
from toyblocks.keys import keyed_rng
from toyblocks.poses import invert, pose_to_transform
from toyblocks.render.assets import geometry
from toyblocks.render.cameras import Camera
from toyblocks.render.look.schema import Look
from toyblocks.render.raster.dressing import dress
from toyblocks.render.raster.kernels.draw import EVERYTHING, ROBOT_BITS
from toyblocks.render.raster.kernels.lanes import upload
from toyblocks.render.raster.lamps import Lamps
from toyblocks.render.raster.viewport import View
from toyblocks.robots.panda import link_transforms
from toyblocks.world.scene import Scene

POSE_STEP = 2.0**-15  # to which blocks' poses are rounded (30 micrometres), so that one at rest is not drawn again
CHUNK = 256  # frames whose transforms are computed together


class Renderer:
    """A picture depends on the poses and the frame's number alone, not on what was rendered before it.

    `look` is drawn: see `draws.draw_look`. After each frame, `views[camera]` can give its depth and mask.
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
        self._shown = np.full((batch, geometry.FIRST_BLOCK_BODY + len(scene.blocks), 4, 4), np.nan, dtype=np.float32)
        self._bits = 1 << np.arange(self._shown.shape[1])
        self._to_base = wp.zeros(batch * len(self._bits), dtype=wp.mat44, device=device)
        self._lamps = Lamps(look, scene.table_height, self._to_base, batch)
        stage = dress(scene, look, self._lamps)
        props = [*geometry.blocks(scene.sizes, look.blocks.bevel), *geometry.furniture(scene.table_height)]
        self.views = {
            name: View(
                Camera.from_look(look.cameras[name], size, scene.table_height),
                props,
                stage,
                self._to_base,
                look.sensor.noise,
                batch,
            )
            for name in cameras
        }
        self._seeds = {name: int(keyed_rng("noise", look.sensor.seed, name).integers(2**30)) for name in cameras}

    def render(
        self, arm: np.ndarray, fingers: np.ndarray, block_poses: np.ndarray, frame: int = 0
    ) -> dict[str, np.ndarray]:
        """Each camera's picture (H, W, 3) uint8 for `arm` (7,), `fingers` (2,) and `block_poses` (N, 7)."""
        pictures = next(self.film(arm[None], fingers[None], block_poses[None], frame))
        return {name: np.ascontiguousarray(picture[..., :3]) for name, picture in pictures.items()}

    def film(
        self, arm: np.ndarray, fingers: np.ndarray, block_poses: np.ndarray, first: int = 0
    ) -> Iterator[dict[str, np.ndarray]]:
        """The same for T frames from number `first`, but each (H, W, 4) with a spare byte, as encoders take them."""
        for start in range(0, len(arm), CHUNK):
            count, batch = min(CHUNK, len(arm) - start), len(self._shown)
            chunk = start + np.arange(count + -count % batch).clip(max=count - 1)  # the last frame fills its batch up
            seeds = {name: seed + first + chunk for name, seed in self._seeds.items()}
            joints, widths, poses = (
                np.asarray(values[chunk], dtype=np.float32) for values in (arm, fingers, block_poses)
            )
            furniture = np.broadcast_to(np.eye(4), (len(joints), 1, 4, 4))
            blocks = pose_to_transform(np.round(poses.astype(float) / POSE_STEP) * POSE_STEP)
            bodies = np.concatenate([link_transforms(joints, widths), furniture, blocks], axis=1, dtype=np.float32)
            eyes = {name: self._eyes(view.camera, joints) for name, view in self.views.items()}
            for row in range(0, count, batch):
                rows = slice(row, row + batch)
                moved, pictures = self._move(bodies[rows]), {}
                for name, view in self.views.items():
                    changed = np.full(batch, EVERYTHING) if view.camera.on_wrist else moved
                    pictures[name] = view.draw(eyes[name][rows], changed, seeds[name][rows])
                for index in range(min(batch, count - row)):
                    for view in self.views.values():
                        view.current = index
                    yield {name: drawn[index] for name, drawn in pictures.items()}

    @staticmethod
    def _eyes(camera: Camera, arm: np.ndarray) -> np.ndarray:
        to_base = camera.to_base(arm)
        return np.stack([camera.matrix @ invert(to_base), to_base @ np.linalg.inv(camera.matrix)], axis=1)

    def _move(self, to_base: np.ndarray) -> np.ndarray:
        """Put each frame's bodies there, and return the bits of those that have moved since the batch before."""
        changed = (to_base != self._shown).any(axis=(2, 3))
        moved = np.where(changed[:, geometry.FURNITURE_BODY], EVERYTHING, changed @ self._bits)
        self._shown = to_base
        upload(self._to_base, to_base.reshape(-1, 4, 4))
        if np.count_nonzero(moved & ROBOT_BITS):
            self._lamps.cast_shadows()
        return moved
