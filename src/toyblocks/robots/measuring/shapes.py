"""Collision shapes around a link's triangles: spheres for an arm, boxes for a gripper. Metres."""

from itertools import pairwise

import numpy as np

from toyblocks.keys import keyed_rng

SURFACE_POINTS = 6000
VOXEL = 0.004  # within which one point stands for all while spheres are placed
MOST_SPHERES = 8  # for a link
SPHERES_PER_WIDTH = 1.6  # along a link
ROUNDS = 12  # of sharing the points out among the spheres
BALL_ROUNDS = 60  # of moving a sphere's centre towards its furthest point

SLICE = 0.003  # the thickness of the slices from which boxes are merged
PAD_FLATNESS = 0.0012  # by which a pad's face may step in or out along the finger
SHORTEST_PAD = 0.009
LONGEST_PAD = 0.04
FLAT = 0.02  # rad within which triangles are taken for one face


def surface_points(triangles: np.ndarray) -> np.ndarray:
    """(P, 3) the corners of `triangles` (F, 3, 3), and points spread over the large ones."""
    rng = keyed_rng("surface points")
    areas = np.linalg.norm(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]), axis=1)
    chosen = rng.choice(len(triangles), SURFACE_POINTS, p=areas / areas.sum())
    weights = rng.dirichlet(np.ones(3), SURFACE_POINTS)
    return np.concatenate([triangles.reshape(-1, 3), np.einsum("pc,pcx->px", weights, triangles[chosen])])


def _ball_centre(points: np.ndarray) -> np.ndarray:
    """Nearly that of the smallest ball around the points, by the iteration of Badoiu and Clarkson."""
    centre = points.mean(axis=0)
    for step in range(BALL_ROUNDS):
        furthest = points[((points - centre) ** 2).sum(axis=1).argmax()]
        centre = centre + (furthest - centre) / (step + 4)
    return centre


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points[:, None] - centres, axis=-1).argmin(axis=1)


def enclosing_spheres(triangles: np.ndarray) -> np.ndarray:
    """(S, 4) centres and radii, to the millimetre, of spheres in a row along a link."""
    points = surface_points(triangles)
    _, kept = np.unique(np.floor(points / VOXEL).astype(int), axis=0, return_index=True)
    sparse = points[kept]
    _, _, axes = np.linalg.svd(sparse - sparse.mean(axis=0), full_matrices=False)
    length, _, width = np.ptp(sparse @ axes.T, axis=0)
    count = int(np.clip(np.ceil(SPHERES_PER_WIDTH * length / max(width, VOXEL)), 2, MOST_SPHERES))
    along = sparse[np.argsort(sparse @ axes[0], kind="stable")]
    centres = np.array([part.mean(axis=0) for part in np.array_split(along, count)])
    for _ in range(ROUNDS):
        owners = _nearest(sparse, centres)
        centres = np.array([_ball_centre(sparse[owners == owner]) for owner in np.unique(owners)]).round(3)
    owners = _nearest(points, centres)
    spheres = []
    for owner in np.unique(owners):
        radius = np.linalg.norm(points[owners == owner] - centres[owner], axis=1).max()
        spheres.append([*centres[owner], np.ceil(1000 * radius) / 1000])
    return np.array(sorted(spheres))


def _slices(triangles: np.ndarray) -> list[np.ndarray]:
    """The corners (2, 3) of the box around each slice across z, from the far end back."""
    starts = triangles.reshape(-1, 3)
    ends = triangles[:, [1, 2, 0]].reshape(-1, 3)
    top = starts[:, 2].max()
    bottom = starts[:, 2].min()
    levels = np.linspace(top, bottom, max(round((top - bottom) / SLICE), 1) + 1)

    def cut(level: float) -> np.ndarray:
        crosses = (starts[:, 2] - level) * (ends[:, 2] - level) < 0
        start = starts[crosses]
        end = ends[crosses]
        return start + (end - start) * ((level - start[:, 2]) / (end[:, 2] - start[:, 2]))[:, None]

    slices = []
    for upper, lower in pairwise(levels):
        inside = starts[(starts[:, 2] >= lower) & (starts[:, 2] <= upper)]
        points = np.concatenate([inside, cut(upper), cut(lower)])
        if len(points):
            slices.append(np.array([points.min(axis=0), points.max(axis=0)]))
    return slices


def _around(boxes: list[np.ndarray]) -> np.ndarray:
    corners = np.concatenate(boxes)
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def _merged(boxes: list[np.ndarray], count: int) -> list[np.ndarray]:
    """At most `count` boxes: the neighbours whose common box wastes the least are merged first."""

    def volume(box: np.ndarray) -> float:
        return float(np.prod(box[1] - box[0]))

    boxes = list(boxes)
    while len(boxes) > count:
        wasted = [
            volume(_around([first, second])) - volume(first) - volume(second) for first, second in pairwise(boxes)
        ]
        best = int(np.argmin(np.round(wasted, 12)))
        boxes[best : best + 2] = [_around(boxes[best : best + 2])]
    return boxes


def flattest_turn(triangles: np.ndarray, axis: np.ndarray, pad_side: int, travel: float) -> float:
    """By how much (rad, up to `travel`) a hinged jaw turns about `axis` until most of its inner side faces the grip."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas = np.linalg.norm(normals, axis=1)
    inward = np.array([0, -pad_side, 0])
    turns = np.arctan2(np.cross(normals, inward) @ axis, normals @ inward)
    usable = (np.abs(normals @ axis) < FLAT * areas) & (turns > -FLAT) & (turns < travel)
    if not usable.any():
        return 0.0
    bins = np.round(turns[usable] / FLAT).astype(int).clip(min=0)
    largest = bins == np.bincount(bins, weights=areas[usable]).argmax()
    return round(float(np.average(turns[usable][largest], weights=areas[usable][largest])), 4)


def enclosing_boxes(triangles: np.ndarray, count: int, pad_side: int = 0) -> np.ndarray:
    """(B, 2, 3) centres and half edges of up to `count` boxes, stacked along z.

    A finger's `pad_side` is +1 if it lies on the +y side of a grip, and -1 otherwise. Its first box is then its pad:
    as much of its end as has a flat inner face.
    """
    slices = _slices(triangles)
    boxes = []
    if pad_side:
        faces = np.array([(pad_side * box[:, 1]).min() for box in slices])
        length = min(round(SHORTEST_PAD / SLICE), len(slices))
        face = faces[:length].min()
        while length < min(len(slices), LONGEST_PAD / SLICE) and abs(faces[length] - face) < PAD_FLATNESS:
            length += 1
        boxes.append(_around(slices[:length]))
        slices = slices[length:]
    boxes += _merged(slices, count - len(boxes))
    corners = np.array(boxes).round(4)
    return np.stack([corners.mean(axis=1), (corners[:, 1] - corners[:, 0]) / 2], axis=1).round(6) + 0.0
