"""Where a dataset that was built again first differs from the original, and which versions differ."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import av
import numpy as np

from toyblocks.dataset import layout
from toyblocks.dataset.columns import BOOKKEEPING, keys_of, to_numpy
from toyblocks.dataset.reading.reader import Dataset, StoredEpisode
from toyblocks.dataset.videos import encoded_frames, read_frames, time_span

#: What decides an episode, from first to last. A difference in one explains those after it.
_IDENTITY = ("rollout", "pass", "copy", "split", "goal")
_COMMAND = "command.joint_position"
_LONGEST_VALUE = 80  # characters of a value in a message


def _both(then: Any, now: Any) -> str:
    return f"was {then!r:.{_LONGEST_VALUE}} and is {now!r:.{_LONGEST_VALUE}}"


def _value_differences(then: Any, now: Any, place: str) -> Iterator[str]:
    """Between JSON values. Keys that only `now` has are those of a later format."""
    if isinstance(then, Mapping) and isinstance(now, Mapping):
        for key, value in then.items():
            yield from _value_differences(value, now.get(key), f"{place}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, value in enumerate(then):
            yield from _value_differences(value, now[index], f"{place}[{index}]")
    elif then != now:
        yield f"{place} {_both(then, now)}"


def _column_difference(keys: list[str], then: StoredEpisode, now: StoredEpisode) -> str | None:
    """In the earliest frame that differs. Of the columns that do so there, the first of `keys`."""
    length = min(len(then.rows), len(now.rows))
    earliest = length
    found = None
    for key in keys:
        old = to_numpy(then.rows, key)[:length].reshape(length, -1)
        new = to_numpy(now.rows, key)[:length].reshape(length, -1)
        frames = np.flatnonzero((old != new).any(axis=1))
        if len(frames) and frames[0] < earliest:
            earliest = frames[0]
            if old.dtype.kind == "f":
                detail = f"differs by {np.abs(old[earliest] - new[earliest]).max():.3g}"
            else:
                detail = _both(old[earliest].item(), new[earliest].item())
            found = f"frame {earliest}: {key} {detail}"
    return found


class _Comparison:
    def __init__(self, original: Dataset, rebuilt: Dataset) -> None:
        self._original = original
        self._rebuilt = rebuilt
        columns = keys_of(original.features, "float32", "int64", "bool", "string")
        # What the simulator did comes first, since the cameras and the labels follow from it.
        self._motion = ["observation.state", "scene.block_poses", _COMMAND]
        self._others = [key for key in columns if key not in (*self._motion, *BOOKKEEPING)]

    def declaration_differences(self) -> Iterator[str]:
        for key in ("robot_type", "fps", "features"):
            yield from _value_differences(self._original.info[key], self._rebuilt.info[key], f"{layout.INFO}: {key}")

    def _video_differences(self, key: str, then: StoredEpisode, now: StoredEpisode) -> Iterator[str]:
        frames = range(len(then.rows))
        if _encoded_checksum(self._original, then, key) == _encoded_checksum(self._rebuilt, now, key):
            return
        old_pictures = read_frames(self._original.root, then.entry, key, frames)
        new_pictures = read_frames(self._rebuilt.root, now.entry, key, frames)
        for frame, old, new in zip(frames, old_pictures, new_pictures, strict=True):
            if not np.array_equal(old, new):
                gaps = np.abs(old.astype(int) - new)
                yield f"frame {frame}: {key} differs, by {gaps.mean():.2g} levels on average and {gaps.max()} at most"
                return

    def episode_differences(self, then: StoredEpisode, now: StoredEpisode) -> Iterator[str]:
        for key in _IDENTITY:
            yield from _value_differences(then.facts[key], now.facts[key], key)
        yield from _value_differences(json.loads(then.facts["scene"]), json.loads(now.facts["scene"]), "scene")
        if difference := _column_difference(self._motion, then, now):
            yield difference
        yield from _value_differences(len(then.rows), len(now.rows), "its length")
        yield from _value_differences(then.facts["task"], now.facts["task"], "task")
        yield from _value_differences(json.loads(then.facts["look"]), json.loads(now.facts["look"]), "look")
        if difference := _column_difference(self._others, then, now):
            yield difference
        for key in self._original.videos:
            yield from self._video_differences(key, then, now)


def _encoded_checksum(dataset: Dataset, stored: StoredEpisode, key: str) -> int:
    """Of the frames that the file holds now, whatever the episode's facts say."""
    path = dataset.root / layout.video_file(stored.entry, key)
    start, _ = time_span(stored.entry, key)
    with layout.blaming(path), av.open(str(path)) as container:
        checksum = encoded_frames(container, start, len(stored.rows)).checksum()
    return checksum


def first_difference(original: Dataset, rebuilt: Dataset) -> str | None:
    """None if every episode has the same start, rows, task, look and pictures."""
    comparison = _Comparison(original, rebuilt)
    if difference := next(comparison.declaration_differences(), None):
        return difference
    for index, (then, now) in enumerate(zip(original.stored(), rebuilt.stored(), strict=False)):
        if difference := next(comparison.episode_differences(then, now), None):
            return f"episode {index} ({then.facts['rollout']}), {difference}"
    return next(_value_differences(len(original), len(rebuilt), "the number of episodes"), None)


def _versions(dataset: Dataset) -> dict[str, Any]:
    with layout.blaming(dataset.root / layout.PROVENANCE):
        versions = {f"toyblocks {key}": value for key, value in dataset.provenance["toyblocks"].items()}
        versions |= dataset.provenance["libraries"]
        for plugin in dataset.plugins:
            versions |= plugin["packages"]
            versions[f"source_sha256 of {plugin['reference']}"] = plugin["source_sha256"]
    return versions


def version_differences(original: Dataset, rebuilt: Dataset) -> list[str]:
    """Among the versions that the original records: of ToyBlocks, its libraries and its plug-ins."""
    now = _versions(rebuilt)
    return [
        f"{name} was {version} and is {now[name]}"
        for name, version in _versions(original).items()
        if now.get(name, version) != version
    ]
