"""The few paints that a robot's colours are reduced to, and how much light each reflects."""

import numpy as np

from toyblocks.render.assets.clusters import MAX_ROBOT_PAINTS
from toyblocks.render.assets.materials import linear_colour

#: Paints that are common on robots, as models give them (display colours) and as they are (albedo).
STANDARD_PAINTS = {
    (255, 255, 255): (0.72, 0.72, 0.72),  # white
    (230, 235, 237): (0.52, 0.54, 0.56),  # light grey
    (64, 64, 64): (0.025, 0.025, 0.025),  # dark plastic
    (10, 138, 199): (0.02, 0.25, 0.55),  # a blue lamp
}
STANDARD_COLOURS = np.array(list(STANDARD_PAINTS), dtype=np.uint8)

#: The albedo of any other paint lies between these, where models write full black and full white.
DARKEST_ALBEDO = 0.015
LIGHTEST_ALBEDO = 0.72

ALIKE = 12.0  # levels within which two colours are one paint
LEAST_SHARE = 2e-4  # of a robot's surface that a colour needs for a paint of its own: less is a speck in any picture


def palette_of(colours: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """The display colours (P, 3) for faces with these colours (F, 3) and areas (F,). The standard ones come first."""
    distinct, which = np.unique(colours, axis=0, return_inverse=True)
    totals = np.bincount(which.ravel(), areas, len(distinct))
    palette = STANDARD_COLOURS
    for index in np.argsort(-totals, kind="stable"):
        is_new = np.linalg.norm(palette - distinct[index].astype(float), axis=1).min() > ALIKE
        if is_new and totals[index] > LEAST_SHARE * totals.sum():
            palette = np.vstack([palette, distinct[index]])
    return palette[:MAX_ROBOT_PAINTS]


def nearest(colours: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """(F,) the paint that each of `colours` (F, 3) becomes."""
    return np.linalg.norm(colours[:, None].astype(float) - palette, axis=-1).argmin(axis=1)


def albedo_of(palette: np.ndarray) -> np.ndarray:
    """(P, 3) the share of light that each paint reflects."""
    others = np.maximum(LIGHTEST_ALBEDO * linear_colour(palette[len(STANDARD_PAINTS) :]), DARKEST_ALBEDO)
    return np.vstack([list(STANDARD_PAINTS.values()), others])
