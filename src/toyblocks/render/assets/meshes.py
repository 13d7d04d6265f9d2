"""The Panda's visual meshes, whole and at several levels of detail."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks.keys import keyed_rng
from toyblocks.render.assets import simplify
from toyblocks.render.assets.cache import cached_arrays
from toyblocks.robots.panda import LINKS, description_folder

#: How far (m, RMS) each level of detail strays from the real surface.
TOLERANCES = (0.00025, 0.0006, 0.0013, 0.004)

#: The robot's paints as display colours: white, light grey, dark grey, and the blue of its lamps.
PAINTS = np.array([[255, 255, 255], [230, 235, 237], [64, 64, 64], [10, 138, 199]], dtype=np.uint8)
WELD = 1e-5  # m within which the vertices of a link's parts are one


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray  # (V, 3) m, in the link's frame
    faces: np.ndarray  # (F, 3) anticlockwise from outside
    paints: np.ndarray  # (F,) indices into PAINTS

    @property
    def colours(self) -> np.ndarray:
        """(F, 3) uint8."""
        return PAINTS[self.paints]


def mesh_files() -> list[Path]:
    """The file of each of LINKS."""
    return [description_folder() / f"meshes/visual/{'finger' if 'finger' in link else link}.dae" for link in LINKS]


@cache
def full_meshes() -> tuple[Mesh, ...]:
    """Each of LINKS with all its triangles, its parts welded together."""
    import trimesh

    meshes = []
    for link, path in zip(LINKS, mesh_files(), strict=True):
        parts: list[Any] = trimesh.load_scene(path).dump()
        corners = np.concatenate([part.triangles for part in parts]).reshape(-1, 3)
        colours = np.array([part.visual.material.baseColorFactor[:3] for part in parts], dtype=float)
        paints = np.linalg.norm(colours[:, None] - PAINTS.astype(float), axis=-1).argmin(axis=1)
        _, first, faces = np.unique(
            np.round(corners / WELD).astype(int), axis=0, return_index=True, return_inverse=True
        )
        vertices = corners[first] * ([-1, -1, 1] if link == "rightfinger" else 1)
        meshes.append(Mesh(vertices, faces.reshape(-1, 3), paints.repeat([len(part.triangles) for part in parts])))
    return tuple(meshes)


def _derive() -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for link, mesh in zip(LINKS, full_meshes(), strict=True):
        levels = simplify.simplify(mesh.vertices, mesh.faces, mesh.paints, TOLERANCES, keyed_rng("simplify"))
        for level, (faces, paints) in enumerate(levels):
            used, faces = np.unique(faces, return_inverse=True)
            simpler = Mesh(mesh.vertices[used].astype(np.float32), faces.astype(np.int32), paints.astype(np.int32))
            arrays |= {f"{link}/{level}/{key}": value for key, value in vars(simpler).items()}
    return arrays


def mesh_sources() -> list[Path]:
    """The code and data that the simplified meshes come from."""
    return [Path(__file__), Path(simplify.__file__), *mesh_files()]


@cache
def _levels() -> dict[str, np.ndarray]:
    return cached_arrays("meshes", mesh_sources(), _derive)


def robot_meshes(level: int = 1) -> tuple[Mesh, ...]:
    """Each of LINKS, simplified to TOLERANCES[level]."""
    keys = ("vertices", "faces", "paints")
    return tuple(Mesh(*(_levels()[f"{link}/{level}/{key}"] for key in keys)) for link in LINKS)
