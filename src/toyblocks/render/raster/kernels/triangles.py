# mypy: disable-error-code="call-arg"
"""Triangles as a camera sees them, in homogeneous coordinates (Olano and Greer, 1997): none is clipped, however near.

Triangles come in clusters of CLUSTER that move with one body. Each row and each column of tiles has a bit for every
cluster, and a tile draws those that have both bits set.
"""

import numpy as np

from toyblocks.kernels import wp
from toyblocks.render.assets.clusters import CLUSTER
from toyblocks.render.raster.kernels.lanes import (
    WORD_BITS,
    Floats,
    Ints,
    load4,
    load_from,
    load_int,
    load_int_from,
    part,
    store_from,
    store_int,
    store_int_from,
)
from toyblocks.render.raster.kernels.tiles import TILE

OVERLAP = 1 / 2048  # pixels by which triangles grow, so that rounding leaves no sample between two
NOWHERE = 1 << 20  # the lower bound of an empty range of pixels
NEAREST = 1.0e-4  # m from the camera's plane: a corner that is nearer has no pixel to speak of
LAST_BIT = 30  # all bodies from this one on share a bit, so there can be any number of them
EVERYTHING = -1  # as `moved`: the camera itself has, or nothing is drawn yet

#: The sides of a span of pixels. Each includes its own pixel.
LEFT, TOP, RIGHT, BOTTOM = range(4)
SIDES = 4
#: A triangle has a plane for each corner's weight, then this one.
NEARNESS_PLANE = 3
PLANES = 4


@wp.struct
class Raster:
    """C clusters as one camera sees them in a batch of frames.

    From `to_base` on, each array has a part of this shape for each frame. From `planes` on it has one for each slot:
    frames that are drawn in turn share one.
    """

    frames: int
    slots: int
    width: int
    height: int
    columns: int  # of tiles
    rows: int
    words: int  # that hold a bit for each cluster
    robot_clusters: int  # how many are the robot's: they come first
    inset: float  # pixels: no sample lies nearer its pixel's border
    margin: int  # pixels around a tile within which it lists a cluster too
    corners: Floats  # (C, 3 corners, xyz, CLUSTER) in the body's frame
    spheres: wp.array[wp.vec4]  # (C,) the centre and radius of one around each cluster
    tags: Ints  # (C, CLUSTER)
    bodies: Ints  # (C,)
    to_base: wp.array[wp.mat44]  # each body's
    moved: Ints  # (1,) `body_bit` of each body that has moved in the picture since the slot's last frame
    eye: wp.array[wp.mat44]  # (2,) from the base's frame to (u z, v z, z, 1), and back
    planes: Floats  # (C, 4, 3, CLUSTER): each corner's weight over depth, then 1 / depth, as a u + b v + c
    spans: Ints  # (C, SIDES, CLUSTER); u and v above count from the left and top
    bounds: Ints  # (SIDES, C) the same around each cluster, with C filled up to whole words
    lines: Ints  # (columns + rows + 1, words) the clusters that reach each column, each row, and that have moved


@wp.func
def raster_at(rasters: Raster, frame: int) -> Raster:
    """With that frame's parts alone."""
    raster = rasters
    raster.to_base = part(rasters.to_base, frame, rasters.frames)
    raster.moved = part(rasters.moved, frame, rasters.frames)
    raster.eye = part(rasters.eye, frame, rasters.frames)
    raster.planes = part(rasters.planes, frame, rasters.slots)
    raster.spans = part(rasters.spans, frame, rasters.slots)
    raster.bounds = part(rasters.bounds, frame, rasters.slots)
    raster.lines = part(rasters.lines, frame, rasters.slots)
    return raster


@wp.func
def body_bit(body: int) -> int:
    return 1 << wp.min(body, LAST_BIT)


def body_bits(bodies: np.ndarray) -> np.ndarray:
    """`body_bit` on the host."""
    return 1 << np.minimum(bodies, LAST_BIT)


