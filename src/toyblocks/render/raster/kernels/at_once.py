"""The kernels for a GPU, which draws a batch's frames at once. A CPU can run them too, slowly.

Those that need scratch are launched on a fixed number of threads, which share out the tiles of all frames. Neighbouring
threads take the same tile of successive frames: they mostly branch alike, so their accesses to scratch coalesce.
"""

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.draw import Drawing, Scenery, draw_tile, drawing_at, scenery_at, set_up_for_shading
from toyblocks.render.raster.kernels.labels import Labels, Probes, label_tile, probe
from toyblocks.render.raster.kernels.lanes import MODULE_OPTIONS, load_int
from toyblocks.render.raster.kernels.sensor import Sensor, sense_row
from toyblocks.render.raster.kernels.shadow_maps import Casting, blur_moments, casting_at, draw_moments
from toyblocks.render.raster.kernels.tiles import SCRATCH_INTS, TILE, Scratch, scratch_of
from toyblocks.render.raster.kernels.triangles import Raster, has_moved, list_line, raster_at, set_up_cluster

wp.set_module_options(MODULE_OPTIONS)

BLOCK_THREADS = 128
RESIDENT_BLOCKS = 3  # on each multiprocessor, which leaves a thread 168 of its 65,536 registers
_BOUNDS = (BLOCK_THREADS, RESIDENT_BLOCKS)


@wp.func
def _threads(scratch: Scratch) -> int:
    return scratch.samples.shape[0] // SCRATCH_INTS


@wp.func
def _tile_count(rasters: Raster) -> int:
    return rasters.frames * rasters.columns * rasters.rows


@wp.func
def _tile(rasters: Raster, number: int) -> tuple[int, int, int]:
    """Its frame, column and row."""
    in_frame = number // rasters.frames
    return number % rasters.frames, in_frame % rasters.columns, in_frame // rasters.columns


@wp.kernel
def set_up(rasters: Raster) -> None:
    frame, cluster = wp.tid()
    raster = raster_at(rasters, frame)
    if has_moved(raster, cluster, load_int(raster.moved, 0)):
        set_up_cluster(raster, cluster)


@wp.kernel
def set_up_with_records(drawings: Drawing, paints: wp.array[wp.vec4]) -> None:
    frame, cluster = wp.tid()
    drawing = drawing_at(drawings, frame)
    if has_moved(drawing.raster, cluster, load_int(drawing.raster.moved, 0)):
        set_up_for_shading(drawing, cluster, paints)


@wp.kernel
def list_lines(rasters: Raster) -> None:
    frame, line = wp.tid()
    list_line(raster_at(rasters, frame), line)


@wp.kernel(launch_bounds=_BOUNDS)
def draw_maps(castings: Casting, scratch: Scratch) -> None:
    thread = wp.tid()
    for number in range(thread, _tile_count(castings.raster), _threads(scratch)):
        frame, column, row = _tile(castings.raster, number)
        draw_moments(casting_at(castings, frame), column, row, scratch_of(scratch, thread))


@wp.kernel(launch_bounds=_BOUNDS)
def blur_maps(castings: Casting, scratch: Scratch) -> None:
    thread = wp.tid()
    own = scratch_of(scratch, thread)
    for number in range(thread, _tile_count(castings.raster), _threads(scratch)):
        frame, column, row = _tile(castings.raster, number)
        blur_moments(casting_at(castings, frame), column, row, own.work)


@wp.kernel(launch_bounds=_BOUNDS)
def draw_tiles(drawings: Drawing, sceneries: Scenery, scratch: Scratch) -> None:
    thread = wp.tid()
    for number in range(thread, _tile_count(drawings.raster), _threads(scratch)):
        frame, column, row = _tile(drawings.raster, number)
        scenery = scenery_at(sceneries, frame, drawings.raster.frames)
        draw_tile(drawing_at(drawings, frame), scenery, column, row, scratch_of(scratch, thread))


@wp.kernel
def sense(drawings: Drawing, sensor: Sensor) -> None:
    frame, row = wp.tid()
    drawing = drawing_at(drawings, frame)
    sense_row(sensor, drawing.pixels, drawing.raster.columns * TILE, frame, drawing.raster.slots, row)


@wp.kernel(launch_bounds=_BOUNDS)
def probe_frames(rasters: Raster, sensor: Sensor, probes: Probes, scratch: Scratch) -> None:
    thread = wp.tid()
    for frame in range(thread, rasters.frames, _threads(scratch)):
        probe(raster_at(rasters, frame), sensor, frame, scratch_of(scratch, thread), probes)


@wp.kernel(launch_bounds=_BOUNDS)
def label_tiles(rasters: Raster, sensor: Sensor, labels_out: Labels, scratch: Scratch) -> None:
    thread = wp.tid()
    for number in range(thread, _tile_count(rasters), _threads(scratch)):
        frame, column, row = _tile(rasters, number)
        label_tile(raster_at(rasters, frame), sensor, frame, column, row, scratch_of(scratch, thread), labels_out)
