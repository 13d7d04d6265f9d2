"""An episode's file: its result, its failed states and its trajectory. Everything else in a run is made from these."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks.errors import refuse_newer
from toyblocks.evaluation.env.trial import Trial
from toyblocks.evaluation.results.metrics import Result
from toyblocks.sim.simulator import scene_qpos
from toyblocks.storage.archives import intact, open_archive, write_archive
from toyblocks.tasks.failures import FailedState

FORMAT_VERSION = 1


def record_name(index: int) -> str:
    return f"{index:06}.npz"


def write_record(path: Path, trial: Trial, result: Result, failures: list[FailedState]) -> None:
    """Row t of `qpos` is the state in which row t of `actions` is sent; there is one more, the last state."""
    header = {"format_version": FORMAT_VERSION, "result": asdict(result), "failures": [x.to_json() for x in failures]}
    trace = trial.trace
    qpos = np.vstack([scene_qpos(trial.case.scene), trace.qpos], dtype=np.float32)
    write_archive(path, header, {"qpos": qpos, "actions": trace.actions}, compressed=True)


def read_record(path: Path) -> tuple[Result, list[dict[str, Any]]]:
    """The result, and the failed states as JSON values."""
    with intact(path), open_archive(path) as (header, _):
        refuse_newer(path, header["format_version"], FORMAT_VERSION)
        return Result(**header["result"]), header["failures"]


def read_states(path: Path) -> np.ndarray:
    """(T + 1, 9 + 7 N) joints, fingers and block poses."""
    with intact(path), open_archive(path) as (_, arrays):
        return arrays["qpos"]
