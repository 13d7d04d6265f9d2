# mypy: disable-error-code="call-arg"
"""Triangles to the samples of one tile: first which squares each may cover, then one square at a time."""

from toyblocks.kernels import wp
from toyblocks.render.assets.clusters import CLUSTER
from toyblocks.render.raster.kernels.lanes import (
    LANES,
    SIGN_SHIFT,
    WORD_BITS,
    Floats,
    Ints,
    bits_of,
    get,
    get_from,
    get_int,
    has_fast_masked_stores,
    load_int,
    lowest_bit,
    put,
    put_int,
)
from toyblocks.render.raster.kernels.tiles import (
    ALL_SQUARES,
    GRID_ACROSS,
    GRID_DOWN,
    GRID_FIRST,
    MET,
    MOSTS,
    NEARNESS,
    OWNER,
    PIXEL_SAMPLES,
    SAMPLES,
    SIDE,
    SQUARES,
    STARTS,
    STEPS_ACROSS,
    STEPS_DOWN,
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
    PLANES,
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
    first: wp.vec2  # where in its pixel the first lies
    across: wp.vec2  # from that to the second, and from the third to the fourth
    down: wp.vec2  # from the first to the third
    is_placed: bool  # then each lies `first` from its PLACED_X and PLACED_Y
    has_owners: bool  # OWNER is filled in too


@wp.func
def on_grid(squares: int, has_owners: bool) -> Sampling:
    return Sampling(squares, GRID_FIRST, GRID_ACROSS, GRID_DOWN, False, has_owners)


@wp.func
def as_placed(squares: int, offset: wp.vec2, has_owners: bool) -> Sampling:
    return Sampling(squares, offset, wp.vec2(), wp.vec2(), True, has_owners)


@wp.func
def _at(plane: wp.vec3, x: float, y: float) -> float:
    return plane[0] * x + (plane[1] * y + plane[2])


@wp.func
def _plane_in_tile(raster: Raster, cluster: int, lane: int, which: int, x: int, y: int) -> wp.vec3:
    """Counted from the tile's corner, for a triangle whose span starts at that pixel of the tile."""
    plane = plane_of(raster, cluster, lane, which)
    return wp.vec3(plane[0], plane[1], _at(plane, -float(x), -float(y)))


@wp.func
def _most(edge: wp.vec3, side: int, inset: float) -> float:
    """The most that the edge's plane has at any sample of the first `side` by `side` pixels."""
    half = 0.5 * float(side)
    return _at(edge, half, half) + (half - inset) * (wp.abs(edge[0]) + wp.abs(edge[1]))


@wp.func
def _note_plane(plane: wp.vec3, index: int, sampling: Sampling, scratch: Scratch) -> None:
    slope = wp.vec2(plane[0], plane[1])
    put(scratch.work, STARTS + index, _at(plane, sampling.first[0], sampling.first[1]))
    put(scratch.work, STEPS_ACROSS + index, wp.dot(slope, sampling.across))
    put(scratch.work, STEPS_DOWN + index, wp.dot(slope, sampling.down))


@wp.func
def _meet(raster: Raster, cluster: int, left: int, top: int, sampling: Sampling, scratch: Scratch) -> int:
    """Fill in MET by the spans, then STARTS to MOSTS. Returns a bit for each triangle that may be in the tile."""
    triangles = int(0)
    lane = int(0)
    while lane < CLUSTER:
        x = span_of(raster, cluster, lane, LEFT) - left
        y = span_of(raster, cluster, lane, TOP) - top
        right = span_of(raster, cluster, lane, RIGHT) - left
        bottom = span_of(raster, cluster, lane, BOTTOM) - top
        squares = sampling.squares & squares_between(x, y, right, bottom)
        put_int(scratch.samples, MET + lane, squares)
        triangles |= int(squares != 0) << lane
        lane += 1
    if triangles == 0:
        return 0
    missed = int(0)
    lane = int(0)
    while lane < CLUSTER:
        x = span_of(raster, cluster, lane, LEFT) - left
        y = span_of(raster, cluster, lane, TOP) - top
        outside = int(0)
        for which in range(PLANES):
            plane = _plane_in_tile(raster, cluster, lane, which, x, y)
            _note_plane(plane, which * CLUSTER + lane, sampling, scratch)
            if which != NEARNESS_PLANE:
                outside |= bits_of(_most(plane, TILE, raster.inset))
                put(scratch.work, MOSTS + which * CLUSTER + lane, _most(plane, SIDE, raster.inset))
        missed |= int(outside < 0) << lane
        lane += 1
    return triangles & ~missed


@wp.func
def _narrow(raster: Raster, cluster: int, triangle: int, scratch: Scratch) -> bool:
    """Take the squares that lie outside an edge out of a triangle's MET. Returns whether any is left."""
    missed = int(0)
    square = int(0)
    while square < SQUARES:
        corner = corner_of(square, 0)
        outside = int(0)
        for which in range(NEARNESS_PLANE):
            edge = plane_at(raster, cluster, triangle, which)
            edge[2] = get_from(scratch.work, triangle, MOSTS + which * CLUSTER)
            outside |= bits_of(_at(edge, corner[0], corner[1]))
        missed |= int(outside < 0) << square
        square += 1
    squares = get_int(scratch.samples, MET + triangle) & ~missed
    put_int(scratch.samples, MET + triangle, squares)
    return squares != 0


@wp.func
def _noted(work: Floats, first: int, triangle: int) -> wp.vec4:
    """A value for each of the triangle's planes, from STARTS or one of the STEPS."""
    values = wp.vec4()
    for which in range(PLANES):
        values[which] = get_from(work, triangle, first + which * CLUSTER)
    return values


@wp.func
def _keep_nearer(samples: Ints, index: int, values: wp.vec4, tag: int, has_owners: bool) -> None:
    """`values` are those of a triangle's planes at that sample."""
    outside = bits_of(values[0]) | bits_of(values[1]) | bits_of(values[2])
    nearness = bits_of(values[NEARNESS_PLANE]) | (outside & _SIGN)
    before = get_int(samples, NEARNESS + index)
    put_int(samples, NEARNESS + index, wp.max(nearness, before))
    if has_owners and has_fast_masked_stores():
        if nearness > before:
            put_int(samples, OWNER + index, tag)
    elif has_owners:
        # No tag is negative. But unless the owner seems to change, the compiler makes this a masked store too.
        owner = get_int(samples, OWNER + index) | (tag >> SIGN_SHIFT)
        put_int(samples, OWNER + index, wp.where(nearness > before, tag, owner))


@wp.func
def _draw_square(
    raster: Raster, cluster: int, triangle: int, square: int, sampling: Sampling, scratch: Scratch
) -> None:
    per_column = wp.vec4()
    per_row = wp.vec4()
    for which in range(PLANES):
        plane = plane_at(raster, cluster, triangle, which)
        per_column[which] = plane[0]
        per_row[which] = plane[1]
    starts = _noted(scratch.work, STARTS, triangle)
    across = _noted(scratch.work, STEPS_ACROSS, triangle)
    down = _noted(scratch.work, STEPS_DOWN, triangle)
    tag = load_int(raster.tags, cluster * CLUSTER + triangle)

    lane = int(0)
    while lane < LANES:
        if sampling.is_placed:
            for sample in range(PIXEL_SAMPLES):
                index = sample_index(square, sample, lane)
                x = get(scratch.work, PLACED_X + index)
                y = get(scratch.work, PLACED_Y + index)
                _keep_nearer(scratch.samples, index, x * per_column + (y * per_row + starts), tag, sampling.has_owners)
        else:
            corner = corner_of(square, lane)
            first = corner[0] * per_column + (corner[1] * per_row + starts)
            second = first + across
            _keep_nearer(scratch.samples, sample_index(square, 0, lane), first, tag, sampling.has_owners)
            _keep_nearer(scratch.samples, sample_index(square, 1, lane), second, tag, sampling.has_owners)
            _keep_nearer(scratch.samples, sample_index(square, 2, lane), first + down, tag, sampling.has_owners)
            _keep_nearer(scratch.samples, sample_index(square, 3, lane), second + down, tag, sampling.has_owners)
        lane += 1


@wp.func
def _draw_cluster(raster: Raster, cluster: int, left: int, top: int, sampling: Sampling, scratch: Scratch) -> bool:
    """Returns whether it may show. Triangles and their squares share one loop, which mispredicts less than two."""
    triangles = _meet(raster, cluster, left, top, sampling, scratch)
    unnarrowed = int(triangles)
    while unnarrowed != 0:
        triangle = lowest_bit(unnarrowed)
        unnarrowed &= unnarrowed - 1
        triangles ^= int(not _narrow(raster, cluster, triangle, scratch)) << triangle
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
