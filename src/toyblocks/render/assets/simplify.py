"""Mesh simplification that keeps the borders between colours, by quadric error (Garland and Heckbert, 1997).

A vertex only ever moves onto a neighbour, so the surface stays welded and no crack can open. Each round makes
many collapses at once, no two of which touch the same face.
"""

from collections.abc import Iterator, Sequence

import numpy as np

BORDER_WEIGHT = 1.0  # of a border's squared length, against the areas of the faces beside it
SHARPEST_TURN = 0.5  # the least cosine between a face's normal before and after a collapse
ROUNDS = 8  # at each error bound; later ones find few collapses
BOUNDS = (0.35, 0.6, 1.0)  # of a level's tolerance, in turn, so that cheap collapses come first


def face_normals(corners: np.ndarray) -> np.ndarray:
    """Normals (F, 3) of triangles (F, 3, 3), each twice as long as its area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors (..., 3) of length one; zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def _edges(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return faces.ravel(), faces[:, [1, 2, 0]].ravel()


def _quadrics(vertices: np.ndarray, faces: np.ndarray, paints: np.ndarray) -> np.ndarray:
    """(V, 4, 4) sums of squared distances to the planes of each vertex's faces, and to walls along its borders."""
    quadrics = np.zeros((len(vertices), 4, 4))

    def add(ends: np.ndarray, normals: np.ndarray, weights: np.ndarray) -> None:
        planes = np.column_stack([normals, -(normals * vertices[ends]).sum(axis=1)])
        np.add.at(quadrics, ends, weights[:, None, None] * planes[:, :, None] * planes[:, None, :])

    normals, (start, end) = face_normals(vertices[faces]).repeat(3, axis=0), _edges(faces)
    add(start, unit(normals), np.linalg.norm(normals, axis=1) / 2)
    shape = (len(vertices), len(vertices), paints.max() + 1)
    forth, back = (np.ravel_multi_index((*pair, paints.repeat(3)), shape) for pair in ((start, end), (end, start)))
    border = ~np.isin(forth, back)
    along = (vertices[end] - vertices[start])[border]
    for ends in (start[border], end[border]):
        add(ends, unit(np.cross(along, normals[border])), BORDER_WEIGHT * (along**2).sum(axis=1))
    return quadrics


def _independent(faces: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(V,) booleans: as many of the `wanted` vertices as can be had with no two on one face."""
    rank, chosen = np.where(wanted, rng.permutation(len(wanted)), -1), np.zeros_like(wanted)
    while len(faces := faces[(rank[faces] >= 0).any(axis=1)]):
        winners = rank >= 0
        winners[faces[rank[faces] < rank[faces].max(axis=1, keepdims=True)]] = False
        chosen |= winners
        rank[faces[winners[faces].any(axis=1)]] = -1
    return chosen


def _collapses(
    vertices: np.ndarray, faces: np.ndarray, quadrics: np.ndarray, bound: float, rng: np.random.Generator
) -> np.ndarray:
    """(V,) where each vertex goes in this round: to itself, or to a neighbour at an error below `bound`."""
    (start, end), stay = _edges(faces), np.arange(len(vertices))
    points, moved = np.column_stack([vertices[end], np.ones(len(end))]), quadrics[start]
    error = np.einsum("ei,eij,ej->e", points, moved, points) / (np.einsum("eii->e", moved[:, :3, :3]) + 1e-30)
    cheap = np.flatnonzero(error < bound**2)
    # Some chance in the choice lets a vertex whose best collapse folds a face try another in the next round.
    order = cheap[np.argsort(-(error[cheap] + 0.05 * bound**2) * rng.uniform(0.3, 1, len(cheap)), kind="stable")]
    target = stay.copy()
    sources, last = np.unique(start[order][::-1], return_index=True)
    target[sources] = end[order][::-1][last]

    opposite = faces[:, [2, 0, 1]].ravel()
    trials = np.flatnonzero((target[start] != start) & (target[start] != end) & (target[start] != opposite))
    old, new = (
        vertices[np.column_stack([first[trials], end[trials], opposite[trials]])] for first in (start, target[start])
    )
    before, after = face_normals(old), face_normals(new)
    # A sliver may turn as it likes: it is too thin to see.
    broad = np.linalg.norm(after, axis=1) > bound * np.linalg.norm(new[:, 1:] - new[:, :1], axis=2).max(axis=1)
    folding = start[trials[broad & ((unit(before) * unit(after)).sum(axis=1) < SHARPEST_TURN)]]
    target[folding] = folding
    return np.where(_independent(faces, target != stay, rng), target, stay)


def simplify(
    vertices: np.ndarray, faces: np.ndarray, paints: np.ndarray, tolerances: Sequence[float], rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Faces (F, 3) over the same vertices, and their paints (F,), for each of the growing `tolerances` (m, RMS)."""
    quadrics = _quadrics(vertices, faces, paints)
    for tolerance in tolerances:
        for share in np.repeat(BOUNDS, ROUNDS):
            target = _collapses(vertices, faces, quadrics, share * tolerance, rng)
            moving = np.flatnonzero(target != np.arange(len(vertices)))
            np.add.at(quadrics, target[moving], quadrics[moving])
            faces = target[faces]
            whole = (faces != faces[:, [1, 2, 0]]).all(axis=1)
            faces, paints = faces[whole], paints[whole]
        yield faces, paints
