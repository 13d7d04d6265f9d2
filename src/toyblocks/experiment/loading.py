"""Loading an experiment file, a PDDL problem or a goal sentence, and all that it expands to."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

from toyblocks.config.backends import Backends, resolve
from toyblocks.config.reading import read_yaml
from toyblocks.errors import InputError
from toyblocks.experiment.schema import Experiment
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.sources import PddlTask, SentenceTask, expand

#: Of an experiment, each render counted. At 4 ms a job, Snakemake takes most of an hour to lay out more.
MAX_SHARDS = 200_000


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
