"""What a camera hands out: the drawn pixels with sensor noise, and exact depth and instances."""

from toyblocks.kernels import wp
from toyblocks.render import shots
from toyblocks.render.assets.geometry import FIRST_BLOCK_GROUP, GROUP_SHIFT, ROBOT_GROUP
from toyblocks.render.raster.kernels.lanes import MODULE_OPTIONS, Ints, from_bits, get_int, part, put_int
from toyblocks.render.raster.kernels.raster import Raster, frame_of, rasterize
from toyblocks.render.raster.kernels.tiles import NEARNESS, OWNER, PIXELS, TILE_HEIGHT, TILE_WIDTH, Scratch, scratch_of

wp.set_module_options(MODULE_OPTIONS)

_TRIANGULAR = 1 / 13.06  # one over the standard deviation of the difference of two five-bit numbers


@wp.func
def _scrambled(value: wp.uint32) -> wp.uint32:
    """Wellons' lowbias32 hash."""
    mixed = (value ^ (value >> wp.uint32(16))) * wp.uint32(0x7FEB352D)
    mixed = (mixed ^ (mixed >> wp.uint32(15))) * wp.uint32(0x846CA68B)
    return mixed ^ (mixed >> wp.uint32(16))


@wp.kernel
def add_noise(all_pixels: Ints, stride: int, width: int, noise: float, seeds: Ints, pictures_out: Ints) -> None:
    """One row a thread. `noise` is the deviation in levels at mid grey; like shot noise, it grows with the light."""
    frame, row = wp.tid()
    pixels, picture_out = part(all_pixels, frame, seeds.shape[0]), part(pictures_out, frame, seeds.shape[0])
    start = _scrambled(_scrambled(wp.uint32(seeds[frame])) + wp.uint32(row))
    x = int(0)
    while x < width:
        pixel, dice, noisy = get_int(pixels, row * stride + x), int(_scrambled(start + wp.uint32(x))), int(0)
        for channel in range(3):
            level = float((pixel >> (8 * channel)) & 255)
            throw = float(((dice >> (10 * channel)) & 31) - ((dice >> (10 * channel + 5)) & 31))
            shaken = level + throw * (0.6 + level * (0.4 / 128.0)) * (noise * _TRIANGULAR)
            noisy |= int(wp.clamp(shaken, 0.0, 255.0) + 0.5) << (8 * channel)
        put_int(picture_out, row * width + x, noisy)
        x += 1


@wp.func
def _instance(group: int) -> int:
    if group >= FIRST_BLOCK_GROUP:
        return shots.FIRST_BLOCK + group - FIRST_BLOCK_GROUP
    return wp.where(group == ROBOT_GROUP, shots.ROBOT, wp.where(group == 0, shots.BACKDROP, shots.TABLE))


@wp.kernel
def label_tiles(
    rasters: Raster, scratches: Scratch, tiles: Ints, depth_out: wp.array3d[float], mask_out: wp.array3d[wp.uint8]
) -> None:
    """Depth (m) and instance for the tiles from `tiles[0]` up to `tiles[1]`. Its scratch samples pixel centres."""
    frame, thread = wp.tid()
    raster, scratch = frame_of(rasters, frame), scratch_of(scratches, frame, rasters.frames)
    work, samples = scratch.floats[thread], scratch.ints[thread]
    for tile in range(tiles[0] + thread, tiles[1], scratch.ints.shape[0]):
        column, row = tile % raster.columns, tile // raster.columns
        rasterize(raster, column, row, work, samples)
        for pixel in range(PIXELS):
            x, y = column * TILE_WIDTH + pixel % TILE_WIDTH, row * TILE_HEIGHT + pixel // TILE_WIDTH
            if x < raster.width and y < raster.height:
                nearness = from_bits(get_int(samples, NEARNESS + 4 * pixel))
                depth_out[frame, y, x] = wp.where(nearness > 0.0, 1.0 / wp.max(nearness, 1.0e-6), 0.0)
                mask_out[frame, y, x] = wp.uint8(_instance(get_int(samples, OWNER + 4 * pixel) >> GROUP_SHIFT))
