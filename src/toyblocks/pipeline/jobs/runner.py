"""Running a job: with a log, checked inputs, outputs that appear whole, and a receipt at the end."""

import importlib
import json
import os
import resource
import shutil
import sys
import time
import traceback
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from toyblocks import plugins
from toyblocks.errors import ToyBlocksError
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.gpus import claim_gpu
from toyblocks.pipeline.jobs.job import Job, Order, Report, Work
from toyblocks.pipeline.jobs.kernels import compile_kernels
from toyblocks.pipeline.receipts import FORMAT_VERSION, State
from toyblocks.storage.digests import content_hash
from toyblocks.storage.files import atomic_file, full_disk_message
from toyblocks.storage.publishing import LEDGER, contents

type StageFunction = Callable[..., Report | None]


def stage_function(stage: str) -> StageFunction:
    module = importlib.import_module(f"toyblocks.pipeline.stages.{layout.STAGES[stage].module}")
    return getattr(module, stage)


def scratch_folder(folder: Path, job: Job) -> Path:
    return folder / layout.SCRATCH / job.fingerprint


def _peak_megabytes() -> float:
    # The figure of getrusage survives exec, so on Linux it would be Snakemake's if that is larger.
    with suppress(OSError):
        for line in Path("/proc/self/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2


def _check_inputs(folder: Path, job: Job) -> None:
    for product in job.reads:
        if product.state(folder) is not State.FINISHED:
            raise ToyBlocksError(f"{folder / product.outputs[0]} was changed or damaged during the run. Run again.")


def _check_outputs(scratch: Path, stage: str, declared: Collection[str]) -> None:
    """A job writes what its rule says, no more and no less."""
    outputs = {scratch / name for name in declared}
    for output in outputs:
        if not output.exists():
            raise ToyBlocksError(f"The rule '{stage}' declares {output.relative_to(scratch)}, but did not write it.")
    for file in contents(scratch):
        if outputs.isdisjoint([file, *file.parents]):
            raise ToyBlocksError(f"The rule '{stage}' wrote {file.relative_to(scratch)}, but does not declare it.")
    for output in filter(Path.is_dir, outputs):
        (output / LEDGER).unlink(missing_ok=True)  # the receipt takes its place


def perform(
    order: Order, folder: Path, settings: dict[str, Any], writes: Collection[str], stage: StageFunction | None = None
) -> tuple[Report, list[Path]]:
    """Call the stage's function and publish what it `writes`. Returns its report, and the user's files set aside."""
    job = order.job
    began = time.monotonic()
    _check_inputs(folder, job)
    scratch = scratch_folder(folder, job)
    shutil.rmtree(scratch, ignore_errors=True)  # of an earlier attempt
    scratch.mkdir(parents=True)
    with ExitStack() as held:
        held.callback(shutil.rmtree, scratch, ignore_errors=True)
        if job.gpu and order.jobs_per_gpu:
            held.enter_context(claim_gpu(order.jobs_per_gpu))
        if order.cores:
            held.enter_context(order.cores.take())
        plugins.activate(job.plugins)
        compile_kernels(job.stage, order.kernels)
        work = Work(folder, scratch, job.pieces, order.cores.borrow if order.cores else None)
        report = (stage or stage_function(job.stage))(work, **settings) or Report()
        if not order.stands(folder):
            raise ToyBlocksError(f"Another run has taken {folder.absolute()}, so {job.name} leaves nothing.")
        _check_outputs(scratch, job.stage, writes)

        share = 1 / len(job.makes)
        costs = {
            "seconds": (time.monotonic() - began) * share,
            "cpu_seconds": time.process_time() * share,
            "peak_mb": _peak_megabytes(),
        }
        kept = [file for product in job.makes for file in product.publish(folder, scratch, job.name, **costs)]
    return report, kept


def write_job_receipt(folder: Path, job: Job, report: Report) -> None:
    log = folder / layout.job_log(job.name)
    receipt = {
        "format_version": FORMAT_VERSION,
        "outputs": [output for product in job.makes for output in product.outputs],
        "verified": report.verified,
        "log_sha256": content_hash(log) if log.exists() else None,
    }
    with atomic_file(folder / job.receipt) as partial:
        partial.write_text(json.dumps(receipt))


def _redirect_output(log: Path) -> None:
    with log.open("w") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())


def _describe(error: Exception, job: Job, log: Path) -> str:
    if message := full_disk_message(error):
        return message
    if isinstance(error, ToyBlocksError):
        return str(error)
    return f"{job.makes[0].outputs[0]}: {type(error).__name__}: {error} (see {log.absolute()})"


def main(receipt: str, log: str, params: Iterable[str]) -> None:
    """A job as the whole of a process. All output goes to `log`; the console gets one message on failure.

    Args:
        receipt: The rule's output.
        params: The rule's params, each as NAME=JSON.
    """
    os.environ["MUJOCO_GL"] = "disable"  # looking for OpenGL takes time, and can fail without a display
    # Snakemake sets these to the job's threads, and BLAS may round differently on more than one.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    folder = Path(receipt.rpartition(f"{layout.JOB_RECEIPTS}/")[0])
    order = Order.read(folder, fingerprint=Path(receipt).stem.rpartition(".")[2])
    settings = {name: json.loads(value) for name, value in (param.split("=", 1) for param in params)}
    writes = settings.pop("writes")
    console = os.dup(sys.stderr.fileno())
    message_file = folder / layout.MESSAGES / order.job.fingerprint

    def tell(message: str) -> None:
        with suppress(OSError):
            os.write(console, f"{message}\n".encode(errors="replace"))
        with suppress(OSError), message_file.open("a", errors="replace") as file:
            file.write(f"{message}\n")

    try:
        message_file.unlink(missing_ok=True)  # of an earlier attempt
        _redirect_output(Path(log))
        report, kept = perform(order, folder, settings, writes)
        if report.warning:
            tell(f"warning: {report.warning}")
        if kept:
            others = f", and {len(kept) - 1} more beside it" if len(kept) > 1 else ""
            tell(f"note: Files that were added or edited are saved: {kept[0].absolute()}{others}.")
        sys.stdout.flush()
        write_job_receipt(folder, order.job, report)
    except Exception as error:
        if order.stands(folder):  # or else its message would be taken for one of the new run
            tell(f"error: {_describe(error, order.job, Path(log))}")
        with suppress(OSError):
            traceback.print_exc()
        sys.exit(1)
