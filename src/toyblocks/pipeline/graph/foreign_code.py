"""The code of users and of other packages that an experiment runs: plug-ins, and all that they import."""

import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from toyblocks import plugins
from toyblocks.pipeline.graph.code import library_version
from toyblocks.pipeline.graph.outlines import outline
from toyblocks.storage.digests import digest, file_digest

_distributions = cache(metadata.packages_distributions)  # it reads every package's list of files


def _package(name: str) -> str:
    """The top-level package of a module, or of a `module:object`."""
    return re.split(r"[.:]", name)[0]


def _is_library(package: str) -> bool:
    """Whether it is an installed copy, which changes only with its version."""
    spec = find_spec(package)
    places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
    return any("site-packages" in Path(place).parts for place in places)


def _versions(package: str) -> list[str]:
    if version := library_version(package):
        return [version]
    return [library_version(name) for name in sorted(_distributions().get(package, ()))]


def foreign_code(references: Iterable[str] = (), imports: Iterable[str] = ()) -> str:
    """A hash of the packages that hold these plug-ins, of these modules, and of all that they import. '' if none.

    A plug-in's package and the user's own modules count by every file, and libraries by their versions.
    """
    plugin_packages = set(map(_package, references))
    waiting = [*plugin_packages, *map(_package, imports)]
    seen = {"", "__main__", "toyblocks", *sys.stdlib_module_names}
    found: dict[str, Any] = {}
    while waiting:
        package = waiting.pop()
        if package in seen:
            continue
        seen.add(package)
        if find_spec(package) is None:
            continue
        if package not in plugin_packages and _is_library(package):
            found[package] = _versions(package)
            continue
        for name, path in plugins.source_files(package).items():
            if path.suffix == ".py":
                module = outline(path.read_bytes(), package)
                found[name] = module.code
                waiting += map(_package, module.imports)
            else:
                found[name] = file_digest(path)
    return digest(found) if found else ""


def policy_code(policy: str) -> str:
    """`foreign_code` for a policy that is a Python object. A file's policy can import the modules beside it."""
    if plugins.is_reference(policy) and ".py:" not in policy:
        return foreign_code(imports=[policy])
    file = Path(policy.rpartition(":")[0])
    if file.suffix != ".py" or not file.is_file():
        return ""
    sys.path.insert(0, str(file.parent))
    try:
        return foreign_code(imports=outline(file.read_bytes()).imports)
    finally:
        sys.path.remove(str(file.parent))


@cache
def _imports_of(source: str) -> tuple[str, ...]:
    return tuple(outline(source).imports)


def strategy_names(director: dict[str, Any] | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The arguments of `foreign_code` for a problem's search strategy. A strategy file's text is in the problem."""
    if not director:
        return (), ()
    if source := director.get("source"):
        return (), _imports_of(source)
    name = director.get("name", "")
    return ((name,) if plugins.is_reference(name) else ()), ()
