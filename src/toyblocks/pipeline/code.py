"""Which code a stage depends on, found by following imports in the source without running any of it."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from toyblocks.pipeline.layout import OUTPUTS
from toyblocks.storage.digests import digest, file_digest, remembered

PACKAGE = Path(__file__).parents[1]
STAGES = "toyblocks.pipeline.stages"
#: Says where outputs lie and not what they hold, so adding a stage to it reruns nothing.
LAYOUT = "toyblocks.pipeline.layout"

#: The libraries whose version shapes a stage's output, if the stage imports (or, for assets, names) the key.
LIBRARIES = {
    "av": "av",
    "example_robot_data": "example-robot-data",
    "mujoco": "mujoco",
    "mujoco_warp": "mujoco-warp",
    "numpy": "numpy",
    "PIL": "pillow",
    "pyperplan": "pyperplan",
    "viser": "viser",
    "warp": "warp-lang",
}


def _parent(module: str) -> str:
    return module.rpartition(".")[0]


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _outline(tree: ast.AST, package: str) -> tuple[str, list[str]]:
    """A hash of the code that ignores comments, docstrings and layout, and the dotted names that it may import."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_docstring(statement)]
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            parents = [package.rsplit(".", node.level - 1)[0]] if node.level else []
            module = ".".join([*parents, *filter(None, [node.module])])
            names |= {module, *(f"{module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            name = node.value.replace("-", "_")
            if name in LIBRARIES or name.startswith("toyblocks."):
                names.add(name)
    return digest(ast.dump(tree)), sorted(names)


def _data_files(folder: Path) -> Iterator[Path]:
    """What a package holds besides modules and other packages: a PDDL domain, a look, templates."""
    for entry in folder.iterdir():
        if entry.name.startswith((".", "__")) or entry.name.endswith((".py", ".md", "~")):
            continue
        if entry.is_file():
            yield entry
        elif not (entry / "__init__.py").exists():
            yield from _data_files(entry)


@cache
def _version(name: str) -> str:
    return metadata.version(LIBRARIES[name])


class Source:
    """The source of the package in `root`, each file as it is when first asked about."""

    def __init__(self, root: Path = PACKAGE) -> None:
        self._root = root
        self._paths = {
            ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__"): path
            for path in root.rglob("*.py")
        }
        self._method = digest(sys.version_info[:2], file_digest(Path(__file__)))
        self._outlined = cache(self._outline_module)
        self.dependencies = cache(self._dependencies)

    def _is_package(self, module: str) -> bool:
        return module in self._paths and self._paths[module].name == "__init__.py"

    def _outline_module(self, module: str) -> tuple[str, list[str]]:
        path = self._paths[module]
        text, package = path.read_text(encoding="utf-8"), module if self._is_package(module) else _parent(module)
        code, names = remembered(digest(text, package, self._method), lambda: _outline(ast.parse(text, path), package))
        if "pkgutil" in names:  # it finds modules by listing its own package, or one that it imports
            listed = {package, *filter(self._is_package, names)} - {self._root.name}
            names = [*names, *(name for name in self._paths if _parent(name) in listed)]
        # The start of a name that it completes when it runs, as in f"toyblocks.render.assets.materials.{name}".
        prefixes = tuple(name for name in names if name.endswith("."))
        return code, [*names, *(name for name in self._paths if name.startswith(prefixes))]

    def _outline_stage(self, stage: str) -> tuple[str, list[str]]:
        text = self._paths[STAGES].read_text(encoding="utf-8")

        def outline() -> tuple[str, list[str]]:
            tree = ast.parse(text)
            tree.body = [node for node in tree.body if getattr(node, "name", "") not in OUTPUTS.keys() - {stage}]
            return _outline(tree, _parent(STAGES))

        return remembered(digest(text, stage, list(OUTPUTS), self._method), outline)

    def _dependencies(self, stage: str) -> dict[str, str]:
        """Name to hash or version, for the function `stage` of stages.py and all that it can import."""
        code, names = self._outline_stage(stage)
        return {STAGES: code} | self.imported_by(*names)

    def imported_by(self, *modules: str) -> dict[str, str]:
        """Name to hash or version, for these modules and all that they can import, stages.py aside."""
        found, waiting = dict[str, str](), list(modules)
        while waiting:
            name = waiting.pop()
            if name in self._paths and name not in found and name not in (LAYOUT, STAGES):
                found[name], names = self._outlined(name)
                waiting += [*names, _parent(name)]
            elif (library := name.split(".")[0]) in LIBRARIES:
                found[library] = _version(library)
        # The root holds no data of ours, but in a wheel it holds the workflow.
        packages = [self._paths[name].parent for name in found if self._is_package(name) and name != self._root.name]
        files = [file for package in packages for file in _data_files(package)]
        return found | {file.relative_to(self._root).as_posix(): file_digest(file) for file in files}
