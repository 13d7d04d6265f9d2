"""Measuring an arm: its chain of links, its limits and its collision shapes."""

import mujoco
import numpy as np

from toyblocks.errors import InputError
from toyblocks.poses import axis_rotation, invert, transform
from toyblocks.robots.arm import FULL_FREEDOM, Arm
from toyblocks.robots.definition import ArmDefinition
from toyblocks.robots.inverse import Chain
from toyblocks.robots.links import Link
from toyblocks.robots.measuring.model import Model, tidy
from toyblocks.robots.measuring.reach import find_home, measure_lift, measure_posture
from toyblocks.robots.measuring.shapes import enclosing_spheres

LIMIT_MARGIN = 0.06  # rad that plans keep from each joint limit: blended legs overshoot their ends a little
ENDLESS_RANGE = 2 * np.pi  # rad to each side, for a joint without limits
ALIGNED = 0.99999  # the cosine between two axes that count as parallel
STIFFNESS_PER_TORQUE = 50.0  # 1/rad: a servo has its full torque at 0.02 rad of error
ARMATURE_PER_TORQUE = 0.01  # s^2
LARGEST_ARMATURE = 0.1  # kg m^2
LARGEST_BASE_OFFSET = 0.15  # m from the model's origin to the first joint's axis: reach is counted from the origin

_Z = np.array([0.0, 0.0, 1.0])


def _turning_z_to(axis: np.ndarray) -> np.ndarray:
    """(3, 3)"""
    quat = np.zeros(4)
    rotation = np.zeros(9)
    mujoco.mju_quatZ2Vec(quat, axis)
    mujoco.mju_quat2Mat(rotation, quat)
    return rotation.reshape(3, 3)


class ArmSurvey:
    """The arm in `model`, with all of its joints at zero."""

    def __init__(self, model: Model, definition: ArmDefinition) -> None:
        self._model = model
        self._definition = definition
        self._joints = [model.find("joint", name, "arm.joints") for name in definition.joints]
        self.bodies = [0, *model.mj.jnt_bodyid[self._joints].tolist()]  # the first of each link
        self._check_chain()
        self.zero_pose = dict.fromkeys(self._joints, 0.0)
        model.pose(self.zero_pose)
        self.frames = [transform(axis_rotation(2, -definition.base_turn), np.zeros(3))]  # link to the model's world
        for joint, body in zip(self._joints, self.bodies[1:], strict=True):
            on_joint = transform(_turning_z_to(model.mj.jnt_axis[joint]), model.mj.jnt_pos[joint])
            self.frames.append(model.body_frame(body) @ on_joint)

    def _check_chain(self) -> None:
        mj = self._model.mj
        for name, joint, before in zip(self._definition.joints, self._joints, self.bodies, strict=False):
            body = mj.jnt_bodyid[joint]
            if mj.jnt_type[joint] != mujoco.mjtJoint.mjJNT_HINGE:
                raise InputError(f"arm.joints: '{name}' is not a hinge.")
            if self._joints.count(joint) > 1:
                raise InputError(f"arm.joints: '{name}' is listed twice.")
            carrier = mj.body_weldid[mj.body_parentid[body]]
            if carrier and mj.jnt_type[mj.body_jntadr[carrier]] == mujoco.mjtJoint.mjJNT_FREE:
                raise InputError(f"arm.model: the base, '{mj.body(carrier).name}', has a free joint. Take that out.")
            if carrier != before or mj.body_jntnum[body] > 1:
                after = f"'{mj.joint(mj.body_jntadr[carrier]).name}'" if carrier else "the base"
                raise InputError(f"arm.joints: '{name}' comes after {after}. List every joint, from the base outwards.")

    def _links(self, gripper_bodies: list[int]) -> tuple[list[Link], list[np.ndarray]]:
        """The links, and the triangles around each, unless the definition has spheres."""
        model = self._model
        links = []
        solids = []
        is_robot = model.mj.body_rootid == model.mj.body_rootid[self.bodies[1]]  # and not the scenery around it
        for index, (first, frame) in enumerate(zip(self.bodies, self.frames, strict=True)):
            welded = np.flatnonzero(is_robot & (model.mj.body_weldid == first)).tolist()
            shaped = [body for body in welded if body not in gripper_bodies]
            visuals = model.visuals(shaped, frame)
            if index:
                inertia = model.inertia({first, *shaped}, frame)
                if inertia is None:
                    raise InputError(f"arm.model: the link '{model.mj.body(first).name}' has no mass.")
                origin = tidy(invert(self.frames[index - 1]) @ frame)
                links.append(Link(f"link{index}", index - 1, origin, "hinge", _Z, inertia, visuals))
            else:
                links.append(Link("link0", -1, np.eye(4), "fixed", _Z, None, visuals))
            is_given = self._definition.spheres is not None and self._definition.trunk is not None
            solids.append(np.zeros((0, 3, 3)) if is_given else model.solid(shaped, frame))
        return links, solids

    def _limits(self) -> tuple[np.ndarray, np.ndarray]:
        mj = self._model.mj
        definition = self._definition
        ranges = np.where(
            mj.jnt_limited[self._joints, None], mj.jnt_range[self._joints], [-ENDLESS_RANGE, ENDLESS_RANGE]
        )
        lower = np.array(definition.lower or ranges[:, 0])
        upper = np.array(definition.upper or ranges[:, 1])
        for joint in np.flatnonzero(upper - lower <= 2 * LIMIT_MARGIN):
            raise InputError(f"arm: '{definition.joints[joint]}' has no room between its lower and upper limit.")
        return lower, upper

    def _torques(self) -> list[float]:
        """From the joints' own limits, or from those of their actuators; 0 where the model has none."""
        mj = self._model.mj
        torques = []
        for joint in self._joints:
            drives = (mj.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT) & (mj.actuator_trnid[:, 0] == joint)
            of_actuators = (mj.actuator_forcerange[drives, 1] * np.abs(mj.actuator_gear[drives, 0])).sum()
            torques.append(float(mj.jnt_actfrcrange[joint, 1] or of_actuators))
        return torques

    def _per_joint(self, key: str, otherwise: list[float] | np.ndarray) -> np.ndarray:
        values = np.broadcast_to(getattr(self._definition, key) or otherwise, len(self._joints)).astype(float)
        for joint in np.flatnonzero(values <= 0):
            name = self._definition.joints[joint]
            raise InputError(f"arm.{key}: the model has none for '{name}'. Give it from the data sheet.")
        return values

    def measure(self, gripper_bodies: list[int], tool: np.ndarray) -> tuple[Arm, Chain]:
        """The arm without `gripper_bodies`, and its chain within the plans' limits. `tool` is to the last link."""
        definition = self._definition
        self._model.pose(self.zero_pose)
        links, solids = self._links(gripper_bodies)
        origins = np.stack([link.origin for link in links[1:]])
        _check_axes(origins, tool, definition)
        lower, upper = self._limits()
        narrower = np.array([definition.plan_limits.get(name, (-np.inf, np.inf)) for name in definition.joints])
        plan_lower = np.maximum(lower + LIMIT_MARGIN, narrower[:, 0])
        plan_upper = np.minimum(upper - LIMIT_MARGIN, narrower[:, 1])
        for joint in np.flatnonzero(plan_lower >= plan_upper):
            raise InputError(
                f"arm.plan_limits: they leave '{definition.joints[joint]}' no room. The low end comes first."
            )
        chain = Chain(origins, tool, plan_lower, plan_upper)
        speed = self._per_joint("speed", [self._model.speeds.get(name, 0.0) for name in definition.joints])
        torque = self._per_joint("torque", self._torques())

        home = np.array(definition.home) if definition.home else find_home(chain)
        for joint in np.flatnonzero((home < lower) | (home > upper)):
            limits = f"{lower[joint]:g} to {upper[joint]:g}"
            raise InputError(
                f"arm.home: {home[joint]:g} is outside the limits of '{definition.joints[joint]}', {limits}."
            )
        trunk_radius, trunk_top = definition.trunk or _trunk(solids, origins[0])
        arm = Arm(
            joint_names=definition.joints,
            links=tuple(links),
            lower=lower,
            upper=upper,
            plan_lower=plan_lower,
            plan_upper=plan_upper,
            speed=speed,
            acceleration=self._per_joint("acceleration", [0.0]),
            torque=torque,
            tool_speed=definition.tool_speed,
            tool_turn_speed=definition.tool_turn_speed,
            stiffness=self._per_joint("stiffness", STIFFNESS_PER_TORQUE * torque),
            armature=self._per_joint("armature", np.minimum(ARMATURE_PER_TORQUE * torque, LARGEST_ARMATURE)),
            home=home,
            lift=np.array(definition.lift) if definition.lift else measure_lift(chain, home),
            posture=measure_posture(chain, definition, home),
            spheres=_spheres(solids, definition),
            trunk_radius=trunk_radius,
            trunk_top=trunk_top,
        )
        return arm, chain


