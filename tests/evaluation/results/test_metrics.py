import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from toyblocks.evaluation.results.attempts import MotionAnalysis
from toyblocks.evaluation.results.metrics import progress, share_met
from toyblocks.evaluation.results.summary import wilson
from toyblocks.sim.replay import replay
from toyblocks.tasks.language.sentences import problem_from_sentence
from toyblocks.tasks.pddl.problems import parse_pddl
from toyblocks.vecgen.generation.episodes import generate
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.scene import Scene


@given(st.integers(1, 500), st.floats(0, 1))
def test_the_interval_is_wilsons(trials, share):
    successes = round(share * trials)
    assert wilson(successes, trials) == pytest.approx(binomtest(successes, trials).proportion_ci(method="wilson"))


def goal(text):
    return parse_pddl(f"(define (problem p) (:domain blocks) (:objects a b c) (:init) (:goal {text}))").goal


def test_progress_is_the_share_gained_of_what_was_missing():
    def scene(*places):
        poses = np.array([[x, 0, 0.02 + 0.04 * level, 1, 0, 0, 0] for x, level in places])
        return Scene(blocks_from_names("abc"), np.full(3, 0.04), poses)

    apart = scene((0.4, 0), (0.5, 0), (0.6, 0))
    half = scene((0.4, 0), (0.6, 1), (0.6, 0))
    tower = goal("(and (on a b) (on b c) (on_table c))")
    assert [progress(tower, apart, now) for now in (apart, half, scene((0.6, 2), (0.6, 1), (0.6, 0)))] == pytest.approx(
        [0, 0.5, 1]
    )
    assert progress(tower, half, apart) == 0
    assert share_met(goal("(or (on c a) (and (on b c) (not (on_table a))))"), half) == 0.5


def motion(rollout, actions):
    return MotionAnalysis(rollout.scene, rollout.goal, replay(rollout.scene, actions))


@pytest.mark.parametrize("sentence", ["a is readable and a is on b", "a is next to b"])
def test_the_skills_read_from_a_demonstration_are_those_that_made_it(sentence):
    for rollout in generate(problem_from_sentence(sentence), 2):
        read = motion(rollout, rollout.frames.action)
        assert [(one.action, one.succeeded) for one in read.tries()] == [
            (one.action, True) for one in rollout.attempts[:-1]
        ]
        assert read.disturbed() == 0


def test_a_miss_a_drop_and_a_swipe_are_told_apart(rollouts):
    rollout = next(one for one in rollouts if len(one.attempts) == 3)
    actions = rollout.frames.action
    phase = rollout.frames.phase
    grasp, lift = (np.flatnonzero(phase == name) for name in ("grasp", "lift"))

    def read(changed):
        return [(one.action, one.succeeded) for one in motion(rollout, changed).tries()]

    late = actions[: lift[-1] + 1].copy()
    late[:, 7] = actions[grasp[0] - 8, 7]
    assert read(np.vstack([late, np.tile([*late[-1, :7], 0], (25, 1))])) == [("pick", False)]

    carried = actions[: lift[-1] + 10]
    assert read(np.vstack([carried, np.tile([*carried[-1, :7], 0.08], (25, 1))])) == [("pick", True), ("place", False)]

    low = actions[: grasp[0]]
    swing = low[-1] + np.linspace(0, 0.2, 25)[:, None] * np.eye(8)[0]
    swipe = np.vstack([low, swing, swing[::-1], 2 * low[-1] - swing])
    swipe[:, 7] = 0.08
    assert motion(rollout, swipe).disturbed() >= 1


def test_fingers_that_are_jostled_as_they_let_go_make_no_second_grip(rollouts):
    rollout = next(one for one in rollouts if len(one.attempts) == 3)
    trace = replay(rollout.scene, rollout.frames.action)
    (grip,) = MotionAnalysis(rollout.scene, rollout.goal, trace).grips
    trace.fingers[grip.end - 8 : grip.end - 6] -= 0.003
    tries = MotionAnalysis(rollout.scene, rollout.goal, trace).tries()
    assert [(one.action, one.succeeded) for one in tries] == [("pick", True), ("place", True)]
