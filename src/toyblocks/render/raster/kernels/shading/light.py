"""Light on a surface, from lamps and the environment, and its way from there to a display colour."""

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import (
    BYTE_MAX,
    LANES,
    Ints,
    get,
    get_int,
    put_int,
    rough_inverse,
    rough_root,
    saturate,
)
from toyblocks.render.raster.kernels.shading.patches import Patch, normal_at, pixel_count
from toyblocks.render.raster.kernels.shading.surfaces import Finish
from toyblocks.render.raster.kernels.shading.textures import TEXEL_BITS, aim, fetch, filtered
from toyblocks.render.raster.kernels.shadow_maps import ShadowMap
from toyblocks.render.raster.kernels.tiles import (
    ALBEDO,
    COLOUR,
    COVER,
    LIT,
    MIRRORED,
    OPENNESS,
    PATCH_LIST,
    RADIANCE,
    TO_EYE,
    UNMIRRORED,
    get3,
    put3,
)

REFLECTION_SIZE = 64  # texels along a side of each octahedral map
REFLECTION_INSET = 0.999  # keeps a look-up off the map's last texel, whose neighbour is the next map's
#: The brightest radiance that their texels hold.
REFLECTION_RANGE = 32.0
BACKDROP_RANGE = 8.0
#: The backdrop stands at a distance (m), so a camera sees more of it, and sharper, than if it were infinitely far.
DOME_CENTRE = wp.vec3(0.4, 0.0, 0.15)
DOME_RADIUS = 1.1

#: What a smooth surface reflects at a grazing angle, and how much of that a fully rough one loses.
GRAZING_REFLECTANCE = 0.6
ROUGH_GRAZING_LOSS = 0.55
#: Limits on a highlight, so that it doesn't sparkle from frame to frame.
NARROWEST_HIGHLIGHT = 0.03  # GGX's alpha
BRIGHTEST_HIGHLIGHT = 30.0
LEAST_MASKING = 0.8
#: Lamps have a size, so one share of their light is lost in corners as the environment's is. The other is kept.
LAMP_LIGHT_OCCLUDED = 0.45
LAMP_LIGHT_KEPT = 0.55

KNEE = 0.55  # the brightness above which highlights are compressed
BLEACHING = 0.04  # times the square of the brightness beyond that: the share by which lamps and glints go white

COLOUR_STEPS = 4  # to a level in COLOUR, whose channels lie as a texel's do


class Harmonics(wp.types.matrix((9, 3), float)):  # type: ignore[misc]
    """Irradiance over pi, as the factors of 1, x, y, z, xy, yz, zx, xx - yy and zz of a normal."""


@wp.struct
class Lamp:
    direction: wp.vec3  # towards it
    position: wp.vec3
    colour: wp.vec3
    spread: float  # its radius, rad
    shadows: ShadowMap  # of width 0 for a fill light


@wp.struct
class Sky:
    """The environment. Textures hold square roots of radiance over their range."""

    irradiance: Harmonics
    reflections: Ints  # octahedral maps, one for each finish
    backdrop: Ints  # equirectangular, with the first column repeated
    width: int
    height: int
    turn: float  # of the backdrop, in whole turns
    tint: wp.vec3  # of the backdrop


@wp.func
def _fresnel(reflectance: wp.vec3, cosine: float, roughness: float) -> wp.vec3:
    slant = 1.0 - saturate(cosine)
    grazing = GRAZING_REFLECTANCE - ROUGH_GRAZING_LOSS * roughness
    return reflectance + wp.vec3(slant * slant * slant * slant * grazing)


@wp.func
def _highlight(normal: wp.vec3, between: wp.vec3, width: float) -> float:
    """GGX's lobe with Kelemen's masking. `between` is the sum of the directions to the eye and to the lamp."""
    squared = wp.dot(between, between) + 1.0e-4
    along = wp.dot(normal, between)
    lobe = along * along * (width * width - 1.0) + squared
    highlight = width * width * squared * squared * rough_inverse(lobe * lobe * wp.max(squared, LEAST_MASKING))
    return wp.min(highlight, BRIGHTEST_HIGHLIGHT)


