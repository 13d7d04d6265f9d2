from copy import copy
from dataclasses import replace
from operator import attrgetter

import mujoco
import numpy as np
import pytest

from toyblocks.poses import transform, transform_to_pose
from toyblocks.robots import ROBOTS, load_robot
from toyblocks.sim.model import layout_of, model_spec, nominal_model, scene_parameters
from toyblocks.sim.mujoco_batch import MujocoSimulator
from toyblocks.sim.replay import replay
from toyblocks.sim.simulator import controls, scene_qpos
from toyblocks.world.regions import Region
from toyblocks.world.scene import Scene


def test_every_action_leads_to_the_next_row(rollouts):
    for rollout in rollouts:
        trace = replay(rollout.scene, rollout.frames.action)
        for name in ("arm", "fingers", "block_poses"):
            assert np.array_equal(getattr(trace, name)[:-1].astype(np.float32), getattr(rollout.frames, name)[1:])


def test_ticks_neighbours_and_earlier_episodes_change_nothing(rollouts):
    simulator, rollout = MujocoSimulator(), rollouts[0]
    for env, other in enumerate(rollouts[::-1]):
        simulator.reset(env, other.scene)
        simulator.send(env, other.frames.action[:90])
    assert len(simulator.advance()) == len(rollouts)
    simulator.reset(2, rollout.scene)
    for action in rollout.frames.action:
        simulator.send(2, action[None])
        last = simulator.advance()[2]
    assert np.array_equal(last.qpos[0], replay(rollout.scene, rollout.frames.action).qpos[-1])


def test_a_patched_model_behaves_like_one_compiled_for_the_scene(rollouts):
    scene, actions = rollouts[0].scene, rollouts[0].frames.action
    spec = model_spec(layout_of(scene))
    spec.geom("table").pos[2] += scene.table_height
    spec.geom("table").friction[0] = scene.friction
    for slot, size in enumerate(scene.sizes):
        spec.geom(f"block{slot}").size[:] = size / 2
        spec.geom(f"block{slot}").friction[0] = scene.friction
    model = spec.compile()
    data = mujoco.MjData(model)
    data.qpos = scene_qpos(scene)
    for data.ctrl in controls(scene.last_action, actions, scene.clock.substeps):
        mujoco.mj_step(model, data)
    centres = data.qpos[9:].reshape(-1, 7)[:, :3]
    assert np.allclose(centres, replay(scene, actions).block_poses[-1, :, :3], atol=1e-3)


@pytest.mark.parametrize("friction", [0.2, 0.9])
def test_a_sliding_block_stops_where_its_friction_says(built, friction):
    scene = built(a=(0.4, 0.3), friction=friction)
    scene = replace(scene, velocity=np.eye(15)[9] * 0.6)
    slid = replay(scene, np.tile(scene.last_action, (25, 1))).block_poses[-1, 0, 0] - 0.4
    assert slid == pytest.approx(0.6**2 / (2 * friction * 9.81), rel=0.2)


def test_only_friction_holds_a_block(built, goal, pursue):
    scene = built(size=0.05, a=(0.4, -0.1), b=(0.55, 0.1))
    assert nominal_model(layout_of(scene)).eq_type.tolist() == [mujoco.mjtEq.mjEQ_JOINT]  # the fingers' coupling
    actions = pursue(scene, goal("on a b")).frames.action
    assert replay(scene, actions).block_poses[:, 0, 2].max() > 0.1
    assert replay(replace(scene, finger_friction=0.001), actions).block_poses[:, 0, 2].max() < 0.04


