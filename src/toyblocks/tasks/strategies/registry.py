"""Finding a strategy: one of ours, a plug-in, or one in a file whose text the problem carries."""

import ast
import importlib.abc
import importlib.util
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from toyblocks.config.reading import read_source
from toyblocks.errors import InputError, suggest
from toyblocks.plugins import Registry
from toyblocks.tasks.strategies.memory import find_copies, find_letter

#: A function from the first `View` to `Turns`, or a class whose instances give a `Turn` for each `View`.
type Strategy = Callable[..., Any]


def _adopt(value: Any) -> Strategy:
    if not callable(value):
        raise TypeError(f"expected a function that yields turns, or a class, not {type(value).__name__}")
    return value


STRATEGIES: Registry[Strategy] = Registry(
    "strategy", lambda: {"find_letter": find_letter, "find_copies": find_copies}, _adopt
)


def source_defining(path: Path, name: str) -> str:
    """The file's text, once it is known to be Python that defines `name`. None of it is run here."""
    source = read_source(path)
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{path}, line {getattr(error, 'lineno', 1)}: {getattr(error, 'msg', error)}.") from None
    defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    if name not in defined:
        hint = suggest(name, defined) if defined else ""
        raise InputError(f"{path} defines no function or class '{name}'. {hint}".strip())
    return source


class _TextLoader(importlib.abc.SourceLoader):
    """Imports a user's file from a copy of its text."""

    def __init__(self, file: str, source: str) -> None:
        self._file = file
        self._source = source

    def get_filename(self, name: str) -> str:
        return self._file

    def get_data(self, path: str) -> bytes:
        return self._source.encode()


@cache
def strategy_in_source(file: str, source: str, name: str) -> Strategy:
    """Run the text `source` as a module, and take `name` from it. Tracebacks call the module `file`."""
    loader = _TextLoader(file, source)
    spec = importlib.util.spec_from_loader(f"toyblocks_strategy_{file.removesuffix('.py')}", loader)
    module = importlib.util.module_from_spec(spec)  # type: ignore[arg-type]
    sys.modules[module.__name__] = module  # dataclasses look their module up
    loader.exec_module(module)
    return getattr(module, name)
