# mypy: disable-error-code="call-arg"
"""Triangles to samples, in homogeneous coordinates (Olano and Greer, 1997): nothing is clipped, however near.

Triangles come in clusters of CLUSTER that move with one body. Each row and each column of tiles has a bit for every
cluster, and a tile draws those that have both bits set.
"""

from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.render.assets.clusters import CLUSTER, Clusters
from toyblocks.render.raster.kernels.lanes import (
    MODULE_OPTIONS,
    SIGN_SHIFT,
    WORD_BITS,
    Floats,
    Ints,
    bits_of,
    get,
    get_int,
    lowest_bit,
    part,
    put,
    put_int,
    record,
    struct,
)
from toyblocks.render.raster.kernels.tiles import (
    NEARNESS,
    OWNER,
    PIXEL_SAMPLES,
    ROW_END,
    ROW_FIRST,
    SAMPLE_INSET,
    SAMPLE_X,
    SAMPLE_Y,
    SAMPLES,
    TILE_HEIGHT,
    TILE_WIDTH,
    tile_counts,
)

wp.set_module_options(MODULE_OPTIONS)

OVERLAP = 1 / 2048  # pixels by which triangles grow, so that rounding leaves no sample between two
NOWHERE = 1 << 20  # the lower bound of an empty range of pixels
NEAREST = 1.0e-4  # m: a triangle that comes nearer the camera's plane may cover any pixel
LAST_BIT = 30  # all bodies from this one on share a bit, so there can be any number of them
EVERYTHING = -1  # as `moved`: the camera itself has, or nothing is drawn yet

#: The sides of a span of pixels. Each includes its own pixel.
LEFT, TOP, RIGHT, BOTTOM = range(4)
SIDES = 4
#: A triangle has a plane for each corner's weight, then this one.
NEARNESS_PLANE = 3
_PLANES = 4
_PAIR_SAMPLES = 2 * PIXEL_SAMPLES  # pixels are drawn in pairs, which fill a vector
_UNBOUNDED = 1.0e18


@wp.struct
class Raster:
    """C clusters as one camera sees them. From `to_base` on, each array has a part of this shape for each frame."""

    frames: int  # in one launch
    width: int
    height: int
    columns: int  # of tiles
    rows: int
    inset: float  # pixels: no sample lies nearer its pixel's border
    corners: Floats  # (C, 3 corners, xyz, CLUSTER) in the body's frame
    tags: Ints  # (C, CLUSTER)
    bodies: Ints  # (C,)
    to_base: wp.array[wp.mat44]  # each body's
    moved: Ints  # (1,) `body_bit` of each body that has moved in the picture since the last frame
    eye: wp.array[wp.mat44]  # (2,) from the base's frame to (u z, v z, z, 1), and back
    planes: Floats  # (C, 4, 3, CLUSTER): each corner's weight over depth, then 1 / depth, as a u + b v + c
    spans: Ints  # (C, SIDES, CLUSTER); u and v above count from the left and top
    bounds: Ints  # (SIDES, C) the same around each cluster, with C filled up to whole words
    lines: wp.array2d[int]  # (columns + rows, words) the clusters that reach each column, then each row


@wp.func
def frame_of(rasters: Raster, frame: int) -> Raster:
    """With that frame's parts alone."""
    frames = rasters.frames
    return Raster(
        frames,
        rasters.width,
        rasters.height,
        rasters.columns,
        rasters.rows,
        rasters.inset,
        rasters.corners,
        rasters.tags,
        rasters.bodies,
        part(rasters.to_base, frame, frames),
        part(rasters.moved, frame, frames),
        part(rasters.eye, frame, frames),
        part(rasters.planes, frame, frames),
        part(rasters.spans, frame, frames),
        part(rasters.bounds, frame, frames),
        part(rasters.lines, frame, frames),
    )


@wp.func
def body_bit(body: int) -> int:
    return 1 << wp.min(body, LAST_BIT)


def body_bits(bodies: np.ndarray) -> np.ndarray:
    """`body_bit` on the host."""
    return 1 << np.minimum(bodies, LAST_BIT)


@wp.func
def _get_triple(values: Floats, triple: int, lane: int) -> wp.vec3:
    """From an array (triples, 3, CLUSTER)."""
    index = 3 * triple * CLUSTER + lane
    return wp.vec3(get(values, index), get(values, index + CLUSTER), get(values, index + 2 * CLUSTER))


@wp.func
def plane_of(raster: Raster, cluster: int, lane: int, which: int) -> wp.vec3:
    return _get_triple(raster.planes, _PLANES * cluster + which, lane)


