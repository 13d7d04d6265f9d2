"""An experiment's `tasks`: generators, PDDL files and sentences, and the problems that they stand for."""

import glob
import importlib
import pkgutil
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import count
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Discriminator, Field, Tag

from toyblocks.errors import InputError, suggest
from toyblocks.robots import Robot
from toyblocks.tasks import generators
from toyblocks.tasks.checks import check_problem
from toyblocks.tasks.entries import Entry, Generator
from toyblocks.tasks.failures import FailuresTask, read_failures
from toyblocks.tasks.language.sentences import problem_from_sentence
from toyblocks.tasks.pddl.problems import DomainFile, read_pddl
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.vocabulary import slug
from toyblocks.world.clock import DEFAULT_FPS
from toyblocks.world.glyphs import GlyphFaces


class PddlTask(Entry):
    """Problems from PDDL files."""

    pddl: str = Field(min_length=1)
    """A file, a folder or a pattern such as `goals/**/*.pddl`, relative to the experiment file."""


def _block_names(value: Any) -> Any:
    names = value.replace(",", " ").split() if isinstance(value, str) else value
    return [str(name) if type(name) is int else name for name in names] if isinstance(names, list) else names


class SentenceTask(Entry):
    """One problem from a goal in English."""

    goal: str
    """The goal, such as `the red block is on the green block`."""

    blocks: Annotated[tuple[str, ...], BeforeValidator(_block_names)] = ()
    """The names of all the scene's blocks. By default, those that the goal needs."""


def _find_generators() -> dict[str, type[Generator]]:
    modules = (f"{generators.__name__}.{module.name}" for module in pkgutil.iter_modules(generators.__path__))
    return {
        value.model_fields["generator"].default: value
        for module in map(importlib.import_module, modules)
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Generator) and value.__module__ == module.__name__
    }


GENERATORS = _find_generators()
_SOURCES = ("generator", "pddl", "goal", "failures")


def _one_source(entry: Any) -> Any:
    if isinstance(entry, Entry | FailuresTask):
        return entry
    keys = [str(key) for key in entry] if isinstance(entry, dict) else []
    if sum(key in _SOURCES for key in keys) != 1:
        hints = (f"'{key[:60]}' is unknown. {suggest(key, _SOURCES)}" for key in keys if key not in _SOURCES)
        hint = next((hint for hint in hints if "Did" in hint), "For example: {generator: stack, problems: 4}")
        raise ValueError(f"a task needs exactly one of the keys generator, pddl, goal and failures. {hint}")
    if "generator" in entry and (name := str(entry["generator"])) not in GENERATORS:
        raise ValueError(f"unknown generator '{name[:60]}'. {suggest(name, GENERATORS)}")
    return entry


def _tag(entry: Any) -> str:
    values = entry if isinstance(entry, dict) else vars(entry)
    return f"<{values.get('generator') or next(key for key in _SOURCES if key in values)}>"


if TYPE_CHECKING:
    type TaskSettings = Generator | PddlTask | SentenceTask | FailuresTask
else:
    _MEMBERS = {**GENERATORS, "pddl": PddlTask, "goal": SentenceTask, "failures": FailuresTask}
    _UNION = reduce(or_, (Annotated[member, Tag(f"<{name}>")] for name, member in _MEMBERS.items()))
    #: One entry of `tasks`.
    TaskSettings = Annotated[_UNION, Discriminator(_tag), BeforeValidator(_one_source)]


def _in_counting_order(path: Path) -> tuple[list[str | int], str]:
    """So that instance-2 comes before instance-10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", str(path)))], str(path)


def _files(pattern: str, folder: Path) -> list[Path]:
    """The files that a folder or a pattern stands for; none for the name of one file."""
    path = folder / pattern
    if path.is_dir():
        found = [one for one in path.iterdir() if one.suffix.lower() == ".pddl" and not one.name.startswith(".")]
    elif path.exists() or not re.search(r"[*?[]", pattern):
        return []
    else:
        found = [folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True)]  # noqa: PTH207
    if not (files := sorted(filter(Path.is_file, found), key=_in_counting_order)):
        raise InputError(f"no PDDL file matches '{pattern}' in {folder}.")
    return files


def _read_files(task: PddlTask, folder: Path) -> Iterator[tuple[Problem, Path]]:
    pattern = re.sub(r"^~(?=/)", lambda _: str(Path.home()), task.pddl.replace("\\", "/"))
    try:
        matches = _files(pattern, folder)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {pattern[:200]!r}: {getattr(error, 'strerror', error)}.") from None
    domains = 0
    for path in matches or [folder / pattern]:
        try:
            yield read_pddl(path, task.split), path
        except DomainFile:
            if (domains := domains + 1) >= len(matches):
                raise


def _unused(name: str, taken: Container[str], detail: str = "") -> str:
    """`name`; if that is taken, with `detail` added, and then with a number."""
    longer = f"{name}_{detail}" if detail and detail != name else name
    if free := next((one for one in (name, longer) if one not in taken), None):
        return free
    return next(f"{longer}_{number}" for number in count(2) if f"{longer}_{number}" not in taken)


def _problems(task: TaskSettings, seed: int, folder: Path, identities: set[str]) -> Iterator[tuple[Problem, str]]:
    """The entry's problems, each with what tells it from another of the same name."""
    if isinstance(task, Generator):
        identities.add(identity := _unused(task.identity, identities))
        yield from ((problem, "") for problem in task.generate(seed, identity, folder))
        return
    if isinstance(task, FailuresTask):
        yield from ((problem, "") for problem in read_failures(task, folder))
        return
    if isinstance(task, PddlTask):
        found = [(problem, slug(path.stem)) for problem, path in _read_files(task, folder)]
    else:
        problem = problem_from_sentence(task.goal, task.blocks, task.split)
        found = [(problem, slug(" ".join(block.name for block in problem.blocks)))]
    suffix = "" if task.split == "train" else f"_{task.split}"
    yield from ((replace(one, name=one.name + suffix, clutter=task.clutter), detail) for one, detail in found)


def expand(
    tasks: Sequence[TaskSettings],
    *,
    seed: int,
    folder: Path,
    physics: PhysicsSettings,
    robot: Robot | None = None,
    fps: int = DEFAULT_FPS,
    glyph_faces: GlyphFaces = "one",
) -> list[Problem]:
    """Every entry's problems in order, checked against `physics`. Names are unique and safe in paths.

    A name changes with the entries around it only if an earlier entry takes the same one.
    """
    problems: dict[str, Problem] = {}
    identities: set[str] = set()
    for number, task in enumerate(tasks):
        try:
            for problem, detail in _problems(task, seed, folder, identities):
                problem = replace(problem, robot=robot or problem.robot, fps=fps, glyph_faces=glyph_faces)
                if not problem.start:
                    check_problem(problem, physics)
                name = _unused(problem.name, problems, detail)
                problems[name] = replace(problem, name=name)
        except InputError as error:
            raise InputError(f"tasks[{number}]: {error}") from None
    return list(problems.values())