@wp.func
def _triple(values: Floats, start: int, which: int, lane: int) -> wp.vec3:
    """From a cluster's stretch (triples, 3, CLUSTER) of an array."""
    triple = wp.vec3()
    for axis in range(3):
        triple[axis] = load_from(values, start, (3 * which + axis) * CLUSTER + lane)
    return triple


@wp.func
def _corner_of(raster: Raster, cluster: int, lane: int, which: int) -> wp.vec3:
    return _triple(raster.corners, 3 * 3 * CLUSTER * cluster, which, lane)


@wp.func
def plane_of(raster: Raster, cluster: int, lane: int, which: int) -> wp.vec3:
    return _triple(raster.planes, PLANES * 3 * CLUSTER * cluster, which, lane)


@wp.func
def plane_at(raster: Raster, cluster: int, lane: int, which: int) -> wp.vec3:
    """The same outside a loop over lanes: all of a triangle's values are at fixed offsets from one address."""
    return _triple(raster.planes, PLANES * 3 * CLUSTER * cluster + lane, which, 0)


@wp.func
def _put_plane(raster: Raster, cluster: int, lane: int, which: int, plane: wp.vec3, overlap: float) -> None:
    grown = wp.vec3(plane[0], plane[1], plane[2] + overlap * (wp.abs(plane[0]) + wp.abs(plane[1])))
    for axis in range(3):
        store_from(raster.planes, PLANES * 3 * CLUSTER * cluster, (3 * which + axis) * CLUSTER + lane, grown[axis])


@wp.func
def span_of(raster: Raster, cluster: int, lane: int, side: int) -> int:
    return load_int_from(raster.spans, SIDES * CLUSTER * cluster, side * CLUSTER + lane)


@wp.func
def _span(along: wp.vec3, depths: wp.vec3, size: int, inset: float) -> wp.vec2i:
    """The first and last pixel on one axis whose samples a triangle can cover."""
    limit = float(size)
    low = float(limit)
    high = float(0.0)
    for corner in range(3):
        is_ahead = depths[corner] >= NEAREST
        pixel = wp.clamp(along[corner] / wp.max(depths[corner], NEAREST), 0.0, limit)
        low = wp.min(low, wp.where(is_ahead, pixel, limit))
        high = wp.max(high, wp.where(is_ahead, pixel, 0.0))
    # A corner that is not ahead of the camera draws the triangle out to the border on its own side (Blinn, 1996).
    reaches_first = int(0)
    reaches_last = int(0)
    for corner in range(3):
        is_behind = int(depths[corner] < NEAREST)
        reaches_first |= is_behind & int(along[corner] < low * depths[corner])
        reaches_last |= is_behind & int(along[corner] > high * depths[corner])
    low = wp.where(reaches_first != 0, 0.0, low + inset)
    high = wp.where(reaches_last != 0, limit, high + (1.0 - inset))
    outside = int(wp.max(along) < 0.0) | int(wp.min(along - limit * depths) > 0.0)
    return wp.vec2i(int(low), wp.where(outside != 0, -1, int(high) - 1))


@wp.func
def _set_up_triangle(raster: Raster, matrix: wp.mat44, cluster: int, lane: int) -> wp.vec4i:
    """Fill in the triangle's planes, and return its span. It is empty if the triangle faces away."""
    a = wp.transform_point(matrix, _corner_of(raster, cluster, lane, 0))
    b = wp.transform_point(matrix, _corner_of(raster, cluster, lane, 1))
    c = wp.transform_point(matrix, _corner_of(raster, cluster, lane, 2))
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


@wp.func
def _is_beyond(side: wp.vec4, sphere: wp.vec4) -> bool:
    """Whether the sphere lies wholly where a plane is negative."""
    normal = wp.vec3(side[0], side[1], side[2])
    height = wp.dot(normal, wp.vec3(sphere[0], sphere[1], sphere[2])) + side[3]
    return height * wp.abs(height) < -sphere[3] * sphere[3] * wp.dot(normal, normal)


