# mypy: disable-error-code="call-arg"
"""Triangles to the samples of one tile: first which squares each may cover, then one square at a time."""

from toyblocks.kernels import wp
from toyblocks.render.assets.clusters import CLUSTER
from toyblocks.render.raster.kernels.lanes import (
    LANES,
    SIGN_SHIFT,
    WORD_BITS,
    Ints,
    bits_of,
    get,
    get_int,
    has_fast_masked_stores,
    load_int,
    lowest_bit,
    put,
    put_int,
)
from toyblocks.render.raster.kernels.tiles import (
    ALL_SQUARES,
    MET,
    NEARNESS,
    OWNER,
    PIXEL_SAMPLES,
    SAMPLES,
    SIDE,
    SQUARES,
    STARTS,
    TILE,
    UNSHADED_SPARE,
    Scratch,
    clear,
    corner_of,
    sample_index,
    squares_between,
)
from toyblocks.render.raster.kernels.triangles import (
    BOTTOM,
    LEFT,
    NEARNESS_PLANE,
    RIGHT,
    TOP,
    Raster,
    body_bit,
    clusters_in,
    plane_at,
    plane_of,
    span_of,
)

#: Where each sample lies in the tile, if they are placed one by one.
PLACED_X = UNSHADED_SPARE
PLACED_Y = PLACED_X + SAMPLES
_SIGN = -(1 << SIGN_SHIFT)


@wp.struct
class Sampling:
    """Which samples of a tile are drawn."""

    squares: int  # a bit for each
    x: wp.vec4  # where in its pixel each lies
    y: wp.vec4
    is_placed: bool  # then `x` and `y` count from PLACED_X and PLACED_Y
    has_owners: bool  # OWNER is filled in too


@wp.func
def _at(plane: wp.vec3, x: float, y: float) -> float:
    return plane[0] * x + (plane[1] * y + plane[2])


@wp.func
def _plane_in_tile(raster: Raster, cluster: int, lane: int, which: int, x: int, y: int) -> wp.vec3:
    """Counted from the tile's corner, for a triangle whose span starts at that pixel of the tile."""
    plane = plane_of(raster, cluster, lane, which)
    return wp.vec3(plane[0], plane[1], _at(plane, -float(x), -float(y)))


@wp.func
def _at_best(edge: wp.vec3, inset: float) -> wp.vec3:
    """The edge's plane, such that at a square's corner it gives the most that any of the square's samples can have."""
    half = 0.5 * float(SIDE)
    most = _at(edge, half, half) + (half - inset) * (wp.abs(edge[0]) + wp.abs(edge[1]))
    return wp.vec3(edge[0], edge[1], most)


@wp.func
def _outside(a: wp.vec3, b: wp.vec3, c: wp.vec3, x: float, y: float) -> int:
    """Negative at a point that is outside any of three edges."""
    return bits_of(_at(a, x, y)) | bits_of(_at(b, x, y)) | bits_of(_at(c, x, y))


@wp.func
def _squares_outside(a: wp.vec3, b: wp.vec3, c: wp.vec3) -> int:
    squares = int(0)
    for row in range(SIDE):
        for column in range(SIDE):
            outside = _outside(a, b, c, float(SIDE * column), float(SIDE * row)) >> SIGN_SHIFT
            squares |= outside & (1 << (SIDE * row + column))
    return squares


@wp.func
def _meet(raster: Raster, cluster: int, left: int, top: int, wanted: int, scratch: Scratch) -> int:
    """Fill in STARTS and MET for the `wanted` squares. Returns a bit for each triangle that may cover any."""
    inset = raster.inset
    triangles = int(0)
    lane = int(0)
    while lane < CLUSTER:
        x = span_of(raster, cluster, lane, LEFT) - left
        y = span_of(raster, cluster, lane, TOP) - top
        right = span_of(raster, cluster, lane, RIGHT) - left
        bottom = span_of(raster, cluster, lane, BOTTOM) - top
        a = _plane_in_tile(raster, cluster, lane, 0, x, y)
        b = _plane_in_tile(raster, cluster, lane, 1, x, y)
        c = _plane_in_tile(raster, cluster, lane, 2, x, y)
        depth = _plane_in_tile(raster, cluster, lane, NEARNESS_PLANE, x, y)
        put(scratch.work, STARTS + lane, a[2])
        put(scratch.work, STARTS + CLUSTER + lane, b[2])
        put(scratch.work, STARTS + 2 * CLUSTER + lane, c[2])
        put(scratch.work, STARTS + NEARNESS_PLANE * CLUSTER + lane, depth[2])

        missed = _squares_outside(_at_best(a, inset), _at_best(b, inset), _at_best(c, inset))
        squares = wanted & squares_between(x, y, right, bottom) & ~missed
        put_int(scratch.samples, MET + lane, squares)
        triangles |= int(squares != 0) << lane
        lane += 1
    return triangles


