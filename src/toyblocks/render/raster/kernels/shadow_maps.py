"""The robot's soft shadow: a variance shadow map (Donnelly and Lauritzen, 2006) for each key light.

A texel holds how much of it the robot covers, and the mean and spread of that part's height towards the lamp.
The texels never move, and are antialiased before they are blurred, so the shadow's edge doesn't crawl.
"""

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import (
    MODULE_OPTIONS,
    Floats,
    Ints,
    from_bits,
    get,
    get_int,
    part,
    put,
    put_int,
    sample,
    saturate,
)
from toyblocks.render.raster.kernels.raster import Raster, bodies_in, frame_of, rasterize
from toyblocks.render.raster.kernels.tiles import (
    LIT,
    NEARNESS,
    NORMAL,
    PIXELS,
    POSITION,
    TILE_HEIGHT,
    TILE_WIDTH,
    Batch,
    Scratch,
    get3,
    scratch_of,
)

wp.set_module_options(MODULE_OPTIONS)

LAMP_DISTANCE = 20.0  # m from the robot's shoulder, so its rays are all but parallel
MAP_RADIUS = 1.2  # m around the shoulder: further than the arm reaches
BLUR_RADIUS = 2  # texels
SPREAD_RANGE = 0.25  # m: the largest spread that a texel can hold
CONTACT_HEIGHT = 0.08  # m above the table below which the shadow sharpens
_FAR = LAMP_DISTANCE + MAP_RADIUS  # heights count from here
CELL = 2  # texels along a side of the cells in which shadow is tracked
_CELLS = TILE_WIDTH // CELL  # in a row of a tile; its four rows fill an integer
_APRON = TILE_WIDTH + 8  # a row of a tile with what its blur reads, in whole vectors


@wp.struct
class ShadowMap:
    to_map: wp.mat44  # from the base's frame to (u z, v z, z, 1)
    texel: float  # m
    width: int
    first_row: int  # of this light's square among the texels of all lights


@wp.kernel
def draw_moments(rasters: Raster, scratches: Scratch, all_drawn: Ints, all_moments_out: Floats) -> None:
    """Planes of cover, height and squared height. `drawn` remembers which tiles must be cleared."""
    frame, thread = wp.tid()
    raster, scratch = frame_of(rasters, frame), scratch_of(scratches, frame, rasters.frames)
    drawn, moments_out = part(all_drawn, frame, raster.frames), part(all_moments_out, frame, raster.frames)
    work, samples, plane = scratch.floats[thread], scratch.ints[thread], raster.width * raster.height
    for tile in range(thread, raster.columns * raster.rows, scratch.ints.shape[0]):
        column, row = tile % raster.columns, tile // raster.columns
        occupied = bodies_in(raster, column, row)
        if occupied | drawn[tile] == 0:
            continue
        drawn[tile] = occupied
        rasterize(raster, column, row, work, samples)
        for line in range(TILE_HEIGHT):
            x = int(0)
            while x < TILE_WIDTH:
                sums = wp.vec3()
                for corner in range(4):
                    nearness = from_bits(get_int(samples, NEARNESS + 4 * (line * TILE_WIDTH + x) + corner))
                    height = _FAR - 1.0 / wp.max(nearness, 1.0 / _FAR)
                    sums += wp.vec3(wp.where(nearness > 0.0, 1.0, 0.0), height, height * height)
                texel = (row * TILE_HEIGHT + line) * raster.width + column * TILE_WIDTH + x
                for moment in range(3):
                    put(moments_out, moment * plane + texel, 0.25 * sums[moment])
                x += 1


@wp.func
def _binomial(values: Floats, index: int, step: int) -> float:
    near, far = (
        get(values, index - step) + get(values, index + step),
        get(values, index - 2 * step) + get(values, index + 2 * step),
    )
    return 0.3 * get(values, index) + 0.235 * near + 0.115 * far


@wp.func
def _ten_bits(value: float) -> int:
    return int(saturate(value) * 1023.0 + 0.5)


