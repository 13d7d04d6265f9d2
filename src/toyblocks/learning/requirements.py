"""Generation is installed without torch, so whatever needs it asks here first."""

from importlib.util import find_spec

from toyblocks.errors import InputError


def require_torch(purpose: str) -> None:
    for name in ("torch", "safetensors"):
        if find_spec(name) is None:
            raise InputError(
                f"{purpose} needs {name}, which is not installed. In a checkout put `./run --all` before the command;"
                " elsewhere install toyblocks[train]."
            )
