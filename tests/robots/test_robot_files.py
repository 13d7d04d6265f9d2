"""Robots that no code of ours names."""

import json
import shutil
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh

from toyblocks.errors import InputError
from toyblocks.robots import ROBOTS, RobotDefinition, load_robot, loading, robot_from_json
from toyblocks.robots.definition import ModelSource
from toyblocks.robots.measuring.model import Model
from toyblocks.sim.replay import replay
from toyblocks.tasks.checks import check_physics
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.generation.episodes import generate
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.formulas import Fact
from toyblocks.world.scene import Scene

XARM = Path(__file__).parents[2] / "config/robots/xarm7.yaml"
STACK = Problem("stack", blocks_from_names(["red", "green", "a"]), Fact("on", ("red", "green")))

#: Degrees, joints off their bodies' origins, a last joint about x and a finger that mimics the other.
MODEL = """<mujoco>
<asset><mesh file="palm.stl" scale="0.001 0.001 0.001"/></asset>
<default><joint axis="0 1 0" range="-170 170" actuatorfrcrange="-60 60"/><geom type="capsule" size="0.03"/></default>
<worldbody><geom type="plane" size="1 1 1"/>
<body name="foot"><geom type="cylinder" size="0.06 0.04" pos="0 0 0.04"/>
<body pos="0 0 0.08"><joint name="waist" axis="0 0 1"/><geom fromto="0 0 0 0 0 0.2"/>
<body pos="0 0 0.25"><joint name="shoulder" pos="0 0 -0.05"/><geom fromto="0 0 -0.05 0 0 0.3"/>
<body pos="0 0 0.3" euler="0 90 0"><joint name="elbow"/><geom fromto="0 0 0 0 0 0.2"/>
<body pos="0 0 0.2"><joint name="forearm" axis="0 0 1"/><geom fromto="0 0 0 0 0 0.15"/>
<body pos="0 0 0.15" euler="0 -90 0"><joint name="pitch"/><geom fromto="0 0 0 0.05 0 0"/>
<body name="wrist" pos="0.06 0 0"><joint name="roll" axis="1 0 0"/><geom fromto="0 0 0 0.01 0 0" size="0.02"/>
<body name="palm" pos="0.05 0 0"><geom type="mesh" mesh="palm"/><site name="tcp" pos="0.075 0 0"/>
<body name="upper" pos="0.05 0 0.005"><joint name="slide" type="slide" axis="0 0 1" range="0 0.04"/>
<geom type="box" size="0.035 0.01 0.005"/></body>
<body name="lower" pos="0.05 0 -0.005"><joint name="mirror" type="slide" axis="0 0 1" range="-0.04 0"/>
<geom type="box" size="0.035 0.01 0.005"/></body>
</body></body></body></body></body></body></body></body></worldbody>
<equality><joint joint1="mirror" joint2="slide" polycoef="0 -1 0 0 0"/></equality>
</mujoco>"""

FILE = """name: homemade
arm:
  model: arm.xml
  joints: [waist, shoulder, elbow, forearm, pitch, roll]
  speed: 2.5
gripper:
  joints: {slide: [0, 0.04]}
  pads: [upper, lower]
  tool: tcp
  speed: 0.12
  force: 25
"""

UR10 = """name: ur10
arm:
  package: example-robot-data
  model: cmeel.prefix/share/example-robot-data/robots/ur_description/urdf/ur10_robot.urdf
  joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
  flange: tool0
gripper: franka_hand
"""


def write(folder, file=FILE, model=MODEL, palm=(30, 40, 110)):
    folder.mkdir(exist_ok=True)
    trimesh.creation.box(extents=palm).export(folder / "palm.stl")
    (folder / "arm.xml").write_text(model)
    (folder / "robot.yaml").write_text(file)
    return folder / "robot.yaml"


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TOYBLOCKS_CACHE", str(tmp_path_factory.getbasetemp() / "robot cache"))


