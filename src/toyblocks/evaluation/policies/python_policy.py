"""A model that is a Python object: `module:object`, or `file.py:object`."""

import importlib
import importlib.util
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from toyblocks.errors import InputError, suggest
from toyblocks.evaluation.policies.model_inputs import Observation
from toyblocks.evaluation.policies.models import Model, PolicyError, Traits


def _described(error: Exception) -> str:
    """The error, and the last place on its way that is no part of an installed library."""
    text = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError):  # it names its own place
        return text
    _, *called_frames = traceback.extract_tb(error.__traceback__)
    for frame in reversed(called_frames):
        if "site-packages" not in frame.filename and "<frozen" not in frame.filename:
            return f"{text} ({frame.filename}, line {frame.lineno})"
    return text


def _look_in(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _import(name: str) -> ModuleType:
    """A module or a `.py` file. As for a script, imports also look in the current folder, or beside the file."""
    if not name.endswith(".py"):
        _look_in(Path.cwd())
        importlib.invalidate_caches()
        return importlib.import_module(name)
    path = Path(name).expanduser().absolute()
    _look_in(path.parent)
    spec = importlib.util.spec_from_file_location(f"toyblocks_policy_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        raise FileNotFoundError(f"there is no file {path}")
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    spec.loader.exec_module(module)
    return module


def load_object(text: str) -> Any:
    module, _, names = text.rpartition(":")
    try:
        found: Any = _import(module)
    except Exception as error:
        raise InputError(f"Could not import '{module}': {_described(error)}.") from error
    for name in names.split("."):
        if not hasattr(found, name):
            public = [one for one in dir(found) if not one.startswith("_")]
            raise InputError(f"'{module}' has no '{name}'. {suggest(name, public)}")
        found = getattr(found, name)
    return found


class PythonModel(Model):
    """A function, or an object with `infer` or `__call__`, or a class of such objects that takes no arguments."""

    def __init__(self, policy: Any, name: str) -> None:
        self.name = f"The policy {name}"
        self._policy = self._guarded(policy) if isinstance(policy, type) else policy
        self._infer: Any = getattr(self._policy, "infer", self._policy)
        if not callable(self._infer):
            raise InputError(f"{name} is no policy: it needs a method infer(observation), or to be a function.")
        self.declare({key: getattr(self._policy, key) for key in Traits.model_fields if hasattr(self._policy, key)})

    def _guarded(self, function: Callable, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            raise PolicyError(f"{self.name} raised {_described(error)}.") from error

    def infer(self, observation: Observation) -> Any:
        return self._guarded(self._infer, observation)

    def reset(self) -> None:
        if reset := getattr(self._policy, "reset", None):
            self._guarded(reset)
