"""A tile of the picture, and the scratch memory in which one thread draws it."""

from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import Floats, Ints, get, part, put

TILE_WIDTH, TILE_HEIGHT = 16, 8
PIXELS = TILE_WIDTH * TILE_HEIGHT
SAMPLES = 4 * PIXELS  # those of pixel n are 4 n to 4 n + 3

GPU_THREADS = 16384  # the most that draw tiles in one launch; each has 23 kB of scratch

#: Where in its pixel each sample lies: a rotated grid, which gives level and upright edges four steps too.
ROTATED_GRID = ((0.375, 0.125), (0.875, 0.375), (0.125, 0.625), (0.625, 0.875))

#: Offsets into a thread's integers, one value a sample.
NEARNESS = 0  # the bits of 1 / depth, which compare as the floats do; 0 where nothing was drawn
OWNER = SAMPLES  # the tag of the nearest triangle
BY_CORNER = 2 * SAMPLES  # both again, as four rows of pixels each: one for each sample of a pixel
ROW_FIRST = 4 * SAMPLES  # one value a row: the first pair of pixels that a triangle may touch
ROW_END = ROW_FIRST + TILE_HEIGHT

#: Offsets into a thread's floats: two rows with a value per sample, then rows of one or three values per pixel.
(
    SAMPLE_X,
    SAMPLE_Y,
    COVER,  # the share of the pixel that the surface being shaded covers
    POSITION,
    TO_EYE,
    FOOTPRINT,  # m across the pixel, at the surface
    NORMAL,
    ALBEDO,
    OPENNESS,  # the share of the environment's light that arrives
    LIT,  # the share of the current lamp's light that arrives
    RADIANCE,
    MIRRORED,  # the colour of the blocks that the surface reflects
    UNMIRRORED,  # the share of the reflection that is left to the environment
    COLOUR,  # the finished pixel, summed over surfaces
    _FLOATS,
) = (PIXELS * rows for rows in accumulate([0, 4, 4, 1, 3, 3, 1, 3, 3, 1, 1, 3, 3, 1, 3]))


@wp.func
def get3(work: Floats, index: int) -> wp.vec3:
    return wp.vec3(get(work, index), get(work, index + PIXELS), get(work, index + 2 * PIXELS))


@wp.func
def put3(work: Floats, index: int, value: wp.vec3) -> None:
    put(work, index, value[0])
    put(work, index + PIXELS, value[1])
    put(work, index + 2 * PIXELS, value[2])


@wp.struct
class Scratch:
    """A row for each thread. Thread n draws tiles n, n + threads, and so on."""

    floats: wp.array2d[float]
    ints: wp.array2d[int]


@wp.func
def scratch_of(scratches: Scratch, frame: int, frames: int) -> Scratch:
    return Scratch(part(scratches.floats, frame, frames), part(scratches.ints, frame, frames))  # type: ignore[call-arg]


@wp.struct
class Batch:
    """The pixels `first` to `end` of a tile, which include all that show one surface, and a box around those."""

    work: Floats
    samples: Ints
    left: int
    top: int
    group: int
    first: int
    end: int
    lower: wp.vec3
    upper: wp.vec3
    footprint: float  # m across the largest of them


def tile_counts(size: tuple[int, int]) -> tuple[int, int]:
    """Columns and rows of tiles that cover a picture."""
    return -(-size[0] // TILE_WIDTH), -(-size[1] // TILE_HEIGHT)


def make_scratch(
    tiles: int, frames: int, device: str, offsets: ArrayLike = ROTATED_GRID
) -> tuple[Any, tuple[int, int]]:
    """Scratch and its launches' shape. A lone frame on a CPU gets one thread, whose scratch stays in the cache."""
    threads = 1 if frames == 1 and wp.get_device(device).is_cpu else min(tiles, max(GPU_THREADS // frames, 1))
    floats = np.zeros(_FLOATS, dtype=np.float32)
    rows, columns = np.divmod(np.arange(PIXELS), TILE_WIDTH)
    floats[:COVER] = (np.array([columns, rows])[:, :, None] + np.transpose(offsets)[:, None]).ravel()
    scratch = Scratch()
    row = wp.array(floats, dtype=float, device=device)
    scratch.floats = wp.empty((frames * threads, _FLOATS), dtype=float, device=device)
    wp.copy(
        scratch.floats, wp.array(ptr=row.ptr, dtype=float, shape=scratch.floats.shape, strides=(0, 4), device=device)
    )
    scratch.ints = wp.zeros((frames * threads, ROW_END + TILE_HEIGHT), dtype=int, device=device)
    return scratch, (frames, threads)
