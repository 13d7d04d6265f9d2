"""The stages that plan episodes and carry them out. A job takes the shards of several problems as one batch."""

from pathlib import Path
from typing import Any

from toyblocks.config.backends import Backends
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Report, Work
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.generation.shards import Shard, plan_shards, roll_out_shards
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.settings import ExecutionSettings

type Json = dict[str, Any]


def _shards(work: Work, plans_in: Path) -> list[Shard]:
    return [
        Shard(
            problem=Problem.from_json(work.problem(piece.problem)),
            episodes=piece.episodes,
            plans=plans_in / piece.path(layout.PLANS),
            rollouts=work.out / piece.path(layout.ROLLOUTS),
            failures=work.out / piece.path(layout.FAILURES),
        )
        for piece in work.pieces
    ]


def plans(work: Work, *, seed: int, physics: Json, backend: Json) -> None:
    """Draw the start scenes, and plan each."""
    shards = _shards(work, plans_in=work.out)
    plan_shards(shards, PhysicsSettings(**physics), seed, Backends(**backend), lambda plan: work.count_episode(False))


def rollouts(work: Work, *, seed: int, physics: Json, backend: Json, execution: Json) -> Report:
    """Carry out the plans in the simulator."""
    verified = []

    def count(draws: list[Rollout]) -> None:
        # A scene of play gives several rollouts, which count as one of the episodes that were asked for.
        verified.append(any(not rollout.failure for rollout in draws))
        work.count_episode(verified[-1])

    shards = _shards(work, plans_in=work.folder)
    roll_out_shards(
        shards, PhysicsSettings(**physics), ExecutionSettings(**execution), seed, Backends(**backend), count
    )
    return Report(verified=sum(verified))
