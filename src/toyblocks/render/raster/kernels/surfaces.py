"""What each kind of surface is like at a tile's pixels: ALBEDO, NORMAL and OPENNESS."""

from toyblocks.kernels import wp
from toyblocks.render.assets.clusters import CLUSTER, GROUP_SHIFT, PAINT_MASK, PAINT_SHIFT, TRIANGLE_MASK
from toyblocks.render.assets.faces import CELL, CELL_MASK, CODE_BITS, DISTANCE_RANGE, INKED, UPSIDE_DOWN
from toyblocks.render.assets.geometry import TABLE_BEVEL
from toyblocks.render.assets.materials import TEXTURE_SIZE
from toyblocks.render.raster.kernels.lanes import (
    MANTISSA_BITS,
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
from toyblocks.render.raster.kernels.raster import LEFT, NOWHERE, TOP, Raster, body_bit, frame_of, plane_of, span_of
from toyblocks.render.raster.kernels.tiles import (
    ALBEDO,
    COVER,
    FOOTPRINT,
    NEARNESS,
    NORMAL,
    OPENNESS,
    OWNER,
    PIXEL_SAMPLES,
    POSITION,
    SAMPLE_X,
    SAMPLE_Y,
    TO_EYE,
    Patch,
    get3,
    put3,
)

wp.set_module_options(MODULE_OPTIONS)

TEXTURE_LEVELS = 8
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
def _table_texel(table: TableTop, level: int, u: float, v: float) -> wp.vec3:
    size = TEXTURE_SIZE >> level
    first_row = 2 * (TEXTURE_SIZE - size) + level
    x = u * float(size) - 0.5
    y = v * float(size) - 0.5
    x = wp.where(x < 0.0, x + float(size), x)
    y = wp.where(y < 0.0, y + float(size), y)
    return sample(table.texels, TEXTURE_SIZE + 1, x, y + float(first_row))


@wp.func
def _repeated(along: float, mirrored: int) -> float:
    folded = wp.abs(along - 2.0 * wp.floor(0.5 * along + 0.5))
    return wp.where(mirrored != 0, wp.clamp(folded, MIRROR_MARGIN, 1.0 - MIRROR_MARGIN), along - wp.floor(along))


@wp.func
def _texture_level(area: float) -> float:
    """For a pixel that covers that many texels: half the logarithm, which a float's bits nearly are."""
    level = float(bits_of(area) - bits_of(1.0)) * (0.5 / float(1 << MANTISSA_BITS))
    return wp.clamp(level, 0.0, float(TEXTURE_LEVELS) - 1.001)


@wp.func
def table_surface(patch: Patch, table: TableTop) -> None:
    work = patch.work
    turn = table.to_texture
    texels_per_metre = wp.length(turn) * float(TEXTURE_SIZE)
    pixel = patch.first
    while pixel < patch.end:
        local = get3(work, POSITION + pixel) - table.centre
        normal = _rounded_normal(local, table.half, TABLE_BEVEL)
        drop = local[2] - table.half[2]  # carries the pattern down the table's sides
        x = local[0] + drop
        y = local[1] + drop
        u = _repeated(turn[0] * y + turn[1] * x, table.mirrored)
        v = _repeated(turn[0] * x - turn[1] * y, table.mirrored)
        across = get(work, FOOTPRINT + pixel) * texels_per_metre
        cosine = wp.max(wp.dot(normal, get3(work, TO_EYE + pixel)), LEAST_COSINE)
        level = _texture_level(across * across / cosine)
        finer = int(level)
        root = wp.lerp(_table_texel(table, finer, u, v), _table_texel(table, finer + 1, u, v), level - float(finer))
        put3(work, ALBEDO + pixel, wp.cw_mul(root, root))
        put3(work, NORMAL + pixel, normal)
        put(work, OPENNESS + pixel, 1.0)
        pixel += 1


@wp.func
def _face_code(skin: BlockSkin, face: int) -> int:
    in_second = face >= FACES_IN_WORD
    word = wp.where(in_second, skin.prints[1], skin.prints[0])
    return word >> (CODE_BITS * wp.where(in_second, face - FACES_IN_WORD, face))


@wp.func
def _print_at(faces: Ints, code: int, right: float, down: float) -> wp.vec3:
    """`faces.face_channels` at a point of a face, which runs from -0.5 to 0.5."""
    way = wp.where(code & UPSIDE_DOWN != 0, -1.0, 1.0)
    x = saturate(way * right + 0.5) * float(CELL - 1)
    y = saturate(way * down + 0.5) * float(CELL - 1)
    return sample(faces, CELL, wp.min(x, float(CELL) - 1.01), y + float((code & CELL_MASK) * CELL))


@wp.func
def block_surface(patch: Patch, skin: BlockSkin, to_base: wp.mat44, faces: Ints, table_height: float) -> None:
    work = patch.work
    rotation = to_base[:3, :3]
    centre = wp.vec3(to_base[0, 3], to_base[1, 3], to_base[2, 3])
    per_size = 1.0 / skin.size
    bevel = wp.max(skin.bevel, LEAST_BEVEL * skin.size)
    pixel = patch.first
    while pixel < patch.end:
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
        printed = _print_at(faces, code, right, down)

        cosine = wp.max(wp.dot(normal, get3(work, TO_EYE + pixel)), LEAST_COSINE)
        blur = get(work, FOOTPRINT + pixel) * per_size * PRINT_BLUR / wp.sqrt(cosine)
        sharpness = 1.0 / wp.max(blur, LEAST_PRINT_BLUR)
        body = skin.body * (1.0 + skin.grain * (printed[1] - 0.5) * saturate(GRAIN_WIDTH * sharpness))
        ink = wp.lerp(skin.marks, skin.ink, float(code & INKED != 0))
        inked = ease((printed[0] - 0.5) * DISTANCE_RANGE * sharpness)
        framed = ease((wp.max(wp.abs(right), wp.abs(down)) - 0.5 + FRAME_WIDTH) * sharpness)
        foot = 1.0 - saturate((position[2] - table_height) * (1.0 / FOOT_HEIGHT))
        put3(work, ALBEDO + pixel, wp.lerp(wp.lerp(body, ink, inked), skin.edges, framed))
        put3(work, NORMAL + pixel, normal)
        put(work, OPENNESS + pixel, 1.0 - FOOT_OCCLUSION * foot * foot)
        pixel += 1


@wp.kernel
def set_up_shading(rasters: Raster, corners: wp.array2d[wp.vec4], all_gradients_out: wp.array[wp.vec4]) -> None:
    """For each triangle in view, its normal and openness over depth as a u + b v + c: three rows, in that order."""
    frame, cluster = wp.tid()
    raster = frame_of(rasters, frame)
    gradients_out = part(all_gradients_out, frame, raster.frames)
    body = raster.bodies[cluster]
    if raster.moved[0] & body_bit(body) == 0:
        return
    axes = wp.transpose(raster.to_base[body])
    for lane in range(CLUSTER):
        left = span_of(raster, cluster, lane, LEFT)
        if left == NOWHERE:
            continue
        top = span_of(raster, cluster, lane, TOP)
        triangle = cluster * CLUSTER + lane
        across = wp.vec4()
        down = wp.vec4()
        start = wp.vec4()
        for corner in range(3):
            own = corners[triangle, corner]
            weight = plane_of(raster, cluster, lane, corner)
            value = own[0] * axes[0] + own[1] * axes[1] + own[2] * axes[2] + own[3] * wp.vec4(0.0, 0.0, 0.0, 1.0)
            across += weight[0] * value
            down += weight[1] * value
            start += weight[2] * value
        gradients_out[3 * triangle] = across
        gradients_out[3 * triangle + 1] = down
        gradients_out[3 * triangle + 2] = start - float(left) * across - float(top) * down


@wp.func_native("return values.data[index];")
def _get4(values: wp.array[wp.vec4], index: int) -> wp.vec4: ...


@wp.func
def mesh_surface(patch: Patch, gradients: wp.array[wp.vec4], paints: wp.array[wp.vec4]) -> None:
    """Averaged over the pixel's samples, as triangles can be smaller than it."""
    work = patch.work
    pixel = patch.first
    while pixel < patch.end:
        # Each sum starts just above zero, so that a pixel without samples divides by none.
        shading = wp.vec4(0.0, 0.0, 1.0e-6, 0.0)
        paint = wp.vec4(0.0, 0.0, 0.0, 1.0e-6)
        nearness = float(1.0e-6)
        if get(work, COVER + pixel) > 0.0:
            for corner in range(PIXEL_SAMPLES):
                index = PIXEL_SAMPLES * pixel + corner
                tag = get_int(patch.samples, OWNER + index)
                if tag >> GROUP_SHIFT == patch.group:
                    first = 3 * (tag & TRIANGLE_MASK)
                    u = get(work, SAMPLE_X + index) + float(patch.left)
                    v = get(work, SAMPLE_Y + index) + float(patch.top)
                    shading += (
                        u * _get4(gradients, first) + v * _get4(gradients, first + 1) + _get4(gradients, first + 2)
                    )
                    paint += _get4(paints, (tag >> PAINT_SHIFT) & PAINT_MASK)
                    nearness += from_bits(get_int(patch.samples, NEARNESS + index))
        put3(work, ALBEDO + pixel, wp.vec3(paint[0], paint[1], paint[2]) * (1.0 / paint[3]))
        put3(work, NORMAL + pixel, wp.vec3(shading[0], shading[1], shading[2]))
        put(work, OPENNESS + pixel, shading[3] / nearness)
        pixel += 1
    pixel = patch.first
    while pixel < patch.end:  # apart from the loop above, so that this one is vectorized
        put3(work, NORMAL + pixel, unit(get3(work, NORMAL + pixel)))
        put(work, OPENNESS + pixel, saturate(get(work, OPENNESS + pixel)))
        pixel += 1
