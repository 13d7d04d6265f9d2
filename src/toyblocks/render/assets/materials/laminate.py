"""One colour, faintly mottled."""

import numpy as np

from toyblocks.render.assets.materials import Material
from toyblocks.render.assets.materials._patterns import CLOUDS, GRIT, pick, ramp, random_noise

SHEETS = [
    (214, 213, 208),
    (204, 194, 172),
    (160, 164, 168),
    (74, 76, 82),
    (128, 152, 168),
    (140, 160, 138),
    (180, 150, 138),
]
ROUGHNESS = (0.7, 0.14)

#: Factors on the sheet's colour, and how far each pattern moves between them.
DARKEST = 0.8
LIGHTEST = 1.2
GRIT_CONTRASTS = (0.02, 0.1)
CLOUD_CONTRAST = 0.03


def make(rng: np.random.Generator) -> Material:
    sheet = pick(rng, SHEETS)
    grit = rng.uniform(*GRIT_CONTRASTS) * random_noise(rng, GRIT)
    clouds = CLOUD_CONTRAST * random_noise(rng, CLOUDS)
    return Material(ramp(DARKEST * sheet, LIGHTEST * sheet, 0.5 + grit + clouds), ROUGHNESS)
