"""Moving a simplified mesh back onto the real surface, with the right paint on top.

Simplification cuts corners, so a curved cover sinks into the body under it, which then shows through in specks.
Rays are dropped on the simplified mesh from above points of the real one. Each pulls the face that has its point's
paint to that point, and pushes a face of another paint under that one.
"""

from dataclasses import dataclass, replace

import numpy as np

from toyblocks.kernels import wp
from toyblocks.keys import keyed_rng
from toyblocks.render.assets.meshes import Mesh
from toyblocks.render.assets.simplify import face_normals, unit

POINTS_PER_AREA = 150_000  # to a square metre of a link
POINTS = (4000, 20000)  # the fewest and the most on one
OPEN_ABOVE = 0.008  # m: a point that has less room over it is covered by another part
CLEARANCE = 2e-5  # m from a face at which a ray starts, so as not to hit it
LAYERS = 4  # that a ray goes through
ROUNDS = 4

#: In tolerances: how far above and below a point its ray looks, and how far apart two layers should be.
SEARCH = 3.0
SEPARATION = 0.25
LAYER_WEIGHT = 12.0  # of a wrong paint on top, against a point that is merely off the surface
STIFFNESS = 0.5  # as many points as hold a vertex where it is
LEAST_COSINE = 0.5  # between a point's normal and a face that can stand for it
OWN_VOTES = 2.5  # for the paint that a face has, so that a stray point or two don't change it
NO_FACE = -1

#: A hit is a face, the weights of its first two corners, and the distance along the ray.
_FACE, _FIRST, _SECOND, _DISTANCE = range(4)


@wp.kernel
def _drop(
    mesh: wp.uint64,
    face_paints: wp.array[int],
    origins: wp.array[wp.vec3],
    directions: wp.array[wp.vec3],
    paints: wp.array[int],
    reach: float,
    least_cosine: float,
    hits_out: wp.array2d[wp.vec4],
) -> None:
    """For each ray, the first hit that faces it with its own paint, and the first with another."""
    ray = wp.tid()
    for is_other in range(2):
        hits_out[is_other, ray] = wp.vec4(float(NO_FACE), 0.0, 0.0, reach)
    travelled = float(0.0)
    for _layer in range(LAYERS):
        hit = wp.mesh_query_ray(mesh, origins[ray] + travelled * directions[ray], directions[ray], reach - travelled)
        if not hit.result:
            return
        travelled += hit.t
        which = int(face_paints[hit.face] != paints[ray])
        if -wp.dot(hit.normal, directions[ray]) >= least_cosine and hits_out[which, ray][_FACE] < 0.0:
            hits_out[which, ray] = wp.vec4(float(hit.face), hit.u, hit.v, travelled)
        travelled += CLEARANCE


@dataclass(frozen=True, eq=False)
class Surface:
    """P points on what can be seen of a mesh."""

    points: np.ndarray  # (P, 3)
    normals: np.ndarray
    paints: np.ndarray  # (P,)


def _hits(
    mesh: Mesh, origins: np.ndarray, directions: np.ndarray, paints: np.ndarray, reach: float, least_cosine: float
) -> np.ndarray:
    """(2, P, 4) as `_drop` gives them."""
    with wp.ScopedDevice("cpu"):
        solid = wp.Mesh(wp.array(mesh.vertices, dtype=wp.vec3), wp.array(mesh.faces.ravel(), dtype=int))
        rays = [wp.array(origins, dtype=wp.vec3), wp.array(directions, dtype=wp.vec3), wp.array(paints, dtype=int)]
        hits = wp.empty((2, len(paints)), dtype=wp.vec4)
        wp.launch(_drop, len(paints), [solid.id, wp.array(mesh.paints, dtype=int), *rays, reach, least_cosine, hits])
    return hits.numpy().copy()


