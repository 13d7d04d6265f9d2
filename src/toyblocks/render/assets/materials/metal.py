"""Brushed sheet, sometimes drilled like an optical bench."""

import numpy as np

from toyblocks.render.assets.materials import Material
from toyblocks.render.assets.materials._patterns import ACROSS, CLOUDS, DOWN, pick, ramp, random_noise

METALS = [(178, 180, 184), (196, 198, 200), (128, 132, 138), (92, 94, 100), (176, 160, 130)]
ROUGHNESS = (0.55, 0.25)
METALLIC = 0.4

#: Factors on the metal's colour, where the sheet lies between them, and how far each pattern moves it.
DARKEST = 0.1
LIGHTEST = 1.3
SHEET = 0.72
BRUSH_CONTRAST = 0.045
CLOUD_CONTRAST = 0.025
BRUSHING = (3, 240, 0.6)

DRILLED_CHANCE = 0.3
HOLE_COUNTS = [12, 16]  # to a side
HOLE_SHARPNESS = 30  # one over the width of a hole's rim, in hole spacings
HOLE_RADIUS = 1.8  # in rim widths


def make(rng: np.random.Generator) -> Material:
    metal = pick(rng, METALS)
    share = SHEET + BRUSH_CONTRAST * random_noise(rng, BRUSHING) + CLOUD_CONTRAST * random_noise(rng, CLOUDS)
    if rng.random() < DRILLED_CHANCE:
        holes = int(rng.choice(HOLE_COUNTS))
        from_hole = np.hypot(holes * ACROSS % 1 - 0.5, holes * DOWN % 1 - 0.5)
        share *= np.clip(HOLE_SHARPNESS * from_hole - HOLE_RADIUS, 0, 1)
    return Material(ramp(DARKEST * metal, LIGHTEST * metal, share), ROUGHNESS, METALLIC)
