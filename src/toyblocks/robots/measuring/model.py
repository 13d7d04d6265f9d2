"""A maker's MJCF or URDF as MuJoCo reads it, and the frames, masses and shapes that are taken from it."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from toyblocks.errors import InputError, suggest
from toyblocks.poses import axis_rotation, invert, matrix_to_quat, pose_to_transform, quat_to_matrix, transform
from toyblocks.robots.definition import ModelSource
from toyblocks.robots.links import Inertia, Visual, package_folder
from toyblocks.storage.digests import file_digest

MASSLESS = 1e-6  # kg: makers give next to nothing to links that only mark a frame
LEAST_INERTIA = 1e-12  # kg m^2
FIRST_HIDDEN_GROUP = 3  # MuJoCo doesn't draw this group of geoms, or later ones
DECIMALS = 10  # of a frame's entries; the rest is rounding
LARGEST_SHAPE = 3.0  # m
MARKER_SIZE = 0.001  # m

_GEOM = mujoco.mjtGeom
_EIGHTH_TURNS = [axis_rotation(axis, step * np.pi / 4) for step in (0, 1, -1, 2, -2, 3, -3, 4) for axis in range(3)]


def tidy(frame: np.ndarray) -> np.ndarray:
    """A transform (4, 4) without the noise of its calculation, so that it is the same on every machine."""
    rotation = frame[:3, :3]
    exact = (turn for turn in _EIGHTH_TURNS if np.abs(turn - rotation).max() < 10**-DECIMALS)
    return transform(next(exact, rotation.round(DECIMALS + 2)), frame[:3, 3].round(DECIMALS)) + 0.0


class Model:
    """A compiled model, in some pose. `key` is the part of the robot file that names it, for messages."""

    def __init__(self, source: ModelSource, key: str) -> None:
        self._package = source.package
        self.path = package_folder(source.package) / source.model if source.package else Path(source.model)
        self.speeds: dict[str, float] = {}  # of the joints, by name, as far as the file has them
        self._meshes: dict[int, tuple[str, np.ndarray]] = {}  # file and scale, by geom
        try:
            self.mj = self._compile()
        except OSError as error:
            raise InputError(f"{key}: {self.path}: {error.strerror}.") from error
        except (ValueError, ElementTree.ParseError) as error:
            raise InputError(f"{key}: {self.path} can't be read: {' '.join(str(error).split())}") from error
        self.data = mujoco.MjData(self.mj)
        self.pose({})

    def _compile(self) -> Any:
        root = ElementTree.parse(self.path).getroot()
        is_urdf = root.tag == "robot"
        spec = self._urdf_spec(root) if is_urdf else mujoco.MjSpec.from_file(str(self.path))
        spec.compiler.fusestatic = False
        spec.compiler.discardvisual = False
        spec.compiler.balanceinertia = True
        meshes = []
        for geom in spec.geoms:
            if geom.type == _GEOM.mjGEOM_MESH:
                mesh = next((mesh for mesh in spec.meshes if geom.meshname in (mesh.name, Path(mesh.file).stem)), None)
                if mesh is not None and mesh.file:
                    meshes.append((geom, os.path.join(spec.meshdir, mesh.file), mesh.scale.copy()))  # noqa: PTH118
        if is_urdf:
            # MuJoCo reads few of the formats that URDFs use, and their masses don't depend on their meshes.
            for geom, _, _ in meshes:
                geom.type = _GEOM.mjGEOM_SPHERE
                geom.size = [MARKER_SIZE, 0, 0]
                geom.meshname = ""
            for mesh in list(spec.meshes):
                spec.delete(mesh)
            spec.compiler.boundmass = MASSLESS / 10
            spec.compiler.boundinertia = LEAST_INERTIA
        compiled = spec.compile()
        self._meshes = {geom.id: (file, scale) for geom, file, scale in meshes}
        return compiled

    def _urdf_spec(self, root: ElementTree.Element) -> Any:
        for joint in root.findall("joint"):
            limit = joint.find("limit")
            if limit is not None and float(limit.get("velocity", 0)) > 0:
                self.speeds[joint.get("name", "")] = float(limit.attrib["velocity"])
        for options in root.findall("mujoco"):
            root.remove(options)
        options = ElementTree.SubElement(root, "mujoco")
        ElementTree.SubElement(options, "compiler", discardvisual="false", strippath="false")
        return mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))

    def _names(self, kind: str) -> list[str]:
        count = {"body": self.mj.nbody, "joint": self.mj.njnt, "site": self.mj.nsite}[kind]
        return [getattr(self.mj, kind)(index).name for index in range(count)]

    def find(self, kind: str, name: str, key: str) -> int:
        """The index of a 'body' or a 'joint'."""
        names = self._names(kind)
        if name not in names:
            what = "link" if kind == "body" else kind
            raise InputError(f"{key}: {self.path.name} has no {what} '{name}'. {suggest(name, filter(None, names))}")
        return names.index(name)

    def pose(self, values: Mapping[int, float]) -> None:
        """Set these joints, and those that mimic them. All others go to their reference values."""
        model = self.mj
        qpos = self.data.qpos
        qpos[:] = model.qpos0
        for joint, value in values.items():
            qpos[model.jnt_qposadr[joint]] = value
        for equality in np.flatnonzero(model.eq_type == mujoco.mjtEq.mjEQ_JOINT):
            follower = int(model.eq_obj1id[equality])
            leader = int(model.eq_obj2id[equality])
            offset, slope = model.eq_data[equality, :2]
            if leader in values and follower not in values:
                qpos[model.jnt_qposadr[follower]] = offset + slope * values[leader]
            elif follower in values and leader not in values and leader >= 0 and slope:
                qpos[model.jnt_qposadr[leader]] = (values[follower] - offset) / slope
        mujoco.mj_kinematics(model, self.data)

    def body_frame(self, body: int) -> np.ndarray:
        """Body to world (4, 4)."""
        return transform(self.data.xmat[body].reshape(3, 3), self.data.xpos[body])

    def named_frame(self, name: str, key: str) -> tuple[int, np.ndarray]:
        """The body that carries a site or is a link of this name, and that frame in the world (4, 4)."""
        if name in self._names("site"):
            site = self.data.site(name)
            return int(self.mj.site_bodyid[site.id]), transform(site.xmat.reshape(3, 3), site.xpos)
        if name not in self._names("body"):
            choices = filter(None, self._names("body") + self._names("site"))
            raise InputError(f"{key}: {self.path.name} has no link or site '{name}'. {suggest(name, choices)}")
        body = self.mj.body(name).id
        return body, self.body_frame(body)

    def subtree(self, root: int) -> list[int]:
        """`root`, and the bodies that it carries."""
        bodies = [root]
        for body in range(root + 1, self.mj.nbody):
            if self.mj.body_parentid[body] in bodies:
                bodies.append(body)
        return bodies

    def inertia(self, bodies: Iterable[int], frame: np.ndarray) -> Inertia | None:
        """That of the bodies together, in `frame` (4, 4). None if they weigh nothing."""
        parts = []
        for body in bodies:
            if self.mj.body_mass[body] > MASSLESS:
                to_frame = tidy(invert(frame) @ self.body_frame(body))
                axes = np.zeros(4)
                mujoco.mju_mulQuat(axes, matrix_to_quat(to_frame[:3, :3]), self.mj.body_iquat[body])
                centre = to_frame[:3, :3] @ self.mj.body_ipos[body] + to_frame[:3, 3]
                parts.append(Inertia(float(self.mj.body_mass[body]), centre, axes, self.mj.body_inertia[body].copy()))
        return _joined(parts) if len(parts) > 1 else next(iter(parts), None)

    def _geoms(self, bodies: Iterable[int]) -> tuple[list[int], list[int]]:
        """Those that are drawn, and those that collide. The world's are scenery."""
        model = self.mj
        geoms = [int(geom) for body in bodies if body for geom in np.flatnonzero(model.geom_bodyid == body)]
        colliding = [geom for geom in geoms if model.geom_contype[geom] or model.geom_conaffinity[geom]]
        shown = [geom for geom in geoms if model.geom_group[geom] < FIRST_HIDDEN_GROUP]
        return [geom for geom in shown if geom not in colliding] or shown, colliding

    def visuals(self, bodies: Iterable[int], frame: np.ndarray) -> tuple[Visual, ...]:
        """What is drawn of the bodies, in `frame` (4, 4)."""
        drawn, _ = self._geoms(bodies)
        return tuple(visual for geom in drawn for visual in self._shapes(geom, frame))

    def solid(self, bodies: Iterable[int], frame: np.ndarray) -> np.ndarray:
        """Triangles (F, 3, 3) in `frame` around the bodies: their collision meshes, or else what is drawn."""
        drawn, colliding = self._geoms(bodies)
        has_meshes = any(geom in self._meshes for geom in colliding)
        geoms = colliding if has_meshes or not drawn else drawn
        solids = [np.zeros((0, 3, 3))]
        for geom in geoms:
            for visual in self._shapes(geom, frame):
                solids.append(visual.triangles())
                self._check_size(solids[-1], Path(visual.file).name or visual.shape, geom)
        return np.concatenate(solids)

    def _check_size(self, triangles: np.ndarray, shape: str, geom: int) -> None:
        title = f"{self.path.name}: the {shape} of the link '{self.mj.body(self.mj.geom_bodyid[geom]).name}'"
        size = np.ptp(triangles.reshape(-1, 3), axis=0).max() if len(triangles) else 0.0
        if not 0 < size < LARGEST_SHAPE:
            advice = "Is its scale missing? Lengths are in metres." if size else "It has no surface."
            raise InputError(f"{title} is {size:.3g} m long. {advice}")

    def _shapes(self, geom: int, frame: np.ndarray) -> list[Visual]:
        model = self.mj
        to_world = transform(self.data.geom_xmat[geom].reshape(3, 3), self.data.geom_xpos[geom])
        kind = _GEOM(model.geom_type[geom])
        material = model.geom_matid[geom]
        rgba = model.geom_rgba[geom] if material < 0 else model.mat_rgba[material]
        red, green, blue = (round(255 * float(value)) for value in rgba[:3])

        def shape(name: Any, scale: Any, lift: float = 0.0, file: dict[str, str] | None = None) -> Visual:
            placed = invert(frame) @ to_world @ transform(np.diag(scale), [0, 0, lift])
            return Visual(name, placed.round(DECIMALS) + 0.0, (red, green, blue), **(file or {}))

        if geom in self._meshes:
            if kind == _GEOM.mjGEOM_MESH:  # MuJoCo has moved the mesh to its centre of mass
                mesh = model.geom_dataid[geom]
                to_world = to_world @ invert(pose_to_transform(np.append(model.mesh_pos[mesh], model.mesh_quat[mesh])))
            file, scale = self._meshes[geom]
            return [shape("mesh", scale, file=self._mesh_file(file))]
        half = model.geom_aabb[geom, 3:]
        if kind == _GEOM.mjGEOM_CAPSULE:
            radius, length = model.geom_size[geom, :2]
            ends = [shape("sphere", [radius] * 3, side * length) for side in (-1, 1)]
            return [shape("cylinder", [radius, radius, length]), *ends]
        names = {_GEOM.mjGEOM_SPHERE: "sphere", _GEOM.mjGEOM_ELLIPSOID: "sphere", _GEOM.mjGEOM_CYLINDER: "cylinder"}
        return [shape(names.get(kind, "box"), half)]

    def _mesh_file(self, name: str) -> dict[str, str]:
        """The fields of a `Visual` that say where its mesh is."""
        candidates = [self.path.parent / name.removeprefix("file://")]
        if name.startswith("package://"):  # a ROS package: a folder that holds the model, or lies beside one that does
            package, _, inside = name.removeprefix("package://").partition("/")
            candidates = [folder / step / inside for folder in self.path.parents for step in (package, "")]
        path = next((path for path in candidates if path.is_file()), None)
        if path is None:
            raise InputError(f"{self.path} names the mesh '{name}', which is not there.")
        file = os.path.relpath(path, package_folder(self._package)) if self._package else os.path.normpath(path)
        return {"file": file, "package": self._package, "digest": file_digest(path)}


def _joined(parts: list[Inertia]) -> Inertia:
    """By the parallel-axis theorem."""
    mass = sum(part.mass for part in parts)
    centre = np.sum([part.mass * part.centre for part in parts], axis=0) / mass
    tensor = np.zeros((3, 3))
    for part in parts:
        axes = quat_to_matrix(part.axes)
        offset = part.centre - centre
        tensor += axes @ np.diag(part.moments) @ axes.T
        tensor += part.mass * (offset @ offset * np.eye(3) - np.outer(offset, offset))
    moments, axes = np.linalg.eigh(tensor)
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    return Inertia(mass, centre.round(DECIMALS), matrix_to_quat(axes).round(DECIMALS), moments.round(DECIMALS + 4))