def test_an_mjcf_with_its_own_gripper_is_measured(tmp_path):
    write(tmp_path / "my robot")
    robot = load_robot("my robot/robot.yaml", tmp_path)
    assert np.allclose(robot.tool_transform(np.zeros(6))[:3, 2:].T, [[1, 0, 0], [0.535, 0, 0.63]])
    assert np.allclose(robot.tool_transform(np.eye(6)[1] * np.pi / 2)[:3, 3], [0.35, 0, 0.28 - 0.535])
    assert np.allclose(robot.arm.upper, np.radians(170)) and np.allclose(robot.arm.torque, 60)
    assert robot.gripper.max_opening == 0.08 and robot.gripper.joints(0.05) == pytest.approx([0.025, 0.025])
    assert robot.gripper.grip_centre(0.03) == pytest.approx([0, 0, 0.0005], abs=1e-4)
    assert robot.gripper.palm_depth == pytest.approx(0.0605)
    assert [visual.shape for visual in robot.visuals[0]] == ["cylinder"]  # not the floor
    home = robot.arm.frames(robot.arm.home)
    assert robot.tool_transform(robot.arm.home)[2, 2] == pytest.approx(-1, abs=1e-4)
    assert home[2][2, 3] > home[1][2, 3] + 0.2  # the elbow is up


@pytest.mark.parametrize("source", ["mjcf", "urdf"])
def test_it_stacks_blocks_and_replays_without_its_files(source, tmp_path):
    robot = load_robot(write(tmp_path / "robot") if source == "mjcf" else XARM)
    rollouts = generate(STACK, 2, robot=robot)
    shutil.rmtree(tmp_path / "robot", ignore_errors=True)
    loading._described.cache_clear()  # as in another process
    for rollout in rollouts:
        scene = Scene.from_json(json.loads(json.dumps(rollout.scene.to_json())))
        assert scene.robot == robot and scene.robot is not robot
        poses = replay(scene, rollout.frames.action).block_poses
        assert np.array_equal(poses[:-1].astype(np.float32), rollout.frames.block_poses[1:])
        assert poses[-1, 0, :3] - poses[-1, 1, :3] == pytest.approx([0, 0, scene.sizes[0]], abs=0.005)


def test_an_offset_wrist_is_not_tucked_under_the_forearm(tmp_path):
    (tmp_path / "ur10.yaml").write_text(UR10)
    robot = load_robot(tmp_path / "ur10.yaml")
    joints = np.stack(robot.arm.frames(robot.arm.home))[:, :3, 3]
    assert joints[:, 0].max() == pytest.approx(robot.tool_transform(robot.arm.home)[0, 3], abs=0.002)
    assert len(generate(STACK, 1, robot=robot)) == 1


def test_a_finger_may_have_a_name_that_the_simulator_uses(tmp_path):
    robot = load_robot(write(tmp_path, *(text.replace("upper", "link6") for text in (FILE, MODEL))))
    scene = Scene((), np.zeros(0), np.zeros((0, 7)), robot=robot)
    assert replay(scene, np.tile(np.append(scene.arm, 0.03), (25, 1))).opening[-1] == pytest.approx(0.03, abs=1e-4)


def test_an_edit_of_the_file_the_model_or_a_mesh_is_noticed(tmp_path):
    path = write(tmp_path)
    first = load_robot(path)
    assert load_robot(path) == first
    trimesh.creation.box(extents=(40, 40, 110)).export(tmp_path / "palm.stl")
    assert load_robot(path).gripper.palm_depth == pytest.approx(first.gripper.palm_depth - 0.005)
    (tmp_path / "arm.xml").write_text(MODEL.replace("-60 60", "-70 70"))
    assert load_robot(path).arm.torque[0] == 70
    path.write_text(FILE.replace("force: 25", "force: 35"))
    assert load_robot(path).gripper.force == 35


def test_an_edit_of_a_mesh_that_only_collides_is_noticed(tmp_path):
    drawn_as_a_box = '<geom type="box" size="0.01 0.01 0.01" contype="0" conaffinity="0"/><site name="tcp"'
    path = write(tmp_path, model=MODEL.replace('<site name="tcp"', drawn_as_a_box))
    first = load_robot(path)
    assert not any(visual.file for visuals in first.visuals for visual in visuals)
    trimesh.creation.box(extents=(40, 40, 110)).export(tmp_path / "palm.stl")
    assert load_robot(path).gripper.palm_depth == pytest.approx(first.gripper.palm_depth - 0.005)


