import mujoco
import numpy as np
import pytest

from toyblocks.poses import quat_to_matrix, transform_to_pose
from toyblocks.render import shots
from toyblocks.render.assets.meshes import full_meshes
from toyblocks.render.look.schema import Look
from toyblocks.render.renderer import Renderer
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.scene import Scene


@pytest.fixture
def make_scene():
    """A scene of 4 cm blocks from name -> (x, y, z) or a whole pose."""

    def make(places, **values):
        poses = np.array([[*place, 1, 0, 0, 0][:7] for place in places.values()], dtype=float)
        return Scene(blocks_from_names(list(places)), np.full(len(places), 0.04), poses, **values)

    return make


@pytest.fixture
def shoot():
    """The picture (as integers), depth and mask of a scene in one draw of a look given as plain values."""

    def render(scene, look=None, size=(224, 224), camera="front", draw=0):
        renderer = Renderer(scene, Look.model_validate(look or {}).draw(scene, draw, size), [camera], size)
        picture = renderer.render(scene.arm, scene.fingers, scene.poses)[camera]
        return picture.astype(int), *renderer.views[camera].labels()

    return render


def _model_of(scene):
    """The unsimplified robot, sharp boxes and the table's top in MuJoCo, and each geom's value in a mask."""
    spec = mujoco.MjSpec()
    instances = []

    def add(instance, pose, **shape):
        spec.worldbody.add_geom(pos=pose[:3], quat=pose[3:], contype=0, conaffinity=0, **shape)
        instances.append(instance)

    def add_box(instance, pose, half):
        add(instance, pose, type=mujoco.mjtGeom.mjGEOM_BOX, size=half)

    links = transform_to_pose(scene.robot.link_transforms(scene.arm, scene.fingers))
    for index, (mesh, pose) in enumerate(zip(full_meshes(scene.robot), links, strict=True)):
        if len(mesh.faces):
            spec.add_mesh(name=str(index), uservert=mesh.vertices.ravel(), userface=mesh.faces.ravel())
            add(shots.ROBOT, pose, type=mujoco.mjtGeom.mjGEOM_MESH, meshname=str(index))
    for slot, (edge, pose) in enumerate(zip(scene.sizes, scene.poses, strict=True)):
        add_box(shots.FIRST_BLOCK + slot, pose, [edge / 2] * 3)
    for index, region in enumerate(scene.regions):
        for pose, half in [region.floor(scene.table_height), *zip(*region.walls(scene.table_height), strict=True)]:
            add_box(shots.FIRST_REGION + index, pose, half)
    lower = scene.robot.workspace.table_lower
    upper = scene.robot.workspace.table_upper
    depth = scene.robot.workspace.table_thickness / 2
    add_box(shots.TABLE, [*(lower + upper) / 2, scene.table_height - depth, 1, 0, 0, 0], [*(upper - lower) / 2, depth])
    return spec.compile(), instances


@pytest.fixture(scope="session")
def ray_cast():
    """Depth and mask by MuJoCo, for a camera at `pose` (7,) whose pixels look along `slopes` (H, W, 2). No stand."""

    def cast(scene, pose, slopes):
        model, instances = _model_of(scene)
        data = mujoco.MjData(model)
        mujoco.mj_forward(model, data)
        eye = np.array(pose[:3], dtype=float)
        rotation = quat_to_matrix(np.array(pose[3:], dtype=float))
        depth = np.zeros(slopes.shape[:2])
        mask = np.full(slopes.shape[:2], shots.BACKDROP)
        geom = np.zeros(1, dtype=np.int32)
        for pixel in np.ndindex(depth.shape):
            ray = rotation @ [*slopes[pixel], 1]
            length = np.linalg.norm(ray)
            distance = mujoco.mj_ray(model, data, eye, ray / length, None, 1, -1, geom)
            if distance >= 0:
                depth[pixel] = distance / length
                mask[pixel] = instances[geom[0]]
        return depth, mask

    return cast


@pytest.fixture(scope="session")
def pinhole_slopes():
    """(H, W, 2) for the centres of a camera's pixels."""

    def slopes(camera):
        fx, fy, cx, cy = camera.intrinsics
        columns, rows = np.meshgrid(*(np.arange(side) + 0.5 for side in camera.size))
        return np.dstack([(columns - cx) / fx, (rows - cy) / fy])

    return slopes
