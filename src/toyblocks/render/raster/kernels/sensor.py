"""What a camera hands out: the drawn pixels through its lens and with sensor noise, and exact depth and instances."""

from toyblocks.kernels import wp
from toyblocks.render import shots
from toyblocks.render.assets.clusters import (
    BACKDROP_GROUP,
    FIRST_BLOCK_GROUP,
    FIRST_REGION_GROUP,
    GROUP_SHIFT,
    ROBOT_GROUP,
)
from toyblocks.render.raster.kernels.lanes import (
    BYTE_BITS,
    BYTE_MAX,
    MODULE_OPTIONS,
    Floats,
    Ints,
    from_bits,
    get,
    get_int,
    levels_of,
    part,
    put,
    put_int,
)
from toyblocks.render.raster.kernels.raster import Raster, frame_of, rasterize
from toyblocks.render.raster.kernels.tiles import (
    NEARNESS,
    OWNER,
    PIXEL_SAMPLES,
    PIXELS,
    SAMPLE_X,
    SAMPLE_Y,
    TILE_HEIGHT,
    TILE_WIDTH,
    Scratch,
    scratch_of,
)

wp.set_module_options(MODULE_OPTIONS)

#: Each channel's noise is the difference of two random numbers of this many bits.
DIE_BITS = 5
DIE_MAX = (1 << DIE_BITS) - 1
PER_DEVIATION = 1 / 13.06  # one over the standard deviation of that difference
#: Of the noise at mid grey, one share is there in the dark too, and the other grows with the light.
READ_NOISE = 0.6
SHOT_NOISE = 0.4
MID_GREY = 128.0

CUBIC_TAPS = 4  # pixels along a side of the square that a resampled pixel is made of


@wp.struct
class Lens:
    """Where each of a picture's P pixels lies on the canvas, which is the undistorted picture that is rasterized."""

    x: Floats  # (P,) negative for a pixel that no ray reaches
    y: Floats
    by_tile: Ints  # the pixels that a ray reaches, in the order of their tiles on the canvas
    samples: Ints  # for each of those, a sample of its own in the canvas's pixel under it
    tile_starts: Ints  # (tiles + 1,) where in `by_tile` each tile's pixels begin


@wp.func
def _cubic_weights(share: float) -> wp.vec4:
    """Catmull and Rom's, for a point that far from the second of four pixels to the third. They keep edges sharp."""
    rest = 1.0 - share
    overshoot = -0.5 * share * rest
    second = 1.0 + share * share * (1.5 * share - 2.5)
    third = 1.0 + rest * rest * (1.5 * rest - 2.5)
    return wp.vec4(overshoot * rest, second, third, overshoot * share)


@wp.func
def _byte(level: float) -> int:
    return int(wp.clamp(level, 0.0, float(BYTE_MAX)) + 0.5)


@wp.kernel
def distort(canvases: Ints, stride: int, lens: Lens, width: int, frames: int, pictures_out: Ints) -> None:
    """One row of the picture a thread. A pixel that no ray reaches is black."""
    frame, row = wp.tid()
    canvas = part(canvases, frame, frames)
    picture_out = part(pictures_out, frame, frames)
    pixel = row * width
    while pixel < (row + 1) * width:
        x = get(lens.x, pixel) - 0.5
        y = get(lens.y, pixel) - 0.5
        levels = wp.vec3()
        if x >= 0.0:
            across = _cubic_weights(x - float(int(x)))
            down = _cubic_weights(y - float(int(y)))
            first = (int(y) - 1) * stride + int(x) - 1
            for line in range(CUBIC_TAPS):
                for tap in range(CUBIC_TAPS):
                    levels += (down[line] * across[tap]) * levels_of(get_int(canvas, first + line * stride + tap))
        packed = int(0)
        for channel in range(3):
            packed |= _byte(levels[channel]) << (BYTE_BITS * channel)
        put_int(picture_out, pixel, packed)
        pixel += 1


@wp.func
def _scrambled(value: wp.uint32) -> wp.uint32:
    """Wellons' lowbias32 hash."""
    mixed = (value ^ (value >> wp.uint32(16))) * wp.uint32(0x7FEB352D)
    mixed = (mixed ^ (mixed >> wp.uint32(15))) * wp.uint32(0x846CA68B)
    return mixed ^ (mixed >> wp.uint32(16))


