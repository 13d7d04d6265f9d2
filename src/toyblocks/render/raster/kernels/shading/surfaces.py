"""What each kind of surface is like at a tile's pixels: ALBEDO, NORMAL and OPENNESS.

Colours that share a pixel are mixed as square roots, about as they are displayed. Mixed as light, a sliver of white
would outshine the dark around it, and dark print would look thin.
"""

from toyblocks.kernels import wp
from toyblocks.render.assets.clusters import CLUSTER, GROUP_SHIFT, PAINT_MASK, PAINT_SHIFT, TRIANGLE_MASK
from toyblocks.render.assets.faces import CELL, CELL_MASK, CODE_BITS, DISTANCE_RANGE, INKED, UPSIDE_DOWN
from toyblocks.render.assets.geometry import TABLE_BEVEL
from toyblocks.render.assets.materials import TEXTURE_SIZE
from toyblocks.render.raster.kernels.lanes import (
    LANES,
    MANTISSA_BITS,
    Ints,
    add_loaded,
    add_weighted,
    bits_of,
    ease,
    get,
    get_int,
    load4,
    load_int,
    lowest_bit,
    put,
    put_int,
    rough_inverse,
    rough_inverse_root,
    saturate,
    store4,
    unit,
)
from toyblocks.render.raster.kernels.shading.patches import Patch, pixel_count
from toyblocks.render.raster.kernels.shading.textures import aim, fetch, filtered
from toyblocks.render.raster.kernels.tiles import (
    ALBEDO,
    COVER,
    FETCHED,
    FOOTPRINT,
    GRID_X,
    GRID_Y,
    NORMAL,
    OPENNESS,
    OWNER,
    PATCH_LIST,
    PIXEL_SAMPLES,
    PLANE,
    POSITION,
    TO_EYE,
    UNLIT_SPARE,
    corner_of,
    get3,
    put3,
    sample_index,
)
from toyblocks.render.raster.kernels.triangles import LEFT, TOP, Raster, plane_at, span_of

TEXTURE_LEVELS = 8
BLENDED_SHARE = 0.5  # of the way from one level to the next in which both are read; elsewhere the nearer one is enough
MIRROR_MARGIN = 0.004  # of a mirrored picture, left out at its borders so that the opposite one doesn't bleed in
LEAST_COSINE = 0.1  # of the angle at which a surface is seen: textures are blurred no further

FRAME_WIDTH = 0.065  # of a face: the painted edges of a glyph block
LEAST_BEVEL = 0.004  # of a block's edge: with none, a face would have no normal
PRINT_BLUR = 0.65  # pixels: half the width of a print's edge
LEAST_PRINT_BLUR = 0.003  # of a face
GRAIN_WIDTH = 0.02  # of a face: wood grain fades where the blur is wider
FOOT_HEIGHT = 0.012  # m above the table within which a block's sides darken
FOOT_OCCLUSION = 0.35  # by this share at most

#: The first face, in `orientations.FACES`, of the two on each of a block's axes.
_Z_FACES, _X_FACES, _Y_FACES = 0, 2, 4
FACES_IN_WORD = 3  # of `BlockSkin.prints`

#: A triangle's record: its normal and openness over depth as a u + b v + c, then its paint. One of zeros comes first.
RECORD = 4
_SHADING_SUMS = UNLIT_SPARE  # four floats for each pixel, side by side
_PAINT_SUMS = _SHADING_SUMS + 4 * PLANE
_SAMPLE_X = NORMAL  # four planes each, where the surface's values go afterwards
_SAMPLE_Y = _SAMPLE_X + PIXEL_SAMPLES * PLANE


@wp.struct
class Finish:
    """How a surface reflects."""

    roughness: float
    reflectance: wp.vec3  # when seen head on
    first_row: int  # of the reflection map that is as blurred as it is rough


@wp.struct
class TableTop:
    texels: Ints  # square roots of the albedo, each level below the last, with its first row and column repeated
    to_texture: wp.vec2  # cosine and sine of the pattern's turn, over its size
    mirrored: int  # whether repeats are mirrored, for a picture that doesn't tile
    centre: wp.vec3
    half: wp.vec3
    finish: Finish


@wp.struct
class BlockSkin:
    size: float
    bevel: float  # m
    body: wp.vec3
    edges: wp.vec3
    marks: wp.vec3
    ink: wp.vec3  # of glyphs
    grain: float
    prints: wp.vec2i  # `faces.face_codes`, FACES_IN_WORD in each integer


@wp.func
def _rounded_normal(local: wp.vec3, half: wp.vec3, bevel: float) -> wp.vec3:
    core = half - wp.vec3(bevel)
    return unit(local - wp.min(wp.max(local, -core), core))


