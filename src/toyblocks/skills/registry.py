"""The skills, found by listing this package."""

import importlib
import pkgutil
from functools import cache

import toyblocks.skills
from toyblocks.skills.base import Skill


@cache
def skills() -> dict[str, Skill]:
    """Every skill, by name."""
    for module in pkgutil.iter_modules(toyblocks.skills.__path__):
        importlib.import_module(f"{toyblocks.skills.__name__}.{module.name}")
    return {kind.name: kind() for kind in Skill.__subclasses__()}  # type: ignore[abstract]
