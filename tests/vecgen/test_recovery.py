"""Retrying and re-planning, proved with faults put into the actions."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from toyblocks.sim.replay import replay
from toyblocks.vecgen import episode, verify
from toyblocks.world.formulas import Fact


def opened(skill, times, after=0):
    """A fault that opens the gripper, from frame `after` on, in the first few tries at a skill."""
    left = [times]

    def fault(step, path):
        if step.skill != skill or not left[0]:
            return path
        left[0] -= 1
        actions = path.actions.copy()
        ramp = actions[after, 7] + 0.003 * np.arange(len(actions) - after)
        actions[after:, 7] = np.minimum(ramp, 0.08)
        return replace(path, actions=actions)

    return fault


def story(rollout):
    trace = replay(rollout.scene, rollout.frames.action)
    assert np.array_equal(trace.block_poses[:-1].astype(np.float32), rollout.frames.block_poses[1:])
    assert sum(tried.length for tried in rollout.attempts) == len(rollout.frames)
    return [(tried.skill, tried.segment, tried.attempt, tried.failed, tried.recovery) for tried in rollout.attempts]


CLEAN = [("pick", 0, 0, False, False), ("place", 1, 0, False, False), ("done", 2, 0, False, False)]


@pytest.fixture
def task(built, goal):
    return built(a=(0.42, -0.15), b=(0.55, 0.15)), goal("on a b")


@pytest.mark.parametrize("skill", ["pick", "place"])
def test_a_rewound_retry_leaves_a_clean_demonstration(task, pursue, skill):
    rollout = pursue(*task, opened(skill, 2))
    assert (rollout.failure, rollout.retries, rollout.replans, rollout.misses) == ("", 2, 0, (skill, skill))
    assert story(rollout) == CLEAN


def test_a_live_retry_keeps_the_failed_try_in_its_segment(task, pursue):
    rollout = pursue(*task, opened("pick", 1), retry="live")
    assert (rollout.failure, rollout.retries, rollout.replans) == ("", 1, 0)
    assert story(rollout) == [("pick", 0, 0, True, False), ("pick", 0, 1, False, True), *CLEAN[1:]]
    grasps = rollout.frames.action[rollout.frames.phase == "grasp", :7]
    assert np.abs(grasps[0] - grasps[-1]).max() > 0.01


def test_when_retries_run_out_the_planner_is_asked_again(task, pursue):
    rollout = pursue(*task, opened("pick", 3))
    assert (rollout.failure, rollout.retries, rollout.replans) == ("", 2, 1)
    assert story(rollout) == CLEAN


def spoiling(skill, is_bad):
    """A fault that holds the gripper open in every try at a skill whose path `is_bad`."""

    def fault(step, path):
        return opened(skill, 1)(step, path) if step.skill == skill and is_bad(path) else path

    return fault


def test_a_grasp_that_has_failed_is_not_tried_again(task, pursue):
    robot = task[0].robot
    tried = []

    def is_one_of_the_first_nine(path):
        _, descend, *_ = path.legs
        tool = robot.tool_transform(descend.arms[-1])
        tried.append(np.concatenate([tool[:3, :3], tool[:3, 3] / 0.02, [descend.width / 0.02]], axis=None))
        return len(tried) <= 9

    rollout = pursue(*task, spoiling("pick", is_one_of_the_first_nine))
    assert (rollout.failure, rollout.replans) == ("", 3)
    assert min(np.abs(first - second).max() for first, second in combinations(tried, 2)) > 0.12


def test_a_block_that_cannot_be_put_down_from_one_grasp_is_picked_anew(task, pursue):
    robot = task[0].robot
    grips = []

    def comes_from_the_first_grasp(path):
        grips.append(robot.tool_transform(path.legs[1].arms[-1])[:3, 1])
        return np.abs(grips[-1] @ grips[0]) > 0.9

    rollout = pursue(*task, spoiling("place", comes_from_the_first_grasp))
    assert rollout.failure == "" and len(rollout.misses) >= 3
    assert story(rollout) == CLEAN


def test_a_dropped_block_is_planned_for_where_it_fell(task, pursue):
    rollout = pursue(*task, opened("place", 1, after=0), retry="live")
    assert (rollout.failure, rollout.retries, rollout.replans) == ("", 0, 1)
    assert story(rollout)[1:4] == [
        ("place", 1, 0, True, False),
        ("pick", 2, 0, False, True),
        ("place", 3, 0, False, True),
    ]
    assert Fact("on_table", ("a",)) in rollout.attempts[2].state


def test_a_failure_that_needs_no_mending_starts_no_recovery(built, goal, pursue, monkeypatch):
    verdicts = iter(["", "another block was disturbed"])
    monkeypatch.setattr(verify, "side_effect", lambda *_: next(verdicts, ""))
    rollout = pursue(built(a=(0.42, -0.15), c="a", b=(0.55, 0.15)), goal("on a b"), retry="live")
    assert [labels[3:] for labels in story(rollout)] == [(False, False), (True, False), *[(False, False)] * 3]


@pytest.mark.parametrize("retry", ["rewind", "live"])
def test_a_skill_that_never_works_fails_within_the_budget(task, pursue, retry):
    rollout = pursue(*task, opened("pick", 100), retry=retry, retries=1, replans=1)
    assert (rollout.failure, rollout.detail, len(rollout.misses)) == ("the block is not in the gripper", "(pick a)", 4)
    assert story(rollout)[-1][3]


def test_success_is_not_taken_from_the_plan(task, pursue):
    def swipe(step, path):
        """The last leg, after the place has been checked, comes down on the stack's side."""
        if step.skill != "place":
            return path
        down = path.actions[path.per_frame("phase") == "release"][-1]
        aside = down + np.eye(8)[0] * 0.25
        tail = [np.linspace(*ends, 15) for ends in ((path.actions[-1], down), (down, aside))]
        actions = np.vstack([path.actions, *tail])
        return replace(path, actions=actions, leg_index=np.resize(path.leg_index, len(actions)))

    rollout = pursue(*task, swipe)
    assert rollout.misses == () and rollout.failure in (
        "the goal does not hold at the end",
        "blocks still move at the end",
    )


@pytest.mark.parametrize("kind", ["early", "miss", "drop"])
@pytest.mark.parametrize("wanted", ["on a b", "ori_of a o20"])
def test_an_interrupted_grasp_is_kept_labelled_and_made_good(task, goal, pursue, monkeypatch, kind, wanted):
    monkeypatch.setattr(episode, "KINDS", (kind,))
    rollout = pursue(task[0], goal(wanted), interrupted_grasps=1.0)
    (slip, recovery, *_), frames = rollout.attempts, rollout.frames
    assert (rollout.failure, rollout.misses, slip.interruption) == ("", (), kind)
    assert story(rollout)[0][3:] == (True, False) and recovery.recovery and not recovery.failed
    assert (
        "slip" in frames.phase[: slip.length]
        and "slip" not in frames.phase[slip.length : slip.length + recovery.length]
    )
    height = frames.block_poses[: slip.length + 1, 0, 2] - 0.02
    assert (height.max() > 0.02) == (kind == "drop") and abs(height[-1]) < 0.002
