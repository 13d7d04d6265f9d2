"""Keeps imports from earlier releases working, where a module that held public or documented names has moved."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

#: Each old module, and the one that has its names now.
MOVED = {
    "toyblocks.backends": "toyblocks.config.backends",
    "toyblocks.dataset.reader": "toyblocks.dataset.reading.reader",
    "toyblocks.evaluation.expert": "toyblocks.evaluation.oracles.expert",
    "toyblocks.generation": "toyblocks.vecgen.generation",
    "toyblocks.generation.episodes": "toyblocks.vecgen.generation.episodes",
    "toyblocks.play": "toyblocks.vecgen.play",
    "toyblocks.play.sight": "toyblocks.tasks.strategies.view",
    "toyblocks.render.draws": "toyblocks.render.look.draws",
    "toyblocks.tasks.sentences": "toyblocks.tasks.language.sentences",
}


class _OldNames:
    """Imports an old module as a package that holds the names of the new one.

    It is a finder and a loader. Their base classes in importlib.abc are slow to import, which every job would pay for.
    """

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's default will do."""

    def exec_module(self, module: ModuleType) -> None:
        moved = importlib.import_module(MOVED[module.__name__])
        names = {name: value for name, value in vars(moved).items() if not name.startswith("_")}
        vars(module).update(names)


def keep_old_imports() -> None:
    """Make the MOVED modules importable. It comes first, or a folder left over from an upgrade would hide one."""
    sys.meta_path.insert(0, _OldNames())
