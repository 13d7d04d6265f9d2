"""Compiling a maker's MJCF or URDF with MuJoCo, and finding the mesh files that it names."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import mujoco
import numpy as np

from toyblocks.errors import InputError
from toyblocks.poses import invert, pose_to_transform, transform

MASSLESS = 1e-6  # kg: makers give next to nothing to links that only mark a frame
LEAST_INERTIA = 1e-12  # kg m^2
MARKER_SIZE = 0.001  # m: the radius of the sphere that stands in for a URDF's mesh


@dataclass(frozen=True, eq=False)
class MeshUse:
    """A mesh file as one geom uses it."""

    name: str  # as the model has it: a path, or a URL such as package://...
    to_geom: np.ndarray  # (4, 4) from the file's coordinates, with their scale, to the geom as the model places it


@dataclass(frozen=True, eq=False)
class Compiled:
    """A model as MuJoCo has it, and what MuJoCo doesn't keep of the file."""

    path: Path
    mj: Any
    meshes: dict[int, MeshUse]  # by geom
    mesh_folder: str  # relative to the model
    speeds: dict[str, float]  # of the joints, by name, as far as the file has them

    def mesh_path(self, name: str) -> Path:
        """The file that a `MeshUse` names."""
        beside = self.path.parent
        plain = name.removeprefix("file://")
        candidates = [beside / self.mesh_folder / plain, beside / plain]
        if name.startswith("package://"):  # a ROS package: a folder that holds the model, or lies beside one that does
            package, _, inside = name.removeprefix("package://").partition("/")
            candidates = [folder / step / inside for folder in self.path.parents for step in (package, "")]
        if self.mesh_folder:  # as with MuJoCo's `strippath`
            candidates.append(beside / self.mesh_folder / Path(name).name)
        path = next((path for path in candidates if path.is_file()), None)
        if path is None:
            raise InputError(f"{self.path} names the mesh '{name}', which is not there.")
        return Path(os.path.normpath(path))


def _read_xml(path: Path) -> ElementTree.Element:
    """The root element, with no namespace in any tag: MuJoCo knows none."""
    root = ElementTree.parse(path).getroot()
    for element in root.iter():
        namespace, _, element.tag = element.tag.rpartition("}")
        if "xacro" in namespace:
            raise ValueError(f"it has xacro in it. Expand it first: xacro {path.name} > robot.urdf")
    return root


def _mjcf_spec(path: Path) -> Any:
    if path.suffix == ".xml":
        return mujoco.MjSpec.from_file(str(path))
    # MuJoCo opens an MJCF only by that suffix, but includes one by any.
    spec = mujoco.MjSpec.from_string(f"<mujoco><include file={quoteattr(str(path))}/></mujoco>")
    spec.modelfiledir = str(path.parent)
    return spec


def _urdf_spec(root: ElementTree.Element) -> Any:
    """Of the file's own options for MuJoCo, only the folder of its meshes is kept."""
    own_options = root.find("mujoco/compiler")
    mesh_folder = "" if own_options is None else own_options.get("meshdir", "")
    for options in root.findall("mujoco"):
        root.remove(options)
    options = ElementTree.SubElement(root, "mujoco")
    ElementTree.SubElement(options, "compiler", discardvisual="false", strippath="false")
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))
    spec.meshdir = mesh_folder
    return spec


def _urdf_speeds(root: ElementTree.Element) -> dict[str, float]:
    speeds = {}
    for joint in root.findall("joint"):
        limit = joint.find("limit")
        if limit is not None:
            speeds[joint.get("name", "")] = float(limit.get("velocity", 0))
    return speeds


def _mesh_uses(spec: Any) -> list[tuple[Any, MeshUse]]:
    """Each geom that is a mesh from a file, with that mesh."""
    meshes = {mesh.name or Path(mesh.file).stem: mesh for mesh in spec.meshes if mesh.file}
    uses = []
    for geom in spec.geoms:
        if geom.type == mujoco.mjtGeom.mjGEOM_MESH and geom.meshname in meshes:
            mesh = meshes[geom.meshname]
            reference = pose_to_transform(np.append(mesh.refpos, mesh.refquat / np.linalg.norm(mesh.refquat)))
            to_geom = transform(np.diag(mesh.scale), np.zeros(3)) @ invert(reference)
            uses.append((geom, MeshUse(mesh.file, to_geom)))
    return uses


def _replace_meshes(spec: Any, geoms: list[Any]) -> None:
    """MuJoCo reads few of the mesh formats that URDFs use, and a URDF's masses don't depend on its meshes."""
    for geom in geoms:
        geom.type = mujoco.mjtGeom.mjGEOM_SPHERE
        geom.size = [MARKER_SIZE, 0, 0]
        geom.meshname = ""
    for mesh in list(spec.meshes):
        spec.delete(mesh)
    spec.compiler.boundmass = MASSLESS / 10
    spec.compiler.boundinertia = LEAST_INERTIA


def _compile(path: Path) -> Compiled:
    root = _read_xml(path)
    is_urdf = root.tag == "robot"
    spec = _urdf_spec(root) if is_urdf else _mjcf_spec(path)
    spec.compiler.fusestatic = False
    spec.compiler.discardvisual = False
    spec.compiler.balanceinertia = True
    uses = _mesh_uses(spec)
    if is_urdf:
        _replace_meshes(spec, [geom for geom, _ in uses])
    mj = spec.compile()
    meshes = {geom.id: use for geom, use in uses}  # a geom has its id only now
    return Compiled(path, mj, meshes, spec.meshdir, _urdf_speeds(root) if is_urdf else {})


def compile_model(path: Path, key: str) -> Compiled:
    """`key` is the part of the robot file that names the model, for messages."""
    try:
        return _compile(path)
    except OSError as error:
        raise InputError(f"{key}: {path}: {error.strerror}.") from error
    except (ValueError, ElementTree.ParseError) as error:
        raise InputError(f"{key}: {path} can't be read: {' '.join(str(error).split())}") from error
