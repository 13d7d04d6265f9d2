# mypy: disable-error-code="call-arg"
"""Drawing a camera's tiles: rasterize, then shade each surface in the tile once a pixel.

A tile is drawn again only if something has moved that it depended on, or that reaches it now. The others keep their
pixels, which are exactly what drawing them would give.
"""

from toyblocks.kernels import wp
from toyblocks.render.assets.clusters import (
    BACKDROP_GROUP,
    FIRST_BLOCK_BODY,
    FIRST_BLOCK_GROUP,
    FIRST_REGION_GROUP,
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
    BYTE_BITS,
    BYTE_MAX,
    MODULE_OPTIONS,
    Floats,
    Ints,
    get_int,
    lowest_bit,
    part,
    put_int,
    saturate,
    unit,
)
from toyblocks.render.raster.kernels.light import Lamp, Sky, add_lamp, add_sky, expose, show_backdrop
from toyblocks.render.raster.kernels.patches import patch_of, sort_samples
from toyblocks.render.raster.kernels.raster import EVERYTHING, Raster, bodies_in, body_bit, frame_of, rasterize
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
    COLOUR,
    LIT,
    MIRRORED,
    PIXELS,
    RADIANCE,
    TILE_HEIGHT,
    TILE_WIDTH,
    UNMIRRORED,
    Patch,
    Scratch,
    fill,
    get3,
    scratch_of,
)

wp.set_module_options(MODULE_OPTIONS)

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
    paints: wp.array[wp.vec4]  # albedo, then 1
    paint_finish: Finish
    region_finish: Finish
    boxes: wp.array[Box]  # the blocks, the walls of bins, then the gripper's parts
    casters: int  # how many of them cast shadows: the gripper's parts only occlude
    robot_bits: int  # `body_bit` of all its links
    lamps: wp.array[Lamp]
    shadow_texels: Ints
    shadowed: Ints  # for each tile of the shadow maps, whether it holds any shadow
    sky: Sky
    gain: wp.vec3  # exposure and white balance


@wp.struct
class TileSources:
    """What a tile's pixels came from."""

    bodies: int  # `body_bit` of each that shows in it or darkens it
    lower: wp.vec3  # the corners of a box around all that it shows but the backdrop
    upper: wp.vec3
    footprint: float  # m across its largest pixel


@wp.func
def _scenery_of(sceneries: Scenery, frame: int, frames: int) -> Scenery:
    """With that frame's shadows alone."""
    return Scenery(
        sceneries.table,
        sceneries.skins,
        sceneries.faces,
        sceneries.block_finish,
        sceneries.paints,
        sceneries.paint_finish,
        sceneries.region_finish,
        sceneries.boxes,
        sceneries.casters,
        sceneries.robot_bits,
        sceneries.lamps,
        part(sceneries.shadow_texels, frame, frames),
        part(sceneries.shadowed, frame, frames),
        sceneries.sky,
        sceneries.gain,
    )


@wp.func
def _surface(patch: Patch, scenery: Scenery, to_base: wp.array[wp.mat44], gradients: wp.array[wp.vec4]) -> Finish:
    """Fill in ALBEDO, NORMAL and OPENNESS. Returns how the surface reflects."""
    if patch.group == TABLE_GROUP:
        table_surface(patch, scenery.table)
        return scenery.table.finish
    if patch.group >= FIRST_BLOCK_GROUP:
        slot = patch.group - FIRST_BLOCK_GROUP
        table_height = scenery.table.centre[2] + scenery.table.half[2]
        block_surface(patch, scenery.skins[slot], to_base[FIRST_BLOCK_BODY + slot], scenery.faces, table_height)
        return scenery.block_finish
    mesh_surface(patch, gradients, scenery.paints)
    if patch.group >= FIRST_REGION_GROUP:
        return scenery.region_finish
    return scenery.paint_finish


@wp.func
def _occlude(patch: Patch, scenery: Scenery, to_base: wp.array[wp.mat44], finish: Finish) -> int:
    """Darken OPENNESS near boxes, and fill in MIRRORED and UNMIRRORED. Returns the bits of those boxes' bodies."""
    fill(patch.work, MIRRORED, MIRRORED + 3 * PIXELS, 0.0)
    fill(patch.work, UNMIRRORED, UNMIRRORED + PIXELS, 1.0)
    own_box = patch.group - FIRST_BLOCK_GROUP
    mirrors = patch.group == TABLE_GROUP and finish.roughness < MIRROR_ROUGHNESS
    # What the gripper does to the robot itself is baked into its meshes.
    count = wp.where(patch.group == ROBOT_GROUP, scenery.casters, scenery.boxes.shape[0])
    bodies = int(0)
    for index in range(count):
        box = scenery.boxes[index]
        placed = place(box, to_base[box.body])
        if index != own_box and is_near(placed, box.reach, patch.lower, patch.upper):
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
    for index in range(scenery.casters):
        box = scenery.boxes[index]
        placed = place(box, to_base[box.body])
        reaches = may_shade(placed, lamp.direction, lamp.spread, patch.lower, patch.upper, patch.footprint)
        if reaches and index != own_box:
            bodies |= body_bit(box.body)
            shade_by_box(patch, placed, box.thickness, unit(lamp.position - placed.centre), lamp.spread)
    return bodies