def _check_axes(origins: np.ndarray, tool: np.ndarray, definition: ArmDefinition) -> None:
    if abs(origins[0, 2, 2]) < ALIGNED:
        raise InputError(f"arm.joints: the first joint, '{definition.joints[0]}', must turn about the vertical.")
    x, y = origins[0, :2, 3]
    if np.hypot(x, y) > LARGEST_BASE_OFFSET:
        raise InputError(f"arm.model: the arm stands at x {x:z.2f}, y {y:z.2f} m. Put its foot at the model's origin.")
    if abs(tool[2, 2]) < ALIGNED:
        off = np.degrees(np.arccos(abs(tool[2, 2])))
        advice = (
            "The z or x axis of `flange` must point out of the arm." if definition.flange else "Check `gripper.pads`."
        )
        raise InputError(
            f"arm: the fingers must lie along the axis of the last joint, '{definition.joints[-1]}',"
            f" but are {off:.1f} degrees from it. {advice}"
        )
    if len(origins) < FULL_FREEDOM and np.abs(origins[2:-1, 2, 2]).min() < ALIGNED:
        raise InputError("arm.joints: in an arm of five joints, the middle three must be parallel.")


def _spheres(solids: list[np.ndarray], definition: ArmDefinition) -> np.ndarray:
    if definition.spheres is not None:
        for link, *_ in definition.spheres:
            if not 0 <= link < len(solids):
                raise InputError(f"arm.spheres: there is no link {link}: they are numbered 0 to {len(solids) - 1}.")
        return np.array(sorted(definition.spheres, key=lambda sphere: sphere[0]), dtype=float).reshape(-1, 5)
    rows = [[link, *sphere] for link, solid in enumerate(solids) if len(solid) for sphere in enclosing_spheres(solid)]
    return np.array(rows, dtype=float).reshape(-1, 5)


def _trunk(solids: list[np.ndarray], first_origin: np.ndarray) -> tuple[float, float]:
    """A cylinder around the first moving link, and around the part of the base that faces the table."""
    axis = first_origin[:2, 3]
    base = solids[0].reshape(-1, 3)
    turret = solids[1].reshape(-1, 3) @ first_origin[:3, :3].T + first_origin[:3, 3]
    points = np.vstack([base[base[:, 0] >= axis[0]], turret, first_origin[:3, 3]])
    radius = np.linalg.norm(points[:, :2] - axis, axis=1).max()
    return round(float(radius), 3), round(float(points[:, 2].max()), 3)
