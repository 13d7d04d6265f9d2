"""An episode's file: its case, result, failed states and trajectory. A run's other files follow from it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks.errors import refuse_newer
from toyblocks.evaluation.env.trial import Trial
from toyblocks.evaluation.results.attempts import SkillTry
from toyblocks.evaluation.results.metrics import Result
from toyblocks.sim.simulator import scene_qpos
from toyblocks.storage.archives import intact, open_archive, write_archive
from toyblocks.tasks.failures import FailedState

FORMAT_VERSION = 2  # format 1 has only `result`, `failures`, `qpos` and `actions`


@dataclass(frozen=True, eq=False)
class Record:
    """An episode that has ended, and what was measured of it."""

    trial: Trial
    cameras: tuple[str, ...]  # that the policy looked through
    result: Result
    tries: list[SkillTry]
    failures: list[FailedState]


def write_record(path: Path, record: Record) -> None:
    """Row t of `qpos`, `qvel` and `torque` is the state in which row t of `actions` is sent. One more is the last."""
    case = record.trial.case
    trace = record.trial.trace
    header = {
        "format_version": FORMAT_VERSION,
        "result": asdict(record.result),
        "failures": [state.to_json() for state in record.failures],
        "case": case.to_json(),
        "cameras": list(dict.fromkeys([*case.filmed, *record.cameras])),
        "tries": [asdict(one) for one in record.tries],
    }
    robot_joints = len(case.scene.arm) + len(case.scene.fingers)
    first_qvel = np.zeros_like(trace.qvel[0]) if case.scene.velocity is None else case.scene.velocity
    arrays = {
        "qpos": np.vstack([scene_qpos(case.scene), trace.qpos], dtype=np.float32),
        "qvel": np.vstack([first_qvel, trace.qvel], dtype=np.float32)[:, :robot_joints],
        "torque": np.vstack([np.zeros_like(trace.torque[0]), trace.torque], dtype=np.float32),
        "actions": trace.actions,
    }
    write_archive(path, header, arrays, compressed=True)


def read_header(path: Path) -> dict[str, Any]:
    with intact(path), open_archive(path) as (header, _):
        refuse_newer(path, header["format_version"], FORMAT_VERSION)
        return header


def read_result(path: Path) -> tuple[Result, list[dict[str, Any]]]:
    """The result, and the failed states as JSON values."""
    header = read_header(path)
    with intact(path):
        return Result(**header["result"]), header["failures"]


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with intact(path), open_archive(path) as (_, arrays):
        return dict(arrays)
