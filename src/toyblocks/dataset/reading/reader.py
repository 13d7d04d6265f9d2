"""Reading a dataset back, with neither LeRobot nor torch."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from toyblocks import plugins
from toyblocks.config.backends import Backends, BackendSettings
from toyblocks.dataset import layout
from toyblocks.dataset.columns import Feature, keys_of
from toyblocks.dataset.episodes import Episode, cameras_in, restore
from toyblocks.dataset.layout import DamagedFileError, Row, blaming, read_json
from toyblocks.dataset.videos import video_key
from toyblocks.errors import InputError, ToyBlocksError, refuse_newer
from toyblocks.render.look.schema import FRONT
from toyblocks.robots import Robot, robot_from_json
from toyblocks.tasks.problem import Problem

_ROWS_AT_ONCE = 32  # of a per-episode table, as Python values
#: Stored episodes speak of these kinds of plug-in. The others were needed only to make them.
_NEEDED_TO_READ = ("fact", "skill")
_OUR_COLUMN = "scene.block_poses"  # every dataset of ours has it, and no export does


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
            for batch in file.read_row_group(group, columns, use_threads=False).to_batches(_ROWS_AT_ONCE):
                yield from batch.to_pylist()


def _select(path: Path, index: int) -> pa.Table:
    with blaming(path):
        rows = pq.read_table(path, filters=[("episode_index", "=", index)], use_threads=False, partitioning=None)
        if not rows:
            raise ValueError(f"it lacks episode {index}")
        return rows


class _RowCursor:
    """Hands out a data file's rows in pieces of any length, however the file groups them."""

    def __init__(self, path: Path, file: pq.ParquetFile, columns: list[str] | None) -> None:
        self._path = path
        self._file = file
        self._columns = columns
        self._next_group = 0
        self._pending = file.schema_arrow.empty_table()
        self.left = file.metadata.num_rows

    def take(self, length: int) -> pa.Table:
        with blaming(self._path):
            if not 0 < length <= self.left:
                raise ValueError(f"an episode should have {length} rows, and {self.left} are left")
            while len(self._pending) < length:
                group = self._file.read_row_group(self._next_group, self._columns, use_threads=False)
                if lacking := set(self._columns or ()) - set(group.column_names):
                    raise ValueError(f"it lacks the column {min(lacking)}")
                self._pending = pa.concat_tables([self._pending, group]) if self._pending else group
                self._next_group += 1
        taken = self._pending[:length]
        self._pending = self._pending[length:]
        self.left -= length
        return taken


def is_dataset(path: Path) -> bool:
    """Whether the folder is a dataset or what is left of one."""
    return any((path / part).exists() for part in (layout.INFO, layout.OURS, "data/chunk-000"))


def _without_our_files(root: Path) -> ToyBlocksError:
    """Why a LeRobot dataset lacks the folder `layout.OURS`. Only one that once had it is damaged."""
    if (root / layout.EXPORT_RECORD).exists():
        return InputError(
            f"{root} is an export for other trainers, without the scenes and labels that ToyBlocks reads. "
            "Name the dataset that it was exported from."
        )
    if (root / layout.EVALUATION_MARK).exists():
        return InputError(
            f"{root} is an export of an evaluation, without the scenes and labels that ToyBlocks reads. "
            "Name a dataset that `toyblocks run` has made."
        )
    with blaming(root / layout.INFO):
        was_ours = _OUR_COLUMN in read_json(root / layout.INFO)["features"]
    if was_ours:
        return DamagedFileError(f"{root / layout.OURS} is missing. LeRobot's editing tools do not copy it.")
    return InputError(f"{root} is a LeRobot dataset, but none of ToyBlocks: it has no {layout.OURS} and no scenes.")


