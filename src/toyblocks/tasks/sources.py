"""An experiment's `tasks`: generators, PDDL files, sentences and datasets, and the problems that they stand for."""

import glob
import re
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain, count
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Discriminator, Field, SerializeAsAny, Tag

from toyblocks.config.punctuation import plain_text
from toyblocks.config.settings import Settings
from toyblocks.errors import InputError, suggest
from toyblocks.plugins import PluginError
from toyblocks.robots import Robot
from toyblocks.tasks.checks import check_physics, check_problem
from toyblocks.tasks.entries import Entry, Generator
from toyblocks.tasks.failures import FailuresTask, read_failures
from toyblocks.tasks.generators.registry import GENERATORS
from toyblocks.tasks.language.sentences import problem_from_sentence
from toyblocks.tasks.pddl.problems import DomainFile, read_pddl
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.sampling.room import Room
from toyblocks.tasks.vocabulary import listed, slug
from toyblocks.world.clock import DEFAULT_FPS
from toyblocks.world.formulas import And, blocks_in
from toyblocks.world.glyphs import GlyphFaces
from toyblocks.world.scene import CURRENT_RULES, default_robot


class PddlTask(Entry):
    """Problems from PDDL files."""

    pddl: str = Field(min_length=1)
    """A file, a folder or a pattern such as `goals/**/*.pddl`, relative to the experiment file."""


def _plain(value: Any) -> Any:
    return plain_text(value) if isinstance(value, str) else value


def _block_names(value: Any) -> Any:
    names = plain_text(value).replace(",", " ").split() if isinstance(value, str) else value
    return [str(name) if type(name) is int else _plain(name) for name in names] if isinstance(names, list) else names


class SentenceTask(Entry):
    """One problem from a goal in English."""

    goal: Annotated[str, BeforeValidator(_plain)]
    """The goal, such as `the red block is on the green block`."""

    blocks: Annotated[tuple[str, ...], BeforeValidator(_block_names)] = ()
    """The names of all the scene's blocks. By default, those that the goal needs."""


class DatasetTask(Settings):
    """The stored episodes of a dataset, filmed and labelled anew. The robot and `fps` follow from it."""

    dataset: str = Field(min_length=1)
    """The dataset's folder, relative to the experiment file. All its episodes are taken, whatever `episodes` is."""

    simulate: bool = False
    """Take only its problems, and plan and simulate `episodes` of each. This runs any strategy file that it holds."""


#: Gives the problems of such an entry, under names that are not among those given.
type StoredProblems = Callable[[DatasetTask, Collection[str]], Iterable[Problem]]


#: The entries that are no generators, by the key that tells each.
_OTHER_SOURCES = {"pddl": PddlTask, "goal": SentenceTask, "failures": FailuresTask, "dataset": DatasetTask}
_SOURCE_KEYS = ("generator", *_OTHER_SOURCES)
_PLUG_IN = "plug-in"


def _plug_in(entry: dict[str, Any], name: str) -> Generator:
    """Another package's generator, with these options. It keeps the `name` by which it was asked for."""
    try:
        kind = GENERATORS[name]
    except InputError as error:
        raise ValueError(str(error)) from error
    options = {key: value for key, value in entry.items() if key != "generator"}
    keys = [one.alias or key for key, one in kind.model_fields.items()]
    for key in map(str, options):
        if key not in keys:
            raise ValueError(f"the generator '{name}' has no key '{key[:60]}'. {suggest(key, keys)}")
    return kind.model_validate(options).model_copy(update={"generator": name})


def _one_source(entry: Any) -> Any:
    if isinstance(entry, (Generator, *_OTHER_SOURCES.values())):
        return entry
    keys = [str(key) for key in entry] if isinstance(entry, dict) else []
    if sum(key in _SOURCE_KEYS for key in keys) != 1:
        hints = (f"'{key[:60]}' is unknown. {suggest(key, _SOURCE_KEYS)}" for key in keys if key not in _SOURCE_KEYS)
        hint = next((hint for hint in hints if "Did" in hint), "For example: {generator: stack, problems: 4}")
        raise ValueError(f"a task needs exactly one of the keys {listed(_SOURCE_KEYS)}. {hint}")
    if "generator" in entry and (name := str(entry["generator"])) not in GENERATORS.built_in:
        return _plug_in(entry, name)
    return entry


