# mypy: disable-error-code="call-arg"
"""Exact depth and instances, on the ray through each pixel's centre."""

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
    get_int,
    load,
    load_int,
    put,
    store,
    store_int,
)
from toyblocks.render.raster.kernels.raster import PLACED_X, PLACED_Y, Sampling, rasterize
from toyblocks.render.raster.kernels.sensor import Lens, Sensor, distorts
from toyblocks.render.raster.kernels.tiles import (
    ALL_SQUARES,
    NEARNESS,
    OWNER,
    PIXEL_SAMPLES,
    SQUARES,
    TILE,
    Scratch,
    lane_at,
    place_of,
    sample_index,
    square_at,
)
from toyblocks.render.raster.kernels.triangles import Raster

NO_PIXEL = -1
_CENTRE = wp.vec4(0.5)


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
def _label(samples: Ints, index: int, pixel: int, labels_out: Labels) -> None:
    nearness = from_bits(get_int(samples, NEARNESS + index))
    store(labels_out.depth, pixel, wp.where(nearness > 0.0, 1.0 / wp.max(nearness, 1.0e-6), 0.0))
    store_int(labels_out.mask, pixel, _instance(samples, index))


@wp.func
def _place(work: Floats, index: int, x: float, y: float, column: int, row: int) -> None:
    """Move a sample of that tile to a point of the canvas."""
    put(work, PLACED_X + index, x - float(column * TILE))
    put(work, PLACED_Y + index, y - float(row * TILE))


@wp.func
def _label_centres(raster: Raster, column: int, row: int, first: int, scratch: Scratch, labels_out: Labels) -> None:
    rasterize(raster, column, row, Sampling(ALL_SQUARES, 1, _CENTRE, _CENTRE, False, True), scratch)
    for square in range(SQUARES):
        for lane in range(LANES):
            place = place_of(square, lane) + TILE * wp.vec2i(column, row)
            if place[0] < raster.width and place[1] < raster.height:
                pixel = first + place[1] * raster.width + place[0]
                _label(scratch.samples, sample_index(square, 0, lane), pixel, labels_out)


@wp.func(inline=False)
def _rasterize_placed(raster: Raster, column: int, row: int, squares: int, scratch: Scratch) -> None:
    rasterize(raster, column, row, Sampling(squares, PIXEL_SAMPLES, _CENTRE, _CENTRE, True, True), scratch)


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
    _rasterize_placed(raster, column, row, ALL_SQUARES, scratch)
    for entry in range(start, end):
        _label(scratch.samples, lens.samples[entry], first + lens.by_tile[entry], labels_out)


@wp.func
def label_tile(
    raster: Raster, sensor: Sensor, frame: int, column: int, row: int, scratch: Scratch, labels_out: Labels
) -> None:
    """The pixels of a frame's picture whose rays go through one tile of its canvas."""
    first = frame * sensor.width * sensor.height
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
    _place(scratch.work, index, x, y, column, row)
    _rasterize_placed(raster, column, row, 1 << square, scratch)
    store_int(probes.instances_out, frame, _instance(scratch.samples, index))
