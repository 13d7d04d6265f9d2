"""Pinhole cameras, fixed or on the wrist. A camera's axes are x right, y down, z ahead."""

from dataclasses import dataclass

import numpy as np

from toyblocks.poses import axis_rotation, quat_to_matrix, transform, transform_to_pose, without_jumps
from toyblocks.render.look.schema import CameraLook
from toyblocks.render.shots import Track
from toyblocks.robots.panda import tool_transform

_WRIST_TO_TOOL = np.diag([1.0, -1.0, -1.0, 1.0])
_FACING_BACK = np.array([[0.0, 0.0, -1.0], [1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])  # upright, looking along -x


def facing_back(azimuth: float, elevation: float, roll: float = 0.0) -> np.ndarray:
    """The rotation (3, 3) of a camera that looks at the origin from that direction, in degrees."""
    yaw, pitch, turn = np.radians([azimuth, elevation, roll])
    return axis_rotation(2, yaw) @ axis_rotation(1, -pitch) @ _FACING_BACK @ axis_rotation(2, turn)


def project(points: np.ndarray, poses: np.ndarray, intrinsics: np.ndarray) -> np.ndarray:
    """The pixels (..., 2) at which cameras with `poses` (..., 7) and `intrinsics` (..., 4) see `points` (..., 3)."""
    local = ((points - poses[..., :3])[..., None, :] @ quat_to_matrix(poses[..., 3:]))[..., 0, :]
    return local[..., :2] / local[..., 2:] * intrinsics[..., :2] + intrinsics[..., 2:]


@dataclass(frozen=True, eq=False)
class Camera:
    on_wrist: bool
    to_mount: np.ndarray  # (4, 4) camera to tool if it is on the wrist, else to base
    intrinsics: np.ndarray  # (4,) fx, fy, cx, cy
    size: tuple[int, int]  # width, height

    @classmethod
    def from_look(cls, drawn: CameraLook, size: tuple[int, int], table_height: float) -> "Camera":
        rotation = facing_back(drawn.azimuth, drawn.elevation, drawn.roll)
        placed = transform(rotation, [drawn.x, drawn.y, drawn.z] - drawn.distance * rotation[:, 2])
        on_wrist = drawn.mount == "wrist"
        mount = _WRIST_TO_TOOL if on_wrist else transform(np.eye(3), [0, 0, table_height])
        focal = min(size) / 2 / np.tan(np.radians(drawn.fov) / 2)
        centre = np.multiply(size, [0.5 + drawn.shift_x, 0.5 + drawn.shift_y])
        return cls(on_wrist, mount @ placed, np.array([focal, focal, *centre]), size)

    def to_base(self, arm: np.ndarray) -> np.ndarray:
        """Camera to base (..., 4, 4) for joint angles (..., 7)."""
        if self.on_wrist:
            return tool_transform(arm) @ self.to_mount
        return np.broadcast_to(self.to_mount, (*arm.shape[:-1], 4, 4))

    @property
    def matrix(self) -> np.ndarray:
        """(4, 4) from the camera's frame to (u z, v z, z, 1), for pixel (u, v) at depth z."""
        fx, fy, cx, cy = self.intrinsics
        return np.array([[fx, 0, cx, 0], [0, fy, cy, 0], [0, 0, 1, 0], [0, 0, 0, 1]])

    def track(self, arm: np.ndarray) -> Track:
        """What is recorded of the camera while the arm goes through `arm` (T, 7)."""
        poses = without_jumps(transform_to_pose(self.to_base(arm)))
        return Track(poses.astype(np.float32), self.intrinsics.astype(np.float32))


def pixels_of(points: np.ndarray, track: Track, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """For one point (T, 3) a frame: the column and row (T, 2) that show it, and whether (T,) it is in the picture."""
    poses = track.poses.astype(float)
    pixels = np.floor(project(points, poses, track.intrinsics))
    ahead = ((points - poses[:, :3]) * quat_to_matrix(poses[:, 3:])[:, :, 2]).sum(axis=1) > 0
    inside = ahead & ((pixels >= 0) & (pixels < size)).all(axis=1)
    return np.where(inside[:, None], pixels, 0).astype(int), inside
