from dataclasses import replace

import numpy as np
import pytest

from toyblocks.evaluation.env.environments import BlocksEnv
from toyblocks.evaluation.oracles.expert import Expert
from toyblocks.tasks.problem import Problem
from toyblocks.world.facts import held_block, holds


def finish(env, info):
    """Let a new expert take over. Returns every info."""
    expert = Expert()
    infos = [info]
    while not infos[-1]["outcome"]:
        infos.append(env.step(expert.act(infos[-1]))[-1])
    return infos


@pytest.fixture(scope="module")
def states(source):
    env = BlocksEnv(source, cameras=())
    return [info["truth"].scene for info in finish(env, env.reset(seed=0)[1])]


def from_state(source, scene, **options):
    env = BlocksEnv(Problem("start", scene.blocks, source.problems[0].goal, start=scene), cameras=(), **options)
    return env, env.reset(seed=0)[1]


def test_it_takes_over_at_any_moment(source, states):
    held = [tick for tick, scene in enumerate(states) if held_block(scene) is not None]
    # In full flight, with the fingers around the block, carrying it, about to let go, and with the goal true.
    for tick in (20, held[0] - 3, held[len(held) // 2], held[-1] - 1, len(states) - 1):
        assert finish(*from_state(source, states[tick]))[-1]["is_success"], tick


def test_it_starts_with_the_gripper_closed(source, states):
    assert finish(*from_state(source, replace(states[0], fingers=np.zeros(2))))[-1]["is_success"]


def test_a_block_that_is_still_held_is_no_success(source, states):
    gripping = next(one for one in states if holds(source.problems[0].goal, one) and held_block(one) is not None)
    env, info = from_state(source, replace(gripping, velocity=None), time_limit=1)
    while not info["outcome"]:
        info = env.step(np.append(gripping.arm, 0))[-1]
    assert holds(info["truth"].goal, info["truth"].scene) and info["outcome"] == "out of time"


def test_an_empty_gripper_may_be_closed_at_the_end(source, states):
    env, info = from_state(source, replace(states[0], poses=states[-1].poses, fingers=np.zeros(2)), time_limit=1)
    while not info["outcome"]:
        info = env.step(np.append(states[0].arm, 0))[-1]
    assert info["is_success"]


def test_it_notices_a_block_knocked_away_and_stacks_it_again(source):
    env = BlocksEnv(source, cameras=(), suite="knock")
    infos = finish(env, env.reset(seed=1)[1])
    stacked = [holds(info["truth"].goal, info["truth"].scene) for info in infos]
    assert np.count_nonzero(np.diff(stacked)) == 3 and infos[-1]["is_success"]


@pytest.mark.parametrize("suite", ["latency", "control_rate", "gravity"])
def test_it_copes_with_changed_dynamics(source, suite):
    env = BlocksEnv(source, cameras=(), suite=suite)
    assert finish(env, env.reset(seed=0)[1])[-1]["is_success"]
