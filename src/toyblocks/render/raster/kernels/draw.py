# mypy: disable-error-code="call-arg"
"""Drawing a camera's tiles: rasterize, then shade each surface in the tile once a pixel.

A tile is drawn again only if something has moved that it depended on, or that reaches it now. The others keep their
pixels, which are exactly what drawing them would give.
"""

from toyblocks.kernels import wp
from toyblocks.render.assets.clusters import (
    BACKDROP_GROUP,
    CLUSTER,
    FIRST_BLOCK_BODY,
    FIRST_BLOCK_GROUP,
    FIRST_REGION_GROUP,
    GROUP_SHIFT,
    ROBOT_GROUP,
    TABLE_GROUP,
)
from toyblocks.render.raster.kernels.lanes import (
    BYTE_BITS,
    LANES,
    Floats,
    Ints,
    get_int,
    load_int,
    lowest_bit,
    part,
    put,
    put_int,
    store_int,
    unit,
)
from toyblocks.render.raster.kernels.raster import draw_clusters, full_squares, on_grid, squares_in_picture
from toyblocks.render.raster.kernels.shading.boxes import (
    Box,
    boxes_near,
    boxes_shading,
    mirror_box,
    occlude_by_box,
    outline_runs,
    place,
    shade_by_box,
)
from toyblocks.render.raster.kernels.shading.light import (
    COLOUR_STEPS,
    Lamp,
    Sky,
    add_lamp,
    add_sky,
    expose,
    show_backdrop,
)
from toyblocks.render.raster.kernels.shading.patches import Patch, list_groups, patch_of, pixel_count, squares_of
from toyblocks.render.raster.kernels.shading.surfaces import (
    BlockSkin,
    Finish,
    TableTop,
    block_surface,
    is_on_flat_top,
    mesh_surface,
    set_up_records,
    table_surface,
)
from toyblocks.render.raster.kernels.shading.textures import TEXEL_BITS, TEXEL_MAX
from toyblocks.render.raster.kernels.shadow_maps import robot_shades, shade_by_robot
from toyblocks.render.raster.kernels.tiles import (
    COLOUR,
    LIT,
    MIRRORED,
    NEARNESS,
    OWNER,
    PIXELS,
    RADIANCE,
    SAMPLES,
    SIDE,
    SQUARES,
    TILE,
    UNMIRRORED,
    Scratch,
    clear,
    fill,
    place_of,
    put3,
)
from toyblocks.render.raster.kernels.triangles import (
    EVERYTHING,
    Raster,
    body_bit,
    raster_at,
    set_up_cluster,
    shows_any_from,
    shows_movement,
)

SELF_SHADOW_LIFT = 1.4  # texels above its own surface at which the robot looks up its shadow
MIRROR_ROUGHNESS = 0.45  # a rougher table shows no image of the blocks
_FAR_AWAY = 1.0e9  # m


@wp.struct
class Scenery:
    """Everything that is filmed, as all cameras share it."""

    table: TableTop
    skins: wp.array[BlockSkin]
    faces: Ints
    block_finish: Finish
    paints: wp.array[wp.vec4]  # the square root of its albedo, then 1
    paint_finish: Finish
    region_finish: Finish
    boxes: wp.array[Box]  # the blocks, the walls of bins, then the gripper's parts
    outlines: Floats  # theirs in each frame
    casters: int  # how many of them cast shadows: the gripper's parts only occlude
    robot_bits: int  # `body_bit` of all its links
    lamps: wp.array[Lamp]
    shadow_texels: Ints
    shadowed: Ints  # as `Casting.shadowed_out`
    sky: Sky
    gain: wp.vec3  # exposure and white balance


@wp.struct
class TileSources:
    """What a tile's pixels came from."""

    bodies: int  # `body_bit` of each that shows in it or darkens it
    lower: wp.vec3  # the corners of a box around all that it shows but the backdrop
    upper: wp.vec3
    footprint: float  # m across its largest pixel