class Dataset:
    """A folder that `merge` or `annotate` wrote."""

    def __init__(self, root: Path | str) -> None:
        self.root = Path(root)
        if not is_dataset(self.root):
            cause = f"it has no {layout.INFO}" if self.root.exists() else "there is no such folder"
            hint = f" Did you mean {self.root / 'dataset'}?" if is_dataset(self.root / "dataset") else ""
            raise InputError(f"{self.root} is not a dataset: {cause}.{hint}")
        if not (self.root / layout.OURS).exists():
            raise _without_our_files(self.root)
        with blaming(self.root / layout.FORMAT):
            self.format: dict[str, Any] = read_json(self.root / layout.FORMAT)
            refuse_newer(self.root, self.format["format_version"], layout.FORMAT_VERSION)
            #: The camera whose pixels `goal.position` and `goal.position_target` are.
            self.points_camera: str = self.format.get("points_camera", FRONT)
        with blaming(self.root / layout.INFO):
            self.info = read_json(self.root / layout.INFO)
            self.features: dict[str, Feature] = dict(self.info["features"])
            self.videos = keys_of(self.features, "video")
            self.fps: int = self.info["fps"]
            self._count = int(self.info["total_episodes"])
        self._plugins_are_loaded = False

    def __len__(self) -> int:
        return self._count

    @property
    def is_annotated(self) -> bool:
        """Whether it has its labels and provenance. One that is only merged has not."""
        return "action" in self.format

    @cached_property
    def tasks(self) -> list[str]:
        """The task texts, by `task_index`."""
        with blaming(self.root / layout.TASKS):
            return list(pd.read_parquet(self.root / layout.TASKS).index)  # by position, as LeRobot reads them

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """What made the dataset. One that is only merged does not say."""
        if not self.is_annotated:
            return {"config": {}}
        return read_json(self.root / layout.PROVENANCE)

    @cached_property
    def backends(self) -> Backends:
        """What made the episodes; the defaults if the dataset does not say."""
        with blaming(self.root / layout.PROVENANCE):
            recorded = BackendSettings(**self.provenance["config"].get("backend", {}))
            return Backends(**recorded.model_dump(exclude_defaults=True))

    @cached_property
    def problems(self) -> list[Problem]:
        """The problems of its episodes, in the experiment's order."""
        self._load_plugins_once()
        with blaming(self.root / layout.PROBLEMS):
            return [Problem.from_json(values) for values in read_json(self.root / layout.PROBLEMS)]

    @property
    def plugins(self) -> list[dict[str, Any]]:
        """The `kind`, `name`, `reference`, `packages` and `source_sha256` of each plug-in that made the dataset."""
        with blaming(self.root / layout.PROVENANCE):
            return list(self.provenance.get("plugins", ()))

    def load_plugins(self, kinds: tuple[str, ...] = _NEEDED_TO_READ) -> None:
        """Make its plug-ins of these kinds known to this process. Raises InputError, naming one that is missing."""
        with blaming(self.root / layout.PROVENANCE):
            for plugin in self.plugins:
                if plugin["kind"] not in kinds:
                    continue
                try:
                    plugins.activate([plugin["reference"]])
                except plugins.PluginError as error:
                    made_with = f"{self.root} was made with the {plugin['kind']} '{plugin['name']}'"
                    packages = " ".join(f"{name}=={version}" for name, version in plugin["packages"].items())
                    advice = f" Install {packages}." if packages else ""
                    raise plugins.PluginError(f"{made_with}, and {error}{advice}") from error

    def _load_plugins_once(self) -> None:
        if not self._plugins_are_loaded:
            with suppress(DamagedFileError):  # the episodes may still be readable, and `check` reports the file
                self.load_plugins()
            self._plugins_are_loaded = True

    @cached_property
    def robot(self) -> Robot:
        """The robot of the first episode. All have one of that name."""
        with blaming(self.root / layout.FACTS):
            return robot_from_json(json.loads(self._first_facts["scene"]).get("robot"))

    @property
    def cameras(self) -> list[str]:
        """Those that were filmed."""
        return [camera for camera in cameras_in(self.features) if video_key(camera) in self.videos]

    @cached_property
    def wrist_cameras(self) -> list[str]:
        """Those of `cameras` that ride on the wrist."""
        with blaming(self.root / layout.FACTS):
            drawn = json.loads(self._first_facts["look"])["cameras"]
            return [camera for camera in self.cameras if drawn[camera]["mount"] == "wrist"]

    @cached_property
    def _first_facts(self) -> Row:
        return _select(self.root / layout.FACTS, 0).to_pylist()[0]

    def facts(self, columns: list[str] | None = None) -> Iterator[Row]:
        """The rows of meta/toyblocks/episodes.parquet in order, or some of their columns."""
        return _table_rows(self.root / layout.FACTS, columns)

    def _entries_and_facts(self, statistics: bool) -> Iterator[tuple[Row, Row]]:
        path = self.root / layout.ENTRIES
        with blaming(path):
            columns = pq.read_schema(path).names
        if not statistics:
            left_out = tuple(f"stats/{key}/" for key in self.features if key not in self.videos)
            columns = [column for column in columns if not column.startswith(left_out)]
        try:
            yield from zip(_table_rows(path, columns), self.facts(), strict=True)
        except ValueError as error:
            raise DamagedFileError(f"{self.root / layout.FACTS} and {layout.ENTRIES} differ in length.") from error

    def stored(self, statistics: bool = False, columns: list[str] | None = None) -> Iterator[StoredEpisode]:
        """Every episode in order, with all of its `columns` or with those named.

        Entries have the statistics of the data columns only if `statistics` is set.
        """
        with blaming(self.root / layout.ENTRIES):
            by_file = groupby(self._entries_and_facts(statistics), key=lambda pair: layout.data_file(pair[0]))
            for name, pairs in by_file:
                path = self.root / name
                with blaming(path), _open(path) as file:
                    cursor = _RowCursor(path, file, columns)
                    for entry, facts in pairs:
                        yield StoredEpisode(entry, facts, cursor.take(entry["length"]))
                    if cursor.left:
                        raise ValueError(f"{cursor.left} rows belong to no episode")

    def stored_at(self, index: int) -> StoredEpisode:
        if not 0 <= index < len(self):
            raise InputError(f"{self.root} has no episode {index}: choose from 0 to {len(self) - 1}.")
        entry = _select(self.root / layout.ENTRIES, index).to_pylist()[0]
        facts = _select(self.root / layout.FACTS, index).to_pylist()[0]
        return StoredEpisode(entry, facts, _select(self.root / layout.data_file(entry), index))

    def restore(self, stored: StoredEpisode) -> Episode:
        self._load_plugins_once()
        with blaming(self.root / layout.FACTS):
            return restore(stored.facts, stored.rows, self.points_camera)


def read_episode(dataset: Path | str, index: int) -> Episode:
    """The episode with this `episode_index`: its start scene, goal, actions, look and all else that was recorded."""
    opened = Dataset(dataset)
    return opened.restore(opened.stored_at(index))


def read_episodes(dataset: Path | str) -> Iterator[Episode]:
    """Every episode in order, one in memory at a time."""
    opened = Dataset(dataset)
    return map(opened.restore, opened.stored())
