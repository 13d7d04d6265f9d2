"""The MuJoCo model: a Panda, a table and N free cubes. Only contact moves the cubes.

qpos is 7 joints, 2 fingers, then 7 per block; ctrl is 7 joint targets, then the gripper's width.
"""

from functools import cache
from xml.etree import ElementTree

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from toyblocks.poses import axis_rotation, matrix_to_quat
from toyblocks.robots import panda as robot
from toyblocks.robots.panda_shape import ARM_SPHERES, FINGER_BOXES, FIRST_REACHING_LINK, HAND_BOXES
from toyblocks.robots.table import TABLE_LOWER, TABLE_THICKNESS, TABLE_UPPER
from toyblocks.world.scene import Scene

TIMESTEP = 0.005  # s; at 0.01, towers of ten fall now and then
SUBSTEPS = round(1 / (robot.FPS * TIMESTEP))
ROBOT_JOINTS = 9

BLOCK_DENSITY = 600.0  # kg/m^3: beech wood
JOINT_STIFFNESS = (4000.0,) * 4 + (1000.0,) * 3  # N m/rad
SERVO_LAG = 0.05  # s, damping over stiffness: the same for every joint, so the arm runs late but on its path
JOINT_ARMATURE = 0.1  # kg m^2 of motor inertia
GRIP_STIFFNESS = 1200.0  # N per m of width
GRIP_LAG = 0.03  # s
GRIP_FORCE = 20.0  # N at each pad; the real hand allows 70
FINGER_ARMATURE = 0.2  # kg of drive inertia, without which the light fingers sink into a block
# MuJoCo's impedance range and its width. At its default of 0.9 a tower of ten is soft enough to sway and buckle.
CONTACT = "0.99 0.999 0.001"
SPHERE_SHRINK = 0.8  # the planner's spheres bulge out of the links; shrunk, they lie near the true surface

_ROBOT, _WORLD = 1, 2  # contact groups: the robot doesn't collide with itself here, as the planner rules that out


def _text(values: ArrayLike) -> str:
    return " ".join(map(repr, np.ravel(values).tolist()))


def _inertial(urdf: ElementTree.Element, link: str) -> str:
    values = {part.tag: part.attrib for part in urdf.findall(f"link[@name='panda_{link}']/inertial/*")}
    inertia = " ".join(values["inertia"][key] for key in ("ixx", "iyy", "izz", "ixy", "ixz", "iyz"))
    return f'<inertial pos="{values["origin"]["xyz"]}" mass="{values["mass"]["value"]}" fullinertia="{inertia}"/>'


def _box(box: np.ndarray, attributes: str = "") -> str:
    return f'<geom class="robot" type="box" pos="{_text(box[0])}" size="{_text(box[1])}" {attributes}/>'


def _finger(urdf: ElementTree.Element, name: str, side: int) -> str:
    pad, shank = FINGER_BOXES * [[1, side, 1], [1, 1, 1]]
    # The pad's priority makes its friction count, not the larger of its own and the block's.
    return f"""<body name="{name}" pos="0 0 {robot.FINGER_OFFSET}" gravcomp="1">{_inertial(urdf, name)}
        <joint name="{name}" type="slide" axis="0 {side} 0" range="-0.002 {robot.GRIPPER_OPEN / 2 + 0.002}"
            armature="{FINGER_ARMATURE}"/>
        {_box(pad, f'name="{name}" priority="1"')}{_box(shank)}</body>"""


def _arm() -> str:
    urdf = ElementTree.parse(robot.description_folder() / "urdf/panda.urdf").getroot()
    yaw = _text(matrix_to_quat(axis_rotation(2, robot.HAND_YAW)))
    body = f"""<body name="hand" pos="0 0 {robot.HAND_OFFSET}" quat="{yaw}" gravcomp="1">{_inertial(urdf, "hand")}
        {"".join(map(_box, HAND_BOXES))}{_finger(urdf, "leftfinger", 1)}{_finger(urdf, "rightfinger", -1)}</body>"""
    for joint in reversed(range(7)):
        link, torque = joint + 1, robot.JOINT_TORQUE[joint]
        spheres = "".join(
            f'<geom class="robot" pos="{_text(sphere[1:4])}" size="{sphere[4] * SPHERE_SHRINK}"/>'
            for sphere in ARM_SPHERES
            if sphere[0] == link >= FIRST_REACHING_LINK
        )
        roll = _text(matrix_to_quat(axis_rotation(0, robot.JOINT_ROLLS[joint])))
        body = f"""<body name="link{link}" pos="{_text(robot.JOINT_OFFSETS[joint])}" quat="{roll}" gravcomp="1">
            <joint name="joint{link}" range="{robot.JOINT_LOWER[joint]} {robot.JOINT_UPPER[joint]}"
                armature="{JOINT_ARMATURE}" actuatorgravcomp="true" actuatorfrcrange="{-torque} {torque}"/>
            {_inertial(urdf, f"link{link}")}{spheres}{body}</body>"""
    return body


