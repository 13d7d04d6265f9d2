"""The training of any network: its budget, progress, saving and resuming.

A run of a number of steps that is stopped and resumed ends with the same weights as one that is not.
"""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.keys import keyed_rng
from toyblocks.learning.models import checkpoints
from toyblocks.learning.models.checkpoints import RunDescription, TrainingProgress
from toyblocks.learning.training.allocator import keep_freed_memory
from toyblocks.learning.training.budget import learning_rate, share_spent
from toyblocks.learning.training.learner import Learner
from toyblocks.storage.locks import lock_out

REPORTS = 200  # points on the loss curve
HELD_OUT_REPORTS = 10  # points on that of the held-out scenes
SAVE_SECONDS = 20.0
LOCK = ".train.lock"
SCRATCH = ".train.scratch"
OTHER_LEVEL = {"policy.json": "high.json", "high.json": "policy.json"}  # whose files can't share a folder

type Report = Callable[[TrainingProgress], None]


class Course[D: RunDescription, N: nn.Module](Protocol):
    """What is learned, and from what."""

    description: D

    def network(self) -> N:
        """An untrained one."""

    def batch(self, step: int) -> Any:
        """It depends on the seed and the step alone, and may be made in a worker process."""

    def loss(self, network: N, batch: Any) -> Tensor: ...

    def held_out(self, network: N) -> dict[str, float]:
        """The `loss` and any other measures on scenes that are not trained on; nothing if there are none."""


class _TimedBatches(torch.utils.data.Dataset):
    """Each batch comes with the CPU time that a worker has spent on it, which the main process can't see."""

    def __init__(self, course: Course) -> None:
        self._course = course

    def __getitem__(self, step: int) -> tuple[Any, float]:
        started = time.process_time()
        return self._course.batch(step), time.process_time() - started


def _untouched(item: Any) -> Any:
    return item


def _batches(course: Course, steps: range, workers: int) -> Iterator[tuple[Any, float]]:
    if not workers:
        return ((course.batch(step), 0.0) for step in steps)
    timed = _TimedBatches(course)
    return iter(torch.utils.data.DataLoader(timed, None, sampler=steps, num_workers=workers, collate_fn=_untouched))


def _device(name: str) -> str:
    has_gpu = torch.cuda.is_available()
    if name == "auto":
        return "cuda" if has_gpu else "cpu"
    if name == "cuda" and not has_gpu:
        raise InputError("--device cuda: torch finds no GPU here. Did you mean 'cpu'?")
    return name


def _require_same_run(out: Path, found: RunDescription, wanted: RunDescription) -> None:
    for key, value in found.training:
        asked = getattr(wanted.training, key)
        if asked != value:
            raise InputError(
                f"{out} holds a run with {key} {value}, not {asked}. Repeat that, or choose another --out."
            )
    if found.data_checksum != wanted.data_checksum or not found.has_design_of(wanted):
        raise InputError(f"{out} holds a run on other demonstrations, or of another network. Choose another --out.")


def _resume(out: Path, wanted: RunDescription, learner: Learner) -> TrainingProgress:
    """Load what an earlier run of the same training left in `out`. Anything else there is refused."""
    if not (out / checkpoints.STATE).exists():
        if (out / wanted.weights_file).exists() or (out / wanted.description_file).exists():
            raise InputError(f"{out} holds a policy but no {checkpoints.STATE} to go on from. Choose another --out.")
        return TrainingProgress()
    if (out / OTHER_LEVEL[wanted.description_file]).exists():
        raise InputError(f"{out} holds a run of the other level. Choose another --out.")
    found, state = checkpoints.read_state(out, type(wanted))
    _require_same_run(out, found, wanted)
    with checkpoints.reading(out / checkpoints.STATE):
        learner.restore(state)
    return found.progress


class _Run[D: RunDescription, N: nn.Module]:
    """One training run in its folder, from where an earlier one stopped. `started` is in this process's CPU time."""

    def __init__(self, course: Course[D, N], out: Path, device: str, started: float) -> None:
        self._course = course
        self._out = out
        self._settings = course.description.training
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(keyed_rng(self._settings.seed, "weights").integers(2**63)))
            self._learner = Learner(course.network().to(device))
        self._progress = _resume(out, course.description, self._learner)
        self._cpu_origin = started - self._progress.cpu_seconds

    def _cpu_seconds(self) -> float:
        return time.process_time() - self._cpu_origin

    def _recorded_share(self) -> float:
        return share_spent(self._settings, self._progress.step, self._progress.cpu_seconds)

    def _is_due(self, reports: int, share: float) -> bool:
        """Whether one of that many evenly spaced reports has fallen due since the last record."""
        return share >= 1 or int(share * reports) > int(self._recorded_share() * reports)

    def _record(self, steps: int, losses: list[Tensor], share: float) -> None:
        cpu_seconds = self._cpu_seconds()
        loss = torch.stack(losses).mean()
        if not loss.isfinite():
            raise ToyBlocksError(f"The loss is no number by step {steps}. Lower --learning-rate.")
        held_out = self._progress.held_out
        if self._is_due(HELD_OUT_REPORTS, share):
            with torch.no_grad():
                measures = self._course.held_out(self._learner.average)
            if measures:
                held_out = (*held_out, (steps, {name: round(value, 6) for name, value in measures.items()}))
        curve = (*self._progress.losses, (steps, round(loss.item(), 6)))
        self._progress = TrainingProgress(step=steps, cpu_seconds=cpu_seconds, losses=curve, held_out=held_out)

    def _save(self) -> D:
        description = self._course.description.model_copy(update={"progress": self._progress})
        checkpoints.write_checkpoint(self._out, description, self._learner.average.state_dict(), self._learner.state())
        return description

    def finish(self, workers: int, report: Report) -> D:
        report(self._progress)
        share = self._recorded_share()
        if share >= 1:
            return self._save()
        steps = range(self._progress.step, sys.maxsize)
        losses: list[Tensor] = []
        saved_at = time.monotonic()
        for step, (batch, worker_seconds) in zip(steps, _batches(self._course, steps, workers), strict=True):
            self._cpu_origin -= worker_seconds
            loss = self._course.loss(self._learner.network, batch)
            self._learner.learn(step, loss, learning_rate(self._settings, step, share))
            losses.append(loss.detach())
            share = share_spent(self._settings, step + 1, self._cpu_seconds())
            if not self._is_due(REPORTS, share):
                continue
            self._record(step + 1, losses, share)
            losses = []
            if time.monotonic() - saved_at > SAVE_SECONDS:
                self._save()
                saved_at = time.monotonic()
            report(self._progress)
            if self._recorded_share() >= 1:
                break
        return self._save()


def fit[D: RunDescription, N: nn.Module](
    make_course: Callable[[Path], Course[D, N]], out: Path, *, device: str, workers: int, report: Report
) -> D:
    """Train in the folder `out`, or go on with the run that is there. `workers` are processes that make batches.

    `make_course` is given a folder for files that last as long as the run. Its time counts towards the budget.
    """
    device = _device(device)
    keep_freed_memory()
    with lock_out(out, LOCK, "training run"):
        started = time.process_time()
        scratch = out / SCRATCH
        scratch.mkdir(exist_ok=True)
        try:
            return _Run(make_course(scratch), out, device, started).finish(workers, report)
        finally:
            shutil.rmtree(scratch)
