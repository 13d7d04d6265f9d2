"""Every generator by name: ours, and those of other packages."""

from typing import Any

from toyblocks.plugins import Registry, subclasses_in
from toyblocks.tasks.entries import Generator


def _built_in() -> dict[str, type[Generator]]:
    defined = subclasses_in("toyblocks.tasks.generators", Generator)  # type: ignore[type-abstract]
    return {kind.model_fields["generator"].default: kind for kind in defined if not kind.__abstractmethods__}


def _adopt(value: Any) -> type[Generator]:
    if not (isinstance(value, type) and issubclass(value, Generator)):
        raise TypeError("it should be a subclass of toyblocks.Generator.")
    if value.__abstractmethods__:
        raise TypeError(f"it doesn't define {', '.join(sorted(value.__abstractmethods__))}.")
    return value


GENERATORS: Registry[type[Generator]] = Registry("generator", _built_in, _adopt)