@wp.func
def _aim_at_level(patch: Patch, pixel: int, table: TableTop, level: int, u: float, v: float) -> None:
    size = TEXTURE_SIZE >> level
    first_row = 2 * (TEXTURE_SIZE - size) + level
    x = u * float(size) - 0.5
    y = v * float(size) - 0.5
    x = wp.where(x < 0.0, x + float(size), x)
    y = wp.where(y < 0.0, y + float(size), y)
    aim(patch, pixel, table.texels, TEXTURE_SIZE + 1, x, y + float(first_row))


@wp.func
def _repeated(along: float, mirrored: int) -> float:
    folded = wp.abs(along - 2.0 * wp.floor(0.5 * along + 0.5))
    return wp.where(mirrored != 0, wp.clamp(folded, MIRROR_MARGIN, 1.0 - MIRROR_MARGIN), along - wp.floor(along))


@wp.func
def _texture_level(area: float) -> float:
    """For a pixel that covers that many texels: half the logarithm, which a float's bits nearly are."""
    level = float(bits_of(area) - bits_of(1.0)) * (0.5 / float(1 << MANTISSA_BITS))
    level = wp.clamp(level, 0.0, float(TEXTURE_LEVELS) - 2.0)
    whole = wp.floor(level)
    return whole + saturate((level - whole - 0.5) * (1.0 / BLENDED_SHARE) + 0.5)


@wp.func
def _blend_with_coarser(patch: Patch, table: TableTop) -> None:
    """Fill in ALBEDO, once the finer level is fetched. UNLIT_SPARE holds each pixel's u, v and level."""
    work = patch.work
    pixel = int(0)
    while pixel < pixel_count(patch):
        put3(work, ALBEDO + pixel, filtered(patch, pixel))
        pixel += 1
    pixel = int(0)
    while pixel < pixel_count(patch):  # apart from the loop above, so that both are vectorized
        place = get3(work, UNLIT_SPARE + pixel)
        _aim_at_level(patch, pixel, table, int(place[2]) + 1, place[0], place[1])
        pixel += 1
    fetch(patch, table.texels, TEXTURE_SIZE + 1)
    pixel = int(0)
    while pixel < pixel_count(patch):
        level = get(work, UNLIT_SPARE + 2 * PLANE + pixel)
        root = wp.lerp(get3(work, ALBEDO + pixel), filtered(patch, pixel), level - wp.floor(level))
        put3(work, ALBEDO + pixel, wp.cw_mul(root, root))
        pixel += 1


@wp.func
def is_on_flat_top(patch: Patch, table: TableTop) -> bool:
    """For a patch of the table: whether it keeps clear of the rounded edges, and is not the underside."""
    reach = wp.max(patch.upper - table.centre, table.centre - patch.lower) - table.half
    return wp.max(reach[0], reach[1]) < -TABLE_BEVEL and patch.lower[2] > table.centre[2]


@wp.func
def table_surface(patch: Patch, table: TableTop) -> None:
    work = patch.work
    turn = table.to_texture
    texels_per_metre = wp.length(turn) * float(TEXTURE_SIZE)
    needs_coarser = int(0)
    pixel = int(0)
    while pixel < pixel_count(patch):
        local = get3(work, POSITION + pixel) - table.centre
        normal = wp.vec3(0.0, 0.0, 1.0)
        if not patch.is_level:
            normal = _rounded_normal(local, table.half, TABLE_BEVEL)
            put3(work, NORMAL + pixel, normal)
        drop = local[2] - table.half[2]  # carries the pattern down the table's sides
        x = local[0] + drop
        y = local[1] + drop
        u = _repeated(turn[0] * y + turn[1] * x, table.mirrored)
        v = _repeated(turn[0] * x - turn[1] * y, table.mirrored)
        across = get(work, FOOTPRINT + pixel) * texels_per_metre
        cosine = wp.max(wp.dot(normal, get3(work, TO_EYE + pixel)), LEAST_COSINE)
        level = _texture_level(across * across * rough_inverse(cosine))
        _aim_at_level(patch, pixel, table, int(level), u, v)
        needs_coarser |= int(level > wp.floor(level)) & int(get(work, COVER + pixel) > 0.0)
        put3(work, UNLIT_SPARE + pixel, wp.vec3(u, v, level))
        put(work, OPENNESS + pixel, 1.0)
        pixel += 1
    fetch(patch, table.texels, TEXTURE_SIZE + 1)
    if needs_coarser != 0:
        _blend_with_coarser(patch, table)
        return
    pixel = int(0)
    while pixel < pixel_count(patch):
        root = filtered(patch, pixel)
        put3(work, ALBEDO + pixel, wp.cw_mul(root, root))
        pixel += 1


@wp.func
def _face_code(skin: BlockSkin, face: int) -> int:
    in_second = face >= FACES_IN_WORD
    word = wp.where(in_second, skin.prints[1], skin.prints[0])
    return word >> (CODE_BITS * wp.where(in_second, face - FACES_IN_WORD, face))


