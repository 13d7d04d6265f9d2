"""Yield and speed of planning and simulation, beside bare physics stepping through the same actions."""

import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from toyblocks.experiment.schema import Experiment
from toyblocks.robots.panda import FPS
from toyblocks.sim.model import model_xml, scene_parameters
from toyblocks.sim.simulator import controls, scene_qpos
from toyblocks.tasks.sources import expand
from toyblocks.vecgen.generation.shards import Shard, plan_shards, roll_out_shards
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.storage import read_rollouts

BASELINE_TIMESTEP = 0.005  # s, with sleeping on, whatever the product uses
DISTURBED = 0.005  # m by which a block that is not acted on counts as moved


def bare_physics_seconds(rollouts: Sequence[Rollout]) -> float:
    """CPU seconds of `mujoco.batch` alone for the actions of one problem's rollouts: no set-up and no recording."""
    model = mujoco.MjModel.from_xml_string(model_xml(len(rollouts[0].scene.blocks)))
    model.opt.timestep = BASELINE_TIMESTEP
    model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP
    batch = Batch(model, len(rollouts), nthread=1, persistent=True)
    for row, rollout in enumerate(rollouts):
        for name, values in scene_parameters(rollout.scene).items():
            batch.expand(name)[row] = values
    batch.set_const()
    batch.reset(stage=mujoco.mjtStage.mjSTAGE_NONE)
    batch.bind("qpos")[:] = [scene_qpos(rollout.scene) for rollout in rollouts]
    spent = 0.0
    for row, rollout in enumerate(rollouts):
        control = controls(rollout.scene.last_action, rollout.frames.action, round(1 / (FPS * BASELINE_TIMESTEP)))
        began = time.process_time()
        batch.rollout(len(control), control[None], record=(), ids=[row])
        spent += time.process_time() - began
    return spent


def _disturbed(rollout: Rollout) -> bool:
    centres = np.delete(rollout.frames.block_poses[..., :3], np.unique(rollout.acted_block), axis=1)
    return bool((np.linalg.norm(centres - centres[0], axis=2) >= DISTURBED).any())


class Tally:
    """Counts over the rollouts of one task."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self.counts: Counter[str] = Counter()
        self.done: Counter[str] = Counter()
        self.missed: Counter[str] = Counter()
        self.frames: Counter[str] = Counter()

    def add(self, rollouts: Iterable[Rollout]) -> None:
        for rollout in rollouts:
            good, worked = not rollout.failure, [tried for tried in rollout.attempts if not tried.failed]
            slips = sum(bool(tried.interruption) for tried in rollout.attempts)
            self.counts.update(attempted=1, verified=good, slips=slips, recovered=slips * good)
            self.done.update(tried.action for tried in worked)
            self.missed.update(rollout.misses)
            if good:
                self.counts.update(
                    frames=len(rollout.frames),
                    first_try=rollout.retries == rollout.replans == 0,
                    clearing=any(tried.clearing for tried in worked),
                    undisturbed=not _disturbed(rollout),
                )
                for tried in worked:
                    self.frames[tried.skill] += tried.length

    def figures(self) -> dict[str, float]:
        counts, seconds = self.counts, self.seconds
        demo, ours, verified = (
            counts["frames"] / FPS,
            seconds["plans"] + seconds["rollouts"],
            max(counts["verified"], 1),
        )
        figures = {
            "attempted": counts["attempted"],
            "yield": counts["verified"] / counts["attempted"],
            "first_try": counts["first_try"] / counts["attempted"],
            "with_clearing": counts["clearing"] / verified,
            "undisturbed": counts["undisturbed"] / verified,
            "episode_seconds": demo / verified,
            "real_time_factor": demo / ours,
            "physics_real_time_factor": demo / max(seconds["physics"], 1e-9),
            "execution_vs_physics": seconds["physics"] / ours,
        }
        if not counts["directed"]:  # play and search plan as they go
            figures["planning_share"] = seconds["plans"] / ours
        if self.done["place"]:
            figures["pick_place_seconds"] = (self.frames["pick"] + self.frames["place"]) / FPS / self.done["place"]
        if counts["slips"]:
            figures |= {"interrupted": counts["slips"], "recovered": counts["recovered"] / counts["slips"]}
        for action in sorted(set(self.done) - {"done"}):
            # A lower bound: a step that missed twice counts as two that missed once.
            figures[f"first_attempt_{action.replace(' ', '_')}"] = 1 - self.missed[action] / self.done[action]
        return figures


def _shards(experiment: Experiment, folder: Path) -> Iterator[Shard]:
    for problem in expand(experiment.tasks, seed=experiment.seed, folder=folder, physics=experiment.physics):
        for first in range(0, experiment.episodes, experiment.shard_size):
            episodes = range(first, min(first + experiment.shard_size, experiment.episodes))
            yield Shard(problem, episodes, folder / "plans.json", folder / "rollouts.npz", folder / "failed.npz")


def measure(**settings: Any) -> dict[str, float]:
    """Run the experiment with these settings a shard at a time, as the workflow does, on one thread."""
    experiment, tally = Experiment.model_validate(settings), Tally()
    with tempfile.TemporaryDirectory() as folder:
        for shard in _shards(experiment, Path(folder)):
            began = time.process_time()
            plan_shards([shard], experiment.physics, experiment.seed)
            planned = time.process_time()
            roll_out_shards([shard], experiment.physics, experiment.execution, experiment.seed)
            tally.seconds["rollouts"] += time.process_time() - planned
            tally.seconds["plans"] += planned - began
            tally.counts["directed"] += bool(shard.problem.director)
            verified = list(read_rollouts(shard.rollouts))
            tally.seconds["physics"] += bare_physics_seconds(verified) if verified else 0
            tally.add([*verified, *read_rollouts(shard.failures)])
    return tally.figures()
