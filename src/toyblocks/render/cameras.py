"""Cameras, fixed or on the wrist. A camera's axes are x right, y down, z ahead; pixel (0, 0) is the top left corner."""

from dataclasses import dataclass, field

import numpy as np

from toyblocks.poses import (
    axis_rotation,
    invert,
    pose_to_transform,
    quat_to_matrix,
    transform,
    transform_to_pose,
    without_jumps,
)
from toyblocks.render import lenses
from toyblocks.render.look.cameras import CameraLook
from toyblocks.render.shots import Track
from toyblocks.robots import Robot
from toyblocks.world.scene import Scene

#: An aimed wrist camera counts z up the hand, and the tool's z runs along the fingers.
_WRIST_TO_TOOL = np.diag([1.0, -1.0, -1.0, 1.0])
_FACING_BACK = np.array([[0.0, 0.0, -1.0], [1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])  # upright, looking along -x


def facing_back(azimuth: float, elevation: float, roll: float = 0.0) -> np.ndarray:
    """The rotation (3, 3) of a camera that looks at the origin from that direction, in degrees."""
    yaw, pitch, turn = np.radians([azimuth, elevation, roll])
    return axis_rotation(2, yaw) @ axis_rotation(1, -pitch) @ _FACING_BACK @ axis_rotation(2, turn)


def project(
    points: np.ndarray, poses: np.ndarray, intrinsics: np.ndarray, distortion: np.ndarray | None = None
) -> np.ndarray:
    """The pixels (..., 2) at which cameras see `points` (..., 3), as OpenCV's `projectPoints` gives them.

    The cameras have `poses` (..., 7), `intrinsics` (..., 4) and `distortion` (..., 5).
    """
    return lenses.points_to_pixels(lenses.in_camera_frame(points, poses), intrinsics, distortion)


def rays(
    pixels: np.ndarray, poses: np.ndarray, intrinsics: np.ndarray, distortion: np.ndarray | None = None
) -> np.ndarray:
    """The inverse of `project`: directions (..., 3) such that a pixel shows `poses[..., :3] + depth * direction`."""
    slopes = lenses.pixels_to_slopes(pixels, intrinsics, distortion)
    local = np.concatenate([slopes, np.ones_like(slopes[..., :1])], axis=-1)
    return (quat_to_matrix(poses[..., 3:]) @ local[..., None])[..., 0]


def _aimed(drawn: CameraLook, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The transform to its mount (4, 4), and the intrinsics (4,)."""
    rotation = facing_back(drawn.azimuth, drawn.elevation, drawn.roll)
    position = [drawn.x, drawn.y, drawn.z] - drawn.distance * rotation[:, 2]
    to_mount = transform(rotation, position)
    if drawn.mount == "wrist":
        to_mount = _WRIST_TO_TOOL @ to_mount
    focal = min(size) / 2 / np.tan(np.radians(drawn.fov) / 2)
    centre = np.multiply(size, [0.5 + drawn.shift_x, 0.5 + drawn.shift_y])
    return to_mount, np.array([focal, focal, *centre])


def _calibrated(drawn: CameraLook, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The same for a calibrated camera. Each axis is scaled on its own, as when its picture is resized."""
    pose = np.array(drawn.pose)
    pose[3:] /= np.linalg.norm(pose[3:])
    scales = np.array(size) / np.array(drawn.resolution)
    return pose_to_transform(pose), np.array(drawn.intrinsics) * np.tile(scales, 2)


@dataclass(frozen=True, eq=False)
class Camera:
    robot: Robot
    on_wrist: bool
    to_mount: np.ndarray  # (4, 4) camera to tool if it is on the wrist, else to base
    intrinsics: np.ndarray  # (4,) fx, fy, cx, cy
    size: tuple[int, int]  # width, height
    distortion: np.ndarray = field(default_factory=lenses.no_distortion)  # (5,) k1, k2, p1, p2, k3

    @classmethod
    def in_scene(cls, scene: Scene, drawn: CameraLook, size: tuple[int, int]) -> "Camera":
        """A drawn camera, for pictures of that width and height."""
        return cls.on_rig(scene.robot, scene.table_height, drawn, size)

    @classmethod
    def on_rig(cls, robot: Robot, table_height: float, drawn: CameraLook, size: tuple[int, int]) -> "Camera":
        """The same where there is no scene yet."""
        drawn = drawn.for_robot(robot)
        to_mount, intrinsics = _calibrated(drawn, size) if drawn.calibrated else _aimed(drawn, size)
        if drawn.mount == "table":
            to_mount[2, 3] += table_height
        return cls(robot, drawn.mount == "wrist", to_mount, intrinsics, size, np.array(drawn.distortion))

    def to_base(self, arm: np.ndarray) -> np.ndarray:
        """Camera to base (..., 4, 4) for joint angles (..., J)."""
        if self.on_wrist:
            return self.robot.tool_transform(arm) @ self.to_mount
        return np.broadcast_to(self.to_mount, (*arm.shape[:-1], 4, 4))

    def poses(self, arm: np.ndarray) -> np.ndarray:
        """The same as poses (..., 7)."""
        return transform_to_pose(self.to_base(arm))

    @property
    def matrix(self) -> np.ndarray:
        """(4, 4) from the camera's frame to (u z, v z, z, 1), for pixel (u, v) at depth z. It ignores distortion."""
        fx, fy, cx, cy = self.intrinsics
        return np.array([[fx, 0, cx, 0], [0, fy, cy, 0], [0, 0, 1, 0], [0, 0, 0, 1]])

    @property
    def focal_length(self) -> float:
        """In pixels: the geometric mean of fx and fy."""
        return float(np.sqrt(self.intrinsics[0] * self.intrinsics[1]))

    def project(self, points: np.ndarray, arm: np.ndarray) -> np.ndarray:
        """The pixels (..., 2) of `points` (..., 3) in the base frame, with the arm at `arm` (..., J)."""
        return project(points, self.poses(arm), self.intrinsics, self.distortion)

    def ray(self, pixel: np.ndarray, arm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The origin and the unit direction, each (..., 3) in the base frame, of what `pixel` (..., 2) shows."""
        poses = self.poses(arm)
        direction = rays(np.asarray(pixel, dtype=float), poses, self.intrinsics, self.distortion)
        return poses[..., :3], direction / np.linalg.norm(direction, axis=-1, keepdims=True)

    def track(self, arm: np.ndarray) -> Track:
        """What is recorded of the camera while the arm goes through `arm` (T, J)."""
        poses = without_jumps(self.poses(arm)).astype(np.float32)
        return Track(poses, self.intrinsics.astype(np.float32), distortion=self.distortion.astype(np.float32))


def pixels_of(points: np.ndarray, track: Track, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """For one point (T, 3) a frame: the column and row (T, 2) that show it, and whether (T,) it is in the picture."""
    local = lenses.in_camera_frame(points, track.poses.astype(float))
    slopes = local[:, :2] / local[:, 2:]
    pixels = np.floor(lenses.slopes_to_pixels(slopes, track.intrinsics, track.distortion))
    in_field = (local[:, 2] > 0) & lenses.within_field(slopes, track.distortion)
    inside = in_field & ((pixels >= 0) & (pixels < size)).all(axis=1)
    return np.where(inside[:, None], pixels, 0).astype(int), inside


def orbited(scene: Scene, drawn: CameraLook, size: tuple[int, int], degrees: float) -> CameraLook:
    """A drawn camera carried round the vertical through the workspace's centre, or on the wrist round the tool's z."""
    camera = Camera.in_scene(scene, drawn, size)
    pivot = np.zeros(3) if camera.on_wrist else np.append(scene.robot.workspace.centre, 0.0)
    to_pivot = transform(np.eye(3), pivot)
    turn = transform(axis_rotation(2, np.radians(degrees)), np.zeros(3))
    pose = transform_to_pose(to_pivot @ turn @ invert(to_pivot) @ camera.to_mount)
    return CameraLook(
        mount="wrist" if camera.on_wrist else "base",
        pose=pose.tolist(),
        intrinsics=camera.intrinsics.tolist(),
        resolution=size,
        distortion=drawn.distortion,
    )
