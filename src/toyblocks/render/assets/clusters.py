"""Triangles in the form that the rasterizer takes, and the numbers by which it tells them apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from toyblocks.world.regions import MAX_REGIONS
from toyblocks.world.scene import Scene

CLUSTER = 32  # triangles: one bit each in an integer
SPHERE_ALLOWANCE = 1e-4  # m around a cluster, for rounding

#: A body is what moves as one: the furniture, then each block, each region, and each of the robot's links.
FURNITURE_BODY = 0
FIRST_BLOCK_BODY = 1

#: A group is what is shaded as one. Each has a bit in an integer.
BACKDROP_GROUP, TABLE_GROUP, ROBOT_GROUP, STAND_GROUP, FIRST_REGION_GROUP = range(5)
FIRST_BLOCK_GROUP = FIRST_REGION_GROUP + MAX_REGIONS
MOST_BLOCKS_DRAWN = 32 - FIRST_BLOCK_GROUP

#: A paint is the colour of a triangle that has no texture.
STAND_PAINT, PLATE_PAINT, FIRST_RIM_PAINT = range(3)
FIRST_FLOOR_PAINT = FIRST_RIM_PAINT + MAX_REGIONS
FIRST_ROBOT_PAINT = FIRST_FLOOR_PAINT + MAX_REGIONS

#: A triangle's tag holds, from the highest bits down, its group, its paint and its index.
GROUP_SHIFT = 26
PAINT_SHIFT = 20
PAINT_MASK = (1 << (GROUP_SHIFT - PAINT_SHIFT)) - 1
TRIANGLE_MASK = (1 << PAINT_SHIFT) - 1
MAX_ROBOT_PAINTS = PAINT_MASK + 1 - FIRST_ROBOT_PAINT


def region_bodies(scene: Scene) -> range:
    first = FIRST_BLOCK_BODY + len(scene.blocks)
    return range(first, first + len(scene.regions))


def link_bodies(scene: Scene) -> range:
    first = region_bodies(scene).stop
    return range(first, first + len(scene.robot.link_names))


@dataclass(frozen=True, eq=False)
class Clusters:
    corners: np.ndarray  # (C, 3 corners, xyz, CLUSTER) float32 m in the body's frame; unused triangles are zero
    spheres: np.ndarray  # (C, 4) float32 the centre and radius of one around each cluster
    shading: np.ndarray  # (C, CLUSTER, 3, 4) float32: each corner's normal and its openness to the sky
    tags: np.ndarray  # (C, CLUSTER) int32
    bodies: np.ndarray  # (C,) int32


def _in_clusters(values: np.ndarray, dtype: type) -> np.ndarray:
    """(F, ...) as (C, CLUSTER, ...), filled up with zeros."""
    spare: np.ndarray = np.zeros((-len(values) % CLUSTER, *values.shape[1:]), dtype=dtype)
    return np.concatenate([values.astype(dtype), spare]).reshape(-1, CLUSTER, *values.shape[1:])


def _spheres(by_lane: np.ndarray, triangles: int) -> np.ndarray:
    """For `Clusters.corners`, of which that many triangles are used."""
    points = by_lane.copy()
    if spare := -triangles % CLUSTER:
        points[-1, ..., -spare:] = points[-1, ..., :1]
    centres = (points.min(axis=(1, 3)) + points.max(axis=(1, 3))) / 2
    squared = np.square(points - centres[:, None, :, None]).sum(axis=2).max(axis=(1, 2))
    return np.column_stack([centres, np.sqrt(squared) + SPHERE_ALLOWANCE])


def clustered(corners: np.ndarray, shading: np.ndarray, paints: np.ndarray | int, group: int, body: int) -> Clusters:
    """Clusters of triangles (F, 3, 3) in the order given."""
    tags = np.broadcast_to(group << GROUP_SHIFT | paints << PAINT_SHIFT, len(corners))
    tags = _in_clusters(tags, np.int32)
    bodies = np.full(len(tags), body, np.int32)
    by_lane = np.ascontiguousarray(_in_clusters(corners, np.float32).transpose(0, 2, 3, 1))
    return Clusters(by_lane, _spheres(by_lane, len(corners)), _in_clusters(shading, np.float32), tags, bodies)


def joined(parts: Sequence[Clusters]) -> Clusters:
    """All the parts, with each triangle's index added to its tag."""
    tags = np.concatenate([part.tags for part in parts])
    indices = np.arange(tags.size, dtype=np.int32).reshape(tags.shape)
    return Clusters(
        corners=np.concatenate([part.corners for part in parts]),
        spheres=np.concatenate([part.spheres for part in parts]),
        shading=np.concatenate([part.shading for part in parts]),
        tags=tags | indices,
        bodies=np.concatenate([part.bodies for part in parts]),
    )
