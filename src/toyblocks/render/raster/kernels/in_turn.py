"""The kernels for a CPU. One thread draws a batch's frames in turn, so that its work stays in the caches."""

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.draw import Drawing, Scenery, draw_tile, drawing_at, scenery_at, set_up_for_shading
from toyblocks.render.raster.kernels.labels import Labels, Probes, label_tile, probe
from toyblocks.render.raster.kernels.lanes import VECTORIZED_OPTIONS, load_int
from toyblocks.render.raster.kernels.sensor import Sensor, sense_row
from toyblocks.render.raster.kernels.shadow_maps import Casting, blur_moments, casting_at, draw_moments
from toyblocks.render.raster.kernels.tiles import TILE, Scratch
from toyblocks.render.raster.kernels.triangles import (
    EVERYTHING,
    Raster,
    has_moved,
    line_count,
    list_line,
    raster_at,
    set_up_cluster,
)

wp.set_module_options(VECTORIZED_OPTIONS)


@wp.func
def _list_lines(raster: Raster) -> None:
    for line in range(line_count(raster)):
        list_line(raster, line)


@wp.func
def _set_up(raster: Raster, moved: int) -> None:
    for cluster in range(raster.bodies.shape[0]):
        if has_moved(raster, cluster, moved):
            set_up_cluster(raster, cluster)
    _list_lines(raster)


@wp.kernel
def cast_shadows(castings: Casting, scratch: Scratch) -> None:
    for frame in range(castings.raster.frames):
        casting = casting_at(castings, frame)
        raster = casting.raster
        _set_up(raster, load_int(raster.moved, 0))
        for row in range(raster.rows):
            for column in range(raster.columns):
                draw_moments(casting, column, row, scratch)
        for row in range(raster.rows):
            for column in range(raster.columns):
                blur_moments(casting, column, row, scratch.work)


@wp.kernel
def draw(drawings: Drawing, sceneries: Scenery, sensor: Sensor, probes: Probes, scratch: Scratch) -> None:
    frames = drawings.raster.frames
    for frame in range(frames):
        drawing = drawing_at(drawings, frame)
        scenery = scenery_at(sceneries, frame, frames)
        raster = drawing.raster
        for cluster in range(raster.bodies.shape[0]):
            if has_moved(raster, cluster, load_int(raster.moved, 0)):
                set_up_for_shading(drawing, cluster, scenery.paints)
        _list_lines(raster)
        for row in range(raster.rows):
            for column in range(raster.columns):
                draw_tile(drawing, scenery, column, row, scratch)
        for row in range(sensor.height):
            sense_row(sensor, drawing.pixels, raster.columns * TILE, frame, raster.slots, row)
        probe(raster, sensor, frame, scratch, probes)


@wp.kernel
def label(rasters: Raster, sensor: Sensor, scratch: Scratch, labels_out: Labels) -> None:
    """For the batch that was drawn last. It goes through the frames again, and so leaves the raster as it was."""
    for frame in range(rasters.frames):
        raster = raster_at(rasters, frame)
        if rasters.frames > 1:
            _set_up(raster, wp.where(frame == 0, EVERYTHING, load_int(raster.moved, 0)))
        for row in range(raster.rows):
            for column in range(raster.columns):
                label_tile(raster, sensor, frame, column, row, scratch, labels_out)
