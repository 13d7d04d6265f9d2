"""The canvas of a distorted camera: an undistorted picture that holds all its rays, at no lower resolution."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from toyblocks.render import lenses
from toyblocks.render.cameras import Camera
from toyblocks.render.raster.kernels.lanes import LANES
from toyblocks.render.raster.kernels.tiles import PIXEL_SAMPLES, PIXELS, SIDE, TILE, tile_counts

MARGIN = 3  # pixels around the outermost rays, for the filter that resamples the canvas
NO_RAY = -1.0
KEPT_CANVASES = 4  # a calibration without ranges is the same in every episode


@dataclass(frozen=True, eq=False)
class Canvas:
    """The arrays are those of `kernels.sensor.Lens`."""

    intrinsics: np.ndarray  # (4,)
    size: tuple[int, int]
    places: np.ndarray  # (P, 2) float32
    by_tile: np.ndarray
    samples: np.ndarray
    tile_starts: np.ndarray


def _most_magnification(slopes: np.ndarray, distortion: np.ndarray) -> float:
    """The greatest factor by which the lens stretches any direction, at these rays (P, 2)."""
    xx, xy, yy = lenses.derivatives(slopes, distortion)
    return float(((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)).max())


def _ranks(keys: np.ndarray) -> np.ndarray:
    """For sorted `keys`: how many equal ones come before each."""
    return np.arange(len(keys)) - np.searchsorted(keys, keys)


@lru_cache(maxsize=KEPT_CANVASES)
def _canvas(intrinsics: tuple[float, ...], coefficients: tuple[float, ...], size: tuple[int, int]) -> Canvas:
    distortion = np.array(coefficients)
    pixels = lenses.pixel_grid(size, *size).reshape(-1, 2)
    all_slopes = lenses.pixels_to_slopes(pixels, np.array(intrinsics), distortion)
    reached = np.flatnonzero(~np.isnan(all_slopes[:, 0]))
    slopes = all_slopes[reached]

    focal = np.array(intrinsics[:2]) * _most_magnification(slopes, distortion)
    principal_point = MARGIN - focal * slopes.min(axis=0)
    places = np.full(all_slopes.shape, NO_RAY, dtype=np.float32)
    places[reached] = focal * slopes + principal_point
    width, height = (np.ceil(places.max(axis=0)).astype(int) + MARGIN).tolist()

    # Rays are about a pixel apart on the canvas, so each of its pixels has a sample for every ray that it holds.
    columns, rows = tile_counts((width, height))
    tile_column, x = np.divmod(places[reached, 0].astype(int), TILE)
    tile_row, y = np.divmod(places[reached, 1].astype(int), TILE)
    tiles = tile_row * columns + tile_column
    squares = SIDE * (y // SIDE) + x // SIDE
    lanes = SIDE * (y % SIDE) + x % SIDE
    under = tiles * PIXELS + squares * LANES + lanes
    order = np.argsort(under, kind="stable")
    ranks = np.minimum(_ranks(under[order]), PIXEL_SAMPLES - 1)
    samples = (squares[order] * PIXEL_SAMPLES + ranks) * LANES + lanes[order]  # as `tiles.sample_index`
    tile_starts = np.searchsorted(tiles[order], np.arange(columns * rows + 1))
    return Canvas(np.append(focal, principal_point), (width, height), places, reached[order], samples, tile_starts)


def canvas_of(camera: Camera) -> Canvas:
    return _canvas(tuple(camera.intrinsics), tuple(camera.distortion), tuple(camera.size))
