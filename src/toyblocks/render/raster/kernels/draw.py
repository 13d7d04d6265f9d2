"""Drawing a camera's tiles: rasterize, then shade each surface in the tile once a pixel.

A tile is drawn again only if something has moved that it depended on, or that reaches it now. The others keep their
pixels, which are exactly what drawing them would give.
"""

from toyblocks.kernels import wp
from toyblocks.render.assets.geometry import (
    BACKDROP_GROUP,
    FIRST_BLOCK_BODY,
    FIRST_BLOCK_GROUP,
    FURNITURE_BODY,
    GROUP_SHIFT,
    ROBOT_GROUP,
    TABLE_GROUP,
)
from toyblocks.render.raster.kernels.boxes import (
    Box,
    is_near,
    may_shade,
    mirror_box,
    occlude_by_box,
    place,
    shade_by_box,
)
from toyblocks.render.raster.kernels.lanes import (
    LANES,
    MODULE_OPTIONS,
    Floats,
    Ints,
    bits_of,
    from_bits,
    get,
    get_int,
    lowest_bit,
    part,
    put,
    put_int,
    saturate,
    unit,
)
from toyblocks.render.raster.kernels.light import Lamp, Sky, add_lamp, add_sky, expose, show_backdrop
from toyblocks.render.raster.kernels.raster import Raster, bodies_in, body_bit, frame_of, rasterize
from toyblocks.render.raster.kernels.shadow_maps import robot_shades, shade_by_robot
from toyblocks.render.raster.kernels.surfaces import (
    BlockSkin,
    Finish,
    TableTop,
    block_surface,
    mesh_surface,
    table_surface,
)
from toyblocks.render.raster.kernels.tiles import (
    BY_CORNER,
    COLOUR,
    COVER,
    FOOTPRINT,
    LIT,
    NEARNESS,
    OWNER,
    PIXELS,
    POSITION,
    RADIANCE,
    ROTATED_GRID,
    TILE_HEIGHT,
    TILE_WIDTH,
    TO_EYE,
    UNMIRRORED,
    Batch,
    Scratch,
    get3,
    put3,
    scratch_of,
)

wp.set_module_options(MODULE_OPTIONS)

EVERYTHING = -1  # as `moved`: the camera itself has, or nothing is drawn yet
ROBOT_BITS = (1 << FURNITURE_BODY) - 1
SELF_SHADOW_LIFT = 1.4  # texels above its own surface at which the robot looks up its shadow
MIRROR_ROUGHNESS = 0.45  # a rougher table shows no image of the blocks
_HUGE, _LARGEST = 1.0e9, 0x7FFFFFFF
_SHIFT = 64.0  # m: further than anything in the scene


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
def _set_of(stages: Set, frame: int, frames: int) -> Set:
    """With that frame's shadows alone."""
    return Set(  # type: ignore[call-arg]
        stages.table,
        stages.skins,
        stages.faces,
        stages.block_finish,
        stages.paints,
        stages.paint_finish,
        stages.boxes,
        stages.lamps,
        part(stages.shadow_texels, frame, frames),
        part(stages.shadowed, frame, frames),
        stages.sky,
        stages.gain,
    )


@wp.func
def _fill(work: Floats, first: int, end: int, value: float) -> None:
    index = first
    while index < end:
        put(work, index, value)
        index += 1


