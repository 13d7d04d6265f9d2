"""The robot ready to draw: its meshes in clusters, with smooth normals and baked ambient occlusion."""

from functools import cache
from pathlib import Path

import numpy as np

from toyblocks.kernels import wp
from toyblocks.render.cache import cached_arrays
from toyblocks.render.geometry import CLUSTER, ROBOT_GROUP, Clusters, clustered
from toyblocks.render.meshes import TOLERANCES, Mesh, mesh_sources, robot_meshes
from toyblocks.render.simplify import face_normals, unit
from toyblocks.world.robot import GRIPPER_OPEN, HOME, LINKS, link_transforms

CREASE = np.cos(np.radians(42))  # faces that meet at a sharper angle keep their edge
RAYS = 24  # from each corner of each face
REACH = 0.09  # m: what is further off moves with other joints, so it is not baked
INSET = 0.35  # of the way to its face's centre that a corner is sampled, as the corner itself may be buried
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
            corners = mesh.vertices[mesh.faces]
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
