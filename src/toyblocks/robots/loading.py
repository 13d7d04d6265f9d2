"""Finding a robot by its name or its file, and reading one back from stored data."""

import json
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from pydantic import ValidationError

from toyblocks.errors import InputError, refuse_newer
from toyblocks.plugins import Registry, is_reference, modules_in
from toyblocks.robots.definition import ModelSource, RobotDefinition
from toyblocks.robots.links import package_folder
from toyblocks.robots.robot import Robot, adapter
from toyblocks.storage.digests import digest, file_digest, file_stamp, remembered

DEFAULT_ROBOT = "panda"
ROBOT_FILE_SUFFIXES = (".yaml", ".yml")
MODEL_SUFFIXES = (".urdf", ".xml", ".mjcf")


@cache
def _built_in_modules() -> dict[str, Any]:
    """Each file in `arms/` has a ROBOT, and in EARLIER how each of its earlier revisions differed."""
    return {module.ROBOT.name: module for module in modules_in("toyblocks.robots.arms")}


def _built_in() -> dict[str, RobotDefinition]:
    return {name: module.ROBOT for name, module in _built_in_modules().items()}


def read_robot_file(path: Path) -> RobotDefinition:
    from toyblocks.config.reading import read_yaml

    definition = read_yaml(path, RobotDefinition)
    if definition.name in ROBOTS.built_in:
        raise InputError(f"{path}: name: '{definition.name}' is a robot of ours. Give yours another name.")
    return definition


def _adopt(value: Any) -> RobotDefinition:
    if isinstance(value, RobotDefinition):
        return value
    if isinstance(value, str | os.PathLike):
        return read_robot_file(Path(value))
    raise TypeError("expected a RobotDefinition, or the path of a robot file")


#: Every robot that has a name: ours, and those of plug-ins.
ROBOTS = Registry("robot", _built_in, _adopt)

_named: dict[str, Robot] = {}


def load_robot(name_or_file: "str | os.PathLike[str] | Robot" = DEFAULT_ROBOT, folder: Path = Path()) -> Robot:
    """A robot by its name, by `module:object`, or from a robot file, which may be relative to `folder`."""
    if isinstance(name_or_file, Robot):
        return name_or_file
    text = os.fspath(name_or_file)
    if text in _named:
        return _named[text]
    path = folder / Path(text).expanduser()
    suffix = "" if is_reference(text) else path.suffix.lower()
    if suffix in MODEL_SUFFIXES:
        raise InputError(f"{path}: this is a model. Name it as `arm.model` in a robot file: see docs/robots.md.")
    if suffix in ROBOT_FILE_SUFFIXES:
        return _measured(read_robot_file(path), str(path))
    robot = _measured(ROBOTS[text], f"the robot '{text}'")
    if text in ROBOTS.built_in:
        robot = robot.as_revision(len(_built_in_modules()[text].EARLIER) + 1)
    _named[text] = robot
    return robot


def robot_from_json(value: Any) -> Robot:
    """The robot whose `to_json` gave `value`. Format 1 stored none, and None gives its robot."""
    if value is None:
        return _revision(DEFAULT_ROBOT, 1)
    match value:
        case {"description": dict(description)}:
            return _described(json.dumps(description))
        case {"name": str(name), "revision": int(revision)} if revision > 0:
            return _revision(name, revision)
    raise InputError("the stored robot is damaged: it has neither a revision nor a description.")


@cache
def _revision(name: str, revision: int) -> Robot:
    if name not in ROBOTS.built_in:
        raise InputError(f"the stored robot '{name[:60]}' is unknown: it may be from a newer ToyBlocks.")
    robot = load_robot(name)
    refuse_newer(f"the robot '{name}'", revision, robot.revision)
    if revision == robot.revision:
        return robot
    changes = _built_in_modules()[name].EARLIER[revision]
    parts = {part: replace(getattr(robot, part), **values) for part, values in changes.items()}
    return replace(robot, **parts).as_revision(revision)


@cache
def _described(description: str) -> Robot:
    try:
        return adapter().validate_python(json.loads(description))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"the stored robot is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from error


@cache
def _code_digest() -> str:
    """A hash of the code that measures a robot."""
    here = Path(__file__).parent
    sources = sorted([*here.glob("*.py"), *here.glob("measuring/*.py")])
    return digest([source.read_text() for source in sources])


def _model_files(model: Path) -> list[Path]:
    """A model, and those that it includes or attaches. MuJoCo looks beside the model and beside the including file."""
    files = [model]
    for file in files:  # it grows on the way
        try:
            root = ElementTree.parse(file).getroot()
        except (OSError, ValueError, ElementTree.ParseError):  # measuring says what is wrong with it
            continue
        for part in (*root.iter("include"), *root.iter("model")):
            for folder in (model.parent, file.parent):
                path = (folder / part.get("file", "")).resolve()
                if path.is_file() and path not in files:
                    files.append(path)
    return files


def _model_stamps(source: ModelSource) -> list[str]:
    """What changes with a model, or with any that it includes."""
    if not source.model:
        return []
    path = package_folder(source.package) / source.model if source.package else Path(source.model)
    return [file_stamp(file) for file in _model_files(path) if file.is_file()]


def _mesh_digests(files: Iterable[str]) -> dict[str, str]:
    """The digest of each file, or '' for one that is gone."""
    return {file: file_digest(Path(file)) if Path(file).is_file() else "" for file in files}


def _measured(definition: RobotDefinition, title: str) -> Robot:
    """Measuring takes seconds, and every job needs the robot, so the result is kept in the cache folder."""

    def measure() -> dict[str, Any]:
        from toyblocks.robots.measuring.assembly import assemble

        try:
            robot, meshes = assemble(definition)
        except InputError as error:
            raise InputError(f"{title}: {error}") from error
        return {"description": robot.description, "meshes": _mesh_digests(map(str, meshes))}

    stamps = [_model_stamps(definition.arm), _model_stamps(definition.gripper)]
    key = digest("robot", definition.model_dump(), stamps, _code_digest())
    measured = remembered(key, measure)
    # Which meshes a model names is known only once it has been read.
    present = _mesh_digests(measured["meshes"])
    if present != measured["meshes"]:
        measured = remembered(digest(key, present), measure)
    return _described(json.dumps(measured["description"]))
