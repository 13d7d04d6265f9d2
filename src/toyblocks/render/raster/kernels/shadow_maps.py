# mypy: disable-error-code="call-arg"
"""The robot's soft shadow: a variance shadow map (Donnelly and Lauritzen, 2006) for each key light.

A texel holds how much of it the robot covers, and the mean and spread of that part's height towards the lamp.
The texels never move, and are antialiased before they are blurred, so the shadow's edge doesn't crawl.

Lengths in a map are metres for a robot that reaches MAP_RADIUS. `ShadowMap.to_map` scales any other to that size.
"""

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import (
    LANES,
    Floats,
    Ints,
    from_bits,
    get,
    get_int,
    load,
    load_int,
    part,
    put,
    rough_inverse,
    saturate,
    store,
    store_int,
)
from toyblocks.render.raster.kernels.raster import Sampling, draw_clusters, on_grid
from toyblocks.render.raster.kernels.shading.patches import Patch, normal_at, pixel_count
from toyblocks.render.raster.kernels.shading.textures import TEXEL_MAX, aim, fetch, filtered, texel_of
from toyblocks.render.raster.kernels.tiles import (
    ALL_SQUARES,
    DEPTH_FROM_LAMP,
    LIT,
    NEARNESS,
    OWNER,
    PIXEL_SAMPLES,
    PIXELS,
    POSITION,
    SAMPLES,
    SIDE,
    SQUARES,
    TILE,
    UNSHADED_SPARE,
    Scratch,
    clear,
    copy,
    fill,
    get3,
    place_of,
    sample_index,
)
from toyblocks.render.raster.kernels.triangles import Raster, raster_at, shows_any_from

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
#: The share of the blur that is left on the table, and the share that comes with height. With less on the table, a
#: finger's shadow would throb as it crosses the texels.
CONTACT_BLUR = 0.65
HEIGHT_BLUR = 0.35

BIAS = 0.003  # by which the robot must be nearer the lamp than a surface, so that none shades itself
BLEED_CUT = 1.25  # a factor on Chebyshev's bound, against light that bleeds through where links overlap
PERSPECTIVE_ALLOWANCE = 0.52  # a little over half: a box's reach from its middle, in a map that is not quite parallel

#: Fingers are about a texel wide, so the gripper has a rotated grid of four by four samples. Each pass draws every
#: other one of its rows and columns.
GRIPPER_PASSES = 4
_FINE_SAMPLES = GRIPPER_PASSES * PIXEL_SAMPLES
_FINE_FIRST = wp.vec2(3.5, 0.5) / float(_FINE_SAMPLES)
_FINE_ACROSS = wp.vec2(4.0, 1.0) / float(_FINE_SAMPLES)
_FINE_DOWN = wp.vec2(-1.0, 4.0) / float(_FINE_SAMPLES)

_APRON = (TILE + 2 * BLUR_RADIUS) * TILE  # texels: a tile with the rows above and below it that its blur reads


@wp.struct
class ShadowMap:
    to_map: wp.mat44  # from the base's frame to (u z, v z, z, 1)
    texel: float  # m in the base's frame
    width: int
    first_row: int  # of this light's square among the texels of all lights


@wp.struct
class Casting:
    """How one light's map is drawn. Two arrays have a part for each of the raster's slots, and two for each frame."""

    raster: Raster
    first_gripper_cluster: int
    table_height: float
    lamp: int
    lamps: int
    drawn: Ints  # for each tile, whether the robot reaches it; if not, its moments are zero
    moments: Floats  # a plane for each
    shadowed_out: Ints  # for each lamp and tile, a bit for each row that holds any shadow, then for each column
    texels_out: Ints  # for each lamp


@wp.func
def casting_at(castings: Casting, frame: int) -> Casting:
    """With that frame's and that lamp's parts alone."""
    rasters = castings.raster
    casting = castings
    casting.raster = raster_at(rasters, frame)
    casting.drawn = part(castings.drawn, frame, rasters.slots)
    casting.moments = part(castings.moments, frame, rasters.slots)
    own = frame * castings.lamps + castings.lamp
    casting.shadowed_out = part(castings.shadowed_out, own, rasters.frames * castings.lamps)
    casting.texels_out = part(castings.texels_out, own, rasters.frames * castings.lamps)
    return casting


