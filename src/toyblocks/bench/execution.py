"""Yield and speed of planning and simulation, beside bare physics stepping through the same actions."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path

import mujoco
import numpy as np
from mujoco.batch import Batch

from toyblocks.bench.tally import Tally
from toyblocks.sim.model import layout_of, nominal_model, scene_parameters
from toyblocks.sim.simulator import controls, scene_qpos, servo_targets
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.generation.shards import Shard, plan_shards, roll_out_shards
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.vecgen.storage import read_rollouts

BATCH = 16  # episodes that run together, as in one of the workflow's shards
BASELINE_EPISODES = 64  # the first so many are stepped again, which gives the baseline's speed well enough


def bare_physics_seconds(rollouts: Sequence[Rollout]) -> float:
    """CPU seconds of `mujoco.batch` alone for the actions of one problem's rollouts: no set-up and no recording."""
    model = nominal_model(layout_of(rollouts[0].scene))
    batch = Batch(model, len(rollouts), nthread=1, persistent=True)
    for row, rollout in enumerate(rollouts):
        for name, values in scene_parameters(rollout.scene).items():
            batch.expand(name)[row] = values
    batch.set_const()
    batch.reset(stage=mujoco.mjtStage.mjSTAGE_NONE)
    batch.bind("qpos")[:] = [scene_qpos(rollout.scene) for rollout in rollouts]
    spent = 0.0
    for row, rollout in enumerate(rollouts):
        scene = rollout.scene
        targets = servo_targets(scene.robot, np.vstack([scene.last_action, rollout.frames.action]))
        control = controls(targets[0], targets[1:], scene.clock.substeps)
        began = time.process_time()
        batch.rollout(len(control), control[None], record=(), ids=[row])
        spent += time.process_time() - began
    return spent


def _batches(problems: Sequence[Problem], episodes: int, folder: Path) -> Iterator[list[Shard]]:
    """Shards of about BATCH episodes in all. Each batch takes over the files of the one before."""
    for group in batched(problems, max(BATCH // episodes, 1)):
        yield [
            Shard(problem, range(episodes), folder / f"{row}.json", folder / f"{row}.npz", folder / f"{row}.failed.npz")
            for row, problem in enumerate(group)
        ]


def measure(problems: Sequence[Problem], episodes: int, execution: ExecutionSettings, seed: int) -> dict[str, float]:
    """Run that many episodes of each problem through the workflow's own stages, on one thread."""
    physics = PhysicsSettings()
    tally = Tally()
    with tempfile.TemporaryDirectory() as folder:
        for shards in _batches(problems, episodes, Path(folder)):
            began = time.process_time()
            plan_shards(shards, physics, seed)
            planned = time.process_time()
            roll_out_shards(shards, physics, execution, seed)
            tally.rollout_cpu += time.process_time() - planned
            tally.planning_cpu += planned - began
            for shard in shards:
                verified = list(read_rollouts(shard.rollouts))
                if verified and tally.attempted < BASELINE_EPISODES:
                    tally.physics_cpu += bare_physics_seconds(verified)
                    tally.physics_seconds += sum(rollout.seconds for rollout in verified)
                for rollout in (*verified, *read_rollouts(shard.failures)):
                    tally.add(rollout)
    return tally.figures(plans_ahead=not problems[0].director)
