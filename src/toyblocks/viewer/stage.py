"""The 3D scene: the robot, the table, the blocks, the regions and the cameras, posed from the recording."""

import numpy as np
import viser
from PIL import Image, ImageColor, ImageDraw, ImageFont

from toyblocks.dataset.report.overlay import TARGET_COLOUR
from toyblocks.poses import matrix_to_quat, transform_to_pose
from toyblocks.render.assets.meshes import robot_meshes
from toyblocks.render.raster.dressing import BLOCK_COLOURS
from toyblocks.robots import Robot
from toyblocks.viewer.playlists import Take
from toyblocks.world.glyphs import prints
from toyblocks.world.orientations import FACE_NORMALS, FACES
from toyblocks.world.regions import Region
from toyblocks.world.scene import Scene

WOOD = (226, 200, 158)
TABLE_COLOUR = (150, 150, 156)
MESH_LEVEL = 2  # of detail
GLYPH_PIXELS = 96
GLYPH_LIFT = 0.505  # edges from a block's centre to its prints, so that they show above the face
TARGET_RADIUS = 0.007  # m
FRUSTUM_DEPTH = 0.03  # m
#: Where the view begins and what it looks at, from the workspace's centre, for a robot of scale 1.
VIEWPOINT = np.array([0.85, -0.25, 0.7])
FOCUS = np.array([-0.08, 0.0, 0.2])


def _glyph_picture(character: str) -> np.ndarray:
    picture = Image.new("RGB", (GLYPH_PIXELS, GLYPH_PIXELS), WOOD)
    font = ImageFont.load_default(0.9 * GLYPH_PIXELS)
    ImageDraw.Draw(picture).text((GLYPH_PIXELS / 2, GLYPH_PIXELS / 2), character, "black", font, "mm", stroke_width=2)
    return np.asarray(picture)


def _facing_out(normal: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The quaternion of a picture on a face. A picture's axes are right, down, and into it."""
    return matrix_to_quat(np.column_stack([np.cross(up, normal), -up, -normal]))


def _place(handle: viser.SceneNodeHandle, pose: np.ndarray) -> None:
    handle.position = pose[:3]
    handle.wxyz = pose[3:]


class Stage:
    def __init__(self, server: viser.ViserServer) -> None:
        self._server = server
        self._nodes = server.scene
        self._nodes.configure_default_lights(cast_shadow=False)  # shadows stall a browser that has no GPU
        self._robot: Robot | None = None
        self._robot_node = self._nodes.add_frame("/robot", show_axes=False)
        self._props = self._nodes.add_frame("/props", show_axes=False)
        self._cameras: list[tuple[viser.SceneNodeHandle, np.ndarray]] = []
        self._shows_cameras = False

    def _add_robot(self, robot: Robot) -> None:
        self._robot = robot
        self._robot_node.remove()
        self._robot_node = self._nodes.add_frame("/robot", show_axes=False)
        self._links = []
        for link, mesh in enumerate(robot_meshes(robot, MESH_LEVEL)):
            self._links.append(self._nodes.add_frame(f"/robot/{link}", show_axes=False))
            for paint in np.unique(mesh.paints):
                faces = mesh.faces[mesh.paints == paint]
                self._nodes.add_mesh_simple(f"/robot/{link}/{paint}", mesh.vertices, faces, color=mesh.palette[paint])
        centre = np.append(robot.workspace.centre, 0)
        self._server.initial_camera.position = centre + robot.workspace.scale * VIEWPOINT
        self._server.initial_camera.look_at = centre + robot.workspace.scale * FOCUS

    def _add_table(self, scene: Scene) -> None:
        workspace = scene.robot.workspace
        middle = (workspace.table_lower + workspace.table_upper) / 2
        centre = np.append(middle, scene.table_height - workspace.table_thickness / 2)
        size = np.append(workspace.table_upper - workspace.table_lower, workspace.table_thickness)
        self._nodes.add_box("/props/table", TABLE_COLOUR, size, position=centre)

    def _add_region(self, number: int, region: Region, table_height: float) -> None:
        colour = BLOCK_COLOURS[region.colour]
        boxes = [region.floor(table_height), *zip(*region.walls(table_height), strict=True)]
        for part, (pose, half_extents) in enumerate(boxes):
            _place(self._nodes.add_box(f"/props/region{number}_{part}", colour, 2 * half_extents), pose)

    def _add_block(self, scene: Scene, slot: int) -> viser.SceneNodeHandle:
        block = scene.blocks[slot]
        edge = scene.sizes[slot]
        box = self._nodes.add_box(f"/props/block{slot}", BLOCK_COLOURS.get(block.colour, WOOD), (edge,) * 3)
        for face, normal, printed in zip(FACES, FACE_NORMALS, prints(block, scene.glyph_faces), strict=True):
            if printed:
                picture = _glyph_picture(printed.character)
                turn = _facing_out(normal, FACE_NORMALS[FACES.index(printed.up)])
                centre = GLYPH_LIFT * edge * normal
                self._nodes.add_image(f"{box.name}/{face}", picture, edge, edge, wxyz=turn, position=centre)
        return box

    def clear(self) -> None:
        """Show nothing."""
        self._props.remove()
        self._props = self._nodes.add_frame("/props", show_axes=False)
        self._cameras = []
        self._robot_node.visible = False

    def set_up(self, take: Take) -> None:
        """Add the things of this take to a clear stage."""
        self._take = take
        scene = take.rollout.scene
        if scene.robot != self._robot:
            self._add_robot(scene.robot)
        self._robot_node.visible = True
        self._add_table(scene)
        for number, region in enumerate(scene.regions):
            self._add_region(number, region, scene.table_height)
        self._blocks = [self._add_block(scene, slot) for slot in range(len(scene.blocks))]
        self._target = self._nodes.add_icosphere("/props/target", TARGET_RADIUS, ImageColor.getrgb(TARGET_COLOUR)[:3])
        self._target.visible = bool(len(take.rollout.frames))
        for name, track in take.shot.cameras.items() if take.shot else ():
            _, focal_y, centre_x, centre_y = track.intrinsics.tolist()
            frustum = self._nodes.add_camera_frustum(
                f"/props/camera_{name}",
                fov=2 * np.arctan(centre_y / focal_y),
                aspect=centre_x / centre_y,
                scale=FRUSTUM_DEPTH,
                thickness=0.002,
                visible=self._shows_cameras,
            )
            self._cameras.append((frustum, track.poses))

    def show_cameras(self, shown: bool) -> None:
        self._shows_cameras = shown
        for frustum, _ in self._cameras:
            frustum.visible = shown

    def show(self, row: int) -> None:
        """Pose everything as in frame `row`, or as at the start if there are no frames."""
        rollout = self._take.rollout
        scene = rollout.scene
        frames = rollout.frames
        if len(frames):
            links = scene.robot.link_transforms(frames.arm[row], frames.fingers[row])
            block_poses = frames.block_poses[row]
            self._target.position = rollout.attempts[rollout.attempt_index[row]].target
        else:
            links = scene.robot.link_transforms(scene.arm, scene.fingers)
            block_poses = scene.poses
        for handle, pose in zip([*self._links, *self._blocks], [*transform_to_pose(links), *block_poses], strict=True):
            _place(handle, pose)
        for frustum, poses in self._cameras:
            _place(frustum, poses[row])