def is_enclosed(mesh: Mesh, points: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """(P,) whether the mesh lies both ways from each point, along a direction (3,)."""
    both_ways = np.repeat([direction, -direction], len(points), axis=0)
    across = float(np.linalg.norm(np.ptp(mesh.vertices, axis=0)))
    hits = _hits(mesh, np.tile(points, (2, 1)), both_ways, np.zeros(len(both_ways), int), across, least_cosine=-1.0)
    return np.reshape((hits[..., _FACE] != NO_FACE).any(axis=0), (2, -1)).all(axis=0)


def surface_of(mesh: Mesh) -> Surface:
    """For a mesh that has faces."""
    rng = keyed_rng("surface")
    corners = mesh.corners
    normals = face_normals(corners)
    areas = np.linalg.norm(normals, axis=1) / 2
    count = int(np.clip(POINTS_PER_AREA * areas.sum(), *POINTS))
    faces = rng.choice(len(areas), count, p=areas / areas.sum())
    points = np.einsum("pc,pcx->px", rng.dirichlet(np.ones(3), count), corners[faces])
    normals = unit(normals[faces])
    above = _hits(mesh, points + CLEARANCE * normals, normals, mesh.paints[faces], OPEN_ABOVE, least_cosine=-1.0)
    is_open = (above[..., _FACE] == NO_FACE).all(axis=0)
    return Surface(points[is_open], normals[is_open], mesh.paints[faces][is_open])


def _layers_under(surface: Surface, mesh: Mesh, tolerance: float) -> np.ndarray:
    """(2, P, 4) the hits of each point's own paint, and of another, from SEARCH tolerances above it."""
    origins = surface.points + SEARCH * tolerance * surface.normals
    return _hits(mesh, origins, -surface.normals, surface.paints, 2 * SEARCH * tolerance, LEAST_COSINE)


def _moved(mesh: Mesh, hits: np.ndarray, shifts: np.ndarray, weights: np.ndarray) -> Mesh:
    """Each vertex goes by the mean of the `shifts` (H, 3) that the hits (H, 4) on its faces ask for."""
    vertices = mesh.faces[hits[:, _FACE].astype(int)].ravel()
    shares = np.column_stack([hits[:, _FIRST], hits[:, _SECOND], 1 - hits[:, _FIRST] - hits[:, _SECOND]])
    shares *= weights[:, None]
    count = len(mesh.vertices)
    sums = [np.bincount(vertices, (shares * along[:, None]).ravel(), count) for along in shifts.T]
    totals = np.bincount(vertices, shares.ravel(), count) + STIFFNESS
    return replace(mesh, vertices=mesh.vertices + np.transpose(sums) / totals[:, None])


def _improved(mesh: Mesh, surface: Surface, tolerance: float) -> Mesh:
    own, other = _layers_under(surface, mesh, tolerance)
    is_found = own[:, _FACE] != NO_FACE
    sunken = own[:, _DISTANCE] - SEARCH * tolerance
    overlap = own[:, _DISTANCE] + SEPARATION * tolerance - other[:, _DISTANCE]
    is_covered = is_found & (other[:, _FACE] != NO_FACE) & (overlap > 0)

    hits = np.concatenate([own[is_found], other[is_covered]])
    lifts = np.concatenate([sunken[is_found], -overlap[is_covered]])
    normals = np.concatenate([surface.normals[is_found], surface.normals[is_covered]])
    weights = np.repeat([1.0, LAYER_WEIGHT], [is_found.sum(), is_covered.sum()])
    return _moved(mesh, hits, lifts[:, None] * normals, weights)


def _top_faces(surface: Surface, mesh: Mesh, tolerance: float) -> np.ndarray:
    """(P,) the face that shows at each point, or NO_FACE."""
    own, other = _layers_under(surface, mesh, tolerance)
    return np.where(own[:, _DISTANCE] <= other[:, _DISTANCE], own[:, _FACE], other[:, _FACE]).astype(int)


def _repainted(mesh: Mesh, surface: Surface, tolerance: float) -> Mesh:
    """Each face gets the paint of most of the points that it shows."""
    faces = _top_faces(surface, mesh, tolerance)
    votes = np.zeros((len(mesh.faces), len(mesh.palette)))
    votes[np.arange(len(votes)), mesh.paints] = OWN_VOTES
    np.add.at(votes, (faces[faces != NO_FACE], surface.paints[faces != NO_FACE]), 1)
    return replace(mesh, paints=votes.argmax(axis=1).astype(np.int32))


def fitted(mesh: Mesh, surface: Surface, tolerance: float) -> Mesh:
    """For a mesh that was simplified to `tolerance` m."""
    for _ in range(ROUNDS):
        mesh = _improved(mesh, surface, tolerance)
    return _repainted(mesh, surface, tolerance)
