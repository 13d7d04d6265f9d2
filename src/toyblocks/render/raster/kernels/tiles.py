# mypy: disable-error-code="call-arg"
"""A tile of the picture, and the scratch memory in which one thread draws it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import Floats, Ints, get, part, put

TILE_WIDTH = 16
TILE_HEIGHT = 8
PIXELS = TILE_WIDTH * TILE_HEIGHT
PIXEL_SAMPLES = 4
SAMPLES = PIXEL_SAMPLES * PIXELS  # those of one pixel lie side by side

GPU_THREADS = 16384  # the most that draw tiles in one launch; each has 23 kB of scratch

#: Where in its pixel each sample lies: a rotated grid, which gives level and upright edges four steps too.
ROTATED_GRID = ((0.375, 0.125), (0.875, 0.375), (0.125, 0.625), (0.625, 0.875))
CENTRES = ((0.5, 0.5),) * PIXEL_SAMPLES
SAMPLE_INSET = 0.12  # pixels: no sample of those two patterns lies nearer its pixel's border

#: Offsets into a thread's integers.
NEARNESS = 0  # for each sample the bits of 1 / depth, which compare as the floats do; 0 where nothing was drawn
OWNER = NEARNESS + SAMPLES  # for each sample the tag of the nearest triangle
BY_CORNER = OWNER + SAMPLES  # both again, in another order: the first sample of every pixel, then the second, ...
ROW_FIRST = BY_CORNER + 2 * SAMPLES  # for each row the first pair of pixels that a triangle may touch
ROW_END = ROW_FIRST + TILE_HEIGHT
_INTS = ROW_END + TILE_HEIGHT

#: Offsets into a thread's floats. The first two have a value for each sample, and the rest one or three for each pixel.
SAMPLE_X = 0
SAMPLE_Y = SAMPLE_X + SAMPLES
COVER = SAMPLE_Y + SAMPLES  # the share of the pixel that the surface being shaded covers
POSITION = COVER + PIXELS
TO_EYE = POSITION + 3 * PIXELS
FOOTPRINT = TO_EYE + 3 * PIXELS  # m across the pixel, at the surface
NORMAL = FOOTPRINT + PIXELS
ALBEDO = NORMAL + 3 * PIXELS
OPENNESS = ALBEDO + 3 * PIXELS  # the share of the environment's light that arrives
LIT = OPENNESS + PIXELS  # the share of the current lamp's light that arrives
RADIANCE = LIT + PIXELS
MIRRORED = RADIANCE + 3 * PIXELS  # the colour of the blocks that the surface reflects
UNMIRRORED = MIRRORED + 3 * PIXELS  # the share of the reflection that is left to the environment
COLOUR = UNMIRRORED + PIXELS  # the finished pixel, summed over surfaces
_FLOATS = COLOUR + 3 * PIXELS


@wp.func
def get3(work: Floats, index: int) -> wp.vec3:
    return wp.vec3(get(work, index), get(work, index + PIXELS), get(work, index + 2 * PIXELS))


@wp.func
def put3(work: Floats, index: int, value: wp.vec3) -> None:
    put(work, index, value[0])
    put(work, index + PIXELS, value[1])
    put(work, index + 2 * PIXELS, value[2])


@wp.func
def fill(work: Floats, first: int, end: int, value: float) -> None:
    index = first
    while index < end:
        put(work, index, value)
        index += 1


@wp.struct
class Scratch:
    """A row for each thread. Thread n draws tiles n, n + threads, and so on."""

    floats: wp.array2d[float]
    ints: wp.array2d[int]


@wp.func
def scratch_of(scratches: Scratch, frame: int, frames: int) -> Scratch:
    return Scratch(part(scratches.floats, frame, frames), part(scratches.ints, frame, frames))


@wp.struct
class Patch:
    """The pixels `first` to `end` of a tile, which include all that show one group of triangles."""

    work: Floats
    samples: Ints
    left: int  # the tile's first column and row in the picture
    top: int
    group: int
    first: int
    end: int
    lower: wp.vec3  # the corners of a box around what they show
    upper: wp.vec3
    footprint: float  # m across the largest of them


def tile_counts(size: tuple[int, int]) -> tuple[int, int]:
    """Columns and rows of tiles that cover a picture."""
    width, height = size
    return -(-width // TILE_WIDTH), -(-height // TILE_HEIGHT)


def make_scratch(
    tiles: int, frames: int, device: str, pattern: ArrayLike = ROTATED_GRID
) -> tuple[Any, tuple[int, int]]:
    """Scratch and its launches' shape. A lone frame on a CPU gets one thread, whose scratch stays in the cache."""
    is_alone = frames == 1 and wp.get_device(device).is_cpu
    threads = 1 if is_alone else min(tiles, max(GPU_THREADS // frames, 1))
    rows, columns = np.divmod(np.arange(PIXELS), TILE_WIDTH)
    across, down = np.transpose(pattern)
    floats = np.zeros(_FLOATS, dtype=np.float32)
    floats[SAMPLE_X:SAMPLE_Y] = (columns[:, None] + across).ravel()
    floats[SAMPLE_Y:COVER] = (rows[:, None] + down).ravel()

    scratch = Scratch()
    scratch.floats = wp.empty((frames * threads, _FLOATS), dtype=float, device=device)
    scratch.ints = wp.zeros((frames * threads, _INTS), dtype=int, device=device)
    row = wp.array(floats, dtype=float, device=device)
    repeated = wp.array(
        ptr=row.ptr, dtype=float, shape=scratch.floats.shape, strides=(0, floats.itemsize), device=device
    )
    wp.copy(scratch.floats, repeated)
    return scratch, (frames, threads)
