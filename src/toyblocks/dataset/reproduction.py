"""The experiment that builds a dataset again from nothing but the dataset."""

import json
from copy import deepcopy
from pathlib import Path
from typing import Any

from toyblocks import plugins
from toyblocks.dataset import layout
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.errors import InputError
from toyblocks.render.look.sources import HDRI_SOURCE, TABLE_SOURCE

#: Generators and robots are not needed: the problems are stored, and each describes its robot.
_NEEDED_PLUGINS = ("fact", "skill", "strategy", "material")
#: Where a look names files, and the endings that tell a file from a built-in name.
_FILE_KEYS = (("environment", "source", HDRI_SOURCE.suffixes), ("table", "material", TABLE_SOURCE.suffixes))
_MOST_NAMED = 10


class _UsersFiles:
    """Finds the files that a dataset knows only by name."""

    def __init__(self, folder: Path | None) -> None:
        if folder is not None and not folder.is_dir():
            raise InputError(f"--files {folder} is not a folder.")
        self._paths: dict[str, list[Path]] = {}
        for path in sorted(folder.absolute().rglob("*")) if folder else ():
            self._paths.setdefault(path.name, []).append(path)
        self.missing: set[str] = set()

    def _path(self, name: str) -> str:
        if name not in self._paths:
            self.missing.add(name)
            return name
        first, *others = self._paths[name]
        if others:
            raise InputError(f"--files holds two files named {name}, {first} and {others[0]}. Name a narrower folder.")
        return str(first)

    def located(self, value: Any, suffixes: tuple[str, ...]) -> Any:
        """A look's value, with each file's name replaced by its path."""
        if isinstance(value, dict):
            return {key: self.located(item, suffixes) for key, item in value.items()}
        if isinstance(value, list):
            return [self.located(item, suffixes) for item in value]
        is_file = isinstance(value, str) and value.lower().endswith(suffixes) and not plugins.is_reference(value)
        return self._path(value) if is_file else value


def _locate_files(dataset: Dataset, config: dict[str, Any], folder: Path | None) -> None:
    files = _UsersFiles(folder)
    for render_pass in config["render"]["passes"]:
        look = render_pass["look"]
        for section, key, suffixes in _FILE_KEYS:
            look[section][key] = files.located(look[section][key], suffixes)
    if files.missing:
        names = sorted(files.missing)
        listed = ", ".join(names[:_MOST_NAMED])
        if len(names) > _MOST_NAMED:
            listed += f" and {len(names) - _MOST_NAMED} more"
        advice = f"They are not under {folder}." if folder else "Name the folder that has them with --files."
        raise InputError(f"{dataset.root} was filmed with files that it does not hold: {listed}. {advice}")


def _refuse_stored_code(dataset: Dataset) -> None:
    for problem in dataset.problems:
        director = json.loads(problem.director or "{}")
        if director.get("source"):
            raise InputError(
                f"{dataset.root} was made with a search strategy from {director['file']}, and reproducing it would run"
                f" that code. Read it in {layout.PROBLEMS}, and give --trust-code."
            )


def experiment_of(dataset: Dataset, files: Path | None = None, trust_code: bool = False) -> dict[str, Any]:
    """The values of an experiment file. Raises InputError, naming whatever else it needs and can't find.

    Args:
        files: A folder under which the user's HDRIs and table pictures lie.
        trust_code: Whether a search strategy whose source the dataset holds may be run.
    """
    if not dataset.is_annotated:
        raise InputError(f"{dataset.root} is only merged, and does not say what made it. Name the finished dataset.")
    dataset.load_plugins(_NEEDED_PLUGINS)
    if not trust_code:
        _refuse_stored_code(dataset)
    with layout.blaming(dataset.root / layout.PROVENANCE):
        config = deepcopy(dataset.provenance["config"])
        _locate_files(dataset, config, files)
    config["tasks"] = [{"dataset": str(dataset.root.absolute()), "simulate": True}]
    config.pop("robot", None)  # it follows from the problems, even where it was a file
    config["plugins"] = sorted(
        {plugin["reference"] for plugin in dataset.plugins if plugin["kind"] in ("fact", "skill")}
    )
    return config
