"""What the Snakefile asks: which jobs there are and which are due. An experiment is loaded when first needed.

Snakemake's `workflow` is only read here: for the command line's choices, and for the jobs that it is about to run.
"""

import atexit
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, ClassVar, TextIO

from toyblocks.config.gpus import visible_gpus, why_no_gpu
from toyblocks.errors import InputError, ToyBlocksError, suggest
from toyblocks.pipeline import folder as results
from toyblocks.pipeline import layout
from toyblocks.pipeline.display.held_log import HeldLog
from toyblocks.pipeline.jobs.cores import Cores
from toyblocks.pipeline.jobs.forking import serving
from toyblocks.pipeline.jobs.job import Job, Kernels, Order
from toyblocks.pipeline.jobs.preloading import forkable_stages
from toyblocks.pipeline.machine import machine_settings
from toyblocks.pipeline.startup import lasting
from toyblocks.storage.files import full_disk_message

if TYPE_CHECKING:  # a cluster's nodes do without these
    from toyblocks.experiment.loading import Loaded
    from toyblocks.pipeline.graph.batches import Capacity
    from toyblocks.pipeline.graph.schedule import Schedule
    from toyblocks.pipeline.graph.steps import Step

EXPERIMENTS = Path("config/experiments")
STUDIES = Path("config/studies")
#: Set by `toyblocks run`, which has Snakemake work inside the results folder. A cluster's nodes inherit it.
INSIDE_RESULTS = "TOYBLOCKS_INSIDE_RESULTS"

type Wildcards = Mapping[str, str]


def yaml_files(folder: Path) -> dict[str, Path]:
    return {path.stem: path for suffix in ("yml", "yaml") for path in sorted(folder.glob(f"*.{suffix}"))}


def _named_file(folder: Path, name: str, kind: str) -> Path:
    files = yaml_files(folder)
    if name not in files:
        raise InputError(f"{folder / name}.yaml: no such {kind}. {suggest(name, files) if files else ''}")
    return files[name]


def _named_by(names: set[str], folder: Path) -> "Callable[[Step], bool]":
    """Tells the steps that these rules and files of a command line stand for."""
    outputs = {os.path.relpath(name, folder) for name in names}
    if "dataset" in names:  # the rule that stands for the folder
        outputs.add(layout.DATASET)
    return lambda step: step.stage in names or not outputs.isdisjoint(step.product.outputs)


@dataclass
class Request:
    """What `toyblocks run` asks of the Snakemake in its process, and hears back."""

    loaded: "Loaded"
    out: Path  # as the user typed it
    console: TextIO  # Snakemake's own output does not go there
    show_progress: bool
    running: ExitStack = field(default_factory=ExitStack)  # to close even if Snakemake ends without `finish`
    started: bool = False
    explained: bool = False  # whether the user has been told of an error


@dataclass(frozen=True)
class _Build:
    """An experiment or a study, in its results folder."""

    folder: Path
    record: dict[str, Any]
    schedule: "Schedule"
    kernels: Kernels


