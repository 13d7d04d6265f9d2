"""Episodes on every robot and at every rate."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from toyblocks.errors import InputError
from toyblocks.robots import ROBOTS, load_robot
from toyblocks.sim.replay import replay
from toyblocks.tasks.checks import check_physics
from toyblocks.tasks.generators.flip import Flip
from toyblocks.tasks.generators.play import Play
from toyblocks.tasks.generators.sort import Sort
from toyblocks.tasks.generators.towers import Towers
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.generation.episodes import generate
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.formulas import Fact

STACK = Problem("stack", blocks_from_names(["red", "green", "blue"]), Fact("on", ("red", "green")))


@pytest.mark.parametrize("robot", ROBOTS.built_in)
def test_every_robot_builds_towers_that_its_hardware_could(attempts, assert_hardware_can_follow, robot):
    for rollout in attempts(Towers(problems=3, start="any", readable=robot != "so101"), robot):
        assert_hardware_can_follow(rollout)
        scene = rollout.scene
        tower = [scene.slot(fact.args[0]) for fact in rollout.goal.parts[:3]]
        heights = rollout.frames.block_poses[-1, tower, 2] - scene.table_height
        assert heights == pytest.approx(np.array([2.5, 1.5, 0.5]) * scene.sizes[0], abs=0.001)
    replayed = replay(scene, rollout.frames.action)
    assert np.array_equal(replayed.block_poses[:-1].astype(np.float32), rollout.frames.block_poses[1:])


@pytest.mark.parametrize("robot", ROBOTS.built_in)
def test_the_recorded_velocity_is_the_rate_of_the_state(robot):
    (rollout,) = generate(STACK, 1, robot=robot, fps=100)
    frames = rollout.frames
    states = np.column_stack([frames.arm, frames.opening(rollout.scene.robot)])
    error = np.abs(states[0] + frames.velocity.cumsum(axis=0) / 100 - states)
    assert error[:, :-1].max() < 0.02 and error[:, -1].max() < 0.002 < np.ptp(states[:, -1]) / 10


@pytest.mark.parametrize("robot", ["panda", "so101"])
def test_the_robot_takes_the_same_time_at_any_rate(attempts, assert_hardware_can_follow, robot):
    entry = Towers(problems=2, start="any", readable=robot == "panda", distractors=1)
    seconds = {}
    for fps in (5, 15, 30, 100):
        rollouts = attempts(entry, robot, fps)
        seconds[fps] = sum(len(rollout.frames) for rollout in rollouts) / fps
        assert_hardware_can_follow(rollouts[0])
    assert seconds[15] == pytest.approx(seconds[100], rel=0.015)
    assert seconds[30] == pytest.approx(seconds[100], rel=0.01)
    assert seconds[5] == pytest.approx(seconds[100], rel=0.06)


@pytest.mark.parametrize("robot", ["ur5e_robotiq", "so101"])
def test_other_robots_play_and_recover_from_interrupted_grasps(attempts, robot):
    rollouts = attempts(Play(goals=6, distractors=1), robot, interrupted_grasps=1.0)
    tries = [tried for rollout in rollouts for tried in rollout.attempts]
    assert len(rollouts) == 6 and sum(bool(tried.interruption) for tried in tries) >= 6
    assert {"place", "flip", "rotate"} <= {tried.skill for tried in tries if not tried.failed}


def test_five_joints_tip_a_block_sideways_by_turning_it_first(attempts):
    for rollout in attempts(Flip(direction="left", problems=2, distractors=1), "so101"):
        commands = {tried.action for tried in rollout.attempts}
        assert commands & {"flip forward", "flip backward"} and not commands & {"flip left", "flip right"}
        slot = rollout.scene.slot(rollout.goal.args[0])
        first, last = (
            Rotation.from_quat(pose[3:], scalar_first=True) for pose in rollout.frames.block_poses[[0, -1], slot]
        )
        old_top_now = (last * first.inv()).apply([0, 0, 1])
        assert old_top_now[1] < -0.9


@pytest.mark.parametrize("robot", ["fr3_robotiq", "so101"])
def test_blocks_are_sorted_into_bins_although_grasps_go_wrong(attempts, robot):
    for rollout in attempts(Sort(problems=2, colours=2, per_colour=1), robot, interrupted_grasps=1.0):
        assert any(tried.interruption for tried in rollout.attempts)
        for fact in rollout.goal.parts:
            block, region = rollout.scene.slot(fact.args[0]), rollout.scene.region(fact.args[1])
            offset = rollout.frames.block_poses[-1, block, :2] - region.centre
            assert np.linalg.norm(offset) < min(region.size) / 2


@pytest.mark.parametrize("edge", [0.036, 0.04])
def test_a_jaw_that_swings_stacks_the_largest_blocks_that_are_allowed(edge):
    for rollout in generate(STACK, 2, robot="so101", physics=PhysicsSettings(block_size=edge)):
        assert rollout.draw == 0 and "pick" not in rollout.misses


def test_generate_takes_a_robot_and_a_rate():
    (rollout,) = generate(STACK, 1, robot="ur5e_robotiq", fps=15)
    assert (rollout.scene.robot.name, rollout.scene.fps) == ("ur5e_robotiq", 15)
    assert rollout.frames.action.shape[1] == 7 and 3 < len(rollout.frames) / 15 < 15


@pytest.mark.parametrize(
    ("options", "message"),
    [({"robot": "so100"}, "Did you mean 'so101'"), ({"fps": 200}, "from 5 to 100"), ({"fps": 12.5}, "whole number")],
)
def test_generate_refuses_an_unknown_robot_or_rate(options, message):
    with pytest.raises(InputError, match=message):
        generate(STACK, 1, **options)


@pytest.mark.parametrize(
    ("physics", "message"),
    [({"block_size": 0.06}, "too large for so101"), ({"table_height": 0.15}, "outside the limits for so101")],
)
def test_generate_refuses_physics_that_the_problems_own_robot_cannot_work_with(physics, message):
    with pytest.raises(InputError, match=message):
        generate(replace(STACK, robot=load_robot("so101")), 1, physics=PhysicsSettings(**physics))


def test_the_default_robot_takes_all_physics_that_can_be_written():
    check_physics(PhysicsSettings(block_size=(0.02, 0.06), table_height=(-0.15, 0.15)), STACK.robot)


@pytest.mark.parametrize("robot", ROBOTS.built_in)
def test_a_held_block_stays_where_it_is_between_the_pads_and_lands_on_its_target(robot):
    (rollout,) = generate(STACK, 1, robot=robot, fps=100)
    frames = rollout.frames
    held = np.isin(frames.phase, ["lift", "carry"])
    tools = rollout.scene.robot.tool_transform(frames.arm[held])
    in_hand = np.einsum("tij,ti->tj", tools[:, :3, :3], frames.block_poses[held, 0, :3] - tools[:, :3, 3])
    assert not rollout.misses and np.ptp(in_hand, axis=0).max() < 0.001
    assert frames.block_poses[-1, 0, :3] == pytest.approx(rollout.attempts[1].target, abs=0.0015)
