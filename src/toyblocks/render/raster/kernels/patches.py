# mypy: disable-error-code="call-arg"
"""From a rasterized tile to its patches: for each group of triangles that shows, what its pixels see of it."""

from toyblocks.kernels import wp
from toyblocks.render.assets.clusters import GROUP_SHIFT
from toyblocks.render.raster.kernels.lanes import (
    LANES,
    SIGN_SHIFT,
    Floats,
    Ints,
    bits_of,
    from_bits,
    get,
    get_int,
    highest_bit,
    lowest_bit,
    put,
    put_int,
    unit,
)
from toyblocks.render.raster.kernels.raster import Raster
from toyblocks.render.raster.kernels.tiles import (
    BY_CORNER,
    COVER,
    FOOTPRINT,
    NEARNESS,
    OWNER,
    PIXEL_SAMPLES,
    PIXELS,
    POSITION,
    ROTATED_GRID,
    TILE_WIDTH,
    TO_EYE,
    Patch,
    put3,
)

BACKDROP_NEARNESS = 0.02  # 1 / m: where nothing was drawn counts as this near
_LARGEST_INT = 0x7FFFFFFF
_SHIFT = 64.0  # m: further than anything in the scene


@wp.func
def sort_samples(samples: Ints) -> int:
    """Fill in BY_CORNER, with groups for owners. Returns a bit for each group in the tile."""
    groups = int(0)
    pixel = int(0)
    while pixel < PIXELS:
        for corner in range(PIXEL_SAMPLES):
            group = get_int(samples, OWNER + PIXEL_SAMPLES * pixel + corner) >> GROUP_SHIFT
            nearness = get_int(samples, NEARNESS + PIXEL_SAMPLES * pixel + corner)
            put_int(samples, BY_CORNER + OWNER + corner * PIXELS + pixel, group)
            put_int(samples, BY_CORNER + NEARNESS + corner * PIXELS + pixel, nearness)
            groups |= 1 << group
        pixel += 1
    return groups


@wp.func
def _runs_of(samples: Ints, group: int) -> int:
    """A bit for each run of LANES pixels in which the group shows."""
    runs = int(0)
    pixel = int(0)
    while pixel < PIXELS:
        shows = int(0)
        for corner in range(PIXEL_SAMPLES):
            shows |= int(get_int(samples, BY_CORNER + OWNER + corner * PIXELS + pixel) == group)
        runs |= shows << (pixel // LANES)
        pixel += 1
    return runs


@wp.func
def _locate(patch: Patch, to_base: wp.mat44, focal: float) -> None:
    """Fill in COVER, and POSITION, TO_EYE and FOOTPRINT at the middle of the part of each pixel that is covered."""
    work = patch.work
    eye = wp.vec3(to_base[0, 3], to_base[1, 3], to_base[2, 3])
    pixel = patch.first
    while pixel < patch.end:
        sums = wp.vec3()
        count = float(0.0)
        for corner in range(PIXEL_SAMPLES):
            index = BY_CORNER + corner * PIXELS + pixel
            mine = float(get_int(patch.samples, OWNER + index) == patch.group)
            nearness = from_bits(get_int(patch.samples, NEARNESS + index))
            sums += mine * wp.vec3(wp.static(ROTATED_GRID[corner][0]), wp.static(ROTATED_GRID[corner][1]), nearness)
            count += mine
        middle = sums * (1.0 / (count + 1.0e-9))
        u = middle[0] + float(patch.left + (pixel & (TILE_WIDTH - 1)))
        v = middle[1] + float(patch.top + pixel // TILE_WIDTH)
        ray = wp.transform_vector(to_base, wp.vec3(u, v, 1.0))
        depth = 1.0 / wp.max(middle[2], BACKDROP_NEARNESS)
        put(work, COVER + pixel, count * (1.0 / float(PIXEL_SAMPLES)))
        put3(work, POSITION + pixel, eye + depth * ray)
        put3(work, TO_EYE + pixel, -unit(ray))
        put(work, FOOTPRINT + pixel, depth * (1.0 / focal))
        pixel += 1


@wp.func
def _unshifted(bits: wp.vec3i) -> wp.vec3:
    return wp.vec3(from_bits(bits[0]), from_bits(bits[1]), from_bits(bits[2])) - wp.vec3(_SHIFT)


@wp.func
def patch_of(raster: Raster, focal: float, work: Floats, samples: Ints, left: int, top: int, group: int) -> Patch:
    """The group's patch in the tile with that corner, located and bounded."""
    runs = _runs_of(samples, group)
    first = LANES * lowest_bit(runs)
    end = LANES * (highest_bit(runs) + 1)
    _locate(Patch(work, samples, left, top, group, first, end, wp.vec3(), wp.vec3(), 0.0), raster.eye[1], focal)

    # The bounds are found as integers, for LLVM won't vectorize a float's minimum. The shift makes all positive.
    low = wp.vec3i(_LARGEST_INT)
    high = wp.vec3i()
    footprint = int(0)
    pixel = first
    while pixel < end:
        uncovered = (bits_of(get(work, COVER + pixel)) - 1) >> SIGN_SHIFT
        for axis in range(3):
            along = bits_of(get(work, POSITION + axis * PIXELS + pixel) + _SHIFT)
            low[axis] = wp.min(low[axis], (along | uncovered) & _LARGEST_INT)
            high[axis] = wp.max(high[axis], along | uncovered)
        footprint = wp.max(footprint, bits_of(get(work, FOOTPRINT + pixel)) | uncovered)
        pixel += 1
    return Patch(work, samples, left, top, group, first, end, _unshifted(low), _unshifted(high), from_bits(footprint))
