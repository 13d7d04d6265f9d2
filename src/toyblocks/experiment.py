"""The experiment file: its one schema, and loading it, a PDDL problem or a goal sentence."""

import glob
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from toyblocks.backends import Backends, BackendSettings, resolve
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.errors import InputError, suggest
from toyblocks.reading import read_yaml
from toyblocks.render.settings import RenderSettings
from toyblocks.settings import Settings
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.sources import TaskSettings, expand
from toyblocks.vecgen.settings import ExecutionSettings

YAML_SUFFIXES = (".yaml", ".yml")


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


@dataclass(frozen=True)
class Loaded:
    """An experiment that has passed every check, with what it expands to."""

    name: str
    experiment: Experiment
    problems: tuple[Problem, ...]
    backends: Backends
    folder: Path  # what its relative paths start from


def _expanded(name: str, experiment: Experiment, folder: Path) -> Loaded:
    problems = expand(experiment.tasks, seed=experiment.seed, folder=folder, physics=experiment.physics)
    return Loaded(name, experiment, tuple(problems), resolve(experiment.backend), folder)


def _require_file(path: Path) -> None:
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on an over-long name)
        neighbours = sorted(Path(name).name for name in glob.glob(f"{glob.escape(str(path.parent))}/*{path.suffix}"))  # noqa: PTH207
        raise InputError(f"{path}: no such file. {suggest(path.name, neighbours) if neighbours else ''}".strip())


def load_experiment(path: Path) -> Loaded:
    """Read and check an experiment file, and all the files that it names."""
    _require_file(path)
    experiment = read_yaml(path, Experiment)
    try:
        return _expanded(path.stem, experiment, path.absolute().parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def input_file(text: str) -> Path | None:
    """The file that a command's INPUT names, or None if it is a goal sentence."""
    path = Path(text)
    if path.suffix.lower() in (*YAML_SUFFIXES, ".pddl"):
        return path
    if os.path.lexists(text) or ("/" in text and " " not in text):
        raise InputError(f"{text}: expected an experiment (.yaml), a problem (.pddl) or a goal sentence.")
    return None


def load_input(text: str) -> Loaded:
    """Load an experiment `.yaml`, or a `.pddl` problem or goal sentence with the default settings."""
    path = input_file(text)
    if path and path.suffix.lower() in YAML_SUFFIXES:
        return load_experiment(path)
    if path:
        _require_file(path)
        name, folder, task = path.stem, path.absolute().parent, {"pddl": glob.escape(path.name)}
    else:
        name, folder, task = "goal", Path.cwd(), {"goal": text}
    return _expanded(name, Experiment.model_validate({"tasks": [task]}, context={"folder": folder}), folder)
