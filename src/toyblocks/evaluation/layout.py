"""Where an evaluation's folder holds its episodes. It is quick to import, so any command can ask what a folder is."""

from pathlib import Path

from toyblocks.errors import InputError
from toyblocks.experiment.evaluation import SUITES

RECORDS = "episodes"  # the folder of a run's records, which has one for each suite
RECORD_PATTERN = "[0-9]" * 6 + "*.npz"


def record_name(index: int) -> str:
    return f"{index:06}.npz"


def is_evaluation(folder: Path) -> bool:
    """Whether `toyblocks eval` has stored episodes in this folder."""
    return any((folder / RECORDS).glob(f"*/{RECORD_PATTERN}"))


def record_paths(folder: Path) -> list[Path]:
    """The episodes' files, suite by suite."""
    paths = [path for suite in SUITES for path in sorted((folder / RECORDS / suite).glob(RECORD_PATTERN))]
    if not paths:
        raise InputError(f"{folder} holds no episodes of `toyblocks eval`: they would be in {RECORDS}/<suite>/.")
    return paths
