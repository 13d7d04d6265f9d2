"""The boxes that darken what comes near them: blocks, the walls of bins, and the parts of the gripper."""

from functools import cache
from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.render.assets import clusters, geometry
from toyblocks.render.assets.meshes import robot_meshes
from toyblocks.render.raster.kernels.boxes import Box
from toyblocks.render.raster.kernels.lanes import struct
from toyblocks.robots import Robot
from toyblocks.world.scene import Scene

REACH = 1.2  # times the height of a block or a wall: the distance within which it darkens and is mirrored
BEVEL_LOSS = 0.2  # of its bevel, by which a rounded block is smaller than a sharp one

#: The shares of the light on the table that leave an upright side, from its body and from a block's edges.
BODY_GLOW = 0.45
EDGE_GLOW = 0.2

#: For a gripper that is measured: how much of its bounds a link fills, and its reach in least half extents.
LINK_FILL = 0.8
HAND_REACH = 3.0
FINGER_REACH = 2.0


def block_boxes(skins: list[Any], light: np.ndarray) -> list[Any]:
    """For the blocks' `BlockSkin`s, and the light (3,) on the table."""
    boxes = []
    for body, skin in enumerate(skins, clusters.FIRST_BLOCK_BODY):
        half = 0.5 * skin.size - BEVEL_LOSS * skin.bevel
        colour = light * (BODY_GLOW * np.array(skin.body) + EDGE_GLOW * np.array(skin.edges))
        boxes.append(
            struct(
                Box, body=body, half=wp.vec3(half), thickness=2 * half, reach=REACH * skin.size, colour=wp.vec3(colour)
            )
        )
    return boxes


def wall_boxes(scene: Scene, lit_colours: np.ndarray) -> list[Any]:
    """`lit_colours` (R, 3) is what would leave each region's walls if they lay level."""
    return [
        struct(
            Box,
            body=body,
            centre=wp.vec3(centre),
            half=wp.vec3(half),
            thickness=region.wall_height,
            reach=REACH * region.wall_height,
            colour=wp.vec3(BODY_GLOW * colour),
        )
        for region, body, colour in zip(scene.regions, clusters.region_bodies(scene), lit_colours, strict=False)
        for centre, half in zip(*geometry.walls_of(region), strict=True)
    ]


@cache
def _measured(robot: Robot) -> tuple[tuple[int, Any, Any, float], ...]:
    """As `Gripper.shade_boxes`: one in the hand, and one in each other link that has a pad."""
    meshes = robot_meshes(robot)[robot.hand_link :]
    boxes = []
    for link in sorted({0, *(box.link for box in robot.gripper.boxes if box.is_pad)}):
        vertices = meshes[link].vertices
        if not len(vertices) or not np.ptp(vertices, axis=0).all():
            continue
        centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        half = LINK_FILL * np.ptp(vertices, axis=0) / 2
        reach = (FINGER_REACH if link else HAND_REACH) * float(half.min())
        boxes.append((link, centre, half, reach))
    return tuple(boxes)


def gripper_boxes(scene: Scene) -> list[Any]:
    robot = scene.robot
    bodies = clusters.link_bodies(scene)[robot.hand_link :]
    return [
        struct(Box, body=bodies[link], centre=wp.vec3(centre), half=wp.vec3(half), reach=reach)
        for link, centre, half, reach in robot.gripper.shade_boxes or _measured(robot)
    ]
