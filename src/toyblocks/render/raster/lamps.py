"""Key and fill lights, their colours, and the robot's shadow map for each key light."""

import math
from functools import cache
from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.poses import invert, transform
from toyblocks.render.assets.arm import SHADOW_LEVEL, robot_clusters
from toyblocks.render.assets.clusters import joined
from toyblocks.render.assets.sky.lighting import LUMINANCE
from toyblocks.render.cameras import facing_back
from toyblocks.render.look.schema import FillLight, KeyLight, Look
from toyblocks.render.raster.arrays import struct, upload, zeros
from toyblocks.render.raster.kernels.shading.light import Lamp
from toyblocks.render.raster.kernels.shadow_maps import (
    BLUR_RADIUS,
    LAMP_DISTANCE,
    MAP_RADIUS,
    MOMENTS,
    Casting,
    ShadowMap,
)
from toyblocks.render.raster.kernels.tiles import PIXELS, TILE
from toyblocks.render.raster.schedules import Schedule
from toyblocks.robots import Robot
from toyblocks.world.scene import Scene

SPREAD = (0.015, 0.2)  # rad: a lamp's radius at softness 0 and 1
TEXEL = (0.005, 0.016)  # a shadow map's texel at softness 0 and 1, in the map's lengths; the blur spans five
SPARE_TILES = 3  # across a map: one on either border, which isn't blurred, and one for rounding
SCALE_STEP = 0.25  # to which a map's scale is rounded up

WAVELENGTHS = np.array([610e-9, 550e-9, 465e-9])  # m, standing for red, green and blue
SECOND_RADIATION_CONSTANT = 0.014388  # m K
WHITE_KELVIN = 6500
TINT_GAIN = 0.3  # on green, at a tint of 1


def _planck_denominator(kelvin: float) -> np.ndarray:
    return np.expm1(SECOND_RADIATION_CONSTANT / (WAVELENGTHS * kelvin))


def light_colour(kelvin: float, tint: float) -> np.ndarray:
    """Linear RGB (3,) of luminance 1, by Planck's law."""
    colour = _planck_denominator(WHITE_KELVIN) / _planck_denominator(kelvin)
    colour[1] *= 1 + TINT_GAIN * tint
    return colour / (colour @ LUMINANCE)


def shed_on_table(look: Look) -> np.ndarray:
    """The light (3,) that a drawn look sheds on a level surface, about."""
    shed = np.full(3, look.environment.strength)
    for light in (*look.key_lights, *look.fill_lights):
        shed = shed + light.strength * np.sin(np.radians(light.elevation)) * light_colour(light.temperature, light.tint)
    return shed


@cache
def _map_scale(robot: Robot) -> float:
    """Metres for each unit of length in the robot's shadow maps, such that they hold it when it is stretched out."""
    home = robot.arm.home
    joints = robot.link_transforms(home, robot.home_fingers)[1 : robot.hand_link + 1, :3, 3]
    chain = np.vstack([joints, robot.tool_transform(home)[:3, 3]])
    length = np.linalg.norm(np.diff(chain, axis=0), axis=1).sum()
    return SCALE_STEP * math.ceil(length / MAP_RADIUS / SCALE_STEP)


def _lamp_to_base(light: FillLight, robot: Robot) -> np.ndarray:
    """(4, 4) the lamp as a camera that looks at the robot's shoulder."""
    rotation = facing_back(light.azimuth, light.elevation)
    return transform(rotation, robot.arm.shoulder - _map_scale(robot) * LAMP_DISTANCE * rotation[:, 2])


def _lamp(light: FillLight, robot: Robot) -> Any:
    to_base = _lamp_to_base(light, robot)
    return struct(
        Lamp,
        direction=wp.vec3(-to_base[:3, 2]),
        position=wp.vec3(to_base[:3, 3]),
        colour=wp.vec3(light.strength * light_colour(light.temperature, light.tint)),
        spread=float(np.interp(light.softness, (0, 1), SPREAD)),
    )


def _texel(light: KeyLight) -> float:
    return float(np.interp(light.softness, (0, 1), TEXEL))


def _to_map(light: KeyLight, robot: Robot, width: int) -> np.ndarray:
    """(4, 4) as `ShadowMap.to_map`."""
    focal = LAMP_DISTANCE / _texel(light)
    lens = np.diag([focal, focal, 1, 1])
    lens[:2, 2] = width / 2
    lens[:3] /= _map_scale(robot)
    return lens @ invert(_lamp_to_base(light, robot))


class Lamps:
    """The lights of a drawn look on the device."""

    def __init__(self, scene: Scene, look: Look, schedule: Schedule) -> None:
        device = schedule.device
        robot = scene.robot
        maps = len(look.key_lights)
        # The maps share one array, so they share the width that the finest needs.
        finest = min(map(_texel, look.key_lights), default=1.0)
        width = TILE * (int(2 * MAP_RADIUS / finest / TILE) + SPARE_TILES)
        tiles = width * width // PIXELS
        self.texels = zeros(schedule.frames * max(maps, 1) * width * width, int, device)
        self.shadowed = zeros(schedule.frames * max(maps, 1) * tiles, int, device)

        links = robot_clusters(scene, [SHADOW_LEVEL] * len(robot.link_names))
        clusters = joined(links)
        lamps = [_lamp(light, robot) for light in (*look.key_lights, *look.fill_lights)]
        self._moved: list[Any] = []
        self._launches: list[Any] = []
        for index, light in enumerate(look.key_lights):
            to_map = _to_map(light, robot, width)
            texel = _map_scale(robot) * _texel(light)
            shadows = struct(ShadowMap, to_map=wp.mat44(to_map), texel=texel, width=width, first_row=index * width)
            lamps[index].shadows = shadows

            raster = schedule.raster(clusters, (width, width), inset=0.0, margin=BLUR_RADIUS)
            upload(raster.eye, np.array([to_map, np.linalg.inv(to_map)] * schedule.frames))
            casting = struct(
                Casting,
                raster=raster,
                first_gripper_cluster=sum(len(link.bodies) for link in links[: robot.hand_link]),
                table_height=scene.table_height,
                lamp=index,
                lamps=maps,
                drawn=zeros(schedule.slots * tiles, int, device),
                moments=zeros(schedule.slots * MOMENTS * width * width, float, device),
                shadowed_out=self.shadowed,
                texels_out=self.texels,
            )
            self._moved.append(raster.moved)
            self._launches += schedule.casting(casting)
        self.lamps = wp.array(lamps, dtype=Lamp, device=device) if lamps else wp.empty(0, dtype=Lamp, device=device)

    def cast_shadows(self, moved: np.ndarray) -> None:
        """Draw the shadow maps for the robot as it stands in each frame. `moved` is as in `Raster`."""
        for array in self._moved:
            upload(array, moved)
        for launch in self._launches:
            launch.launch()
