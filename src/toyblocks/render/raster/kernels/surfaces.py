"""What each kind of surface is like at a tile's pixels: ALBEDO, NORMAL and OPENNESS."""

from toyblocks.kernels import wp
from toyblocks.render.assets.faces import CELL, DISTANCE_RANGE
from toyblocks.render.assets.geometry import CLUSTER, GROUP_SHIFT, PAINT_SHIFT, TABLE_BEVEL
from toyblocks.render.assets.pictures import TEXTURE_SIZE
from toyblocks.render.raster.kernels.lanes import (
    MODULE_OPTIONS,
    Ints,
    bits_of,
    ease,
    from_bits,
    get,
    get_int,
    part,
    put,
    sample,
    saturate,
    unit,
)
from toyblocks.render.raster.kernels.raster import NOWHERE, Raster, body_bit, frame_of, plane_of, span_of
from toyblocks.render.raster.kernels.tiles import (
    ALBEDO,
    COVER,
    FOOTPRINT,
    NEARNESS,
    NORMAL,
    OPENNESS,
    OWNER,
    POSITION,
    SAMPLE_X,
    SAMPLE_Y,
    TO_EYE,
    Batch,
    get3,
    put3,
)

wp.set_module_options(MODULE_OPTIONS)

TEXTURE_LEVELS = 8
FRAME_WIDTH = 0.065  # of a face: the painted edges of a glyph block
FOOT_HEIGHT = 0.012  # m above the table within which a block's sides darken


@wp.struct
class Finish:
    """How a surface reflects."""

    roughness: float
    reflectance: wp.vec3  # when seen head on
    blurred: int  # the first row of the reflection map that is as blurred as it is rough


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
    ink: wp.vec3  # of face five
    grain: float
    first_mark: int  # the cell of face one's marks, with the other faces' after it
    glyph: int  # the cell of face five


@wp.func
def _rounded_normal(local: wp.vec3, half: wp.vec3, bevel: float) -> wp.vec3:
    core = half - wp.vec3(bevel)
    return unit(local - wp.min(wp.max(local, -core), core))


@wp.func
def _table_texel(table: TableTop, level: int, u: float, v: float) -> wp.vec3:
    size = TEXTURE_SIZE >> level
    x, y = u * float(size) - 0.5, v * float(size) - 0.5
    x, y = wp.where(x < 0.0, x + float(size), x), wp.where(y < 0.0, y + float(size), y)
    return sample(table.texels, TEXTURE_SIZE + 1, x, y + float(2 * (TEXTURE_SIZE - size) + level))


@wp.func
def _repeated(along: float, mirrored: int) -> float:
    folded = wp.abs(along - 2.0 * wp.floor(0.5 * along + 0.5))
    return wp.where(mirrored != 0, wp.clamp(folded, 0.004, 0.996), along - wp.floor(along))


@wp.func
def table_surface(batch: Batch, table: TableTop) -> None:
    work, turn = batch.work, table.to_texture
    texels_per_metre = wp.length(turn) * float(TEXTURE_SIZE)
    pixel = batch.first
    while pixel < batch.end:
        local = get3(work, POSITION + pixel) - table.centre
        normal = _rounded_normal(local, table.half, TABLE_BEVEL)
        drop = local[2] - table.half[2]  # carries the pattern down the table's sides
        x, y = local[0] + drop, local[1] + drop
        u, v = (
            _repeated(turn[0] * y + turn[1] * x, table.mirrored),
            _repeated(turn[0] * x - turn[1] * y, table.mirrored),
        )
        across = get(work, FOOTPRINT + pixel) * texels_per_metre
        area = across * across / wp.max(wp.dot(normal, get3(work, TO_EYE + pixel)), 0.1)
        # A float's bits are nearly its logarithm.
        level = wp.clamp(float(bits_of(area) - bits_of(1.0)) * (0.5 / 8388608.0), 0.0, float(TEXTURE_LEVELS) - 1.001)
        finer = int(level)
        root = wp.lerp(_table_texel(table, finer, u, v), _table_texel(table, finer + 1, u, v), level - float(finer))
        put3(work, ALBEDO + pixel, wp.cw_mul(root, root))
        put3(work, NORMAL + pixel, normal)
        put(work, OPENNESS + pixel, 1.0)
        pixel += 1


