"""Which of a low level's tries the oracle high level counts."""

from dataclasses import replace

import numpy as np
import pytest

from toyblocks.evaluation.env.trial import BLOCK_FELL, OUT_OF_TIME, UNSTABLE
from toyblocks.evaluation.oracles.oracle_high import OracleHigh
from toyblocks.evaluation.suites.knock import Strike

TICK = 100


@pytest.fixture(scope="module")
def case(source):
    return source.case(0, "nominal")


def with_another_block_moved(oracle, scene):
    slot = next(slot for slot in range(len(scene.blocks)) if slot != oracle.subgoal.slot)
    poses = scene.poses.copy()
    poses[slot, 0] += 0.015
    return replace(scene, poses=poses), slot


def counted(oracle, scene, outcome=OUT_OF_TIME, strikes=()):
    return [(one.action, one.succeeded) for one in oracle.tries(scene, TICK + 1, outcome, strikes)]


@pytest.mark.parametrize("done", [None, False])
def test_a_skill_that_is_cut_short_because_another_block_moved_has_failed(case, done):
    oracle = OracleHigh(case)
    first = oracle.subgoal
    upset, _ = with_another_block_moved(oracle, case.scene)
    oracle.update(upset, TICK, done)
    assert oracle.subgoal.number == first.number + 1
    assert counted(oracle, upset) == [(first.action, False)]


@pytest.mark.parametrize(("strike_tick", "expected_count"), [(TICK - 10, 0), (-10 * TICK, 1), (TICK + 1, 1)])
def test_only_a_knock_during_the_skill_excuses_it(case, strike_tick, expected_count):
    oracle = OracleHigh(case)
    upset, slot = with_another_block_moved(oracle, case.scene)
    oracle.update(upset, TICK, done=False)
    assert len(counted(oracle, upset, strikes=[Strike(strike_tick, slot, upset)])) == expected_count


@pytest.mark.parametrize(("outcome", "expected"), [(BLOCK_FELL, [False]), (UNSTABLE, [False]), (OUT_OF_TIME, [])])
def test_the_last_skill_has_failed_unless_it_only_lacked_time(case, outcome, expected):
    assert [succeeded for _, succeeded in counted(OracleHigh(case), case.scene, outcome)] == expected


def test_an_unstable_simulation_is_no_success(case):
    lost = replace(case.scene, poses=np.full_like(case.scene.poses, np.nan))
    assert [succeeded for _, succeeded in counted(OracleHigh(case), lost, UNSTABLE)] == [False]
