"""A robot's bodies, joints and servos in an `MjSpec`."""

from typing import Any

import mujoco
import numpy as np

from toyblocks.poses import matrix_to_quat
from toyblocks.robots import Robot
from toyblocks.robots.arm import FIRST_REACHING_LINK, SERVO_LAG, SPHERE_SHRINK, Arm
from toyblocks.robots.gripper import Gripper
from toyblocks.robots.links import Link

#: Contact groups. The robot doesn't collide with itself here, as the planner rules that out.
ROBOT = 1
WORLD = 2

GRIP_LAG = 0.03  # s, the damping of the gripper's servo over its stiffness
# Drive inertia at each pad, for a servo of this stiffness. With less, light fingers sink into a block, and chatter.
FINGER_ARMATURE = 0.2  # kg
REFERENCE_STIFFNESS = 1200.0  # N/m
FINGER_PLAY = 0.002  # m that a pad can go past each end of its travel, so that its stops are idle in normal use
ROBOT_FRICTION = 0.5  # of all but the pads

_JOINT_TYPES = {"hinge": mujoco.mjtJoint.mjJNT_HINGE, "slide": mujoco.mjtJoint.mjJNT_SLIDE}


def add_robot(spec: Any, robot: Robot) -> None:
    """The bodies have the names of the robot's links. The spec's time step has to be set.

    Stiff servos are stable only if their damping is integrated implicitly, which adds damping times the time step to
    the inertia. MuJoCo's implicit integrators add it after they have solved the contacts, so a held block is sent where
    a lighter arm would go, and slides by millimetres between the pads. Here it is added as armature, which they see.
    """
    if robot.arm.implicit_damping:
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    inertia_per_damping = 0.0 if robot.arm.implicit_damping else spec.option.timestep
    last_link = _add_arm(spec, robot.arm, inertia_per_damping)
    _add_gripper(spec, last_link, robot.gripper, inertia_per_damping)


def _add_body(parent: Any, link: Link) -> Any:
    body = parent.add_body(name=link.name, pos=link.origin[:3, 3], quat=matrix_to_quat(link.origin[:3, :3]), gravcomp=1)
    body.explicitinertial = True
    body.ipos = np.zeros(3)
    if link.inertia:
        body.mass = link.inertia.mass
        body.ipos = link.inertia.centre
        body.iquat = link.inertia.axes
        body.inertia = link.inertia.moments
    return body


def _add_geom(body: Any, **shape: Any) -> None:
    geom = body.add_geom(contype=ROBOT, conaffinity=0, **shape)
    geom.friction[0] = ROBOT_FRICTION


def _add_arm(spec: Any, arm: Arm, inertia_per_damping: float) -> Any:
    """Returns the last body."""
    body = spec.worldbody
    for index, link in enumerate(arm.links[1:]):
        number = index + 1
        damping = arm.stiffness[index] * SERVO_LAG
        body = _add_body(body, link)
        joint = body.add_joint(
            name=f"joint{number}",
            range=[arm.lower[index], arm.upper[index]],
            armature=arm.armature[index] + damping * inertia_per_damping,
            actgravcomp=True,
            actfrcrange=[-arm.torque[index], arm.torque[index]],
        )
        if number >= FIRST_REACHING_LINK:
            for sphere in arm.spheres[arm.spheres[:, 0] == number]:
                radius = sphere[4] * SPHERE_SHRINK
                _add_geom(body, type=mujoco.mjtGeom.mjGEOM_SPHERE, pos=sphere[1:4], size=[radius, 0, 0])
        servo = spec.add_actuator(trntype=mujoco.mjtTrn.mjTRN_JOINT, target=joint.name)
        servo.set_to_position(kp=arm.stiffness[index], kv=damping, inheritrange=True)
    return body


def _add_gripper(spec: Any, last_link: Any, gripper: Gripper, inertia_per_damping: float) -> None:
    mechanism = gripper.mechanism
    bodies: list[Any] = []
    for link in mechanism.bodies:
        bodies.append(_add_body(bodies[link.parent] if bodies else last_link, link))
    for box in mechanism.boxes:
        # A pad's priority makes its friction count, not the larger of its own and the block's.
        _add_geom(bodies[box.link], pos=box.centre, size=box.half, priority=int(box.is_pad))

    armature = FINGER_ARMATURE * (gripper.stiffness / REFERENCE_STIFFNESS)
    damping = gripper.stiffness * GRIP_LAG
    stroke = spec.add_tendon(name="stroke")
    names = [f"finger_joint{index}" for index in range(gripper.joint_count)]
    for index, (body, link) in enumerate(zip(bodies[1:], mechanism.bodies[1:], strict=True)):
        lever = mechanism.levers[index]
        joint = body.add_joint(
            name=names[index], type=_JOINT_TYPES[link.joint], axis=link.axis, armature=armature * lever**2
        )
        if mechanism.drive[index]:
            travel = mechanism.coupling[1, index] * mechanism.travel
            joint.range = [-FINGER_PLAY / lever, travel + FINGER_PLAY / lever]
            # Coupled as they are, the driven joints together give the stroke its damping's inertia.
            share = mechanism.drive[index] * mechanism.stroke_per_travel / mechanism.coupling[1, index]
            joint.armature += damping * inertia_per_damping * share
            stroke.wrap_joint(joint.name, mechanism.drive[index])
    for name, coefficients in zip(names[:-1], mechanism.coupling.T, strict=False):
        coupling = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=name, name2=names[-1])
        coupling.data[: len(coefficients)] = coefficients

    servo = spec.add_actuator(trntype=mujoco.mjtTrn.mjTRN_TENDON, target=stroke.name)
    servo.set_to_position(kp=gripper.stiffness, kv=damping)
    servo.ctrlrange = gripper.stroke([0, gripper.max_opening]).clip(min=0)
    servo.forcerange = [-gripper.force, gripper.force]