@wp.func
def block_surface(batch: Batch, skin: BlockSkin, to_base: wp.mat44, faces: Ints, table_height: float) -> None:
    work, rotation, centre = batch.work, to_base[:3, :3], wp.vec3(to_base[0, 3], to_base[1, 3], to_base[2, 3])
    per_size = 1.0 / skin.size
    pixel = batch.first
    while pixel < batch.end:
        position = get3(work, POSITION + pixel)
        local = (position - centre) * rotation
        normal = rotation * _rounded_normal(local, wp.vec3(0.5 * skin.size), wp.max(skin.bevel, 0.004 * skin.size))
        extent = wp.abs(local)
        on_z, on_x = extent[2] >= wp.max(extent[0], extent[1]), extent[0] >= extent[1]
        outward = wp.where(on_z, local[2], wp.where(on_x, local[0], local[1]))
        face = wp.where(on_z, 0, wp.where(on_x, 2, 4)) + int(outward < 0.0)
        # As seen from outside: face one is up on the four sides, and face four is on the other two.
        right = wp.where(face < 4, local[1], -local[0]) * wp.sign(outward) * per_size
        down = wp.where(on_z, local[0], -local[2]) * per_size
        cell = wp.where(face == 4, skin.glyph, skin.first_mark + face)
        x, y = saturate(right + 0.5) * float(CELL - 1), saturate(down + 0.5) * float(CELL - 1)
        found = sample(faces, CELL, wp.min(x, float(CELL) - 1.01), y + float(cell * CELL))
        slant = wp.max(wp.dot(normal, get3(work, TO_EYE + pixel)), 0.1)
        blur = get(work, FOOTPRINT + pixel) * per_size * 0.65 / wp.sqrt(slant)
        sharpness = 1.0 / wp.max(blur, 0.003)
        body = skin.body * (1.0 + skin.grain * (found[1] - 0.5) * saturate(0.02 * sharpness))
        inked = ease((found[0] - 0.5) * DISTANCE_RANGE * sharpness)
        framed = ease((wp.max(wp.abs(right), wp.abs(down)) - 0.5 + FRAME_WIDTH) * sharpness)
        albedo = wp.lerp(wp.lerp(body, wp.lerp(skin.marks, skin.ink, float(face == 4)), inked), skin.edges, framed)
        foot = 1.0 - saturate((position[2] - table_height) * (1.0 / FOOT_HEIGHT))
        put3(work, ALBEDO + pixel, albedo)
        put3(work, NORMAL + pixel, normal)
        put(work, OPENNESS + pixel, 1.0 - 0.35 * foot * foot)
        pixel += 1


@wp.kernel
def set_up_shading(rasters: Raster, corners: wp.array2d[wp.vec4], all_gradients_out: wp.array[wp.vec4]) -> None:
    """For each triangle in view, its normal and openness over depth as a u + b v + c: three rows, in that order."""
    frame, cluster = wp.tid()
    raster, gradients_out = frame_of(rasters, frame), part(all_gradients_out, frame, rasters.frames)
    body = raster.bodies[cluster]
    if raster.moved[0] & body_bit(body) == 0:
        return
    turn = wp.transpose(raster.to_base[body])
    for lane in range(CLUSTER):
        left, top, triangle = (
            span_of(raster, cluster, lane, 0),
            span_of(raster, cluster, lane, 1),
            cluster * CLUSTER + lane,
        )
        if left == NOWHERE:
            continue
        across, down, start = wp.vec4(), wp.vec4(), wp.vec4()
        for corner in range(3):
            own = corners[triangle, corner]
            weight = plane_of(raster, cluster, lane, corner)
            value = own[0] * turn[0] + own[1] * turn[1] + own[2] * turn[2] + own[3] * wp.vec4(0.0, 0.0, 0.0, 1.0)
            across, down, start = across + weight[0] * value, down + weight[1] * value, start + weight[2] * value
        gradients_out[3 * triangle] = across
        gradients_out[3 * triangle + 1] = down
        gradients_out[3 * triangle + 2] = start - float(left) * across - float(top) * down


@wp.func_native("return values.data[index];")
def _get_four(values: wp.array[wp.vec4], index: int) -> wp.vec4: ...


@wp.func
def mesh_surface(batch: Batch, gradients: wp.array[wp.vec4], paints: wp.array[wp.vec4]) -> None:
    """Averaged over the pixel's samples, as triangles can be smaller than it."""
    work = batch.work
    pixel = batch.first
    while pixel < batch.end:
        shading, paint, total = wp.vec4(0.0, 0.0, 1.0e-6, 0.0), wp.vec4(0.0, 0.0, 0.0, 1.0e-6), float(1.0e-6)
        if get(work, COVER + pixel) > 0.0:
            for corner in range(4):
                index = 4 * pixel + corner
                tag = get_int(batch.samples, OWNER + index)
                if tag >> GROUP_SHIFT == batch.group:
                    first = 3 * (tag & ((1 << PAINT_SHIFT) - 1))
                    u, v = (
                        get(work, SAMPLE_X + index) + float(batch.left),
                        get(work, SAMPLE_Y + index) + float(batch.top),
                    )
                    shading += (
                        u * _get_four(gradients, first)
                        + v * _get_four(gradients, first + 1)
                        + _get_four(gradients, first + 2)
                    )
                    paint += _get_four(paints, (tag >> PAINT_SHIFT) & 15)
                    total += from_bits(get_int(batch.samples, NEARNESS + index))
        put3(work, ALBEDO + pixel, wp.vec3(paint[0], paint[1], paint[2]) * (1.0 / paint[3]))
        put3(work, NORMAL + pixel, wp.vec3(shading[0], shading[1], shading[2]))
        put(work, OPENNESS + pixel, shading[3] / total)
        pixel += 1
    pixel = batch.first
    while pixel < batch.end:
        put3(work, NORMAL + pixel, unit(get3(work, NORMAL + pixel)))
        put(work, OPENNESS + pixel, saturate(get(work, OPENNESS + pixel)))
        pixel += 1
