"""What a box does to the surfaces near it, in closed form: shadow, ambient occlusion and its mirror image.

Blocks are boxes, so their shadows are sharp where they touch and widen with distance, at any resolution.
"""

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import ease, get, put, saturate, unit
from toyblocks.render.raster.kernels.tiles import (
    FOOTPRINT,
    LIT,
    MIRRORED,
    NORMAL,
    OPENNESS,
    POSITION,
    TO_EYE,
    UNMIRRORED,
    Batch,
    get3,
    put3,
)

OCCLUSION = 0.62  # the share of the sky that a box hides from a surface that it touches
SHARPEST = 0.0005  # m: half the width of a shadow's edge where it starts


@wp.struct
class Box:
    """A box in the frame of a body."""

    body: int
    centre: wp.vec3
    half: wp.vec3
    reach: float  # m from its surface at which it no longer occludes or is mirrored
    colour: wp.vec3  # the light that leaves it, for its mirror image


@wp.struct
class Placed:
    """A box in the base's frame."""

    centre: wp.vec3
    to_box: wp.mat33
    half: wp.vec3


@wp.func
def place(box: Box, to_base: wp.mat44) -> Placed:
    return Placed(wp.transform_point(to_base, box.centre), wp.transpose(to_base[:3, :3]), box.half)  # type: ignore[call-arg]


@wp.func
def _distance(local: wp.vec3, half: wp.vec3) -> float:
    return wp.length(wp.max(wp.abs(local) - half, wp.vec3()))


@wp.func
def _rise(local: wp.vec3, normal: wp.vec3, half: wp.vec3) -> float:
    """How far the box stands above the plane of a surface point; one that lies flush casts nothing on it."""
    return wp.dot(wp.abs(normal), half) - wp.dot(normal, local)


@wp.func
def is_near(box: Placed, reach: float, lower: wp.vec3, upper: wp.vec3) -> bool:
    """Whether anything between two corners may be within `reach` of the box."""
    centre, half = 0.5 * (lower + upper), 0.5 * (upper - lower)
    extent = wp.vec3()
    for axis in range(3):
        extent += wp.abs(box.to_box[axis]) * box.half[axis]
    return _distance(box.centre - centre, half + extent) < reach


@wp.func
def may_shade(box: Placed, direction: wp.vec3, spread: float, lower: wp.vec3, upper: wp.vec3, blur: float) -> bool:
    """Whether the box's shadow, its edge widened by `blur` m, may fall between two corners."""
    offset, size = box.centre - 0.5 * (lower + upper), wp.length(box.half)
    radius, along = 0.5 * wp.length(upper - lower), wp.dot(offset, direction)
    bound = size + radius + 1.5 * (SHARPEST + blur + spread * (wp.length(offset) + radius))
    return wp.length_sq(offset - wp.max(along, 0.0) * direction) < bound * bound


@wp.func
def shade_by_box(batch: Batch, box: Placed, direction: wp.vec3, spread: float) -> None:
    """Multiply LIT by the light that gets past the box from a lamp `spread` rad in radius."""
    work, towards = batch.work, box.to_box * direction
    # From the lamp the box is a hexagon: three slabs, each across the light and one of the box's edges.
    slabs, widths, facing = wp.mat33(), wp.vec3(), wp.vec3()
    for axis in range(3):
        slab = unit(wp.cross(towards, wp.identity(3, dtype=float)[axis]))
        slabs[axis] = slab
        widths[axis] = wp.dot(wp.abs(slab), box.half) + wp.where(wp.length_sq(slab) < 0.5, 1.0, 0.0)
        facing[axis] = wp.sign(towards[axis])
    thickness = 2.0 * wp.min(box.half)
    pixel = batch.first
    while pixel < batch.end:
        local = box.to_box * (get3(work, POSITION + pixel) - box.centre)
        outside = wp.max(wp.max(wp.abs(slabs * local) - widths), wp.max(wp.cw_mul(facing, local) - box.half))
        sharpness = 1.0 / (SHARPEST + 0.7 * get(work, FOOTPRINT + pixel) + spread * _distance(local, box.half))
        above = saturate(_rise(local, box.to_box * get3(work, NORMAL + pixel), box.half) * 250.0 - 0.25)
        blocked = ease(-outside * sharpness) * above * wp.min(0.7 * thickness * sharpness, 1.0)
        put(work, LIT + pixel, get(work, LIT + pixel) * (1.0 - blocked))
        pixel += 1


@wp.func
def occlude_by_box(batch: Batch, box: Placed, reach: float) -> None:
    """Multiply OPENNESS by the share of the sky that the box leaves."""
    work, per_reach, per_size = batch.work, 1.0 / reach, 0.6 / wp.min(box.half)
    pixel = batch.first
    while pixel < batch.end:
        local = box.to_box * (get3(work, POSITION + pixel) - box.centre)
        closeness = wp.max(1.0 - _distance(local, box.half) * per_reach, 0.0)
        above = saturate(_rise(local, box.to_box * get3(work, NORMAL + pixel), box.half) * per_size)
        squared = closeness * closeness
        hidden = OCCLUSION * above * squared * (0.55 + 0.45 * squared * squared * squared)
        put(work, OPENNESS + pixel, get(work, OPENNESS + pixel) * (1.0 - hidden))
        pixel += 1


@wp.func
def mirror_box(batch: Batch, box: Placed, reach: float, colour: wp.vec3, roughness: float) -> None:
    """Add the box's image in a level surface to MIRRORED, in place of the environment's."""
    work, per_reach = batch.work, 1.0 / reach
    pixel = batch.first
    while pixel < batch.end:
        local, to_eye = box.to_box * (get3(work, POSITION + pixel) - box.centre), get3(work, TO_EYE + pixel)
        ray = box.to_box * wp.vec3(-to_eye[0], -to_eye[1], to_eye[2])
        enter, leave = float(0.0), float(1.0)
        for axis in range(3):
            step = ray[axis] / (ray[axis] * ray[axis] + 1.0e-6)
            middle, half = -local[axis] * step, box.half[axis] * wp.max(wp.abs(step), 1.0)
            enter, leave = wp.max(enter, middle - half), wp.min(leave, middle + half)
        distance = _distance(local, box.half) * per_reach
        blur = 2.0 * get(work, FOOTPRINT + pixel) + roughness * reach * distance
        share = (
            ease((leave - enter) / blur - 0.5) * wp.max(1.0 - distance * distance, 0.0) * get(work, UNMIRRORED + pixel)
        )
        put3(work, MIRRORED + pixel, get3(work, MIRRORED + pixel) + share * colour)
        put(work, UNMIRRORED + pixel, get(work, UNMIRRORED + pixel) - share)
        pixel += 1
