"""What a Python file does and what it imports, read from its source without running it."""

import ast
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from toyblocks.storage.digests import digest, file_digest, remembered

#: A module that calls one of these imports all the modules of a package.
LISTING_FUNCTIONS = {"iter_modules", "modules_in", "subclasses_in"}


@dataclass(frozen=True)
class Outline:
    code: str  # a hash that ignores comments, docstrings and layout
    imports: list[str]  # dotted names, each of which may be a module
    mentions: list[str]  # strings that could name a module or a distribution
    lists_modules: bool


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _imported(node: ast.Import | ast.ImportFrom, package: str) -> set[str]:
    if isinstance(node, ast.Import):
        return {alias.name for alias in node.names}
    parts = [package.rsplit(".", node.level - 1)[0]] if node.level else []
    if node.module:
        parts.append(node.module)
    module = ".".join(parts)
    return {module, *(f"{module}.{alias.name}" for alias in node.names)}


def _read(source: str | bytes, package: str) -> Outline:
    tree = ast.parse(source)
    imports: set[str] = set()
    mentions: set[str] = set()
    called: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_docstring(statement)]
        if isinstance(node, ast.Import | ast.ImportFrom):
            imports |= _imported(node, package)
        elif isinstance(node, ast.Call):
            called.add(ast.unparse(node.func).rpartition(".")[2])
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            name = node.value.replace("-", "_")
            if name.replace(".", "_").isidentifier():
                mentions.add(name)
    return Outline(digest(ast.dump(tree)), sorted(imports), sorted(mentions), bool(called & LISTING_FUNCTIONS))


@cache
def _method() -> str:
    """Changes when the same source might give another outline."""
    return digest(sys.version_info[:2], file_digest(Path(__file__)))


def outline(source: str | bytes, package: str = "") -> Outline:
    """The outline of a module of `package`. Source that is no Python counts by its text, and imports nothing."""
    text = source.decode("latin-1") if isinstance(source, bytes) else source
    key = digest(text, package, _method())
    try:
        return Outline(**remembered(key, lambda: vars(_read(source, package))))
    except (SyntaxError, ValueError):
        return Outline(key, [], [], lists_modules=False)
