"""What a run shows: how far each stage is, and then what was made."""

import json
import shlex
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Job
from toyblocks.pipeline.jobs.runner import scratch_folder

POLL_SECONDS = 0.5
#: Without a terminal, a stage that is under way gets a line no more often than this.
LINE_SECONDS = 15.0
#: Looking at a shared file system is slow, so no more than this share of the time goes into it.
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


@dataclass
class StageProgress:
    """How far the jobs of one stage are, as the results folder shows it."""

    stage: str
    waiting: list[Job]
    total: int = field(init=False)
    done: int = 0
    verified: int | None = None
    began: float | None = None
    ended: float | None = None
    _finished: int = 0  # the part of `done` that whole jobs make up

    def __post_init__(self) -> None:
        self.total = sum(map(self._amount, self.waiting))

    def _amount(self, job: Job) -> int:
        return job.episodes if self.stage in BY_EPISODE else 1

    def _so_far(self, scratch: Path, job: Job) -> int:
        """Of a job that is running. A render and a trial leave an archive for each episode."""
        if self.stage not in ("renders", "trials"):
            return 0
        return min(len(list(scratch.rglob("[0-9]*.npz"))), self._amount(job) - 1)

    def look(self, folder: Path, now: float) -> None:
        """Catch up with the results `folder`."""
        under_way = 0
        waiting = []
        for job in self.waiting:
            scratch = scratch_folder(folder, job)
            if (folder / job.receipt).exists():
                self._count(job, json.loads((folder / job.receipt).read_bytes())["verified"])
            else:
                waiting.append(job)
                if not scratch.exists():
                    continue
                with suppress(OSError):  # it has just ended
                    under_way += self._so_far(scratch, job)
            if self.began is None:
                self.began = now
        if self.waiting and not waiting:
            self.ended = now
        self.waiting = waiting
        self.done = max(self.done, self._finished + under_way)

    def _count(self, job: Job, verified: int | None) -> None:
        self._finished += self._amount(job)
        if verified is not None:
            self.verified = (self.verified or 0) + verified

    def describe(self, now: float) -> str:
        """Such as '32/64 episodes, 32 verified, 2 min left'."""
        parts = []
        if self.stage in BY_EPISODE:
            parts.append(f"{self.done}/{self.total} episodes")
        elif self.total > 1:
            parts.append(f"{self.done}/{self.total}")
        if self.verified is not None:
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
        self._tasks = {
            one.stage: self._progress.add_task(layout.STAGES[one.stage].activity, total=one.total, state="")
            for one in stages
        }
        self._progress.start()

    def show(self, stages: Sequence[StageProgress], now: float) -> None:
        for one in stages:
            self._progress.update(self._tasks[one.stage], completed=one.done, state=one.describe(now))
        self._progress.refresh()

    def close(self) -> None:
        self._progress.stop()


class _Lines:
    """A line when a stage ends, and now and then while it runs."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._last_line: dict[str, float] = {}  # when, by stage
        self._ended: set[str] = set()

    def show(self, stages: Sequence[StageProgress], now: float) -> None:
        for one in stages:
            if one.began is None or one.stage in self._ended:
                continue
            if one.ended is not None:
                self._ended.add(one.stage)
            elif now - self._last_line.get(one.stage, one.began) < LINE_SECONDS:
                continue
            self._last_line[one.stage] = now
            print(f"{layout.STAGES[one.stage].activity}: {one.describe(now)}", file=self._stream, flush=True)

    def close(self) -> None:
        pass


@contextmanager
def showing_progress(folder: Path, jobs: Sequence[Job], stream: TextIO) -> Iterator[None]:
    """Follow these jobs on `stream` while the block runs."""
    by_stage = defaultdict(list)
    for job in jobs:
        by_stage[job.stage].append(job)
    stages = [StageProgress(stage, by_stage[stage]) for stage in layout.STAGES if stage in by_stage]
    console = Console(file=stream)
    display = _Bars(stages, console) if stream.isatty() and not console.is_dumb_terminal else _Lines(stream)
    folder = folder.absolute()
    stop = threading.Event()

    def update() -> float:
        now = time.monotonic()
        for stage in stages:
            stage.look(folder, now)
        display.show(stages, now)
        return time.monotonic() - now

    def follow() -> None:
        with suppress(OSError):  # a console that is gone does not stop the work
            while not stop.wait(max(POLL_SECONDS, update() / LOOKING_SHARE)):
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


def dataset_lines(folder: Path, shown_as: Path) -> str:
    """What the finished dataset in the results `folder` holds, and what to do with it."""
    info = json.loads((folder / layout.DATASET / "meta/info.json").read_bytes())
    length = duration(info["total_frames"] / info["fps"])
    lines = [f"{shown_as / layout.DATASET} holds {info['total_episodes']} episodes, {length} of demonstration."]
    with suppress(OSError, ValueError, KeyError):  # it was not asked for, or has been deleted
        summary = json.loads((folder / layout.SUMMARY).read_bytes())
        report = shown_as / layout.REPORT
        lines.append(f"{summary['verified']} of {summary['attempted']} attempts were verified: see {report}.")
    dataset = shlex.quote(str(shown_as / layout.DATASET))
    lines += [
        "Next:",
        f"  toyblocks view {dataset}",
        f"  toyblocks check {dataset}",
        f"  toyblocks train {dataset} --out policy",
    ]
    return "\n".join(lines)


def closing_lines(folder: Path, jobs: Sequence[Job], shown_as: Path) -> str:
    """What these jobs made in the results `folder`."""
    stages = {job.stage for job in jobs}
    lines = []
    if "annotated" in stages:
        lines.append(dataset_lines(folder, shown_as))
    if "comparison" in stages:
        lines.append(f"The policies are compared in {shown_as / layout.COMPARISON}.")
    if "study" in stages:
        lines.append(f"The study's results are in {shown_as / layout.STUDY_TABLES[0]}.")
    if not lines:
        last = max(jobs, key=lambda job: list(layout.STAGES).index(job.stage))
        others = ", and all else that was asked for" if len(jobs) > 1 else ""
        lines.append(f"Made {shown_as / last.makes[0].outputs[0]}{others}.")
    return "\n".join(lines)
