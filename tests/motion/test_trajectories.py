import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toyblocks.motion.routing import route
from toyblocks.motion.timing import Leg, Momentum, time_legs
from toyblocks.robots import load_robot
from toyblocks.vecgen.engine import Engine

ARM = load_robot("panda").arm
FPS = 25
offsets = st.tuples(*[st.floats(-0.7, 0.7)] * 7).map(np.array)


def assert_within_limits(arm):
    assert (arm > ARM.lower).all() and (arm < ARM.upper).all()
    assert (np.abs(np.diff(arm, axis=0)) * FPS < ARM.speed).all()
    assert (np.abs(np.diff(arm, 2, axis=0)) * FPS**2 < ARM.acceleration).all()


@given(st.lists(offsets, min_size=2, max_size=5))
def test_blended_legs_and_skills_stay_within_the_limits(built, corners):
    scene = built(a=(0.5, 0))
    start = np.append(ARM.home, 0.08)
    legs = [Leg("move", (ARM.home + corner)[None], 0.08) for corner in corners]
    first = time_legs(scene, 0, Momentum(start), legs[:1], 1.0)
    second = time_legs(scene, 0, first.momentum(first.length), legs[1:], 1.0)
    actions = np.vstack([start, start, first.actions[: first.length], second.actions, second.actions[-1]])
    assert_within_limits(actions[:, :7])
    assert np.allclose(actions[-1, :7], legs[-1].arms[0])


@pytest.fixture(scope="module")
def long_episode(built, goal, pursue):
    scene = built(a=(0.4, -0.2, 20, "o15"), b=(0.62, 0.2, -25, "o23"), c="b")
    return pursue(scene, goal("on a b", "readable a", "readable b"))


def test_real_episodes_are_smooth_and_never_pause(rollouts, long_episode):
    for rollout in [*rollouts, long_episode]:
        frames = rollout.frames
        assert not rollout.failure
        assert_within_limits(frames.action[:, :7])
        assert_within_limits(frames.arm)
        assert (np.abs(frames.torque) < ARM.torque).all()
        state = np.column_stack([frames.arm, frames.fingers.sum(axis=1)])[frames.phase != "done"]
        still = np.abs(np.diff(state, axis=0)).max(axis=1) < 2e-4
        assert np.convolve(still, np.ones(FPS // 2)).max() < FPS // 2


def test_motions_vary_between_episodes_and_are_brisk(built, goal, pursue):
    first, second = (pursue(built(a=(0.4, -0.1), b=(0.55, 0.1)), goal("on a b"), seed=seed).frames for seed in (0, 1))
    assert np.abs(first.action[:100] - second.action[:100]).max() > 0.02
    assert max(len(first), len(second)) < 7 * FPS


def test_a_carried_block_goes_over_a_tower_in_its_way(built, goal, pursue):
    tower = {"t": (0.5, 0), "u": "t", "v": "u", "w": "v", "x": "w"}
    rollout = pursue(built(size=0.05, a=(0.5, -0.22), b=(0.5, 0.22), **tower), goal("on a b"))
    poses = rollout.frames.block_poses
    assert (rollout.failure, rollout.misses, len(rollout.attempts)) == ("", (), 3)
    assert poses[:, 0, 2].max() > 0.275 and np.ptp(poses[:, 2:, :3], axis=0).max() < 0.001


def test_a_skill_with_no_free_move_gets_no_detour(built):
    scene = built(a=(0.5, 0))
    into_the_table = ARM.home + np.outer([0.6, 1.2], np.eye(7)[1])
    legs = [Leg("descend", into_the_table, 0.08)]
    routing = route(scene, 0, Momentum(scene.last_action), legs, np.eye(4), 1.0, np.random.default_rng(0))
    assert Engine().run([routing]) == [None]