@wp.struct
class Drawing:
    """One camera's pictures of the scenery. From `records` on, each array has a part for each of the raster's slots."""

    raster: Raster
    focal: float  # pixels
    table_top: int  # the cluster of the table's level top; those after it are its legs and the robot's stand
    stand_front: float  # as `geometry.stand_front`
    corners: wp.array[wp.vec4]  # (C, CLUSTER, 3) as `Clusters.shading`
    records: wp.array[wp.vec4]
    sources: wp.array[TileSources]
    pixels: Ints  # whole tiles, so its rows can be longer than the picture's


@wp.func
def scenery_at(sceneries: Scenery, frame: int, frames: int) -> Scenery:
    """With that frame's parts alone."""
    scenery = sceneries
    scenery.outlines = part(sceneries.outlines, frame, frames)
    scenery.shadow_texels = part(sceneries.shadow_texels, frame, frames)
    scenery.shadowed = part(sceneries.shadowed, frame, frames)
    return scenery


@wp.func
def drawing_at(drawings: Drawing, frame: int) -> Drawing:
    """With that frame's parts alone."""
    slots = drawings.raster.slots
    drawing = drawings
    drawing.raster = raster_at(drawings.raster, frame)
    drawing.records = part(drawings.records, frame, slots)
    drawing.sources = part(drawings.sources, frame, slots)
    drawing.pixels = part(drawings.pixels, frame, slots)
    return drawing


@wp.func
def set_up_for_shading(drawing: Drawing, cluster: int, paints: wp.array[wp.vec4]) -> None:
    """`set_up_cluster`, with the records of its triangles if they are shaded from those."""
    seen = set_up_cluster(drawing.raster, cluster)
    group = load_int(drawing.raster.tags, cluster * CLUSTER) >> GROUP_SHIFT
    if seen != 0 and group != TABLE_GROUP and group < FIRST_BLOCK_GROUP:
        set_up_records(drawing.raster, cluster, seen, drawing.corners, paints, drawing.records)


@wp.func
def _surface(patch: Patch, scenery: Scenery, drawing: Drawing) -> Finish:
    """Fill in ALBEDO, NORMAL and OPENNESS. Returns how the surface reflects."""
    if patch.group == TABLE_GROUP:
        table_surface(patch, scenery.table)
        return scenery.table.finish
    if patch.group >= FIRST_BLOCK_GROUP:
        slot = patch.group - FIRST_BLOCK_GROUP
        table_height = scenery.table.centre[2] + scenery.table.half[2]
        to_base = drawing.raster.to_base[FIRST_BLOCK_BODY + slot]
        block_surface(patch, scenery.skins[slot], to_base, scenery.faces, table_height)
        return scenery.block_finish
    mesh_surface(patch, drawing.records, drawing.focal)
    if patch.group >= FIRST_REGION_GROUP:
        return scenery.region_finish
    return scenery.paint_finish


@wp.func
def _occlude(patch: Patch, scenery: Scenery, to_base: wp.array[wp.mat44], finish: Finish) -> int:
    """Darken OPENNESS near boxes, and add to MIRRORED. Returns the bits of those boxes' bodies."""
    own_box = patch.group - FIRST_BLOCK_GROUP
    mirrors = patch.group == TABLE_GROUP and finish.roughness < MIRROR_ROUGHNESS
    # What the gripper does to the robot itself is baked into its meshes.
    count = wp.where(patch.group == ROBOT_GROUP, scenery.casters, scenery.boxes.shape[0])
    bodies = int(0)
    for run in range(outline_runs(scenery.outlines)):
        near = boxes_near(scenery.outlines, run, patch.lower, patch.upper)
        while near != 0:
            index = run * LANES + lowest_bit(near)
            near &= near - 1
            if index < count and index != own_box:
                box = scenery.boxes[index]
                placed = place(box, to_base[box.body])
                bodies |= body_bit(box.body)
                occlude_by_box(patch, placed, box.reach)
                if mirrors and index < scenery.casters:
                    mirror_box(patch, placed, box.reach, box.colour, finish.roughness)
    return bodies


