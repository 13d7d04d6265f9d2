"""Triangles to samples, in homogeneous coordinates (Olano and Greer, 1997): nothing is clipped, however near.

Triangles come in clusters of CLUSTER that move with one body. Each row and each column of tiles has a bit for every
cluster, and a tile draws those that have both bits set.
"""

from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.render.assets.geometry import CLUSTER, Clusters
from toyblocks.render.raster.kernels.lanes import (
    MODULE_OPTIONS,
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
)
from toyblocks.render.raster.kernels.tiles import (
    NEARNESS,
    OWNER,
    ROW_END,
    ROW_FIRST,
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


@wp.struct
class Raster:
    """C clusters as one camera sees them. From `to_base` on, each array has a part of this shape for each frame."""

    frames: int  # in one launch
    width: int
    height: int
    columns: int  # of tiles
    rows: int
    corners: Floats  # (C, 3 corners, xyz, CLUSTER) in the body's frame
    tags: Ints  # (C, CLUSTER)
    bodies: Ints  # (C,)
    to_base: wp.array[wp.mat44]  # each body's
    moved: Ints  # (1,) `body_bit` of each body that has moved in the picture since the last frame
    eye: wp.array[wp.mat44]  # (2,) from the base's frame to (u z, v z, z, 1), and back
    planes: Floats  # (C, 4, 3, CLUSTER): each corner's weight over depth, then 1 / depth, as a u + b v + c
    spans: Ints  # (C, 4, CLUSTER): left, top, right, bottom pixel; u and v above count from the left and top
    bounds: Ints  # (4, C) the same around each cluster
    lines: wp.array2d[int]  # (columns + rows, C / 32) the clusters that reach each column, then each row


@wp.func
def frame_of(rasters: Raster, frame: int) -> Raster:
    """With that frame's parts alone."""
    frames = rasters.frames
    return Raster(  # type: ignore[call-arg]
        frames,
        rasters.width,
        rasters.height,
        rasters.columns,
        rasters.rows,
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
    return 1 << wp.min(body, 30)


@wp.func
def _corner(raster: Raster, matrix: wp.mat44, index: int) -> wp.vec3:
    x, y, z = get(raster.corners, index), get(raster.corners, index + CLUSTER), get(raster.corners, index + 2 * CLUSTER)
    return wp.transform_point(matrix, wp.vec3(x, y, z))


@wp.func
def _span(along: wp.vec3, depths: wp.vec3, size: int) -> wp.vec2i:
    """The first and last pixel on one axis whose samples a triangle can cover."""
    limit = float(size)
    crossing = wp.min(depths) < 1.0e-4
    pixels = wp.cw_div(along, wp.max(depths, wp.vec3(1.0e-4)))
    low = wp.where(crossing, 0.0, wp.clamp(wp.min(pixels) + 0.12, 0.0, limit))
    high = wp.where(crossing, limit, wp.clamp(wp.max(pixels) + 0.88, 0.0, limit))
    outside = int(wp.max(along) < 0.0) | int(wp.min(along - limit * depths) > 0.0)
    return wp.vec2i(int(low), wp.where(outside != 0, -1, int(high) - 1))


@wp.func
def _put_plane(raster: Raster, index: int, plane: wp.vec3, overlap: float) -> None:
    put(raster.planes, index, plane[0])
    put(raster.planes, index + CLUSTER, plane[1])
    put(raster.planes, index + 2 * CLUSTER, plane[2] + overlap * (wp.abs(plane[0]) + wp.abs(plane[1])))


@wp.func
def plane_of(raster: Raster, cluster: int, lane: int, which: int) -> wp.vec3:
    index = (12 * cluster + 3 * which) * CLUSTER + lane
    return wp.vec3(
        get(raster.planes, index), get(raster.planes, index + CLUSTER), get(raster.planes, index + 2 * CLUSTER)
    )


@wp.func
def span_of(raster: Raster, cluster: int, lane: int, side: int) -> int:
    return get_int(raster.spans, (4 * cluster + side) * CLUSTER + lane)


@wp.kernel
def _set_up(rasters: Raster) -> None:
    frame, cluster = wp.tid()
    raster = frame_of(rasters, frame)
    body = raster.bodies[cluster]
    if raster.moved[0] & body_bit(body) == 0:
        return
    matrix = raster.eye[0] * raster.to_base[body]
    left, top, right, bottom = int(NOWHERE), int(NOWHERE), int(-1), int(-1)
    lane = int(0)
    while lane < CLUSTER:
        a = _corner(raster, matrix, 9 * cluster * CLUSTER + lane)
        b = _corner(raster, matrix, (9 * cluster + 3) * CLUSTER + lane)
        c = _corner(raster, matrix, (9 * cluster + 6) * CLUSTER + lane)
        depths = wp.vec3(a[2], b[2], c[2])
        across = _span(wp.vec3(a[0], b[0], c[0]), depths, raster.width)
        down = _span(wp.vec3(a[1], b[1], c[1]), depths, raster.height)
        # Counting from the triangle's own corner keeps the products small, and so exact enough.
        origin = wp.vec3(float(across[0]), float(down[0]), 0.0)
        p, q, r = a - a[2] * origin, b - b[2] * origin, c - c[2] * origin
        normal = wp.cross(q - p, r - p)
        volume = wp.dot(normal, p)
        # A triangle seen edge on, thinner than the overlap, has no depth to speak of.
        thinnest = 4.0 * OVERLAP * wp.min(depths) * wp.min(depths) * (wp.abs(p[0] - q[0]) + wp.abs(p[1] - q[1]))
        seen = (
            int(volume < -wp.where(wp.min(depths) > 0.0, thinnest, 0.0) - 1.0e-12)
            & int(across[0] <= across[1])
            & int(down[0] <= down[1])
            & int(wp.max(depths) > 0.0)
        )
        scale = 1.0 / wp.min(volume, -1.0e-12)
        first = 12 * cluster * CLUSTER + lane
        _put_plane(raster, first, wp.cross(q, r - q) * scale, OVERLAP)
        _put_plane(raster, first + 3 * CLUSTER, wp.cross(r, p - r) * scale, OVERLAP)
        _put_plane(raster, first + 6 * CLUSTER, wp.cross(p, q - p) * scale, OVERLAP)
        _put_plane(raster, first + 9 * CLUSTER, normal * scale, 0.0)
        low = wp.vec2i(wp.where(seen != 0, across[0], NOWHERE), wp.where(seen != 0, down[0], NOWHERE))
        high = wp.vec2i(wp.where(seen != 0, across[1], -1), wp.where(seen != 0, down[1], -1))
        for axis in range(2):
            put_int(raster.spans, (4 * cluster + axis) * CLUSTER + lane, low[axis])
            put_int(raster.spans, (4 * cluster + axis + 2) * CLUSTER + lane, high[axis])
        left, top, right, bottom = (
            wp.min(left, low[0]),
            wp.min(top, low[1]),
            wp.max(right, high[0]),
            wp.max(bottom, high[1]),
        )
        lane += 1
    around = wp.vec4i(left, top, right, bottom)
    for side in range(4):
        raster.bounds[side * 32 * raster.lines.shape[1] + cluster] = around[side]


@wp.kernel
def _bin(rasters: Raster, margin: int) -> None:
    frame, line = wp.tid()
    raster = frame_of(rasters, frame)
    axis = int(line >= raster.columns)
    step = wp.where(axis == 0, TILE_WIDTH, TILE_HEIGHT)
    start, words = (line - axis * raster.columns) * step, raster.lines.shape[1]
    for word in range(words):
        bits, lane = int(0), int(0)
        while lane < 32:
            low = get_int(raster.bounds, 32 * (axis * words + word) + lane)
            high = get_int(raster.bounds, 32 * ((axis + 2) * words + word) + lane)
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
            found |= body_bit(get_int(raster.bodies, 32 * word + lowest_bit(clusters)))
            clusters &= clusters - 1
    return found


@wp.func
def _moved_to(plane: wp.vec3, x: float, y: float) -> wp.vec3:
    return wp.vec3(plane[0], plane[1], plane[2] + plane[0] * x + plane[1] * y)


@wp.func
def _at(plane: wp.vec3, x: float, y: float) -> float:
    return plane[0] * x + (plane[1] * y + plane[2])


@wp.func
def _inside(edge: wp.vec3, row: float, span: wp.vec2) -> wp.vec2:
    """The part of a span of u that is inside the edge at some sample's height in that row."""
    best = edge[2] + edge[1] * (row + 0.5) + 0.38 * wp.abs(edge[1])
    crossing = -best * (wp.sign(edge[0]) / wp.max(wp.abs(edge[0]), 1.0e-12))
    opens = float(edge[0] >= 0.0) * 1.0e18
    return wp.vec2(wp.max(span[0], wp.min(crossing, opens)), wp.min(span[1], wp.max(crossing, 2.0 * opens - 1.0e18)))


@wp.func
def _draw_triangle(raster: Raster, cluster: int, lane: int, left: int, top: int, work: Floats, samples: Ints) -> None:
    x, y = span_of(raster, cluster, lane, 0) - left, span_of(raster, cluster, lane, 1) - top
    a = _moved_to(plane_of(raster, cluster, lane, 0), -float(x), -float(y))
    b = _moved_to(plane_of(raster, cluster, lane, 1), -float(x), -float(y))
    c = _moved_to(plane_of(raster, cluster, lane, 2), -float(x), -float(y))
    depth = _moved_to(plane_of(raster, cluster, lane, 3), -float(x), -float(y))
    tag = get_int(raster.tags, cluster * CLUSTER + lane)
    # Always zero. Unless it is hidden from the compiler, that unrolls the loop over rows instead of vectorizing it, and
    # picks the owner with a masked store, which is slow on AMD's processors.
    zero = tag >> 31
    widest = wp.vec2(float(wp.max(x, 0)), float(wp.min(span_of(raster, cluster, lane, 2) - left, TILE_WIDTH - 1)) + 0.9)
    row = int(0)
    while row < TILE_HEIGHT * (1 + zero):
        span = _inside(a, float(row), _inside(b, float(row), _inside(c, float(row), widest)))
        put_int(samples, ROW_FIRST + row, int(wp.min(0.5 * span[0] + 0.06, float(TILE_WIDTH))))
        put_int(samples, ROW_END + row, int(wp.max(0.5 * span[1] + 0.94, 0.0)))
        row += 1
    row, last_row = wp.max(y, 0), wp.min(span_of(raster, cluster, lane, 3) - top, TILE_HEIGHT - 1)
    while row <= last_row:
        first_pair = get_int(samples, ROW_FIRST + row)
        step, count = int(0), 8 * (get_int(samples, ROW_END + row) - first_pair)
        while step < count:
            index = 4 * TILE_WIDTH * row + 8 * first_pair + step
            u, v = get(work, SAMPLE_X + index), get(work, SAMPLE_Y + index)
            outside = (bits_of(_at(a, u, v)) | bits_of(_at(b, u, v)) | bits_of(_at(c, u, v))) >> 31
            before, owner = get_int(samples, NEARNESS + index), get_int(samples, OWNER + index)
            nearness = wp.max(bits_of(_at(depth, u, v)) | outside, before)
            put_int(samples, OWNER + index, owner + ((tag - owner) & ((before - nearness) >> (31 + zero))))
            put_int(samples, NEARNESS + index, nearness)
            step += 1
        row += 1


@wp.func
def rasterize(raster: Raster, column: int, row: int, work: Floats, samples: Ints) -> None:
    """Fill in NEARNESS and OWNER for one tile."""
    index = int(0)
    while index < 2 * SAMPLES:
        put_int(samples, index, 0)
        index += 1
    left, top = column * TILE_WIDTH, row * TILE_HEIGHT
    for word in range(raster.lines.shape[1]):
        clusters = _clusters_in(raster, column, row, word)
        while clusters != 0:
            cluster = 32 * word + lowest_bit(clusters)
            clusters &= clusters - 1
            triangles, lane = int(0), int(0)
            while lane < CLUSTER:
                starts = int(span_of(raster, cluster, lane, 0) < left + TILE_WIDTH) & int(
                    span_of(raster, cluster, lane, 1) < top + TILE_HEIGHT
                )
                ends = int(span_of(raster, cluster, lane, 2) >= left) & int(span_of(raster, cluster, lane, 3) >= top)
                triangles |= (starts & ends) << lane
                lane += 1
            while triangles != 0:
                _draw_triangle(raster, cluster, lowest_bit(triangles), left, top, work, samples)
                triangles &= triangles - 1


def make_raster(
    clusters: Clusters, size: tuple[int, int], to_base: Any, frames: int, margin: int = 0
) -> tuple[Any, list[Any]]:
    """A raster, and the launches that update it. Tiles also list the clusters within `margin` pixels of them."""
    device, count = to_base.device, len(clusters.bodies)
    raster, words = Raster(), -(-count // 32)
    raster.frames = frames
    (raster.width, raster.height), (raster.columns, raster.rows) = size, tile_counts(size)
    raster.corners = wp.array(clusters.corners.transpose(0, 2, 3, 1).ravel(), dtype=float, device=device)
    raster.tags = wp.array(clusters.tags.ravel(), dtype=int, device=device)
    raster.bodies, raster.to_base = wp.array(clusters.bodies, dtype=int, device=device), to_base
    raster.moved, raster.eye = (
        wp.zeros(frames, dtype=int, device=device),
        wp.zeros(2 * frames, dtype=wp.mat44, device=device),
    )
    raster.planes = wp.empty(frames * 12 * count * CLUSTER, dtype=float, device=device)
    raster.spans = wp.empty(frames * 4 * count * CLUSTER, dtype=int, device=device)
    raster.bounds = wp.array(np.repeat([NOWHERE, -1] * frames, 2 * 32 * words), dtype=int, device=device)
    raster.lines = wp.empty((frames * (raster.columns + raster.rows), words), dtype=int, device=device)
    lines = raster.columns + raster.rows
    return raster, [
        record(_set_up, (frames, count), raster, device=device),
        record(_bin, (frames, lines), raster, margin, device=device),
    ]
