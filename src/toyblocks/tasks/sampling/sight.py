"""Whether the front camera sees a block's front or top. Scenes are drawn before looks, so it allows for a range."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from toyblocks.robots import Robot
from toyblocks.tasks.sampling.cubes import Cube
from toyblocks.world import orientations
from toyblocks.world.facts import held_block
from toyblocks.world.facts.orientation import HIDING_DISTANCE, HIDING_SHARE
from toyblocks.world.glyphs import glyph_on_top, glyph_to_front
from toyblocks.world.scene import Scene

type Side = Literal["front", "top"]

#: The lowest front camera of the `randomized` look, and that of `plain`, for a robot of scale 1. In metres: how far
#: it is ahead of the workspace's middle, how far to either side it may be, and how high above the table.
LOWEST_CAMERA = (0.8, 0.32, 0.3)
PLAIN_CAMERA = (0.85, 0.0, 0.65)

LOW_ON_FACE = 0.2  # of an edge below a front face's middle: if that point is seen, nearly all of the glyph is
OBSTACLE_RADIUS = 0.85  # of its edge: a block's corners at any yaw, and some of the width of the glyph behind it


@dataclass(frozen=True)
class Sight:
    """The places of the front camera: at `x` and `z`, and anywhere between two `y`. With no `x`, no camera."""

    x: float | None = None
    y: tuple[float, float] = (0.0, 0.0)
    z: float = 0.0

    def hides(self, other: Cube, cube: Cube, side: Side) -> bool:
        """Whether `other` hides that side of `cube`: by the rule of `readable`, or from any of the camera's places."""
        ahead = other.x - cube.x
        aside = abs(other.y - cube.y)
        above = other.z - cube.z
        touching = (cube.size + other.size) / 2
        if side == "top":
            is_covered = above > 0 and math.hypot(ahead, aside) < cube.size / 2
            return is_covered or self._blocks_ray(other, cube.x, cube.y, cube.top)
        is_close_in_front = touching / 2 < ahead < touching + HIDING_DISTANCE * cube.size
        if is_close_in_front and abs(above) < cube.size / 2 and aside < touching - HIDING_SHARE * cube.size:
            return True
        return self._blocks_ray(other, cube.x + cube.size / 2, cube.y, cube.z - LOW_ON_FACE * cube.size)

    def _blocks_ray(self, other: Cube, x: float, y: float, z: float) -> bool:
        ahead = other.x - x
        if self.x is None or ahead <= 0 or other.top <= z:
            return False
        radius = OBSTACLE_RADIUS * other.size
        way_to_camera = self.x - x
        ray_height = z + (self.z - z) * max(ahead - radius, 0) / way_to_camera
        left, right = (y + (camera_y - y) * ahead / way_to_camera for camera_y in self.y)
        return ray_height < other.top and left - radius < other.y < right + radius

    def sees(self, cube: Cube, side: Side, others: Iterable[Cube]) -> bool:
        return not any(self.hides(other, cube, side) for other in others if other.slot != cube.slot)


def sights(robot: Robot, table_height: float) -> tuple[Sight, Sight, Sight]:
    """From the most demanding to the least: every built-in front camera, the plain one, and `readable`'s rule alone."""
    x, y = robot.workspace.centre.tolist()

    def sight(camera: tuple[float, float, float]) -> Sight:
        ahead, aside, above = (length * robot.workspace.scale for length in camera)
        return Sight(x + ahead, (y - aside, y + aside), table_height + above)

    return sight(LOWEST_CAMERA), sight(PLAIN_CAMERA), Sight()


def recognisable(scene: Scene) -> np.ndarray:
    """(N,) booleans: whether the plain front camera sees each block's colour, or its glyph at the front or on top."""
    _, sight, _ = sights(scene.robot, scene.table_height)
    centres_and_sizes = np.column_stack([scene.poses[:, :3], scene.sizes]).tolist()
    cubes = [Cube(slot, x, y, z, size, yaw=0.0) for slot, (x, y, z, size) in enumerate(centres_and_sizes)]
    turned, _ = orientations.nearest(scene.poses[:, 3:])
    held = held_block(scene)
    seen = []
    for cube, block, orientation in zip(cubes, scene.blocks, turned.tolist(), strict=True):
        shows_at_front = not block.glyph or orientation in glyph_to_front(block, scene.glyph_faces)
        shows_on_top = cube.slot != held and (not block.glyph or orientation in glyph_on_top(block, scene.glyph_faces))
        seen_at_front = shows_at_front and sight.sees(cube, "front", cubes)
        seen.append(seen_at_front or (shows_on_top and sight.sees(cube, "top", cubes)))
    return np.array(seen, dtype=bool)