@wp.func
def _put_plane(raster: Raster, cluster: int, lane: int, which: int, plane: wp.vec3, overlap: float) -> None:
    index = 3 * (_PLANES * cluster + which) * CLUSTER + lane
    put(raster.planes, index, plane[0])
    put(raster.planes, index + CLUSTER, plane[1])
    put(raster.planes, index + 2 * CLUSTER, plane[2] + overlap * (wp.abs(plane[0]) + wp.abs(plane[1])))


@wp.func
def span_of(raster: Raster, cluster: int, lane: int, side: int) -> int:
    return get_int(raster.spans, (SIDES * cluster + side) * CLUSTER + lane)


@wp.func
def _span(along: wp.vec3, depths: wp.vec3, size: int, inset: float) -> wp.vec2i:
    """The first and last pixel on one axis whose samples a triangle can cover."""
    limit = float(size)
    too_near = wp.min(depths) < NEAREST
    pixels = wp.cw_div(along, wp.max(depths, wp.vec3(NEAREST)))
    low = wp.where(too_near, 0.0, wp.clamp(wp.min(pixels) + inset, 0.0, limit))
    high = wp.where(too_near, limit, wp.clamp(wp.max(pixels) + (1.0 - inset), 0.0, limit))
    outside = int(wp.max(along) < 0.0) | int(wp.min(along - limit * depths) > 0.0)
    return wp.vec2i(int(low), wp.where(outside != 0, -1, int(high) - 1))


@wp.func
def _set_up_triangle(raster: Raster, matrix: wp.mat44, cluster: int, lane: int) -> wp.vec4i:
    """Fill in the triangle's planes, and return its span. It is empty if the triangle faces away."""
    a = wp.transform_point(matrix, _get_triple(raster.corners, 3 * cluster, lane))
    b = wp.transform_point(matrix, _get_triple(raster.corners, 3 * cluster + 1, lane))
    c = wp.transform_point(matrix, _get_triple(raster.corners, 3 * cluster + 2, lane))
    depths = wp.vec3(a[2], b[2], c[2])
    across = _span(wp.vec3(a[0], b[0], c[0]), depths, raster.width, raster.inset)
    down = _span(wp.vec3(a[1], b[1], c[1]), depths, raster.height, raster.inset)

    # Counting from the span's own corner keeps the products small, and so exact enough.
    origin = wp.vec3(float(across[0]), float(down[0]), 0.0)
    p = a - a[2] * origin
    q = b - b[2] * origin
    r = c - c[2] * origin
    normal = wp.cross(q - p, r - p)
    volume = wp.dot(normal, p)
    scale = 1.0 / wp.min(volume, -1.0e-12)
    _put_plane(raster, cluster, lane, 0, wp.cross(q, r - q) * scale, OVERLAP)
    _put_plane(raster, cluster, lane, 1, wp.cross(r, p - r) * scale, OVERLAP)
    _put_plane(raster, cluster, lane, 2, wp.cross(p, q - p) * scale, OVERLAP)
    _put_plane(raster, cluster, lane, NEARNESS_PLANE, normal * scale, 0.0)

    # A triangle seen edge on, thinner than the overlap, has no depth to speak of.
    nearest = wp.min(depths)
    thinnest = 4.0 * OVERLAP * nearest * nearest * (wp.abs(p[0] - q[0]) + wp.abs(p[1] - q[1]))
    faces_camera = int(volume < -wp.where(nearest > 0.0, thinnest, 0.0) - 1.0e-12)
    in_picture = int(across[0] <= across[1]) & int(down[0] <= down[1]) & int(wp.max(depths) > 0.0)
    seen = faces_camera & in_picture != 0
    left = wp.where(seen, across[0], NOWHERE)
    top = wp.where(seen, down[0], NOWHERE)
    right = wp.where(seen, across[1], -1)
    bottom = wp.where(seen, down[1], -1)
    return wp.vec4i(left, top, right, bottom)


@wp.kernel
def _set_up(rasters: Raster) -> None:
    """Fill in `planes`, `spans` and `bounds` for the clusters that have moved."""
    frame, cluster = wp.tid()
    raster = frame_of(rasters, frame)
    body = raster.bodies[cluster]
    if raster.moved[0] & body_bit(body) == 0:
        return
    matrix = raster.eye[0] * raster.to_base[body]
    left = int(NOWHERE)
    top = int(NOWHERE)
    right = int(-1)
    bottom = int(-1)
    lane = int(0)
    while lane < CLUSTER:
        span = _set_up_triangle(raster, matrix, cluster, lane)
        for side in range(SIDES):
            put_int(raster.spans, (SIDES * cluster + side) * CLUSTER + lane, span[side])
        left = wp.min(left, span[LEFT])
        top = wp.min(top, span[TOP])
        right = wp.max(right, span[RIGHT])
        bottom = wp.max(bottom, span[BOTTOM])
        lane += 1
    around = wp.vec4i(left, top, right, bottom)
    for side in range(SIDES):
        raster.bounds[side * WORD_BITS * raster.lines.shape[1] + cluster] = around[side]