def test_a_narrow_gripper_gets_blocks_that_it_can_stack(tmp_path):
    robot = load_robot(write(tmp_path, FILE.replace("[0, 0.04]", "[0, 0.0275]")))
    assert robot.workspace.block_size == (0.03, 0.035)
    check_physics(PhysicsSettings(), robot)
    assert len(generate(STACK, 1, robot=robot)) == 1


def test_the_scenery_of_a_model_is_not_taken_for_the_robot(tmp_path):
    table = '<body pos="0.6 0 -0.02"><geom type="box" size="0.5 0.6 0.02"/></body></worldbody>'
    robot = load_robot(write(tmp_path, model=MODEL.replace("</worldbody>", table)))
    assert [visual.shape for visual in robot.visuals[0]] == ["cylinder"]
    assert robot.arm.trunk_radius == 0.06


def read(path, text):
    path.write_text(text)
    return Model(ModelSource(model=str(path)), "arm.model")


@pytest.mark.parametrize("suffix", [".xml", ".mjcf"])
@pytest.mark.parametrize(
    "assets",
    [
        '<asset><mesh name="other" file="part.stl"/><mesh name="part" file="meshes/part.stl"/></asset>',
        '<asset><mesh file="meshes/part.stl" refpos="0.1 0.2 0" refquat="1 0 0 1" scale="1 2 3"/></asset>',
        '<compiler meshdir="meshes" strippath="true"/><asset><mesh file="package://lab/part.stl"/></asset>',
    ],
    ids=["named like another's file", "with a reference frame", "with its path stripped"],
)
def test_a_mesh_lies_where_mujoco_has_it(tmp_path, assets, suffix):
    (tmp_path / "meshes").mkdir()
    trimesh.creation.box(bounds=[[0, 0, 0], [0.1, 0.2, 0.3]]).export(tmp_path / "meshes/part.stl")
    trimesh.creation.box(extents=[1, 1, 1]).export(tmp_path / "part.stl")
    text = f'<mujoco>{assets}<worldbody><body><geom type="mesh" mesh="part" pos="0 0 1"/></body></worldbody></mujoco>'
    ours = read(tmp_path / f"model{suffix}", text).solid([1], np.eye(4)).reshape(-1, 3)

    (tmp_path / "reference.xml").write_text(text)
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "reference.xml"))
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    mesh = model.mesh("part")
    vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
    theirs = vertices @ data.geom_xmat[0].reshape(3, 3).T + data.geom_xpos[0]
    assert ours.min(axis=0) == pytest.approx(theirs.min(axis=0), abs=1e-6)
    assert ours.max(axis=0) == pytest.approx(theirs.max(axis=0), abs=1e-6)


@pytest.mark.parametrize(
    ("opening_tag", "mesh"),
    [
        ('<robot name="lab" xmlns="http://www.ros.org">', "package://lab/meshes/part.stl"),
        ('<robot name="lab"><mujoco><compiler meshdir="meshes"/></mujoco>', "part.stl"),
    ],
)
def test_a_urdf_may_have_a_namespace_or_options_for_mujoco(tmp_path, opening_tag, mesh):
    (tmp_path / "meshes").mkdir()
    trimesh.creation.box(extents=[0.1, 0.2, 0.3]).export(tmp_path / "meshes/part.stl")
    link = f'<link name="foot"><visual><geometry><mesh filename="{mesh}"/></geometry></visual></link>'
    model = read(tmp_path / "arm.urdf", f"{opening_tag}{link}</robot>")
    assert np.ptp(model.solid([1], np.eye(4)), axis=(0, 1)) == pytest.approx([0.1, 0.2, 0.3])


def test_a_xacro_file_is_refused_by_name(tmp_path):
    text = '<robot name="lab" xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:arm/></robot>'
    with pytest.raises(InputError, match=r"Expand it first: xacro arm\.urdf\.xacro"):
        read(tmp_path / "arm.urdf.xacro", text)


