"""One colour, faintly mottled."""

import numpy as np

from toyblocks.render.assets.materials._noise import Material, noise, pick, ramp, shifted

SHEETS = [
    (214, 213, 208),
    (204, 194, 172),
    (160, 164, 168),
    (74, 76, 82),
    (128, 152, 168),
    (140, 160, 138),
    (180, 150, 138),
]


def make(rng: np.random.Generator) -> Material:
    sheet = pick(rng, SHEETS)
    share = 0.5 + rng.uniform(0.02, 0.1) * shifted(rng, noise(110, 110, 1.5)) + 0.03 * shifted(rng, noise(4, 4, 0.7))
    return Material(ramp(0.8 * sheet, 1.2 * sheet, share), roughness=(0.7, 0.14))
