# mypy: disable-error-code="call-arg"
"""A tile of the picture, and the scratch memory in which one thread draws it.

A tile is four by four squares, and a square is four by four pixels: one for each lane of a vector.
"""

from toyblocks.kernels import wp
from toyblocks.render.assets.clusters import CLUSTER
from toyblocks.render.raster.kernels.lanes import LANES, Floats, Ints, get, get_int, put, put_int, scratch_stride

SIDE_BITS = 2
SIDE = 1 << SIDE_BITS  # pixels along a square, and squares along a tile
TILE = SIDE * SIDE  # pixels along a tile
SQUARES = SIDE * SIDE
ALL_SQUARES = (1 << SQUARES) - 1
_FIRST_COLUMN = 0x1111  # a bit for each of its squares
PIXELS = SQUARES * LANES
PIXEL_SAMPLES = 4
SAMPLES = PIXEL_SAMPLES * PIXELS

#: Where in its pixel each sample lies: a rotated grid, which gives level and upright edges four steps too.
GRID_FIRST = wp.vec2(0.375, 0.125)
GRID_ACROSS = wp.vec2(0.5, 0.25)
GRID_DOWN = wp.vec2(-0.25, 0.5)
_GRID = [GRID_FIRST + across * GRID_ACROSS + down * GRID_DOWN for down in (0.0, 1.0) for across in (0.0, 1.0)]
GRID_X = wp.vec4(*(sample[0] for sample in _GRID))
GRID_Y = wp.vec4(*(sample[1] for sample in _GRID))
SAMPLE_INSET = 0.12  # pixels: none of those lies nearer its pixel's border

PATCH_SQUARES = 8  # the most that are shaded together, so that all their values stay in the nearest cache
PLANE = (PATCH_SQUARES + 1) * LANES  # holds a value for each of their pixels; the spare square spreads the cache's sets

#: Offsets into a thread's integers.
NEARNESS = 0  # for each sample the bits of 1 / depth, which compare as the floats do; 0 where nothing was drawn
OWNER = NEARNESS + SAMPLES + LANES  # for each sample the tag of the nearest triangle
COLOUR = OWNER + SAMPLES  # for each pixel its three channels, summed over surfaces
MET = COLOUR + PIXELS  # for each triangle of a cluster, a bit for each square that is still to be drawn
SQUARE_GROUPS = MET + CLUSTER  # for each square, a bit for each group that shows in it
PATCH_LIST = SQUARE_GROUPS + SQUARES  # the squares of the patch
ADDRESS = PATCH_LIST + SQUARES  # for each pixel of the patch, where it looks a texture up
FETCHED = ADDRESS + PLANE  # and four words that were looked up for it
SCRATCH_INTS = FETCHED + 4 * PLANE

#: Offsets into a thread's floats. From COVER on they have one or three planes, for the pixels of a patch.
STARTS = 0  # for each triangle of a cluster, the values of its four planes at the tile's first sample
STEPS_ACROSS = STARTS + 4 * CLUSTER  # what they gain from a pixel's first sample to its second
STEPS_DOWN = STEPS_ACROSS + 4 * CLUSTER  # and to its third
MOSTS = STEPS_DOWN + 4 * CLUSTER  # the most that the planes of its three edges have in the tile's first square
COVER = MOSTS + 3 * CLUSTER  # the share of the pixel that the surface being shaded covers
POSITION = COVER + PLANE
TO_EYE = POSITION + 3 * PLANE
FOOTPRINT = TO_EYE + 3 * PLANE  # m across the pixel, at the surface
NORMAL = FOOTPRINT + PLANE
ALBEDO = NORMAL + 3 * PLANE
OPENNESS = ALBEDO + 3 * PLANE  # the share of the environment's light that arrives
BETWEEN = OPENNESS + PLANE  # two planes: how far a look-up lies from its first texel to the next column and row
LIT = BETWEEN + 2 * PLANE  # the share of the current lamp's light that arrives
RADIANCE = LIT + PLANE
MIRRORED = RADIANCE + 3 * PLANE  # the colour of the blocks that the surface reflects
UNMIRRORED = MIRRORED + 3 * PLANE  # the share of the reflection that is left to the environment
DEPTH_FROM_LAMP = UNMIRRORED + PLANE  # in the current lamp's shadow map

