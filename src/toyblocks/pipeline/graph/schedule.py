"""From steps and what is on disk, to the jobs that Snakemake is told about."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from toyblocks.pipeline import layout
from toyblocks.pipeline.graph import batches as batching
from toyblocks.pipeline.graph.steps import Step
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


def _wanted(steps: list[Step], due: set[Step], asked: Callable[[Step], bool]) -> set[Step]:
    """The due steps that it takes to make those that were `asked` for."""
    wanted = set(filter(asked, due))
    for step in reversed(steps):
        if step in wanted:
            wanted |= due.intersection(step.sources)
    return wanted


def _new_name(batch: list[Step], folder: Path) -> str:
    """A name for the job of these steps. Snakemake runs it because its receipt is missing, so no job has had it."""
    fingerprints = [step.product.fingerprint for step in batch]
    names = (f"{batch[0].label}.{digest(fingerprints, repeat)[:FINGERPRINT_DIGITS]}" for repeat in count())
    return next(name for name in names if not _is_taken(name, folder))


def _is_taken(job_name: str, folder: Path) -> bool:
    return (folder / layout.job_receipt(job_name)).exists() or (folder / layout.job_log(job_name)).exists()


def _finished_jobs(steps: list[Step], due: set[Step], folder: Path) -> dict[str, list[Step]]:
    batches = defaultdict(list)
    for step in steps:
        if step not in due and (name := step.product.maker(folder)):
            batches[name].append(step)
    return {name: batch for name, batch in batches.items() if (folder / layout.job_receipt(name)).exists()}


def schedule(
    steps: list[Step],
    folder: Path,
    capacity: batching.Capacity,
    forced: Callable[[Step], bool] = lambda step: False,
    asked: Callable[[Step], bool] = lambda step: False,
    plugins: Sequence[str] = (),
) -> Schedule:
    """Snakemake runs those of the jobs that are due and that its targets need. `asked` tells the targets' steps."""
    due = _due(steps, folder, forced)
    new = batching.batches([step for step in steps if step in due], _wanted(steps, due, asked), capacity)
    batches = _finished_jobs(steps, due, folder) | {_new_name(batch, folder): batch for batch in new}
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
            megabytes=kind.megabytes,
        )
        jobs[job.fingerprint] = job
        makers |= dict.fromkeys(job.outputs, job)
    return Schedule(jobs, makers)
