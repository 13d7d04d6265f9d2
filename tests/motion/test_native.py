"""Our kernels against MuJoCo's kinematics and distances."""

from copy import copy
from dataclasses import replace
from itertools import product
from operator import attrgetter

import mujoco
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from toyblocks.motion.native import NativeMotion
from toyblocks.motion.queries import CARRIED, ITSELF, RELEASED, TABLE, UNTOUCHED, Check, Reach
from toyblocks.poses import axis_rotation, transform, transform_to_pose
from toyblocks.robots import ROBOTS, load_robot
from toyblocks.robots.links import package_folder
from toyblocks.sim.model import layout_of, nominal_model, scene_parameters
from toyblocks.sim.simulator import scene_qpos
from toyblocks.skills.common.grasps import DOWNWARD
from toyblocks.world.regions import Region

each_robot = pytest.mark.parametrize("name", ROBOTS.built_in)


def with_robot(scene, name):
    robot = load_robot(name)
    return replace(scene, robot=robot, arm=robot.arm.home, fingers=robot.home_fingers)


def bearing(robot, position):
    x, y = position[:2] - robot.arm.axis
    return np.arctan2(y, x)


def tool_in_mujoco(scene):
    hand = posed(scene)[1].body("hand")
    return transform(hand.xmat.reshape(3, 3), hand.xpos) @ transform(np.eye(3), scene.robot.gripper.tool)


def posed(scene):
    model = copy(nominal_model(layout_of(scene)))
    for field, values in scene_parameters(scene).items():
        attrgetter(field)(model)[:] = values
    data = mujoco.MjData(model)
    data.qpos = scene_qpos(scene)
    mujoco.mj_kinematics(model, data)
    return model, data


def reach(scene, tools):
    count = len(tools)
    flat = (np.full((count, 1), scene.robot.gripper.max_opening), np.zeros((count, 1)))
    return Reach(scene, 0, tools[:, None], *flat, np.tile(np.eye(4), (count, 1, 1)), np.zeros(count))


def mask(scene, arm, touch=UNTOUCHED, grip=None, width=0.08):
    grip = np.eye(4) if grip is None else grip
    query = Check(scene, 0, arm[None], np.array([width]), np.array([touch]), np.zeros(1), grip)
    return int(NativeMotion().check([query])[0][0])


@each_robot
@settings(max_examples=40)
@given(st.tuples(*[st.floats(0, 1)] * 3), st.floats(-1.0, 1.0), st.floats(-0.3, 0.3))
def test_ik_reaches_the_whole_workspace(built, name, shares, yaw, tilt):
    scene = with_robot(built(a=(1.0, 0.6), table_height=-0.05), name)
    robot, workspace = scene.robot, scene.robot.workspace
    has_all_rotations = robot.joint_count >= 6
    heights = (0.02, 0.3) if has_all_rotations else (0.01, 0.05)
    lower, upper = np.append(workspace.lower, heights[0]), np.append(workspace.upper - [0.02, 0], heights[1])
    position = lower + shares * (upper - lower)
    target = transform(axis_rotation(0, tilt * has_all_rotations) @ axis_rotation(2, yaw) @ DOWNWARD[0], position)
    assume(has_all_rotations or abs(robot.arm.wrist_angle(bearing(robot, position), yaw)) < 2.6)
    assume(has_all_rotations or np.hypot(*position[:2]) < workspace.reach_radius(position[2] + 0.015))
    (answer,) = NativeMotion().reach([reach(scene, target[None])])
    arm = answer.arms[0, 0]
    assert answer.free[0] and (arm > robot.arm.lower).all() and (arm < robot.arm.upper).all()
    reached = tool_in_mujoco(replace(scene, arm=arm))
    assert np.allclose(reached[:3, 3], target[:3, 3], atol=1e-4)
    assert np.allclose(reached[:3, :3], target[:3, :3], atol=1e-3)


