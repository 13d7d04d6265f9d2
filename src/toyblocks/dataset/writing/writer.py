"""Writing a LeRobot v3 dataset's tables one episode at a time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from toyblocks.dataset import layout
from toyblocks.dataset.columns import (
    BOOKKEEPING,
    Columns,
    Feature,
    arrow_schema,
    keys_of,
    numbers,
    numeric_spans,
    to_table,
)
from toyblocks.dataset.layout import Row
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.statistics import Stats, Totals, as_stats, stats_fields

ROWS_PER_GROUP = 128  # of a per-episode table: few enough to buffer, enough to keep the file's footer small
EPISODES_PER_FILE = 500  # at most: a data file's footer stays in memory, and has an entry per episode and column


def _repeating_leaves(path: str, kind: pa.DataType) -> Iterator[str]:
    """The Parquet columns within a field that a dictionary makes smaller. Measured values hardly ever repeat."""
    if pa.types.is_struct(kind):
        for field in kind:
            yield from _repeating_leaves(f"{path}.{field.name}", field.type)
    elif pa.types.is_nested(kind):
        yield from _repeating_leaves(f"{path}.list.element", kind.value_type)
    elif pa.types.is_string(kind):
        yield path


def open_parquet(path: Path, schema: pa.Schema, indexed: Sequence[str]) -> pq.ParquetWriter:
    """A new file, in which readers can filter by the `indexed` columns."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return pq.ParquetWriter(
        path,
        schema,
        compression="snappy",  # the only one that the reader of LeRobot's online visualiser knows
        use_dictionary=[leaf for field in schema for leaf in _repeating_leaves(field.name, field.type)],
        write_page_checksum=True,
        write_statistics=indexed,
    )


class RowWriter:
    """A Parquet file with a row per episode. Without a `schema`, the first rows decide it."""

    def __init__(self, path: Path, schema: pa.Schema | None = None) -> None:
        self._path = path
        self._schema = schema
        self._rows: list[Row] = []
        self._file: pq.ParquetWriter | None = None

    def add(self, row: Row) -> None:
        self._rows.append(row)
        if len(self._rows) == ROWS_PER_GROUP:
            self._flush()

    def _flush(self) -> None:
        table = pa.Table.from_pylist(self._rows, self._schema)
        self._rows = []
        if self._file is None:
            self._schema = table.schema
            self._file = open_parquet(self._path, table.schema, ["episode_index"])
        self._file.write_table(table)

    def close(self) -> None:
        if self._rows:
            self._flush()
        if self._file:
            self._file.close()


@dataclass(frozen=True)
class Description:
    """What `meta/info.json` says of a dataset before it has an episode."""

    robot_type: str
    fps: int
    features: Mapping[str, Feature]  # without BOOKKEEPING


class Tally:
    """Numbers a dataset's episodes, frames and tasks, and keeps its statistics, in any version of LeRobot's format."""

    def __init__(self, root: Path, description: Description) -> None:
        self._description = description
        self.features = {**description.features, **BOOKKEEPING}
        self.schema = arrow_schema(self.features)
        self._spans = numeric_spans(self.features)
        root.mkdir(parents=True, exist_ok=True)
        self._totals = Totals(max(span.stop for span in self._spans.values()), root)
        self._splits: dict[str, range] = {}
        self.tasks: dict[str, int] = {}
        self.episodes = 0
        self.frames = 0

    def add(self, columns: Columns, task: str, split: str) -> tuple[pa.Table, dict[str, Stats]]:
        """The next episode's rows with BOOKKEEPING, and their statistics. Episodes must come split by split."""
        length = len(columns[self.schema.names[0]])
        frames = np.arange(length)
        task_index = self.tasks.setdefault(task, len(self.tasks))
        bookkeeping = {
            "timestamp": (frames / self._description.fps).astype(np.float32),
            "frame_index": frames,
            "episode_index": np.full(length, self.episodes),
            "index": self.frames + frames,
            "task_index": np.full(length, task_index),
        }
        first_of_split = self._splits[split].start if split in self._splits else self.episodes
        self.episodes += 1
        self.frames += length
        self._splits[split] = range(first_of_split, self.episodes)
        rows = to_table(columns | bookkeeping, self.schema)
        return rows, self._by_column(self._totals.add(numbers(rows, self._spans)), length)

    def _by_column(self, table: np.ndarray, count: int) -> dict[str, Stats]:
        return {key: as_stats(table[:, span], count) for key, span in self._spans.items()}

    def total_stats(self, video_stats: Mapping[str, Stats]) -> dict[str, Stats]:
        """Of all frames, in the order of the features."""
        stats = {**self._by_column(self._totals.table(), self.frames), **video_stats}
        return {key: stats[key] for key in self.features if key in stats}

    def close(self) -> None:
        self._totals.close()

    def info(self, version: str, files: Mapping[str, Any]) -> dict[str, Any]:
        """The content of `meta/info.json`. `files` are the keys that say how that version lays out its files."""
        return {
            "codebase_version": version,
            "robot_type": self._description.robot_type,
            "fps": self._description.fps,
            "total_episodes": self.episodes,
            "total_frames": self.frames,
            "total_tasks": len(self.tasks),
            "splits": {split: f"{span.start}:{span.stop}" for split, span in self._splits.items()},
            "chunks_size": layout.FILES_PER_CHUNK,
            **files,
            "features": self.features,
        }


