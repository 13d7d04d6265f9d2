"""Writing a LeRobot v3 dataset's tables one episode at a time."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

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
from toyblocks.dataset.writing.statistics import Stats, as_stats, streamed_table, table_of
from toyblocks.robots.panda import FPS

ROWS_PER_GROUP = 128  # of a per-episode table: few enough to buffer, enough to keep the file's footer small
ROWS_PER_BATCH = 8192  # frames read at once for the statistics
EPISODES_PER_FILE = 500  # at most: a data file's footer stays in memory, and has an entry per episode and column


def _open(path: Path, schema: pa.Schema, **options: Any) -> pq.ParquetWriter:
    path.parent.mkdir(parents=True, exist_ok=True)
    return pq.ParquetWriter(path, schema, compression="zstd", write_page_checksum=True, **options)


class RowWriter:
    """A Parquet file with a row per episode. Without a `schema`, the first rows decide it."""

    def __init__(self, path: Path, schema: pa.Schema | None = None) -> None:
        self._path, self._schema = path, schema
        self._rows: list[Row] = []
        self._file: pq.ParquetWriter | None = None

    def add(self, row: Row) -> None:
        self._rows.append(row)
        if len(self._rows) == ROWS_PER_GROUP:
            self._flush()

    def _flush(self) -> None:
        table, self._rows = pa.Table.from_pylist(self._rows, self._schema), []
        self._schema = table.schema
        self._file = self._file or _open(self._path, table.schema, write_statistics=["episode_index"])
        self._file.write_table(table)

    def close(self) -> None:
        if self._rows:
            self._flush()
        if self._file:
            self._file.close()


def stats_fields(key: str, stats: Stats) -> Row:
    """One feature's statistics as fields of an episode's entry."""
    return {f"stats/{key}/{name}": value for name, value in stats.items()}


class DatasetWriter:
    """Writes `data/` and LeRobot's part of `meta/`. Episodes must come split by split; videos are the caller's."""

    def __init__(self, root: Path, features: Mapping[str, Feature], settings: DatasetSettings) -> None:
        self._root, self._features, self._settings = root, {**features, **BOOKKEEPING}, settings
        self._schema, self._spans = arrow_schema(self._features), numeric_spans(self._features)
        self._entries = RowWriter(root / layout.ENTRIES)
        self._tasks: dict[str, int] = {}
        self._splits: dict[str, range] = {}
        self._paths: list[Path] = []
        self._file: pq.ParquetWriter | None = None
        self._file_bytes = self._file_episodes = self._episodes = self._frames = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._close()

    def _close(self) -> None:
        self._entries.close()
        if self._file:
            self._file.close()

    def _write(self, table: pa.Table) -> None:
        full = self._file_bytes >= self._settings.data_file_mb * 2**20 or self._file_episodes == EPISODES_PER_FILE
        if self._file is None or full:
            if self._file:
                self._file.close()
            self._paths.append(self._root / layout.DATA.format(**layout.file_place(len(self._paths))))
            self._file = _open(self._paths[-1], self._schema, write_statistics=list(BOOKKEEPING))
            self._file_bytes = self._file_episodes = 0
        self._file.write_table(table)  # one row group per episode, as LeRobot's streaming reader expects
        self._file_bytes += table.nbytes
        self._file_episodes += 1

    def add(self, columns: Columns, task: str, split: str, video_fields: Row) -> None:
        """Append an episode. `video_fields` are the `videos/...` and `stats/<video>/...` fields of its entry."""
        length, index = len(columns["action"]), self._episodes
        frames = np.arange(length)
        bookkeeping = {
            "timestamp": (frames / FPS).astype(np.float32),
            "frame_index": frames,
            "episode_index": np.full(length, index),
            "index": self._frames + frames,
            "task_index": np.full(length, self._tasks.setdefault(task, len(self._tasks))),
        }
        table = to_table(columns | bookkeeping, self._schema)
        self._write(table)
        entry = {
            "episode_index": index,
            "tasks": [task],
            "length": length,
            "dataset_from_index": self._frames,
            "dataset_to_index": self._frames + length,
            **{f"data/{name}": value for name, value in layout.file_place(len(self._paths) - 1).items()},
            **{f"meta/episodes/{name}": value for name, value in layout.file_place(0).items()},
            **video_fields,
        }
        # LeRobot's split and delete tools build their statistics from those of the episodes.
        stats = table_of(numbers(table, self._spans))
        for key, span in self._spans.items():
            entry |= stats_fields(key, as_stats(stats[:, span], length))
        self._entries.add(entry)
        self._splits[split] = range(self._splits.get(split, range(index, index)).start, index + 1)
        self._episodes, self._frames = index + 1, self._frames + length

    def _statistics(self, keys: list[str]) -> dict[str, Stats]:
        def batches() -> Iterator[np.ndarray]:
            for path in self._paths:
                with pq.ParquetFile(path, pre_buffer=False) as file:
                    for batch in file.iter_batches(ROWS_PER_BATCH, columns=keys, use_threads=False):
                        yield numbers(pa.Table.from_batches([batch]), keys)

        spans = numeric_spans({key: self._features[key] for key in keys})
        table = streamed_table(batches, spans[keys[-1]].stop, self._frames)
        return {key: as_stats(table[:, span], self._frames) for key, span in spans.items()}

    def finish(self, known: Mapping[str, Stats]) -> None:
        """Write the totals. `known` has the statistics of the videos, and of any column that need not be read again."""
        self._close()
        stats = {**known, **self._statistics([key for key in self._spans if key not in known])}
        layout.write_json(self._root / layout.STATS, {key: stats[key] for key in self._features if key in stats})
        tasks = pd.DataFrame({"task_index": list(self._tasks.values())}, index=pd.Index(list(self._tasks), name="task"))
        tasks.to_parquet(self._root / layout.TASKS)
        info = {
            "codebase_version": layout.CODEBASE_VERSION,
            "robot_type": "panda",
            "fps": FPS,
            "total_episodes": self._episodes,
            "total_frames": self._frames,
            "total_tasks": len(self._tasks),
            "splits": {split: f"{span.start}:{span.stop}" for split, span in self._splits.items()},
            "chunks_size": layout.FILES_PER_CHUNK,
            "data_files_size_in_mb": math.ceil(self._settings.data_file_mb),
            "video_files_size_in_mb": math.ceil(self._settings.video_file_mb),
            "data_path": layout.DATA,
            "video_path": layout.VIDEO if keys_of(self._features, "video") else None,
            "features": self._features,
        }
        layout.write_json(self._root / layout.INFO, info)
