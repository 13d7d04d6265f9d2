"""The triangles of everything but the robot: table, stand, blocks and regions. All are rounded boxes, in metres."""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.render.assets.clusters import (
    FIRST_BLOCK_BODY,
    FIRST_BLOCK_GROUP,
    FIRST_FLOOR_PAINT,
    FIRST_REGION_GROUP,
    FIRST_RIM_PAINT,
    FURNITURE_BODY,
    PLATE_PAINT,
    STAND_GROUP,
    STAND_PAINT,
    TABLE_GROUP,
    Clusters,
    clustered,
    region_bodies,
)
from toyblocks.render.assets.meshes import robot_meshes
from toyblocks.render.assets.simplify import unit
from toyblocks.robots import Robot
from toyblocks.world.regions import Region
from toyblocks.world.scene import Scene

TABLE_BEVEL = 0.004
FRAME_BEVEL = 0.005  # of the legs and the stand
ZONE_BORDER = 0.14  # of its shorter side
FLOOR = -0.75  # z at which the legs and the stand end
LEG_INSET = 0.07  # from the table's edges to a leg's axis, in a workspace of scale 1
LEG_HALF = 0.025

#: The stand, as corners (x, y) in a workspace of scale 1: a plate on a column on a foot.
PLATE = np.array([[-0.18, -0.125], [0.11, 0.125]])
COLUMN = np.array([[-0.12, -0.085], [0.05, 0.085]])
FOOT = np.array([[-0.26, -0.22], [0.19, 0.22]])
PLATE_BOTTOM = -0.02
COLUMN_TOP = -0.018  # inside the plate, so that no gap shows
FOOT_TOP = FLOOR + 0.025
FOOTPRINT_HEIGHT = 0.02  # what lies below this of the robot's base stands on the plate
LEAST_RISER = 0.001  # a robot over the table stands on a riser if it is higher above it than this


@cache
def _rounded_cube() -> tuple[np.ndarray, np.ndarray]:
    """For the corners (108, 3, 3) of a rounded box's triangles: which corner of its core, and the normal there.

    Each face is a grid of three by three squares over the lines -2, -1, 1 and 2. The middle square is the flat part.
    """
    lines = np.array([-2, -1, 1, 2])
    square = np.array([[[0, 0], [1, 0], [1, 1]], [[0, 0], [1, 1], [0, 1]]])
    grid = lines[np.concatenate([square + cell for cell in np.ndindex(3, 3)])]
    top = np.concatenate([grid, np.full((*grid.shape[:2], 1), lines[-1])], axis=-1)
    bottom = top * [1, -1, -1]
    points = np.concatenate([np.roll(face, axis, axis=-1) for face in (top, bottom) for axis in range(3)])
    return np.sign(points), unit(points - np.sign(points))