@wp.func
def _is_out_of_view(raster: Raster, matrix: wp.mat44, sphere: wp.vec4) -> bool:
    right = float(raster.width) * matrix[2] - matrix[0]
    bottom = float(raster.height) * matrix[2] - matrix[1]
    is_beside = _is_beyond(matrix[0], sphere) or _is_beyond(right, sphere)
    return _is_beyond(matrix[1], sphere) or _is_beyond(bottom, sphere) or is_beside


@wp.func
def has_moved(raster: Raster, cluster: int, moved: int) -> bool:
    return moved & body_bit(load_int(raster.bodies, cluster)) != 0


@wp.func
def set_up_cluster(raster: Raster, cluster: int) -> int:
    """Fill in its `planes`, `spans` and `bounds`. Returns a bit for each of its triangles that may be seen."""
    matrix = raster.eye[0] * raster.to_base[load_int(raster.bodies, cluster)]
    left = int(NOWHERE)
    top = int(NOWHERE)
    right = int(-1)
    bottom = int(-1)
    seen = int(0)
    if not _is_out_of_view(raster, matrix, load4(raster.spheres, cluster)):
        lane = int(0)
        while lane < CLUSTER:
            span = _set_up_triangle(raster, matrix, cluster, lane)
            for side in range(SIDES):
                store_int_from(raster.spans, SIDES * CLUSTER * cluster, side * CLUSTER + lane, span[side])
            left = wp.min(left, span[LEFT])
            top = wp.min(top, span[TOP])
            right = wp.max(right, span[RIGHT])
            bottom = wp.max(bottom, span[BOTTOM])
            seen |= int(span[RIGHT] >= 0) << lane
            lane += 1
    around = wp.vec4i(left, top, right, bottom)
    for side in range(SIDES):
        store_int(raster.bounds, side * WORD_BITS * raster.words + cluster, around[side])
    return seen


@wp.func
def line_count(raster: Raster) -> int:
    return raster.columns + raster.rows + 1


@wp.func
def _list_moved(raster: Raster) -> None:
    moved = load_int(raster.moved, 0)
    for word in range(raster.words):
        bits = int(0)
        lane = int(0)
        while lane < wp.min(WORD_BITS, raster.bodies.shape[0] - WORD_BITS * word):
            bits |= int(has_moved(raster, WORD_BITS * word + lane, moved)) << lane
            lane += 1
        store_int(raster.lines, (line_count(raster) - 1) * raster.words + word, bits)


@wp.func
def list_line(raster: Raster, line: int) -> None:
    """Fill in one of `lines`."""
    if line == line_count(raster) - 1:
        _list_moved(raster)
        return
    is_row = int(line >= raster.columns)
    start = (line - is_row * raster.columns) * TILE
    words = raster.words
    for word in range(words):
        bits = int(0)
        lane = int(0)
        while lane < WORD_BITS:
            low = load_int(raster.bounds, WORD_BITS * ((LEFT + is_row) * words + word) + lane)
            high = load_int(raster.bounds, WORD_BITS * ((RIGHT + is_row) * words + word) + lane)
            bits |= (int(low < start + TILE + raster.margin) & int(high >= start - raster.margin)) << lane
            lane += 1
        store_int(raster.lines, line * words + word, bits)


@wp.func
def clusters_in(raster: Raster, column: int, row: int, word: int) -> int:
    """One word of the bits of the clusters that may show in a tile."""
    in_column = load_int(raster.lines, column * raster.words + word)
    return in_column & load_int(raster.lines, (raster.columns + row) * raster.words + word)


@wp.func
def shows_movement(raster: Raster, column: int, row: int) -> bool:
    """Whether a cluster that has moved may show in a tile."""
    moved_line = (line_count(raster) - 1) * raster.words
    for word in range(raster.words):
        if clusters_in(raster, column, row, word) & load_int(raster.lines, moved_line + word) != 0:
            return True
    return False


@wp.func
def shows_any_from(raster: Raster, column: int, row: int, first: int) -> bool:
    """Whether any cluster from `first` on may show in a tile."""
    for word in range(first // WORD_BITS, raster.words):
        if clusters_in(raster, column, row, word) >> wp.max(first - WORD_BITS * word, 0) != 0:
            return True
    return False
