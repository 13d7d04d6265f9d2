"""What a camera hands out: the drawn pixels, through its lens and with sensor noise."""

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import (
    BYTE_BITS,
    BYTE_MAX,
    Floats,
    Ints,
    levels_of,
    load,
    load_int,
    part,
    store_int,
)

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


@wp.struct
class Sensor:
    """Without distortion, the arrays of its lens are empty and the canvas is the picture."""

    width: int
    height: int
    lens: Lens
    noise: float  # the deviation in levels at mid grey
    seeds: Ints  # for each frame
    distorted: Ints  # a picture for each slot
    pictures_out: Ints  # one for each frame


@wp.func
def distorts(lens: Lens) -> bool:
    return lens.x.shape[0] > 0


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


@wp.func(inline=False)
def _distort(canvas: Ints, stride: int, lens: Lens, width: int, row: int, picture_out: Ints) -> None:
    """A pixel that no ray reaches is black."""
    pixel = row * width
    while pixel < (row + 1) * width:
        x = load(lens.x, pixel) - 0.5
        y = load(lens.y, pixel) - 0.5
        levels = wp.vec3()
        if x >= 0.0:
            across = _cubic_weights(x - float(int(x)))
            down = _cubic_weights(y - float(int(y)))
            first = (int(y) - 1) * stride + int(x) - 1
            for line in range(CUBIC_TAPS):
                for tap in range(CUBIC_TAPS):
                    levels += (down[line] * across[tap]) * levels_of(load_int(canvas, first + line * stride + tap))
        packed = int(0)
        for channel in range(3):
            packed |= _byte(levels[channel]) << (BYTE_BITS * channel)
        store_int(picture_out, pixel, packed)
        pixel += 1


@wp.func
def _scrambled(value: wp.uint32) -> wp.uint32:
    """Wellons' lowbias32 hash."""
    mixed = (value ^ (value >> wp.uint32(16))) * wp.uint32(0x7FEB352D)
    mixed = (mixed ^ (mixed >> wp.uint32(15))) * wp.uint32(0x846CA68B)
    return mixed ^ (mixed >> wp.uint32(16))


@wp.func(inline=False)
def _add_noise(pixels: Ints, stride: int, width: int, row: int, noise: float, seed: int, picture_out: Ints) -> None:
    start = _scrambled(_scrambled(wp.uint32(seed)) + wp.uint32(row))
    x = int(0)
    while x < width:
        levels = levels_of(load_int(pixels, row * stride + x))
        dice = int(_scrambled(start + wp.uint32(x)))
        noisy = int(0)
        for channel in range(3):
            pair = dice >> (2 * DIE_BITS * channel)
            throw = float((pair & DIE_MAX) - ((pair >> DIE_BITS) & DIE_MAX))
            growth = READ_NOISE + levels[channel] * (SHOT_NOISE / MID_GREY)
            noisy |= _byte(levels[channel] + throw * growth * (noise * PER_DEVIATION)) << (BYTE_BITS * channel)
        store_int(picture_out, row * width + x, noisy)
        x += 1


@wp.func
def sense_row(sensor: Sensor, canvas: Ints, stride: int, frame: int, slots: int, row: int) -> None:
    """One row of a frame's picture, from a canvas with rows `stride` pixels apart."""
    picture_out = part(sensor.pictures_out, frame, sensor.seeds.shape[0])
    seed = load_int(sensor.seeds, frame)
    if distorts(sensor.lens):
        distorted = part(sensor.distorted, frame, slots)
        _distort(canvas, stride, sensor.lens, sensor.width, row, distorted)
        _add_noise(distorted, sensor.width, sensor.width, row, sensor.noise, seed, picture_out)
    else:
        _add_noise(canvas, stride, sensor.width, row, sensor.noise, seed, picture_out)
