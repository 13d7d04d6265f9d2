"""Loading an experiment file, a PDDL problem or a goal sentence, and all that it expands to."""

import math
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from toyblocks.config.backends import Backends, resolve
from toyblocks.config.reading import read_yaml
from toyblocks.errors import InputError
from toyblocks.experiment.schema import Experiment
from toyblocks.planning.limits import check_plannable
from toyblocks.robots import Robot, load_robot
from toyblocks.tasks.entries import Generator
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.sources import DatasetTask, PddlTask, SentenceTask, StoredProblems, expand
from toyblocks.world.formulas import And, facts_in

if TYPE_CHECKING:
    from toyblocks.dataset.reading.stored import StoredEpisodes

#: Of an experiment, each render counted. Each is several files, and every run begins by looking at all of them.
MAX_SHARDS = 200_000
#: Trying whether a problem has a plan takes up to 0.1 s, and a generator draws thousands that differ only in names.
TRIED_OF_A_KIND = 8


@dataclass(frozen=True)
class Loaded:
    """An experiment that has passed every check, with what it expands to."""

    name: str
    experiment: Experiment
    problems: tuple[Problem, ...]
    backends: Backends
    robot: Robot
    datasets: tuple[Path, ...] = ()  # those that its tasks name
    copied: Mapping[str, "StoredEpisodes"] = field(default_factory=dict)  # by problem: the episodes taken from those

    def episodes(self, problem: str) -> int:
        """How many the problem of this name is to deliver."""
        return self.copied[problem].episodes if problem in self.copied else self.experiment.episodes


def _refuse_too_many_shards(experiment: Experiment, counts: list[int]) -> None:
    """`counts` has the number of episodes of each problem."""
    takes = max(1, sum(entry.copies for entry in experiment.render.passes))
    shards = takes * sum(math.ceil(count / experiment.shard_size) for count in counts)
    if shards > MAX_SHARDS:
        raise InputError(f"that is more than {MAX_SHARDS:,} shards to make. Raise shard_size, or split the experiment.")
    evaluation = experiment.evaluation
    episodes = evaluation.episodes or sum(counts)
    trials = len(evaluation.policies) * len(evaluation.suites) * math.ceil(episodes / experiment.shard_size)
    if trials > MAX_SHARDS:
        raise InputError(
            f"evaluation: that is more than {MAX_SHARDS:,} shards of trials."
            " Raise shard_size, or lower evaluation.episodes."
        )


def _refuse_swapped_wording(experiment: Experiment, problems: Sequence[Problem]) -> None:
    swapping = [entry.name for entry in experiment.render.passes if entry.swap_glyphs or entry.swap_colours]
    worded = [problem.name for problem in problems if problem.task]
    if swapping and worded:
        raise InputError(
            f"render.passes: '{swapping[0]}' swaps glyphs or colours, and your own wording of '{worded[0]}' can't"
            " follow a swap. Remove the swap, or the key `task`."
        )


def expand_tasks(
    experiment: Experiment, folder: Path, robot: Robot, stored: StoredProblems | None = None
) -> list[Problem]:
    """The problems of the experiment's `tasks`, whose paths are relative to `folder`."""
    return expand(
        experiment.tasks,
        seed=experiment.seed,
        folder=folder,
        physics=experiment.physics,
        robot=robot,
        fps=experiment.fps,
        glyph_faces=experiment.glyph_faces,
        stored=stored,
    )


def _with_problems(name: str, experiment: Experiment, folder: Path) -> Loaded:
    backends = resolve(experiment.backend)
    if not any(isinstance(task, DatasetTask) for task in experiment.tasks):
        robot = load_robot(experiment.robot, folder)
        return Loaded(name, experiment, tuple(expand_tasks(experiment, folder, robot)), backends, robot)

    from toyblocks.experiment.stored_tasks import StoredTasks  # PyArrow is slow to import

    stored = StoredTasks(experiment, folder)
    problems = expand_tasks(stored.experiment, folder, stored.robot, stored.problems)
    return Loaded(name, stored.experiment, tuple(problems), backends, stored.robot, stored.folders, stored.copied)


def _to_try(problems: Iterable[Problem]) -> Iterator[Problem]:
    """Every problem that the user wrote, and of those that were drawn the first few of each kind and size."""
    alike: Counter[Hashable] = Counter()
    for problem in problems:
        facts = tuple(sorted(fact.name for fact in facts_in(And((problem.goal, *problem.init)))))
        kind = (facts, len(problem.blocks), len(problem.regions), problem.areas, problem.ranges, problem.glyph_start)
        alike[kind] += 1
        if problem.origin.goal or alike[kind] <= TRIED_OF_A_KIND:
            yield problem


def _expanded(name: str, experiment: Experiment, folder: Path) -> Loaded:
    # Drawing a great many problems takes minutes, so those of the generators are counted first.
    drawn = sum(task.problems for task in experiment.tasks if isinstance(task, Generator))
    _refuse_too_many_shards(experiment, [experiment.episodes] * drawn)
    loaded = _with_problems(name, experiment, folder)
    _refuse_too_many_shards(experiment, [loaded.episodes(problem.name) for problem in loaded.problems])
    _refuse_swapped_wording(experiment, loaded.problems)
    lowest, highest = experiment.physics.for_robot(loaded.robot).table_height
    experiment.render.check_cameras(loaded.robot, table_height=(lowest + highest) / 2)
    for problem in _to_try([problem for problem in loaded.problems if problem.name not in loaded.copied]):
        check_plannable(problem, experiment.physics)
    return loaded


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
    name = path.stem if path else "goal"
    folder = path.parent if path else Path()
    try:
        return _expanded(name, Experiment(tasks=(task,)), folder)
    except InputError as error:
        raise InputError(str(error).removeprefix("tasks[0]: ")) from error