def _box_triangles(lower: np.ndarray, upper: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Corners (F, 3, 3) and their shading (F, 3, 4)."""
    sides, normals = _rounded_cube()
    half = (upper - lower) / 2
    radius = min(radius, half.min())
    corners = (lower + upper) / 2 + sides * (half - radius) + radius * normals
    openness = np.ones_like(normals[..., :1])
    return corners, np.concatenate([normals, openness], axis=-1)


def rounded_box(
    lower: np.ndarray, upper: np.ndarray, radius: float, group: int, body: int = FURNITURE_BODY, paint: int = 0
) -> Clusters:
    """A box between two corners, its edges rounded to `radius` or as far as its thickness allows."""
    return clustered(*_box_triangles(lower, upper, radius), paint, group, body)


@cache
def _slab_parts() -> list[np.ndarray]:
    """The indices of a box's triangles along each of its four upright sides, then those of its level top."""
    sides, _ = _rounded_cube()
    x, y, z = np.trunc(sides.mean(axis=1)).T  # not zero where all three corners are on one side
    parts = np.select([x > 0, x < 0, y > 0, (y < 0) | (z < 0)], range(4), default=4)
    return [np.flatnonzero(parts == part) for part in range(5)]


def table_corners(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The lower and the upper corner (3,) of the table's top."""
    workspace = scene.robot.workspace
    lower = np.append(workspace.table_lower, scene.table_height - workspace.table_thickness)
    upper = np.append(workspace.table_upper, scene.table_height)
    return lower, upper


def _upright(outline: ArrayLike, bottom: float, top: float, paint: int) -> Clusters:
    """A part of the legs or the stand, over the corners (2, 2) of its outline."""
    lower, upper = np.column_stack([outline, [bottom, top]])
    return rounded_box(lower, upper, FRAME_BEVEL, STAND_GROUP, paint=paint)


def _legs(scene: Scene) -> list[Clusters]:
    lower, upper = table_corners(scene)
    inset = LEG_INSET * scene.robot.workspace.scale
    axes = np.array(list(product(*zip(lower[:2] + inset, upper[:2] - inset, strict=True))))
    return [_upright([axis - LEG_HALF, axis + LEG_HALF], FLOOR, lower[2], STAND_PAINT) for axis in axes]


@cache
def _footprint(robot: Robot) -> np.ndarray:
    """(2, 2) the corners of what the robot's base stands on."""
    vertices = robot_meshes(robot)[0].vertices
    low = np.vstack([np.zeros(3), vertices[vertices[:, 2] < FOOTPRINT_HEIGHT]])[:, :2]
    return np.array([low.min(axis=0), low.max(axis=0)])


def _stand(scene: Scene) -> list[Clusters]:
    workspace = scene.robot.workspace
    footprint = _footprint(scene.robot)
    stands_on_table = (workspace.table_lower < 0).all() and (workspace.table_upper > 0).all()
    if stands_on_table:
        needs_riser = scene.table_height < -LEAST_RISER
        return [_upright(footprint, scene.table_height, 0.0, PLATE_PAINT)] if needs_riser else []
    plate = workspace.scale * PLATE
    plate = np.array([np.minimum(plate[0], footprint[0]), np.maximum(plate[1], footprint[1])])
    return [
        _upright(plate, PLATE_BOTTOM, 0.0, PLATE_PAINT),
        _upright(workspace.scale * COLUMN, FLOOR, COLUMN_TOP, STAND_PAINT),
        _upright(workspace.scale * FOOT, FLOOR, FOOT_TOP, STAND_PAINT),
    ]


def furniture(scene: Scene) -> list[Clusters]:
    """The table, with its level top last, and then its legs and the robot's stand."""
    corners, shading = _box_triangles(*table_corners(scene), TABLE_BEVEL)
    # Most tiles show the table, and should not have to look through the triangles of its edges.
    top = [clustered(corners[part], shading[part], 0, TABLE_GROUP, FURNITURE_BODY) for part in _slab_parts()]
    return [*top, *_legs(scene), *_stand(scene)]


def stand_front(scene: Scene) -> float:
    """The x beyond which no camera sees the robot's stand in front of the table's top; infinite if it is over it."""
    workspace = scene.robot.workspace
    front = max(workspace.scale * PLATE[1, 0], _footprint(scene.robot)[1, 0])
    return float(front if front < workspace.table_lower[0] else np.inf)


def blocks(scene: Scene, bevel: float) -> list[Clusters]:
    """The cubes, each rounded by `bevel` of its edge."""
    cubes = []
    for slot, size in enumerate(scene.sizes):
        half = np.full(3, size / 2)
        cubes.append(rounded_box(-half, half, bevel * size, FIRST_BLOCK_GROUP + slot, FIRST_BLOCK_BODY + slot))
    return cubes


def region_pose(region: Region, table_height: float) -> np.ndarray:
    """(7,) the frame of a region's body: the middle of its floor."""
    pose, _ = region.floor(table_height)
    return pose


def walls_of(region: Region) -> tuple[np.ndarray, np.ndarray]:
    """The centres (W, 3) and half extents (W, 3) of a region's walls, in its body's frame."""
    poses, halves = region.walls(0.0)
    heights = poses[:, 2] - region_pose(region, 0.0)[2]
    return np.column_stack([region.to_local(poses[:, :2]), heights]), halves


def _framed(half: np.ndarray, width: float) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """A flat box (3,) cut up: the half extents of its middle, and the centre and half extents of four strips around."""
    inner = half - [width, width, 0]
    strips = []
    for side in (-1, 1):
        strips.append((np.array([side * (half[0] - width / 2), 0, 0]), np.array([width / 2, half[1], half[2]])))
        strips.append((np.array([0, side * (half[1] - width / 2), 0]), np.array([inner[0], width / 2, half[2]])))
    return inner, strips


def regions(scene: Scene) -> list[Clusters]:
    """Each has a floor and a rim: the walls of a bin, or the border of a zone."""
    parts = []
    for index, (region, body) in enumerate(zip(scene.regions, region_bodies(scene), strict=True)):
        _, floor = region.floor(scene.table_height)
        rim = list(zip(*walls_of(region), strict=True))
        if not rim:
            floor, rim = _framed(floor, ZONE_BORDER * min(region.size))
        group = FIRST_REGION_GROUP + index
        parts.append(rounded_box(-floor, floor, 0.0, group, body, FIRST_FLOOR_PAINT + index))
        for centre, half in rim:
            parts.append(rounded_box(centre - half, centre + half, 0.0, group, body, FIRST_RIM_PAINT + index))
    return parts