@wp.func
def add_lamp(patch: Patch, lamp: Lamp, finish: Finish) -> None:
    """Add the lamp's diffuse light and its highlight, as far as LIT lets them through, to RADIANCE."""
    work = patch.work
    width = wp.min(finish.roughness * finish.roughness + 0.5 * lamp.spread + NARROWEST_HIGHLIGHT, 1.0)
    pixel = int(0)
    while pixel < pixel_count(patch):
        normal = normal_at(patch, pixel)
        highlight = _highlight(normal, get3(work, TO_EYE + pixel) + lamp.direction, width)
        arriving = wp.max(wp.dot(normal, lamp.direction), 0.0) * get(work, LIT + pixel)
        leaving = get3(work, ALBEDO + pixel) + highlight * finish.reflectance
        put3(work, RADIANCE + pixel, get3(work, RADIANCE + pixel) + arriving * wp.cw_mul(lamp.colour, leaving))
        pixel += 1


@wp.func
def _irradiance(terms: Harmonics, normal: wp.vec3) -> wp.vec3:
    x = normal[0]
    y = normal[1]
    z = normal[2]
    linear = terms[0] + x * terms[1] + y * terms[2] + z * terms[3]
    curved = x * y * terms[4] + y * z * terms[5] + z * x * terms[6] + (x * x - y * y) * terms[7] + z * z * terms[8]
    return wp.max(linear + curved, wp.vec3())


@wp.func
def _aim_at_reflection(patch: Patch, pixel: int, sky: Sky, first_row: int, ray: wp.vec3) -> None:
    on_octahedron = ray * rough_inverse(wp.abs(ray[0]) + wp.abs(ray[1]) + wp.abs(ray[2]) + 1.0e-6)
    below = wp.max(-on_octahedron[2], 0.0)  # the lower half is folded out into the map's corners
    x = on_octahedron[0] + wp.sign(on_octahedron[0]) * below
    y = on_octahedron[1] + wp.sign(on_octahedron[1]) * below
    half = 0.5 * float(REFLECTION_SIZE - 1)
    column = (REFLECTION_INSET * x + 1.0) * half
    row = (REFLECTION_INSET * y + 1.0) * half + float(first_row)
    aim(patch, pixel, sky.reflections, REFLECTION_SIZE, column, row)


@wp.func
def add_sky(patch: Patch, sky: Sky, finish: Finish) -> None:
    """Add the environment's diffuse light and its reflection, less what is MIRRORED instead, to RADIANCE."""
    work = patch.work
    pixel = int(0)
    while pixel < pixel_count(patch):
        normal = normal_at(patch, pixel)
        to_eye = get3(work, TO_EYE + pixel)
        _aim_at_reflection(patch, pixel, sky, finish.first_row, 2.0 * wp.dot(normal, to_eye) * normal - to_eye)
        pixel += 1
    fetch(patch, sky.reflections, REFLECTION_SIZE)
    pixel = int(0)
    while pixel < pixel_count(patch):
        normal = normal_at(patch, pixel)
        openness = get(work, OPENNESS + pixel)
        cosine = wp.dot(normal, get3(work, TO_EYE + pixel))
        root = filtered(patch, pixel)
        reflected = wp.cw_mul(root, root) * (REFLECTION_RANGE * openness * get(work, UNMIRRORED + pixel))
        reflectance = _fresnel(finish.reflectance, cosine, finish.roughness)
        glossy = wp.cw_mul(reflectance, reflected + get3(work, MIRRORED + pixel))
        diffuse = wp.cw_mul(get3(work, ALBEDO + pixel), _irradiance(sky.irradiance, normal))
        direct = get3(work, RADIANCE + pixel) * (LAMP_LIGHT_KEPT + LAMP_LIGHT_OCCLUDED * openness)
        put3(work, RADIANCE + pixel, direct + openness * diffuse + glossy)
        pixel += 1


