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
from toyblocks.learning.models.checkpoints import Description, Progress
from toyblocks.learning.models.network import FlowNetwork
from toyblocks.learning.samples.demonstrations import open_labelled
from toyblocks.learning.settings import TrainSettings
from toyblocks.learning.training.batches import COMMAND, Batches
from toyblocks.storage.locks import lock_out

WARM_UP = 0.03  # of the steps
AVERAGED = 0.02  # of the steps so far, which the saved weights are a moving average over
WEIGHT_DECAY, BETAS = 0.03, (0.9, 0.98)
REPORTS = 200  # points on the loss curve
SAVE_SECONDS = 60.0
LOCK = ".train.lock"


class Learner:
    """The network, its moving average and its optimizer."""

    def __init__(self, description: Description, device: str) -> None:
        self._settings, self._device = description.training, device
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(keyed_rng(self._settings.seed, "weights").integers(2**63)))
            self.network = FlowNetwork(description.design).to(device)
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        self._weights, self._averages = list(self.network.parameters()), list(self.average.parameters())
        self._optimizer = torch.optim.AdamW(self._weights, betas=BETAS, weight_decay=WEIGHT_DECAY, fused=True)

    def learn(self, step: int, batch: list[Tensor]) -> Tensor:
        """Take gradient step number `step`, and return its loss."""
        chunks, noise, times, *inputs = (part.to(self._device) for part in batch)
        steps = self._settings.steps
        share = min((step + 1) / (WARM_UP * steps), 1 - step / steps)
        self._optimizer.param_groups[0]["lr"] = self._settings.learning_rate * share
        loss = self.network.loss(self.network.condition(*inputs), chunks, noise, times)
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()
        with torch.no_grad():
            for average, weight in zip(self._averages, self._weights, strict=True):
                average.lerp_(weight, 1 / (1 + AVERAGED * step))
        return loss.detach()

    def state(self) -> dict[str, Tensor]:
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
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: torch finds no GPU here. Did you mean 'cpu'?")
    return name if name != "auto" else "cuda" if torch.cuda.is_available() else "cpu"


def _resumed(out: Path, wanted: Description, learner: Learner) -> Progress:
    """Load what an earlier run of the same training left in `out`. Anything else there is refused."""
    if not (out / checkpoints.STATE).exists():
        if (out / checkpoints.WEIGHTS).exists() or (out / checkpoints.DESCRIPTION).exists():
            raise InputError(f"{out} holds a policy but no {checkpoints.STATE} to go on from. Choose another --out.")
        return Progress()
    found, state = checkpoints.read_state(out)
    for key, value in found.training:
        if (asked := getattr(wanted.training, key)) != value:
            raise InputError(
                f"{out} holds a run with {key} {value}, not {asked}. Repeat that, or choose another --out."
            )
    if (found.data_checksum, found.design) != (wanted.data_checksum, wanted.design):
        raise InputError(f"{out} holds a run on other demonstrations. Choose another --out.")
    with checkpoints.reading(out / checkpoints.STATE):
        learner.restore(state)
    return found.progress


def _cpu_seconds() -> float:
    """Of this process, and of the workers that have ended."""
    return sum(os.times()[:4])


def _run(
    dataset: Path, out: Path, settings: TrainSettings, device: str, workers: int, report: Callable[[Progress], None]
) -> Description:
    began = _cpu_seconds()
    batches = Batches(dataset, settings)
    description = Description(
        design=batches.design,
        training=settings,
        demonstrations=batches.shown.count,
        frames=len(batches.rows),
        data_checksum=zlib.crc32(batches.shown.columns[COMMAND]),
    )
    learner = Learner(description, device)
    progress = _resumed(out, description, learner)
    began -= progress.cpu_seconds

    def save() -> Description:
        now = description.model_copy(update={"progress": progress})
        checkpoints.write_checkpoint(out, now, learner.average.state_dict(), learner.state())
        return now

    report(progress)
    steps, losses, saved = range(progress.step, settings.steps), [], time.monotonic()
    loader = torch.utils.data.DataLoader(batches, batch_size=None, sampler=steps, num_workers=workers)
    for batch, step in zip(loader, steps, strict=True):
        losses.append(learner.learn(step, batch))
        if len(losses) * REPORTS >= settings.steps or step == steps[-1]:
            loss, losses = torch.stack(losses).mean(), []
            if not loss.isfinite():
                raise ToyBlocksError(f"The loss is no number by step {step + 1}. Lower --learning-rate.")
            curve = (*progress.losses, (step + 1, round(loss.item(), 6)))
            progress = Progress(step=step + 1, cpu_seconds=round(_cpu_seconds() - began, 1), losses=curve)
            if time.monotonic() - saved > SAVE_SECONDS:
                save()
                saved = time.monotonic()
            report(progress)
    if steps:
        progress = progress.model_copy(update={"cpu_seconds": round(_cpu_seconds() - began, 1)})
    return save()


def train(
    dataset: Path,
    out: Path,
    settings: TrainSettings,
    *,
    device: str = "auto",
    workers: int = 0,
    report: Callable[[Progress], None] = lambda progress: None,
) -> Description:
    """Train in the folder `out`, or go on with the run that is there. `workers` are processes that make batches."""
    device = _device(device)
    open_labelled(dataset)  # before `out` is made
    with lock_out(out, LOCK, "training run"):
        return _run(dataset, out, settings, device, workers, report)
