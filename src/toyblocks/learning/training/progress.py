"""Showing how training goes: as a bar in a terminal, and as lines in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

from toyblocks.learning.models.checkpoints import Progress

LINES = 20  # in the log of a whole run


@contextmanager
def progress_display(steps: int) -> Iterator[Callable[[Progress], None]]:
    """Yields the `report` for `train`."""
    console, shown = Console(stderr=True, highlight=False), -1
    with rich.progress.Progress(console=console, disable=not console.is_terminal, transient=True) as bar:
        task = bar.add_task("Reading the dataset", total=steps)

        def report(progress: Progress) -> None:
            nonlocal shown
            text = f"step {progress.step}/{steps}" + "".join(f", loss {loss:.4f}" for _, loss in progress.losses[-1:])
            if shown < 0:
                bar.reset(task, completed=progress.step)  # so that resumed steps don't count towards the speed
                console.print(f"Resuming at {text}" if progress.step else f"Training for {steps} steps")
            elif not console.is_terminal and progress.step * LINES // steps > shown:
                console.print(f"{text}, {progress.cpu_seconds:.0f} CPU-seconds")
            bar.update(task, completed=progress.step, description=text)
            shown = progress.step * LINES // steps

        yield report
