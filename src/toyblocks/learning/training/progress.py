"""Showing how training goes: as a bar in a terminal, and as lines in a log."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

from toyblocks.learning.models.checkpoints import RunDescription, TrainingProgress
from toyblocks.learning.settings import TrainSettings
from toyblocks.learning.training.budget import share_spent

LINES = 20  # in the log of a whole run
BAR_STEPS = 1000


def _status(progress: TrainingProgress, settings: TrainSettings) -> str:
    status = f"step {progress.step}"
    if settings.minutes is None:
        status += f"/{settings.steps}"
    if progress.losses:
        _, loss = progress.losses[-1]
        status += f", loss {loss:.4f}"
    if progress.held_out:
        _, measures = progress.held_out[-1]
        status += f", held-out loss {measures['loss']:.4f}"
    return status


@contextmanager
def progress_display(settings: TrainSettings) -> Iterator[Callable[[TrainingProgress], None]]:
    """Yields the `report` for `train`."""
    console = Console(stderr=True, highlight=False, soft_wrap=True)
    budget = f"{settings.steps} steps" if settings.minutes is None else f"{settings.minutes:g} CPU-minutes"
    last_line: int | None = None
    with Progress(console=console, disable=not console.is_terminal, transient=True) as bar:
        task = bar.add_task("Reading the dataset", total=BAR_STEPS)

        def report(progress: TrainingProgress) -> None:
            nonlocal last_line
            status = _status(progress, settings)
            share = share_spent(settings, progress.step, progress.cpu_seconds)
            line = int(share * LINES)
            if last_line is None:
                # So that resumed steps don't count towards the speed.
                bar.reset(task, completed=int(share * BAR_STEPS))
                console.print(f"Resuming at {status}" if progress.step else f"Training for {budget}")
            elif line > last_line and not console.is_terminal:
                console.print(f"{status}, {progress.cpu_seconds:.0f} CPU-seconds")
            bar.update(task, completed=int(share * BAR_STEPS), description=status)
            last_line = line

        yield report


def _listed(measures: Mapping[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value:.4g}" for name, value in measures.items())


def summary(result: RunDescription) -> str:
    """What a finished run has done, and how well."""
    progress = result.progress
    samples = progress.step * (result.training.batch_size or 0)
    spent = (
        f"Trained on {result.demonstrations} demonstrations for {progress.step} steps,"
        f" in {progress.cpu_seconds / 60:.1f} CPU-minutes ({samples / progress.cpu_seconds:,.0f} samples a second)"
    )
    if not progress.held_out:
        return f"No scenes were held out: set `dataset.validation` in the experiment.\n{spent}"
    _, measures = progress.held_out[-1]
    return f"On held-out scenes: {_listed(measures)}\n{spent}"
