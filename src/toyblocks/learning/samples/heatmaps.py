"""Points as pictures."""

import numpy as np

SPREAD = 0.02  # of the picture's shorter side: about half a block, as the front camera sees it


def heatmaps(pixels: np.ndarray, size: tuple[int, int], spread: float = SPREAD) -> np.ndarray:
    """(..., H, W) float32 Gaussians of height 1 at `pixels` (..., 2), for pictures of `size`: width and height."""
    across, down = (
        np.exp(-0.5 * np.square((np.arange(length) + 0.5 - pixels[..., axis, None]) / (spread * min(size))))
        for axis, length in enumerate(size)
    )
    return down.astype(np.float32)[..., :, None] * across.astype(np.float32)[..., None, :]
