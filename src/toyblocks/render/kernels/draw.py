"""Drawing a camera's tiles: rasterize, then shade each surface in the tile once a pixel.

A tile is drawn again only if something has moved that it depended on, or that reaches it now. The others keep their
pixels, which are exactly what drawing them would give.
"""

from toyblocks.kernels import wp
from toyblocks.render.geometry import (
    BACKDROP_GROUP,
    FIRST_BLOCK_BODY,
    FIRST_BLOCK_GROUP,
    FURNITURE_BODY,
    GROUP_SHIFT,
    ROBOT_GROUP,
    TABLE_GROUP,
)
from toyblocks.render.kernels.boxes import Box, is_near, may_shade, mirror_box, occlude_by_box, place, shade_by_box
from toyblocks.render.kernels.lanes import (
    LANES,
    MODULE_OPTIONS,
    Floats,
    Ints,
    from_bits,
    get,
    get_int,
    lowest_bit,
    put,
    put_int,
    saturate,
    unit,
)
from toyblocks.render.kernels.light import Lamp, Sky, add_lamp, add_sky, expose, show_backdrop
from toyblocks.render.kernels.raster import Raster, bodies_in, body_bit, rasterize
from toyblocks.render.kernels.shadow_maps import robot_shades, shade_by_robot
from toyblocks.render.kernels.surfaces import BlockSkin, Finish, TableTop, block_surface, mesh_surface, table_surface
from toyblocks.render.kernels.tiles import (
    COLOUR,
    COVER,
    FOOTPRINT,
    LIT,
    MIRRORED,
    NEARNESS,
    OWNER,
    PIXELS,
    POSITION,
    RADIANCE,
    SAMPLE_X,
    SAMPLE_Y,
    SAMPLES,
    TILE_HEIGHT,
    TILE_WIDTH,
    TO_EYE,
    UNMIRRORED,
    Batch,
    Scratch,
    get3,
    put3,
)

wp.set_module_options(MODULE_OPTIONS)

EVERYTHING = -1  # as `moved`: the camera itself has, or nothing is drawn yet
ROBOT_BITS = (1 << FURNITURE_BODY) - 1
MIRROR_ROUGHNESS = 0.45  # a rougher table shows no image of the blocks
_HUGE = 1.0e9


@wp.struct
class Set:
    """Everything that is filmed, as all cameras share it."""

    table: TableTop
    skins: wp.array[BlockSkin]
    faces: Ints
    block_finish: Finish
    paints: wp.array[wp.vec4]  # albedo, then 1
    paint_finish: Finish
    boxes: wp.array[Box]  # the blocks, then the gripper's parts, which only occlude
    lamps: wp.array[Lamp]
    shadow_texels: Ints
    shadowed: Ints  # for each tile of the shadow maps, whether it holds any shadow
    sky: Sky
    gain: wp.vec3  # exposure and white balance


@wp.struct
class Memory:
    """What a tile's pixels came from."""

    bodies: int
    lower: wp.vec3
    upper: wp.vec3
    footprint: float


@wp.func
def _fill(work: Floats, first: int, end: int, value: float):
    index = first
    while index < end:
        put(work, index, value)
        index += 1


