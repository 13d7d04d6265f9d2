"""Woven cloth: plain, striped or checked."""

import numpy as np

from toyblocks.render.assets.materials import Material
from toyblocks.render.assets.materials._patterns import ACROSS, CLOUDS, DOWN, pick, ramp, random_noise

DYES = [(190, 180, 160), (86, 104, 132), (84, 116, 96), (138, 84, 82), (124, 124, 128), (70, 72, 80), (168, 146, 98)]
ROUGHNESS = (1.0, 0.85)

STRIPE_COUNTS = [6, 10, 16, 24]  # to a side
#: Whether the warp is striped, and whether the weft is. Half of all cloth is plain.
STRIPINGS = ((0, 0), (0, 0), (1, 0), (1, 1))
STRIPE_SHARPNESS = 5
STRIPE_PALENESS = 0.3  # the share of the way from the dye to its pale shade

THREADS = 128  # to a side
THREAD_PHASE = 0.8  # rad, so that no texel lies on a zero of the weave
WARP_SLUBS = (20, 220)
WEFT_SLUBS = (220, 20)
#: How much each pattern varies the brightness.
WEAVE_CONTRAST = 0.14
SLUB_CONTRAST = 0.07
CLOUD_CONTRAST = 0.03


def _stripes(count: int, along: np.ndarray) -> np.ndarray:
    return np.clip(STRIPE_SHARPNESS * np.sin(2 * np.pi * count * along), 0, 1)


def _threads(along: np.ndarray) -> np.ndarray:
    return np.sin(2 * np.pi * THREADS * along + THREAD_PHASE)


def make(rng: np.random.Generator) -> Material:
    dye = pick(rng, DYES)
    pale = 0.5 * dye + 0.25  # halfway to mid grey
    count = int(rng.choice(STRIPE_COUNTS))
    warp, weft = STRIPINGS[rng.integers(len(STRIPINGS))]
    stripes = warp * _stripes(count, ACROSS) + weft * _stripes(count, DOWN)
    weave = _threads(ACROSS) * _threads(DOWN)
    slubs = random_noise(rng, WARP_SLUBS) + random_noise(rng, WEFT_SLUBS)
    shade = 1 + WEAVE_CONTRAST * weave + SLUB_CONTRAST * slubs + CLOUD_CONTRAST * random_noise(rng, CLOUDS)
    return Material(ramp(dye, pale, STRIPE_PALENESS * stripes) * shade, ROUGHNESS)
