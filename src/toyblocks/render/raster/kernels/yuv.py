"""Pictures as video wants them: BT.601 in limited range, with colour at half the resolution."""

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import MODULE_OPTIONS, Ints, get_int

wp.set_module_options(MODULE_OPTIONS)

_LUMA = wp.vec3(65.481, 128.553, 24.966) / 255.0
_BLUE_DIFFERENCE = wp.vec3(-37.797, -74.203, 112.0) / 255.0
_RED_DIFFERENCE = wp.vec3(112.0, -93.786, -18.214) / 255.0


@wp.func_native("values.data[index] = (unsigned char)(int)(value + 0.5f);")
def _put_byte(values: wp.array[wp.uint8], index: int, value: float) -> None: ...


@wp.func
def _colour(pixel: int) -> wp.vec3:
    return wp.vec3(float(pixel & 255), float((pixel >> 8) & 255), float((pixel >> 16) & 255))


@wp.kernel
def to_yuv(pixels: Ints, width: int, height: int, planes_out: wp.array[wp.uint8]) -> None:
    """Two rows a thread, from R, G, B and a spare byte to the three planes, one after the other."""
    pair = wp.tid()
    start, half, area = 2 * pair * width, width // 2, width * height
    index = int(0)
    while index < 2 * width:
        _put_byte(planes_out, start + index, 16.0 + wp.dot(_LUMA, _colour(get_int(pixels, start + index))))
        index += 1
    x = int(0)
    while x < half:
        upper = _colour(get_int(pixels, start + 2 * x)) + _colour(get_int(pixels, start + 2 * x + 1))
        lower = _colour(get_int(pixels, start + width + 2 * x)) + _colour(get_int(pixels, start + width + 2 * x + 1))
        mean = 0.25 * (upper + lower)
        _put_byte(planes_out, area + pair * half + x, 128.0 + wp.dot(_BLUE_DIFFERENCE, mean))
        _put_byte(planes_out, area + area // 4 + pair * half + x, 128.0 + wp.dot(_RED_DIFFERENCE, mean))
        x += 1