UNLIT_SPARE = LIT  # eight planes that are free until a patch is lit
UNSHADED_SPARE = COVER  # all planes are free for what shades nothing: labels and shadow maps
SCRATCH_FLOATS = max(DEPTH_FROM_LAMP + PLANE, UNSHADED_SPARE + 4 * SAMPLES)  # labels take four for each sample


@wp.struct
class Scratch:
    """That of all threads. Each `scratch_stride` of them share a stretch, in which their words take turns."""

    work: Floats
    samples: Ints


@wp.func
def scratch_of(scratch: Scratch, thread: int) -> Scratch:
    """One thread's, for `get` and `put`."""
    turn = thread % scratch_stride()
    work = scratch.work[(thread - turn) * SCRATCH_FLOATS + turn :]
    samples = scratch.samples[(thread - turn) * SCRATCH_INTS + turn :]
    return Scratch(work, samples)


@wp.func
def get3(work: Floats, index: int) -> wp.vec3:
    return wp.vec3(get(work, index), get(work, index + PLANE), get(work, index + 2 * PLANE))


@wp.func
def put3(work: Floats, index: int, value: wp.vec3) -> None:
    put(work, index, value[0])
    put(work, index + PLANE, value[1])
    put(work, index + 2 * PLANE, value[2])


@wp.func
def fill(work: Floats, first: int, count: int, value: float) -> None:
    index = int(0)
    while index < count:
        put(work, first + index, value)
        index += 1


@wp.func
def clear(samples: Ints, first: int, count: int) -> None:
    index = int(0)
    while index < count:
        put_int(samples, first + index, 0)
        index += 1


@wp.func
def copy(samples: Ints, source: int, target: int, count: int) -> None:
    index = int(0)
    while index < count:
        put_int(samples, target + index, get_int(samples, source + index))
        index += 1


@wp.func
def sample_index(square: int, sample: int, lane: int) -> int:
    """Within NEARNESS and OWNER."""
    return (square * PIXEL_SAMPLES + sample) * LANES + lane


@wp.func
def place_of(square: int, lane: int) -> wp.vec2i:
    """The pixel's column and row in its tile."""
    column = SIDE * (square & (SIDE - 1)) + (lane & (SIDE - 1))
    row = SIDE * (square >> SIDE_BITS) + (lane >> SIDE_BITS)
    return wp.vec2i(column, row)


@wp.func
def corner_of(square: int, lane: int) -> wp.vec2:
    """The same as floats. The lane's share is apart, so that it is a constant vector."""
    in_tile = place_of(square, 0)
    in_square = place_of(0, lane)
    return wp.vec2(float(in_tile[0]), float(in_tile[1])) + wp.vec2(float(in_square[0]), float(in_square[1]))


@wp.func
def square_at(column: int, row: int) -> int:
    """For a pixel of the tile."""
    return SIDE * (row >> SIDE_BITS) + (column >> SIDE_BITS)


@wp.func
def lane_at(column: int, row: int) -> int:
    return SIDE * (row & (SIDE - 1)) + (column & (SIDE - 1))


@wp.func
def _lines_between(first: int, last: int, bits_each: int) -> int:
    """Bits for the columns or rows of squares that hold these pixels."""
    start = wp.clamp(first, 0, TILE) >> SIDE_BITS
    end = (wp.clamp(last, -1, TILE - 1) + SIDE) >> SIDE_BITS
    return ((1 << (bits_each * end)) - 1) & (-1 << (bits_each * start))


@wp.func
def squares_between(left: int, top: int, right: int, bottom: int) -> int:
    """A bit for each square that meets a span of pixels, counted from the tile's corner. It includes its sides."""
    return (_lines_between(left, right, 1) * _FIRST_COLUMN) & _lines_between(top, bottom, SIDE)


def tile_counts(size: tuple[int, int]) -> tuple[int, int]:
    """Columns and rows of tiles that cover a picture."""
    width, height = size
    return -(-width // TILE), -(-height // TILE)
