"""Reading a dataset back, with neither LeRobot nor torch."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from toyblocks.config.backends import Backends, BackendSettings
from toyblocks.dataset import layout
from toyblocks.dataset.columns import Feature, keys_of
from toyblocks.dataset.episodes import Episode, restore
from toyblocks.dataset.layout import DamagedFileError, Row, blaming, read_json
from toyblocks.errors import InputError, refuse_newer


@dataclass(frozen=True, eq=False)
class StoredEpisode:
    """An episode as it lies in the files."""

    entry: Row  # in LeRobot's meta/episodes/
    facts: Row  # in meta/toyblocks/episodes.parquet
    rows: pa.Table


def _open(path: Path) -> pq.ParquetFile:
    return pq.ParquetFile(path, pre_buffer=False, page_checksum_verification=True)


def _table_rows(path: Path, columns: list[str] | None = None) -> Iterator[Row]:
    """The rows of a per-episode table, a few in memory at a time."""
    with blaming(path), _open(path) as file:
        for group in range(file.num_row_groups):
            for batch in file.read_row_group(group, columns, use_threads=False).to_batches(32):
                yield from batch.to_pylist()


def _select(path: Path, index: int) -> pa.Table:
    with blaming(path):
        rows = pq.read_table(path, filters=[("episode_index", "=", index)], use_threads=False, partitioning=None)
        if not rows:
            raise ValueError(f"it lacks episode {index}")
        return rows


class _RowCursor:
    """Hands out a data file's rows in pieces of any length, however the file groups them."""

    def __init__(self, path: Path, file: pq.ParquetFile) -> None:
        self._path, self._file, self._group = path, file, 0
        self._pending = file.schema_arrow.empty_table()
        self.left = file.metadata.num_rows

    def take(self, length: int) -> pa.Table:
        with blaming(self._path):
            if not 0 < length <= self.left:
                raise ValueError(f"an episode should have {length} rows, and {self.left} are left")
            while len(self._pending) < length:
                group = self._file.read_row_group(self._group, use_threads=False)
                self._pending = pa.concat_tables([self._pending, group]) if self._pending else group
                self._group += 1
        taken, self._pending, self.left = self._pending[:length], self._pending[length:], self.left - length
        return taken


def is_dataset(path: Path) -> bool:
    """Whether the folder is a dataset or what is left of one."""
    return any((path / part).exists() for part in (layout.INFO, layout.OURS, "data/chunk-000"))


class Dataset:
    """A folder that `merge` or `annotate` wrote."""

    def __init__(self, root: Path | str) -> None:
        self.root = Path(root)
        if not is_dataset(self.root):
            cause = f"it has no {layout.INFO}" if self.root.exists() else "there is no such folder"
            hint = f" Did you mean {self.root / 'dataset'}?" if is_dataset(self.root / "dataset") else ""
            raise InputError(f"{self.root} is not a dataset: {cause}.{hint}")
        if not (self.root / layout.OURS).exists():
            raise DamagedFileError(f"{self.root / layout.OURS} is missing. LeRobot's editing tools do not copy it.")
        with blaming(self.root / layout.FORMAT):
            refuse_newer(self.root, read_json(self.root / layout.FORMAT)["format_version"], layout.FORMAT_VERSION)
        with blaming(self.root / layout.INFO):
            self.info = read_json(self.root / layout.INFO)
            self.features: dict[str, Feature] = dict(self.info["features"])
            self.videos = keys_of(self.features, "video")
            self._count = int(self.info["total_episodes"])

    def __len__(self) -> int:
        return self._count

    @cached_property
    def tasks(self) -> list[str]:
        """The task texts, by `task_index`."""
        with blaming(self.root / layout.TASKS):
            return list(pd.read_parquet(self.root / layout.TASKS).index)  # by position, as LeRobot reads them

    @cached_property
    def backends(self) -> Backends:
        """What made the episodes. A dataset that is only merged does not say, and gets the defaults."""
        path = self.root / layout.PROVENANCE
        with blaming(path):
            recorded = read_json(path)["config"].get("backend", {}) if path.exists() else {}
            return Backends(**BackendSettings(**recorded).model_dump(exclude_defaults=True))

    def _paired(self, entry_columns: list[str] | None) -> Iterator[tuple[Row, Row]]:
        entries = _table_rows(self.root / layout.ENTRIES, entry_columns)
        try:
            yield from zip(entries, _table_rows(self.root / layout.FACTS), strict=True)
        except ValueError as error:
            raise DamagedFileError(f"{self.root / layout.FACTS} and {layout.ENTRIES} differ in length.") from error

    def stored(self, statistics: bool = False) -> Iterator[StoredEpisode]:
        """Every episode in order. Entries have the statistics of the data columns only if `statistics` is set."""
        with blaming(self.root / layout.ENTRIES):
            spared = tuple(f"stats/{key}/" for key in self.features if key not in self.videos and not statistics)
            columns = [key for key in pq.read_schema(self.root / layout.ENTRIES).names if not key.startswith(spared)]
            for name, pairs in groupby(self._paired(columns), key=lambda pair: layout.data_file(pair[0])):
                with blaming(self.root / name), _open(self.root / name) as file:
                    cursor = _RowCursor(self.root / name, file)
                    for entry, facts in pairs:
                        yield StoredEpisode(entry, facts, cursor.take(entry["length"]))
                    if cursor.left:
                        raise ValueError(f"{cursor.left} rows belong to no episode")

    def stored_at(self, index: int) -> StoredEpisode:
        if not 0 <= index < len(self):
            raise InputError(f"{self.root} has no episode {index}: choose from 0 to {len(self) - 1}.")
        entry, facts = (_select(self.root / name, index).to_pylist()[0] for name in (layout.ENTRIES, layout.FACTS))
        return StoredEpisode(entry, facts, _select(self.root / layout.data_file(entry), index))

    def restore(self, stored: StoredEpisode) -> Episode:
        with blaming(self.root / layout.FACTS):
            return restore(stored.facts, stored.rows)


def read_episode(dataset: Path | str, index: int) -> Episode:
    """The episode with this `episode_index`: its start scene, goal, actions, look and all else that was recorded."""
    opened = Dataset(dataset)
    return opened.restore(opened.stored_at(index))


def read_episodes(dataset: Path | str) -> Iterator[Episode]:
    """Every episode in order, one in memory at a time."""
    opened = Dataset(dataset)
    return map(opened.restore, opened.stored())
