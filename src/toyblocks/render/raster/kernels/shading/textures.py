"""Bilinear look-ups for all pixels of a patch: `aim` each, `fetch` for all, then read each with `filtered`."""

import numpy as np

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import INTERLEAVED, Ints, get, get_int, put, put_int, saturate
from toyblocks.render.raster.kernels.shading.patches import Patch, pixel_count
from toyblocks.render.raster.kernels.tiles import ADDRESS, BETWEEN, COVER, FETCHED, PLANE

#: A texel is an integer with three channels of this many bits.
TEXEL_BITS = 10
TEXEL_MAX = (1 << TEXEL_BITS) - 1
_PER_UNIT = wp.vec3(*(1 / (TEXEL_MAX << (TEXEL_BITS * channel)) for channel in range(3)))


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


_FETCHED_TOGETHER = 4  # pixels
#: The compiler finds no good way from the pairs that it loads to the planes that it stores.
_FETCH_FOUR = f"""
#ifdef ONE_THREAD
typedef int Two __attribute__((vector_size(8), aligned(4)));
typedef int Four __attribute__((vector_size(16), aligned(4)));
const int *at = samples.data + {ADDRESS} + pixel;
int *fetched = samples.data + {FETCHED} + pixel;
const int first = at[0], second = at[1], third = at[2], fourth = at[3];
for (int row = 0; row < 2; ++row) {{
    const int *line = texels.data + row * width;
    Four front = __builtin_shufflevector(*(Two *)(line + first), *(Two *)(line + second), 0, 1, 2, 3);
    Four back = __builtin_shufflevector(*(Two *)(line + third), *(Two *)(line + fourth), 0, 1, 2, 3);
    *(Four *)(fetched + 2 * row * {PLANE}) = __builtin_shufflevector(front, back, 0, 2, 4, 6);
    *(Four *)(fetched + (2 * row + 1) * {PLANE}) = __builtin_shufflevector(front, back, 1, 3, 5, 7);
}}
#else
for (int each = pixel; each < pixel + {_FETCHED_TOGETHER}; ++each) {{
    const int *upper = texels.data + samples.data[({ADDRESS} + each) * {INTERLEAVED}];
    for (int corner = 0; corner < 4; ++corner)
        samples.data[({FETCHED} + corner * {PLANE} + each) * {INTERLEAVED}] = upper[corner / 2 * width + corner % 2];
}}
#endif
"""


@wp.func_native(_FETCH_FOUR)
def _fetch_four(samples: Ints, pixel: int, texels: Ints, width: int) -> None:
    """For four pixels from that one on, the texels around each ADDRESS: a plane of FETCHED for each corner."""


@wp.func
def fetch(patch: Patch, texels: Ints, width: int) -> None:
    pixel = int(0)
    while pixel < pixel_count(patch):
        _fetch_four(patch.samples, pixel, texels, width)
        pixel += _FETCHED_TOGETHER


@wp.func
def _fetched(patch: Patch, pixel: int, corner: int) -> wp.vec3:
    """The channels are not shifted down: `_PER_UNIT` makes up for that."""
    texel = get_int(patch.samples, FETCHED + corner * PLANE + pixel)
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
