"""The robot's soft shadow: a variance shadow map (Donnelly and Lauritzen, 2006) for each key light.

A texel holds how much of it the robot covers, and the mean and spread of that part's height towards the lamp.
The texels never move, and are antialiased before they are blurred, so the shadow's edge doesn't crawl.

Lengths in a map are metres for a robot that reaches MAP_RADIUS. `ShadowMap.to_map` scales any other to that size.
"""

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import (
    LANES,
    MODULE_OPTIONS,
    TEXEL_BITS,
    TEXEL_MAX,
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
    PIXEL_SAMPLES,
    PIXELS,
    POSITION,
    TILE_HEIGHT,
    TILE_WIDTH,
    Patch,
    Scratch,
    get3,
    scratch_of,
)

wp.set_module_options(MODULE_OPTIONS)

LAMP_DISTANCE = 20.0  # from the robot's shoulder, so its rays are all but parallel
MAP_RADIUS = 1.2  # around the shoulder: further than the arm reaches
SPREAD_RANGE = 0.25  # the largest spread that a texel can hold
_FAR = LAMP_DISTANCE + MAP_RADIUS  # heights count from here

#: The moments of a texel.
COVER_MOMENT, HEIGHT_MOMENT, SQUARE_MOMENT = range(3)
MOMENTS = 3

BLUR_RADIUS = 2  # texels
BLUR_WEIGHTS = wp.vec3(0.3, 0.235, 0.115)  # of a texel itself, its neighbours, and theirs
CONTACT_HEIGHT = 0.08  # m above the table below which the shadow sharpens
#: The share of the blur that is left on the table, and the share that comes with height.
CONTACT_BLUR = 0.3
HEIGHT_BLUR = 0.7

BIAS = 0.003  # by which the robot must be nearer the lamp than a surface, so that none shades itself
BLEED_CUT = 1.25  # a factor on Chebyshev's bound, against light that bleeds through where links overlap
PERSPECTIVE_ALLOWANCE = 0.52  # a little over half: a box's reach from its middle, in a map that is not quite parallel

CELL = 2  # texels along a side of the cells in which shadow is tracked; those of a tile fill an integer
_CELL_COLUMNS = TILE_WIDTH // CELL
_CELL_ROWS = TILE_HEIGHT // CELL
_APRON = TILE_WIDTH + LANES  # a row of a tile with what its blur reads, in whole vectors
_BLURRED = POSITION  # where in the scratch such a row lies: shading doesn't use it meanwhile


@wp.struct
class ShadowMap:
    to_map: wp.mat44  # from the base's frame to (u z, v z, z, 1)
    texel: float  # m in the base's frame
    width: int
    first_row: int  # of this light's square among the texels of all lights


@wp.func
def _moments_of(samples: Ints, pixel: int) -> wp.vec3:
    sums = wp.vec3()
    for corner in range(PIXEL_SAMPLES):
        nearness = from_bits(get_int(samples, NEARNESS + PIXEL_SAMPLES * pixel + corner))
        height = _FAR - 1.0 / wp.max(nearness, 1.0 / _FAR)
        sums += wp.vec3(wp.where(nearness > 0.0, 1.0, 0.0), height, height * height)
    return sums * (1.0 / float(PIXEL_SAMPLES))


@wp.kernel
def draw_moments(rasters: Raster, scratches: Scratch, all_drawn: Ints, all_moments_out: Floats) -> None:
    """A plane for each moment. `drawn` remembers which tiles must be cleared."""
    frame, thread = wp.tid()
    raster = frame_of(rasters, frame)
    scratch = scratch_of(scratches, frame, raster.frames)
    drawn = part(all_drawn, frame, raster.frames)
    moments_out = part(all_moments_out, frame, raster.frames)
    work = scratch.floats[thread]
    samples = scratch.ints[thread]
    plane = raster.width * raster.height
    for tile in range(thread, raster.columns * raster.rows, scratch.ints.shape[0]):
        column = tile % raster.columns
        row = tile // raster.columns
        occupied = bodies_in(raster, column, row)
        if occupied | drawn[tile] == 0:
            continue
        drawn[tile] = occupied
        rasterize(raster, column, row, work, samples)
        for line in range(TILE_HEIGHT):
            start = (row * TILE_HEIGHT + line) * raster.width + column * TILE_WIDTH
            x = int(0)
            while x < TILE_WIDTH:
                moments = _moments_of(samples, line * TILE_WIDTH + x)
                for moment in range(MOMENTS):
                    put(moments_out, moment * plane + start + x, moments[moment])
                x += 1


@wp.func
def _blurred(values: Floats, index: int, step: int) -> float:
    near = get(values, index - step) + get(values, index + step)
    far = get(values, index - 2 * step) + get(values, index + 2 * step)
    return BLUR_WEIGHTS[0] * get(values, index) + BLUR_WEIGHTS[1] * near + BLUR_WEIGHTS[2] * far


@wp.func
def _channel(value: float) -> int:
    return int(saturate(value) * float(TEXEL_MAX) + 0.5)


@wp.func
def _packed(moments: wp.vec3) -> int:
    """A texel of cover, height and spread. The last two stay multiplied by the cover."""
    cover = moments[COVER_MOMENT]
    height = moments[HEIGHT_MOMENT]
    spread = wp.sqrt(wp.max(cover * moments[SQUARE_MOMENT] - height * height, 0.0))
    texel = _channel(cover)
    texel |= _channel(height * (0.5 / MAP_RADIUS)) << TEXEL_BITS
    texel |= _channel(spread * (1.0 / SPREAD_RANGE)) << (2 * TEXEL_BITS)
    return texel


