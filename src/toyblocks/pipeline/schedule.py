"""From an experiment's steps and what is on disk, to the jobs that Snakemake is told about."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from toyblocks.config.backends import Backends
from toyblocks.pipeline.graph import Step
from toyblocks.pipeline.jobs import Job
from toyblocks.pipeline.kernels import COMPILERS
from toyblocks.pipeline.receipts import State

GPU_STAGES = ("plans", "rollouts", "renders")

type Batch = tuple[int, str]  # a group of problems, and a shard


def _due(steps: list[Step], folder: Path, forced: Callable[[Step], bool]) -> set[Step]:
    """The unfinished steps, and all that follows from a damaged or a forced one."""
    due: set[Step] = set()
    suspect: set[Step] = set()
    for step in steps:
        state = step.product.state(folder)
        if state is State.DAMAGED or forced(step) or not suspect.isdisjoint(step.sources):
            suspect.add(step)
        if state is not State.FINISHED or step in suspect:
            due.add(step)
    return due


def _joined(steps: list[Step], least: int) -> dict[Batch, Batch]:
    """Each batch, and the one whose job it joins so that every job has at least `least` episodes, if there are so many.

    The same shard of neighbouring problems comes first, which mixes block counts.
    """
    sizes: Counter[Batch] = Counter()
    for step in steps:
        if step.stage == "rollouts" and step.batch:
            sizes[step.batch] += len(step.pieces[0].episodes)
    joined, held, left = {}, 0, sizes.total()
    for batch in sorted(sizes, key=lambda batch: batch[::-1]):
        if not held or (held >= least and left >= least):
            host, held = batch, 0
        joined[batch], held, left = host, held + sizes[batch], left - sizes[batch]
    return joined


def _leaders(steps: list[Step], due: set[Step], joined: dict[Batch, Batch]) -> dict[Step, Step]:
    """Whose job makes each step. A rule has fixed outputs, so a batch is the job of its first due step."""
    first: dict[tuple, Step] = {}
    return {
        step: first.setdefault((step.stage, joined.get(step.batch, step.batch)), step)
        if step.batch and step in due
        else step
        for step in steps
    }


def schedule(
    steps: list[Step], folder: Path, forced: Callable[[Step], bool], backends: Backends, gpu_environments: int = 1
) -> list[Job]:
    """A job for every step. Snakemake runs those that are due and that its targets need."""
    due = _due(steps, folder, forced)
    leaders = _leaders(steps, due, _joined(steps, gpu_environments) if backends.uses_gpu else {})
    batches = defaultdict(list)
    for step, leader in leaders.items():
        batches[leader].append(step)
    compiled = COMPILERS.keys() - (set() if backends.physics == "warp" else {"rollouts"})
    kernels = tuple({step.stage: step.code for step in steps if step.stage in compiled}.items())

    jobs = []
    for step in steps:
        batch = batches.get(step, [step])
        reads = list(dict.fromkeys(read for member in batch for read in (*member.sources, *member.lookups)))
        # A finished job must not hang on a due one: Snakemake would run it again, or skip the due ones after it.
        awaited = dict.fromkeys(leaders[read] for read in reads if step in due or read not in due)
        job = Job(
            stage=step.stage,
            settings=step.settings,
            pieces=tuple(piece for member in batch for piece in member.pieces),
            makes=tuple(member.product for member in batch),
            reads=tuple(read.product for read in reads),
            inputs=tuple(read.product.outputs[0] for read in awaited),
            due=step in due,
            gpu=backends.uses_gpu and step.stage in GPU_STAGES,
            device=backends.device,
            kernels=kernels,
        )
        jobs.append(job)
    return jobs
