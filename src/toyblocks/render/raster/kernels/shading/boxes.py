# mypy: disable-error-code="call-arg"
"""What a box does to the surfaces near it, in closed form: shadow, ambient occlusion and its mirror image.

Blocks and the walls of bins are boxes, so their shadows are sharp where they touch and widen with distance, at any
resolution.
"""

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import (
    LANES,
    Floats,
    ease,
    get,
    load,
    put,
    rough_inverse,
    rough_root,
    saturate,
    unit,
)
from toyblocks.render.raster.kernels.shading.patches import Patch, normal_at, pixel_count
from toyblocks.render.raster.kernels.tiles import (
    FOOTPRINT,
    LIT,
    MIRRORED,
    OPENNESS,
    POSITION,
    TO_EYE,
    UNMIRRORED,
    get3,
    put3,
)

SHARPEST = 0.0005  # m: half the width of a shadow's edge where it starts
PIXEL_BLUR = 0.7  # pixels added to that, which antialiases the edge
EDGE_ALLOWANCE = 1.5  # half widths of its edge by which a shadow's hexagon can pass the box's bounding sphere
UMBRA = 0.7  # a box whose thickness times this is less than that half width never blocks all of a lamp
#: A box begins to shade a surface when it stands 1 mm above it, and does so fully at 5 mm.
RISE_PER_METRE = 250.0
RISE_THRESHOLD = 0.25

OCCLUSION = 0.62  # the share of the sky that a box hides from a surface that it touches
#: Of that, one part fades slowly with distance, and the other is the dark line where they touch.
BROAD_OCCLUSION = 0.55
CONTACT_OCCLUSION = 0.45
OCCLUSION_RISE = 0.6  # the share of it that a box has reached when it stands its least half extent above the surface

#: An outline tells whether a box matters to a patch. Those of LANES boxes lie side by side, as (OUTLINE, LANES):
#: the centre, the half extents along the base's axes, the reach, and the radius of a sphere around it.
_CENTRE, _EXTENT, _REACH, _RADIUS = 0, 3, 6, 7
OUTLINE = 8


@wp.struct
class Box:
    """A box in the frame of a body."""

    body: int
    centre: wp.vec3
    half: wp.vec3
    thickness: float  # m: about the least width of its shadow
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
    return Placed(wp.transform_point(to_base, box.centre), wp.transpose(to_base[:3, :3]), box.half)


@wp.func
def _distance(local: wp.vec3, half: wp.vec3) -> float:
    return rough_root(wp.length_sq(wp.max(wp.abs(local) - half, wp.vec3())))


@wp.func
def _rise(local: wp.vec3, normal: wp.vec3, half: wp.vec3) -> float:
    """How far the box stands above the plane of a surface point; one that lies flush casts nothing on it."""
    return wp.dot(wp.abs(normal), half) - wp.dot(normal, local)


@wp.func
def outline_runs(outlines: Floats) -> int:
    """How many runs of LANES boxes there are."""
    return outlines.shape[0] // (OUTLINE * LANES)


@wp.func
def _outline(outlines: Floats, run: int, lane: int, field: int) -> float:
    return load(outlines, (run * OUTLINE + field) * LANES + lane)


@wp.func
def _outline3(outlines: Floats, run: int, lane: int, field: int) -> wp.vec3:
    vector = wp.vec3()
    for axis in range(3):
        vector[axis] = _outline(outlines, run, lane, field + axis)
    return vector


@wp.func
def boxes_near(outlines: Floats, run: int, lower: wp.vec3, upper: wp.vec3) -> int:
    """A bit for each box of the run that may have anything between two corners within its reach."""
    centre = 0.5 * (lower + upper)
    half = 0.5 * (upper - lower)
    boxes = int(0)
    lane = int(0)
    while lane < LANES:
        offset = _outline3(outlines, run, lane, _CENTRE) - centre
        distance = _distance(offset, half + _outline3(outlines, run, lane, _EXTENT))
        boxes |= int(distance < _outline(outlines, run, lane, _REACH)) << lane
        lane += 1
    return boxes


@wp.func
def boxes_shading(
    outlines: Floats, run: int, direction: wp.vec3, spread: float, lower: wp.vec3, upper: wp.vec3, blur: float
) -> int:
    """A bit for each box of the run whose shadow, its edge widened by `blur` m, may fall between two corners."""
    centre = 0.5 * (lower + upper)
    radius = 0.5 * wp.length(upper - lower)
    boxes = int(0)
    lane = int(0)
    while lane < LANES:
        offset = _outline3(outlines, run, lane, _CENTRE) - centre
        edge = SHARPEST + blur + spread * (wp.length(offset) + radius)
        bound = _outline(outlines, run, lane, _RADIUS) + radius + EDGE_ALLOWANCE * edge
        beside = offset - wp.max(wp.dot(offset, direction), 0.0) * direction
        boxes |= int(wp.length_sq(beside) < bound * bound) << lane
        lane += 1
    return boxes


