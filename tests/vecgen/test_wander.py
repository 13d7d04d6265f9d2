"""The arm is led off its path, while the actions stay on it."""

import json
from dataclasses import replace

import numpy as np
import pytest

from toyblocks.dataset.checks.replay import skill_errors
from toyblocks.dataset.labels import plan_labels
from toyblocks.motion.limits import speed_fault
from toyblocks.sim.replay import replay
from toyblocks.tasks.generators.play import Play
from toyblocks.tasks.generators.towers import Towers
from toyblocks.world.scene import Scene


def stray(rollout):
    """(T,) m between the tool and where the same actions take it if nothing disturbs the arm."""
    calm = replay(replace(rollout.scene, disturbances=()), rollout.frames.action)
    arms = np.stack([rollout.frames.arm, np.vstack([rollout.scene.arm, calm.arm[:-1]])])
    led, on_path = rollout.scene.robot.tool_transform(arms)[..., :3, 3]
    return np.linalg.norm(led - on_path, axis=1)


def wandering_tries(rollout):
    return set(rollout.attempt_index[plan_labels(rollout)["plan.wander"]].tolist())


def assert_replays(rollout):
    stored = Scene.from_json(json.loads(json.dumps(rollout.scene.to_json())))
    trace = replay(stored, rollout.frames.action)
    assert np.array_equal(trace.actions, rollout.frames.action)
    assert np.array_equal(trace.arm[:-1].astype(np.float32), rollout.frames.arm[1:])
    assert np.array_equal(trace.block_poses[:-1].astype(np.float32), rollout.frames.block_poses[1:])


@pytest.fixture(scope="module")
def task(built, goal):
    return built(a=(0.42, -0.15), b=(0.55, 0.15), c=(0.5, -0.05)), goal("on a b")


@pytest.fixture(scope="module")
def calm_and_led(task, pursue):
    return pursue(*task), pursue(*task, wander=1.0)


def test_the_actions_are_those_of_an_arm_that_is_left_alone(calm_and_led):
    calm, led = calm_and_led
    pick = slice(calm.attempts[0].length)
    assert not calm.scene.disturbances and not wandering_tries(calm)
    assert np.array_equal(led.frames.action[pick], calm.frames.action[pick])
    # The place starts from the grasp as it really is, which differs by a hair.
    assert np.abs(led.frames.action - calm.frames.action).max() < 0.002
    assert np.abs(led.frames.arm - calm.frames.arm).max() > 0.02


def test_the_label_marks_the_frames_in_which_the_arm_is_off_its_path(calm_and_led):
    _, led = calm_and_led
    is_marked = plan_labels(led)["plan.wander"]
    distances = stray(led)
    assert is_marked[distances > 0.003].all() and np.median(distances[is_marked]) > 0.003
    assert set(led.frames.phase[is_marked]) == {"approach", "carry", "descend"}


def test_a_skill_repeated_from_its_first_row_meets_its_own_disturbance(calm_and_led):
    _, led = calm_and_led
    last = led.scene.disturbances[-1]
    at_peak = round((last.begin + last.rise) * led.scene.fps)
    pick, place, _ = led.attempts
    cut_short = replace(led, attempts=(pick, replace(place, length=at_peak - pick.length)))
    assert max(joint for _, joint in skill_errors(cut_short)) < 1e-3 < np.abs(last.offset).max() / 10


def test_an_arm_that_obeys_the_actions_from_its_furthest_comes_back_within_its_speeds(calm_and_led):
    _, led = calm_and_led
    let_go = [replace(one, fall=1e-6) for one in led.scene.disturbances]
    substeps = 4  # speeds are measured over 10 ms, not over a tick
    ticks = np.arange(len(led.frames) + 1)
    targets = np.vstack([led.scene.last_action, led.frames.action])
    moments = np.arange(1, ticks[-1] * substeps + 1) / substeps
    actions = np.column_stack([np.interp(moments, ticks, target) for target in targets.T])
    scene = replace(led.scene, disturbances=tuple(let_go), fps=led.scene.fps * substeps)
    trace = replay(scene, actions)
    assert speed_fault(scene, trace.arm, actions[:, -1]) == ""


def test_an_undone_try_takes_its_disturbance_with_it(task, pursue):
    spoilt = []

    def open_first_place(step, path):
        if step.skill != "place" or spoilt:
            return path
        spoilt.append(step)
        actions = path.actions.copy()
        actions[:, -1] = np.minimum(0.003 * np.arange(len(actions)), 0.08)
        return replace(path, actions=actions)

    rollout = pursue(*task, open_first_place, wander=1.0)
    assert (rollout.failure, rollout.retries, wandering_tries(rollout)) == ("", 1, {0})
    assert_replays(rollout)


@pytest.mark.parametrize(("robot", "fps"), [("panda", 5), ("fr3_robotiq", 15), ("ur5e_robotiq", 100), ("so101", 30)])
def test_every_robot_wanders_within_its_limits_and_touches_nothing(attempts, assert_hardware_can_follow, robot, fps):
    for rollout in attempts(Towers(problems=2, start="any", readable=robot != "so101"), robot, fps, wander=1.0):
        scene = rollout.scene
        frames = rollout.frames
        assert len(wandering_tries(rollout)) >= 0.8 * (len(rollout.attempts) - 1)
        assert_hardware_can_follow(rollout)
        assert_replays(rollout)

        distances = stray(rollout)
        assert distances.max() > 0.01 * scene.robot.workspace.scale
        steps = np.linalg.norm(np.diff(frames.block_poses[..., :3], axis=0), axis=2)
        steps[np.arange(len(steps)), rollout.acted_block[:-1]] = 0
        assert steps.max() < 0.0005


def test_the_share_is_held_in_play_beside_interrupted_grasps(attempts):
    rollouts = attempts(Play(goals=40, distractors=1), "panda", wander=0.3, interrupted_grasps=0.2)
    skills = 0
    wandering = 0
    for rollout in rollouts:
        led = wandering_tries(rollout)
        assert not any(rollout.attempts[index].interruption for index in led)
        skills += sum(not tried.failed and not tried.attempt for tried in rollout.attempts[:-1])
        wandering += len(led)
        assert_replays(rollout)
    assert 0.15 < wandering / skills < 0.45
