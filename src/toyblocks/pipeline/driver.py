"""What the Snakefile asks: each job's inputs, parameters and resources. An experiment is loaded when first needed."""

import math
import os
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

from snakemake.io import ancient
from snakemake.utils import available_cpu_count

from toyblocks.config.backends import NO_GPU
from toyblocks.errors import InputError, ToyBlocksError, suggest
from toyblocks.pipeline import folder as results
from toyblocks.pipeline import layout
from toyblocks.pipeline.cores import Cores
from toyblocks.pipeline.gpus import visible_gpus
from toyblocks.pipeline.jobs import Assignment, Job
from toyblocks.pipeline.machine import machine_settings

EXPERIMENTS = Path("config/experiments")

type Wildcards = Mapping[str, str]


@contextmanager
def _plainly() -> Iterator[None]:
    """Exit with a message: Snakemake would wrap the error in a traceback."""
    try:
        yield
    except (ToyBlocksError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def experiment_file(name: str) -> Path:
    files = {path.stem: path for suffix in ("yml", "yaml") for path in sorted(EXPERIMENTS.glob(f"*.{suffix}"))}
    if name not in files:
        raise InputError(f"{EXPERIMENTS / name}.yaml: no such experiment. {suggest(name, files) if files else ''}")
    return files[name]


class Driver:
    """Most methods take a stage, and return the function of a job's wildcards that a rule's directive wants."""

    outputs: Mapping[str, tuple[str, ...]] = layout.OUTPUTS

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow = workflow
        self._input = os.environ.get(results.INPUT_VARIABLE)
        self._jobs: dict[Path, dict[str, Job]] = {}
        self._records: dict[Path, dict[str, Any]] = {}
        self._locks: list[TextIO] = []
        with _plainly():
            self._machine = machine_settings(config)
        if workflow.resource_settings.cores is None:  # as a profile's default, it would override --jobs too
            workflow.resource_settings.cores = available_cpu_count()
            workflow.register_resource("_cores", available_cpu_count())
        # Snakemake puts this in shell commands as it is, which fails in a folder with a space in its name.
        if Path(sys.executable).exists():  # else another driver has quoted it already
            sys.executable = shlex.quote(sys.executable)

    def path(self, pattern: str) -> str:
        """A pattern of layout.py, as a rule names it."""
        return pattern if self._input else f"results/{{experiment}}/{pattern}"

    def _folder(self, wildcards: Wildcards) -> Path:
        return Path(self.path("").format(**wildcards))

    def _schedule(self, folder: Path) -> list[Job]:
        from toyblocks.experiment.loading import load_input  # a cluster's nodes do without these
        from toyblocks.pipeline import code, graph, schedule

        loaded = load_input(self._input or str(experiment_file(folder.name)))
        self._records[folder] = {"name": loaded.name, "config": graph.resolved_config(loaded)}
        dag = self._workflow.dag
        stages, files = {rule.name for rule in dag.forcerules}, set(map(Path, dag.forcefiles))

        def forced(step: graph.Step) -> bool:
            return step.stage in stages or any(folder / output in files for output in step.product.outputs)

        if loaded.backends.uses_gpu and self._workflow.local_exec:
            self._workflow.register_resource("gpu_jobs", max(1, len(visible_gpus())) * self._machine.jobs_per_gpu)
        steps = graph.steps(loaded, code.Source())
        return schedule.schedule(steps, folder, forced, loaded.backends, self._machine.gpu_environments)

    def job(self, stage: str, wildcards: Wildcards) -> Job:
        """The job of `stage` with these wildcards."""
        folder, output = self._folder(wildcards), self.outputs[stage][0].format(**wildcards)
        with _plainly():
            if folder not in self._jobs:
                jobs = self._schedule(folder) if self._workflow.is_main_process else results.read_jobs(folder)
                self._jobs[folder] = {job.output: job for job in jobs}
            if output not in self._jobs[folder]:
                hint = suggest(output, (name for name, job in self._jobs[folder].items() if job.stage == stage))
                raise InputError(f"{folder / output} is no part of the experiment. {hint}")
        return self._jobs[folder][output]

    def inputs(self, stage: str) -> Callable[[Wildcards], list[str]]:
        """Receipts decide what runs: a due job is forced, and the inputs of a finished one are never newer."""

        def inputs(wildcards: Wildcards) -> list[str]:
            job, folder = self.job(stage, wildcards), self._folder(wildcards)
            paths = [str(folder / name) for name in job.inputs]
            if not job.due:
                return [ancient(path) for path in paths]
            if self._workflow.is_main_process:
                outputs = (folder / name for name in job.makes[0].outputs)
                self._workflow.dag.forcefiles.update(str(path) for path in outputs if path.exists())
            return paths

        return inputs

    def assignment(self, stage: str) -> Callable[[Wildcards], Assignment]:
        """All that the job's script is told."""
        jobs_per_gpu = self._machine.jobs_per_gpu if self._workflow.is_main_process else None

        def assignment(wildcards: Wildcards) -> Assignment:
            return Assignment(self.job(stage, wildcards), self._folder(wildcards), jobs_per_gpu, self._cores)

        return assignment

    @cached_property
    def _cores(self) -> Cores | None:
        """On a cluster the scheduler hands them out."""
        if not (self._workflow.is_main_process and self._workflow.local_exec):
            return None
        self._core_locks = TemporaryDirectory(prefix="toyblocks-cores-")
        return Cores(Path(self._core_locks.name), self._workflow.cores)

    def growing(self, stage: str, base: float, per_episode: float = 0.0) -> Callable[..., int]:
        """An amount of memory or time, which doubles on each retry."""

        def amount(wildcards: Wildcards, attempt: int) -> int:
            return math.ceil((base + per_episode * self.job(stage, wildcards).episodes) * 2 ** (attempt - 1))

        return amount

    def placement(self, stage: str) -> dict[str, Callable[[Wildcards], Any]]:
        """The resources that place a job: account, partition, and a GPU if its back end uses one."""
        choices = {gpu: self._machine.slurm_resources(gpu) | {"gpu_jobs": 1 if gpu else None} for gpu in (False, True)}

        def resource(name: str) -> Callable[[Wildcards], Any]:
            return lambda wildcards: choices[self.job(stage, wildcards).gpu][name]

        return {name: resource(name) for name in choices[True]}

    def start(self) -> None:
        """Before the first job."""
        if not self._workflow.is_main_process:
            return
        outputs = {Path(output) for job in self._workflow.dag.needrun_jobs() for output in job.output}
        with _plainly():
            for folder, jobs in self._jobs.items():
                running = [job for job in jobs.values() if folder / job.output in outputs]
                # Only here: a dry run needs no GPU, nor does a login node.
                if self._workflow.local_exec and any(job.gpu for job in running) and not visible_gpus():
                    raise InputError(f"backend.device is 'cuda', but {NO_GPU}.")
                self._locks.append(results.claim(folder, self._records[folder]))
                if kept := results.prepare(folder, running):
                    print(f"Files that you added or edited are saved in {folder / layout.KEPT}: {len(kept)}.")
                if not self._workflow.local_exec:
                    results.write_jobs(folder, list(jobs.values()))

    def finish(self) -> None:
        """After the last job: repeat the jobs' errors and warnings, which have scrolled away or are on other nodes."""
        if self._workflow.is_main_process:
            for folder in self._jobs:
                for message in results.messages(folder):
                    print(message, file=sys.stderr)
