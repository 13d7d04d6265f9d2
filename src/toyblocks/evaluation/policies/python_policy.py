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
from toyblocks.evaluation.policies.models import Model, Observation, PolicyError, Traits


def _described(error: Exception) -> str:
    """The error, and the last place on its way that is no part of an installed library."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if "site-packages" not in frame.filename and "<frozen" not in frame.filename]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own and not isinstance(error, SyntaxError) else ""
    return f"{type(error).__name__}: {error}{place}"


def _module(name: str) -> ModuleType:
    """As for a script, imports also look beside the file, or in the current folder."""
    path = Path(name).expanduser().absolute() if name.endswith(".py") else None
    if (folder := str(path.parent if path else Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    if path is None:
        importlib.invalidate_caches()
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location(f"toyblocks_policy_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        raise FileNotFoundError(f"there is no file {path}")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load_object(text: str) -> Any:
    module, _, names = text.rpartition(":")
    try:
        found: Any = _module(module)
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
