"""The entries of `tasks` that name a dataset: its problems, and the episodes that need no simulation."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from toyblocks.dataset.reading.reader import Dataset
from toyblocks.dataset.reading.stored import StoredEpisodes, stored_episodes
from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.experiment.schema import Experiment
from toyblocks.robots import Robot, load_robot
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.sources import DatasetTask, unused_name


@contextmanager
def _as_bad_input(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except ToyBlocksError as error:
        raise InputError(f"{prefix}{error}") from error


def _open(task: DatasetTask, folder: Path) -> Dataset:
    dataset = Dataset(folder / Path(task.dataset).expanduser())
    if not dataset.is_annotated:
        raise InputError(f"{dataset.root} is only merged, and lacks its problems. Name the finished dataset.")
    dataset.load_plugins()
    return dataset


class StoredTasks:
    """The datasets that an experiment names. Its robot, rate and `glyph_faces` follow from them by default.

    Attributes:
        experiment: With those, and with the datasets' facts and skills among its plug-ins.
        copied: By the name that `problems` gave each problem, where its episodes are stored.
    """

    def __init__(self, experiment: Experiment, folder: Path) -> None:
        self.experiment = experiment
        self.robot = load_robot(experiment.robot, folder)
        self.copied: dict[str, StoredEpisodes] = {}
        self._datasets: dict[DatasetTask, Dataset] = {}
        for number, task in enumerate(experiment.tasks):
            if isinstance(task, DatasetTask):
                with _as_bad_input(f"tasks[{number}]: "):
                    self._datasets[task] = _open(task, folder)
                    self._follow(self._datasets[task])

    @property
    def folders(self) -> tuple[Path, ...]:
        return tuple(dataset.root.resolve() for dataset in self._datasets.values())

    def _follow(self, dataset: Dataset) -> None:
        experiment = self.experiment
        stored: Robot = dataset.robot
        if "fps" in experiment.model_fields_set and experiment.fps != dataset.fps:
            raise InputError(
                f"{dataset.root} was recorded at {dataset.fps} fps, and this experiment has {experiment.fps}."
            )
        changes: dict[str, object] = {"fps": dataset.fps}
        if "robot" not in experiment.model_fields_set:
            changes["robot"] = stored.name
            # New scenes get today's revision of a robot of ours. Any other is stored whole.
            self.robot = load_robot(stored.name) if stored.revision else stored
        elif (self.robot.name, self.robot.action_size) != (stored.name, stored.action_size):
            raise InputError(
                f"{dataset.root} shows the robot {stored.name}, and this experiment has {self.robot.name}."
            )
        if "glyph_faces" not in experiment.model_fields_set and dataset.problems:
            changes["glyph_faces"] = dataset.problems[0].glyph_faces
        references = [plugin["reference"] for plugin in dataset.plugins if plugin["kind"] in ("fact", "skill")]
        changes["plugins"] = tuple(dict.fromkeys([*experiment.plugins, *references]))
        self.experiment = experiment.model_copy(update=changes)

    def problems(self, task: DatasetTask, taken: Collection[str]) -> list[Problem]:
        """The entry's problems as they are stored, but for names that are `taken`."""
        dataset = self._datasets[task]
        with _as_bad_input():
            stored = stored_episodes(dataset)
            # A dataset that was filmed anew does not say how those episodes were simulated.
            to_copy = set(dataset.provenance.get("copied", ())) if task.simulate else set(stored)
        names = set(taken)
        problems = []
        for problem in dataset.problems:
            if Path(problem.name).name != problem.name or problem.name.startswith(".") or "{" in problem.name:
                raise InputError(f"{dataset.root}: '{problem.name[:60]}' can't be the name of a problem.")
            name = unused_name(problem.name, names)
            names.add(name)
            problems.append(replace(problem, name=name))
            if problem.name in to_copy:
                self.copied[name] = stored[problem.name]
        return problems
