"""What arms and grippers are made of: rigid links, with their mass and their looks. Metres and kilograms."""

from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from toyblocks.errors import InputError
from toyblocks.poses import rotation_matrix, transform

#: Mesh formats whose parts have colours of their own.
COLOURED_FORMATS = (".dae", ".glb", ".gltf")


type Triple = tuple[float, float, float]


def _read_only(values: Any) -> np.ndarray:
    try:
        array = np.array(values, dtype=float)
    except TypeError as error:
        raise ValueError("expected numbers") from error
    if not np.isfinite(array).all():
        raise ValueError("expected finite numbers")
    array.flags.writeable = False  # every scene of a robot shares its arrays
    return array


#: An array that is stored as nested lists.
Array = Annotated[np.ndarray, PlainValidator(_read_only), PlainSerializer(np.ndarray.tolist)]


@cache
def package_folder(package: str) -> Path:
    """The folder into which a distribution is installed. It is not imported."""
    try:
        return Path(str(metadata.distribution(package).locate_file("")))
    except metadata.PackageNotFoundError as error:
        advice = f"`pip install --no-deps {package}` adds it"
        raise InputError(f"the robot's model is in the package '{package}', which is missing: {advice}.") from error


@dataclass(frozen=True, eq=False)
class Visual:
    """One mesh or primitive of a link."""

    shape: Literal["mesh", "box", "sphere", "cylinder"]  # a primitive reaches 1 from its centre along each axis
    transform: Array  # (4, 4) its own frame to the link's, with its scale
    colour: tuple[int, int, int]  # of 255, for what has no colour of its own
    file: str = ""
    package: str = ""  # the distribution in whose folder `file` lies; without one, `file` is absolute
    digest: str = ""  # of the file's content

    @property
    def path(self) -> Path | None:
        if self.shape != "mesh":
            return None
        return package_folder(self.package) / self.file if self.package else Path(self.file)

    def parts(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Triangles (F, 3, 3) in its own frame, with their colour (3,) uint8, for each part."""
        import trimesh

        colour = np.array(self.colour, dtype=np.uint8)
        path = self.path
        if path is None:
            primitives = {
                "box": lambda: trimesh.creation.box(extents=[2, 2, 2]),
                "sphere": lambda: trimesh.creation.icosphere(subdivisions=2),
                "cylinder": lambda: trimesh.creation.cylinder(radius=1, height=2),
            }
            return [(np.array(primitives[self.shape]().triangles), colour)]
        if not path.is_file():
            raise InputError(f"{path}: this mesh of the robot is missing.")
        try:
            loaded: list[Any] = trimesh.load_scene(path).dump()
        except Exception as error:  # each format's reader has errors of its own
            raise InputError(f"{path}: this mesh of the robot can't be read: {error}") from error
        surfaces = [part for part in loaded if isinstance(part, trimesh.Trimesh)]
        if path.suffix.lower() not in COLOURED_FORMATS:
            return [(np.array(part.triangles), colour) for part in surfaces]
        return [(np.array(part.triangles), _own_colour(part, colour)) for part in surfaces]

    def triangles(self) -> np.ndarray:
        """(F, 3, 3) all of its triangles, in the link's frame."""
        corners = np.concatenate([np.zeros((0, 3, 3)), *(triangles for triangles, _ in self.parts())])
        return corners @ self.transform[:3, :3].T + self.transform[:3, 3]


def _own_colour(part: Any, otherwise: np.ndarray) -> np.ndarray:
    material = getattr(part.visual, "material", None)
    colour = getattr(material, "baseColorFactor", None)
    return otherwise if colour is None else np.array(colour[:3], dtype=np.uint8)


@dataclass(frozen=True, eq=False)
class Inertia:
    mass: float
    centre: Array  # (3,) in the link's frame
    axes: Array  # (4,) the principal axes, as a quaternion w x y z
    moments: Array  # (3,) kg m^2 about those


@dataclass(frozen=True, eq=False)
class Link:
    """A rigid body, and the joint at its origin by which it moves."""

    name: str
    parent: int  # its index among the links of the same arm or gripper; -1 for the first
    origin: Array  # (4, 4) link to parent, with the joint at zero
    joint: Literal["fixed", "hinge", "slide"]
    axis: Array  # (3,) in the link's frame
    inertia: Inertia | None
    visuals: tuple[Visual, ...] = ()

    def __post_init__(self) -> None:
        if self.origin.shape != (4, 4) or self.axis.shape != (3,):
            raise ValueError(f"the link '{self.name}' needs an origin of 4 by 4 numbers, and an axis of 3")

    def placed(self, value: np.ndarray) -> np.ndarray:
        """Link to parent (..., 4, 4) with the joint at `value` (...), in radians or metres."""
        motion = np.asarray(value)[..., None] * self.axis
        if self.joint == "hinge":
            return self.origin @ transform(rotation_matrix(motion), np.zeros(3))
        return self.origin @ transform(np.eye(3), motion)