def _tag(entry: Any) -> str:
    """Which member of the union an entry is. The brackets keep a tag from being taken for a key in messages."""
    if isinstance(entry, Generator):
        return f"<{entry.generator if type(entry) is GENERATORS.built_in.get(entry.generator) else _PLUG_IN}>"
    values = entry if isinstance(entry, dict) else vars(entry)
    return f"<{values.get('generator') or next(key for key in _OTHER_SOURCES if key in values)}>"


if TYPE_CHECKING:
    type TaskSettings = Generator | PddlTask | SentenceTask | FailuresTask | DatasetTask
else:
    _MEMBERS = {**GENERATORS.built_in, **_OTHER_SOURCES, _PLUG_IN: SerializeAsAny[Generator]}
    _UNION = reduce(or_, (Annotated[member, Tag(f"<{name}>")] for name, member in _MEMBERS.items()))
    #: One entry of `tasks`.
    TaskSettings = Annotated[_UNION, Discriminator(_tag), BeforeValidator(_one_source)]


def _in_counting_order(path: Path) -> tuple[list[str | int], str]:
    """So that instance-2 comes before instance-10."""
    text_and_numbers = re.split(r"([0-9]+)", str(path))
    return [int(part) if index % 2 else part for index, part in enumerate(text_and_numbers)], str(path)


def _files(pattern: str, folder: Path) -> list[Path]:
    """The files that a folder or a pattern stands for; none for the name of one file."""
    path = folder / pattern
    if path.is_dir():
        found = [one for one in path.iterdir() if one.suffix.lower() == ".pddl" and not one.name.startswith(".")]
    elif path.exists() or not re.search(r"[*?[]", pattern):
        return []
    else:
        found = [folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True)]  # noqa: PTH207
    files = sorted(filter(Path.is_file, found), key=_in_counting_order)
    if not files:
        raise InputError(f"no PDDL file matches '{pattern}' in {folder}.")
    return files


def _read_files(task: PddlTask, folder: Path, glyph_faces: GlyphFaces) -> Iterator[tuple[Problem, Path]]:
    pattern = str(Path.home()) + task.pddl[1:] if task.pddl.startswith("~/") else task.pddl
    try:
        if not (folder / pattern).exists():
            pattern = pattern.replace("\\", "/")  # as Windows writes paths
        matches = _files(pattern, folder)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {pattern[:200]!r}: {getattr(error, 'strerror', error)}.") from None
    domains = 0
    for path in matches or [folder / pattern]:
        try:
            yield read_pddl(path, task.split, glyph_faces=glyph_faces), path
        except DomainFile:
            domains += 1
            if domains >= len(matches):
                raise


def unused_name(name: str, taken: Container[str], detail: str = "") -> str:
    """`name`; if that is taken, with `detail` added, and then with a number."""
    longer = f"{name}_{detail}" if detail and detail != name else name
    numbered = (f"{longer}_{number}" for number in count(2))
    return next(one for one in chain([name, longer], numbered) if one not in taken)


class _Found(NamedTuple):
    problem: Problem
    detail: str = ""  # what tells it from another problem of the same name


