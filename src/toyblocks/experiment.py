"""The experiment file: its one schema, and loading it, a PDDL problem or a goal sentence."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from toyblocks.backends import Backends, BackendSettings, resolve
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.errors import InputError
from toyblocks.evaluation.settings import EvaluationSettings
from toyblocks.reading import read_yaml
from toyblocks.render.settings import RenderSettings
from toyblocks.settings import Settings
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.sources import PddlTask, SentenceTask, TaskSettings, expand
from toyblocks.vecgen.settings import ExecutionSettings

#: Of an experiment, each render counted. At 4 ms a job, Snakemake takes most of an hour to lay out more.
MAX_SHARDS = 200_000


class Experiment(Settings):
    """Everything that decides a dataset. Every key but `tasks` has a default."""

    seed: int = Field(0, ge=0, lt=2**63)
    """Every random draw follows from it."""
    tasks: tuple[TaskSettings, ...] = Field(min_length=1)
    """Where the problems come from: generators, PDDL files and goal sentences."""
    episodes: int = Field(16, ge=1, le=1_000_000)
    """Verified episodes per problem."""
    shard_size: int = Field(16, ge=1, le=4096)
    """Episodes per shard, the unit of work and of reruns. It never changes the data."""
    problems_per_job: int = Field(1, ge=1, le=1024)
    """Neighbouring problems whose shards are planned and simulated in one batch. It never changes the data."""
    hopeless_problems: Literal["stop", "skip"] = "stop"
    """If a problem can't deliver all of its episodes: `stop` before merging, or `skip` the problem."""
    physics: PhysicsSettings = PhysicsSettings()
    """What varies from scene to scene."""
    execution: ExecutionSettings = ExecutionSettings()
    """What happens when a skill fails."""
    backend: BackendSettings = BackendSettings()
    """Which engines do the work."""
    render: RenderSettings = Field(default_factory=RenderSettings)
    """Cameras, picture size and looks."""
    dataset: DatasetSettings = DatasetSettings()
    """How the episodes are written down."""
    evaluation: EvaluationSettings = EvaluationSettings()
    """Policies to evaluate on new scenes of these problems."""


@dataclass(frozen=True)
class Loaded:
    """An experiment that has passed every check, with what it expands to."""

    name: str
    experiment: Experiment
    problems: tuple[Problem, ...]
    backends: Backends


def _expanded(name: str, experiment: Experiment, folder: Path) -> Loaded:
    problems = expand(experiment.tasks, seed=experiment.seed, folder=folder, physics=experiment.physics)
    takes = max(1, sum(entry.copies for entry in experiment.render.passes))
    if len(problems) * math.ceil(experiment.episodes / experiment.shard_size) * takes > MAX_SHARDS:
        raise InputError(f"that is more than {MAX_SHARDS:,} shards to make. Raise shard_size, or split the experiment.")
    return Loaded(name, experiment, tuple(problems), resolve(experiment.backend))


def load_experiment(path: Path) -> Loaded:
    """Read and check an experiment file, and all the files that it names."""
    experiment = read_yaml(path, Experiment)
    try:
        return _expanded(path.stem, experiment, path.absolute().parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def input_file(text: str) -> Path | None:
    """The file that a command's INPUT names, or None if it is a goal sentence."""
    path = Path(text)
    if path.suffix.lower() in (".yaml", ".yml", ".pddl"):
        return path
    if " " not in text and (os.path.lexists(text) or path.suffix or "/" in text):
        raise InputError(f"{text}: expected an experiment (.yaml), a problem (.pddl) or a goal sentence.")
    return None


def load_input(text: str) -> Loaded:
    """Load an experiment `.yaml`, or a `.pddl` problem or goal sentence with the default settings."""
    path = input_file(text)
    if path and path.suffix.lower() != ".pddl":
        return load_experiment(path)
    task = PddlTask(pddl=path.name) if path else SentenceTask(goal=text)
    try:
        return _expanded(path.stem if path else "goal", Experiment(tasks=(task,)), path.parent if path else Path())
    except InputError as error:
        raise InputError(str(error).removeprefix("tasks[0]: ")) from error
