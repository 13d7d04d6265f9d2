"""A dataset's columns by episode or all in memory, with where each step begins and ends. It needs no torch."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks.dataset import layout
from toyblocks.dataset.columns import Columns, to_numpy
from toyblocks.dataset.reading.reader import Dataset, StoredEpisode
from toyblocks.dataset.videos import OpenVideos, decode, time_span, video_key
from toyblocks.errors import InputError, suggest
from toyblocks.learning.samples.splits import Selection

#: Facts of an episode, which can be asked for like columns. Unused slots have size zero.
SIZES = "scene.block_sizes"
TABLE_HEIGHT = "scene.table_height"

POSE_SIZE = 7  # a position and a quaternion

_ALWAYS_READ = ("episode_index", "frame_index", "plan.done", "plan.attempt", "plan.failed", "plan.recovery")


def open_labelled(root: Path | str) -> Dataset:
    """The dataset, if it has been annotated."""
    dataset = Dataset(root)
    if not dataset.is_annotated:
        raise InputError(f"{root} has no labels. Did you mean {dataset.root.parent / 'dataset'}?")
    return dataset


def require_cameras(dataset: Dataset, cameras: Iterable[str]) -> None:
    """Refuse a dataset that has no colour video of one of these."""
    filmed = dataset.cameras
    for camera in cameras:
        if camera not in filmed:
            hint = suggest(camera, filmed) if filmed else "Give its experiment a pass in `render.passes`."
            raise InputError(f"{dataset.root} has no video of the camera '{camera}'. {hint}")


def picture_size(dataset: Dataset) -> tuple[int, int]:
    """The width and height of the picture that the goal's points lie in, whether or not it was filmed."""
    if dataset.videos:
        height, width, _ = dataset.features[dataset.videos[0]]["shape"]
        return width, height
    with layout.blaming(dataset.root / layout.PROVENANCE):
        width, height = dataset.provenance["config"]["render"]["size"]
    return width, height


def _require_columns(dataset: Dataset, keys: Iterable[str]) -> None:
    known = [key for key, feature in dataset.features.items() if feature["dtype"] not in ("video", "language")]
    for key in keys:
        if key not in (*known, SIZES, TABLE_HEIGHT):
            raise InputError(f"{dataset.root} has no column '{key}' of numbers or plain text. {suggest(key, known)}")


def _column(stored: StoredEpisode, key: str, slot_count: int) -> np.ndarray:
    if key == SIZES:
        used = stored.facts["block_sizes"]
        sizes = np.zeros((len(stored.rows), slot_count), dtype=np.float32)
        sizes[:, : len(used)] = used
        return sizes
    if key == TABLE_HEIGHT:
        return np.full(len(stored.rows), stored.facts["table_height"], dtype=np.float32)
    return to_numpy(stored.rows, key)


def read_columns(
    dataset: Dataset, keys: Sequence[str], selection: Selection
) -> Iterator[tuple[StoredEpisode, Columns]]:
    """Each selected episode in order, with the columns `keys` and those that `Steps` needs."""
    _require_columns(dataset, keys)
    slot_count = dataset.features["scene.block_poses"]["shape"][0] // POSE_SIZE
    wanted = dict.fromkeys((*_ALWAYS_READ, *keys))
    episodes = dataset.stored(columns=[key for key in wanted if key not in (SIZES, TABLE_HEIGHT)])
    # Not `enumerate` alone, which would read on after the last that is wanted.
    for index, stored in zip(range(max(selection.episodes) + 1), episodes, strict=False):
        if index in selection.episodes:
            yield stored, {key: _column(stored, key, slot_count) for key in wanted}


class Steps:
    """The tries and segments in the `columns` of one or more whole episodes. A row is a place in them.

    Attributes:
        try_start: For each row, the first row of its try.
        segment_end: For each row, the last row of its segment.
    """

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        ends_segment = columns["plan.done"]
        rows = np.arange(len(ends_segment))
        is_retry = np.diff(columns["plan.attempt"]) != 0
        starts_try = np.append(True, ends_segment[:-1] | is_retry)
        self.try_start = np.maximum.accumulate(np.where(starts_try, rows, 0))
        self.segment_end = np.minimum.accumulate(np.where(ends_segment, rows, rows[-1])[::-1])[::-1]

    def rows(self, failed: bool = False, recovery: bool = True) -> np.ndarray:
        """The rows to learn from: with or without failed tries, and the tries that make them good."""
        wanted = failed | ~self.columns["plan.failed"]
        wanted &= recovery | ~self.columns["plan.recovery"]
        return np.flatnonzero(wanted)

    def ahead(self, rows: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows (..., K) that lie `offsets` (K,) frames on, and whether (..., K) each has reached its segment's end.

        Past that end the last row is repeated, so that a policy learns to pause until it is given the next step.
        """
        wanted = np.add.outer(rows, offsets)
        last = self.segment_end[rows][..., None]
        return np.minimum(wanted, last), wanted >= last


class Demonstrations(Steps):
    """The columns `keys` of the selected episodes in memory, one episode after another."""

    def __init__(self, dataset: Dataset, keys: Sequence[str], selection: Selection) -> None:
        self.dataset = dataset
        self.tasks: dict[int, str] = {}
        self._entries: dict[int, layout.Row] = {}
        self._videos: dict[int, OpenVideos] = {}  # by process, as a forked worker can't share an open file
        pieces: dict[str, list[np.ndarray]] = {}
        for stored, columns in read_columns(dataset, keys, selection):
            index = stored.entry["episode_index"]
            self.tasks[index] = stored.facts["task"]
            self._entries[index] = {key: value for key, value in stored.entry.items() if not key.startswith("stats/")}
            for key, values in columns.items():
                pieces.setdefault(key, []).append(values)
        # Popped, so that only one column at a time is in memory twice.
        super().__init__({key: np.concatenate(pieces.pop(key)) for key in list(pieces)})

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_videos": {}}

    def picture(self, row: int, camera: str) -> np.ndarray:
        """(H, W, 3) uint8"""
        entry = self._entries[int(self.columns["episode_index"][row])]
        key = video_key(camera)
        path = self.dataset.root / layout.video_file(entry, key)
        start, _ = time_span(entry, key)
        moment = start + int(self.columns["frame_index"][row]) / self.dataset.fps
        videos = self._videos.setdefault(os.getpid(), OpenVideos())
        with layout.blaming(path):
            (frame,) = decode(videos.container(key, path), moment, 1, self.dataset.fps)
            return frame.to_ndarray(format="rgb24")
