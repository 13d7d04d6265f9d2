"""A job as a workflow script receives it, and running it: with a log, checked inputs and a receipt at the end."""

import os
import resource
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toyblocks.errors import ToyBlocksError
from toyblocks.pipeline import layout
from toyblocks.pipeline.cores import Cores
from toyblocks.pipeline.gpus import claim_gpu
from toyblocks.pipeline.kernels import compile_kernels
from toyblocks.pipeline.layout import Piece
from toyblocks.pipeline.receipts import Product, State

#: A job's last words go here, for the main process to repeat when the run ends.
MESSAGES = f"{layout.WORK}/messages"


@dataclass(frozen=True)
class Job:
    """Paths are relative to the results folder."""

    stage: str
    settings: dict[str, Any]
    pieces: tuple[Piece, ...]
    makes: tuple[Product, ...]  # the first is the rule's output; the rest are its batch
    reads: tuple[Product, ...]
    inputs: tuple[str, ...]  # the outputs of the jobs that it waits for
    due: bool
    gpu: bool = False
    device: str = "cpu"
    kernels: tuple[tuple[str, str], ...] = ()  # the experiment's stages that have some, each with a hash of its code

    @property
    def output(self) -> str:
        return self.makes[0].outputs[0]

    @property
    def episodes(self) -> float:
        """How much it handles, in episodes the length of a three-block tower, re-renders included."""
        once = sum(len(piece.episodes) * piece.weight for piece in self.pieces)
        return once * max(1, len(self.settings.get("takes", ())))


def _peak_megabytes() -> float:
    # The figure of getrusage survives exec, so on Linux it would be Snakemake's if that is larger.
    with suppress(OSError):
        for line in Path("/proc/self/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2


@dataclass(frozen=True, repr=False)
class Assignment:
    """A job, and where it is to be done."""

    job: Job
    folder: Path
    jobs_per_gpu: int | None = None  # None where a scheduler hands out the GPUs
    cores: Cores | None = None  # likewise

    def __repr__(self) -> str:
        return f"<{self.job.output} {self.job.makes[0].fingerprint}>"

    def perform(self, stage: Callable[..., str | None]) -> str | None:
        """Call the job's function of stages.py, and return what it has to tell the user."""
        job, folder, start = self.job, self.folder, time.monotonic()
        for product in job.reads:
            if product.state(folder) is not State.FINISHED:
                raise ToyBlocksError(f"{folder / product.outputs[0]} was changed or damaged during the run. Run again.")
        for product in job.makes:
            product.retract(folder)
        with claim_gpu(self.jobs_per_gpu) if job.gpu and self.jobs_per_gpu else nullcontext():
            compile_kernels(job.stage, job.kernels, job.device)
            notice = stage(folder, job.pieces, **job.settings)
        share = 1 / len(job.makes)
        seconds, cpu_seconds = (time.monotonic() - start) * share, time.process_time() * share
        for product in job.makes:
            product.vouch(folder, seconds=seconds, cpu_seconds=cpu_seconds, peak_mb=_peak_megabytes())
        return notice

    def _tell(self, message: str, console: int) -> None:
        os.write(console, f"{message}\n".encode(errors="replace"))
        with suppress(OSError):
            (self.folder / MESSAGES / self.job.makes[0].fingerprint).write_text(message)

    def run(self, stage: Callable[..., str | None], log: str) -> None:
        """`perform` as the whole of a process. All output goes to `log`; the console gets one message on failure."""
        os.environ["MUJOCO_GL"] = "disable"  # looking for OpenGL takes time, and can fail without a display
        # Snakemake sets these to the job's threads, and BLAS may round differently on more than one.
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        console = os.dup(sys.stderr.fileno())
        try:
            with Path(log).open("w") as file:
                os.dup2(file.fileno(), sys.stdout.fileno())
                os.dup2(file.fileno(), sys.stderr.fileno())
            with self.cores.take() if self.cores else nullcontext():
                notice = self.perform(stage)
            if notice:
                self._tell(f"warning: {notice}", console)
        except Exception as error:
            cause = f"{self.folder / self.job.output}: {type(error).__name__}: {error} (see {log})"
            self._tell(f"error: {error if isinstance(error, ToyBlocksError) else cause}", console)
            with suppress(OSError):
                traceback.print_exc()
            sys.exit(1)