@wp.func(inline=False)
def _add_moments(scratch: Scratch, share: float) -> None:
    """Those of the tile's samples, to three planes at UNSHADED_SPARE."""
    for square in range(SQUARES):
        lane = int(0)
        while lane < LANES:
            sums = wp.vec3()
            for sample in range(PIXEL_SAMPLES):
                nearness = from_bits(get_int(scratch.samples, NEARNESS + sample_index(square, sample, lane)))
                height = _FAR - 1.0 / wp.max(nearness, 1.0 / _FAR)
                sums += wp.vec3(wp.where(nearness > 0.0, 1.0, 0.0), height, height * height)
            for moment in range(MOMENTS):
                index = UNSHADED_SPARE + moment * PIXELS + square * LANES + lane
                put(scratch.work, index, get(scratch.work, index) + share * sums[moment])
            lane += 1


@wp.func
def _store_moments(casting: Casting, column: int, row: int, work: Floats) -> None:
    width = casting.raster.width
    for moment in range(MOMENTS):
        for square in range(SQUARES):
            place = place_of(square, 0)
            target = (moment * width + row * TILE + place[1]) * width + column * TILE + place[0]
            for line in range(SIDE):
                source = UNSHADED_SPARE + moment * PIXELS + square * LANES + line * SIDE
                run = wp.vec4(get(work, source), get(work, source + 1), get(work, source + 2), get(work, source + 3))
                for x in range(SIDE):
                    store(casting.moments, target + line * width + x, run[x])


@wp.func(inline=False)
def _draw_arm(raster: Raster, column: int, row: int, gripper: int, scratch: Scratch) -> None:
    draw_clusters(raster, column, row, 0, gripper, on_grid(ALL_SQUARES, False), scratch)


