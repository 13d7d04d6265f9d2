"""Veined marble, speckled granite, or cloudy concrete."""

import numpy as np

from toyblocks.render.assets.materials._noise import Material, noise, pick, ramp, shifted

STONES = [(214, 211, 205), (200, 188, 168), (150, 150, 148), (84, 86, 90), (168, 140, 128), (110, 124, 116)]


def make(rng: np.random.Generator) -> Material:
    ground, kind = pick(rng, STONES), rng.choice(["marble", "marble", "granite", "concrete"])
    clouds, grit = shifted(rng, noise(4, 4, 0.7)), shifted(rng, noise(110, 110, 1.5))
    if kind == "marble":
        folds = shifted(rng, noise(1.5, 3, 1.15)) + 0.6 * shifted(rng, noise(3, 1.5, 1.15))
        share = 0.18 + 0.08 * clouds + (0.55 + 0.2 * clouds) / (1 + rng.uniform(6, 16) * np.abs(np.sin(1.6 * folds)))
    elif kind == "granite":
        share = 0.35 + 0.05 * clouds + 0.24 * grit
    else:
        share = 0.35 + 0.11 * clouds + 0.05 * grit + 0.4 * np.maximum(grit - 2.3, 0)
    veins = 0.25 * ground if ground.mean() > 0.14 else 3.5 * ground
    return Material(ramp(ground, veins, share), roughness=(0.8, 0.45) if kind == "concrete" else (0.5, 0.1))