@wp.kernel
def blur_moments(
    rasters: Raster,
    scratches: Scratch,
    all_drawn: Ints,
    all_moments: Floats,
    table_height: float,
    lamp: int,
    lamps: int,
    all_shadowed_out: Ints,
    all_texels_out: Ints,
) -> None:
    """Blur the moments into packed texels. `shadowed_out` has a bit for each cell of a tile that holds any shadow."""
    frame, thread = wp.tid()
    raster, scratch = frame_of(rasters, frame), scratch_of(scratches, frame, rasters.frames)
    drawn, moments = part(all_drawn, frame, raster.frames), part(all_moments, frame, raster.frames)
    mine, maps = frame * lamps + lamp, raster.frames * lamps
    shadowed_out, texels_out = part(all_shadowed_out, mine, maps), part(all_texels_out, mine, maps)
    work, plane, back = scratch.floats[thread], raster.width * raster.height, raster.eye[1]
    for tile in range(thread, raster.columns * raster.rows, scratch.ints.shape[0]):
        if drawn[tile] | shadowed_out[tile] == 0:
            continue
        column, row = tile % raster.columns, tile // raster.columns
        if wp.min(column, row) == 0 or column == raster.columns - 1 or row == raster.rows - 1:
            continue
        shadowed = int(0)
        for line in range(TILE_HEIGHT):
            y = row * TILE_HEIGHT + line
            start = y * raster.width + column * TILE_WIDTH
            for moment in range(3):
                x = int(0)
                while x < _APRON:
                    blurred = _binomial(moments, moment * plane + start - BLUR_RADIUS + x, raster.width)
                    put(work, POSITION + moment * PIXELS + x, blurred)
                    x += 1
            x = int(0)
            while x < TILE_WIDTH:
                soft, sharp = wp.vec3(), wp.vec3()
                for moment in range(3):
                    soft[moment] = _binomial(work, POSITION + moment * PIXELS + BLUR_RADIUS + x, 1)
                    sharp[moment] = get(moments, moment * plane + start + x)
                depth = _FAR - soft[1] / (soft[0] + 1.0e-6)
                caster = wp.transform_point(back, depth * wp.vec3(float(column * TILE_WIDTH + x), float(y), 1.0))
                mixed = wp.lerp(sharp, soft, 0.3 + 0.7 * saturate((caster[2] - table_height) * (1.0 / CONTACT_HEIGHT)))
                spread = wp.sqrt(wp.max(mixed[0] * mixed[2] - mixed[1] * mixed[1], 0.0)) * (1.0 / SPREAD_RANGE)
                texel = _ten_bits(mixed[0]) | _ten_bits(mixed[1] * (0.5 / MAP_RADIUS)) << 10 | _ten_bits(spread) << 20
                put_int(texels_out, start + x, texel)
                shadowed |= wp.min(texel & 1023, 1) << (_CELLS * (line // CELL) + x // CELL)
                x += 1
        shadowed_out[tile] = shadowed


@wp.func
def robot_shades(shadows: ShadowMap, shadowed: Ints, lower: wp.vec3, upper: wp.vec3, lift: float) -> bool:
    """Whether any of the robot's shadow may fall in the box between two corners, or `lift` texels around."""
    centre = wp.transform_point(shadows.to_map, 0.5 * (lower + upper))
    low, high = wp.vec2i(), wp.vec2i()
    for axis in range(2):
        middle = centre[axis] / centre[2]
        slope = shadows.to_map[axis] - middle * shadows.to_map[2]
        reach = 0.52 * wp.dot(wp.abs(wp.vec3(slope[0], slope[1], slope[2])), upper - lower) / centre[2] + 1.0 + lift
        low[axis] = wp.max(int(middle - reach), 0)
        high[axis] = wp.min(int(middle + reach), shadows.width - 1)
    top, bottom = (shadows.first_row + low[1]) // CELL, (shadows.first_row + high[1]) // CELL
    column = low[0] // TILE_WIDTH
    while column <= high[0] // TILE_WIDTH:
        first, last = wp.max(low[0] // CELL - column * _CELLS, 0), wp.min(high[0] // CELL - column * _CELLS, _CELLS - 1)
        row = top
        while row <= bottom:
            cells = get_int(shadowed, (row >> 2) * (shadows.width // TILE_WIDTH) + column) >> (_CELLS * (row & 3))
            if cells & ((2 << last) - (1 << first)) != 0:
                return True
            row += 1
        column += 1
    return False


@wp.func
def shade_by_robot(batch: Batch, shadows: ShadowMap, texels: Ints, lift: float) -> None:
    """Multiply LIT by the light that gets past the robot, looking from `lift` texels above the surface."""
    work, last = batch.work, float(shadows.width - 2)
    pixel = batch.first
    while pixel < batch.end:
        lifted = get3(work, POSITION + pixel) + lift * shadows.texel * get3(work, NORMAL + pixel)
        point = wp.transform_point(shadows.to_map, lifted)
        scale = 1.0 / wp.max(point[2], 1.0)
        u, v = wp.clamp(point[0] * scale - 0.5, 0.0, last), wp.clamp(point[1] * scale - 0.5, 0.0, last)
        found = sample(texels, shadows.width, u, v + float(shadows.first_row))
        # Height and spread are both scaled by the cover, which cancels in Chebyshev's bound.
        gap = wp.max(2.0 * MAP_RADIUS * found[1] - found[0] * (_FAR - point[2] + 0.003), 0.0)
        spread = SPREAD_RANGE * found[2] + 0.003 * found[0] + 1.0e-6
        blocked = found[0] * saturate(1.25 * gap * gap / (gap * gap + spread * spread))
        put(work, LIT + pixel, get(work, LIT + pixel) * (1.0 - blocked))
        pixel += 1
