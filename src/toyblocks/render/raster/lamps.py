"""Key and fill lights, their colours, and the robot's shadow map for each key light."""

from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.poses import invert, transform
from toyblocks.render.assets.arm import SHADOW_LEVEL, link_clusters
from toyblocks.render.assets.environments import LUMINANCE
from toyblocks.render.assets.geometry import joined
from toyblocks.render.cameras import facing_back
from toyblocks.render.look.schema import FillLight, Look
from toyblocks.render.raster.kernels.draw import EVERYTHING
from toyblocks.render.raster.kernels.lanes import record, upload
from toyblocks.render.raster.kernels.light import Lamp
from toyblocks.render.raster.kernels.raster import make_raster
from toyblocks.render.raster.kernels.shadow_maps import (
    BLUR_RADIUS,
    LAMP_DISTANCE,
    MAP_RADIUS,
    blur_moments,
    draw_moments,
)
from toyblocks.render.raster.kernels.tiles import PIXELS, TILE_WIDTH, make_scratch
from toyblocks.robots.panda import JOINT_OFFSETS, LINKS

SPREAD = (0.015, 0.2)  # rad: a lamp's radius at softness 0 and 1
TEXEL = (0.005, 0.016)  # m: a shadow map's texel at softness 0 and 1; the blur spans five
_WAVELENGTHS = np.array([610e-9, 550e-9, 465e-9])  # m, standing for red, green and blue


def light_colour(kelvin: float, tint: float) -> np.ndarray:
    """Linear RGB (3,) of luminance 1, by Planck's law; 6500 K is white."""
    colour = np.expm1(0.014388 / (_WAVELENGTHS * 6500)) / np.expm1(0.014388 / (_WAVELENGTHS * kelvin))
    colour[1] *= 1 + 0.3 * tint
    return colour / (colour @ LUMINANCE)


def shed_on_table(look: Look) -> np.ndarray:
    """The light (3,) that a drawn look sheds on a level surface, about."""
    lamps = [
        light.strength * np.sin(np.radians(light.elevation)) * light_colour(light.temperature, light.tint)
        for light in (*look.key_lights, *look.fill_lights)
    ]
    return sum(lamps, np.full(3, look.environment.strength))


def _lamp(light: FillLight) -> tuple[Any, np.ndarray]:
    """The lamp, and its transform to the base as a camera."""
    rotation, lamp = facing_back(light.azimuth, light.elevation), Lamp()
    position = JOINT_OFFSETS[0] - LAMP_DISTANCE * rotation[:, 2]
    lamp.direction, lamp.position = wp.vec3(-rotation[:, 2]), wp.vec3(position)
    lamp.colour = wp.vec3(light.strength * light_colour(light.temperature, light.tint))
    lamp.spread = float(np.interp(light.softness, (0, 1), SPREAD))
    return lamp, transform(rotation, position)


class Lamps:
    """The lights of a drawn look on the device. `to_base` is the array of the bodies' transforms in each frame."""

    def __init__(self, look: Look, table_height: float, to_base: Any, frames: int) -> None:
        device = to_base.device
        # The maps share one array, so they share the width that the finest needs.
        texels = [float(np.interp(light.softness, (0, 1), TEXEL)) for light in look.key_lights]
        width = TILE_WIDTH * (int(2 * MAP_RADIUS / min(texels, default=1.0) / TILE_WIDTH) + 3)
        tiles = width * width // PIXELS
        self.texels = wp.zeros(frames * max(len(texels), 1) * width * width, dtype=int, device=device)
        self.shadowed = wp.zeros(frames * max(len(texels), 1) * tiles, dtype=int, device=device)
        self._launches: list[Any] = []
        robot = joined([link_clusters(link, SHADOW_LEVEL) for link in range(len(LINKS))])
        (scratch, threads), lamps = make_scratch(tiles, frames, device), []
        for index, (light, texel) in enumerate(zip(look.key_lights, texels, strict=True)):
            lamp, lamp_to_base = _lamp(light)
            lens = np.diag([LAMP_DISTANCE / texel] * 2 + [1, 1])
            lens[:2, 2] = width / 2
            to_map = lens @ invert(lamp_to_base)
            lamp.shadows.to_map, lamp.shadows.texel = wp.mat44(to_map), texel
            lamp.shadows.width, lamp.shadows.first_row = width, index * width
            lamps.append(lamp)

            raster, launches = make_raster(robot, (width, width), to_base, frames, margin=BLUR_RADIUS)
            upload(raster.eye, np.array([to_map, np.linalg.inv(to_map)] * frames))
            upload(raster.moved, np.full(frames, EVERYTHING))
            drawn, moments = (
                wp.zeros(frames * tiles, dtype=int, device=device),
                wp.zeros(frames * 3 * width * width, dtype=float, device=device),
            )
            outputs = (index, len(texels), self.shadowed, self.texels)
            launches.append(record(draw_moments, threads, raster, scratch, drawn, moments, device=device))
            launches.append(
                record(blur_moments, threads, raster, scratch, drawn, moments, table_height, *outputs, device=device)
            )
            self._launches += launches
        lamps += [_lamp(light)[0] for light in look.fill_lights]
        self.lamps = wp.array(lamps, dtype=Lamp, device=device) if lamps else wp.empty(0, dtype=Lamp, device=device)

    def cast_shadows(self) -> None:
        """Draw the shadow maps for the robot as it now stands."""
        for launch in self._launches:
            launch.launch()