class DatasetWriter:
    """Writes `data/` and LeRobot's part of `meta/`. Episodes must come split by split; videos are the caller's."""

    def __init__(self, root: Path, description: Description, settings: DatasetSettings) -> None:
        self._root = root
        self._settings = settings
        self._tally = Tally(root, description)
        self._entries = RowWriter(root / layout.ENTRIES)
        self._file_number = -1
        self._file: pq.ParquetWriter | None = None
        self._file_bytes = 0
        self._file_episodes = 0

    def close(self) -> None:
        self._tally.close()
        self._entries.close()
        if self._file:
            self._file.close()

    def _file_with_room(self) -> pq.ParquetWriter:
        if self._file is not None:
            most_bytes = self._settings.data_file_mb * layout.MEGABYTE
            if self._file_bytes < most_bytes and self._file_episodes < EPISODES_PER_FILE:
                return self._file
            self._file.close()
        self._file_number += 1
        path = self._root / layout.DATA.format(**layout.file_place(self._file_number))
        self._file = open_parquet(path, self._tally.schema, list(BOOKKEEPING))
        self._file_bytes = 0
        self._file_episodes = 0
        return self._file

    def add(self, columns: Columns, task: str, split: str, video_fields: Row) -> None:
        """Append an episode. `video_fields` are the `videos/...` and `stats/<video>/...` fields of its entry."""
        index = self._tally.episodes
        first_row = self._tally.frames
        rows, episode_stats = self._tally.add(columns, task, split)
        self._file_with_room().write_table(rows)  # one row group per episode, as LeRobot's streaming reader expects
        self._file_bytes += rows.nbytes
        self._file_episodes += 1
        entry = {
            "episode_index": index,
            "tasks": [task],
            "length": len(rows),
            "dataset_from_index": first_row,
            "dataset_to_index": first_row + len(rows),
            **layout.place_fields("data", self._file_number),
            **layout.place_fields("meta/episodes", 0),
            **video_fields,
        }
        for key, stats in episode_stats.items():  # LeRobot's split and delete tools build theirs from these
            entry |= stats_fields(key, stats)
        self._entries.add(entry)

    def finish(self, video_stats: Mapping[str, Stats]) -> None:
        """Write the totals, and close the files."""
        tally = self._tally
        layout.write_json(self._root / layout.STATS, tally.total_stats(video_stats))
        self.close()
        texts = pd.Index(list(tally.tasks), name="task")
        tasks = pd.DataFrame({"task_index": list(tally.tasks.values())}, index=texts)
        tasks.to_parquet(self._root / layout.TASKS)
        files = {
            "data_files_size_in_mb": math.ceil(self._settings.data_file_mb),
            "video_files_size_in_mb": math.ceil(self._settings.video_file_mb),
            "data_path": layout.DATA,
            "video_path": layout.VIDEO if keys_of(tally.features, "video") else None,
        }
        layout.write_json(self._root / layout.INFO, tally.info(layout.CODEBASE_VERSION, files))