@wp.kernel
def _bin(rasters: Raster, margin: int) -> None:
    """Fill in `lines`."""
    frame, line = wp.tid()
    raster = frame_of(rasters, frame)
    is_row = int(line >= raster.columns)
    step = wp.where(is_row == 0, TILE_WIDTH, TILE_HEIGHT)
    start = (line - is_row * raster.columns) * step
    words = raster.lines.shape[1]
    for word in range(words):
        bits = int(0)
        lane = int(0)
        while lane < WORD_BITS:
            low = get_int(raster.bounds, WORD_BITS * ((LEFT + is_row) * words + word) + lane)
            high = get_int(raster.bounds, WORD_BITS * ((RIGHT + is_row) * words + word) + lane)
            bits |= (int(low < start + step + margin) & int(high >= start - margin)) << lane
            lane += 1
        raster.lines[line, word] = bits


@wp.func
def _clusters_in(raster: Raster, column: int, row: int, word: int) -> int:
    return raster.lines[column, word] & raster.lines[raster.columns + row, word]


@wp.func
def bodies_in(raster: Raster, column: int, row: int) -> int:
    """The `body_bit` of each body that may show in a tile."""
    found = int(0)
    for word in range(raster.lines.shape[1]):
        clusters = _clusters_in(raster, column, row, word)
        while clusters != 0:
            found |= body_bit(get_int(raster.bodies, WORD_BITS * word + lowest_bit(clusters)))
            clusters &= clusters - 1
    return found


@wp.func
def _moved_to(plane: wp.vec3, x: float, y: float) -> wp.vec3:
    return wp.vec3(plane[0], plane[1], plane[2] + plane[0] * x + plane[1] * y)


@wp.func
def _at(plane: wp.vec3, x: float, y: float) -> float:
    return plane[0] * x + (plane[1] * y + plane[2])


@wp.func
def _inside(edge: wp.vec3, row: float, inset: float, span: wp.vec2) -> wp.vec2:
    """The part of a span of u that is inside the edge at some sample's height in that row."""
    best = edge[2] + edge[1] * (row + 0.5) + (0.5 - inset) * wp.abs(edge[1])
    crossing = -best * (wp.sign(edge[0]) / wp.max(wp.abs(edge[0]), 1.0e-12))
    # An edge bounds the span on one side only. This picks the side without a branch.
    opens = float(edge[0] >= 0.0) * _UNBOUNDED
    first = wp.max(span[0], wp.min(crossing, opens))
    last = wp.min(span[1], wp.max(crossing, 2.0 * opens - _UNBOUNDED))
    return wp.vec2(first, last)


@wp.func
def _draw_triangle(raster: Raster, cluster: int, lane: int, left: int, top: int, work: Floats, samples: Ints) -> None:
    x = span_of(raster, cluster, lane, LEFT) - left
    y = span_of(raster, cluster, lane, TOP) - top
    a = _moved_to(plane_of(raster, cluster, lane, 0), -float(x), -float(y))
    b = _moved_to(plane_of(raster, cluster, lane, 1), -float(x), -float(y))
    c = _moved_to(plane_of(raster, cluster, lane, 2), -float(x), -float(y))
    depth = _moved_to(plane_of(raster, cluster, lane, NEARNESS_PLANE), -float(x), -float(y))
    tag = get_int(raster.tags, cluster * CLUSTER + lane)
    # Always zero. Unless it is hidden from the compiler, that unrolls the loop over rows instead of vectorizing it, and
    # picks the owner with a masked store, which is slow on AMD's processors.
    zero = tag >> SIGN_SHIFT

    inset = raster.inset
    last_column = wp.min(span_of(raster, cluster, lane, RIGHT) - left, TILE_WIDTH - 1)
    widest = wp.vec2(float(wp.max(x, 0)), float(last_column) + 0.5)
    row = int(0)
    while row < TILE_HEIGHT * (1 + zero):
        span = _inside(c, float(row), inset, widest)
        span = _inside(b, float(row), inset, span)
        span = _inside(a, float(row), inset, span)
        put_int(samples, ROW_FIRST + row, int(wp.min(0.5 * span[0] + 0.5 * inset, float(TILE_WIDTH))))
        put_int(samples, ROW_END + row, int(wp.max(0.5 * span[1] + (1.0 - 0.5 * inset), 0.0)))
        row += 1

    row = wp.max(y, 0)
    last_row = wp.min(span_of(raster, cluster, lane, BOTTOM) - top, TILE_HEIGHT - 1)
    while row <= last_row:
        first_pair = get_int(samples, ROW_FIRST + row)
        count = _PAIR_SAMPLES * (get_int(samples, ROW_END + row) - first_pair)
        step = int(0)
        while step < count:
            index = PIXEL_SAMPLES * TILE_WIDTH * row + _PAIR_SAMPLES * first_pair + step
            u = get(work, SAMPLE_X + index)
            v = get(work, SAMPLE_Y + index)
            outside = (bits_of(_at(a, u, v)) | bits_of(_at(b, u, v)) | bits_of(_at(c, u, v))) >> SIGN_SHIFT
            before = get_int(samples, NEARNESS + index)
            owner = get_int(samples, OWNER + index)
            nearness = wp.max(bits_of(_at(depth, u, v)) | outside, before)
            wins = (before - nearness) >> (SIGN_SHIFT + zero)
            put_int(samples, OWNER + index, owner + ((tag - owner) & wins))
            put_int(samples, NEARNESS + index, nearness)
            step += 1
        row += 1


