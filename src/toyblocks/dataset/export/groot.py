"""What GR00T reads beside LeRobot's format v2.1, by GR00T N1's `gr00t/data/schema.py` and `gr00t/data/dataset.py`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from toyblocks.dataset.layout import IMAGES
from toyblocks.dataset.statistics import NAMES, Stats

MODALITY = "meta/modality.json"


@dataclass(frozen=True)
class Part:
    """The dimensions of a column from `start` up to `end`."""

    column: str
    start: int
    end: int
    absolute: bool = True  # past an episode's end GR00T repeats the last value if so, and else sends zeros


def _entries(parts: Mapping[str, Part]) -> dict[str, Any]:
    return {
        name: {"original_key": part.column, "start": part.start, "end": part.end, "absolute": part.absolute}
        for name, part in parts.items()
    }


def _video_name(key: str) -> str:
    """GR00T splits a name at its dots."""
    return key.removeprefix(IMAGES).replace(".", "_")


def modality(state: Mapping[str, Part], action: Mapping[str, Part], videos: Iterable[str]) -> dict[str, Any]:
    """The content of MODALITY: names for the parts of the state and the action, the videos and the task text."""
    return {
        "state": _entries(state),
        "action": _entries(action),
        "video": {_video_name(key): {"original_key": key} for key in videos},
        "annotation": {"human.task_description": {"original_key": "task_index"}},
    }


def statistics(stats: Mapping[str, Stats]) -> dict[str, Stats]:
    """Without LeRobot's `count`. GR00T takes a part's dimensions from every statistic, and a count has only one."""
    return {key: {name: of_column[name] for name in NAMES} for key, of_column in stats.items()}
