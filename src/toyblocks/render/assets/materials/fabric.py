"""Woven cloth: plain, striped or checked."""

import numpy as np

from toyblocks.render.assets.materials._noise import ACROSS, DOWN, Material, noise, pick, ramp, shifted

DYES = [(190, 180, 160), (86, 104, 132), (84, 116, 96), (138, 84, 82), (124, 124, 128), (70, 72, 80), (168, 146, 98)]
THREADS = 128  # to a side


def make(rng: np.random.Generator) -> Material:
    dye, bands = pick(rng, DYES), 2 * np.pi * int(rng.choice([6, 10, 16, 24]))
    warp, weft = ((0, 0), (0, 0), (1, 0), (1, 1))[rng.integers(4)]
    share = 0.3 * (warp * np.clip(5 * np.sin(bands * ACROSS), 0, 1) + weft * np.clip(5 * np.sin(bands * DOWN), 0, 1))
    weave = np.sin(2 * np.pi * THREADS * ACROSS + 0.8) * np.sin(2 * np.pi * THREADS * DOWN + 0.8)
    slubs = shifted(rng, noise(20, 220)) + shifted(rng, noise(220, 20))
    shade = 1 + 0.14 * weave + 0.07 * slubs + 0.03 * shifted(rng, noise(4, 4, 0.7))
    return Material(ramp(dye, 0.5 * dye + 0.25, share) * shade, roughness=(1.0, 0.85))
