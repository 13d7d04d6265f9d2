"""Rigid poses in NumPy. A pose is (..., 7): position in metres, then a quaternion w x y z."""

import numpy as np
from numpy.typing import ArrayLike

# A rotation matrix is linear in the outer product of its quaternion: one matmul serves any batch.
_PRODUCTS = {
    (0, 0): "+ww +xx -yy -zz", (0, 1): "+xy +xy -wz -wz", (0, 2): "+xz +xz +wy +wy",
    (1, 0): "+xy +xy +wz +wz", (1, 1): "+ww -xx +yy -zz", (1, 2): "+yz +yz -wx -wx",
    (2, 0): "+xz +xz -wy -wy", (2, 1): "+yz +yz +wx +wx", (2, 2): "+ww -xx -yy +zz",
}  # fmt: skip


def _outer_to_matrix() -> np.ndarray:
    """(16, 9) from a quaternion's flattened outer product to its flattened rotation matrix."""
    table = np.zeros((4, 4, 3, 3))
    for (row, column), terms in _PRODUCTS.items():
        for term in terms.split():
            first, second = ("wxyz".index(letter) for letter in term[1:])
            table[first, second, row, column] += 1 if term[0] == "+" else -1
    return ((table + table.transpose(1, 0, 2, 3)) / 2).reshape(16, 9)


_OUTER_TO_MATRIX = _outer_to_matrix()


def quat_to_matrix(quat: np.ndarray) -> np.ndarray:
    """Unit quaternions (..., 4) as rotation matrices (..., 3, 3)."""
    outer = (quat[..., :, None] * quat[..., None, :]).reshape(*quat.shape[:-1], 16)
    return (outer @ _OUTER_TO_MATRIX).reshape(*quat.shape[:-1], 3, 3)


def matrix_to_quat(matrix: np.ndarray) -> np.ndarray:
    """Rotation matrices (..., 3, 3) as unit quaternions (..., 4) whose largest component is positive."""
    batch = matrix.shape[:-2]
    # Every row of the outer product is a multiple of the quaternion, and the one with the largest is the most exact.
    outer = (matrix.reshape(*batch, 9) @ _OUTER_TO_MATRIX.T).reshape(*batch, 4, 4) + np.eye(4)
    best = np.argmax(np.diagonal(outer, axis1=-2, axis2=-1), axis=-1)
    quat = np.take_along_axis(outer, best[..., None, None], axis=-2)[..., 0, :]
    return quat / np.linalg.norm(quat, axis=-1, keepdims=True)


def rotation_vector(matrix: np.ndarray) -> np.ndarray:
    """(..., 3) for rotations (..., 3, 3). SciPy's is too slow to call on every tick."""
    quat = matrix_to_quat(matrix)
    quat *= np.where(quat[..., :1] < 0, -1, 1)
    half = np.arctan2(np.linalg.norm(quat[..., 1:], axis=-1, keepdims=True), quat[..., :1])
    return 2 * quat[..., 1:] / np.sinc(half / np.pi)


def rotation_matrix(vector: np.ndarray) -> np.ndarray:
    """(..., 3, 3) for rotation vectors (..., 3)."""
    half = np.linalg.norm(vector, axis=-1, keepdims=True) / 2
    return quat_to_matrix(np.concatenate([np.cos(half), vector / 2 * np.sinc(half / np.pi)], axis=-1))


def axis_rotation(axis: int, angle: ArrayLike) -> np.ndarray:
    """Rotations (..., 3, 3) by `angle` (...) about x, y or z (0, 1 or 2)."""
    cos = np.cos(angle)
    sin = np.sin(angle)
    first = (axis + 1) % 3
    second = (axis + 2) % 3
    matrix = np.zeros((*np.shape(angle), 3, 3))
    matrix[..., axis, axis] = 1
    matrix[..., first, first] = matrix[..., second, second] = cos
    matrix[..., second, first] = sin
    matrix[..., first, second] = -sin
    return matrix


def transform(rotation: np.ndarray, position: ArrayLike) -> np.ndarray:
    """Homogeneous transforms (..., 4, 4) from rotations (..., 3, 3) and positions (..., 3), broadcast."""
    matrix = np.zeros((*np.broadcast_shapes(rotation.shape[:-2], np.shape(position)[:-1]), 4, 4))
    matrix[..., :3, :3] = rotation
    matrix[..., :3, 3] = position
    matrix[..., 3, 3] = 1
    return matrix


def invert(matrix: np.ndarray) -> np.ndarray:
    """The inverses of rigid transforms (..., 4, 4)."""
    back = np.swapaxes(matrix[..., :3, :3], -1, -2)
    return transform(back, -(back @ matrix[..., :3, 3:])[..., 0])


def pose_to_transform(pose: np.ndarray) -> np.ndarray:
    """Poses (..., 7) as transforms (..., 4, 4)."""
    return transform(quat_to_matrix(pose[..., 3:]), pose[..., :3])


def transform_to_pose(matrix: np.ndarray) -> np.ndarray:
    """Transforms (..., 4, 4) as poses (..., 7)."""
    return np.concatenate([matrix[..., :3, 3], matrix_to_quat(matrix[..., :3, :3])], axis=-1)


def without_jumps(poses: np.ndarray, first: ArrayLike | None = None) -> np.ndarray:
    """Poses (T, 7) whose quaternions never jump to their negatives. They begin on the side of any `first` (4,)."""
    quats = poses[:, 3:]
    before = np.vstack([quats[:1] if first is None else first, quats[:-1]])
    signs = np.cumprod(np.where((quats * before).sum(axis=1) < 0, -1, 1))
    return np.hstack([poses[:, :3], quats * signs[:, None]])
