"""Closing a link's holes. Its covers are loose shells, which gape once they are simplified, and show what is behind."""

from dataclasses import replace

import numpy as np

from toyblocks.render.assets.fitting import is_enclosed
from toyblocks.render.assets.meshes import Mesh
from toyblocks.render.assets.simplify import edges_of, face_normals, unit

SINKING = 0.4  # of a hole's radius, by which the middle of its plug lies deeper than its rim
LEAST_ALIGNMENT = -0.3  # the mean cosine between a plug and the faces around it; with less it is a cover's back


def _borders(mesh: Mesh) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges that only one face has: their first vertices (E,), their second, and that face."""
    start, end = edges_of(mesh.faces.astype(np.int64))
    count = len(mesh.vertices)
    edges = np.flatnonzero(~np.isin(start * count + end, end * count + start))
    return start[edges], end[edges], edges // 3


def overlapping(mesh: Mesh, distance: float) -> Mesh:
    """With the vertices on open borders moved outwards by `distance` m."""
    start, end, faces = _borders(mesh)
    outwards = np.cross(mesh.vertices[end] - mesh.vertices[start], unit(face_normals(mesh.corners))[faces])
    sums = np.zeros_like(mesh.vertices)
    np.add.at(sums, start, outwards)
    np.add.at(sums, end, outwards)
    return replace(mesh, vertices=mesh.vertices + distance * unit(sums))


def _plug(mesh: Mesh, start: np.ndarray, end: np.ndarray, faces: np.ndarray) -> Mesh:
    """With a shallow funnel in the hole that has this border, as far as it stays inside the link."""
    rim = mesh.vertices[start]
    middle = rim.mean(axis=0)
    normals = np.cross(rim - middle, middle - mesh.vertices[end])
    outwards = unit(normals.sum(axis=0))
    if (unit(face_normals(mesh.corners[faces])) @ outwards).mean() < LEAST_ALIGNMENT:
        return mesh
    apex = middle - SINKING * np.linalg.norm(rim - middle, axis=1).min() * outwards
    is_inside = is_enclosed(mesh, (rim + mesh.vertices[end] + apex) / 3, outwards)
    # Its vertices are its own, so that its normals and its darkness are not shared with the rim's.
    funnel = np.stack([mesh.vertices[end], rim, np.broadcast_to(apex, rim.shape)], axis=1)[is_inside]
    return replace(
        mesh,
        vertices=np.vstack([mesh.vertices, funnel.reshape(-1, 3)]),
        faces=np.vstack([mesh.faces, len(mesh.vertices) + np.arange(3 * len(funnel)).reshape(-1, 3)]),
        paints=np.append(mesh.paints, mesh.paints[faces[is_inside]]),
    )


def plugged(mesh: Mesh) -> Mesh:
    """With faces added in each hole that a cover lies over."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    start, end, faces = _borders(mesh)
    count = len(mesh.vertices)
    _, loop_of_vertex = connected_components(coo_array((np.ones(len(start)), (start, end)), shape=(count, count)))
    loops = loop_of_vertex[start]
    for loop in np.unique(loops):
        mesh = _plug(mesh, start[loops == loop], end[loops == loop], faces[loops == loop])
    return mesh
