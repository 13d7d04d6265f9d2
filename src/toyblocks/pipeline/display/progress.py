"""How far each stage of a run is: bars on a terminal, and plain lines elsewhere."""

import json
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, Progress, TextColumn

from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Job
from toyblocks.pipeline.jobs.scratch import Scratch

POLL_SECONDS = 0.5
LONGEST_POLL_SECONDS = 3.0
#: Without a terminal, a stage that is under way gets a line no more often than this.
LINE_SECONDS = 15.0
#: Looking at a shared file system is slow, so the looks are spread out to take this share of the time.
LOOKING_SHARE = 0.02
#: These stages work through episodes. The others have one job, or one for each policy.
BY_EPISODE = ("plans", "rollouts", "stored_rollouts", "renders", "trials")


def duration(seconds: float) -> str:
    """As a person would say it: '45 s', '12 min', '3.5 h'."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    if seconds < 100 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


@dataclass(eq=False)
class StageProgress:
    """How far the jobs of one stage are, as the results folder shows it."""

    folder: Path
    stage: str
    waiting: list[Job]
    title: str = ""
    total: int = field(init=False)
    done: int = 0
    verified: int = 0
    began: float | None = None
    ended: float | None = None
    _finished: int = 0  # the part of `done` that whole jobs make up
    _verified: int = 0  # and of `verified`

    def __post_init__(self) -> None:
        self.total = sum(map(self._amount, self.waiting))

    def _amount(self, job: Job) -> int:
        return job.episodes if self.stage in BY_EPISODE else 1

    def look(self, now: float) -> None:
        """Catch up with the results folder."""
        under_way = 0
        verified_so_far = 0
        waiting = []
        for job in self.waiting:
            scratch = Scratch(self.folder, job)
            if (self.folder / job.receipt).exists():
                self._finished += self._amount(job)
                self._verified += json.loads((self.folder / job.receipt).read_bytes())["verified"] or 0
            else:
                waiting.append(job)
                if not scratch.root.exists():
                    continue
                episodes, verified = scratch.counted()
                under_way += min(episodes, self._amount(job) - 1)
                verified_so_far += verified
            if self.began is None:
                self.began = now
        if self.waiting and not waiting:
            self.ended = now
        self.waiting = waiting
        self.done = max(self.done, self._finished + under_way)
        self.verified = max(self.verified, self._verified + verified_so_far)

    def describe(self, now: float) -> str:
        """Such as '32/64 episodes, 32 verified, 2 min left'."""
        parts = []
        if self.stage in BY_EPISODE:
            parts.append(f"{self.done}/{self.total} episodes")
        elif self.total > 1:
            parts.append(f"{self.done}/{self.total}")
        if self.stage == "rollouts" and self.done:
            parts.append(f"{self.verified} verified")
        if self.began is None:
            parts.append("waiting")
        elif self.ended is not None:
            parts.append(f"done in {duration(self.ended - self.began)}")
        elif self.done and now > self.began:
            parts.append(f"{duration((now - self.began) * (self.total - self.done) / self.done)} left")
        else:
            parts.append("running")
        return ", ".join(parts)


class _Bars:
    """A bar for each stage, on a terminal."""

    def __init__(self, stages: Sequence[StageProgress], console: Console) -> None:
        columns = (TextColumn("{task.description}"), BarColumn(bar_width=24), TextColumn("{task.fields[state]}"))
        self._progress = Progress(
            *columns, console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
        )
        self._tasks = {one: self._progress.add_task(escape(one.title), total=one.total, state="") for one in stages}
        self._progress.start()

    def show(self, stages: Sequence[StageProgress], now: float) -> None:
        for one in stages:
            self._progress.update(self._tasks[one], completed=one.done, state=one.describe(now))
        self._progress.refresh()

    def close(self) -> None:
        self._progress.stop()


class _Lines:
    """A line when a stage ends, and now and then while it runs."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._last_line: dict[StageProgress, float] = {}  # when
        self._ended: set[StageProgress] = set()

    def show(self, stages: Sequence[StageProgress], now: float) -> None:
        for one in stages:
            if one.began is None or one in self._ended:
                continue
            if one.ended is not None:
                self._ended.add(one)
            elif now - self._last_line.get(one, one.began) < LINE_SECONDS:
                continue
            self._last_line[one] = now
            print(f"{one.title}: {one.describe(now)}", file=self._stream, flush=True)

    def close(self) -> None:
        pass


def _stages(jobs: Mapping[Path, Sequence[Job]]) -> list[StageProgress]:
    stages = []
    for name, stage in layout.STAGES.items():
        for folder in jobs:
            if own := [job for job in jobs[folder] if job.stage == name]:
                title = f"{stage.activity} {folder.name}" if len(jobs) > 1 else stage.activity
                stages.append(StageProgress(folder.absolute(), name, own, title))
    return stages


@contextmanager
def showing_progress(jobs: Mapping[Path, Sequence[Job]], stream: TextIO) -> Iterator[None]:
    """Follow the jobs of each results folder on `stream` while the block runs."""
    stages = _stages(jobs)
    console = Console(file=stream)
    display = _Bars(stages, console) if stream.isatty() and not console.is_dumb_terminal else _Lines(stream)
    stop = threading.Event()

    def update() -> float:
        now = time.monotonic()
        for stage in stages:
            stage.look(now)
        display.show(stages, now)
        return time.monotonic() - now

    def follow() -> None:
        with suppress(OSError):  # a console that is gone does not stop the work
            while not stop.wait(max(POLL_SECONDS, min(update() / LOOKING_SHARE, LONGEST_POLL_SECONDS))):
                pass
            update()

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        stop.set()
        follower.join()
        display.close()
