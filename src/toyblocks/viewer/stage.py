"""The 3D scene: the robot, the table, the blocks and the cameras, posed from the recording."""

import numpy as np
import viser
from PIL import Image, ImageColor, ImageDraw, ImageFont

from toyblocks.dataset.report.overlay import TARGET_COLOUR
from toyblocks.poses import matrix_to_quat, transform_to_pose
from toyblocks.render.assets.meshes import PAINTS, robot_meshes
from toyblocks.robots.panda import LINKS, link_transforms
from toyblocks.robots.table import TABLE_LOWER, TABLE_THICKNESS, TABLE_UPPER
from toyblocks.viewer.playlists import Take
from toyblocks.world.blocks import Block

_WOOD, _TABLE = (226, 200, 158), (150, 150, 156)
#: A picture's axes (right, down, into it) on face five, where it is upright when face one is up.
_ON_GLYPH_FACE = matrix_to_quat(np.array([[-1.0, 0, 0], [0, 0, -1], [0, -1, 0]]))


def _glyph_picture(glyph: str) -> np.ndarray:
    picture = Image.new("RGB", (96, 96), _WOOD)
    ImageDraw.Draw(picture).text((48, 48), glyph, "black", ImageFont.load_default(88), "mm", stroke_width=2)
    return np.asarray(picture)


def _place(handle: viser.SceneNodeHandle, pose: np.ndarray) -> None:
    handle.position, handle.wxyz = pose[:3], pose[3:]


class Stage:
    def __init__(self, server: viser.ViserServer) -> None:
        self._scene = server.scene
        server.initial_camera.position, server.initial_camera.look_at = (1.35, -0.25, 0.7), (0.42, 0.0, 0.2)
        self._scene.configure_default_lights(cast_shadow=False)  # shadows stall a browser that has no GPU
        self._links = [self._scene.add_frame(f"/robot/{link}", show_axes=False) for link in LINKS]
        for link, mesh in zip(LINKS, robot_meshes(level=2), strict=True):
            for paint in np.unique(mesh.paints):
                faces = mesh.faces[mesh.paints == paint]
                self._scene.add_mesh_simple(f"/robot/{link}/{paint}", mesh.vertices, faces, color=PAINTS[paint])
        self._props = self._scene.add_frame("/props", show_axes=False)

    def _add_block(self, slot: int, block: Block, size: float) -> viser.SceneNodeHandle:
        colour = ImageColor.getrgb(block.colour)[:3] if block.colour else _WOOD
        box = self._scene.add_box(f"/props/block{slot}", colour, (size, size, size))
        if block.glyph:
            picture, front = _glyph_picture(block.glyph), (0, 0.505 * size, 0)
            self._scene.add_image(f"{box.name}/glyph", picture, size, size, wxyz=_ON_GLYPH_FACE, position=front)
        return box

    def set_up(self, take: Take) -> None:
        """Replace all but the robot with the things of this take."""
        self._take, scene = take, take.rollout.scene
        self._props.remove()
        self._props = self._scene.add_frame("/props", show_axes=False)
        centre = np.append((TABLE_LOWER + TABLE_UPPER) / 2, scene.table_height - TABLE_THICKNESS / 2)
        self._scene.add_box(
            "/props/table", _TABLE, np.append(TABLE_UPPER - TABLE_LOWER, TABLE_THICKNESS), position=centre
        )
        self._blocks = [self._add_block(slot, block, scene.sizes[slot]) for slot, block in enumerate(scene.blocks)]
        self._target = self._scene.add_icosphere("/props/target", 0.007, ImageColor.getrgb(TARGET_COLOUR)[:3])
        self._target.visible = bool(len(take.rollout.frames))
        self._cameras = []
        for name, track in take.shot.cameras.items() if take.shot else ():
            _, fy, cx, cy = track.intrinsics.tolist()
            view = self._scene.add_camera_frustum(
                f"/props/camera_{name}", 2 * np.arctan(cy / fy), cx / cy, scale=0.03, thickness=0.002
            )
            self._cameras.append((view, track.poses))

    def show(self, row: int) -> None:
        """Pose everything as in frame `row`, or as at the start if there are no frames."""
        rollout = self._take.rollout
        arm, fingers, blocks = rollout.scene.arm, rollout.scene.fingers, rollout.scene.poses
        if len(frames := rollout.frames):
            arm, fingers, blocks = frames.arm[row], frames.fingers[row], frames.block_poses[row]
            self._target.position = rollout.attempts[rollout.attempt_index[row]].target
        links = transform_to_pose(link_transforms(arm, fingers))
        for handle, pose in zip([*self._links, *self._blocks], [*links, *blocks], strict=True):
            _place(handle, pose)
        for view, poses in self._cameras:
            _place(view, poses[row])
