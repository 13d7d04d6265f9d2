"""Drawing one episode's look from the ranges and choices of a look."""

import numpy as np

from toyblocks.keys import Key, keyed_rng
from toyblocks.poses import matrix_to_quat, quat_to_matrix, rotation_matrix
from toyblocks.render.look.cameras import CameraLook, Variation
from toyblocks.render.look.framing import Framing
from toyblocks.render.look.schema import LIGHT_SECTIONS, SINGLE_SECTIONS, FillLight, Look
from toyblocks.render.look.values import draw_values
from toyblocks.world.scene import Scene

CAMERA_DRAWS = 48  # before the camera is turned and moved instead


def _varied_intrinsics(camera: CameraLook, rng: np.random.Generator) -> tuple[float, ...]:
    widening = camera.vary.fov * rng.uniform(-1, 1)
    shift = camera.vary.centre * rng.uniform(-1, 1, 2)
    return camera.varied_intrinsics(widening, shift)


def _varied_pose(camera: CameraLook, rng: np.random.Generator) -> tuple[float, ...]:
    pose = np.array(camera.pose)
    position = pose[:3] + camera.vary.position * rng.uniform(-1, 1, 3)
    rotation = quat_to_matrix(pose[3:] / np.linalg.norm(pose[3:]))
    turn = rotation_matrix(np.radians(camera.vary.angle) * rng.uniform(-1, 1, 3))
    return (*position.tolist(), *matrix_to_quat(rotation @ turn).tolist())


def _draw_calibrated(camera: CameraLook, rng: np.random.Generator, framing: Framing) -> CameraLook:
    """With `keep_in_view`, the first draw that shows all blocks, or else the one that shows most."""
    final = camera.model_copy(update={"vary": Variation(), "keep_in_view": False})
    if camera.vary == Variation():
        return final
    draws = []
    for _ in range(CAMERA_DRAWS):
        varied = {"pose": _varied_pose(camera, rng), "intrinsics": _varied_intrinsics(camera, rng)}
        draws.append(final.model_copy(update=varied))
        if not camera.keep_in_view or camera.mount == "wrist" or framing.share_shown(draws[-1]) == 1:
            return draws[-1]
    return max(draws, key=framing.share_shown)


def _draw_in_view(camera: CameraLook, rng: np.random.Generator, framing: Framing) -> CameraLook:
    """The first draw that shows all blocks legibly. Failing that, the one that does best once it is moved."""
    camera = camera.model_copy(update={"keep_in_view": False})  # a drawn camera is final
    too_far = []
    cutting_off = []
    for _ in range(CAMERA_DRAWS):
        drawn = draw_values(camera, rng)
        if not framing.shows_all(drawn):
            cutting_off.append(drawn)
        elif framing.legibility(drawn) >= 1:
            return drawn
        else:
            too_far.append(drawn)
        if drawn == camera:  # it has no ranges
            break
    if not cutting_off:  # the look itself asks for a distant camera
        return too_far[0]
    moved = []
    for drawn in cutting_off:
        moved.append(framing.reframed(drawn))
        if framing.legibility(moved[-1]) >= 1:
            return moved[-1]
    return max(moved, key=framing.legibility)


def _draw_camera(camera: CameraLook, rng: np.random.Generator, framing: Framing) -> CameraLook:
    if camera.calibrated:
        return _draw_calibrated(camera, rng, framing)
    if camera.keep_in_view and camera.mount != "wrist":
        return _draw_in_view(camera, rng, framing)
    return draw_values(camera, rng)


def _draw_lights[Light: FillLight](entries: tuple[Light, ...], rng: np.random.Generator) -> tuple[Light, ...]:
    """An entry becomes `count` single lights, which share its strength."""
    lights = []
    for entry in entries:
        count = draw_values(entry, rng).count
        for _ in range(count):
            drawn = draw_values(entry, rng)
            lights.append(drawn.model_copy(update={"count": 1, "strength": drawn.strength / count}))
    return tuple(lights)


def draw_look(look: Look, key: Key, scene: Scene, block_poses: np.ndarray, size: tuple[int, int]) -> Look:
    """The look with every value fixed. Cameras that `keep_in_view` show the blocks at all `block_poses` (T, N, 7).

    Each section has random numbers of its own, so editing one leaves the draws of the others as they were.
    """
    drawn = {name: draw_values(getattr(look, name), keyed_rng(*key, name)) for name in SINGLE_SECTIONS}
    drawn |= {name: _draw_lights(getattr(look, name), keyed_rng(*key, name)) for name in LIGHT_SECTIONS}
    framing = Framing(scene, block_poses, size)
    drawn["cameras"] = {
        name: _draw_camera(camera.for_robot(scene.robot), keyed_rng(*key, "camera", name), framing)
        for name, camera in look.cameras.items()
    }
    return look.model_copy(update=drawn)
