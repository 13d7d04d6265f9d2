"""Finding generators, strategies, skills, facts, robots and materials: ours, and those of other packages.

Another package offers one through an entry point, or the user names it as `module:object`. See docs/plugins.md.
"""

import importlib
import pkgutil
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from toyblocks.errors import InputError, suggest

#: The group of entry points for each kind of plug-in.
GROUPS = {
    "generator": "toyblocks.generators",
    "strategy": "toyblocks.strategies",
    "skill": "toyblocks.skills",
    "fact": "toyblocks.facts",
    "robot": "toyblocks.robots",
    "material": "toyblocks.materials",
}

_REFERENCE = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*:[^\W\d]\w*(\.[^\W\d]\w*)*")

#: What `activate` has loaded, by reference.
_activated: dict[str, Any] = {}


class PluginError(InputError):
    """A plug-in is missing or broken. The message names it."""


def is_reference(text: str) -> bool:
    """Whether `text` has the form `module:object`."""
    return _REFERENCE.fullmatch(text) is not None


def load(reference: str, kind: str = "") -> Any:
    """The object that `module:object` names."""
    title = f"the {kind} plug-in '{reference}'" if kind else f"the plug-in '{reference}'"
    if not is_reference(reference):
        raise PluginError(f"{title} should have the form module:object, such as my_package.tasks:Row.")
    try:
        return pkgutil.resolve_name(reference)
    except ModuleNotFoundError as error:
        raise PluginError(f"{title} needs the module '{error.name}', which is not installed.") from error
    except (Exception, SystemExit) as error:  # importing runs the plug-in's own code
        raise PluginError(f"{title} can't be loaded: {type(error).__name__}: {error}") from error


def activate(references: Iterable[str]) -> None:
    """Load facts and skills that have no entry point, so that this process knows them by their own names."""
    for reference in references:
        _activated[reference] = load(reference)


def activated() -> tuple[str, ...]:
    """The references that `activate` has been given."""
    return tuple(_activated)


@cache
def _entry_points() -> metadata.EntryPoints:
    return metadata.entry_points()


def installed(kind: str) -> dict[str, str]:
    """The `module:object` of each plug-in of this kind that installed packages offer, by name. None is imported."""
    references: dict[str, str] = {}
    for entry in sorted(_entry_points().select(group=GROUPS[kind]), key=lambda entry: entry.name):
        reference = references.setdefault(entry.name, entry.value)
        if reference != entry.value:
            raise PluginError(f"the plug-ins '{reference}' and '{entry.value}' are both the {kind} '{entry.name}'.")
    return references


def source_files(reference: str) -> dict[str, Path]:
    """Every file of the top-level package that holds a plug-in, by its path from there. Nothing is imported."""
    package = re.split(r"[.:]", reference)[0]
    spec = find_spec(package)
    if spec is None:
        raise PluginError(f"the plug-in '{reference}' needs the module '{package}', which is not installed.")
    if not spec.submodule_search_locations:
        return {package: Path(spec.origin)} if spec.has_location and spec.origin else {}
    files = {}
    for folder in map(Path, spec.submodule_search_locations):
        for path in sorted(folder.rglob("*")):
            inside = path.relative_to(folder)
            is_derived = any(part == "__pycache__" or part.startswith(".") for part in inside.parts)
            if path.is_file() and not is_derived:
                files[f"{package}/{inside.as_posix()}"] = path
    return files


def modules_in(package: str) -> Iterator[ModuleType]:
    """The modules of one of our packages in alphabetical order, but for those whose names begin with `_`."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        if not module.name.startswith("_"):
            yield importlib.import_module(f"{package}.{module.name}")


def subclasses_in[Base](package: str, base: type[Base]) -> Iterator[type[Base]]:
    """The subclasses of `base` that the modules of one of our packages define."""
    for module in modules_in(package):
        for value in vars(module).values():
            is_defined_here = isinstance(value, type) and value.__module__ == module.__name__
            if is_defined_here and issubclass(value, base) and value is not base:
                yield value


class Registry[Member](Mapping[str, Member]):
    """Everything of one kind by name: ours first, then the plug-ins, each imported when it is first asked for.

    `registry["module:object"]` works too. An unknown name raises `InputError`, with the nearest choice.

    Args:
        kind: A key of GROUPS.
        built_in: Gives our own members. It is called once, when they are first needed.
        adopt: Makes a member of a plug-in's object, or raises TypeError or ValueError to say what is wrong with it.
        base: The class whose subclasses `activate` adds, under their attribute `name`.
    """

    def __init__(
        self,
        kind: str,
        built_in: Callable[[], Mapping[str, Member]],
        adopt: Callable[[Any], Member],
        base: type | None = None,
    ) -> None:
        self.kind = kind
        self._find_built_in = built_in
        self._adopt = adopt
        self._base = base
        self._adopted: dict[str, Member] = {}
        self._references_by_activated: dict[tuple[str, ...], dict[str, str]] = {}

    @cached_property
    def built_in(self) -> Mapping[str, Member]:
        return self._find_built_in()

    @property
    def references(self) -> Mapping[str, str]:
        """The `module:object` of each plug-in that is known by a name."""
        key = activated()
        if key not in self._references_by_activated:
            self._references_by_activated[key] = self._find_references()
        return self._references_by_activated[key]

    def _find_references(self) -> dict[str, str]:
        references = installed(self.kind)
        for reference, value in _activated.items():
            if self._base and isinstance(value, type) and issubclass(value, self._base):
                name = getattr(value, "name", reference)
                earlier = references.setdefault(name, reference)
                if load(earlier, self.kind) is not value:
                    raise PluginError(f"the plug-ins '{earlier}' and '{reference}' are both the {self.kind} '{name}'.")
        for name in references.keys() & self.built_in.keys():
            raise PluginError(f"the plug-in '{references[name]}' can't be called '{name}', like a {self.kind} of ours.")
        return dict(sorted(references.items()))

    def _member(self, reference: str) -> Member:
        if reference not in self._adopted:
            value = load(reference, self.kind)
            try:
                self._adopted[reference] = self._adopt(value)
            except (TypeError, ValueError) as error:
                raise PluginError(f"the {self.kind} plug-in '{reference}' can't be used: {error}") from error
        return self._adopted[reference]

    def __getitem__(self, name: str) -> Member:
        if name in self.built_in:
            return self.built_in[name]
        if ":" in name:
            return self._member(name)
        if name not in self.references:
            raise InputError(f"unknown {self.kind} '{name[:60]}'. {suggest(name, self)}")
        member = self._member(self.references[name])
        own_name = getattr(member, "name", name) if self._base else name
        if own_name != name:
            reference = self.references[name]
            raise PluginError(f"the plug-in '{reference}' is called '{own_name}', but its entry point '{name}'.")
        return member

    def get(self, name: str, default: Any = None) -> Any:
        if name not in self:
            return default
        return self[name]

    def __contains__(self, name: object) -> bool:
        return name in self.built_in or name in self.references

    def __iter__(self) -> Iterator[str]:
        yield from self.built_in
        yield from self.references

    def __len__(self) -> int:
        return len(self.built_in) + len(self.references)