@wp.func
def _triangles_in(raster: Raster, cluster: int, left: int, top: int) -> int:
    """A bit for each of the cluster's triangles whose span meets the tile."""
    triangles = int(0)
    lane = int(0)
    while lane < CLUSTER:
        meets = int(span_of(raster, cluster, lane, LEFT) < left + TILE_WIDTH)
        meets &= int(span_of(raster, cluster, lane, TOP) < top + TILE_HEIGHT)
        meets &= int(span_of(raster, cluster, lane, RIGHT) >= left)
        meets &= int(span_of(raster, cluster, lane, BOTTOM) >= top)
        triangles |= meets << lane
        lane += 1
    return triangles


@wp.func
def rasterize(raster: Raster, column: int, row: int, work: Floats, samples: Ints) -> None:
    """Fill in NEARNESS and OWNER for one tile."""
    index = int(NEARNESS)
    while index < OWNER + SAMPLES:
        put_int(samples, index, 0)
        index += 1
    left = column * TILE_WIDTH
    top = row * TILE_HEIGHT
    for word in range(raster.lines.shape[1]):
        clusters = _clusters_in(raster, column, row, word)
        while clusters != 0:
            cluster = WORD_BITS * word + lowest_bit(clusters)
            clusters &= clusters - 1
            triangles = _triangles_in(raster, cluster, left, top)
            while triangles != 0:
                _draw_triangle(raster, cluster, lowest_bit(triangles), left, top, work, samples)
                triangles &= triangles - 1


def make_raster(
    clusters: Clusters, size: tuple[int, int], to_base: Any, frames: int, margin: int = 0, inset: float = SAMPLE_INSET
) -> tuple[Any, list[Any]]:
    """A raster, and the launches that update it. Tiles also list the clusters within `margin` pixels of them."""
    device = to_base.device
    count = len(clusters.bodies)
    words = -(-count // WORD_BITS)
    columns, rows = tile_counts(size)
    empty_bounds = np.repeat([NOWHERE, NOWHERE, -1, -1] * frames, WORD_BITS * words)
    raster = struct(
        Raster,
        frames=frames,
        width=size[0],
        height=size[1],
        columns=columns,
        rows=rows,
        inset=inset,
        corners=wp.array(clusters.corners.transpose(0, 2, 3, 1).ravel(), dtype=float, device=device),
        tags=wp.array(clusters.tags.ravel(), dtype=int, device=device),
        bodies=wp.array(clusters.bodies, dtype=int, device=device),
        to_base=to_base,
        moved=wp.zeros(frames, dtype=int, device=device),
        eye=wp.zeros(2 * frames, dtype=wp.mat44, device=device),
        planes=wp.empty(frames * count * _PLANES * 3 * CLUSTER, dtype=float, device=device),
        spans=wp.empty(frames * count * SIDES * CLUSTER, dtype=int, device=device),
        bounds=wp.array(empty_bounds, dtype=int, device=device),
        lines=wp.empty((frames * (columns + rows), words), dtype=int, device=device),
    )
    launches = [
        record(_set_up, (frames, count), raster, device=device),
        record(_bin, (frames, columns + rows), raster, margin, device=device),
    ]
    return raster, launches
