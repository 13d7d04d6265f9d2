"""Running a job: with a log, checked inputs, outputs that appear whole, and a receipt at the end."""

import importlib
import json
import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toyblocks import plugins
from toyblocks.config.gpus import why_no_gpu
from toyblocks.errors import ToyBlocksError
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.gpus import claim_gpu
from toyblocks.pipeline.jobs.job import Job, Order, Report, Work
from toyblocks.pipeline.jobs.kernels import compile_kernels
from toyblocks.pipeline.jobs.scratch import Scratch, check_outputs
from toyblocks.pipeline.receipts import FORMAT_VERSION, State
from toyblocks.pipeline.startup import JOB_ENVIRONMENT, lasting
from toyblocks.storage.digests import content_hash
from toyblocks.storage.files import atomic_file, full_disk_message

type StageFunction = Callable[..., Report | None]
#: What a call has to report, and where the user's files went that were in the way.
type Outcome = tuple[Report, list[Path]]


def stage_function(stage: str) -> StageFunction:
    module = importlib.import_module(f"toyblocks.pipeline.stages.{layout.STAGES[stage].module}")
    return getattr(module, stage)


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


class _Stopwatch:
    """What this process has spent since it was last asked. The first answer has its start too."""

    def __init__(self) -> None:
        self._seconds = time.monotonic()
        self._cpu_seconds = 0.0

    def costs_of_each(self, products: int) -> dict[str, float]:
        seconds = time.monotonic() - self._seconds
        cpu_seconds = time.process_time() - self._cpu_seconds
        self._seconds += seconds
        self._cpu_seconds += cpu_seconds
        return {"seconds": seconds / products, "cpu_seconds": cpu_seconds / products, "peak_mb": _peak_megabytes()}


@dataclass(frozen=True)
class _Call:
    """The call of a stage's function, but for the shards that it is given."""

    order: Order
    folder: Path
    settings: dict[str, Any]
    writes: frozenset[str]
    stage: StageFunction | None

    def _publish(self, part: Job, stopwatch: _Stopwatch) -> Outcome:
        scratch = Scratch(self.folder, part)
        out = Path(tempfile.mkdtemp(dir=scratch.root))
        borrow_core = self.order.cores.borrow if self.order.cores else None
        work = Work(self.folder, out, part.pieces, borrow_core, scratch.count)
        report = (self.stage or stage_function(part.stage))(work, **self.settings) or Report()
        if not self.order.stands(self.folder):
            raise ToyBlocksError(f"Another run has taken {self.folder.absolute()}, so {part.name} leaves nothing more.")
        check_outputs(out, part.stage, self.writes.intersection(part.outputs))
        costs = stopwatch.costs_of_each(len(part.makes))
        kept = [file for product in part.makes for file in product.publish(self.folder, out, part.name, **costs)]
        shutil.rmtree(out)
        return report, kept

    def __call__(self, share: Job) -> list[Outcome]:
        """Make one process's share of the job."""
        stopwatch = _Stopwatch()
        plugins.activate(share.plugins)
        if not self.stage:
            with lasting():
                stage_function(share.stage)
        compile_kernels(share.stage, self.order.kernels)
        if not layout.STAGES[share.stage].shard_by_shard:
            return [self._publish(share, stopwatch)]
        outcomes = []
        for part in share.divided(len(share.makes)):
            (product,) = part.makes
            is_from_earlier_attempt = product.maker(self.folder) == part.name
            if not (is_from_earlier_attempt and product.state(self.folder) is State.FINISHED):
                outcomes.append(self._publish(part, stopwatch))
            Scratch(self.folder, part).count(verified=False, episodes=part.episodes)
        return outcomes


def _in_processes(call: _Call, shares: list[Job]) -> list[Outcome]:
    if len(shares) == 1:
        return call(shares[0])
    # This process has not touched the GPU, so it can be forked.
    with ProcessPoolExecutor(len(shares), multiprocessing.get_context("fork")) as pool:
        return [outcome for outcomes in pool.map(call, shares) for outcome in outcomes]


def perform(
    order: Order, folder: Path, settings: dict[str, Any], writes: Collection[str], stage: StageFunction | None = None
) -> Outcome:
    """Call the stage's function and publish what it `writes`."""
    job = order.job
    if job.gpu and (reason := why_no_gpu()):  # a cluster's login node could not tell
        raise ToyBlocksError(f"On {os.uname().nodename}, {reason}.")
    _check_inputs(folder, job)
    scratch = Scratch(folder, job).root
    shutil.rmtree(scratch, ignore_errors=True)  # of an earlier attempt
    scratch.mkdir(parents=True)
    with ExitStack() as held:
        held.callback(shutil.rmtree, scratch, ignore_errors=True)
        if job.gpu and order.jobs_per_gpu:
            held.enter_context(claim_gpu(order.jobs_per_gpu))
        if order.cores:
            held.enter_context(order.cores.take())
        call = _Call(order, folder, settings, frozenset(writes), stage)
        outcomes = _in_processes(call, job.divided(order.processes))
    warning = "\n".join(report.warning for report, _ in outcomes if report.warning)
    counts = [report.verified for report, _ in outcomes if report.verified is not None]
    return Report(warning, sum(counts) if counts else None), [file for _, kept in outcomes for file in kept]


def write_job_receipt(folder: Path, job: Job, report: Report) -> None:
    log = folder / layout.job_log(job.name)
    receipt = {
        "format_version": FORMAT_VERSION,
        "outputs": job.outputs,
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
    return f"A job of the rule '{job.stage}' failed: {type(error).__name__}: {error} (see {log.absolute()})"


def main(receipt: str, log: str, params: Iterable[str], printed: str = "") -> None:
    """A job as the whole of a process. All output goes to `log`; the console gets one message on failure.

    Args:
        receipt: The rule's output.
        params: The rule's params, each as NAME=JSON.
        printed: What the stage printed as it was imported, if that was before this process was forked.
    """
    os.environ.update(JOB_ENVIRONMENT)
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
        print(printed, end="", flush=True)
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
