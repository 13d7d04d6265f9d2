"""What our materials are made of: noise that tiles, and ramps between colours. S is the texture's size."""

from functools import cache
from pathlib import Path

import numpy as np

from toyblocks.keys import keyed_rng
from toyblocks.render.assets.cache import cached_arrays
from toyblocks.render.assets.materials import TEXTURE_SIZE, linear_colour

#: Positions (1, S) and (S, 1) across the texture, from 0 to 1.
ACROSS = np.arange(TEXTURE_SIZE, dtype=np.float32)[None] / TEXTURE_SIZE
DOWN = ACROSS.T

#: Arguments of `noise` that several materials use.
CLOUDS = (4, 4, 0.7)
GRIT = (110, 110, 1.5)

#: How a picked colour departs from the listed one: a factor on all channels, then levels of deviation on each.
BRIGHTNESS_FACTORS = (0.9, 1.08)
CHANNEL_DEVIATION = 3


@cache
def noise(across: float, down: float, slope: float = 1.0) -> np.ndarray:
    """(S, S) with deviation 1: features from that many to a side, finer ones fading by the power `slope`."""

    def make() -> dict[str, np.ndarray]:
        rows = np.fft.fftfreq(TEXTURE_SIZE)[:, None]
        columns = np.fft.rfftfreq(TEXTURE_SIZE)
        frequency = TEXTURE_SIZE * np.hypot(columns / across, rows / down)
        phases = keyed_rng("noise", str((across, down, slope))).uniform(0, 2 * np.pi, frequency.shape)
        field = np.fft.irfft2(np.exp(1j * phases) * frequency / (1 + frequency**2) ** (0.5 + slope))
        return {"field": (field / field.std()).astype(np.float32)}

    return cached_arrays(f"noise-{TEXTURE_SIZE}-{across}-{down}-{slope}", [Path(__file__)], make)["field"]


def random_noise(rng: np.random.Generator, features: tuple[float, ...]) -> np.ndarray:
    """`noise(*features)` from a random origin. Fields shifted apart combine into new patterns, at little cost."""
    return np.roll(noise(*features), rng.integers(TEXTURE_SIZE, size=2), axis=(0, 1))


def pick(rng: np.random.Generator, colours: list[tuple[int, int, int]]) -> np.ndarray:
    """A linear colour (3,) near one of these display colours."""
    listed = rng.choice(colours)
    return linear_colour(listed * rng.uniform(*BRIGHTNESS_FACTORS) + rng.normal(0, CHANNEL_DEVIATION, 3))


def ramp(low: np.ndarray, high: np.ndarray, share: np.ndarray) -> np.ndarray:
    """(3, S, S) between two colours (3,), by `share` (S, S) clipped to 0..1."""
    return low[:, None, None] + (high - low)[:, None, None] * np.clip(share, 0, 1)
