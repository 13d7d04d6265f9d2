from dataclasses import replace

import mujoco
import numpy as np
import pytest

from toyblocks.sim.model import model_xml, nominal_model
from toyblocks.sim.mujoco_batch import MujocoSimulator
from toyblocks.sim.replay import replay
from toyblocks.sim.simulator import controls, scene_qpos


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
    spec = mujoco.MjSpec.from_string(model_xml(len(scene.blocks)))
    spec.geom("table").pos[2] += scene.table_height
    spec.geom("table").friction[0] = scene.friction
    for slot, size in enumerate(scene.sizes):
        spec.geom(f"block{slot}").size[:] = size / 2
        spec.geom(f"block{slot}").friction[0] = scene.friction
    model = spec.compile()
    data = mujoco.MjData(model)
    data.qpos = scene_qpos(scene)
    for data.ctrl in controls(scene.last_action, actions):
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
    assert nominal_model(2).eq_type.tolist() == [mujoco.mjtEq.mjEQ_JOINT]  # the fingers' coupling
    scene = built(size=0.05, a=(0.4, -0.1), b=(0.55, 0.1))
    actions = pursue(scene, goal("on a b")).frames.action
    assert replay(scene, actions).block_poses[:, 0, 2].max() > 0.1
    assert replay(replace(scene, finger_friction=0.001), actions).block_poses[:, 0, 2].max() < 0.04


def test_a_breakdown_is_reported(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs its warning to a file
    scene = built(a=(0.5, 0))
    actions = np.tile(scene.last_action, (3, 1))
    assert not replay(scene, actions).unstable
    assert replay(replace(scene, velocity=np.full(15, np.nan)), actions).unstable
