"""The baseline for rendering: MuJoCo Warp's ray tracer on the same scene, with the robot's meshes and shadows."""

from collections.abc import Sequence

import mujoco
import mujoco_warp
import numpy as np

from toyblocks.kernels import wp
from toyblocks.poses import pose_to_transform, transform_to_pose
from toyblocks.render.assets.geometry import table_corners
from toyblocks.render.cameras import Camera, facing_back
from toyblocks.render.look.schema import Look
from toyblocks.render.raster.dressing import BLOCK_COLOURS, PAINTED
from toyblocks.world.scene import Scene

_TO_OPENGL = np.diag([1, -1, -1])  # MuJoCo's cameras look along -z, with y up


def _model(scene: Scene, look: Look, camera: Camera, links: Sequence[np.ndarray]) -> mujoco.MjModel:
    """Geoms in the order links, blocks, table. Only the first key light is there, and no other."""
    spec = mujoco.MjSpec()
    world = spec.worldbody
    box = mujoco.mjtGeom.mjGEOM_BOX
    still = {"contype": 0, "conaffinity": 0}
    for index, corners in enumerate(links):
        vertices, faces = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
        shell = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # it need not be closed
        spec.add_mesh(name=str(index), uservert=vertices.ravel(), userface=faces.ravel(), inertia=shell)
        world.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=str(index), rgba=[0.9, 0.9, 0.9, 1], **still)
    for block, size in zip(scene.blocks, scene.sizes, strict=True):
        rgba = np.divide([*BLOCK_COLOURS.get(block.colour, PAINTED), 255], 255)
        world.add_geom(type=box, size=[size / 2] * 3, rgba=rgba, **still)
    lower, upper = table_corners(scene)
    world.add_geom(type=box, size=(upper - lower) / 2, pos=(upper + lower) / 2, rgba=[0.7, 0.5, 0.3, 1], **still)
    for light in look.key_lights[:1]:
        direction = facing_back(light.azimuth, light.elevation)[:, 2]
        world.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=direction, castshadow=True)
    _, height = camera.size
    _, focal_length, *_ = camera.intrinsics
    world.add_camera(fovy=np.degrees(2 * np.arctan(height / 2 / focal_length)))
    return spec.compile()


class RayTracer:
    """One camera on the CPU, at one ray a pixel. Poses are written straight into its arrays: no physics runs.

    `links` holds the triangles (F, 3, 3) of each of the robot's links.
    """

    def __init__(self, scene: Scene, look: Look, camera: Camera, links: Sequence[np.ndarray]) -> None:
        self._links = [index for index, corners in enumerate(links) if len(corners)]
        model = _model(scene, look, camera, [links[index] for index in self._links])
        data = mujoco.MjData(model)
        mujoco.mj_forward(model, data)
        # MuJoCo centres each mesh on its own axes of inertia; this is the way back to the link's frame.
        self._offsets = pose_to_transform(np.hstack([model.geom_pos, model.geom_quat]))[:-1]
        self._camera = camera
        self._robot = scene.robot
        with wp.ScopedDevice("cpu"):
            self._model = mujoco_warp.put_model(model)
            self._data = mujoco_warp.put_data(model, data)
            self._context = mujoco_warp.create_render_context(
                model, cam_res=camera.size, render_rgb=True, use_shadows=True
            )

    def pose(self, arm: np.ndarray, fingers: np.ndarray, block_poses: np.ndarray) -> None:
        links = self._robot.link_transforms(arm, fingers)[self._links]
        bodies = np.concatenate([links, pose_to_transform(block_poses)])
        poses = transform_to_pose(bodies @ self._offsets)
        self._data.geom_xpos.numpy()[0, :-1] = poses[:, :3]
        self._data.geom_xquat.numpy()[0, :-1] = poses[:, 3:]
        camera = self._camera.to_base(arm)
        self._data.cam_xpos.numpy()[0, 0] = camera[:3, 3]
        self._data.cam_xmat.numpy()[0, 0] = camera[:3, :3] @ _TO_OPENGL

    def render(self) -> np.ndarray:
        """The picture (H, W, 3) uint8."""
        with wp.ScopedDevice("cpu"):
            mujoco_warp.refit_bvh(self._model, self._data, self._context)
            mujoco_warp.render(self._model, self._data, self._context)
        width, height = self._camera.size
        blue_green_red_alpha = self._context.rgb_data.numpy().view(np.uint8).reshape(height, width, 4)
        return blue_green_red_alpha[..., 2::-1]
