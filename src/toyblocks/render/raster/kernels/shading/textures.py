"""Bilinear look-ups for all pixels of a patch: `aim` each, `fetch` for all, then read each with `filtered`."""

import numpy as np

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import Ints, get, get_int, load_int_from, put, put_int, saturate
from toyblocks.render.raster.kernels.shading.patches import Patch, pixel_count
from toyblocks.render.raster.kernels.tiles import ADDRESS, BETWEEN, COVER, FETCHED, PLANE

#: A texel is an integer with three channels of this many bits.
TEXEL_BITS = 10
TEXEL_MAX = (1 << TEXEL_BITS) - 1
_PER_UNIT = wp.vec3(*(1 / (TEXEL_MAX << (TEXEL_BITS * channel)) for channel in range(3)))
_UNROLLED = 4  # pixels in a turn of the loop that fetches


@wp.func
def aim(patch: Patch, pixel: int, texels: Ints, width: int, x: float, y: float) -> None:
    """Texel centres are at whole `x` and `y`, which must not be negative."""
    column = int(x)
    row = int(y)
    first = wp.min(wp.max(row * width + column, 0), texels.shape[0] - width - 2)
    is_shown = get(patch.work, COVER + pixel) > 0.0  # the others would look anywhere, and miss the cache
    put_int(patch.samples, ADDRESS + pixel, wp.where(is_shown, first, 0))
    put(patch.work, BETWEEN + pixel, x - float(column))
    put(patch.work, BETWEEN + PLANE + pixel, y - float(row))


@wp.func
def _fetch_quad(samples: Ints, pixel: int, texels: Ints, width: int) -> None:
    upper = get_int(samples, ADDRESS + pixel)
    quad = wp.vec4i()
    for column in range(2):
        quad[column] = load_int_from(texels, upper, column)
        quad[2 + column] = load_int_from(texels, upper, width + column)
    for corner in range(4):
        put_int(samples, FETCHED + 4 * pixel + corner, quad[corner])


@wp.func
def fetch(patch: Patch, texels: Ints, width: int) -> None:
    pixel = int(0)
    while pixel < pixel_count(patch):
        for step in range(_UNROLLED):
            _fetch_quad(patch.samples, pixel + step, texels, width)
        pixel += _UNROLLED


@wp.func
def _fetched(patch: Patch, pixel: int, corner: int) -> wp.vec3:
    """The channels are not shifted down: `_PER_UNIT` makes up for that."""
    texel = get_int(patch.samples, FETCHED + 4 * pixel + corner)
    channels = wp.vec3()
    for channel in range(3):
        channels[channel] = float(texel & (TEXEL_MAX << (TEXEL_BITS * channel)))
    return channels


@wp.func
def filtered(patch: Patch, pixel: int) -> wp.vec3:
    """Three channels in 0..1."""
    across = get(patch.work, BETWEEN + pixel)
    down = get(patch.work, BETWEEN + PLANE + pixel)
    both = across * down
    upper = (1.0 - across - down + both) * _fetched(patch, pixel, 0) + (across - both) * _fetched(patch, pixel, 1)
    return wp.cw_mul(upper + (down - both) * _fetched(patch, pixel, 2) + both * _fetched(patch, pixel, 3), _PER_UNIT)


@wp.func
def texel_of(channels: wp.vec3) -> int:
    """For values in 0..1."""
    texel = int(0)
    for channel in range(3):
        texel |= int(saturate(channels[channel]) * float(TEXEL_MAX) + 0.5) << (TEXEL_BITS * channel)
    return texel


def pack(channels: np.ndarray) -> np.ndarray:
    """`texel_of` on the host, for planes (3, ...)."""
    scaled = channels * TEXEL_MAX
    scaled += 0.5
    first, second, third = np.clip(scaled, 0, TEXEL_MAX, out=scaled).astype(np.int32)
    return first | second << TEXEL_BITS | third << 2 * TEXEL_BITS
