"""Whether a fixed camera keeps an episode's blocks and regions in its picture, and how to move it so that it does."""

import numpy as np

from toyblocks.poses import invert
from toyblocks.render.cameras import Camera, pixels_of
from toyblocks.render.look.cameras import CameraLook
from toyblocks.world.scene import Scene

#: Of the picture's shorter side per metre, at the centre of a workspace of scale 1: 12 pixels in 224 to 4 cm.
LEGIBLE = 12 / 224 / 0.04
BLOCK_RADIUS = 0.87  # of its edge: half the diagonal, so that the whole block shows however it is turned
PLACE_DECIMALS = 3  # a block that has moved by less than a millimetre is in the same place
CENTRING_ROUNDS = 3  # one is exact unless the principal point is off centre


def _visited_spheres(scene: Scene, block_poses: np.ndarray) -> np.ndarray:
    """(M, 4) centres and radii of the places that blocks visit, on or over the table."""
    workspace = scene.robot.workspace
    radii = np.broadcast_to(BLOCK_RADIUS * scene.sizes[:, None], (*block_poses.shape[:-1], 1))
    spheres = np.concatenate([block_poses[..., :3], radii], axis=-1)
    has_moved = np.diff(spheres.round(PLACE_DECIMALS), axis=0, prepend=np.inf).any(axis=-1)
    places = spheres[..., :2]
    is_over_table = ((places > workspace.table_lower) & (places < workspace.table_upper)).all(axis=-1)
    return spheres[has_moved & is_over_table]


def _region_corners(scene: Scene) -> np.ndarray:
    """(M, 4) the same for the corners of zones and bins, which a task may name before any block is in them."""
    spheres = np.zeros((0, 4))
    for region in scene.regions:
        corners = region.to_base(np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) * region.size / 2)
        height_and_radius = np.tile([scene.table_height, region.wall_height], (len(corners), 1))
        spheres = np.vstack([spheres, np.hstack([corners, height_and_radius])])
    return spheres


class Framing:
    """Judges drawn cameras for blocks that go through `block_poses` (T, N, 7), in pictures of that `size`."""

    def __init__(self, scene: Scene, block_poses: np.ndarray, size: tuple[int, int]) -> None:
        self._scene = scene
        self._size = size
        self._spheres = np.vstack([_visited_spheres(scene, block_poses), _region_corners(scene)])

    def _camera(self, drawn: CameraLook) -> Camera:
        return Camera.in_scene(self._scene, drawn, self._size)

    def _overhang(self, camera: Camera) -> np.ndarray:
        """(4,) how far back (m) the camera must go to bring all inside its right, lower, left and upper edges."""
        to_camera = invert(camera.to_mount)
        centres = self._spheres[:, :3] @ to_camera[:3, :3].T + to_camera[:3, 3]
        radii = self._spheres[:, 3:]
        principal_point = camera.intrinsics[2:]
        slopes = np.concatenate([camera.size - principal_point, principal_point]) / camera.focal_length
        sideways = np.hstack([centres[:, :2], -centres[:, :2]]) + radii * np.hypot(1, slopes)
        return (sideways / slopes - centres[:, 2:]).max(axis=0, initial=-1.0)

    def share_shown(self, drawn: CameraLook) -> float:
        """The share of the blocks' places that are wholly in the picture, through any lens."""
        camera = self._camera(drawn)
        right, down = camera.to_mount[:3, :2].T
        rims = self._spheres[:, None, :3] + self._spheres[:, None, 3:] * np.array([right, down, -right, -down])
        _, inside = pixels_of(rims.reshape(-1, 3), camera.track(self._scene.arm[None]), self._size)
        return float(inside.reshape(rims.shape[:2]).all(axis=1).mean()) if len(rims) else 1.0

    def shows_all(self, drawn: CameraLook) -> bool:
        """For a camera without distortion."""
        return bool(self._overhang(self._camera(drawn)).max() <= 0)

    def legibility(self, drawn: CameraLook) -> float:
        """How large things at the workspace's centre look. From 1 on, a block's glyph can be read."""
        camera = self._camera(drawn)
        workspace = self._scene.robot.workspace
        depth = (invert(camera.to_mount) @ [*workspace.centre, self._scene.table_height, 1])[2]
        return float(camera.focal_length / min(camera.size) / depth / LEGIBLE * workspace.scale)

    def reframed(self, drawn: CameraLook) -> CameraLook:
        """The camera with the same direction and lens, centred on the blocks and no nearer than shows them all."""
        for _ in range(CENTRING_ROUNDS):
            camera = self._camera(drawn)
            overhang = self._overhang(camera)
            imbalance = (overhang[:2] - overhang[2:]) / 2
            slide = imbalance * np.divide(self._size, 2 * camera.focal_length)
            x, y, z = ([drawn.x, drawn.y, drawn.z] + camera.to_mount[:3, :2] @ slide).tolist()
            drawn = drawn.model_copy(update={"x": x, "y": y, "z": z})
        further = max(float(self._overhang(self._camera(drawn)).max()), 0.0)
        return drawn.model_copy(update={"distance": drawn.distance + further})