@wp.func
def _arctangent(ratio: float) -> float:
    """For a ratio from 0 to 1, to within 1e-5 rad, by a polynomial that vectorizes."""
    square = ratio * ratio
    return ratio * (0.999866 + square * (-0.3302995 + square * (0.180141 + square * (-0.085133 + square * 0.0208351))))


@wp.func
def _turns(y: float, x: float) -> float:
    """atan2 in whole turns."""
    ratio = wp.min(wp.abs(x), wp.abs(y)) / (wp.max(wp.abs(x), wp.abs(y)) + 1.0e-12)
    eighth = _arctangent(ratio) * (0.5 / wp.pi)
    quarter = wp.where(wp.abs(y) > wp.abs(x), 0.25 - eighth, eighth)
    return wp.sign(y) * wp.where(x < 0.0, 0.5 - quarter, quarter)


@wp.func
def show_backdrop(patch: Patch, sky: Sky, eye: wp.vec3) -> None:
    """Set RADIANCE to the environment's. Unturned, the middle of its map is behind the robot."""
    work = patch.work
    offset = eye - DOME_CENTRE
    last_row = float(sky.height) - 1.01
    pixel = int(0)
    while pixel < pixel_count(patch):
        back = get3(work, TO_EYE + pixel) * (DOME_RADIUS + wp.length(offset)) - offset
        around = 0.5 - _turns(back[1], back[0]) + sky.turn - 0.5 / float(sky.width)
        down = 2.0 * _turns(wp.sqrt(back[0] * back[0] + back[1] * back[1]), -back[2])
        column = (around - wp.floor(around)) * float(sky.width)
        row = wp.clamp(down * float(sky.height) - 0.5, 0.0, last_row)
        aim(patch, pixel, sky.backdrop, sky.width + 1, column, row)
        pixel += 1
    fetch(patch, sky.backdrop, sky.width + 1)
    pixel = int(0)
    while pixel < pixel_count(patch):
        root = filtered(patch, pixel)
        put3(work, RADIANCE + pixel, wp.cw_mul(wp.cw_mul(root, root), sky.tint))
        pixel += 1


@wp.func
def _display_value(linear: float) -> float:
    """A fit of the sRGB curve, good to two levels."""
    value = wp.max(linear, 0.0)
    return wp.max(1.2105 * rough_root(value) - 0.3 * value + 0.115 * value * value - 0.0255, 0.0)


@wp.func
def _displayed(light: wp.vec3) -> wp.vec3:
    """The three channels are compressed alike, to keep the hue."""
    peak = wp.max(wp.max(light), KNEE)
    over = peak - KNEE
    kept = (KNEE * (1.0 - KNEE) + over) * rough_inverse((1.0 - KNEE + over) * peak)
    bleached = wp.min(BLEACHING * over * over, 1.0)
    linear = wp.lerp(light, wp.vec3(peak), bleached) * kept
    return wp.vec3(_display_value(linear[0]), _display_value(linear[1]), _display_value(linear[2]))


@wp.func
def expose(patch: Patch, gain: wp.vec3) -> None:
    """Add RADIANCE to COLOUR as display values, by COVER."""
    work = patch.work
    for number in range(patch.squares):
        first = COLOUR + LANES * get_int(patch.samples, PATCH_LIST + number)
        lane = int(0)
        while lane < LANES:
            pixel = number * LANES + lane
            shown = _displayed(wp.cw_mul(get3(work, RADIANCE + pixel), gain))
            full = get(work, COVER + pixel) * float(COLOUR_STEPS * BYTE_MAX)
            colour = get_int(patch.samples, first + lane)
            for channel in range(3):
                colour += int(full * wp.min(shown[channel], 1.0)) << (TEXEL_BITS * channel)
            put_int(patch.samples, first + lane, colour)
            lane += 1
