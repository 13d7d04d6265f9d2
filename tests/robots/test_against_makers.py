"""Our robots against their makers' models, as MuJoCo loads them, and against their makers' published dimensions."""

from functools import cache
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from toyblocks.poses import axis_rotation, invert, transform
from toyblocks.robots import ROBOTS, load_robot
from toyblocks.robots.gripper import FINGERTIP
from toyblocks.robots.links import package_folder
from toyblocks.sim.model import Layout, nominal_model
from toyblocks.world.clock import Clock

each_robot = pytest.mark.parametrize("name", ROBOTS.built_in)
shares = st.lists(st.floats(0, 1), min_size=7, max_size=7).map(np.array)


def model_path(source):
    return package_folder(source.package) / source.model


@cache
def makers_model(path):
    if path.suffix == ".xml":
        return mujoco.MjModel.from_xml_path(str(path))
    urdf = ElementTree.parse(path).getroot()
    for link in urdf.findall("link"):
        link[:] = link.findall("inertial")
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(urdf, encoding="unicode"))
    spec.compiler.fusestatic = False
    spec.compiler.balanceinertia = True
    return spec.compile()


def within_limits(robot, shares):
    return robot.arm.lower + shares[: robot.joint_count] * (robot.arm.upper - robot.arm.lower)


def frame(body):
    return transform(body.xmat.reshape(3, 3), body.xpos)


def posed_by_maker(name, arm):
    """The data, and the model's world in our base frame."""
    definition = ROBOTS[name].arm
    model = makers_model(model_path(definition))
    data = mujoco.MjData(model)
    for joint, angle in zip(definition.joints, arm, strict=True):
        data.joint(joint).qpos = angle
    mujoco.mj_kinematics(model, data)
    return data, transform(axis_rotation(2, definition.base_turn), np.zeros(3))


@each_robot
@settings(max_examples=20)
@given(shares)
def test_joints_lie_where_the_makers_model_has_them(name, shares):
    robot = load_robot(name)
    arm = within_limits(robot, shares)
    data, world = posed_by_maker(name, arm)
    for joint, ours in zip(robot.arm.joint_names, robot.arm.frames(arm), strict=True):
        assert np.allclose(ours[:3, 3], world[:3, :3] @ data.joint(joint).xanchor, atol=1e-8)
        assert np.allclose(ours[:3, 2], world[:3, :3] @ data.joint(joint).xaxis, atol=1e-8)


@each_robot
@settings(max_examples=20)
@given(shares, st.floats(0.005, 0.06))
def test_the_simulator_has_the_same_kinematics(name, shares, opening):
    robot = load_robot(name)
    arm, fingers = within_limits(robot, shares), robot.gripper.joints(opening)
    model = nominal_model(Layout(robot, Clock(), 0))
    data = mujoco.MjData(model)
    data.qpos = np.append(arm, fingers)
    mujoco.mj_kinematics(model, data)
    ours = dict(zip(robot.link_names, robot.link_transforms(arm, fingers), strict=True))
    simulated = [model.body(index).name for index in range(model.nbody) if model.body(index).name in ours]
    assert len(simulated) > robot.joint_count + 1
    for link in simulated:
        assert np.allclose(ours[link], frame(data.body(link)), atol=1e-4)
    assert robot.gripper.opening(fingers) == pytest.approx(opening, abs=2e-5)


@pytest.mark.parametrize("name", ["panda", "so101"])
def test_the_simulator_has_the_makers_masses(name):
    robot = load_robot(name)
    ours = nominal_model(Layout(robot, Clock(), 0))
    torques = []
    for model in (ours, makers_model(model_path(ROBOTS[name].arm))):
        data = mujoco.MjData(model)
        data.qpos[: robot.joint_count] = robot.arm.home + 0.3
        if model is not ours and name == "so101":
            data.joint("gripper").qpos = ROBOTS[name].gripper.joints["gripper"][0]
        data.qvel[: robot.joint_count] = 1
        mujoco.mj_forward(model, data)
        torques.append(data.qfrc_bias[: robot.joint_count])
    assert np.allclose(*torques, atol=1e-6)


def about(axis, angle=0.0, distance=0.0):
    return transform(axis_rotation(axis, angle), distance * np.eye(3)[axis])


@pytest.mark.parametrize(
    ("name", "hand"), [("panda", about(2, -np.pi / 4, 0.1034)), ("fr3_robotiq", about(2, 0, 0.164))]
)
@settings(max_examples=20)
@given(shares)
def test_the_frankas_have_their_published_denavit_hartenberg_parameters(name, hand, shares):
    robot = load_robot(name)
    arm = within_limits(robot, shares)
    lengths = [0, 0, 0, 0.0825, -0.0825, 0, 0.088]
    offsets = [0.333, 0, 0.316, 0, 0.384, 0, 0.107]
    twists = np.array([0, -1, 1, 1, -1, 1, 1]) * np.pi / 2
    flange = np.eye(4)
    for length, offset, twist, angle in zip(lengths, offsets, twists, arm, strict=True):
        flange = flange @ about(0, twist, length) @ about(2, angle, offset)
    assert np.allclose(robot.tool_transform(arm), flange @ hand, atol=2e-4)