class Session:
    """One run of Snakemake."""

    request: ClassVar[Request | None] = None

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow = workflow
        self._builds: dict[tuple[Path, bool], _Build] = {}  # by folder, and whether it is a study
        self._experiments: dict[str, Loaded] = {}  # by name: a study and its dataset both ask
        self._orders: dict[str, Order] = {}
        self._running = self.request.running if self.request else ExitStack()
        self._started: dict[Path, list[Job]] = {}
        self._held: HeldLog | None = None
        self._temporary = TemporaryDirectory(prefix="toyblocks-")
        self.temporary = Path(self._temporary.name)
        with self._plainly():
            self.machine = machine_settings(config)

    def _say(self, text: str) -> None:
        print(text, file=self.request.console if self.request else sys.stderr, flush=True)
        if self.request and "error: " in text:
            self.request.explained = True

    @contextmanager
    def _plainly(self) -> Iterator[None]:
        """Exit with a message: Snakemake would wrap the error in a traceback."""
        try:
            yield
        except (ToyBlocksError, OSError) as error:
            self._say(f"error: {full_disk_message(error) or error}")
            sys.exit(2 if isinstance(error, InputError) else 1)

    def path(self, pattern: str) -> str:
        """A path within a results folder, as a rule names it."""
        return pattern if INSIDE_RESULTS in os.environ else f"results/{{experiment}}/{pattern}"

    def folder(self, wildcards: Wildcards) -> Path:
        return Path(self.path("").format(**wildcards))

    @property
    def is_main(self) -> bool:
        """False on a cluster's node."""
        return self._workflow.is_main_process

    @property
    def is_local(self) -> bool:
        """Whether the jobs run on this machine, with no scheduler to hand out its cores and GPUs."""
        return self.is_main and self._workflow.local_exec

    @cached_property
    def _gpu_places(self) -> int:
        """How many jobs a workstation's GPUs take at once."""
        return max(1, len(visible_gpus())) * self.machine.jobs_per_gpu

    @property
    def gpu_share(self) -> int:
        """The cores that fall to each of those jobs."""
        return max(1, self._workflow.cores // self._gpu_places) if self.is_local else 1

    def processes(self, job: Job) -> int:
        """A cluster gives a job its GPU to itself, so there the job's own processes share it."""
        return min(self.machine.jobs_per_gpu, len(job.makes)) if job.gpu and not self.is_local else 1

    def _capacity(self, uses_gpu: bool) -> "Capacity":
        from toyblocks.pipeline.graph.batches import Capacity

        environments = self.machine.gpu_environments
        if self.is_local:
            cores = self._workflow.resource_settings.cores or 1  # --dag and the like need none
            gpu_jobs = min(cores, self._gpu_places) if uses_gpu else 1
            return Capacity(cores, gpu_jobs, gpu_environments=environments)
        jobs = self._workflow.nodes
        sharing = self.machine.jobs_per_gpu
        return Capacity(jobs, jobs, is_cluster=True, gpu_environments=environments, processes_per_gpu_job=sharing)

    def job(self, wildcards: Wildcards) -> Job:
        """The job whose receipt has these wildcards."""
        folder = self.folder(wildcards)
        fingerprint = wildcards["fingerprint"]
        if not self.is_main:
            if fingerprint not in self._orders:
                self._orders[fingerprint] = Order.read(folder, fingerprint)
            return self._orders[fingerprint].job
        for build in self._builds.values():
            if build.folder == folder and fingerprint in build.schedule.jobs:
                return build.schedule.jobs[fingerprint]
        with self._plainly():
            raise InputError(f"A job's receipt is no target. Ask for what it makes, such as {folder / layout.DATASET}.")

    def maker(self, folder: Path, stage: str, output: str) -> Job | None:
        """The job that makes or made this output of `stage`. None if the output is finished and its job forgotten."""
        key = (folder, stage in layout.STUDY_STAGES)
        with self._plainly():
            if key not in self._builds:
                self._builds[key] = self._study(folder) if stage in layout.STUDY_STAGES else self._experiment(folder)
            makers = self._builds[key].schedule.makers
            if output not in makers:
                alike = [name for name in makers if name.split("/")[0] == output.split("/")[0]]
                raise InputError(f"{folder / output} is no part of the experiment. {suggest(output, alike or makers)}")
        return makers[output]

    def _load(self, name: str) -> "Loaded":
        with lasting():
            from toyblocks.experiment.loading import load_experiment

        if self.request:
            return self.request.loaded
        if name not in self._experiments:
            self._experiments[name] = load_experiment(_named_file(EXPERIMENTS, name, "experiment"))
        return self._experiments[name]

    def _experiment(self, folder: Path) -> _Build:
        from toyblocks.pipeline.graph.code import OwnCode
        from toyblocks.pipeline.graph.experiments import experiment_steps, resolved_config

        loaded = self._load(folder.name)
        if (folder / layout.DATASET).resolve() in loaded.datasets:
            shown = self.request.out if self.request else folder
            raise InputError(
                f"{shown / layout.DATASET} is a task of the experiment, which would replace it. Build elsewhere."
            )
        steps = experiment_steps(loaded, OwnCode())
        compiling = {"plans", "renders", "rollouts"} if loaded.backends.physics == "warp" else {"plans", "renders"}
        versions = {step.stage: step.kind.code for step in steps if step.stage in compiling}
        devices = {stage: loaded.backends.for_stage(stage).device for stage in versions}
        kernels = Kernels(versions, devices, loaded.robot.to_json())
        record = {"name": loaded.name, "config": resolved_config(loaded)}
        return _Build(folder, record, self._schedule(steps, folder, loaded), kernels)

    def _study(self, folder: Path) -> _Build:
        from toyblocks.config.reading import read_yaml
        from toyblocks.learning.requirements import require_torch
        from toyblocks.learning.studies.settings import Study
        from toyblocks.pipeline.graph.code import OwnCode
        from toyblocks.pipeline.graph.studies import study_steps

        path = _named_file(STUDIES, folder.name, "study")
        require_torch("A study")
        study = read_yaml(path, Study)
        try:
            experiments = {name: self._load(name) for name in study.experiments}
            steps = study_steps(study, path.parent, experiments, OwnCode())
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        record = {"name": folder.name, "config": study.model_dump(mode="json")}
        return _Build(folder, record, self._schedule(steps, folder, *experiments.values()), Kernels())

    def _schedule(self, steps: "list[Step]", folder: Path, *experiments: "Loaded") -> "Schedule":
        from toyblocks.pipeline.graph.schedule import schedule

        command = self._workflow.dag_settings
        asked = _named_by(set(map(str, command.targets)), folder)
        forced = _named_by(
            {*map(str, command.forcerun), *(map(str, command.targets) if command.forcetargets else ())}, folder
        )
        return schedule(
            steps,
            folder,
            self._capacity(uses_gpu=any(step.kind.gpu for step in steps)),
            forced=lambda step: command.forceall or forced(step),
            asked=asked,
            plugins=list(dict.fromkeys(plugin for loaded in experiments for plugin in loaded.experiment.plugins)),
        )

    def start(self, server: Sequence[str]) -> None:
        """Before the first job: take the results folders, write down what each job is to do, and start the `server`."""
        if not self.is_main:
            return
        about_to_run = list(self._workflow.dag.needrun_jobs())
        outputs = {Path(output) for job in about_to_run for output in job.output}
        with self._plainly():
            for build in self._builds.values():
                running = [job for job in build.schedule.jobs.values() if build.folder / job.receipt in outputs]
                if running:
                    self._start_build(build, running)
        self._running.enter_context(serving(server, self.temporary / "sockets", self._forked_stages()))
        if self.request:
            self.request.started = True
            if self.request.show_progress:
                self._show_progress(self.request.console)
        elif self._suits_bars(about_to_run):
            self._held = HeldLog()
            self._show_progress(self._running.enter_context(self._held.holding()))
            atexit.register(self._after_crash)

    def _forked_stages(self) -> list[str]:
        """Jobs on other machines, or with software of their own such as conda's, start a Python each."""
        if not self.is_local or self._workflow.deployment_settings.deployment_method:
            return []
        return forkable_stages([job for jobs in self._started.values() for job in jobs])

    def _suits_bars(self, jobs: list[Any]) -> bool:
        """Whether plain `snakemake` is watched on a terminal, with no rule of the user's and no wish for its log."""
        asked = self._workflow.output_settings
        are_ours = all(job.is_norun or job.rule.name in layout.STAGES for job in jobs)
        return sys.stderr.isatty() and are_ours and not (asked.verbose or asked.printshellcmds or asked.quiet)

    def _show_progress(self, console: TextIO) -> None:
        from toyblocks.pipeline.display.progress import showing_progress

        self._running.enter_context(showing_progress(self._started, console))

    def _after_crash(self) -> None:
        """If Snakemake ends without calling `finish`, its reason is still held back."""
        self._running.close()
        if self._held:
            self._say(self._held.explain_failure(Path(), jobs_began=True))

    def _start_build(self, build: _Build, running: list[Job]) -> None:
        # Only here: a dry run needs no GPU, nor does a login node.
        on_gpu = [job.stage for job in running if job.gpu]
        if self.is_local and on_gpu and (reason := why_no_gpu()):
            raise InputError(f"The device of the stage '{on_gpu[0]}' is 'cuda', but {reason}.")
        if build.folder not in self._started:
            self._running.enter_context(results.claim(build.folder, build.record))
        self._started.setdefault(build.folder, []).extend(running)
        cores = Cores(self.temporary / "cores", self._workflow.cores) if self.is_local else None
        jobs_per_gpu = self.machine.jobs_per_gpu if self.is_local else None
        for job in running:
            # A node knows only the jobs of this run.
            awaited = tuple(prerequisite for prerequisite in job.prerequisites if prerequisite.due)
            order = Order(replace(job, prerequisites=awaited), build.kernels, jobs_per_gpu, cores, self.processes(job))
            order.write(build.folder)

    def finish(self, succeeded: bool) -> None:
        """After the last job: repeat what the jobs had to say, which has scrolled away or is on other nodes."""
        from toyblocks.pipeline.display.closing import closing_lines

        with self._running:
            for folder in self._started:
                results.forget_superseded_jobs(folder)
                if self.is_local:  # a cluster's jobs may still be ending
                    results.clear_scratch(folder)
            said = {folder: results.messages(folder) for folder in self._started}
        for folder, jobs in reversed(self._started.items()):  # a study was asked for before its data
            for message in said[folder]:
                self._say(message)
            if succeeded and all((folder / job.receipt).exists() for job in jobs):  # --touch makes none
                self._say(closing_lines(folder, jobs, shown_as=self.request.out if self.request else folder))
        if self._held and not succeeded and not any("error: " in text for texts in said.values() for text in texts):
            self._say(self._held.explain_failure(Path(), jobs_began=True))
        self._held = None