@wp.func
def _aim_at_print(patch: Patch, pixel: int, faces: Ints, code: int, right: float, down: float) -> None:
    """At `faces.face_channels`, for a point of a face, which runs from -0.5 to 0.5."""
    way = wp.where(code & UPSIDE_DOWN != 0, -1.0, 1.0)
    x = saturate(way * right + 0.5) * float(CELL - 1)
    y = saturate(way * down + 0.5) * float(CELL - 1)
    aim(patch, pixel, faces, CELL, wp.min(x, float(CELL) - 1.01), y + float((code & CELL_MASK) * CELL))


@wp.func
def _root(albedo: wp.vec3) -> wp.vec3:
    return wp.vec3(wp.sqrt(albedo[0]), wp.sqrt(albedo[1]), wp.sqrt(albedo[2]))


@wp.func
def _paint_block(patch: Patch, skin: BlockSkin) -> None:
    """Fill in ALBEDO, once the print is fetched. UNLIT_SPARE holds its sharpness, the edges' share, and the ink's."""
    work = patch.work
    plain = _root(skin.body)
    marks = _root(skin.marks)
    glyph = _root(skin.ink)
    edges = _root(skin.edges)
    pixel = int(0)
    while pixel < pixel_count(patch):
        printed = filtered(patch, pixel)
        sharpness = get(work, UNLIT_SPARE + pixel)
        framed = get(work, UNLIT_SPARE + PLANE + pixel)
        ink = wp.lerp(marks, glyph, get(work, UNLIT_SPARE + 2 * PLANE + pixel))
        body = plain * (1.0 + 0.5 * skin.grain * (printed[1] - 0.5) * saturate(GRAIN_WIDTH * sharpness))
        inked = ease((printed[0] - 0.5) * DISTANCE_RANGE * sharpness)
        root = wp.lerp(wp.lerp(body, ink, inked), edges, framed)
        put3(work, ALBEDO + pixel, wp.cw_mul(root, root))
        pixel += 1


@wp.func
def block_surface(patch: Patch, skin: BlockSkin, to_base: wp.mat44, faces: Ints, table_height: float) -> None:
    work = patch.work
    rotation = to_base[:3, :3]
    centre = wp.vec3(to_base[0, 3], to_base[1, 3], to_base[2, 3])
    per_size = 1.0 / skin.size
    bevel = wp.max(skin.bevel, LEAST_BEVEL * skin.size)
    pixel = int(0)
    while pixel < pixel_count(patch):
        position = get3(work, POSITION + pixel)
        local = (position - centre) * rotation
        normal = rotation * _rounded_normal(local, wp.vec3(0.5 * skin.size), bevel)

        extent = wp.abs(local)
        on_z = extent[2] >= wp.max(extent[0], extent[1])
        on_x = extent[0] >= extent[1]
        outward = wp.where(on_z, local[2], wp.where(on_x, local[0], local[1]))
        face = wp.where(on_z, _Z_FACES, wp.where(on_x, _X_FACES, _Y_FACES)) + int(outward < 0.0)
        # As seen from outside, with `faces.UNTURNED_UP` at the top.
        right = wp.where(face < _Y_FACES, local[1], -local[0]) * wp.sign(outward) * per_size
        down = wp.where(on_z, local[0], -local[2]) * per_size
        code = _face_code(skin, face)
        _aim_at_print(patch, pixel, faces, code, right, down)

        cosine = wp.max(wp.dot(normal, get3(work, TO_EYE + pixel)), LEAST_COSINE)
        blur = get(work, FOOTPRINT + pixel) * per_size * PRINT_BLUR * rough_inverse_root(cosine)
        sharpness = rough_inverse(wp.max(blur, LEAST_PRINT_BLUR))
        framed = ease((wp.max(wp.abs(right), wp.abs(down)) - 0.5 + FRAME_WIDTH) * sharpness)
        foot = 1.0 - saturate((position[2] - table_height) * (1.0 / FOOT_HEIGHT))
        put3(work, UNLIT_SPARE + pixel, wp.vec3(sharpness, framed, float(code & INKED != 0)))
        put3(work, NORMAL + pixel, normal)
        put(work, OPENNESS + pixel, 1.0 - FOOT_OCCLUSION * foot * foot)
        pixel += 1
    fetch(patch, faces, CELL)
    _paint_block(patch, skin)


@wp.func
def _turned(shading: wp.vec4, axes: wp.mat44) -> wp.vec4:
    """A normal and openness, from a body's frame with these axes to the base's."""
    turned = wp.vec4(0.0, 0.0, 0.0, shading[3])
    for axis in range(3):
        turned = add_weighted(turned, shading[axis], axes[axis])
    return turned


