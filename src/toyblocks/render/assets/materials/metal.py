"""Brushed sheet, sometimes drilled like an optical bench."""

import numpy as np

from toyblocks.render.assets.materials._noise import ACROSS, DOWN, Material, noise, pick, ramp, shifted

METALS = [(178, 180, 184), (196, 198, 200), (128, 132, 138), (92, 94, 100), (176, 160, 130)]


def make(rng: np.random.Generator) -> Material:
    metal = pick(rng, METALS)
    share = 0.72 + 0.045 * shifted(rng, noise(3, 240, 0.6)) + 0.025 * shifted(rng, noise(4, 4, 0.7))
    if rng.random() < 0.3:
        holes = int(rng.choice([12, 16]))
        share *= np.clip(30 * np.hypot(holes * ACROSS % 1 - 0.5, holes * DOWN % 1 - 0.5) - 1.8, 0, 1)
    return Material(ramp(0.1 * metal, 1.3 * metal, share), roughness=(0.55, 0.25), metallic=0.4)