def model_xml(block_count: int) -> str:
    """MJCF for the robot, the table and blocks of nominal size; `scene_parameters` makes it one scene's."""
    servos = "".join(
        f'<position joint="joint{joint + 1}" kp="{gain}" kv="{gain * SERVO_LAG}" inheritrange="1"/>'
        for joint, gain in enumerate(JOINT_STIFFNESS)
    )
    blocks = "".join(
        f'<body name="block{slot}" pos="0.5 0 {0.1 * slot + 0.1}"><freejoint/>'
        f'<geom name="block{slot}" type="box" size="0.02 0.02 0.02" density="{BLOCK_DENSITY}"/></body>'
        for slot in range(block_count)
    )
    return f"""<mujoco model="toyblocks">
    <compiler angle="radian"/>
    <size memory="{1 + block_count // 4}M"/>
    <option timestep="{TIMESTEP}" integrator="implicitfast" cone="elliptic" impratio="10" tolerance="1e-6">
        <flag sleep="enable" autoreset="disable"/></option>
    <default><geom contype="{_WORLD}" conaffinity="{_ROBOT | _WORLD}" solref="0.01 1" solimp="{CONTACT}"/>
        <default class="robot"><geom contype="{_ROBOT}" conaffinity="0" friction="0.5"/></default></default>
    <worldbody>
        <geom name="table" type="box" pos="{_text((TABLE_LOWER + TABLE_UPPER) / 2)} {-TABLE_THICKNESS / 2}"
            size="{_text((TABLE_UPPER - TABLE_LOWER) / 2)} {TABLE_THICKNESS / 2}"/>
        {_arm()}{blocks}</worldbody>
    <tendon><fixed name="width">
        <joint joint="leftfinger" coef="1"/><joint joint="rightfinger" coef="1"/></fixed></tendon>
    <equality><joint joint1="leftfinger" joint2="rightfinger" solref="0.01 1" solimp="0.99 0.999 0.001"/></equality>
    <actuator>{servos}<position tendon="width" kp="{GRIP_STIFFNESS}" kv="{GRIP_STIFFNESS * GRIP_LAG}"
        ctrlrange="0 {robot.GRIPPER_OPEN}" forcerange="{-GRIP_FORCE} {GRIP_FORCE}"/></actuator>
</mujoco>"""


@cache
def nominal_model(block_count: int) -> mujoco.MjModel:
    """The compiled `model_xml`. It is shared: copy it to change it."""
    return mujoco.MjModel.from_xml_string(model_xml(block_count))


def scene_parameters(scene: Scene) -> dict[str, np.ndarray]:
    """The model's fields that differ between scenes, by name; MuJoCo derives the rest in `mj_setConst`."""
    model = nominal_model(len(scene.blocks))
    names = ("geom_size", "geom_rbound", "geom_aabb", "geom_pos", "geom_friction", "body_mass", "body_inertia")
    values = {name: getattr(model, name).copy() for name in (*names, "bvh_aabb")}
    blocks, table = slice(-len(scene.blocks), None), model.geom("table").id
    half, mass = scene.sizes[:, None] / 2, BLOCK_DENSITY * scene.sizes**3
    values["geom_size"][blocks] = values["geom_aabb"][blocks, 3:] = half
    values["bvh_aabb"][model.body_bvhadr[blocks], 3:] = half
    values["geom_rbound"][blocks] = np.sqrt(3) * half[:, 0]
    values["body_mass"][blocks] = mass
    values["body_inertia"][blocks] = (mass * scene.sizes**2 / 6)[:, None]
    values["geom_pos"][table, 2] += scene.table_height
    values["bvh_aabb"][model.body_bvhadr[0], 2] += scene.table_height
    values["geom_friction"][blocks, 0] = values["geom_friction"][table, 0] = scene.friction
    values["geom_friction"][[model.geom(pad).id for pad in robot.LINKS[-2:]], 0] = scene.finger_friction
    values["opt.gravity"] = np.array([0, 0, -scene.gravity])
    return values