@wp.func
def _locate(raster: Raster, focal: float, work: Floats, samples: Ints, left: int, top: int, group: int) -> Batch:
    """Fill in COVER, and POSITION, TO_EYE and FOOTPRINT at the middle of the part of each pixel that `group` covers."""
    back = raster.eye[1]
    eye = wp.vec3(back[0, 3], back[1, 3], back[2, 3])
    first, last, furthest = int(PIXELS), int(0), float(0.0)
    lower, upper = wp.vec3(_HUGE), wp.vec3(-_HUGE)
    pixel = int(0)
    while pixel < PIXELS:
        sums, count = wp.vec3(), float(0.0)
        for corner in range(4):
            index = 4 * pixel + corner
            mine = float(get_int(samples, OWNER + index) >> GROUP_SHIFT == group)
            x = float(pixel & (TILE_WIDTH - 1)) + get(work, SAMPLE_X + corner)
            y = float(pixel // TILE_WIDTH) + get(work, SAMPLE_Y + corner)
            sums += mine * wp.vec3(x, y, from_bits(get_int(samples, NEARNESS + index)))
            count += mine
        share, depth = 1.0 / wp.max(count, 1.0), wp.max(count, 1.0) / wp.max(sums[2], 0.05)
        ray = wp.transform_vector(back, wp.vec3(sums[0] * share + float(left), sums[1] * share + float(top), 1.0))
        position, aside = eye + depth * ray, wp.vec3(wp.where(count > 0.0, 0.0, _HUGE))
        put(work, COVER + pixel, 0.25 * count)
        put3(work, POSITION + pixel, position)
        put3(work, TO_EYE + pixel, -unit(ray))
        put(work, FOOTPRINT + pixel, depth * (1.0 / focal))
        lower, upper = wp.min(lower, position + aside), wp.max(upper, position - aside)
        furthest = wp.max(furthest, depth - aside[0])
        first, last = wp.min(first, wp.where(count > 0.0, pixel, PIXELS)), wp.max(last, wp.where(count > 0.0, pixel, 0))
        pixel += 1
    span = wp.vec2i(first & -LANES, (last + LANES) & -LANES)
    return Batch(work, samples, left, top, group, span[0], span[1], lower, upper, furthest / focal)


@wp.func
def _light(batch: Batch, stage: Set, to_base: wp.array[wp.mat44], finish: Finish) -> int:
    """Fill in RADIANCE. Returns the bits of the bodies that had a part in it."""
    work, bodies, own = batch.work, int(0), batch.group - FIRST_BLOCK_GROUP
    blocks, on_robot = stage.skins.shape[0], batch.group == ROBOT_GROUP
    _fill(work, RADIANCE, UNMIRRORED, 0.0)
    _fill(work, UNMIRRORED, UNMIRRORED + PIXELS, 1.0)
    for index in range(wp.where(on_robot, blocks, stage.boxes.shape[0])):
        box = stage.boxes[index]
        placed = place(box, to_base[box.body])
        if index != own and is_near(placed, box.reach, batch.lower, batch.upper):
            bodies |= body_bit(box.body)
            occlude_by_box(batch, placed, box.reach)
            if batch.group == TABLE_GROUP and index < blocks and finish.roughness < MIRROR_ROUGHNESS:
                mirror_box(batch, placed, box.reach, box.colour, finish.roughness)
    for number in range(stage.lamps.shape[0]):
        lamp = stage.lamps[number]
        _fill(work, LIT, LIT + PIXELS, 1.0)
        if lamp.shadows.width > 0:
            if robot_shades(lamp.shadows, stage.shadowed, batch.lower, batch.upper):
                bodies |= ROBOT_BITS
                shade_by_robot(batch, lamp.shadows, stage.shadow_texels, wp.where(on_robot, 1.4, 0.0))
            for index in range(blocks):
                box = stage.boxes[index]
                placed = place(box, to_base[box.body])
                if index != own and may_shade(
                    placed, lamp.direction, lamp.spread, batch.lower, batch.upper, batch.footprint
                ):
                    bodies |= body_bit(box.body)
                    shade_by_box(batch, placed, unit(lamp.position - placed.centre), lamp.spread)
        add_lamp(batch, lamp, finish)
    add_sky(batch, stage.sky, finish)
    return bodies


@wp.func
def _disturbed(tile: Memory, stage: Set, to_base: wp.array[wp.mat44], moved: int) -> bool:
    """Whether a body that has moved now darkens what the tile shows."""
    if tile.lower[0] > tile.upper[0]:
        return False
    for index in range(stage.boxes.shape[0]):
        box = stage.boxes[index]
        if moved & body_bit(box.body) != 0:
            placed = place(box, to_base[box.body])
            if is_near(placed, box.reach, tile.lower, tile.upper):
                return True
            for number in range(wp.where(index < stage.skins.shape[0], stage.lamps.shape[0], 0)):
                lamp = stage.lamps[number]
                if lamp.shadows.width > 0 and may_shade(
                    placed, lamp.direction, lamp.spread, tile.lower, tile.upper, tile.footprint
                ):
                    return True
    for number in range(wp.where(moved & ROBOT_BITS != 0, stage.lamps.shape[0], 0)):
        shadows = stage.lamps[number].shadows
        if shadows.width > 0 and robot_shades(shadows, stage.shadowed, tile.lower, tile.upper):
            return True
    return False


@wp.func
def _groups_in(samples: Ints) -> int:
    groups, index = int(0), int(0)
    while index < SAMPLES:
        groups |= 1 << (get_int(samples, OWNER + index) >> GROUP_SHIFT)
        index += 1
    return groups


@wp.func
def _store(work: Floats, start: int, stride: int, pixels_out: Ints):
    for line in range(TILE_HEIGHT):
        x = int(0)
        while x < TILE_WIDTH:
            colour, packed = get3(work, COLOUR + line * TILE_WIDTH + x), int(0)
            for channel in range(3):
                packed |= int(saturate(colour[channel]) * 255.0 + 0.5) << (8 * channel)
            put_int(pixels_out, start + line * stride + x, packed)
            x += 1


@wp.kernel
def draw_tiles(
    raster: Raster,
    focal: float,
    gradients: wp.array[wp.vec4],
    stage: Set,
    scratch: Scratch,
    memory: wp.array[Memory],
    pixels_out: Ints,
):
    """Bring `pixels_out` up to date: whole tiles of R, G, B and a spare byte."""
    thread = wp.tid()
    work, samples, moved = scratch.floats[thread], scratch.ints[thread], get_int(raster.moved, 0)
    for tile in range(thread, raster.columns * raster.rows, scratch.ints.shape[0]):
        column, row = tile % raster.columns, tile // raster.columns
        bodies = bodies_in(raster, column, row)
        before = memory[tile]
        unchanged = moved != EVERYTHING and (bodies | before.bodies) & moved == 0
        if unchanged and not _disturbed(before, stage, raster.to_base, moved):
            continue
        rasterize(raster, column, row, work, samples)
        _fill(work, COLOUR, COLOUR + 3 * PIXELS, 0.0)
        lower, upper, footprint, groups = wp.vec3(_HUGE), wp.vec3(-_HUGE), float(0.0), _groups_in(samples)
        while groups != 0:
            group = lowest_bit(groups)
            groups &= groups - 1
            batch = _locate(raster, focal, work, samples, column * TILE_WIDTH, row * TILE_HEIGHT, group)
            if group == BACKDROP_GROUP:
                show_backdrop(batch, stage.sky)
            else:
                finish = stage.paint_finish
                if group == TABLE_GROUP:
                    finish = stage.table.finish
                    table_surface(batch, stage.table)
                elif group >= FIRST_BLOCK_GROUP:
                    finish = stage.block_finish
                    slot = group - FIRST_BLOCK_GROUP
                    height = stage.table.centre[2] + stage.table.half[2]
                    block_surface(
                        batch, stage.skins[slot], raster.to_base[FIRST_BLOCK_BODY + slot], stage.faces, height
                    )
                else:
                    mesh_surface(batch, gradients, stage.paints)
                bodies |= _light(batch, stage, raster.to_base, finish)
                lower, upper, footprint = (
                    wp.min(lower, batch.lower),
                    wp.max(upper, batch.upper),
                    wp.max(footprint, batch.footprint),
                )
            expose(batch, stage.gain)
        memory[tile] = Memory(bodies, lower, upper, footprint)
        stride = raster.columns * TILE_WIDTH
        _store(work, row * TILE_HEIGHT * stride + column * TILE_WIDTH, stride, pixels_out)
