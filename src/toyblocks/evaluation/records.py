"""An episode's file: its result, its failed states and its trajectory. Everything else in a run is made from these."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks.errors import ToyBlocksError
from toyblocks.evaluation.metrics import Result
from toyblocks.evaluation.trial import Trial
from toyblocks.files import atomic_file
from toyblocks.sim.simulator import scene_qpos
from toyblocks.tasks.failures import FailedState

FORMAT_VERSION = 1


def record_name(index: int) -> str:
    return f"{index:06}.npz"


def write_record(path: Path, trial: Trial, result: Result, failures: list[FailedState]) -> None:
    """Row t of `qpos` is the state in which row t of `actions` is sent; there is one more, the last state."""
    header = {"format_version": FORMAT_VERSION, "result": asdict(result), "failures": [x.to_json() for x in failures]}
    trace = trial.trace
    with atomic_file(path) as partial, partial.open("wb") as file:
        np.savez_compressed(
            file,
            header=np.frombuffer(json.dumps(header).encode(), dtype=np.uint8),
            qpos=np.vstack([scene_qpos(trial.case.scene), trace.qpos], dtype=np.float32),
            actions=trace.actions,
        )


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            yield archive
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
        raise ToyBlocksError(f"{path} is cut short or damaged ({error}). Delete it and run again.") from error


def read_record(path: Path) -> tuple[Result, list[dict[str, Any]]]:
    """The result, and the failed states as JSON values."""
    with _opened(path) as archive:
        header = json.loads(archive["header"].tobytes())
        if header["format_version"] > FORMAT_VERSION:
            raise ToyBlocksError(f"{path} was written by a newer ToyBlocks: upgrade to read it.")
        return Result(**header["result"]), header["failures"]


def read_states(path: Path) -> np.ndarray:
    """(T + 1, 9 + 7 N) joints, fingers and block poses."""
    with _opened(path) as archive:
        return archive["qpos"]
