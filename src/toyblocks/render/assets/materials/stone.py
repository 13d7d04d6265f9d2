"""Veined marble, speckled granite, or cloudy concrete. Each pattern is the share of the way from ground to vein."""

import numpy as np

from toyblocks.render.assets.materials import Material
from toyblocks.render.assets.materials._patterns import CLOUDS, GRIT, pick, ramp, random_noise

STONES = [(214, 211, 205), (200, 188, 168), (150, 150, 148), (84, 86, 90), (168, 140, 128), (110, 124, 116)]
KINDS = ["marble", "marble", "granite", "concrete"]
POLISHED_ROUGHNESS = (0.5, 0.1)
CONCRETE_ROUGHNESS = (0.8, 0.45)

#: A ground with a higher albedo than this has dark veins, and another light ones: these factors on its colour.
LIGHT_GROUND = 0.14
DARK_VEINS = 0.25
LIGHT_VEINS = 3.5

MAIN_FOLDS = (1.5, 3, 1.15)
CROSS_FOLDS = (3, 1.5, 1.15)
CROSS_FOLD_WEIGHT = 0.6
VEIN_FREQUENCY = 1.6  # rad for each deviation of the folds
VEIN_SHARPNESSES = (6, 16)
PORE_THRESHOLD = 2.3  # deviations of the grit


def _marble(rng: np.random.Generator, clouds: np.ndarray) -> np.ndarray:
    folds = random_noise(rng, MAIN_FOLDS) + CROSS_FOLD_WEIGHT * random_noise(rng, CROSS_FOLDS)
    from_vein = rng.uniform(*VEIN_SHARPNESSES) * np.abs(np.sin(VEIN_FREQUENCY * folds))
    ground = 0.18 + 0.08 * clouds
    vein_strength = 0.55 + 0.2 * clouds
    return ground + vein_strength / (1 + from_vein)


def _granite(clouds: np.ndarray, grit: np.ndarray) -> np.ndarray:
    ground = 0.35 + 0.05 * clouds
    speckles = 0.24 * grit
    return ground + speckles


def _concrete(clouds: np.ndarray, grit: np.ndarray) -> np.ndarray:
    ground = 0.35 + 0.11 * clouds
    sand = 0.05 * grit
    pores = 0.4 * np.maximum(grit - PORE_THRESHOLD, 0)
    return ground + sand + pores


def make(rng: np.random.Generator) -> Material:
    ground = pick(rng, STONES)
    veins = ground * (DARK_VEINS if ground.mean() > LIGHT_GROUND else LIGHT_VEINS)
    kind = rng.choice(KINDS)
    clouds = random_noise(rng, CLOUDS)
    grit = random_noise(rng, GRIT)
    if kind == "concrete":
        return Material(ramp(ground, veins, _concrete(clouds, grit)), CONCRETE_ROUGHNESS)
    pattern = _marble(rng, clouds) if kind == "marble" else _granite(clouds, grit)
    return Material(ramp(ground, veins, pattern), POLISHED_ROUGHNESS)