@dataclass(frozen=True)
class _Expansion:
    """What an experiment's entries share."""

    seed: int
    folder: Path
    physics: PhysicsSettings
    robot: Robot
    fps: int
    glyph_faces: GlyphFaces
    identities: set[str] = field(default_factory=set)  # of the generators so far

    def problems(self, task: Generator | PddlTask | SentenceTask | FailuresTask) -> Iterator[_Found]:
        if isinstance(task, FailuresTask):
            yield from (_Found(self._resumed(problem)) for problem in read_failures(task, self.folder))
            return
        areas = tuple(patch.within_reach(self.robot) for patch in task.region)
        room = Room(self.robot, areas, self.physics.for_robot(self.robot))
        for problem, detail in self._generated(task, room) if isinstance(task, Generator) else self._written(task):
            problem = replace(problem, areas=areas, robot=self.robot, fps=self.fps, glyph_faces=self.glyph_faces)
            yield _Found(problem, detail)

    def _generated(self, task: Generator, room: Room) -> Iterator[_Found]:
        identity = unused_name(task.identity, self.identities)
        self.identities.add(identity)
        try:
            yield from map(_Found, task.generate(self.seed, identity, self.folder, self.glyph_faces, room))
        except Exception as error:
            if type(task) in GENERATORS.built_in.values():
                raise
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise PluginError(f"the generator plug-in '{task.generator or identity}' failed: {cause}") from error

    def _written(self, task: PddlTask | SentenceTask) -> Iterator[_Found]:
        if isinstance(task, PddlTask):
            files = _read_files(task, self.folder, self.glyph_faces)
            found = [_Found(problem, slug(path.stem)) for problem, path in files]
        else:
            problem = problem_from_sentence(task.goal, task.blocks, task.split, glyph_faces=self.glyph_faces)
            # What a sentence presupposes, it has named.
            problem = replace(problem, mentioned=blocks_in(And(problem.init)))
            found = [_Found(problem, slug(" ".join(block.name for block in problem.blocks)))]
        suffix = "" if task.split == "train" else f"_{task.split}"
        for problem, detail in found:
            options = {"clutter": task.clutter, "glyph_start": task.glyph_start, "task": task.task or problem.task}
            yield _Found(replace(problem, name=problem.name + suffix, **options), detail)  # type: ignore[arg-type]

    def _resumed(self, problem: Problem) -> Problem:
        """A problem that starts from a stored state, carried on at this experiment's rate and by today's rules."""
        assert problem.start
        stored = problem.start.robot
        if (stored.name, stored.action_size) != (self.robot.name, self.robot.action_size):
            raise InputError(f"these failures are of the robot {stored.name}. Set `robot: {stored.name}`.")
        if problem.start.glyph_faces != self.glyph_faces:
            raise InputError(f"these failures need `glyph_faces: {problem.start.glyph_faces}`, as they had.")
        start = replace(problem.start, robot=self.robot, fps=self.fps, rules=CURRENT_RULES)
        return replace(problem, start=start, robot=self.robot, fps=self.fps, glyph_faces=self.glyph_faces)


def expand(
    tasks: Sequence[TaskSettings],
    *,
    seed: int,
    folder: Path,
    physics: PhysicsSettings,
    robot: Robot | None = None,
    fps: int = DEFAULT_FPS,
    glyph_faces: GlyphFaces = "one",
    stored: StoredProblems | None = None,
) -> list[Problem]:
    """Every entry's problems in order, checked against `physics` and the robot. Names are unique and safe in paths.

    A name changes with the entries around it only if an earlier entry takes the same one.
    """
    expansion = _Expansion(seed, folder, physics, robot or default_robot(), fps, glyph_faces)
    check_physics(physics, expansion.robot)
    problems: dict[str, Problem] = {}
    tried: set[tuple] = set()
    for number, task in enumerate(tasks):
        try:
            if isinstance(task, DatasetTask):
                if stored is None:
                    raise InputError("a dataset can be an entry only of an experiment's `tasks`.")
                problems |= {problem.name: problem for problem in stored(task, problems)}
                continue
            for problem, detail in expansion.problems(task):
                if not problem.start:
                    check_problem(problem, physics, tried)
                name = unused_name(problem.name, problems, detail)
                problems[name] = replace(problem, name=name)
        except InputError as error:
            raise InputError(f"tasks[{number}]: {error}") from None
    return list(problems.values())
