"""The scene's triangles, in the clusters that the rasterizer takes: blocks, table and stand here, the arm in `arm`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from toyblocks.render.assets.meshes import PAINTS
from toyblocks.render.assets.simplify import unit
from toyblocks.robots.panda import LINKS
from toyblocks.robots.table import TABLE_LOWER, TABLE_THICKNESS, TABLE_UPPER

CLUSTER = 32  # triangles: one bit each in an integer

#: What moves as one: the robot's links, then the furniture, then each block.
FURNITURE_BODY = len(LINKS)
FIRST_BLOCK_BODY = FURNITURE_BODY + 1

#: What is shaded as one. A triangle's tag is its group, its paint and its index, packed by these shifts.
BACKDROP_GROUP, TABLE_GROUP, ROBOT_GROUP, STAND_GROUP, FIRST_BLOCK_GROUP = range(5)
GROUP_SHIFT, PAINT_SHIFT = 24, 20
STAND_PAINT, PLATE_PAINT = len(PAINTS), len(PAINTS) + 1

TABLE_BEVEL = 0.004  # m
FLOOR = -0.75  # m: z at which the legs and the stand end
LEG_INSET, LEG_HALF = 0.07, 0.025  # m


@dataclass(frozen=True, eq=False)
class Clusters:
    corners: np.ndarray  # (C, CLUSTER, 3, 3) float32 m in the body's frame; unused triangles are zero
    shading: np.ndarray  # (C, CLUSTER, 3, 4) float32: each corner's normal and its openness to the sky
    tags: np.ndarray  # (C, CLUSTER) int32
    bodies: np.ndarray  # (C,) int32


def clustered(corners: np.ndarray, shading: np.ndarray, paints: np.ndarray | int, group: int, body: int) -> Clusters:
    """Clusters of triangles (F, 3, 3) in the order given."""

    def padded(values: np.ndarray, dtype: type) -> np.ndarray:
        spare: np.ndarray = np.zeros((-len(values) % CLUSTER, *values.shape[1:]), dtype=dtype)
        return np.concatenate([values.astype(dtype), spare]).reshape(-1, CLUSTER, *values.shape[1:])

    tags = padded(np.broadcast_to(group << GROUP_SHIFT | paints << PAINT_SHIFT, len(corners)), np.int32)
    return Clusters(padded(corners, np.float32), padded(shading, np.float32), tags, np.full(len(tags), body, np.int32))


def joined(parts: Sequence[Clusters]) -> Clusters:
    """All the parts, with each triangle's index added to its tag."""
    corners, shading, tags, bodies = (
        np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True)
    )
    return Clusters(corners, shading, tags | np.arange(tags.size, dtype=np.int32).reshape(tags.shape), bodies)


@cache
def _rounded_cube() -> tuple[np.ndarray, np.ndarray]:
    """For the corners (108, 3, 3) of a rounded box's triangles: which corner of its core, and the normal there."""
    steps = np.array([-2, -1, 1, 2])
    quad = np.array([[[0, 0], [1, 0], [1, 1]], [[0, 0], [1, 1], [0, 1]]])
    grid = steps[np.concatenate([quad + cell for cell in np.ndindex(3, 3)])]
    top = np.concatenate([grid, np.full((*grid.shape[:2], 1), 2)], axis=-1)
    points = np.concatenate([np.roll(face, axis, axis=-1) for axis in range(3) for face in (top, top * [1, -1, -1])])
    return np.sign(points), unit(points - np.sign(points))


def rounded_box(
    lower: np.ndarray, upper: np.ndarray, radius: float, group: int, body: int = FURNITURE_BODY, paint: int = 0
) -> Clusters:
    """A box between two corners, its edges rounded to `radius`."""
    sides, normals = _rounded_cube()
    corners = (lower + upper) / 2 + sides * ((upper - lower) / 2 - radius) + radius * normals
    return clustered(corners, np.concatenate([normals, np.ones_like(normals[..., :1])], axis=-1), paint, group, body)


def table_corners(height: float) -> tuple[np.ndarray, np.ndarray]:
    return np.append(TABLE_LOWER, height - TABLE_THICKNESS), np.append(TABLE_UPPER, height)


def furniture(table_height: float) -> list[Clusters]:
    """The table on its legs, and the robot's stand: a plate on a column on a foot."""
    lower, upper = table_corners(table_height)
    legs = [
        ([x - LEG_HALF, y - LEG_HALF, FLOOR], [x + LEG_HALF, y + LEG_HALF, lower[2]], STAND_PAINT)
        for x in (lower[0] + LEG_INSET, upper[0] - LEG_INSET)
        for y in (lower[1] + LEG_INSET, upper[1] - LEG_INSET)
    ]
    stand = [
        ([-0.18, -0.125, -0.02], [0.11, 0.125, 0.0], PLATE_PAINT),
        ([-0.12, -0.085, FLOOR], [0.05, 0.085, -0.018], STAND_PAINT),
        ([-0.26, -0.22, FLOOR], [0.19, 0.22, FLOOR + 0.025], STAND_PAINT),
    ]
    frame = [
        rounded_box(np.array(low), np.array(high), 0.005, STAND_GROUP, paint=paint) for low, high, paint in legs + stand
    ]
    return [rounded_box(lower, upper, TABLE_BEVEL, TABLE_GROUP), *frame]


def blocks(sizes: np.ndarray, bevel: float) -> list[Clusters]:
    """Cubes of these edges (N,), rounded by `bevel` of the edge."""
    return [
        rounded_box(
            np.full(3, -size / 2), np.full(3, size / 2), bevel * size, FIRST_BLOCK_GROUP + slot, FIRST_BLOCK_BODY + slot
        )
        for slot, size in enumerate(sizes)
    ]