@given(st.floats(-0.3, 0.3), st.floats(0.0, 0.6))
def test_five_joints_meet_a_pose_but_for_its_swing_out_of_their_plane(built, swing, lean):
    scene = with_robot(built(a=(1.0, 0.6)), "so101")
    target = transform(axis_rotation(1, -lean) @ axis_rotation(0, swing) @ DOWNWARD[0], [0.25, 0, 0.05])
    (answer,) = NativeMotion().reach([reach(scene, target[None])])
    reached = tool_in_mujoco(replace(scene, arm=answer.arms[0, 0]))
    assert answer.free[0] and np.allclose(reached[:3, 3], target[:3, 3], atol=1e-4)
    assert np.arcsin(reached[0, 2]) == pytest.approx(lean, abs=0.02)
    assert Rotation.from_matrix(reached[:3, :3].T @ target[:3, :3]).magnitude() == pytest.approx(abs(swing), abs=0.03)


@pytest.mark.parametrize("position", [(0.95, 0, 0.1), (0.5, 0, -0.02), (0.12, 0, 0.15)])
def test_too_far_too_low_and_too_near_are_unreachable(built, position):
    query = reach(built(a=(1.0, 0.6)), transform(DOWNWARD[0], position)[None])
    assert not NativeMotion().reach([query])[0].reachable[0]


@each_robot
def test_collisions_agree_with_mujocos_distances(built, name):
    rng, scene, seen = np.random.default_rng(0), with_robot(built(a=(0.5, 0)), name), set()
    robot = scene.robot
    has_linkage = robot.gripper.link_paths is not None  # which the planner avoids, though it is not simulated
    for _ in range(300):
        arm = robot.arm.home + rng.uniform(-0.3, 0.3, robot.joint_count)
        width = rng.uniform(0.01, robot.gripper.max_opening)
        centre = robot.tool_transform(arm) @ [*rng.uniform([-0.07, -0.14, -0.1], [0.07, 0.14, 0.05]), 1]
        pose = [*centre[:3], *Rotation.random(rng=rng).as_quat(scalar_first=True)]
        near = replace(scene, arm=arm, fingers=robot.gripper.joints(width), poses=np.array([pose]))
        model, data = posed(near)
        robot_geoms = range(model.geom("table").id + 1, block := model.geom("block0").id)
        distances = np.array([mujoco.mj_geomDistance(model, data, geom, block, 0.1, None) for geom in robot_geoms])
        # The planner's margin is 2 mm on each axis of a box, and its spheres are larger than the simulator's.
        room = np.where(model.geom_type[robot_geoms] == mujoco.mjtGeom.mjGEOM_BOX, 0.004 + 0.045 * has_linkage, 0.017)
        if (touching := bool((distances < 0).any())) or (distances > room).all():
            assert bool(mask(near, arm, width=width) & 1) == touching
            seen.add(touching)
    assert seen == {True, False}


def test_walls_are_in_the_way_where_mujoco_says_and_zones_never(built):
    rng, scene, seen = np.random.default_rng(0), built(a=(1.0, 0.6), table_height=0.02), set()
    arm = NativeMotion().reach([reach(scene, transform(DOWNWARD[0], [0.5, 0, 0.04])[None])])[0].arms[0, 0]
    for _ in range(60):
        place = (0.5 + rng.uniform(-0.1, 0.1), rng.uniform(-0.1, 0.1)), (0.16, 0.2), rng.uniform(-3, 3)
        assert mask(replace(scene, regions=(Region("red_zone", "zone", *place),)), arm) == 0
        binned = replace(scene, arm=arm, regions=(Region("red_bin", "bin", *place),))
        model, data = posed(binned)
        walls = range(1, 5)
        robot_geoms = range(5, model.geom("block0").id)
        least = min(mujoco.mj_geomDistance(model, data, *pair, 0.1, None) for pair in product(walls, robot_geoms))
        if not 0 <= least < 0.004:
            assert mask(binned, arm) == (TABLE if least < 0 else 0)
            seen.add(least < 0)
    assert seen == {True, False}


