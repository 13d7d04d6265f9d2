"""Light on a surface, from lamps and the environment, and its way from there to a display colour."""

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import Ints, get, sample, saturate
from toyblocks.render.raster.kernels.shadow_maps import ShadowMap
from toyblocks.render.raster.kernels.surfaces import Finish
from toyblocks.render.raster.kernels.tiles import (
    ALBEDO,
    COLOUR,
    COVER,
    LIT,
    MIRRORED,
    NORMAL,
    OPENNESS,
    RADIANCE,
    TO_EYE,
    UNMIRRORED,
    Batch,
    get3,
    put3,
)

REFLECTION_SIZE = 64  # texels along a side of each octahedral map
REFLECTION_RANGE, BACKDROP_RANGE = 32.0, 8.0  # the brightest radiance that their texels hold
#: The backdrop stands at a distance (m), so a camera sees more of it, and sharper, than if it were infinitely far.
DOME_CENTRE, DOME_RADIUS = wp.vec3(0.4, 0.0, 0.15), 1.1
KNEE = 0.55  # the brightness above which highlights are compressed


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
    return reflectance + wp.vec3(slant * slant * slant * slant * (0.6 - 0.55 * roughness))


@wp.func
def add_lamp(batch: Batch, lamp: Lamp, finish: Finish) -> None:
    """Add the lamp's diffuse light and its GGX highlight, as far as LIT lets them through, to RADIANCE."""
    work, width = batch.work, wp.min(finish.roughness * finish.roughness + 0.5 * lamp.spread + 0.03, 1.0)
    pixel = batch.first
    while pixel < batch.end:
        normal, between = get3(work, NORMAL + pixel), get3(work, TO_EYE + pixel) + lamp.direction
        squared, along = wp.dot(between, between) + 1.0e-4, wp.dot(normal, between)
        lobe = along * along * (width * width - 1.0) + squared
        highlight = width * width * squared * squared / (lobe * lobe * wp.max(squared, 0.8))
        arriving = wp.max(wp.dot(normal, lamp.direction), 0.0) * get(work, LIT + pixel)
        leaving = get3(work, ALBEDO + pixel) + wp.min(highlight, 30.0) * finish.reflectance
        put3(work, RADIANCE + pixel, get3(work, RADIANCE + pixel) + arriving * wp.cw_mul(lamp.colour, leaving))
        pixel += 1


@wp.func
def _irradiance(terms: Harmonics, n: wp.vec3) -> wp.vec3:
    x, y, z = n[0], n[1], n[2]
    linear = terms[0] + x * terms[1] + y * terms[2] + z * terms[3]
    curved = x * y * terms[4] + y * z * terms[5] + z * x * terms[6] + (x * x - y * y) * terms[7] + z * z * terms[8]
    return wp.max(linear + curved, wp.vec3())


@wp.func
def _reflection(sky: Sky, first_row: int, ray: wp.vec3) -> wp.vec3:
    on = ray * (1.0 / (wp.abs(ray[0]) + wp.abs(ray[1]) + wp.abs(ray[2]) + 1.0e-6))
    below, half = wp.max(-on[2], 0.0), 0.5 * float(REFLECTION_SIZE - 1)
    x, y = on[0] + wp.sign(on[0]) * below, on[1] + wp.sign(on[1]) * below
    root = sample(
        sky.reflections, REFLECTION_SIZE, (0.999 * x + 1.0) * half, (0.999 * y + 1.0) * half + float(first_row)
    )
    return REFLECTION_RANGE * wp.cw_mul(root, root)


@wp.func
def add_sky(batch: Batch, sky: Sky, finish: Finish) -> None:
    """Add the environment's diffuse light and its reflection, less what is MIRRORED instead, to RADIANCE."""
    work = batch.work
    pixel = batch.first
    while pixel < batch.end:
        normal, to_eye, openness = get3(work, NORMAL + pixel), get3(work, TO_EYE + pixel), get(work, OPENNESS + pixel)
        cosine = wp.dot(normal, to_eye)
        around = (
            _reflection(sky, finish.blurred, 2.0 * cosine * normal - to_eye) * openness * get(work, UNMIRRORED + pixel)
        )
        glossy = wp.cw_mul(
            _fresnel(finish.reflectance, cosine, finish.roughness), around + get3(work, MIRRORED + pixel)
        )
        diffuse = wp.cw_mul(get3(work, ALBEDO + pixel), _irradiance(sky.irradiance, normal))
        # Lamps have a size, so some of their light is lost in corners too.
        direct = get3(work, RADIANCE + pixel) * (0.55 + 0.45 * openness)
        put3(work, RADIANCE + pixel, direct + openness * diffuse + glossy)
        pixel += 1


@wp.func
def _turns(y: float, x: float) -> float:
    """atan2 in whole turns, to 1e-5 rad, by a polynomial that vectorizes."""
    ratio = wp.min(wp.abs(x), wp.abs(y)) / (wp.max(wp.abs(x), wp.abs(y)) + 1.0e-12)
    square = ratio * ratio
    angle = ratio * (0.999866 + square * (-0.3302995 + square * (0.180141 + square * (-0.085133 + square * 0.0208351))))
    eighth = angle * (0.5 / wp.pi)
    quarter = wp.where(wp.abs(y) > wp.abs(x), 0.25 - eighth, eighth)
    return wp.sign(y) * wp.where(x < 0.0, 0.5 - quarter, quarter)


@wp.func
def show_backdrop(batch: Batch, sky: Sky, eye: wp.vec3) -> None:
    """Set RADIANCE to the environment's. Unturned, the middle of its map is behind the robot."""
    work, offset = batch.work, eye - DOME_CENTRE
    pixel = batch.first
    while pixel < batch.end:
        back = get3(work, TO_EYE + pixel) * (DOME_RADIUS + wp.length(offset)) - offset
        around = 0.5 - _turns(back[1], back[0]) + sky.turn - 0.5 / float(sky.width)
        down = 2.0 * _turns(wp.sqrt(back[0] * back[0] + back[1] * back[1]), -back[2])
        y = wp.clamp(down * float(sky.height) - 0.5, 0.0, float(sky.height) - 1.01)
        root = sample(sky.backdrop, sky.width + 1, (around - wp.floor(around)) * float(sky.width), y)
        put3(work, RADIANCE + pixel, wp.cw_mul(wp.cw_mul(root, root), sky.tint))
        pixel += 1


@wp.func
def expose(batch: Batch, gain: wp.vec3) -> None:
    """Add RADIANCE to COLOUR as display values, by COVER. The three channels are compressed alike, to keep the hue."""
    work = batch.work
    pixel = batch.first
    while pixel < batch.end:
        light = wp.cw_mul(get3(work, RADIANCE + pixel), gain)
        peak = wp.max(wp.max(light), KNEE)
        over = peak - KNEE
        kept = (KNEE * (1.0 - KNEE) + over) / ((1.0 - KNEE + over) * peak)
        bleached = wp.min(0.04 * over * over, 1.0)  # lamps and glints go white
        linear = wp.lerp(light, wp.vec3(peak), bleached) * kept
        shown = wp.vec3()
        for channel in range(3):  # the sRGB curve, to within two levels
            value = wp.max(linear[channel], 0.0)
            shown[channel] = wp.max(1.2105 * wp.sqrt(value) - 0.3 * value + 0.115 * value * value - 0.0255, 0.0)
        put3(work, COLOUR + pixel, get3(work, COLOUR + pixel) + get(work, COVER + pixel) * shown)
        pixel += 1
