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

#: A collapse's cost is its error, plus this share of the squared bound, times a random factor in this range. So a
#: vertex whose best collapse folds a face tries another in the next round.
LEAST_COST = 0.05
COST_FACTORS = (0.3, 1.0)


def face_normals(corners: np.ndarray) -> np.ndarray:
    """Normals (F, 3) of triangles (F, 3, 3), each twice as long as its area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors (..., 3) of length one; zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def edges_of(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vertices (3 F,) at which the faces' edges start, and those at which they end."""
    return faces.ravel(), np.roll(faces, -1, axis=1).ravel()


def _quadrics(vertices: np.ndarray, faces: np.ndarray, paints: np.ndarray) -> np.ndarray:
    """(V, 4, 4) sums of squared distances to the planes of each vertex's faces, and to walls along its borders."""
    quadrics = np.zeros((len(vertices), 4, 4))

    def add_planes(through: np.ndarray, normals: np.ndarray, weights: np.ndarray) -> None:
        planes = np.column_stack([normals, -(normals * vertices[through]).sum(axis=1)])
        np.add.at(quadrics, through, weights[:, None, None] * planes[:, :, None] * planes[:, None, :])

    start, end = edges_of(faces)
    normals = face_normals(vertices[faces]).repeat(3, axis=0)
    add_planes(start, unit(normals), np.linalg.norm(normals, axis=1) / 2)

    # An edge is a border unless a face of the same paint runs along it the other way.
    shape = (len(vertices), len(vertices), paints.max() + 1)
    forth = np.ravel_multi_index((start, end, paints.repeat(3)), shape)
    back = np.ravel_multi_index((end, start, paints.repeat(3)), shape)
    on_border = ~np.isin(forth, back)
    along = (vertices[end] - vertices[start])[on_border]
    walls = unit(np.cross(along, normals[on_border]))
    weights = BORDER_WEIGHT * (along**2).sum(axis=1)
    add_planes(start[on_border], walls, weights)
    add_planes(end[on_border], walls, weights)
    return quadrics


def _independent(faces: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(V,) booleans: as many of the `wanted` vertices as can be had with no two on one face."""
    out = -1  # the rank of a vertex that is no longer a candidate
    rank = np.where(wanted, rng.permutation(len(wanted)), out)
    chosen = np.zeros_like(wanted)
    while True:
        faces = faces[(rank[faces] != out).any(axis=1)]
        if not len(faces):
            return chosen
        is_outranked = rank[faces] < rank[faces].max(axis=1, keepdims=True)
        winners = rank != out
        winners[faces[is_outranked]] = False
        chosen |= winners
        rank[faces[winners[faces].any(axis=1)]] = out


def _cheapest_targets(
    vertices: np.ndarray, faces: np.ndarray, quadrics: np.ndarray, bound: float, rng: np.random.Generator
) -> np.ndarray:
    """(V,) the neighbour onto which each vertex can move at an error below `bound`; else the vertex itself."""
    start, end = edges_of(faces)
    points = np.column_stack([vertices[end], np.ones(len(end))])
    moved = quadrics[start]
    weights = np.einsum("eii->e", moved[:, :3, :3]) + 1e-30
    errors = np.einsum("ei,eij,ej->e", points, moved, points) / weights
    allowed = np.flatnonzero(errors < bound**2)
    costs = (errors[allowed] + LEAST_COST * bound**2) * rng.uniform(*COST_FACTORS, len(allowed))
    cheapest_first = allowed[np.argsort(-costs, kind="stable")][::-1]
    sources, first = np.unique(start[cheapest_first], return_index=True)
    targets = np.arange(len(vertices))
    targets[sources] = end[cheapest_first][first]
    return targets


def _folding(vertices: np.ndarray, faces: np.ndarray, targets: np.ndarray, bound: float) -> np.ndarray:
    """The vertices that would turn one of their faces over by moving to their targets."""
    corner, second = edges_of(faces)
    third = np.roll(faces, 1, axis=1).ravel()
    moved = targets[corner]
    reshaped = (moved != corner) & (moved != second) & (moved != third)
    old = vertices[np.column_stack([corner, second, third])[reshaped]]
    new = vertices[np.column_stack([moved, second, third])[reshaped]]
    new_normals = face_normals(new)
    turns = (unit(face_normals(old)) * unit(new_normals)).sum(axis=1) < SHARPEST_TURN
    # A sliver may turn as it likes: it is too thin to see.
    lengths = np.linalg.norm(new[:, 1:] - new[:, :1], axis=2).max(axis=1)
    is_broad = np.linalg.norm(new_normals, axis=1) > bound * lengths
    return corner[reshaped][is_broad & turns]


def simplify(
    vertices: np.ndarray, faces: np.ndarray, paints: np.ndarray, tolerances: Sequence[float], rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Faces (F, 3) over the same vertices, and their paints (F,), for each of the growing `tolerances` (m, RMS)."""
    if not len(faces):
        yield from [(faces, paints)] * len(tolerances)
        return
    quadrics = _quadrics(vertices, faces, paints)
    staying = np.arange(len(vertices))
    for tolerance in tolerances:
        for bound in tolerance * np.repeat(BOUNDS, ROUNDS):
            targets = _cheapest_targets(vertices, faces, quadrics, bound, rng)
            wanted = targets != staying
            wanted[_folding(vertices, faces, targets, bound)] = False
            moves = _independent(faces, wanted, rng)
            np.add.at(quadrics, targets[moves], quadrics[moves])
            faces = np.where(moves, targets, staying)[faces]
            survives = (faces != np.roll(faces, -1, axis=1)).all(axis=1)
            faces = faces[survives]
            paints = paints[survives]
        yield faces, paints
