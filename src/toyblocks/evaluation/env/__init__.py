"""The Gymnasium environments."""

from typing import Any


def __getattr__(name: str) -> Any:
    """The environments are imported only when asked for, since their imports lead back to this package."""
    if name not in ("BlocksEnv", "BlocksVectorEnv"):
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    from toyblocks.evaluation.env import environments

    return getattr(environments, name)
