"""What materials are made of: noise that tiles, colour ramps, and the result."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.keys import keyed_rng
from toyblocks.render.assets.cache import cached_arrays
from toyblocks.render.assets.pictures import TEXTURE_SIZE, srgb_to_linear

#: Positions (1, S) and (S, 1) across the texture, from 0 to 1.
ACROSS = np.arange(TEXTURE_SIZE, dtype=np.float32)[None] / TEXTURE_SIZE
DOWN = ACROSS.T


@dataclass(frozen=True, eq=False)
class Material:
    albedo: np.ndarray  # (3, S, S) float32, linear; it tiles
    roughness: tuple[float, float]  # at no gloss, and at full gloss
    metallic: float = 0.0  # the share of its colour that it reflects like a mirror


@cache
def noise(across: float, down: float, slope: float = 1.0) -> np.ndarray:
    """(S, S) with deviation 1: features from that many to a side, finer ones fading by the power `slope`."""

    def make() -> dict[str, np.ndarray]:
        rows, columns = np.fft.fftfreq(TEXTURE_SIZE)[:, None], np.fft.rfftfreq(TEXTURE_SIZE)
        frequency = TEXTURE_SIZE * np.hypot(columns / across, rows / down)
        phases = keyed_rng("noise", str((across, down, slope))).uniform(0, 2 * np.pi, frequency.shape)
        field = np.fft.irfft2(np.exp(1j * phases) * frequency / (1 + frequency**2) ** (0.5 + slope))
        return {"field": (field / field.std()).astype(np.float32)}

    return cached_arrays(f"noise-{TEXTURE_SIZE}-{across}-{down}-{slope}", [Path(__file__)], make)["field"]


def shifted(rng: np.random.Generator, field: np.ndarray) -> np.ndarray:
    """The field from a random origin. Fields shifted apart combine into new patterns, at no cost in new noise."""
    return np.roll(field, rng.integers(TEXTURE_SIZE, size=2), axis=(0, 1))


def colour(display: ArrayLike) -> np.ndarray:
    """A display colour in 0..255 as linear light."""
    return srgb_to_linear(np.clip(np.asarray(display) / 255, 0, 1)).astype(np.float32)


def pick(rng: np.random.Generator, colours: list[tuple[int, int, int]]) -> np.ndarray:
    """A linear colour (3,) near one of these display colours."""
    return colour(rng.choice(colours) * rng.uniform(0.9, 1.08) + rng.normal(0, 3, 3))


def ramp(low: np.ndarray, high: np.ndarray, share: np.ndarray) -> np.ndarray:
    """(3, S, S) between two colours (3,), by `share` (S, S) clipped to 0..1."""
    return low[:, None, None] + (high - low)[:, None, None] * np.clip(share, 0, 1)
