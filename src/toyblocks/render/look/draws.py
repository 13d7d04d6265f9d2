"""Drawing one episode's look from the ranges and choices of a look."""

import numpy as np

from toyblocks.keys import Key, keyed_rng
from toyblocks.poses import invert
from toyblocks.render.cameras import Camera
from toyblocks.render.look.schema import CameraLook, FillLight, Look
from toyblocks.render.look.values import draw_values
from toyblocks.robots.table import TABLE_LOWER, TABLE_UPPER, WORKSPACE_CENTRE
from toyblocks.world.scene import Scene

CAMERA_DRAWS = 48  # before the camera is turned and moved instead
LEGIBLE = 12 / 224 / 0.04  # of the picture's shorter side per metre at the workspace's centre: 12 pixels to 4 cm
BLOCK_RADIUS = 0.87  # of its edge: half the diagonal, so that the whole block shows however it is turned


def _spheres(scene: Scene, block_poses: np.ndarray) -> np.ndarray:
    """(M, 4) centres and radii of the places that blocks visit, on or over the table."""
    radii = np.broadcast_to(BLOCK_RADIUS * scene.sizes[:, None], (*block_poses.shape[:-1], 1))
    spheres = np.concatenate([block_poses[..., :3], radii], axis=-1)
    moved = np.diff(spheres.round(3), axis=0, prepend=np.inf).any(axis=-1)
    over = ((spheres[..., :2] > TABLE_LOWER) & (spheres[..., :2] < TABLE_UPPER)).all(axis=-1)
    return spheres[moved & over]


def _overhang(camera: Camera, spheres: np.ndarray) -> np.ndarray:
    """(4,) how far back (m) the camera must go to bring the spheres inside its right, lower, left and upper edges."""
    to_camera = invert(camera.to_mount)
    local = spheres[:, :3] @ to_camera[:3, :3].T + to_camera[:3, 3]
    centre = camera.intrinsics[2:]
    slopes = np.concatenate([camera.size - centre, centre]) / camera.intrinsics[0]
    sideways = np.hstack([local[:, :2], -local[:, :2]]) + spheres[:, 3:] * np.hypot(1, slopes)
    return (sideways / slopes - local[:, 2:]).max(axis=0, initial=-1.0)


def _scale(camera: Camera, table_height: float) -> float:
    """How large things at the workspace's centre look, as a multiple of LEGIBLE."""
    depth = (invert(camera.to_mount) @ [*WORKSPACE_CENTRE, table_height, 1])[2]
    return float(camera.intrinsics[0] / min(camera.size) / depth / LEGIBLE)


def _reframed(drawn: CameraLook, size: tuple[int, int], height: float, spheres: np.ndarray) -> CameraLook:
    """The camera with the same direction and lens, centred on the spheres and no nearer than shows them all."""
    for _ in range(3):  # once is exact unless the principal point is off centre
        camera = Camera.from_look(drawn, size, height)
        overhang = _overhang(camera, spheres)
        slide = (overhang[:2] - overhang[2:]) / 2 * np.divide(size, 2 * camera.intrinsics[0])
        x, y, z = ([drawn.x, drawn.y, drawn.z] + camera.to_mount[:3, :2] @ slide).tolist()
        drawn = drawn.model_copy(update={"x": x, "y": y, "z": z})
    back = max(float(_overhang(Camera.from_look(drawn, size, height), spheres).max()), 0.0)
    return drawn.model_copy(update={"distance": drawn.distance + back})


def _draw_camera(look: CameraLook, key: Key, size: tuple[int, int], height: float, spheres: np.ndarray) -> CameraLook:
    rng = keyed_rng(*key)
    if not look.keep_in_view or look.mount == "wrist":
        return draw_values(look, rng)
    look = look.model_copy(update={"keep_in_view": False})  # a drawn camera is final
    fitting, others = [], []
    for _ in range(CAMERA_DRAWS):
        drawn = draw_values(look, rng)
        camera = Camera.from_look(drawn, size, height)
        if _overhang(camera, spheres).max() > 0:
            others.append(drawn)
        elif _scale(camera, height) >= 1:
            return drawn
        else:
            fitting.append(drawn)
        if drawn == look:
            break
    if not others:  # the look itself asks for a distant camera
        return fitting[0]
    best = []
    for drawn in others:
        moved = _reframed(drawn, size, height, spheres)
        best.append((_scale(Camera.from_look(moved, size, height), height), moved))
        if best[-1][0] >= 1:
            break
    return max(best, key=lambda entry: entry[0])[1]


def _draw_lights[Light: FillLight](entries: tuple[Light, ...], key: Key) -> tuple[Light, ...]:
    rng, lights = keyed_rng(*key), []
    for entry in entries:
        count = draw_values(entry, rng).count
        for drawn in [draw_values(entry, rng) for _ in range(count)]:
            lights.append(drawn.model_copy(update={"count": 1, "strength": drawn.strength / count}))
    return tuple(lights)


def draw_look(look: Look, key: Key, scene: Scene, block_poses: np.ndarray, size: tuple[int, int]) -> Look:
    """The look with every value fixed. Cameras that `keep_in_view` show the blocks at all `block_poses` (T, N, 7).

    Each section has random numbers of its own, so editing one leaves the draws of the others as they were.
    """
    sections = ("environment", "table", "blocks", "sensor")
    drawn = {name: draw_values(getattr(look, name), keyed_rng(*key, name)) for name in sections}
    drawn |= {name: _draw_lights(getattr(look, name), (*key, name)) for name in ("key_lights", "fill_lights")}
    spheres = _spheres(scene, block_poses)
    drawn["cameras"] = {
        name: _draw_camera(camera, (*key, "camera", name), size, scene.table_height, spheres)
        for name, camera in look.cameras.items()
    }
    return look.model_copy(update=drawn)