@wp.func
def _met_plane(raster: Raster, cluster: int, triangle: int, which: int, scratch: Scratch) -> wp.vec3:
    plane = plane_at(raster, cluster, triangle, which)
    return wp.vec3(plane[0], plane[1], get(scratch.work, STARTS + which * CLUSTER + triangle))


@wp.func
def _keep_nearer(samples: Ints, index: int, nearness: int, tag: int, zero: int, has_owners: bool) -> None:
    before = get_int(samples, NEARNESS + index)
    nearest = wp.max(nearness, before)
    put_int(samples, NEARNESS + index, nearest)
    if has_owners and has_fast_masked_stores():
        if nearness > before:
            put_int(samples, OWNER + index, tag)
    elif has_owners:
        # Unless `zero` hides that this is a choice, the compiler makes it a masked store too.
        wins = (before - nearest) >> (SIGN_SHIFT + zero)
        owner = get_int(samples, OWNER + index)
        put_int(samples, OWNER + index, owner ^ ((tag ^ owner) & wins))


@wp.func
def _draw_square(
    raster: Raster, cluster: int, triangle: int, square: int, sampling: Sampling, scratch: Scratch
) -> None:
    a = _met_plane(raster, cluster, triangle, 0, scratch)
    b = _met_plane(raster, cluster, triangle, 1, scratch)
    c = _met_plane(raster, cluster, triangle, 2, scratch)
    depth = _met_plane(raster, cluster, triangle, NEARNESS_PLANE, scratch)
    tag = load_int(raster.tags, cluster * CLUSTER + triangle)
    zero = tag >> SIGN_SHIFT  # but the compiler doesn't know

    lane = int(0)
    while lane < LANES:
        corner = corner_of(square, lane)
        for sample in range(PIXEL_SAMPLES):
            index = sample_index(square, sample, lane)
            x = corner[0] + sampling.x[sample]
            y = corner[1] + sampling.y[sample]
            if sampling.is_placed:
                x = get(scratch.work, PLACED_X + index) + sampling.x[sample]
                y = get(scratch.work, PLACED_Y + index) + sampling.y[sample]
            nearness = bits_of(_at(depth, x, y)) | (_outside(a, b, c, x, y) & _SIGN)
            _keep_nearer(scratch.samples, index, nearness, tag, zero, sampling.has_owners)
        lane += 1


@wp.func
def _draw_cluster(raster: Raster, cluster: int, left: int, top: int, sampling: Sampling, scratch: Scratch) -> bool:
    """Returns whether it may show. Triangles and their squares share one loop, which mispredicts less than two."""
    triangles = _meet(raster, cluster, left, top, sampling.squares, scratch)
    may_show = triangles != 0
    while triangles != 0:
        triangle = lowest_bit(triangles)
        squares = get_int(scratch.samples, MET + triangle)
        rest = squares & (squares - 1)
        put_int(scratch.samples, MET + triangle, rest)
        triangles &= triangles - int(rest == 0)
        _draw_square(raster, cluster, triangle, lowest_bit(squares), sampling, scratch)
    return may_show


@wp.func
def draw_clusters(
    raster: Raster, column: int, row: int, first: int, end: int, sampling: Sampling, scratch: Scratch
) -> int:
    """Add the clusters `first` to `end` to a tile's samples. Returns the `body_bit` of each body that may show."""
    bodies = int(0)
    for word in range(first // WORD_BITS, (end + WORD_BITS - 1) // WORD_BITS):
        clusters = clusters_in(raster, column, row, word)
        while clusters != 0:
            cluster = WORD_BITS * word + lowest_bit(clusters)
            clusters &= clusters - 1
            if cluster >= first and cluster < end:
                may_show = _draw_cluster(raster, cluster, column * TILE, row * TILE, sampling, scratch)
                bodies |= int(may_show) * body_bit(load_int(raster.bodies, cluster))
    return bodies


@wp.func
def rasterize(raster: Raster, column: int, row: int, sampling: Sampling, scratch: Scratch) -> int:
    """The same for all clusters, from nothing."""
    clear(scratch.samples, NEARNESS, SAMPLES)
    clear(scratch.samples, OWNER, SAMPLES)
    return draw_clusters(raster, column, row, 0, raster.bodies.shape[0], sampling, scratch)


@wp.func
def full_squares(samples: Ints) -> int:
    """A bit for each square in which all samples have been drawn."""
    squares = int(ALL_SQUARES)
    for square in range(SQUARES):
        has_gap = int(0)
        lane = int(0)
        while lane < LANES:
            for sample in range(PIXEL_SAMPLES):
                has_gap |= int(get_int(samples, NEARNESS + sample_index(square, sample, lane)) == 0)
            lane += 1
        squares ^= has_gap << square
    return squares


@wp.func
def squares_in_picture(raster: Raster, column: int, row: int) -> int:
    return squares_between(0, 0, raster.width - 1 - column * TILE, raster.height - 1 - row * TILE)