@wp.func
def shade_by_box(patch: Patch, box: Placed, thickness: float, direction: wp.vec3, spread: float) -> None:
    """Multiply LIT by the light that gets past the box from a lamp `spread` rad in radius."""
    work = patch.work
    towards = box.to_box * direction
    # From the lamp the box is a hexagon: three slabs, each across the light and one of the box's edges.
    slabs = wp.mat33()
    widths = wp.vec3()
    facing = wp.vec3()
    for axis in range(3):
        slab = unit(wp.cross(towards, wp.identity(3, dtype=float)[axis]))
        is_along_light = wp.length_sq(slab) < 0.5  # then the edge has no slab, and bounds nothing
        slabs[axis] = slab
        widths[axis] = wp.dot(wp.abs(slab), box.half) + wp.where(is_along_light, 1.0, 0.0)
        facing[axis] = wp.sign(towards[axis])
    pixel = int(0)
    while pixel < pixel_count(patch):
        local = box.to_box * (get3(work, POSITION + pixel) - box.centre)
        beside = wp.max(wp.abs(slabs * local) - widths)
        before = wp.max(wp.cw_mul(facing, local) - box.half)
        edge = SHARPEST + PIXEL_BLUR * get(work, FOOTPRINT + pixel) + spread * _distance(local, box.half)
        sharpness = rough_inverse(edge)
        rise = _rise(local, box.to_box * normal_at(patch, pixel), box.half)
        above = saturate(rise * RISE_PER_METRE - RISE_THRESHOLD)
        darkest = wp.min(UMBRA * thickness * sharpness, 1.0)
        blocked = ease(-wp.max(beside, before) * sharpness) * above * darkest
        put(work, LIT + pixel, get(work, LIT + pixel) * (1.0 - blocked))
        pixel += 1


@wp.func
def occlude_by_box(patch: Patch, box: Placed, reach: float) -> None:
    """Multiply OPENNESS by the share of the sky that the box leaves."""
    work = patch.work
    per_reach = 1.0 / reach
    per_size = OCCLUSION_RISE / wp.min(box.half)
    pixel = int(0)
    while pixel < pixel_count(patch):
        local = box.to_box * (get3(work, POSITION + pixel) - box.centre)
        closeness = wp.max(1.0 - _distance(local, box.half) * per_reach, 0.0)
        above = saturate(_rise(local, box.to_box * normal_at(patch, pixel), box.half) * per_size)
        squared = closeness * closeness
        hidden = OCCLUSION * above * squared * (BROAD_OCCLUSION + CONTACT_OCCLUSION * squared * squared * squared)
        put(work, OPENNESS + pixel, get(work, OPENNESS + pixel) * (1.0 - hidden))
        pixel += 1


@wp.func
def _length_inside(start: wp.vec3, ray: wp.vec3, half: wp.vec3) -> float:
    """How much of a ray's first metre lies inside the box; negative if it misses."""
    enter = float(0.0)
    leave = float(1.0)
    for axis in range(3):
        step = ray[axis] * rough_inverse(ray[axis] * ray[axis] + 1.0e-6)
        middle = -start[axis] * step
        span = half[axis] * wp.max(wp.abs(step), 1.0)
        enter = wp.max(enter, middle - span)
        leave = wp.min(leave, middle + span)
    return leave - enter


@wp.func
def mirror_box(patch: Patch, box: Placed, reach: float, colour: wp.vec3, roughness: float) -> None:
    """Add the box's image in a level surface to MIRRORED, in place of the environment's."""
    work = patch.work
    per_reach = 1.0 / reach
    pixel = int(0)
    while pixel < pixel_count(patch):
        local = box.to_box * (get3(work, POSITION + pixel) - box.centre)
        to_eye = get3(work, TO_EYE + pixel)
        reflected = box.to_box * wp.vec3(-to_eye[0], -to_eye[1], to_eye[2])
        distance = _distance(local, box.half) * per_reach
        blur = 2.0 * get(work, FOOTPRINT + pixel) + roughness * reach * distance
        hit = ease(_length_inside(local, reflected, box.half) * rough_inverse(blur) - 0.5)
        fade = wp.max(1.0 - distance * distance, 0.0)
        share = hit * fade * get(work, UNMIRRORED + pixel)
        put3(work, MIRRORED + pixel, get3(work, MIRRORED + pixel) + share * colour)
        put(work, UNMIRRORED + pixel, get(work, UNMIRRORED + pixel) - share)
        pixel += 1