@wp.func
def _shade(patch: Patch, scenery: Scenery, to_base: wp.array[wp.mat44], lamp: Lamp) -> int:
    """Darken LIT by a key light's shadows. Returns the bits of the bodies that may cast them."""
    own_box = patch.group - FIRST_BLOCK_GROUP
    lift = wp.where(patch.group == ROBOT_GROUP, SELF_SHADOW_LIFT, 0.0)
    bodies = int(0)
    if robot_shades(lamp.shadows, scenery.shadowed, patch.lower, patch.upper, lift):
        bodies |= scenery.robot_bits
        shade_by_robot(patch, lamp.shadows, scenery.shadow_texels, lift)
    outlines = scenery.outlines
    for run in range(outline_runs(outlines)):
        shading = boxes_shading(outlines, run, lamp.direction, lamp.spread, patch.lower, patch.upper, patch.footprint)
        while shading != 0:
            index = run * LANES + lowest_bit(shading)
            shading &= shading - 1
            if index < scenery.casters and index != own_box:
                box = scenery.boxes[index]
                placed = place(box, to_base[box.body])
                bodies |= body_bit(box.body)
                shade_by_box(patch, placed, box.thickness, unit(lamp.position - placed.centre), lamp.spread)
    return bodies


@wp.func
def _light(patch: Patch, scenery: Scenery, to_base: wp.array[wp.mat44], finish: Finish) -> int:
    """Fill in RADIANCE. Returns the bits of the bodies that had a part in it."""
    pixel = int(0)
    while pixel < pixel_count(patch):
        put3(patch.work, RADIANCE + pixel, wp.vec3())
        put3(patch.work, MIRRORED + pixel, wp.vec3())
        put(patch.work, UNMIRRORED + pixel, 1.0)
        pixel += 1
    bodies = _occlude(patch, scenery, to_base, finish)
    for number in range(scenery.lamps.shape[0]):
        lamp = scenery.lamps[number]
        fill(patch.work, LIT, pixel_count(patch), 1.0)
        if lamp.shadows.width > 0:
            bodies |= _shade(patch, scenery, to_base, lamp)
        add_lamp(patch, lamp, finish)
    add_sky(patch, scenery.sky, finish)
    return bodies


@wp.func
def _show_surface(patch: Patch, scenery: Scenery, drawing: Drawing) -> int:
    """As `_light`. Most pixels show the table's top, which gets code of its own with the normal a constant."""
    if patch.group == TABLE_GROUP and is_on_flat_top(patch, scenery.table):
        level = patch
        level.is_level = True
        table_surface(level, scenery.table)
        return _light(level, scenery, drawing.raster.to_base, scenery.table.finish)
    return _light(patch, scenery, drawing.raster.to_base, _surface(patch, scenery, drawing))


@wp.func
def _has_any_moved(scenery: Scenery, run: int, boxes: int, count: int, moved: int) -> bool:
    """Of the boxes of a run that have a bit in `boxes`, and are among the first `count` of all."""
    rest = int(boxes)
    while rest != 0:
        index = run * LANES + lowest_bit(rest)
        rest &= rest - 1
        if index < count and moved & body_bit(scenery.boxes[index].body) != 0:
            return True
    return False


@wp.func
def _is_shaded_anew(tile: TileSources, scenery: Scenery, lamp: Lamp, moved: int) -> bool:
    if moved & scenery.robot_bits != 0 and robot_shades(lamp.shadows, scenery.shadowed, tile.lower, tile.upper, 0.0):
        return True
    outlines = scenery.outlines
    for run in range(outline_runs(outlines)):
        shading = boxes_shading(outlines, run, lamp.direction, lamp.spread, tile.lower, tile.upper, tile.footprint)
        if _has_any_moved(scenery, run, shading, scenery.casters, moved):
            return True
    return False


@wp.func
def _is_disturbed(tile: TileSources, scenery: Scenery, moved: int) -> bool:
    """Whether a body that has moved now darkens what the tile shows."""
    if tile.lower[0] > tile.upper[0]:  # it shows the backdrop alone
        return False
    for run in range(outline_runs(scenery.outlines)):
        near = boxes_near(scenery.outlines, run, tile.lower, tile.upper)
        if _has_any_moved(scenery, run, near, scenery.boxes.shape[0], moved):
            return True
    for number in range(scenery.lamps.shape[0]):
        lamp = scenery.lamps[number]
        if lamp.shadows.width > 0 and _is_shaded_anew(tile, scenery, lamp, moved):
            return True
    return False


