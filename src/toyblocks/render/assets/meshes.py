"""A robot's visual meshes, one for each link: whole, and at several levels of detail."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from toyblocks.keys import keyed_rng
from toyblocks.render.assets import paints, simplify
from toyblocks.render.assets.cache import cached_arrays
from toyblocks.robots import Robot, links
from toyblocks.robots.links import Visual

#: How far (m, RMS) each level of detail strays from the real surface.
TOLERANCES = (0.00025, 0.0006, 0.0013, 0.002, 0.004)
WELD = 1e-5  # m within which the vertices of a file's parts are one

#: The code that the simplified meshes come from.
SOURCES = tuple(Path(file) for file in (__file__, paints.__file__, simplify.__file__, links.__file__))


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray  # (V, 3) m, in the link's frame
    faces: np.ndarray  # (F, 3) anticlockwise from outside
    paints: np.ndarray  # (F,) indices into `palette`
    palette: np.ndarray  # (P, 3) uint8 display colours, the same for all links of a robot

    @property
    def colours(self) -> np.ndarray:
        """(F, 3) uint8."""
        return self.palette[self.paints]

    @property
    def corners(self) -> np.ndarray:
        """(F, 3, 3)"""
        return self.vertices[self.faces]


def _welded(visual: Visual) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices (V, 3) in the link's frame, faces (F, 3), and their colours (F, 3)."""
    parts = visual.parts()
    corners = np.concatenate([np.zeros((0, 3)), *(triangles.reshape(-1, 3) for triangles, _ in parts)])
    colours = np.array([colour for triangles, colour in parts for _ in triangles], dtype=np.uint8).reshape(-1, 3)
    stretch = visual.transform[:3, :3]
    cells = np.round(corners * np.linalg.norm(stretch, axis=0) / WELD).astype(int)
    _, first, faces = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    faces = faces.reshape(-1, 3)
    if np.linalg.det(stretch) < 0:  # a mirror image would be inside out
        faces = faces[:, ::-1]
    return corners[first] @ stretch.T + visual.transform[:3, 3], faces, colours


def _joined(visuals: tuple[Visual, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same for all the visuals of a link."""
    vertices = np.zeros((0, 3))
    faces = np.zeros((0, 3), dtype=int)
    colours = np.zeros((0, 3), dtype=np.uint8)
    for more_vertices, more_faces, more_colours in map(_welded, visuals):
        faces = np.concatenate([faces, more_faces + len(vertices)])
        vertices = np.concatenate([vertices, more_vertices])
        colours = np.concatenate([colours, more_colours])
    return vertices, faces, colours


@cache
def full_meshes(robot: Robot) -> tuple[Mesh, ...]:
    """Each link with all its triangles. A link may have none."""
    loaded = [_joined(visuals) for visuals in robot.visuals]
    all_corners = np.concatenate([vertices[faces] for vertices, faces, _ in loaded])
    all_colours = np.concatenate([colours for _, _, colours in loaded])
    palette = paints.palette_of(all_colours, np.linalg.norm(simplify.face_normals(all_corners), axis=1))
    return tuple(
        Mesh(vertices, faces, paints.nearest(colours, palette), palette) for vertices, faces, colours in loaded
    )


def _simplified(robot: Robot) -> dict[str, np.ndarray]:
    meshes = full_meshes(robot)
    arrays = {"palette": meshes[0].palette}
    for link, mesh in enumerate(meshes):
        levels = simplify.simplify(mesh.vertices, mesh.faces, mesh.paints, TOLERANCES, keyed_rng("simplify"))
        for level, (faces, face_paints) in enumerate(levels):
            used, renumbered = np.unique(faces, return_inverse=True)
            arrays[f"{link}/{level}/vertices"] = mesh.vertices[used].astype(np.float32)
            arrays[f"{link}/{level}/faces"] = renumbered.reshape(-1, 3).astype(np.int32)
            arrays[f"{link}/{level}/paints"] = face_paints.astype(np.int32)
    return arrays


@cache
def _levels(robot: Robot) -> dict[str, np.ndarray]:
    return cached_arrays(f"meshes-{robot.looks_digest}", SOURCES, lambda: _simplified(robot))


def robot_meshes(robot: Robot, level: int = 1) -> tuple[Mesh, ...]:
    """Each link, simplified to TOLERANCES[level]."""
    arrays = _levels(robot)
    meshes = []
    for link in range(len(robot.link_names)):
        vertices, faces, face_paints = (arrays[f"{link}/{level}/{key}"] for key in ("vertices", "faces", "paints"))
        meshes.append(Mesh(vertices, faces, face_paints, arrays["palette"]))
    return tuple(meshes)
