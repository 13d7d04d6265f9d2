"""Showing how training goes: as a bar in a terminal, and as lines in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

from toyblocks.learning.models.checkpoints import TrainingProgress

LINES = 20  # in the log of a whole run


def _status(progress: TrainingProgress, steps: int) -> str:
    status = f"step {progress.step}/{steps}"
    if not progress.losses:
        return status
    _, loss = progress.losses[-1]
    return f"{status}, loss {loss:.4f}"


@contextmanager
def progress_display(steps: int) -> Iterator[Callable[[TrainingProgress], None]]:
    """Yields the `report` for `train`."""
    console = Console(stderr=True, highlight=False)
    last_line: int | None = None
    with Progress(console=console, disable=not console.is_terminal, transient=True) as bar:
        task = bar.add_task("Reading the dataset", total=steps)

        def report(progress: TrainingProgress) -> None:
            nonlocal last_line
            status = _status(progress, steps)
            line = progress.step * LINES // steps
            if last_line is None:
                bar.reset(task, completed=progress.step)  # so that resumed steps don't count towards the speed
                console.print(f"Resuming at {status}" if progress.step else f"Training for {steps} steps")
            elif line > last_line and not console.is_terminal:
                console.print(f"{status}, {progress.cpu_seconds:.0f} CPU-seconds")
            bar.update(task, completed=progress.step, description=status)
            last_line = line

        yield report
