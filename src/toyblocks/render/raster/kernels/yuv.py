"""Pictures as video wants them: BT.601 in limited range, with colour at half the resolution. It runs on the host."""

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import (
    BYTE_BITS,
    BYTE_MAX,
    VECTORIZED_OPTIONS,
    Ints,
    levels_of,
    load_int,
    store_int,
)

wp.set_module_options(VECTORIZED_OPTIONS)

_LUMA = wp.vec3(65.481, 128.553, 24.966) / 255.0
_BLUE_DIFFERENCE = wp.vec3(-37.797, -74.203, 112.0) / 255.0
_RED_DIFFERENCE = wp.vec3(112.0, -93.786, -18.214) / 255.0
_BLACK = 16.0  # its luma
_NEUTRAL = 128.0  # either difference of a grey


@wp.func_native("values.data[index] = (unsigned char)(int)(value + 0.5f);")
def _put_byte(values: wp.array[wp.uint8], index: int, value: float) -> None: ...


@wp.func
def _sum_of_two(pixels: Ints, first: int) -> wp.vec3:
    return levels_of(load_int(pixels, first)) + levels_of(load_int(pixels, first + 1))


@wp.func
def _convert_rows(pixels: Ints, width: int, height: int, pair: int, planes_out: wp.array[wp.uint8]) -> None:
    start = 2 * pair * width
    index = int(0)
    while index < 2 * width:
        _put_byte(planes_out, start + index, _BLACK + wp.dot(_LUMA, levels_of(load_int(pixels, start + index))))
        index += 1
    half = width // 2
    blue_row = width * height + pair * half
    red_row = blue_row + width * height // 4
    x = int(0)
    while x < half:
        mean = 0.25 * (_sum_of_two(pixels, start + 2 * x) + _sum_of_two(pixels, start + width + 2 * x))
        _put_byte(planes_out, blue_row + x, _NEUTRAL + wp.dot(_BLUE_DIFFERENCE, mean))
        _put_byte(planes_out, red_row + x, _NEUTRAL + wp.dot(_RED_DIFFERENCE, mean))
        x += 1


@wp.func
def _count_levels(pixels: Ints, area: int, counts_out: Ints) -> None:
    for index in range(area):
        pixel = load_int(pixels, index)
        for channel in range(3):
            level = (channel << BYTE_BITS) + ((pixel >> (BYTE_BITS * channel)) & BYTE_MAX)
            store_int(counts_out, level, load_int(counts_out, level) + 1)


@wp.kernel
def to_yuv(
    pixels: Ints, width: int, height: int, first: Ints, every: int, counts_out: Ints, planes_out: wp.array[wp.uint8]
) -> None:
    """On one thread, pictures of R, G, B and a spare byte to the three planes of each, one after the other.

    One in `every` pictures, from number `first[0]`, is added to the histogram (3, 256).
    """
    area = width * height
    for frame in range(pixels.shape[0] // area):
        for pair in range(height // 2):
            _convert_rows(pixels[frame * area :], width, height, pair, planes_out[frame * (area + area // 2) :])
        if frame % every == first[0]:
            _count_levels(pixels[frame * area :], area, counts_out)
