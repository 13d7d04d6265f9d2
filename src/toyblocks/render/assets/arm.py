"""A robot ready to draw: its meshes in clusters, with smooth normals and baked ambient occlusion."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from toyblocks.kernels import wp
from toyblocks.render.assets import fitting, holes, meshes
from toyblocks.render.assets.cache import cached_arrays
from toyblocks.render.assets.clusters import (
    CLUSTER,
    FIRST_ROBOT_PAINT,
    ROBOT_GROUP,
    Clusters,
    clustered,
    link_bodies,
)
from toyblocks.render.assets.meshes import TOLERANCES, Mesh, full_meshes, robot_meshes
from toyblocks.render.assets.simplify import face_normals, unit
from toyblocks.robots import Robot
from toyblocks.world.scene import Scene

SHADOW_LEVEL = len(TOLERANCES) - 1  # only ever seen as a shadow

CREASE = np.cos(np.radians(42))  # faces that meet at a sharper angle keep their edge
#: Of a level's tolerance, by which open borders are pushed under their neighbours. More would blur the paints' borders,
#: which a shadow doesn't have.
OVERLAP = 0.5
SHADOW_OVERLAP = 1.2

DIRECTION_WEIGHT = 0.02  # m: triangles that face opposite ways count as twice this apart

RAYS = 24  # from each corner of each face
REACH = 0.09  # m: what is further off moves with other joints, so it is not baked
INSET = 0.35  # of the way to its face's centre that a corner is sampled, as the corner itself may be buried
GOLDEN_ANGLE = 2.39996  # rad between successive rays, which spreads them evenly
PATTERNS = 89  # different turns of the rays, so that neighbouring corners don't share their errors
NORMAL_WEIGHT = 1.1  # a little over 1, so that no ray grazes its own face


@wp.kernel
def _trace(
    mesh: wp.uint64, points: wp.array[wp.vec3], normals: wp.array[wp.vec3], openness_out: wp.array[float]
) -> None:
    corner = wp.tid()
    blocked = float(0.0)
    for ray in range(RAYS):
        height = 1.0 - (2.0 * float(ray) + 1.0) / float(RAYS)
        turn = GOLDEN_ANGLE * float(ray + corner % PATTERNS)
        ring = wp.sqrt(1.0 - height * height)
        on_sphere = wp.vec3(ring * wp.cos(turn), ring * wp.sin(turn), height)
        # The normal plus a point on the unit sphere is distributed as the cosine.
        direction = wp.normalize(NORMAL_WEIGHT * normals[corner] + on_sphere)
        hit = wp.mesh_query_ray(mesh, points[corner], direction, REACH)
        if hit.result:
            blocked += 1.0 - hit.t / REACH
    openness_out[corner] = 1.0 - blocked / float(RAYS)


def _vectors(values: np.ndarray) -> wp.array:
    return wp.array(values.reshape(-1, 3), dtype=wp.vec3, device="cpu")


def _openness(robot: Robot, links: tuple[Mesh, ...], lift: float) -> list[np.ndarray]:
    """For each link (F, 3): how much of the sky its faces' corners see, `lift` m above them, in the home pose."""
    frames = robot.link_transforms(robot.arm.home, robot.home_fingers)
    posed = [mesh.corners @ frame[:3, :3].T + frame[:3, 3] for mesh, frame in zip(links, frames, strict=True)]
    corners = np.concatenate(posed)
    normals = np.broadcast_to(unit(face_normals(corners))[:, None], corners.shape)
    points = corners + INSET * (corners.mean(axis=1, keepdims=True) - corners) + lift * normals
    count = 3 * len(corners)
    openness = wp.empty(count, dtype=float, device="cpu")
    if count:
        whole = wp.Mesh(_vectors(corners), wp.array(np.arange(count), dtype=int, device="cpu"))
        wp.launch(_trace, count, [whole.id, _vectors(points), _vectors(normals), openness], device="cpu")
    ends = np.cumsum([len(link) for link in posed])
    return np.split(openness.numpy().reshape(-1, 3).copy(), ends[:-1])


