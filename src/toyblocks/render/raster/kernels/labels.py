# mypy: disable-error-code="call-arg"
"""Exact depth and instances, on the ray through each pixel's centre.

A robot's meshes gape a little at its joints and covers. A ray that slips through such a slit, with the robot less than
half a pixel away on both sides, counts as the robot's: a lone pixel of the table inside an arm is of use to nobody.
"""

from toyblocks.kernels import wp
from toyblocks.render import shots
from toyblocks.render.assets.clusters import (
    BACKDROP_GROUP,
    FIRST_BLOCK_GROUP,
    FIRST_REGION_GROUP,
    GROUP_SHIFT,
    ROBOT_GROUP,
)
from toyblocks.render.raster.kernels.lanes import (
    LANES,
    Floats,
    Ints,
    from_bits,
    get,
    get_int,
    load,
    load_int,
    put,
    store,
    store_int,
)
from toyblocks.render.raster.kernels.raster import PLACED_X, PLACED_Y, as_placed, draw_clusters, rasterize
from toyblocks.render.raster.kernels.sensor import Lens, Sensor, distorts
from toyblocks.render.raster.kernels.tiles import (
    ALL_SQUARES,
    NEARNESS,
    OWNER,
    PIXEL_SAMPLES,
    SAMPLES,
    SQUARES,
    TILE,
    Scratch,
    clear,
    copy,
    corner_of,
    lane_at,
    place_of,
    sample_index,
    square_at,
)
from toyblocks.render.raster.kernels.triangles import Raster

NO_PIXEL = -1
BESIDE = wp.mat22(0.375, 0.125, -0.125, 0.375)  # pixels from a ray to the sides of a slit, in two directions

#: For each sample, what its ray has found.
_FOUND_NEARNESS = PLACED_Y + SAMPLES
_FOUND_INSTANCE = _FOUND_NEARNESS + SAMPLES


@wp.struct
class Labels:
    """Each has a picture for each frame."""

    depth: Floats  # m
    mask: Ints


@wp.struct
class Probes:
    """For each frame, one pixel of the mask."""

    pixels: Ints  # its index in the picture, or NO_PIXEL
    instances_out: Ints


@wp.func
def _instance(samples: Ints, index: int) -> int:
    group = get_int(samples, OWNER + index) >> GROUP_SHIFT
    if group >= FIRST_BLOCK_GROUP:
        return shots.FIRST_BLOCK + group - FIRST_BLOCK_GROUP
    if group >= FIRST_REGION_GROUP:
        return shots.FIRST_REGION + group - FIRST_REGION_GROUP
    if group == ROBOT_GROUP:
        return shots.ROBOT
    return wp.where(group == BACKDROP_GROUP, shots.BACKDROP, shots.TABLE)


@wp.func
def _keep_found(scratch: Scratch) -> int:
    """Returns a bit for each square in which a ray has found the robot."""
    with_robot = int(0)
    for square in range(SQUARES):
        index = sample_index(square, 0, 0)
        while index < sample_index(square + 1, 0, 0):
            instance = _instance(scratch.samples, index)
            put(scratch.work, _FOUND_NEARNESS + index, from_bits(get_int(scratch.samples, NEARNESS + index)))
            put(scratch.work, _FOUND_INSTANCE + index, float(instance))
            with_robot |= int(instance == shots.ROBOT) << square
            index += 1
    return with_robot


@wp.func
def _close_slits(scratch: Scratch) -> None:
    """NEARNESS holds the robot's on one side of each ray, and OWNER that on the other."""
    work = scratch.work
    index = int(0)
    while index < SAMPLES:
        further = from_bits(wp.min(get_int(scratch.samples, NEARNESS + index), get_int(scratch.samples, OWNER + index)))
        is_in_front = further > get(work, _FOUND_NEARNESS + index)
        if is_in_front and get(work, _FOUND_INSTANCE + index) != float(shots.ROBOT):
            put(work, _FOUND_NEARNESS + index, further)
            put(work, _FOUND_INSTANCE + index, float(shots.ROBOT))
        index += 1


