"""Training the reference policy. A run that is stopped and resumed ends with the same weights as one that is not."""

import copy
import os
import time
import zlib
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.keys import keyed_rng
from toyblocks.learning.models import checkpoints
from toyblocks.learning.models.checkpoints import Description, TrainingProgress
from toyblocks.learning.models.network import FlowNetwork
from toyblocks.learning.samples.demonstrations import open_labelled
from toyblocks.learning.settings import TrainSettings
from toyblocks.learning.training.batches import TOOL_COMMAND, Batches
from toyblocks.storage.locks import lock_out

WARM_UP = 0.03  # of the steps, in which the learning rate rises to its peak
AVERAGED = 0.02  # of the steps so far, which the saved weights are a moving average over
WEIGHT_DECAY = 0.03
ADAM_BETAS = (0.9, 0.98)
REPORTS = 200  # points on the loss curve
SAVE_SECONDS = 60.0
LOCK = ".train.lock"

type Report = Callable[[TrainingProgress], None]


class Learner:
    """The network, its moving average and its optimizer."""

    def __init__(self, description: Description, device: str) -> None:
        self._settings = description.training
        self._device = device
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(keyed_rng(self._settings.seed, "weights").integers(2**63)))
            self.network = FlowNetwork(description.design).to(device)
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        self._weights = list(self.network.parameters())
        self._averaged_weights = list(self.average.parameters())
        self._optimizer = torch.optim.AdamW(self._weights, betas=ADAM_BETAS, weight_decay=WEIGHT_DECAY, fused=True)

    def _learning_rate(self, step: int) -> float:
        rising = (step + 1) / (WARM_UP * self._settings.steps)
        falling = 1 - step / self._settings.steps
        return self._settings.learning_rate * min(rising, falling)

    def learn(self, step: int, batch: list[Tensor]) -> Tensor:
        """Take gradient step number `step`, and return its loss."""
        chunks, noise, times, *inputs = (part.to(self._device) for part in batch)
        self._optimizer.param_groups[0]["lr"] = self._learning_rate(step)
        loss = self.network.loss(self.network.condition(*inputs), chunks, noise, times)
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()
        with torch.no_grad():
            for average, weight in zip(self._averaged_weights, self._weights, strict=True):
                average.lerp_(weight, 1 / (1 + AVERAGED * step))
        return loss.detach()

    def state(self) -> dict[str, Tensor]:
        """All tensors by `part/name`. A part is the network, its average, or the optimizer's moments of one weight."""
        parts = {"network": self.network.state_dict(), "average": self.average.state_dict()}
        parts |= {str(index): moments for index, moments in self._optimizer.state_dict()["state"].items()}
        return {f"{part}/{name}": value for part, values in parts.items() for name, value in values.items()}

    def restore(self, state: dict[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        for key, value in state.items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = value
        self.network.load_state_dict(parts.pop("network"))
        self.average.load_state_dict(parts.pop("average"))
        moments = {int(index): values for index, values in parts.items()}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})


def _device(name: str) -> str:
    has_gpu = torch.cuda.is_available()
    if name == "auto":
        return "cuda" if has_gpu else "cpu"
    if name == "cuda" and not has_gpu:
        raise InputError("--device cuda: torch finds no GPU here. Did you mean 'cpu'?")
    return name


def _require_same_run(out: Path, found: Description, wanted: Description) -> None:
    for key, value in found.training:
        asked = getattr(wanted.training, key)
        if asked != value:
            raise InputError(
                f"{out} holds a run with {key} {value}, not {asked}. Repeat that, or choose another --out."
            )
    # The checksum covers the robot, which format 1 did not record.
    same_design = found.design.model_dump(exclude={"robot"}) == wanted.design.model_dump(exclude={"robot"})
    if found.data_checksum != wanted.data_checksum or not same_design:
        raise InputError(f"{out} holds a run on other demonstrations. Choose another --out.")


def _resume(out: Path, wanted: Description, learner: Learner) -> TrainingProgress:
    """Load what an earlier run of the same training left in `out`. Anything else there is refused."""
    if not (out / checkpoints.STATE).exists():
        if (out / checkpoints.WEIGHTS).exists() or (out / checkpoints.DESCRIPTION).exists():
            raise InputError(f"{out} holds a policy but no {checkpoints.STATE} to go on from. Choose another --out.")
        return TrainingProgress()
    found, state = checkpoints.read_state(out)
    _require_same_run(out, found, wanted)
    with checkpoints.reading(out / checkpoints.STATE):
        learner.restore(state)
    return found.progress


def _cpu_seconds() -> float:
    """Of this process, and of the workers that have ended."""
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


class _Run:
    """One training run in its folder, from where an earlier one stopped."""

    def __init__(self, dataset: Path, out: Path, settings: TrainSettings, device: str) -> None:
        started = _cpu_seconds()
        self._out = out
        self._steps = settings.steps
        self._batches = Batches(dataset, settings)
        self._description = Description(
            design=self._batches.design,
            training=settings,
            demonstrations=self._batches.demonstrations.count,
            frames=len(self._batches.rows),
            data_checksum=zlib.crc32(self._batches.demonstrations.columns[TOOL_COMMAND]),
        )
        self._learner = Learner(self._description, device)
        self._progress = _resume(out, self._description, self._learner)
        self._cpu_origin = started - self._progress.cpu_seconds

    def _cpu_seconds_spent(self) -> float:
        return round(_cpu_seconds() - self._cpu_origin, 1)

    def _record(self, steps_done: int, losses: list[Tensor]) -> None:
        loss = torch.stack(losses).mean()
        if not loss.isfinite():
            raise ToyBlocksError(f"The loss is no number by step {steps_done}. Lower --learning-rate.")
        curve = (*self._progress.losses, (steps_done, round(loss.item(), 6)))
        self._progress = TrainingProgress(step=steps_done, cpu_seconds=self._cpu_seconds_spent(), losses=curve)

    def _save(self) -> Description:
        description = self._description.model_copy(update={"progress": self._progress})
        checkpoints.write_checkpoint(self._out, description, self._learner.average.state_dict(), self._learner.state())
        return description

    def finish(self, workers: int, report: Report) -> Description:
        report(self._progress)
        steps_left = range(self._progress.step, self._steps)
        loader = torch.utils.data.DataLoader(self._batches, batch_size=None, sampler=steps_left, num_workers=workers)
        losses: list[Tensor] = []
        saved_at = time.monotonic()
        for batch, step in zip(loader, steps_left, strict=True):
            losses.append(self._learner.learn(step, batch))
            if len(losses) * REPORTS < self._steps and step != steps_left[-1]:
                continue
            self._record(step + 1, losses)
            losses = []
            if time.monotonic() - saved_at > SAVE_SECONDS:
                self._save()
                saved_at = time.monotonic()
            report(self._progress)
        if steps_left:  # the workers' time counts only now that they have ended
            self._progress = self._progress.model_copy(update={"cpu_seconds": self._cpu_seconds_spent()})
        return self._save()


def train(
    dataset: Path,
    out: Path,
    settings: TrainSettings,
    *,
    device: str = "auto",
    workers: int = 0,
    report: Report = lambda progress: None,
) -> Description:
    """Train in the folder `out`, or go on with the run that is there. `workers` are processes that make batches."""
    device = _device(device)
    open_labelled(dataset)  # so that a wrong dataset is refused before `out` is made
    with lock_out(out, LOCK, "training run"):
        return _Run(dataset, out, settings, device).finish(workers, report)