@wp.func
def _blur_tile(
    raster: Raster, column: int, row: int, moments: Floats, table_height: float, work: Floats, texels_out: Ints
) -> int:
    """Returns a bit for each cell of the tile that holds any shadow."""
    plane = raster.width * raster.height
    to_base = raster.eye[1]
    shadowed = int(0)
    for line in range(TILE_HEIGHT):
        y = row * TILE_HEIGHT + line
        start = y * raster.width + column * TILE_WIDTH
        for moment in range(MOMENTS):
            x = int(0)
            while x < _APRON:
                down_the_column = _blurred(moments, moment * plane + start - BLUR_RADIUS + x, raster.width)
                put(work, _BLURRED + moment * PIXELS + x, down_the_column)
                x += 1
        x = int(0)
        while x < TILE_WIDTH:
            soft = wp.vec3()
            sharp = wp.vec3()
            for moment in range(MOMENTS):
                soft[moment] = _blurred(work, _BLURRED + moment * PIXELS + BLUR_RADIUS + x, 1)
                sharp[moment] = get(moments, moment * plane + start + x)
            depth = _FAR - soft[HEIGHT_MOMENT] / (soft[COVER_MOMENT] + 1.0e-6)
            caster = wp.transform_point(to_base, depth * wp.vec3(float(column * TILE_WIDTH + x), float(y), 1.0))
            aloft = saturate((caster[2] - table_height) * (1.0 / CONTACT_HEIGHT))
            texel = _packed(wp.lerp(sharp, soft, CONTACT_BLUR + HEIGHT_BLUR * aloft))
            put_int(texels_out, start + x, texel)
            shadowed |= wp.min(texel & TEXEL_MAX, 1) << (_CELL_COLUMNS * (line // CELL) + x // CELL)
            x += 1
    return shadowed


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
    raster = frame_of(rasters, frame)
    scratch = scratch_of(scratches, frame, raster.frames)
    drawn = part(all_drawn, frame, raster.frames)
    moments = part(all_moments, frame, raster.frames)
    shadowed_out = part(all_shadowed_out, frame * lamps + lamp, raster.frames * lamps)
    texels_out = part(all_texels_out, frame * lamps + lamp, raster.frames * lamps)
    work = scratch.floats[thread]
    for tile in range(thread, raster.columns * raster.rows, scratch.ints.shape[0]):
        if drawn[tile] | shadowed_out[tile] == 0:
            continue
        column = tile % raster.columns
        row = tile // raster.columns
        is_on_border = wp.min(column, row) == 0 or column == raster.columns - 1 or row == raster.rows - 1
        if not is_on_border:  # where the blur would read outside the map
            shadowed_out[tile] = _blur_tile(raster, column, row, moments, table_height, work, texels_out)


@wp.func
def robot_shades(shadows: ShadowMap, shadowed: Ints, lower: wp.vec3, upper: wp.vec3, lift: float) -> bool:
    """Whether any of the robot's shadow may fall in the box between two corners, or `lift` texels around."""
    centre = wp.transform_point(shadows.to_map, 0.5 * (lower + upper))
    low = wp.vec2i()
    high = wp.vec2i()
    for axis in range(2):
        middle = centre[axis] / centre[2]
        slope = shadows.to_map[axis] - middle * shadows.to_map[2]
        extent = wp.dot(wp.abs(wp.vec3(slope[0], slope[1], slope[2])), upper - lower)
        reach = PERSPECTIVE_ALLOWANCE * extent / centre[2] + 1.0 + lift
        low[axis] = wp.max(int(middle - reach), 0)
        high[axis] = wp.min(int(middle + reach), shadows.width - 1)
    top = (shadows.first_row + low[1]) // CELL
    bottom = (shadows.first_row + high[1]) // CELL
    tile_columns = shadows.width // TILE_WIDTH
    column = low[0] // TILE_WIDTH
    while column <= high[0] // TILE_WIDTH:
        first = wp.max(low[0] // CELL - column * _CELL_COLUMNS, 0)
        last = wp.min(high[0] // CELL - column * _CELL_COLUMNS, _CELL_COLUMNS - 1)
        wanted = (2 << last) - (1 << first)
        row = top
        while row <= bottom:
            cells = get_int(shadowed, (row // _CELL_ROWS) * tile_columns + column)
            if (cells >> (_CELL_COLUMNS * (row & (_CELL_ROWS - 1)))) & wanted != 0:
                return True
            row += 1
        column += 1
    return False


@wp.func
def shade_by_robot(patch: Patch, shadows: ShadowMap, texels: Ints, lift: float) -> None:
    """Multiply LIT by the light that gets past the robot, looking from `lift` texels above the surface."""
    work = patch.work
    last = float(shadows.width - 2)
    pixel = patch.first
    while pixel < patch.end:
        lifted = get3(work, POSITION + pixel) + lift * shadows.texel * get3(work, NORMAL + pixel)
        point = wp.transform_point(shadows.to_map, lifted)
        scale = 1.0 / wp.max(point[2], 1.0)
        u = wp.clamp(point[0] * scale - 0.5, 0.0, last)
        v = wp.clamp(point[1] * scale - 0.5, 0.0, last)
        texel = sample(texels, shadows.width, u, v + float(shadows.first_row))
        cover = texel[0]
        # Height and spread are both multiplied by the cover, which cancels in Chebyshev's bound.
        gap = wp.max(2.0 * MAP_RADIUS * texel[1] - cover * (_FAR - point[2] + BIAS), 0.0)
        spread = SPREAD_RANGE * texel[2] + BIAS * cover + 1.0e-6
        blocked = cover * saturate(BLEED_CUT * gap * gap / (gap * gap + spread * spread))
        put(work, LIT + pixel, get(work, LIT + pixel) * (1.0 - blocked))
        pixel += 1
