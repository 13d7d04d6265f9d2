"""Our kernels against MuJoCo's kinematics and distances."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from toyblocks.motion.native import NativeMotion
from toyblocks.motion.queries import CARRIED, ITSELF, RELEASED, TABLE, UNTOUCHED, Check, Reach
from toyblocks.poses import axis_rotation, transform
from toyblocks.robots import panda as robot
from toyblocks.sim.model import nominal_model
from toyblocks.sim.simulator import scene_qpos
from toyblocks.skills.grasps import DOWNWARD


def posed(scene):
    model = nominal_model(len(scene.blocks))
    data = mujoco.MjData(model)
    data.qpos = scene_qpos(scene)
    mujoco.mj_kinematics(model, data)
    return model, data


def reach(scene, tools):
    count = len(tools)
    flat = (np.full((count, 1), 0.08), np.zeros((count, 1)))
    return Reach(scene, 0, tools[:, None], *flat, np.tile(np.eye(4), (count, 1, 1)), np.zeros(count))


def mask(scene, arm, touch=UNTOUCHED, grip=None, width=0.08):
    grip = np.eye(4) if grip is None else grip
    query = Check(scene, 0, arm[None], np.array([width]), np.array([touch]), np.zeros(1), grip)
    return int(NativeMotion().check([query])[0][0])


@given(st.tuples(*map(st.floats, robot.JOINT_LOWER, robot.JOINT_UPPER)), st.floats(0, 0.04))
def test_forward_kinematics_is_mujocos(built, arm, finger):
    scene = replace(built(a=(0.5, 0)), arm=np.array(arm), fingers=np.array([finger, 0.01]))
    data = posed(scene)[1]
    for name, ours in list(zip(robot.LINKS, robot.link_transforms(scene.arm, scene.fingers), strict=True))[1:]:
        assert np.allclose(ours, transform(data.body(name).xmat.reshape(3, 3), data.body(name).xpos))


@given(st.floats(0.34, 0.64), st.floats(-0.26, 0.26), st.floats(0.02, 0.3), st.floats(-1.0, 1.0), st.floats(-0.3, 0.3))
def test_ik_reaches_the_whole_workspace(built, x, y, z, yaw, tilt):
    scene = built(a=(1.0, 0.6), table_height=-0.05)
    target = transform(axis_rotation(0, tilt) @ axis_rotation(2, yaw) @ DOWNWARD[0], [x, y, z])
    (answer,) = NativeMotion().reach([reach(scene, target[None])])
    arm = answer.arms[0, 0]
    assert answer.free[0] and (arm > robot.JOINT_LOWER).all() and (arm < robot.JOINT_UPPER).all()
    hand = posed(replace(scene, arm=arm))[1].body("hand")
    rotation = hand.xmat.reshape(3, 3)
    assert np.allclose(hand.xpos + rotation[:, 2] * robot.TOOL_OFFSET, target[:3, 3], atol=1e-4)
    assert np.allclose(rotation, target[:3, :3], atol=1e-3)


@pytest.mark.parametrize("position", [(0.95, 0, 0.1), (0.5, 0, -0.02), (0.12, 0, 0.15)])
def test_too_far_too_low_and_too_near_are_unreachable(built, position):
    query = reach(built(a=(1.0, 0.6)), transform(DOWNWARD[0], position)[None])
    assert not NativeMotion().reach([query])[0].reachable[0]


def test_collisions_agree_with_mujocos_distances(built):
    rng, scene, seen = np.random.default_rng(0), built(a=(0.5, 0)), set()
    for _ in range(400):
        arm = robot.HOME + rng.uniform(-0.3, 0.3, 7)
        centre = robot.tool_transform(arm) @ [*rng.uniform([-0.07, -0.14, -0.1], [0.07, 0.14, 0.05]), 1]
        pose = [*centre[:3], *Rotation.random(rng=rng).as_quat(scalar_first=True)]
        model, data = posed(near := replace(scene, arm=arm, poses=np.array([pose])))
        robot_geoms = range(model.geom("table").id + 1, block := model.geom("block0").id)
        distances = np.array([mujoco.mj_geomDistance(model, data, geom, block, 0.1, None) for geom in robot_geoms])
        # The planner's margin is 2 mm on each axis of a box, and its spheres are larger than the simulator's.
        room = np.where(model.geom_type[robot_geoms] == mujoco.mjtGeom.mjGEOM_BOX, 0.004, 0.017)
        if (touching := bool((distances < 0).any())) or (distances > room).all():
            assert bool(mask(near, arm) & 1) == touching
            seen.add(touching)
    assert seen == {True, False}


def test_the_held_block_collides_too(built):
    scene = built(a=(0.4, 0.2), b=(0.5, 0))
    arm = NativeMotion().reach([reach(scene, transform(DOWNWARD[0], [0.5, 0, 0.056])[None])])[0].arms[0, 0]
    assert mask(scene, arm, RELEASED, width=0.04) == 0
    assert mask(scene, arm, CARRIED, width=0.04) == 0b10
    assert mask(scene, arm, CARRIED, transform(np.eye(3), [0.1, 0, 0.04]), 0.04) == TABLE


def test_the_hand_may_not_touch_the_trunk(built):
    assert mask(built(a=(0.5, 0)), np.array([0, -0.3, 0, -3.05, 0, 1.6, 0.8])) & ITSELF


def test_answers_do_not_depend_on_the_batch(built):
    scenes = [built(a=(0.5, 0), b="a"), built(a=(0.4, 0.1), b=(0.5, 0), c=(0.6, 0.2), table_height=0.03)]
    queries = [reach(scene, transform(DOWNWARD[:count], [0.5, 0.04, 0.05])) for count, scene in enumerate(scenes, 2)]
    for query, together in zip(queries, NativeMotion().reach(queries), strict=True):
        alone = NativeMotion().reach([query])[0]
        assert all(np.array_equal(vars(alone)[name], values) for name, values in vars(together).items())
        assert together.blockers.any()
