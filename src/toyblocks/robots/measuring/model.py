"""The frames, masses and shapes that are taken from a maker's model."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from toyblocks.errors import InputError, suggest
from toyblocks.poses import axis_rotation, invert, matrix_to_quat, pose_to_transform, quat_to_matrix, transform
from toyblocks.robots.definition import ModelSource
from toyblocks.robots.links import Inertia, Visual, package_folder
from toyblocks.robots.measuring.reading import MASSLESS, compile_model
from toyblocks.storage.digests import file_digest

FIRST_HIDDEN_GROUP = 3  # MuJoCo doesn't draw this group of geoms, or later ones
DECIMALS = 10  # of a frame's entries; the rest is rounding
LARGEST_SHAPE = 3.0  # m: a larger part of a robot is in other units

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
        self._compiled = compile_model(self.path, key)
        self.mj = self._compiled.mj
        self.speeds = self._compiled.speeds
        self.own_meshes: set[Path] = set()  # the mesh files that have been used so far, other than a package's
        self.data = mujoco.MjData(self.mj)
        self.pose({})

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

    def _with_mimics(self, values: Mapping[int, float]) -> dict[int, float]:
        """These joints' values, and those of all joints that are coupled to them, directly or through others."""
        model = self.mj
        references = model.qpos0[model.jnt_qposadr]  # a coupling counts each joint from its own
        couplings = np.flatnonzero((model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_obj2id >= 0))
        known = dict(values)
        for _ in couplings:  # each round settles at least one more
            for coupling in couplings:
                follower = int(model.eq_obj1id[coupling])
                leader = int(model.eq_obj2id[coupling])
                offset, slope = model.eq_data[coupling, :2]
                if leader in known and follower not in known:
                    known[follower] = references[follower] + offset + slope * (known[leader] - references[leader])
                elif follower in known and leader not in known and slope:
                    known[leader] = references[leader] + (known[follower] - references[follower] - offset) / slope
        return known

    def pose(self, values: Mapping[int, float]) -> None:
        """Set these joints, and those that mimic them. All others go to their reference values."""
        self.data.qpos[:] = self.mj.qpos0
        for joint, value in self._with_mimics(values).items():
            self.data.qpos[self.mj.jnt_qposadr[joint]] = value
        mujoco.mj_kinematics(self.mj, self.data)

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
        has_meshes = any(geom in self._compiled.meshes for geom in colliding)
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

        def placed(to_geom: np.ndarray) -> np.ndarray:
            return (invert(frame) @ to_world @ to_geom).round(DECIMALS) + 0.0

        def shape(name: Any, scale: Any, lift: float = 0.0) -> Visual:
            return Visual(name, placed(transform(np.diag(scale), [0, 0, lift])), (red, green, blue))

        if use := self._compiled.meshes.get(geom):
            if kind == _GEOM.mjGEOM_MESH:  # MuJoCo has moved the mesh to its centre of mass
                mesh = model.geom_dataid[geom]
                to_world = to_world @ invert(pose_to_transform(np.append(model.mesh_pos[mesh], model.mesh_quat[mesh])))
            return [Visual("mesh", placed(use.to_geom), (red, green, blue), **self._mesh_file(use.name))]
        half = model.geom_aabb[geom, 3:]
        if kind == _GEOM.mjGEOM_CAPSULE:
            radius, length = model.geom_size[geom, :2]
            ends = [shape("sphere", [radius] * 3, side * length) for side in (-1, 1)]
            return [shape("cylinder", [radius, radius, length]), *ends]
        names = {_GEOM.mjGEOM_SPHERE: "sphere", _GEOM.mjGEOM_ELLIPSOID: "sphere", _GEOM.mjGEOM_CYLINDER: "cylinder"}
        return [shape(names.get(kind, "box"), half)]

    def _mesh_file(self, name: str) -> dict[str, str]:
        """The fields of a `Visual` that say where its mesh is."""
        path = self._compiled.mesh_path(name)
        if self._package:
            file = os.path.relpath(path, package_folder(self._package))
        else:
            file = str(path)
            self.own_meshes.add(path)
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
