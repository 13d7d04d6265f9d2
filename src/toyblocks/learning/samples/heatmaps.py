"""Points as pictures."""

import numpy as np

SPREAD = 0.02  # standard deviation, as a share of the picture's shorter side: about half a block in the front camera


def _gaussians(centres: np.ndarray, length: int, deviation: float) -> np.ndarray:
    """(..., length) a Gaussian along one side of the picture for each of `centres` (...), in pixels."""
    pixel_centres = np.arange(length) + 0.5
    distances = (pixel_centres - centres[..., None]) / deviation
    return np.exp(-0.5 * np.square(distances)).astype(np.float32)


def heatmaps(pixels: np.ndarray, size: tuple[int, int], spread: float = SPREAD) -> np.ndarray:
    """(..., H, W) float32 Gaussians of height 1 at `pixels` (..., 2), for pictures of `size`: width and height."""
    width, height = size
    deviation = spread * min(size)
    across = _gaussians(pixels[..., 0], width, deviation)
    down = _gaussians(pixels[..., 1], height, deviation)
    return down[..., :, None] * across[..., None, :]