def test_joints_that_mimic_a_mimic_meet_mujocos_constraints(tmp_path):
    joints = {"first": 0.01, "second": -0.02, "third": 0.03}
    bodies = (
        f'<body><joint name="{name}" type="slide" ref="{ref}"/><geom size="1"/></body>' for name, ref in joints.items()
    )
    couplings = '<joint joint1="third" joint2="second" polycoef="0.1 2"/><joint joint1="second" joint2="first"/>'
    text = f"<mujoco><worldbody>{''.join(bodies)}</worldbody><equality>{couplings}</equality></mujoco>"
    model = read(tmp_path / "model.xml", text)
    for joint in range(len(joints)):
        model.pose({joint: 0.5})
        mujoco.mj_forward(model.mj, model.data)
        assert model.data.qpos[joint] == 0.5
        assert model.data.efc_pos[: model.data.ne] == pytest.approx([0, 0])


def test_an_edit_of_a_file_that_the_model_includes_is_noticed(tmp_path):
    defaults = MODEL[MODEL.index("<default>") : MODEL.index("<worldbody>")]
    path = write(tmp_path, model=MODEL.replace(defaults, '<include file="parts/defaults.mjcf"/>'))
    (tmp_path / "parts").mkdir()
    for torque in (60, 100):
        included = defaults.replace("-60 60", f"-{torque} {torque}")
        (tmp_path / "parts/defaults.mjcf").write_text(f"<mujoco>{included}</mujoco>")
        assert load_robot(path).arm.torque[0] == torque


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("arm.xml", "gone.xml", r"arm\.model: .*gone\.xml: No such file"),
        ("elbow,", "elbo,", "arm.joints: arm.xml has no joint 'elbo'. Did you mean 'elbow'"),
        ("elbow, forearm", "forearm, elbow", "'forearm' comes after 'elbow'"),
        ("forearm, ", "", "'pitch' comes after 'forearm'"),
        ("pitch, roll", "pitch, roll, slide", "'slide' is not a hinge"),
        ("  speed: 2.5\n", "", "arm.speed: the model has none for 'waist'"),
        ("speed: 2.5", "speed: [1, 2]", "`speed` has 2 values, but there are 6 joints"),
        ("speed: 2.5", "speed: 2.5\n  home: [0, 0, 4, 0, 0, 0]", "arm.home: 4 is outside the limits of 'elbow'"),
        ("speed: 2.5", "speed: 2.5\n  plan_limits: {waist: [1, -1]}", "plan_limits.*'waist'"),
        ("speed: 2.5", "speed: 2.5\n  plan_limits: {waist: [1, 2]}", "can't point down at a table"),
        ("speed: 2.5", "sped: 2.5", "line 5.*Did you mean 'speed'"),
        ("[0, 0.04]", "[0.04, 0]", r"Each joint is \[closed, open\]"),
        ("[0, 0.04]", "[0, 0.01]", "20 mm when open"),
        ("[0, 0.04]", "[0, 0.017]", "34 mm when open.*at least 40 mm"),
        ("[waist, ", "[waist, waist, ", "'waist' is listed twice"),
        ("speed: 2.5", "speed: 180", "arm.speed: 180 is too large. Give it in rad/s"),
        ("speed: 2.5", "speed: 2.5\n  plan_limits: {elbow: [-90, 90]}", "-90 is too large. Give it in radians"),
        ("speed: 0.12", "speed: 120", "gripper.speed: 120 is too large. Give it in m/s"),
        ('"foot">', '"foot"><freejoint/>', "the base, 'foot', has a free joint"),
        ('"foot">', '"foot" pos="-0.5 0 0">', "stands at x -0.50, y 0.00 m"),
        ('"foot">', '"foot" pos="0 0 0.8">', "foot is at the model's origin"),
        ("force: 25", "force: 25\nworkspace: {block_size: [0.03, 0.07]}", "block_size: .* 0.02 to 0.06 m"),
        ("[upper, lower]", "[upper, upper]", "move as one"),
        ("[upper, lower]", "[upper, foot]", "'foot' is not part of the gripper"),
        ("tool: tcp", "tool: tpc", "no link or site 'tpc'. Did you mean 'tcp'"),
        ("tool: tcp", "tool: upper", "not fixed to the hand"),
        (FILE[FILE.index("gripper") :], "gripper: robotiq", "Did you mean 'robotiq_2f85'"),
        (FILE[FILE.index("gripper") :], "gripper: franka_hand", "`arm.flange` must say where"),
        ("homemade", "panda", "a robot of ours"),
        ("force: 25", "force: 25\nworkspace: {blocks: {x: [2, 3], y: [0, 1]}}", "a part of `table`"),
        ("force: 25", "force: 25\nworkspace: {block_size: [0.05, 0.09]}", "workspace.block_size"),
        (' scale="0.001 0.001 0.001"', "", "palm.stl of the link 'palm' is 110 m long. Is its scale missing"),
        ("</mujoco>", "", "can't be read"),
        ('file="palm.stl"', 'file="hand.stl" name="palm"', r"hand\.stl"),
        ('name="waist" axis="0 0 1"', 'name="waist"', "must turn about the vertical"),
        ('name="roll" axis="1 0 0"', 'name="roll"', "90.0 degrees from it"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    assert (old in FILE) != (old in MODEL)
    with pytest.raises(InputError, match=rf"(?s)robot\.yaml.*{message}"):
        load_robot(write(tmp_path, FILE.replace(old, new), MODEL.replace(old, new)))


@pytest.mark.parametrize(
    ("name", "message"), [("ur5_robotiq", "Did you mean 'ur5e_robotiq'"), ("arm.urdf", "Name it as `arm.model`")]
)
def test_what_is_no_robot_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        load_robot(name)


def test_a_plug_in_is_a_definition_or_a_file(tmp_path, monkeypatch):
    path = write(tmp_path)
    source = "from toyblocks.robots import ROBOTS\n"
    source += f"FILE = {str(path)!r}\nSLOW = ROBOTS['panda'].model_copy(update={{'name': 'slow'}})\nWRONG = 3\n"
    (tmp_path / "lab_robots.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert load_robot("lab_robots:FILE") == load_robot(path)
    assert isinstance(ROBOTS["lab_robots:SLOW"], RobotDefinition)
    assert "description" in load_robot("lab_robots:SLOW").to_json()
    with pytest.raises(InputError, match=r"lab_robots:WRONG.*RobotDefinition"):
        load_robot("lab_robots:WRONG")


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ({"name": "panda", "revision": 99}, "newer ToyBlocks"),
        ({"name": "hal", "revision": 1}, "'hal' is unknown"),
        ("panda", "damaged"),
        ({"name": "mine", "description": {"name": "mine"}}, "damaged: arm"),
    ],
)
def test_a_stored_robot_that_cannot_be_read_says_why(stored, message):
    with pytest.raises(InputError, match=message):
        robot_from_json(stored)


