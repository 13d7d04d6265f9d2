"""Looks: how a scene is lit, dressed and filmed."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toyblocks.render.look.schema import Look, load_look

__all__ = ["Look", "load_look"]


def __getattr__(name: str) -> Any:
    """The schema is imported when first used, so that the package's other modules can be imported without it."""
    if name not in __all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(importlib.import_module("toyblocks.render.look.schema"), name)