def test_a_held_block_may_not_pass_through_a_wall(built):
    scene = replace(built(a=(1.0, 0.6)), regions=(Region("red_bin", "bin", (0.55, 0), (0.1, 0.2)),))
    arm = NativeMotion().reach([reach(scene, transform(DOWNWARD[0], [0.5, 0, 0.036])[None])])[0].arms[0, 0]
    assert mask(scene, arm, RELEASED, width=0.04) == 0
    assert mask(scene, arm, CARRIED, width=0.04) == TABLE


def test_the_held_block_collides_too(built):
    scene = built(a=(0.4, 0.2), b=(0.5, 0))
    arm = NativeMotion().reach([reach(scene, transform(DOWNWARD[0], [0.5, 0, 0.056])[None])])[0].arms[0, 0]
    assert mask(scene, arm, RELEASED, width=0.04) == 0
    assert mask(scene, arm, CARRIED, width=0.04) == 0b10
    assert mask(scene, arm, CARRIED, transform(np.eye(3), [0.1, 0, 0.04]), 0.04) == TABLE


def test_the_hand_may_not_touch_the_trunk(built):
    assert mask(built(a=(0.5, 0)), np.array([0, -0.3, 0, -3.05, 0, 1.6, 0.8])) & ITSELF


def test_the_gripper_may_not_touch_the_forearm_where_the_makers_model_says(built):
    scene = with_robot(built(a=(1.0, 0.6), table_height=-1.0), "ur5e_robotiq")
    robot, source = scene.robot, ROBOTS["ur5e_robotiq"].arm
    spec = mujoco.MjSpec.from_file(str(package_folder(source.package) / source.model))
    for index, (box, frame) in enumerate(zip(robot.gripper.boxes, robot.gripper.box_frames(0.08), strict=True)):
        pose = transform_to_pose(transform(axis_rotation(2, -np.pi / 2), [0, 0, 0.164]) @ frame)
        flange = spec.body("wrist_3_link").add_frame(pos=[0, 0.1, 0], quat=spec.site("attachment_site").quat)
        geom = spec.body("wrist_3_link").add_geom(name=f"box{index}", size=box.half, pos=pose[:3], quat=pose[3:])
        geom.type = mujoco.mjtGeom.mjGEOM_BOX
        geom.set_frame(flange)
    model = spec.compile()
    data = mujoco.MjData(model)
    forearm = np.flatnonzero((model.geom_bodyid == model.body("forearm_link").id) & (model.geom_contype > 0))
    boxes = [model.geom(f"box{index}").id for index in range(len(robot.gripper.boxes))]
    rng, seen = np.random.default_rng(0), set()
    for _ in range(300):
        data.qpos = arm = np.append([0, -1.4, 0.8], rng.uniform(-np.pi, np.pi, 3))
        mujoco.mj_kinematics(model, data)
        least = min(mujoco.mj_geomDistance(model, data, *pair, 0.1, None) for pair in product(forearm, boxes))
        if not -0.01 < least < 0.03:  # the spheres only come near the true surface
            assert bool(mask(scene, arm) & ITSELF) == (least < 0)
            seen.add(least < 0)
    assert seen == {True, False}


def test_answers_do_not_depend_on_the_batch(built):
    scenes = [built(a=(0.5, 0), b="a"), built(a=(0.4, 0.1), b=(0.5, 0), c=(0.6, 0.2), table_height=0.03)]
    scenes.insert(1, with_robot(scenes[0], "ur5e_robotiq"))
    queries = [reach(scene, transform(DOWNWARD[:count], [0.5, 0.04, 0.05])) for count, scene in enumerate(scenes, 2)]
    for query, together in zip(queries, NativeMotion().reach(queries), strict=True):
        alone = NativeMotion().reach([query])[0]
        assert all(np.array_equal(vars(alone)[name], values) for name, values in vars(together).items())
        assert together.blockers.any()
