"""The plan and rollout stages: files in and out, with the shards of several problems in one batch."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from toyblocks.config.backends import AUTO, Backends
from toyblocks.errors import refuse_newer
from toyblocks.motion.native import NativeMotion
from toyblocks.motion.queries import Asking
from toyblocks.planning.plan import Plan
from toyblocks.storage.archives import intact
from toyblocks.storage.files import atomic_file
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.engine import Engine
from toyblocks.vecgen.generation.episodes import episode_job, planned_scene
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.vecgen.storage import write_rollouts
from toyblocks.world.scene import Scene

FORMAT_VERSION = 2  # since 2, a scene names its robot and its rate

#: Is given each episode's result as soon as there is one.
type Listener = Callable[[Any], None]


@dataclass(frozen=True)
class Shard:
    """Some episodes of one problem, and their files."""

    problem: Problem
    episodes: Sequence[int]
    plans: Path
    rollouts: Path  # the verified ones, in order
    failures: Path


def _ignore(result: object) -> None:
    pass


def _telling[Result](job: Asking[Result], ended: Listener) -> Asking[Result]:
    result = yield from job
    ended(result)
    return result


def _entry(episode: int, scene: Scene, plan: Plan) -> dict[str, Any]:
    return {
        "episode": episode,
        "actions": [planned.step.text(scene.names) for planned in plan.steps],
        "plan": plan.to_json(),
        "scene": scene.to_json(),
    }


def _from_entry(entry: dict[str, Any]) -> tuple[Scene, Plan]:
    return Scene.from_json(entry["scene"]), Plan.from_json(entry["plan"])


def plan_shards(
    shards: Sequence[Shard], physics: PhysicsSettings, seed: int, backends: Backends = AUTO, ended: Listener = _ignore
) -> None:
    """Write each episode's first start scene and its plan."""
    jobs = (planned_scene(shard.problem, physics, seed, episode) for shard in shards for episode in shard.episodes)
    results = iter(Engine(motion=NativeMotion(backends.device)).run(_telling(job, ended) for job in jobs))
    for shard in shards:
        entries = [_entry(episode, *next(results)) for episode in shard.episodes]
        with atomic_file(shard.plans) as partial:
            partial.write_text(json.dumps({"format_version": FORMAT_VERSION, "episodes": entries}))


def _read_plans(shard: Shard) -> dict[int, tuple[Scene, Plan]]:
    with intact(shard.plans):
        stored = json.loads(shard.plans.read_text())
        refuse_newer(shard.plans, stored["format_version"], FORMAT_VERSION)
        entries = {entry["episode"]: entry for entry in stored["episodes"]}
        return {episode: _from_entry(entries[episode]) for episode in shard.episodes}


def roll_out_shards(
    shards: Sequence[Shard],
    physics: PhysicsSettings,
    execution: ExecutionSettings,
    seed: int,
    backends: Backends = AUTO,
    ended: Listener = _ignore,
) -> None:
    """Run the stored plans. An episode whose every draw fails is left out, and its failures say why."""
    jobs = (
        episode_job(shard.problem, episode, seed, physics, execution, first)
        for shard in shards
        for episode, first in _read_plans(shard).items()
    )
    results = iter(Engine.using(backends).run(_telling(job, ended) for job in jobs))
    for shard in shards:
        rollouts = [rollout for draws in islice(results, len(shard.episodes)) for rollout in draws]
        write_rollouts(shard.failures, [rollout for rollout in rollouts if rollout.failure])
        write_rollouts(shard.rollouts, [rollout for rollout in rollouts if not rollout.failure])
