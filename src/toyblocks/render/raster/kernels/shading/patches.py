# mypy: disable-error-code="call-arg"
"""From a rasterized tile to its patches: for each group of triangles that shows, what its pixels see of it."""

from toyblocks.kernels import wp
from toyblocks.render.assets.clusters import BACKDROP_GROUP, GROUP_SHIFT
from toyblocks.render.raster.kernels.lanes import (
    LANES,
    SIGN_SHIFT,
    Floats,
    Ints,
    bits_of,
    from_bits,
    get,
    get_int,
    lowest_bit,
    put,
    put_int,
    rough_inverse_root,
)
from toyblocks.render.raster.kernels.tiles import (
    COVER,
    FOOTPRINT,
    GRID_X,
    GRID_Y,
    NEARNESS,
    NORMAL,
    OWNER,
    PATCH_LIST,
    PATCH_SQUARES,
    PIXEL_SAMPLES,
    PLANE,
    POSITION,
    SQUARE_GROUPS,
    SQUARES,
    TO_EYE,
    Scratch,
    corner_of,
    get3,
    put3,
    sample_index,
)

BACKDROP_NEARNESS = 0.02  # 1 / m: where nothing was drawn counts as this near
_LARGEST_INT = 0x7FFFFFFF
_SHIFT = 64.0  # m: further than anything in the scene


@wp.struct
class Patch:
    """Some squares of a tile in which one group of triangles shows. They are in PATCH_LIST."""

    work: Floats
    samples: Ints
    corner: wp.vec2  # the tile's, in the picture
    group: int
    squares: int  # how many
    rest: int  # a bit for each of the group's squares that is left for another patch
    lower: wp.vec3  # the corners of a box around what they show
    upper: wp.vec3
    footprint: float  # m across the largest of their pixels
    is_level: bool  # all normals point up, and NORMAL is not filled in


@wp.func
def pixel_count(patch: Patch) -> int:
    return patch.squares * LANES


@wp.func
def normal_at(patch: Patch, pixel: int) -> wp.vec3:
    if patch.is_level:
        return wp.vec3(0.0, 0.0, 1.0)
    return get3(patch.work, NORMAL + pixel)


@wp.func
def list_groups(samples: Ints) -> int:
    """Fill in SQUARE_GROUPS. Returns a bit for each group in the tile."""
    in_tile = int(0)
    for square in range(SQUARES):
        groups = int(0)
        lane = int(0)
        while lane < LANES:
            for sample in range(PIXEL_SAMPLES):
                groups |= 1 << (get_int(samples, OWNER + sample_index(square, sample, lane)) >> GROUP_SHIFT)
            lane += 1
        put_int(samples, SQUARE_GROUPS + square, groups)
        in_tile |= groups
    return in_tile


@wp.func
def squares_of(samples: Ints, group: int) -> int:
    """A bit for each square in which the group shows."""
    squares = int(0)
    square = int(0)
    while square < SQUARES:
        squares |= ((get_int(samples, SQUARE_GROUPS + square) >> group) & 1) << square
        square += 1
    return squares


@wp.func
def _cover_part(patch: Patch, square: int, first: int) -> None:
    """Fill in COVER. POSITION gets the column, row and nearness of the middle of each pixel's covered part."""
    lane = int(0)
    while lane < LANES:
        sums = wp.vec3()
        count = float(0.0)
        for sample in range(PIXEL_SAMPLES):
            index = sample_index(square, sample, lane)
            mine = float(get_int(patch.samples, OWNER + index) >> GROUP_SHIFT == patch.group)
            nearness = from_bits(get_int(patch.samples, NEARNESS + index))
            sums += mine * wp.vec3(GRID_X[sample], GRID_Y[sample], nearness)
            count += mine
        corner = corner_of(square, lane)
        put(patch.work, COVER + first + lane, count * (1.0 / float(PIXEL_SAMPLES)))
        put3(patch.work, POSITION + first + lane, wp.vec3(corner[0], corner[1], 0.0) + sums * (1.0 / (count + 1.0e-9)))
        lane += 1