@wp.func
def set_up_records(
    raster: Raster,
    cluster: int,
    seen: int,
    corners: wp.array[wp.vec4],
    paints: wp.array[wp.vec4],
    records_out: wp.array[wp.vec4],
) -> None:
    """For the cluster's triangles that have a bit in `seen`. `corners` holds each corner's normal and openness."""
    axes = wp.transpose(raster.to_base[load_int(raster.bodies, cluster)])
    rest = int(seen)
    while rest != 0:
        lane = lowest_bit(rest)
        rest &= rest - 1
        triangle = cluster * CLUSTER + lane
        across = wp.vec4()
        down = wp.vec4()
        start = wp.vec4()
        for corner in range(3):
            weight = plane_at(raster, cluster, lane, corner)
            across = add_loaded(across, weight[0], corners, 3 * triangle, corner)
            down = add_loaded(down, weight[1], corners, 3 * triangle, corner)
            start = add_loaded(start, weight[2], corners, 3 * triangle, corner)
        left = float(span_of(raster, cluster, lane, LEFT))
        top = float(span_of(raster, cluster, lane, TOP))
        paint = load4(paints, (load_int(raster.tags, triangle) >> PAINT_SHIFT) & PAINT_MASK)
        record = RECORD * (triangle + 1)
        store4(records_out, record, _turned(across, axes))
        store4(records_out, record + 1, _turned(down, axes))
        store4(records_out, record + 2, _turned(add_weighted(add_weighted(start, -left, across), -top, down), axes))
        store4(records_out, record + 3, paint)


@wp.func
def _find_records(patch: Patch, square: int, first: int) -> None:
    """For the square whose pixels start at `first`: each sample's record in FETCHED, its place at _SAMPLE_X and Y."""
    lane = int(0)
    while lane < LANES:
        corner = patch.corner + corner_of(square, lane)
        for sample in range(PIXEL_SAMPLES):
            tag = get_int(patch.samples, OWNER + sample_index(square, sample, lane))
            record = wp.where(tag >> GROUP_SHIFT == patch.group, RECORD * ((tag & TRIANGLE_MASK) + 1), 0)
            put_int(patch.samples, FETCHED + sample * PLANE + first + lane, record)
            put(patch.work, _SAMPLE_X + sample * PLANE + first + lane, corner[0] + GRID_X[sample])
            put(patch.work, _SAMPLE_Y + sample * PLANE + first + lane, corner[1] + GRID_Y[sample])
        lane += 1


@wp.func
def _sum_records(patch: Patch, pixel: int, records: wp.array[wp.vec4]) -> None:
    work = patch.work
    shading = wp.vec4()
    paint = wp.vec4()
    for sample in range(PIXEL_SAMPLES):
        record = get_int(patch.samples, FETCHED + sample * PLANE + pixel)
        shading = add_loaded(shading, get(work, _SAMPLE_X + sample * PLANE + pixel), records, record, 0)
        shading = add_loaded(shading, get(work, _SAMPLE_Y + sample * PLANE + pixel), records, record, 1)
        shading = add_loaded(shading, 1.0, records, record, 2)
        paint = add_loaded(paint, 1.0, records, record, 3)
    for part in range(4):
        put(work, _SHADING_SUMS + 4 * pixel + part, shading[part])
    for part in range(4):
        put(work, _PAINT_SUMS + 4 * pixel + part, paint[part])


@wp.func
def _sums(patch: Patch, first: int) -> wp.vec4:
    work = patch.work
    return wp.vec4(get(work, first), get(work, first + 1), get(work, first + 2), get(work, first + 3))


@wp.func(inline=False)
def mesh_surface(patch: Patch, records: wp.array[wp.vec4], focal: float) -> None:
    """Averaged over the pixel's samples, as triangles can be smaller than it."""
    work = patch.work
    for number in range(patch.squares):
        _find_records(patch, get_int(patch.samples, PATCH_LIST + number), number * LANES)
    for each in range(pixel_count(patch)):
        _sum_records(patch, each, records)
    pixel = int(0)
    while pixel < pixel_count(patch):
        shading = _sums(patch, _SHADING_SUMS + 4 * pixel)
        paint = _sums(patch, _PAINT_SUMS + 4 * pixel)
        per_sample = 1.0 / (paint[3] + 1.0e-6)
        depth = focal * get(work, FOOTPRINT + pixel)
        root = wp.vec3(paint[0], paint[1], paint[2]) * per_sample
        put3(work, ALBEDO + pixel, wp.cw_mul(root, root))
        put3(work, NORMAL + pixel, unit(wp.vec3(shading[0], shading[1], shading[2] + 1.0e-6)))
        put(work, OPENNESS + pixel, saturate(shading[3] * depth * per_sample))
        pixel += 1
