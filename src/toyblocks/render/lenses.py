"""OpenCV's lens model, with the coefficients k1, k2, p1, p2 and k3.

A point (x, y, z) in a camera's frame has the slopes (x / z, y / z). The lens bends them, and the intrinsics
(fx, fy, cx, cy) make a pixel of the result. All functions broadcast.
"""

import numpy as np

from toyblocks.poses import quat_to_matrix

COEFFICIENTS = 5

NEWTON_STEPS = 20  # five are enough, but near where a lens folds
SLOPE_TOLERANCE = 1e-9
#: Where the lens shrinks areas by more than this factor, its polynomial is about to fold, and describes no real glass.
LEAST_MAGNIFICATION = 0.05
#: Points between the optical axis and a ray at which a fold is looked for.
FOLD_SAMPLES = 8


def no_distortion() -> np.ndarray:
    return np.zeros(COEFFICIENTS, dtype=np.float32)


def bent(slopes: np.ndarray, distortion: np.ndarray) -> np.ndarray:
    """The slopes (..., 2) after a lens with `distortion` (..., 5)."""
    x, y = np.moveaxis(slopes, -1, 0)
    k1, k2, p1, p2, k3 = np.moveaxis(distortion, -1, 0)
    squared = x * x + y * y
    radial = 1 + squared * (k1 + squared * (k2 + squared * k3))
    across = x * radial + 2 * p1 * x * y + p2 * (squared + 2 * x * x)
    down = y * radial + 2 * p2 * x * y + p1 * (squared + 2 * y * y)
    return np.stack([across, down], axis=-1)


def derivatives(slopes: np.ndarray, distortion: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The Jacobian of `bent`, which is symmetric: its entries xx, xy and yy, each (...)."""
    x, y = np.moveaxis(slopes, -1, 0)
    k1, k2, p1, p2, k3 = np.moveaxis(distortion, -1, 0)
    squared = x * x + y * y
    radial = 1 + squared * (k1 + squared * (k2 + squared * k3))
    growth = 2 * (k1 + squared * (2 * k2 + squared * 3 * k3))
    xx = radial + growth * x * x + 2 * p1 * y + 6 * p2 * x
    xy = growth * x * y + 2 * p1 * x + 2 * p2 * y
    yy = radial + growth * y * y + 6 * p1 * y + 2 * p2 * x
    return xx, xy, yy


def within_field(slopes: np.ndarray, distortion: np.ndarray) -> np.ndarray:
    """(...) whether the lens takes in these rays. Beyond a fold, the polynomial maps rays back into the picture."""
    if not np.any(distortion):
        return np.isfinite(slopes).all(axis=-1)
    inside = np.ones(slopes.shape[:-1], dtype=bool)
    for share in np.linspace(1, 0, FOLD_SAMPLES, endpoint=False):
        xx, xy, yy = derivatives(share * slopes, distortion)
        inside = inside & (xx > 0) & (xx * yy - xy * xy > LEAST_MAGNIFICATION)
    return inside


def unbent(slopes: np.ndarray, distortion: np.ndarray) -> np.ndarray:
    """The inverse of `bent`, by Newton's method. It is NaN where no ray in the lens's field is bent to `slopes`."""
    guess = slopes
    with np.errstate(all="ignore"):
        for _ in range(NEWTON_STEPS):
            error = bent(guess, distortion) - slopes
            unsettled = np.abs(error).max(axis=-1) > SLOPE_TOLERANCE
            if not unsettled.any():
                break
            xx, xy, yy = derivatives(guess, distortion)
            step = np.stack([yy * error[..., 0] - xy * error[..., 1], xx * error[..., 1] - xy * error[..., 0]], axis=-1)
            guess = guess - step / (xx * yy - xy * xy)[..., None]
        found = ~unsettled & within_field(guess, distortion)
    return np.where(found[..., None], guess, np.nan)


def slopes_to_pixels(slopes: np.ndarray, intrinsics: np.ndarray, distortion: np.ndarray | None = None) -> np.ndarray:
    """The pixels (..., 2) that show rays with these slopes (..., 2)."""
    if distortion is not None and np.any(distortion):
        slopes = bent(slopes, distortion)
    return slopes * intrinsics[..., :2] + intrinsics[..., 2:]


def in_camera_frame(points: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Points (..., 3) of the base frame, in the frames of cameras with `poses` (..., 7)."""
    offsets = points - poses[..., :3]
    return (offsets[..., None, :] @ quat_to_matrix(poses[..., 3:]))[..., 0, :]


def points_to_pixels(points: np.ndarray, intrinsics: np.ndarray, distortion: np.ndarray | None = None) -> np.ndarray:
    """The pixels (..., 2) that show points (..., 3) of the camera's frame."""
    return slopes_to_pixels(points[..., :2] / points[..., 2:], intrinsics, distortion)


def pixels_to_slopes(pixels: np.ndarray, intrinsics: np.ndarray, distortion: np.ndarray | None = None) -> np.ndarray:
    """The slopes (..., 2) of the rays that these pixels (..., 2) show; NaN for a pixel outside the lens's field."""
    slopes = (pixels - intrinsics[..., 2:]) / intrinsics[..., :2]
    if distortion is not None and np.any(distortion):
        return unbent(slopes.astype(float), distortion.astype(float))
    return slopes


def undistorted(pixels: np.ndarray, intrinsics: np.ndarray, distortion: np.ndarray | None = None) -> np.ndarray:
    """Where a pinhole camera with the same intrinsics would show what is at these pixels (..., 2)."""
    return slopes_to_pixels(pixels_to_slopes(pixels, intrinsics, distortion), intrinsics)


def pixel_grid(size: tuple[float, float], columns: int, rows: int) -> np.ndarray:
    """(rows, columns, 2) the centres of equal cells that cover a picture of that width and height."""
    across = (np.arange(columns) + 0.5) * (size[0] / columns)
    down = (np.arange(rows) + 0.5) * (size[1] / rows)
    return np.stack(np.meshgrid(across, down), axis=-1)
