"""What is checked of a look before any job runs: that its files can be read, and that its cameras see the table."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from toyblocks.errors import InputError
from toyblocks.poses import invert, pose_to_transform, quat_to_matrix, transform, transform_to_pose
from toyblocks.render import lenses
from toyblocks.render.assets.pictures import read_texture
from toyblocks.render.assets.sky.hdris import read_hdri
from toyblocks.render.cameras import Camera, pixels_of, rays
from toyblocks.render.look.cameras import CameraLook
from toyblocks.render.look.schema import Look
from toyblocks.robots import Robot
from toyblocks.storage.digests import file_stamp
from toyblocks.storage.files import cache_folder

READER_VERSION = 2  # raised when a reader refuses more, so that files which passed are read again
PROBES = 24  # along each side of the grids of pixels, and of places on the table, that are tried

#: Other conventions for a camera's axes, as rotations from ours to theirs.
OTHER_AXES = {
    "x right, y up, z back, as in OpenGL, MuJoCo and Blender": np.diag([1.0, -1.0, -1.0]),
    "x ahead, y left, z up, as in ROS's camera_link and SAPIEN": np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]]),
}


def _check_file(path: Path, read: Callable[[Path], np.ndarray]) -> None:
    """One that passed is not read again until it changes."""
    stamp = file_stamp(path) if path.exists() else ""
    passed = cache_folder() / "checked" / f"{read.__name__}-{READER_VERSION}-{stamp}"
    if not passed.exists():
        read(path)
        with suppress(OSError):
            passed.parent.mkdir(parents=True, exist_ok=True)
            passed.touch()


def check_files(look: Look) -> None:
    """Raise InputError for the first of the look's HDRIs and pictures that can't be used."""
    for path in look.hdri_files():
        _check_file(path, read_hdri)
    for path in look.table_files():
        _check_file(path, read_texture)


def _camera(robot: Robot, calibration: CameraLook, table_height: float) -> Camera:
    assert calibration.resolution
    return Camera.on_rig(robot, table_height, calibration, calibration.resolution)


def _sees_table(camera: Camera, table_height: float) -> bool:
    """Whether any of its rays meets the table's top from above, with the arm at home."""
    workspace = camera.robot.workspace
    pose = camera.poses(camera.robot.arm.home)
    directions = rays(lenses.pixel_grid(camera.size, PROBES, PROBES), pose, camera.intrinsics, camera.distortion)
    falling = directions[directions[..., 2] < 0]
    height = pose[2] - table_height
    places = pose[:2] - height * falling[:, :2] / falling[:, 2:]
    on_top = ((places > workspace.table_lower) & (places < workspace.table_upper)).all(axis=1)
    return bool(height > 0 and on_top.any())


def _share_of_workspace(camera: Camera, table_height: float) -> float:
    """How much of the part of the table that blocks lie on is in its picture, with the arm at home."""
    workspace = camera.robot.workspace
    shares = lenses.pixel_grid((1, 1), PROBES, PROBES).reshape(-1, 2)
    places = workspace.lower + shares * (workspace.upper - workspace.lower)
    points = np.column_stack([places, np.full(len(places), table_height)])
    track = camera.track(camera.robot.arm.home[None])
    is_above = track.poses[0, 2] > table_height
    return float(is_above * pixels_of(points, track, camera.size)[1].mean())


def _other_readings(pose: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """What the seven numbers may have meant, and that as our pose (7,)."""
    quaternion = pose[3:] / np.linalg.norm(pose[3:])
    given = pose_to_transform(np.append(pose[:3], quaternion))
    for axes, rotation in OTHER_AXES.items():
        yield f"its axes are {axes}", transform_to_pose(given @ transform(rotation, np.zeros(3)))
    scalar_last = transform(quat_to_matrix(np.roll(quaternion, 1)), pose[:3])
    yield "its quaternion is x, y, z, w, as in ROS and SciPy", transform_to_pose(scalar_last)
    yield "it maps from the mount to the camera, as OpenCV's extrinsics do", transform_to_pose(invert(given))


def _advice(robot: Robot, calibration: CameraLook, table_height: float) -> str:
    """A sentence for each reading of the pose that shows the workspace, the best first."""
    guesses = []
    for meaning, pose in _other_readings(np.array(calibration.pose)):
        camera = _camera(robot, calibration.model_copy(update={"pose": tuple(pose)}), table_height)
        if share := _share_of_workspace(camera, table_height):
            numbers = ", ".join(f"{value + 0.0:g}" for value in pose.round(6))
            guesses.append((share, f" If {meaning}, write `pose: [{numbers}]`."))
    return "".join(sentence for _, sentence in sorted(guesses, reverse=True))


def check_cameras(look: Look, names: Iterable[str], robot: Robot, table_height: float | None = None) -> None:
    """Raise InputError if one of these cameras is calibrated, and can't see where the robot works.

    The table is by default at the middle of the robot's range.
    """
    if table_height is None:
        table_height = float(np.mean(robot.workspace.table_height))
    for name in names:
        calibration = look.cameras[name]
        if not calibration.calibrated:
            continue
        camera = _camera(robot, calibration, table_height)
        sees_blocks = _share_of_workspace(camera, table_height) > 0
        sees_table = sees_blocks or _sees_table(camera, table_height)
        if sees_blocks or (sees_table and camera.on_wrist):
            continue
        fault = "sees the table, but none of the part that blocks lie on" if sees_table else "sees no table"
        mount = "tool" if camera.on_wrist else "robot's base"
        raise InputError(
            f"the camera '{name}' {fault}{' with the arm at home' * camera.on_wrist}. "
            f"Its `pose` should map from the camera to the {mount}, with x right, y down and z ahead, "
            f"and a quaternion w, x, y, z.{_advice(robot, calibration, table_height)}"
        )