@wp.func(inline=False)
def _trace(raster: Raster, column: int, row: int, squares: int, scratch: Scratch) -> None:
    """Fill in what the placed rays of these squares find."""
    rasterize(raster, column, row, as_placed(squares, wp.vec2(), True), scratch)
    with_robot = _keep_found(scratch)
    side = int(0)
    while with_robot != 0 and side < 4:
        offset = BESIDE[side // 2] * wp.where(side % 2 == 0, 1.0, -1.0)
        copy(scratch.samples, NEARNESS, OWNER, SAMPLES)
        clear(scratch.samples, NEARNESS, SAMPLES)
        draw_clusters(raster, column, row, 0, raster.robot_clusters, as_placed(with_robot, offset, False), scratch)
        if side % 2 == 1:
            _close_slits(scratch)
        side += 1


@wp.func
def _label(work: Floats, index: int, pixel: int, labels_out: Labels) -> None:
    nearness = get(work, _FOUND_NEARNESS + index)
    store(labels_out.depth, pixel, wp.where(nearness > 0.0, 1.0 / wp.max(nearness, 1.0e-6), 0.0))
    store_int(labels_out.mask, pixel, int(get(work, _FOUND_INSTANCE + index)))


@wp.func
def _place_at_centres(work: Floats) -> None:
    index = int(0)
    while index < SAMPLES:
        corner = corner_of(index // (PIXEL_SAMPLES * LANES), index % LANES)
        put(work, PLACED_X + index, corner[0] + 0.5)
        put(work, PLACED_Y + index, corner[1] + 0.5)
        index += 1


@wp.func
def _place(work: Floats, index: int, x: float, y: float, column: int, row: int) -> None:
    """Move a sample of that tile to a point of the canvas."""
    put(work, PLACED_X + index, x - float(column * TILE))
    put(work, PLACED_Y + index, y - float(row * TILE))


@wp.func
def _label_centres(raster: Raster, column: int, row: int, first: int, scratch: Scratch, labels_out: Labels) -> None:
    _trace(raster, column, row, ALL_SQUARES, scratch)
    for square in range(SQUARES):
        for lane in range(LANES):
            place = place_of(square, lane) + TILE * wp.vec2i(column, row)
            if place[0] < raster.width and place[1] < raster.height:
                pixel = first + place[1] * raster.width + place[0]
                _label(scratch.work, sample_index(square, 0, lane), pixel, labels_out)


@wp.func
def _label_through_lens(
    raster: Raster, lens: Lens, column: int, row: int, first: int, scratch: Scratch, labels_out: Labels
) -> None:
    """Samples are moved onto the pixels' own rays, so nothing is interpolated."""
    tile = row * raster.columns + column
    start = lens.tile_starts[tile]
    end = lens.tile_starts[tile + 1]
    if start == end:
        return
    for entry in range(start, end):
        pixel = lens.by_tile[entry]
        _place(scratch.work, lens.samples[entry], lens.x[pixel], lens.y[pixel], column, row)
    _trace(raster, column, row, ALL_SQUARES, scratch)
    for entry in range(start, end):
        _label(scratch.work, lens.samples[entry], first + lens.by_tile[entry], labels_out)


@wp.func
def label_tile(
    raster: Raster, sensor: Sensor, frame: int, column: int, row: int, scratch: Scratch, labels_out: Labels
) -> None:
    """The pixels of a frame's picture whose rays go through one tile of its canvas."""
    first = frame * sensor.width * sensor.height
    _place_at_centres(scratch.work)
    if distorts(sensor.lens):
        _label_through_lens(raster, sensor.lens, column, row, first, scratch, labels_out)
    else:
        _label_centres(raster, column, row, first, scratch, labels_out)


@wp.func(inline=False)
def probe(raster: Raster, sensor: Sensor, frame: int, scratch: Scratch, probes: Probes) -> None:
    """What `label_tile` would put at the frame's probed pixel."""
    pixel = load_int(probes.pixels, frame)
    store_int(probes.instances_out, frame, shots.BACKDROP)
    if pixel == NO_PIXEL:
        return
    x = float(pixel % sensor.width) + 0.5
    y = float(pixel // sensor.width) + 0.5
    if distorts(sensor.lens):
        x = load(sensor.lens.x, pixel)
        y = load(sensor.lens.y, pixel)
    if x < 0.0:
        return
    column = int(x) // TILE
    row = int(y) // TILE
    square = square_at(int(x) % TILE, int(y) % TILE)
    index = sample_index(square, 0, lane_at(int(x), int(y)))
    _place_at_centres(scratch.work)
    _place(scratch.work, index, x, y, column, row)
    _trace(raster, column, row, 1 << square, scratch)
    store_int(probes.instances_out, frame, int(get(scratch.work, _FOUND_INSTANCE + index)))
