"""Variety for the eyes that costs no render: other colours, mirror images, and points that are a little off."""

from dataclasses import replace

import numpy as np
import torch

from toyblocks.dataset.columns import Columns
from toyblocks.learning.sight.views import POINT_KEYS, Views

# The largest standard deviations. Each sample draws a share of them.
PATCH_JITTER = 0.25  # usual edges by which the close look misses what the search has found
POINT_ERROR = 0.012  # of the picture's shorter side, as a learned high level's points are off
OFF_SHARE = 0.25  # of the samples have such points

EXPOSURE_NOISE = 0.2  # of the logarithm
COLOUR_NOISE = 0.08  # of each entry of the matrix that mixes colours
SWAPPED_SHARE = 0.5  # of the samples have red, green and blue in a random order


def patch_jitter(count: int, edge: float, rng: np.random.Generator) -> np.ndarray:
    """(count, 3) m"""
    return PATCH_JITTER * edge * rng.normal(size=(count, 3)) * rng.random((count, 1))


def with_points_off(samples: Columns, size: tuple[int, int], rng: np.random.Generator) -> Columns:
    count = len(samples[POINT_KEYS[0]])
    deviation = POINT_ERROR * min(size) * rng.random((count, 1)) * (rng.random((count, 1)) < OFF_SHARE)
    return samples | {key: samples[key] + deviation * rng.normal(size=(count, 2)) for key in POINT_KEYS}


def varied(views: Views, rng: np.random.Generator) -> Views:
    """In other colours, half of them mirrored, and with the candidates moved along their rays."""
    count = len(views.direction)
    unchanged = np.tile(np.arange(3), (count, 1))
    orders = np.where(rng.random((count, 1)) < SWAPPED_SHARE, rng.permuted(unchanged, axis=1), unchanged)
    colours = np.eye(3)[orders] + COLOUR_NOISE * rng.normal(size=(count, 3, 3))
    colours *= np.exp(EXPOSURE_NOISE * rng.normal(size=(count, 1, 1)))
    spacing = views.candidates[:, 1:2] - views.candidates[:, :1]
    slide = torch.from_numpy(rng.uniform(-0.5, 0.5, (count, 1, 1))).float()
    return replace(
        views,
        colours=torch.from_numpy(colours).float(),
        mirror=torch.from_numpy(rng.choice([-1.0, 1.0], count)).float(),
        candidates=views.candidates + slide * spacing,
    )