@wp.func
def _runs_of(samples: Ints, group: int) -> int:
    """A bit for each run of LANES pixels in which the group shows."""
    runs, pixel = int(0), int(0)
    while pixel < PIXELS:
        shows = int(0)
        for corner in range(4):
            shows |= int(get_int(samples, BY_CORNER + OWNER + corner * PIXELS + pixel) == group)
        runs |= shows << (pixel // LANES)
        pixel += 1
    return runs


@wp.func
def _locate(raster: Raster, focal: float, work: Floats, samples: Ints, left: int, top: int, group: int) -> Batch:
    """Fill in COVER, and POSITION, TO_EYE and FOOTPRINT at the middle of the part of each pixel that `group` covers."""
    back = raster.eye[1]
    eye = wp.vec3(back[0, 3], back[1, 3], back[2, 3])
    runs = _runs_of(samples, group)
    first, end = LANES * lowest_bit(runs), LANES * ((bits_of(float(runs)) >> 23) - 126)
    pixel = first
    while pixel < end:
        sums, count = wp.vec3(), float(0.0)
        for corner in range(4):
            index = BY_CORNER + corner * PIXELS + pixel
            mine = float(get_int(samples, OWNER + index) == group)
            nearness = from_bits(get_int(samples, NEARNESS + index))
            sums += mine * wp.vec3(wp.static(ROTATED_GRID[corner][0]), wp.static(ROTATED_GRID[corner][1]), nearness)
            count += mine
        middle = sums * (1.0 / (count + 1.0e-9))
        u, v = middle[0] + float(left + (pixel & (TILE_WIDTH - 1))), middle[1] + float(top + pixel // TILE_WIDTH)
        ray, depth = wp.transform_vector(back, wp.vec3(u, v, 1.0)), 1.0 / wp.max(middle[2], 0.02)
        put(work, COVER + pixel, 0.25 * count)
        put3(work, POSITION + pixel, eye + depth * ray)
        put3(work, TO_EYE + pixel, -unit(ray))
        put(work, FOOTPRINT + pixel, depth * (1.0 / focal))
        pixel += 1
    # As integers, for LLVM won't vectorize a float's minimum; shifted, so that all are positive.
    low, high, footprint = wp.vec3i(_LARGEST), wp.vec3i(), int(0)
    pixel = first
    while pixel < end:
        uncovered = (bits_of(get(work, COVER + pixel)) - 1) >> 31
        for axis in range(3):
            along = bits_of(get(work, POSITION + axis * PIXELS + pixel) + _SHIFT)
            low[axis] = wp.min(low[axis], (along | uncovered) & _LARGEST)
            high[axis] = wp.max(high[axis], along | uncovered)
        footprint = wp.max(footprint, bits_of(get(work, FOOTPRINT + pixel)) | uncovered)
        pixel += 1
    lower = wp.vec3(from_bits(low[0]), from_bits(low[1]), from_bits(low[2])) - wp.vec3(_SHIFT)
    upper = wp.vec3(from_bits(high[0]), from_bits(high[1]), from_bits(high[2])) - wp.vec3(_SHIFT)
    size = from_bits(footprint)
    return Batch(work, samples, left, top, group, first, end, lower, upper, size)  # type: ignore[call-arg]


@wp.func
def _light(batch: Batch, stage: Set, to_base: wp.array[wp.mat44], finish: Finish) -> int:
    """Fill in RADIANCE. Returns the bits of the bodies that had a part in it."""
    work, bodies, own = batch.work, int(0), batch.group - FIRST_BLOCK_GROUP
    blocks, on_robot = stage.skins.shape[0], batch.group == ROBOT_GROUP
    lift = wp.where(on_robot, SELF_SHADOW_LIFT, 0.0)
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
            if robot_shades(lamp.shadows, stage.shadowed, batch.lower, batch.upper, lift):
                bodies |= ROBOT_BITS
                shade_by_robot(batch, lamp.shadows, stage.shadow_texels, lift)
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
        if shadows.width > 0 and robot_shades(shadows, stage.shadowed, tile.lower, tile.upper, 0.0):
            return True
    return False


@wp.func
def _sort_samples(samples: Ints) -> int:
    """Fill in BY_CORNER, with groups for owners. Returns a bit for each group in the tile."""
    groups, pixel = int(0), int(0)
    while pixel < PIXELS:
        for corner in range(4):
            group = get_int(samples, OWNER + 4 * pixel + corner) >> GROUP_SHIFT
            nearness = get_int(samples, NEARNESS + 4 * pixel + corner)
            put_int(samples, BY_CORNER + OWNER + corner * PIXELS + pixel, group)
            put_int(samples, BY_CORNER + NEARNESS + corner * PIXELS + pixel, nearness)
            groups |= 1 << group
        pixel += 1
    return groups


@wp.func
def _store(work: Floats, start: int, stride: int, pixels_out: Ints) -> None:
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
    rasters: Raster,
    focal: float,
    all_gradients: wp.array[wp.vec4],
    stages: Set,
    scratches: Scratch,
    memories: wp.array[Memory],
    all_pixels_out: Ints,
) -> None:
    """Bring `pixels_out` up to date: whole tiles of R, G, B and a spare byte."""
    frame, thread = wp.tid()
    raster, scratch = frame_of(rasters, frame), scratch_of(scratches, frame, rasters.frames)
    stage, gradients = _set_of(stages, frame, raster.frames), part(all_gradients, frame, raster.frames)
    memory, pixels_out = part(memories, frame, raster.frames), part(all_pixels_out, frame, raster.frames)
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
        lower, upper, footprint, groups = wp.vec3(_HUGE), wp.vec3(-_HUGE), float(0.0), _sort_samples(samples)
        while groups != 0:
            group = lowest_bit(groups)
            groups &= groups - 1
            batch = _locate(raster, focal, work, samples, column * TILE_WIDTH, row * TILE_HEIGHT, group)
            if group == BACKDROP_GROUP:
                show_backdrop(batch, stage.sky, wp.transform_point(raster.eye[1], wp.vec3()))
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
        memory[tile] = Memory(bodies, lower, upper, footprint)  # type: ignore[call-arg]
        stride = raster.columns * TILE_WIDTH
        _store(work, row * TILE_HEIGHT * stride + column * TILE_WIDTH, stride, pixels_out)