@pytest.mark.parametrize(
    "path", ["arm.speed", "arm.links", "arm.posture.rest", "gripper.links", "gripper.mechanism.drive"]
)
def test_a_stored_description_with_a_piece_missing_is_refused(path):
    description = json.loads(json.dumps(load_robot("panda").description))
    reduce(getitem, path.split("."), description).pop()
    with pytest.raises(InputError, match="damaged"):
        robot_from_json({"name": "mine", "description": description})


def test_a_robot_that_was_changed_in_python_is_stored_whole():
    panda = load_robot("panda")
    gentle = replace(panda, gripper=replace(panda.gripper, force=5.0))
    assert robot_from_json(panda.to_json()) is panda
    assert robot_from_json(json.loads(json.dumps(gentle.to_json()))).gripper.force == 5


def test_format_1_keeps_the_hand_that_it_was_made_with():
    first, present = robot_from_json(None), load_robot("panda")
    assert (first.gripper.speed, first.gripper.force, first.arm.tool_turn_speed) == (0.18, 20, np.inf)
    assert (present.gripper.speed, present.gripper.force, present.arm.tool_turn_speed) == (0.1, 30, 2.5)
    assert robot_from_json(json.loads(json.dumps(first.to_json()))) is first
    assert first.looks_digest == present.looks_digest