@wp.func
def _is_up_to_date(drawing: Drawing, scenery: Scenery, column: int, row: int) -> bool:
    raster = drawing.raster
    moved = load_int(raster.moved, 0)
    before = drawing.sources[row * raster.columns + column]
    if moved == EVERYTHING or before.bodies & moved != 0:
        return False
    return not shows_movement(raster, column, row) and not _is_disturbed(before, scenery, moved)


@wp.func
def _store(samples: Ints, start: int, stride: int, pixels_out: Ints) -> None:
    """COLOUR, rounded to levels, into the rows of the picture."""
    pixel = int(0)
    while pixel < PIXELS:
        colour = get_int(samples, COLOUR + pixel)
        packed = int(0)
        for channel in range(3):
            steps = (colour >> (TEXEL_BITS * channel)) & TEXEL_MAX
            packed |= ((steps + COLOUR_STEPS // 2) // COLOUR_STEPS) << (BYTE_BITS * channel)
        put_int(samples, COLOUR + pixel, packed)
        pixel += 1
    for square in range(SQUARES):
        corner = place_of(square, 0)
        for line in range(SIDE):
            run = wp.vec4i()
            for x in range(SIDE):
                run[x] = get_int(samples, COLOUR + square * LANES + line * SIDE + x)
            for x in range(SIDE):
                store_int(pixels_out, start + (corner[1] + line) * stride + corner[0] + x, run[x])


@wp.func(inline=False)
def _rasterize(raster: Raster, column: int, row: int, squares: int, top: int, is_hiding: bool, scratch: Scratch) -> int:
    """As `rasterize`. The table's `top` comes first: where it `is_hiding` the legs and the stand, they are skipped."""
    clear(scratch.samples, NEARNESS, SAMPLES)
    clear(scratch.samples, OWNER, SAMPLES)
    firsts = wp.vec3i(top, top + 1, 0)
    ends = wp.vec3i(top + 1, raster.bodies.shape[0], top)
    bodies = int(0)
    turn = int(0)
    while turn < 3:
        wanted = int(squares)
        if turn == 1 and is_hiding and shows_any_from(raster, column, row, top + 1):
            wanted &= ~full_squares(scratch.samples)
        if wanted != 0:
            bodies |= draw_clusters(raster, column, row, firsts[turn], ends[turn], on_grid(wanted, True), scratch)
        turn += 1
    return bodies


@wp.func
def _redraw(drawing: Drawing, scenery: Scenery, column: int, row: int, scratch: Scratch) -> None:
    raster = drawing.raster
    in_picture = squares_in_picture(raster, column, row)
    eye = wp.transform_point(raster.eye[1], wp.vec3())
    bodies = _rasterize(raster, column, row, in_picture, drawing.table_top, eye[0] > drawing.stand_front, scratch)

    clear(scratch.samples, COLOUR, PIXELS)
    corner = wp.vec2(float(column * TILE), float(row * TILE))
    lower = wp.vec3(_FAR_AWAY)
    upper = wp.vec3(-_FAR_AWAY)
    footprint = float(0.0)
    groups = list_groups(scratch.samples)
    while groups != 0:
        group = lowest_bit(groups)
        groups &= groups - 1
        squares = squares_of(scratch.samples, group) & in_picture
        while squares != 0:
            patch = patch_of(scratch, corner, group, squares, raster.eye[1], drawing.focal)
            squares = patch.rest
            if group == BACKDROP_GROUP:
                show_backdrop(patch, scenery.sky, eye)
            else:
                bodies |= _show_surface(patch, scenery, drawing)
                lower = wp.min(lower, patch.lower)
                upper = wp.max(upper, patch.upper)
                footprint = wp.max(footprint, patch.footprint)
            expose(patch, scenery.gain)
    drawing.sources[row * raster.columns + column] = TileSources(bodies, lower, upper, footprint)
    stride = raster.columns * TILE
    _store(scratch.samples, TILE * (row * stride + column), stride, drawing.pixels)


@wp.func
def draw_tile(drawing: Drawing, scenery: Scenery, column: int, row: int, scratch: Scratch) -> None:
    """Bring one tile of `pixels` up to date."""
    if not _is_up_to_date(drawing, scenery, column, row):
        _redraw(drawing, scenery, column, row, scratch)