@wp.func(inline=False)
def _draw_gripper(raster: Raster, column: int, row: int, gripper: int, number: int, scratch: Scratch) -> None:
    """In the pass of that number."""
    first = _FINE_FIRST + float(number % 2) * _FINE_ACROSS + float(number // 2) * _FINE_DOWN
    sampling = Sampling(ALL_SQUARES, first, 2.0 * _FINE_ACROSS, 2.0 * _FINE_DOWN, False, False)
    draw_clusters(raster, column, row, gripper, raster.bodies.shape[0], sampling, scratch)


@wp.func
def draw_moments(casting: Casting, column: int, row: int, scratch: Scratch) -> None:
    """Bring one tile of `moments` up to date."""
    raster = casting.raster
    tile = row * raster.columns + column
    is_reached = int(shows_any_from(raster, column, row, 0))
    if is_reached | load_int(casting.drawn, tile) == 0:
        return
    store_int(casting.drawn, tile, is_reached)

    gripper = casting.first_gripper_cluster
    clear(scratch.samples, NEARNESS, SAMPLES)
    _draw_arm(raster, column, row, gripper, scratch)
    fill(scratch.work, UNSHADED_SPARE, MOMENTS * PIXELS, 0.0)
    if shows_any_from(raster, column, row, gripper):
        copy(scratch.samples, NEARNESS, OWNER, SAMPLES)  # a map has no owners, so the arm can wait there
        number = int(0)
        while number < GRIPPER_PASSES:
            copy(scratch.samples, OWNER, NEARNESS, SAMPLES)
            _draw_gripper(raster, column, row, gripper, number, scratch)
            _add_moments(scratch, 1.0 / float(_FINE_SAMPLES))
            number += 1
    else:
        _add_moments(scratch, 1.0 / float(PIXEL_SAMPLES))
    _store_moments(casting, column, row, scratch.work)


@wp.func
def _blurred(middle: float, near: float, far: float) -> float:
    """From a texel, the sum of its two neighbours, and that of the two beyond."""
    return BLUR_WEIGHTS[0] * middle + BLUR_WEIGHTS[1] * near + BLUR_WEIGHTS[2] * far


@wp.func
def _blur_across(casting: Casting, column: int, row: int, work: Floats) -> None:
    """Into an apron for each moment at UNSHADED_SPARE."""
    width = casting.raster.width
    moments = casting.moments
    for moment in range(MOMENTS):
        for line in range(TILE + 2 * BLUR_RADIUS):
            start = (moment * width + row * TILE + line - BLUR_RADIUS) * width + column * TILE
            x = int(0)
            while x < TILE:
                near = load(moments, start + x - 1) + load(moments, start + x + 1)
                far = load(moments, start + x - 2) + load(moments, start + x + 2)
                blurred = _blurred(load(moments, start + x), near, far)
                put(work, UNSHADED_SPARE + moment * _APRON + line * TILE + x, blurred)
                x += 1


@wp.func
def _blurred_down(work: Floats, index: int) -> float:
    near = get(work, index - TILE) + get(work, index + TILE)
    far = get(work, index - 2 * TILE) + get(work, index + 2 * TILE)
    return _blurred(get(work, index), near, far)


@wp.func
def _packed(moments: wp.vec3) -> int:
    """A texel of cover, height and spread. The last two stay multiplied by the cover."""
    cover = moments[COVER_MOMENT]
    height = moments[HEIGHT_MOMENT]
    spread = wp.sqrt(wp.max(cover * moments[SQUARE_MOMENT] - height * height, 0.0))
    return texel_of(wp.vec3(cover, height * (0.5 / MAP_RADIUS), spread * (1.0 / SPREAD_RANGE)))


@wp.func
def blur_moments(casting: Casting, column: int, row: int, work: Floats) -> None:
    """Bring one tile of `texels_out` and `shadowed_out` up to date."""
    raster = casting.raster
    tile = row * raster.columns + column
    if load_int(casting.drawn, tile) | load_int(casting.shadowed_out, tile) == 0:
        return
    if wp.min(column, row) == 0 or column == raster.columns - 1 or row == raster.rows - 1:
        return  # the blur would read outside the map
    _blur_across(casting, column, row, work)
    to_base = raster.eye[1]
    shadowed = int(0)
    for line in range(TILE):
        y = row * TILE + line
        start = y * raster.width + column * TILE
        x = int(0)
        while x < TILE:
            soft = wp.vec3()
            sharp = wp.vec3()
            for moment in range(MOMENTS):
                soft[moment] = _blurred_down(work, UNSHADED_SPARE + moment * _APRON + (line + BLUR_RADIUS) * TILE + x)
                sharp[moment] = load(casting.moments, moment * raster.width * raster.width + start + x)
            depth = _FAR - soft[HEIGHT_MOMENT] / (soft[COVER_MOMENT] + 1.0e-6)
            caster = wp.transform_point(to_base, depth * wp.vec3(float(column * TILE + x), float(y), 1.0))
            aloft = saturate((caster[2] - casting.table_height) * (1.0 / CONTACT_HEIGHT))
            texel = _packed(wp.lerp(sharp, soft, CONTACT_BLUR + HEIGHT_BLUR * aloft))
            store_int(casting.texels_out, start + x, texel)
            shadowed |= wp.where(texel & TEXEL_MAX != 0, (1 << line) | (1 << (TILE + x)), 0)
            x += 1
    store_int(casting.shadowed_out, tile, shadowed)


@wp.func
def _bits_between(first: int, last: int) -> int:
    """For the rows or columns of a tile."""
    return (2 << wp.min(last, TILE - 1)) - (1 << wp.max(first, 0))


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
    top = low[1] & -TILE
    while top <= high[1]:
        rows = _bits_between(low[1] - top, high[1] - top)
        left = low[0] & -TILE
        while left <= high[0]:
            bits = load_int(shadowed, ((shadows.first_row + top) * shadows.width + left * TILE) // PIXELS)
            if bits & rows != 0 and (bits >> TILE) & _bits_between(low[0] - left, high[0] - left) != 0:
                return True
            left += TILE
        top += TILE
    return False


@wp.func
def shade_by_robot(patch: Patch, shadows: ShadowMap, texels: Ints, lift: float) -> None:
    """Multiply LIT by the light that gets past the robot, looking from `lift` texels above the surface."""
    work = patch.work
    last = float(shadows.width - 2)
    pixel = int(0)
    while pixel < pixel_count(patch):
        lifted = get3(work, POSITION + pixel) + lift * shadows.texel * normal_at(patch, pixel)
        point = wp.transform_point(shadows.to_map, lifted)
        scale = 1.0 / wp.max(point[2], 1.0)
        u = wp.clamp(point[0] * scale - 0.5, 0.0, last)
        v = wp.clamp(point[1] * scale - 0.5, 0.0, last)
        aim(patch, pixel, texels, shadows.width, u, v + float(shadows.first_row))
        put(work, DEPTH_FROM_LAMP + pixel, point[2])
        pixel += 1
    fetch(patch, texels, shadows.width)
    pixel = int(0)
    while pixel < pixel_count(patch):
        texel = filtered(patch, pixel)
        cover = texel[0]
        # Height and spread are both multiplied by the cover, which cancels in Chebyshev's bound.
        gap = wp.max(2.0 * MAP_RADIUS * texel[1] - cover * (_FAR - get(work, DEPTH_FROM_LAMP + pixel) + BIAS), 0.0)
        spread = SPREAD_RANGE * texel[2] + BIAS * cover + 1.0e-6
        blocked = cover * saturate(BLEED_CUT * gap * gap * rough_inverse(gap * gap + spread * spread))
        put(work, LIT + pixel, get(work, LIT + pixel) * (1.0 - blocked))
        pixel += 1
