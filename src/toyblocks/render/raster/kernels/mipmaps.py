"""A table's albedo as `TableTop.texels`. It runs on the host, once for each episode."""

from toyblocks.kernels import wp
from toyblocks.render.assets.materials import TEXTURE_SIZE
from toyblocks.render.raster.kernels.lanes import VECTORIZED_OPTIONS, Floats, Ints, load, load_int, store, store_int
from toyblocks.render.raster.kernels.shading.surfaces import TEXTURE_LEVELS
from toyblocks.render.raster.kernels.shading.textures import texel_of

wp.set_module_options(VECTORIZED_OPTIONS)

WIDTH = TEXTURE_SIZE + 1
ROWS = 2 * TEXTURE_SIZE + TEXTURE_LEVELS


@wp.func
def _pack_level(planes: Floats, size: int, gain: float, first_row: int, texels_out: Ints) -> None:
    for row in range(size + 1):
        source = (row & (size - 1)) * size
        target = (first_row + row) * WIDTH
        x = int(0)
        while x < size:
            root = wp.vec3()
            for channel in range(3):
                root[channel] = wp.sqrt(wp.max(gain * load(planes, channel * size * size + source + x), 0.0))
            store_int(texels_out, target + x, texel_of(root))
            x += 1
        store_int(texels_out, target + size, load_int(texels_out, target))


@wp.func
def _halve(planes: Floats, size: int, halved_out: Floats) -> None:
    half = size // 2
    for row in range(3 * half):
        x = int(0)
        while x < half:
            first = 2 * (row * size + x)
            upper = load(planes, first) + load(planes, first + 1)
            lower = load(planes, first + size) + load(planes, first + size + 1)
            store(halved_out, row * half + x, 0.25 * (upper + lower))
            x += 1


@wp.kernel
def make_mipmaps(albedo: Floats, gain: float, coarser: Floats, texels_out: Ints) -> None:
    """From three planes, multiplied by `gain`. `coarser` is scratch of the size of one. One thread."""
    _pack_level(albedo, TEXTURE_SIZE, gain, 0, texels_out)
    _halve(albedo, TEXTURE_SIZE, coarser)
    start = int(0)
    for level in range(1, TEXTURE_LEVELS):
        size = TEXTURE_SIZE >> level
        _pack_level(coarser[start:], size, gain, 2 * (TEXTURE_SIZE - size) + level, texels_out)
        _halve(coarser[start:], size, coarser[start + 3 * size * size :])
        start += 3 * size * size
