from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from toyblocks.poses import quat_to_matrix
from toyblocks.sim.replay import replay
from toyblocks.tasks.generators.play import Play
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.sources import expand
from toyblocks.vecgen import verify
from toyblocks.vecgen.generation.episodes import attempt_all
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.world.facts import holds, on_table
from toyblocks.world.formulas import blocks_in


def play(scenes=1, execution=None, **options):
    problems = expand([Play(**options)], seed=0, folder=Path(), physics=PhysicsSettings())
    return attempt_all(problems, scenes, execution=execution)


def shares(chain):
    counts = Counter(tried.skill for one in chain for tried in one.attempts if not tried.failed)
    counted = np.array([counts[skill] for skill in ("place", "flip", "rotate")])
    return counted / counted.sum()


def assert_joined(chain):
    for before, after in pairwise(chain):
        for name in ("arm", "fingers", "velocity", "block_poses"):
            assert np.array_equal(getattr(before.frames, name)[-1], getattr(after.frames, name)[0])


@pytest.fixture(scope="module")
def chain():
    return play(distractors=5, crowding=0.4)


def test_each_goal_starts_where_the_last_ended_and_replays_alone(chain):
    assert [(one.episode, one.chain, one.failure) for one in chain] == [(index, 0, "") for index in range(40)]
    assert_joined(chain)
    assert not any(holds(one.goal, one.scene) for one in chain)
    for one in chain[1::13]:
        assert np.array_equal(
            replay(one.scene, one.frames.action).block_poses[:-1].astype("f4"), one.frames.block_poses[1:]
        )


def test_scenes_stay_playable(chain):
    centres = np.array([one.scene.poses[:, :2] for one in chain])
    workspace = chain[0].scene.robot.workspace
    assert (centres > workspace.lower - 0.02).all() and (centres < workspace.upper + 0.02).all()
    grounded = [on_table(one.scene).sum() for one in chain]
    assert min(grounded) >= 2 and len(set(grounded)) > 1


def test_the_executed_mix_is_held(chain):
    assert shares(chain) == pytest.approx([1 / 3] * 3, abs=0.03)
    skewed = play(goals=30, mix={"pick_place": 1, "flip": 7, "rotate": 2}, distractors=6, crowding=0.6)
    assert shares(skewed) == pytest.approx([0.1, 0.7, 0.2], abs=0.03)
    assert shares(play(goals=5, mix={"rotate": 1}, stacking=0.6)).tolist() == [0, 0, 1]


def test_goals_name_only_glyphs_that_are_in_view():
    chain = play(goals=20, kinds=["letter"], start="visible")
    assert len(chain) == 20 and shares(chain).min() > 0.25
    for rollout in chain:
        slots = [rollout.scene.slot(name) for name in blocks_in(rollout.goal)]
        forward, _, up = quat_to_matrix(rollout.scene.poses[slots, 3:])[:, :, 1].T  # where face five points
        assert (np.maximum(forward, up) > 0.7).all()


def test_a_failed_goal_leaves_no_gap_in_its_chain(monkeypatch):
    verdicts = iter(["", "spoilt", ""])
    monkeypatch.setattr(verify, "unfinished", lambda *_: next(verdicts))
    first, failed, second = play(goals=2)
    assert (failed.failure, failed.episode, second.episode) == ("spoilt", 1, 1)
    assert_joined([first, second])


def test_a_stuck_chain_is_replaced_whole(monkeypatch):
    verdicts = iter(["", *["spoilt"] * 5, "", ""])
    monkeypatch.setattr(verify, "unfinished", lambda *_: next(verdicts))
    attempts = play(goals=2)
    assert attempts[0].failure == "its chain got stuck later"
    assert [(one.episode, one.draw) for one in attempts if not one.failure] == [(0, 1), (1, 1)]


def test_the_chosen_share_of_grasps_is_interrupted():
    attempts = play(2, ExecutionSettings(interrupted_grasps=0.5), goals=15)
    grasps = [tried for one in attempts for tried in one.attempts if tried.skill in ("pick", "flip", "rotate")]
    first_tries = [tried for tried in grasps if not tried.recovery]
    assert np.mean([bool(tried.interruption) for tried in first_tries]) == pytest.approx(0.5, abs=0.2)
    assert [one.chain for one in attempts if not one.failure] == [0] * 15 + [1] * 15