@wp.kernel
def add_noise(all_pixels: Ints, stride: int, width: int, noise: float, seeds: Ints, pictures_out: Ints) -> None:
    """One row a thread. `noise` is the deviation in levels at mid grey."""
    frame, row = wp.tid()
    pixels = part(all_pixels, frame, seeds.shape[0])
    picture_out = part(pictures_out, frame, seeds.shape[0])
    start = _scrambled(_scrambled(wp.uint32(seeds[frame])) + wp.uint32(row))
    x = int(0)
    while x < width:
        levels = levels_of(get_int(pixels, row * stride + x))
        dice = int(_scrambled(start + wp.uint32(x)))
        noisy = int(0)
        for channel in range(3):
            pair = dice >> (2 * DIE_BITS * channel)
            throw = float((pair & DIE_MAX) - ((pair >> DIE_BITS) & DIE_MAX))
            growth = READ_NOISE + levels[channel] * (SHOT_NOISE / MID_GREY)
            noisy |= _byte(levels[channel] + throw * growth * (noise * PER_DEVIATION)) << (BYTE_BITS * channel)
        put_int(picture_out, row * width + x, noisy)
        x += 1


@wp.func
def _depth(samples: Ints, index: int) -> float:
    nearness = from_bits(get_int(samples, NEARNESS + index))
    return wp.where(nearness > 0.0, 1.0 / wp.max(nearness, 1.0e-6), 0.0)


@wp.func
def _instance(samples: Ints, index: int) -> wp.uint8:
    group = get_int(samples, OWNER + index) >> GROUP_SHIFT
    if group >= FIRST_BLOCK_GROUP:
        return wp.uint8(shots.FIRST_BLOCK + group - FIRST_BLOCK_GROUP)
    if group >= FIRST_REGION_GROUP:
        return wp.uint8(shots.FIRST_REGION + group - FIRST_REGION_GROUP)
    if group == ROBOT_GROUP:
        return wp.uint8(shots.ROBOT)
    return wp.uint8(wp.where(group == BACKDROP_GROUP, shots.BACKDROP, shots.TABLE))


@wp.kernel
def label_tiles(
    rasters: Raster, scratches: Scratch, tiles: Ints, depth_out: wp.array3d[float], mask_out: wp.array3d[wp.uint8]
) -> None:
    """Depth (m) and instance for the tiles from `tiles[0]` up to `tiles[1]`. Its scratch samples pixel centres."""
    frame, thread = wp.tid()
    raster = frame_of(rasters, frame)
    scratch = scratch_of(scratches, frame, raster.frames)
    work = scratch.floats[thread]
    samples = scratch.ints[thread]
    for tile in range(tiles[0] + thread, tiles[1], scratch.ints.shape[0]):
        column = tile % raster.columns
        row = tile // raster.columns
        rasterize(raster, column, row, work, samples)
        for pixel in range(PIXELS):
            x = column * TILE_WIDTH + pixel % TILE_WIDTH
            y = row * TILE_HEIGHT + pixel // TILE_WIDTH
            if x < raster.width and y < raster.height:
                depth_out[frame, y, x] = _depth(samples, PIXEL_SAMPLES * pixel)
                mask_out[frame, y, x] = _instance(samples, PIXEL_SAMPLES * pixel)


@wp.kernel
def label_through_lens(
    rasters: Raster,
    scratches: Scratch,
    lens: Lens,
    tiles: Ints,
    depth_out: wp.array3d[float],
    mask_out: wp.array3d[wp.uint8],
) -> None:
    """The same for a distorted picture. Samples are moved onto its pixels' own rays, so nothing is interpolated."""
    frame, thread = wp.tid()
    raster = frame_of(rasters, frame)
    scratch = scratch_of(scratches, frame, raster.frames)
    work = scratch.floats[thread]
    samples = scratch.ints[thread]
    width = depth_out.shape[2]
    for tile in range(tiles[0] + thread, tiles[1], scratch.ints.shape[0]):
        first = lens.tile_starts[tile]
        end = lens.tile_starts[tile + 1]
        if first == end:
            continue
        column = tile % raster.columns
        row = tile // raster.columns
        for entry in range(first, end):
            pixel = lens.by_tile[entry]
            put(work, SAMPLE_X + lens.samples[entry], lens.x[pixel] - float(column * TILE_WIDTH))
            put(work, SAMPLE_Y + lens.samples[entry], lens.y[pixel] - float(row * TILE_HEIGHT))
        rasterize(raster, column, row, work, samples)
        for entry in range(first, end):
            pixel = lens.by_tile[entry]
            depth_out[frame, pixel // width, pixel % width] = _depth(samples, lens.samples[entry])
            mask_out[frame, pixel // width, pixel % width] = _instance(samples, lens.samples[entry])