@settings(max_examples=20)
@given(shares)
def test_the_ur5e_has_its_published_denavit_hartenberg_parameters(shares):
    robot = load_robot("ur5e_robotiq")
    arm = within_limits(robot, shares)
    lengths = [0, -0.425, -0.3922, 0, 0, 0]
    offsets = [0.1625, 0, 0, 0.1333, 0.0997, 0.0996]
    twists = np.array([1, 0, 0, 1, -1, 0]) * np.pi / 2
    flange = about(2, np.pi)  # the controller's Base frame
    for length, offset, twist, angle in zip(lengths, offsets, twists, arm, strict=True):
        flange = flange @ about(2, angle, offset) @ about(0, twist, length)
    tool = invert(flange) @ robot.tool_transform(arm)
    assert np.allclose(tool[:3, 3], [0, 0, 0.164], atol=0.002)  # the model rounds each length to a millimetre
    assert tool[2, 2] == pytest.approx(1)


def test_the_so101_reaches_as_far_as_its_links_are_long():
    robot = load_robot("so101")
    joints = np.array(robot.arm.frames(np.zeros(5)))[:, :3, 3]
    assert np.linalg.norm(np.diff(joints[1:4, [0, 2]], axis=0), axis=1) == pytest.approx([0.116, 0.135], abs=0.001)
    data, _ = posed_by_maker("so101", robot.arm.home)
    fixed_tip = invert(robot.tool_transform(robot.arm.home)) @ frame(data.body("gripper_frame_link"))
    on_fixed_pad = robot.gripper.grip_centre(0.025) - [0, 0.0125, 0]
    assert np.allclose(fixed_tip[:2, 3], on_fixed_pad[:2], atol=3e-4) and 0 < fixed_tip[2, 3] < FINGERTIP


def test_the_robotiq_has_its_data_sheets_stroke_and_heights():
    gripper = load_robot("fr3_robotiq").gripper
    base = 0.0038  # from the coupling to the gripper's own base
    heights = gripper.tool[2] + gripper.grip_centre([0, 0.085])[:, 2] + FINGERTIP - base
    assert heights == pytest.approx([0.1628, 0.1493], abs=5e-4)
    assert 2 * gripper.mechanism.travel == pytest.approx(0.085, abs=0.001)


@pytest.mark.parametrize("command", [0, 60, 130, 200, 240])
def test_two_pads_on_their_path_are_where_the_full_robotiq_model_has_them(command):
    gripper = load_robot("ur5e_robotiq").gripper
    model = makers_model(model_path(ROBOTS["ur5e_robotiq"].gripper))
    data = mujoco.MjData(model)
    data.ctrl = command
    mujoco.mj_step(model, data, 1000)
    hand = transform(data.body("base").xmat.reshape(3, 3), data.body("base_mount").xpos)
    pads = [invert(hand) @ frame(data.geom(f"{side}_pad1")) for side in ("right", "left")]
    half = model.geom("right_pad1").size
    opening = pads[0][1, 3] - pads[1][1, 3] - 2 * half[1]
    assert gripper.tool[2] + gripper.grip_centre(opening)[2] + FINGERTIP == pytest.approx(
        pads[0][2, 3] + half[2], abs=4e-4
    )
    assert Rotation.from_matrix(pads[0][:3, :3]).magnitude() < np.radians(2)  # its linkage is not quite parallel

    # The linkage is only posed. Each of its meshes lies where the full model has it, but for that tilt over 4 cm.
    for link, placed in zip(gripper.links[1:], gripper.frames(hand, gripper.joints(opening))[1:], strict=True):
        ours = link.visuals[0].triangles().reshape(-1, 3) @ placed[:3, :3].T + placed[:3, 3]
        geom = model.body(link.name).geomadr[0]
        mesh = model.mesh(model.geom_dataid[geom])
        theirs = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]] @ data.geom_xmat[geom].reshape(3, 3).T
        theirs = theirs + data.geom_xpos[geom]
        assert np.allclose([ours.min(axis=0), ours.max(axis=0)], [theirs.min(axis=0), theirs.max(axis=0)], atol=0.0015)


def corners(robot, name, link):
    """Of a link's meshes, in its frame. The Frankas' fine meshes are slow to read, so theirs are the coarse ones."""
    coarse = {"panda": "../meshes/collision/{}.stl", "fr3_robotiq": "meshes/{}_coll.stl"}
    if name in coarse and link < robot.hand_link + (name == "panda"):
        return trimesh.load(model_path(ROBOTS[name].arm).parent / coarse[name].format(robot.link_names[link])).vertices
    triangles = [visual.triangles() for visual in robot.visuals[link]]
    return np.concatenate([np.zeros((0, 3, 3)), *triangles]).reshape(-1, 3)[::7]


@each_robot
def test_collision_shapes_enclose_the_meshes(name):
    robot = load_robot(name)
    for link in range(len(robot.link_names)):
        points = corners(robot, name, link)[:, None]
        if link < robot.hand_link:
            spheres = robot.arm.spheres[robot.arm.spheres[:, 0] == link]
            outside = np.linalg.norm(points - spheres[:, 1:4], axis=2) - spheres[:, 4]
        else:
            boxes = [box for box in robot.gripper.boxes if box.link == link - robot.hand_link]
            outside = (np.abs(points - [box.centre for box in boxes]) - [box.half for box in boxes]).max(axis=2)
        assert not len(points) or outside.min(axis=1).max() < 0.002, robot.link_names[link]
