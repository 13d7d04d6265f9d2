"""The robot ready to draw: its meshes in clusters, with smooth normals and baked ambient occlusion."""

from functools import cache
from pathlib import Path

import numpy as np

from toyblocks.kernels import wp
from toyblocks.render.assets.cache import cached_arrays
from toyblocks.render.assets.geometry import CLUSTER, ROBOT_GROUP, Clusters, clustered
from toyblocks.render.assets.meshes import TOLERANCES, Mesh, mesh_sources, robot_meshes
from toyblocks.render.assets.simplify import face_normals, unit
from toyblocks.robots.panda import GRIPPER_OPEN, HOME, LINKS, link_transforms

CREASE = np.cos(np.radians(42))  # faces that meet at a sharper angle keep their edge
RAYS = 24  # from each corner of each face
REACH = 0.09  # m: what is further off moves with other joints, so it is not baked
INSET = 0.35  # of the way to its face's centre that a corner is sampled, as the corner itself may be buried
OVERLAP = 1.2  # of a level's tolerance, by which open borders are pushed under their neighbours
SHADOW_LEVEL = len(TOLERANCES) - 1  # only ever seen as a shadow


@wp.kernel
def _trace(
    mesh: wp.uint64, points: wp.array[wp.vec3], normals: wp.array[wp.vec3], openness_out: wp.array[float]
) -> None:
    corner = wp.tid()
    blocked = float(0.0)
    for ray in range(RAYS):
        # The normal plus a point on the unit sphere is distributed as the cosine.
        height, turn = 1.0 - (2.0 * float(ray) + 1.0) / float(RAYS), 2.39996 * float(ray + corner % 89)
        ring = wp.sqrt(1.0 - height * height)
        direction = wp.normalize(1.1 * normals[corner] + wp.vec3(ring * wp.cos(turn), ring * wp.sin(turn), height))
        hit = wp.mesh_query_ray(mesh, points[corner], direction, REACH)
        if hit.result:
            blocked += 1.0 - hit.t / REACH
    openness_out[corner] = 1.0 - blocked / float(RAYS)


def _openness(meshes: tuple[Mesh, ...], lift: float) -> list[np.ndarray]:
    """For each link (F, 3): how much of the sky its faces' corners see, `lift` m above them, in the home pose."""
    frames = link_transforms(HOME, np.full(2, GRIPPER_OPEN / 2))
    posed = [
        mesh.vertices[mesh.faces] @ frame[:3, :3].T + frame[:3, 3] for mesh, frame in zip(meshes, frames, strict=True)
    ]
    corners = np.concatenate(posed)
    normals = np.broadcast_to(unit(face_normals(corners))[:, None], corners.shape)
    points = corners + INSET * (corners.mean(axis=1, keepdims=True) - corners) + lift * normals
    vertices, *rays = (
        wp.array(array.reshape(-1, 3), dtype=wp.vec3, device="cpu") for array in (corners, points, normals)
    )
    whole = wp.Mesh(vertices, wp.array(np.arange(len(vertices)), dtype=int, device="cpu"))
    openness = wp.empty(len(vertices), dtype=float, device="cpu")
    wp.launch(_trace, len(vertices), [whole.id, *rays, openness], device="cpu")
    return np.split(openness.numpy().reshape(-1, 3).copy(), np.cumsum([len(link) for link in posed])[:-1])


def _smoothed(mesh: Mesh, openness: np.ndarray) -> np.ndarray:
    """(F, 3, 4) normal and openness, each corner's averaged by area with those that share its vertex and no crease."""
    from scipy.sparse import coo_array

    weighted, count = face_normals(mesh.vertices[mesh.faces].astype(float)).repeat(3, axis=0), mesh.faces.size
    incidence = coo_array((np.ones(count), (np.arange(count), mesh.faces.ravel()))).tocsr()
    mine, other = (incidence @ incidence.T).nonzero()
    normals, areas = unit(weighted), np.linalg.norm(weighted, axis=1)
    smooth = (normals[mine] * normals[other]).sum(axis=1) > CREASE
    sums = np.zeros((count, 5))
    np.add.at(sums, mine[smooth], np.column_stack([weighted, areas * openness.ravel(), areas])[other[smooth]])
    return np.column_stack([unit(sums[:, :3]), sums[:, 3] / (sums[:, 4] + 1e-30)]).reshape(-1, 3, 4)


def _overlapping(mesh: Mesh, distance: float) -> np.ndarray:
    """The vertices, with those on open borders moved outwards: a link's loose covers, simplified apart, would gape."""
    start, end = mesh.faces.ravel().astype(np.int64), mesh.faces[:, [1, 2, 0]].ravel().astype(np.int64)
    border = ~np.isin(start * len(mesh.vertices) + end, end * len(mesh.vertices) + start)
    normals = unit(face_normals(mesh.vertices[mesh.faces])).repeat(3, axis=0)
    outwards, sums = np.cross(mesh.vertices[end] - mesh.vertices[start], normals)[border], np.zeros_like(mesh.vertices)
    for ends in (start[border], end[border]):
        np.add.at(sums, ends, outwards)
    return mesh.vertices + distance * unit(sums)


def _compact_order(centres: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`indices` ordered so that each run of CLUSTER lies close together."""
    if len(indices) <= CLUSTER:
        return indices
    ordered = indices[np.argsort(centres[indices, np.ptp(centres[indices], axis=0).argmax()], kind="stable")]
    halves = np.split(ordered, [-(-len(indices) // CLUSTER) // 2 * CLUSTER])
    return np.concatenate([_compact_order(centres, half) for half in halves])


def _bake() -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for level, tolerance in enumerate(TOLERANCES):
        meshes = robot_meshes(level)
        for link, mesh, openness in zip(LINKS, meshes, _openness(meshes, tolerance), strict=True):
            corners = _overlapping(mesh, OVERLAP * tolerance)[mesh.faces]
            order = _compact_order(corners.mean(axis=1), np.arange(len(corners)))
            baked = {"corners": corners, "shading": _smoothed(mesh, openness), "paints": mesh.paints}
            arrays |= {f"{link}/{level}/{key}": values[order] for key, values in baked.items()}
    return arrays


@cache
def _baked() -> dict[str, np.ndarray]:
    return cached_arrays("arm", [Path(__file__), *mesh_sources()], _bake)


@cache
def link_clusters(link: int, level: int) -> Clusters:
    """LINKS[link] at one of the levels of detail."""
    corners, shading, paints = (_baked()[f"{LINKS[link]}/{level}/{key}"] for key in ("corners", "shading", "paints"))
    return clustered(corners, shading, paints, ROBOT_GROUP, link)