def test_a_breakdown_is_reported(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs its warning to a file
    scene = built(a=(0.5, 0))
    actions = np.tile(scene.last_action, (3, 1))
    assert not replay(scene, actions).unstable
    assert replay(replace(scene, velocity=np.full(15, np.nan)), actions).unstable


def alone(robot, **options):
    return Scene((), np.zeros(0), np.zeros((0, 7)), robot=load_robot(robot), **options)


@pytest.mark.parametrize("name", ROBOTS.built_in)
def test_each_robot_follows_its_actions_and_its_gripper_is_no_faster_than_told(name):
    scene = alone(name)
    gripper = scene.robot.gripper
    times = np.arange(1, 51) * scene.clock.tick
    arms = scene.arm - 0.2 * (1 - np.cos(np.pi * times.clip(max=1)))[:, None] / 2
    openings = np.maximum(gripper.max_opening - gripper.speed * times, 0.02)
    trace = replay(scene, np.column_stack([arms, openings]))
    assert np.abs(trace.arm[-1] - arms[-1]).max() < 1e-4
    assert trace.opening[-1] == pytest.approx(0.02, abs=1e-4)
    assert 0.9 * gripper.speed < np.abs(np.diff(trace.opening)).max() * scene.fps < 1.02 * gripper.speed
    rates = gripper.opening_rate(trace.fingers, trace.qvel[:, scene.robot.joint_count :])
    assert rates[3] == pytest.approx(-gripper.speed, rel=0.05)
    assert np.allclose(trace.fingers, gripper.joints(trace.opening), atol=1e-4)


@pytest.mark.parametrize("name", ROBOTS.built_in)
def test_each_gripper_squeezes_a_block_with_its_force(name, built):
    robot, edge = load_robot(name), 0.025
    scene = alone(name, gravity=0.0)
    grip = transform(np.eye(3), robot.gripper.grip_centre(edge))
    pose = transform_to_pose(robot.tool_transform(scene.arm) @ grip)
    fingers = robot.gripper.joints(edge + 0.002)
    scene = replace(scene, blocks=built(a=(0, 0)).blocks, sizes=np.array([edge]), poses=pose[None], fingers=fingers)
    model = copy(nominal_model(layout_of(scene)))
    for field, values in scene_parameters(scene).items():
        attrgetter(field)(model)[:] = values
    data = mujoco.MjData(model)
    mujoco.mj_setConst(model, data)
    data.qpos = scene_qpos(scene)
    data.ctrl = np.append(scene.arm, 0)
    mujoco.mj_step(model, data, 100)
    on_both_pads = data.efc_force[data.contact.efc_address].sum()
    assert on_both_pads / 2 == pytest.approx(robot.gripper.force, rel=0.1)
    assert robot.gripper.opening(data.qpos[robot.joint_count : -7]) == pytest.approx(edge, abs=0.001)


@pytest.mark.parametrize("fps", [5, 30, 100])
def test_a_block_falls_for_the_same_time_at_any_rate(built, fps):
    scene = built(a=(0.5, 0))
    scene = replace(scene, fps=fps, poses=scene.poses + 5 * np.eye(7)[2] + np.eye(7)[1])
    trace = replay(scene, np.tile(scene.last_action, (fps, 1)))
    assert trace.qvel[-1, -4] == pytest.approx(-9.81, abs=1e-9)


@pytest.mark.parametrize("yaw", [0.0, 0.5])
def test_a_bins_wall_stops_a_block_that_slides_across_a_zone(built, yaw):
    scene = built(a=(0.5, 0.1, np.degrees(yaw)), size=0.03, friction=0.1, table_height=0.03)
    along = np.array([np.cos(yaw), np.sin(yaw)])
    scene = replace(scene, velocity=np.concatenate([np.zeros(9), 0.45 * along, np.zeros(4)]))
    other = Region("red_bin", "bin", (0.4, -0.2), (0.1, 0.1), 1.0)
    slid = {}
    for kind in ("zone", "bin"):
        regions = (other, Region(f"blue_{kind}", kind, (0.5, 0.1), (0.12, 0.2), yaw))
        trace = replay(replace(scene, regions=regions), np.tile(scene.last_action, (25, 1)))
        slid[kind] = ((trace.block_poses[:, 0, :2] - [0.5, 0.1]) @ along).max()
    assert slid["zone"] == pytest.approx(0.45**2 / (2 * 0.1 * 9.81), rel=0.1)
    assert slid["bin"] == pytest.approx(0.06 - 0.015, abs=0.002)


def test_a_programs_own_mujoco_callbacks_and_timers_are_left_as_they_were(rollouts):
    def control(model, data):
        pass

    def step_briefly():
        replay(rollouts[0].scene, rollouts[0].frames.action[:2])

    step_briefly()
    model = mujoco.MjModel.from_xml_string("<mujoco/>")
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data)
    assert data.timer[mujoco.mjtTimer.mjTIMER_STEP].duration > 0
    simulator = MujocoSimulator()
    mujoco.set_mjcb_control(control)
    try:
        simulator.advance()
        assert mujoco.get_mjcb_control() is control
    finally:
        mujoco.set_mjcb_control(None)