@wp.func
def _light(patch: Patch, scenery: Scenery, to_base: wp.array[wp.mat44], finish: Finish) -> int:
    """Fill in RADIANCE. Returns the bits of the bodies that had a part in it."""
    fill(patch.work, RADIANCE, RADIANCE + 3 * PIXELS, 0.0)
    bodies = _occlude(patch, scenery, to_base, finish)
    for number in range(scenery.lamps.shape[0]):
        lamp = scenery.lamps[number]
        fill(patch.work, LIT, LIT + PIXELS, 1.0)
        if lamp.shadows.width > 0:
            bodies |= _shade(patch, scenery, to_base, lamp)
        add_lamp(patch, lamp, finish)
    add_sky(patch, scenery.sky, finish)
    return bodies


@wp.func
def _is_darkened_by_box(tile: TileSources, scenery: Scenery, to_base: wp.array[wp.mat44], index: int) -> bool:
    box = scenery.boxes[index]
    placed = place(box, to_base[box.body])
    if is_near(placed, box.reach, tile.lower, tile.upper):
        return True
    if index >= scenery.casters:
        return False
    for number in range(scenery.lamps.shape[0]):
        lamp = scenery.lamps[number]
        is_key = lamp.shadows.width > 0
        if is_key and may_shade(placed, lamp.direction, lamp.spread, tile.lower, tile.upper, tile.footprint):
            return True
    return False


@wp.func
def _is_disturbed(tile: TileSources, scenery: Scenery, to_base: wp.array[wp.mat44], moved: int) -> bool:
    """Whether a body that has moved now darkens what the tile shows."""
    if tile.lower[0] > tile.upper[0]:  # it shows the backdrop alone
        return False
    for index in range(scenery.boxes.shape[0]):
        has_moved = moved & body_bit(scenery.boxes[index].body) != 0
        if has_moved and _is_darkened_by_box(tile, scenery, to_base, index):
            return True
    if moved & scenery.robot_bits == 0:
        return False
    for number in range(scenery.lamps.shape[0]):
        shadows = scenery.lamps[number].shadows
        if shadows.width > 0 and robot_shades(shadows, scenery.shadowed, tile.lower, tile.upper, 0.0):
            return True
    return False


@wp.func
def _store(work: Floats, start: int, stride: int, pixels_out: Ints) -> None:
    for line in range(TILE_HEIGHT):
        x = int(0)
        while x < TILE_WIDTH:
            colour = get3(work, COLOUR + line * TILE_WIDTH + x)
            packed = int(0)
            for channel in range(3):
                packed |= int(saturate(colour[channel]) * float(BYTE_MAX) + 0.5) << (BYTE_BITS * channel)
            put_int(pixels_out, start + line * stride + x, packed)
            x += 1


@wp.kernel
def draw_tiles(
    rasters: Raster,
    focal: float,
    all_gradients: wp.array[wp.vec4],
    sceneries: Scenery,
    scratches: Scratch,
    all_sources: wp.array[TileSources],
    all_pixels_out: Ints,
) -> None:
    """Bring `pixels_out` up to date. It holds whole tiles, so its rows can be longer than the picture's."""
    frame, thread = wp.tid()
    raster = frame_of(rasters, frame)
    scratch = scratch_of(scratches, frame, raster.frames)
    scenery = _scenery_of(sceneries, frame, raster.frames)
    gradients = part(all_gradients, frame, raster.frames)
    sources = part(all_sources, frame, raster.frames)
    pixels_out = part(all_pixels_out, frame, raster.frames)
    work = scratch.floats[thread]
    samples = scratch.ints[thread]
    moved = get_int(raster.moved, 0)
    stride = raster.columns * TILE_WIDTH
    for tile in range(thread, raster.columns * raster.rows, scratch.ints.shape[0]):
        column = tile % raster.columns
        row = tile // raster.columns
        bodies = bodies_in(raster, column, row)
        before = sources[tile]
        shows_the_same = moved != EVERYTHING and (bodies | before.bodies) & moved == 0
        if shows_the_same and not _is_disturbed(before, scenery, raster.to_base, moved):
            continue

        rasterize(raster, column, row, work, samples)
        fill(work, COLOUR, COLOUR + 3 * PIXELS, 0.0)
        lower = wp.vec3(_FAR_AWAY)
        upper = wp.vec3(-_FAR_AWAY)
        footprint = float(0.0)
        groups = sort_samples(samples)
        while groups != 0:
            group = lowest_bit(groups)
            groups &= groups - 1
            patch = patch_of(raster, focal, work, samples, column * TILE_WIDTH, row * TILE_HEIGHT, group)
            if group == BACKDROP_GROUP:
                show_backdrop(patch, scenery.sky, wp.transform_point(raster.eye[1], wp.vec3()))
            else:
                finish = _surface(patch, scenery, raster.to_base, gradients)
                bodies |= _light(patch, scenery, raster.to_base, finish)
                lower = wp.min(lower, patch.lower)
                upper = wp.max(upper, patch.upper)
                footprint = wp.max(footprint, patch.footprint)
            expose(patch, scenery.gain)
        sources[tile] = TileSources(bodies, lower, upper, footprint)
        _store(work, row * TILE_HEIGHT * stride + column * TILE_WIDTH, stride, pixels_out)