def _smoothed(mesh: Mesh, openness: np.ndarray) -> np.ndarray:
    """(F, 3, 4) normal and openness, each corner's averaged by area with those that share its vertex and no crease."""
    from scipy.sparse import coo_array

    count = mesh.faces.size
    places = (np.arange(count), mesh.faces.ravel())
    incidence = coo_array((np.ones(count), places), shape=(count, len(mesh.vertices))).tocsr()
    mine, other = (incidence @ incidence.T).nonzero()

    weighted_normals = face_normals(mesh.corners.astype(float)).repeat(3, axis=0)
    normals = unit(weighted_normals)
    areas = np.linalg.norm(weighted_normals, axis=1)
    is_smooth = (normals[mine] * normals[other]).sum(axis=1) > CREASE

    def summed(values: np.ndarray) -> np.ndarray:
        sums = np.zeros_like(values)
        np.add.at(sums, mine[is_smooth], values[other[is_smooth]])
        return sums

    mean_openness = summed(areas * openness.ravel()) / (summed(areas) + 1e-30)
    return np.column_stack([unit(summed(weighted_normals)), mean_openness]).reshape(-1, 3, 4)


def _places(corners: np.ndarray) -> np.ndarray:
    """(F, 6) each triangle's centre and direction: a cluster that faces away as a whole costs nothing to draw."""
    return np.hstack([corners.mean(axis=1), DIRECTION_WEIGHT * unit(face_normals(corners))])


def _compact_order(centres: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`indices` ordered so that each run of CLUSTER lies close together."""
    if len(indices) <= CLUSTER:
        return indices
    longest_axis = np.ptp(centres[indices], axis=0).argmax()
    ordered = indices[np.argsort(centres[indices, longest_axis], kind="stable")]
    clusters = -(-len(indices) // CLUSTER)
    halves = np.split(ordered, [clusters // 2 * CLUSTER])
    return np.concatenate([_compact_order(centres, half) for half in halves])


def _finished(simplified: Mesh, surface: fitting.Surface, tolerance: float) -> Mesh:
    fitted = fitting.fitted(holes.overlapping(simplified, OVERLAP * tolerance), surface, tolerance)
    plugged = holes.plugged(fitted)
    return fitted if plugged is fitted else fitting.fitted(plugged, surface, tolerance)


def _drawn_levels(robot: Robot, link: int) -> list[Mesh]:
    """The link at each level of detail. Its shadow's is not fitted: it stays inside the others, and shades none."""
    levels = [robot_meshes(robot, level)[link] for level in range(len(TOLERANCES))]
    if not len(levels[0].faces):
        return levels
    surface = fitting.surface_of(full_meshes(robot)[link])
    for level, tolerance in enumerate(TOLERANCES[:SHADOW_LEVEL]):
        if len(levels[level].faces):
            levels[level] = _finished(levels[level], surface, tolerance)
    levels[SHADOW_LEVEL] = holes.overlapping(levels[SHADOW_LEVEL], SHADOW_OVERLAP * TOLERANCES[SHADOW_LEVEL])
    return levels


def _bake(robot: Robot) -> dict[str, np.ndarray]:
    arrays = {}
    by_level = zip(*(_drawn_levels(robot, link) for link in range(len(robot.link_names))), strict=True)
    for level, (links, tolerance) in enumerate(zip(by_level, TOLERANCES, strict=True)):
        for link, (mesh, openness) in enumerate(zip(links, _openness(robot, links, tolerance), strict=True)):
            corners = mesh.corners.astype(np.float32)
            order = _compact_order(_places(corners), np.arange(len(corners)))
            arrays[f"{link}/{level}/corners"] = corners[order]
            arrays[f"{link}/{level}/shading"] = _smoothed(mesh, openness)[order]
            arrays[f"{link}/{level}/paints"] = mesh.paints[order]
    return arrays


@cache
def _baked(robot: Robot) -> dict[str, np.ndarray]:
    sources = [Path(__file__), Path(fitting.__file__), Path(holes.__file__), *meshes.SOURCES]
    return cached_arrays(f"arm-{robot.looks_digest}", sources, lambda: _bake(robot))


@cache
def _link_clusters(robot: Robot, link: int, level: int) -> Clusters:
    corners, shading, paints = (_baked(robot)[f"{link}/{level}/{key}"] for key in ("corners", "shading", "paints"))
    return clustered(corners, shading, FIRST_ROBOT_PAINT + paints, ROBOT_GROUP, body=0)


def link_triangles(robot: Robot, link: int, level: int) -> np.ndarray:
    """(F, 3, 3) those that are drawn, in the link's frame."""
    return _baked(robot)[f"{link}/{level}/corners"]


def robot_clusters(scene: Scene, levels: Sequence[int]) -> list[Clusters]:
    """Each link of the scene's robot, at its level of detail."""
    links = [_link_clusters(scene.robot, link, level) for link, level in enumerate(levels)]
    return [
        replace(clusters, bodies=np.full_like(clusters.bodies, body))
        for clusters, body in zip(links, link_bodies(scene), strict=True)
    ]
