"""From steps and what is on disk, to the jobs that Snakemake is told about."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from toyblocks.pipeline import layout
from toyblocks.pipeline.graph.steps import Batch, Step
from toyblocks.pipeline.jobs.job import Job, Prerequisite
from toyblocks.pipeline.receipts import State
from toyblocks.storage.digests import digest

FINGERPRINT_DIGITS = 12  # in a job's name


@dataclass(frozen=True)
class Schedule:
    """The jobs that are due, and those of earlier runs whose outputs are still good."""

    jobs: dict[str, Job]  # by fingerprint
    makers: dict[str, Job | None]  # by output; None for a finished one whose job is forgotten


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


def _gpu_batches(steps: list[Step], least: int) -> dict[Batch, Batch]:
    """Each batch, and the one that it joins so that every GPU job has `least` episodes, if there are so many.

    The same shard of neighbouring problems comes first, which mixes block counts.
    """
    sizes: Counter[Batch] = Counter()
    for step in steps:
        if step.stage == "rollouts" and step.kind.gpu and step.batch:
            sizes[step.batch] += len(step.pieces[0].episodes)
    hosts = {}
    held = 0
    left = sizes.total()
    for batch in sorted(sizes, key=lambda batch: batch[::-1]):
        is_full = held >= least and left >= least
        if not held or is_full:
            host = batch
            held = 0
        hosts[batch] = host
        held += sizes[batch]
        left -= sizes[batch]
    return hosts


def _new_name(batch: list[Step], folder: Path) -> str:
    """A name for the job of these steps. Snakemake runs it because its receipt is missing, so no job has had it."""
    fingerprints = [step.product.fingerprint for step in batch]
    names = (f"{batch[0].label}.{digest(fingerprints, repeat)[:FINGERPRINT_DIGITS]}" for repeat in count())
    return next(name for name in names if not _is_taken(name, folder))


def _is_taken(job_name: str, folder: Path) -> bool:
    return (folder / layout.job_receipt(job_name)).exists() or (folder / layout.job_log(job_name)).exists()


def _due_jobs(steps: list[Step], due: set[Step], folder: Path, gpu_environments: int) -> dict[str, list[Step]]:
    hosts = _gpu_batches(steps, gpu_environments)
    batches: dict[Hashable, list[Step]] = defaultdict(list)
    for step in filter(due.__contains__, steps):
        key = (step.kind, hosts.get(step.batch, step.batch)) if step.batch else step
        batches[key].append(step)
    return {_new_name(batch, folder): batch for batch in batches.values()}


def _finished_jobs(steps: list[Step], due: set[Step], folder: Path) -> dict[str, list[Step]]:
    batches = defaultdict(list)
    for step in steps:
        if step not in due and (name := step.product.maker(folder)):
            batches[name].append(step)
    return {name: batch for name, batch in batches.items() if (folder / layout.job_receipt(name)).exists()}


def schedule(
    steps: list[Step],
    folder: Path,
    forced: Callable[[Step], bool] = lambda step: False,
    gpu_environments: int = 1,
    plugins: Sequence[str] = (),
) -> Schedule:
    """Snakemake runs those of the jobs that are due and that its targets need."""
    due = _due(steps, folder, forced)
    batches = _finished_jobs(steps, due, folder) | _due_jobs(steps, due, folder, gpu_environments)
    as_prerequisite: dict[Step, Prerequisite] = {}
    for name, batch in batches.items():
        pattern = layout.STAGES[batch[0].stage].outputs[0]
        as_prerequisite |= dict.fromkeys(batch, Prerequisite(pattern, layout.job_receipt(name), batch[0] in due))

    jobs = {}
    makers: dict[str, Job | None] = {output: None for step in steps for output in step.product.outputs}
    for name, batch in batches.items():
        kind = batch[0].kind
        is_due = batch[0] in due
        reads = list(dict.fromkeys(read for step in batch for read in (*step.sources, *step.lookups)))
        # A finished job must not hang on a due one, or Snakemake would make what nothing needs.
        awaited = [read for read in reads if read in as_prerequisite and (is_due or read not in due)]
        job = Job(
            name=name,
            stage=kind.stage,
            settings=kind.settings,
            pieces=tuple(piece for step in batch for piece in step.pieces),
            makes=tuple(step.product for step in batch),
            reads=tuple(read.product for read in reads),
            prerequisites=tuple(dict.fromkeys(as_prerequisite[read] for read in awaited)),
            user_files=kind.files,
            plugins=tuple(plugins),
            due=is_due,
            gpu=kind.gpu,
        )
        jobs[job.fingerprint] = job
        makers |= {output: job for product in job.makes for output in product.outputs}
    return Schedule(jobs, makers)
