"""A run's metrics as TensorBoard scalars."""

from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from toyblocks.errors import InputError


def require_writer(folder: Path) -> None:
    """Refuse before the run what would fail after it."""
    if not find_spec("tensorboardX"):
        raise InputError("--tensorboard needs tensorboardX: use `./run --all`, or install toyblocks[tensorboard].")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--tensorboard {folder}: {error.strerror}.") from error


def _scalars(values: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, float]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _scalars(value, f"{prefix}/{key}")
        elif key == "interval":
            low, high = value
            yield f"{prefix}/interval_low", low
            yield f"{prefix}/interval_high", high
        elif isinstance(value, float):
            yield f"{prefix}/{key}", value


def log_metrics(metrics: Mapping[str, Any], folder: Path, step: int) -> None:
    """Add each suite's figures to the log in `folder`, as `eval/<suite>/<figure>`."""
    from tensorboardX import SummaryWriter

    # An absolute path is never taken for the address of a bucket.
    with SummaryWriter(str(folder.absolute())) as writer:
        for tag, value in _scalars(metrics["suites"], "eval"):
            writer.add_scalar(tag, value, step)
