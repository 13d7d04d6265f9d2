from dataclasses import replace

import numpy as np
import pytest

from toyblocks.errors import ToyBlocksError
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.engine import Engine
from toyblocks.vecgen.generation.episodes import attempt_all, episode_job, generate
from toyblocks.vecgen.generation.shards import Shard, plan_shards, roll_out_shards
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.vecgen.storage import header_of, read_rollouts, write_rollouts
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.formulas import Fact

PROBLEMS = [Problem(f"p{count}", blocks_from_names("abcde"[:count]), Fact("on", ("a", "b"))) for count in (2, 5)]
PHYSICS, EXECUTION = PhysicsSettings(), ExecutionSettings()


def content(rollouts):
    return [(header_of(one), {key: value.tolist() for key, value in vars(one.frames).items()}) for one in rollouts]


def test_hundreds_of_environments_run_at_once_and_change_nothing():
    def jobs(count):
        return [episode_job(PROBLEMS[index % 2], index, 0, PHYSICS, EXECUTION) for index in range(count)]

    together = Engine().run(jobs(200))
    assert sum(len(draws) == 1 and not draws[0].failure for draws in together) >= 198
    for many, few in zip(together, Engine(environments=2).run(jobs(6)), strict=False):
        assert content(many) == content(few)


def test_shards_give_what_memory_gives_however_they_are_cut(tmp_path):
    def shard(problem, episodes):
        return Shard(problem, episodes, *(tmp_path / f"{problem.name}{episodes[0]}.{kind}" for kind in "prf"))

    shards = [shard(problem, episodes) for problem in PROBLEMS for episodes in (range(2), range(2, 3))]
    plan_shards(shards, PHYSICS, 7)
    for batch in (shards[1::2], shards[::2]):
        roll_out_shards(batch, PHYSICS, EXECUTION, 7)
    stored = [rollout for one in shards for rollout in read_rollouts(one.rollouts)]
    assert content(stored) == content([rollout for problem in PROBLEMS for rollout in generate(problem, 3, seed=7)])
    assert len({rollout.scene.friction for rollout in stored}) == 6


def test_a_failed_scene_is_kept_apart_and_replaced():
    spoilt = iter([True, True])

    def fault(step, path):
        return replace(path, actions=np.maximum(path.actions, [-9] * 7 + [0.08])) if next(spoilt, False) else path

    attempts = attempt_all(PROBLEMS[:1], 1, execution=ExecutionSettings(retries=0, replans=0), fault=fault)
    assert [(one.episode, one.draw, bool(one.failure)) for one in attempts] == [
        (0, 0, True),
        (0, 1, True),
        (0, 2, False),
    ]
    assert len({one.scene.poses.tobytes() for one in attempts}) == 3


def test_a_hopeless_problem_stops_and_says_why():
    slippery = PHYSICS.model_copy(update={"finger_friction": (0.001, 0.001)})
    with pytest.raises(ToyBlocksError, match=r"0 of 1 episodes of 'p2'.* 2 attempts.*not in the gripper"):
        generate(
            PROBLEMS[0], 1, physics=slippery, execution=ExecutionSettings(retries=0, replans=0, scenes_per_episode=2)
        )


def test_a_rollout_file_is_whole_or_refused(rollouts, tmp_path):
    path = tmp_path / "rollouts.npz"
    write_rollouts(path, rollouts)
    whole = path.read_bytes()
    assert content(read_rollouts(path)) == content(rollouts)
    middle = len(whole) // 2
    for damaged in (b"", whole[:middle], whole[:middle] + bytes(64) + whole[middle + 64 :]):
        path.write_bytes(damaged)
        with pytest.raises(ToyBlocksError, match="cut short or damaged"):
            list(read_rollouts(path))