@wp.func
def _cover_whole(patch: Patch, square: int, first: int) -> None:
    """The same, faster, for a square in which no other group shows."""
    lane = int(0)
    while lane < LANES:
        total = float(0.0)
        for sample in range(PIXEL_SAMPLES):
            total += from_bits(get_int(patch.samples, NEARNESS + sample_index(square, sample, lane)))
        centre = corner_of(square, lane) + wp.vec2(0.5)
        put(patch.work, COVER + first + lane, 1.0)
        put3(patch.work, POSITION + first + lane, wp.vec3(centre[0], centre[1], total * (1.0 / float(PIXEL_SAMPLES))))
        lane += 1


@wp.func
def _locate(patch: Patch, to_base: wp.mat44, focal: float) -> None:
    """Take POSITION from the tile to the base's frame, and fill in TO_EYE and FOOTPRINT."""
    work = patch.work
    eye = wp.vec3(to_base[0, 3], to_base[1, 3], to_base[2, 3])
    pixel = int(0)
    while pixel < pixel_count(patch):
        in_tile = get3(work, POSITION + pixel)
        ray = wp.transform_vector(to_base, wp.vec3(patch.corner[0] + in_tile[0], patch.corner[1] + in_tile[1], 1.0))
        depth = 1.0 / wp.max(in_tile[2], BACKDROP_NEARNESS)
        put3(work, POSITION + pixel, eye + depth * ray)
        put3(work, TO_EYE + pixel, -ray * rough_inverse_root(wp.length_sq(ray)))
        put(work, FOOTPRINT + pixel, depth * (1.0 / focal))
        pixel += 1


@wp.func
def _unshifted(bits: wp.vec3i) -> wp.vec3:
    return wp.vec3(from_bits(bits[0]), from_bits(bits[1]), from_bits(bits[2])) - wp.vec3(_SHIFT)


@wp.func
def _bounded(patch: Patch) -> Patch:
    """The bounds are found as integers, for LLVM won't vectorize a float's minimum. The shift makes all positive."""
    work = patch.work
    low = wp.vec3i(_LARGEST_INT)
    high = wp.vec3i()
    footprint = int(0)
    pixel = int(0)
    while pixel < pixel_count(patch):
        uncovered = (bits_of(get(work, COVER + pixel)) - 1) >> SIGN_SHIFT
        for axis in range(3):
            along = bits_of(get(work, POSITION + axis * PLANE + pixel) + _SHIFT)
            low[axis] = wp.min(low[axis], (along | uncovered) & _LARGEST_INT)
            high[axis] = wp.max(high[axis], along | uncovered)
        footprint = wp.max(footprint, bits_of(get(work, FOOTPRINT + pixel)) | uncovered)
        pixel += 1
    bounded = patch
    bounded.lower = _unshifted(low)
    bounded.upper = _unshifted(high)
    bounded.footprint = from_bits(footprint)
    return bounded


@wp.func
def patch_of(scratch: Scratch, corner: wp.vec2, group: int, squares: int, to_base: wp.mat44, focal: float) -> Patch:
    """The first of these squares, located and bounded. `to_base` is the second of `Raster.eye`."""
    patch = Patch(scratch.work, scratch.samples, corner, group, 0, 0, wp.vec3(), wp.vec3(), 0.0, False)
    rest = int(squares)
    count = int(0)
    while rest != 0 and count < PATCH_SQUARES:
        square = lowest_bit(rest)
        rest &= rest - 1
        put_int(scratch.samples, PATCH_LIST + count, square)
        if get_int(scratch.samples, SQUARE_GROUPS + square) == 1 << group:
            _cover_whole(patch, square, count * LANES)
        else:
            _cover_part(patch, square, count * LANES)
        count += 1
    patch.squares = count
    patch.rest = rest
    _locate(patch, to_base, focal)
    if group == BACKDROP_GROUP:
        return patch
    return _bounded(patch)
