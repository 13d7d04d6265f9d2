"""Whether a dataset's declarations, files, indices and totals agree with each other."""

from collections.abc import Iterator, Mapping
from typing import get_args

import numpy as np
import pyarrow as pa

from toyblocks.dataset import layout
from toyblocks.dataset.columns import BOOKKEEPING, LABELS, Columns, Feature, action_feature, recorded_features, to_numpy
from toyblocks.dataset.episodes import cameras_in
from toyblocks.dataset.reading.reader import Dataset, StoredEpisode
from toyblocks.dataset.settings import ActionSpace
from toyblocks.dataset.videos import TIME_TOLERANCE
from toyblocks.dataset.writing.sources import split_unit
from toyblocks.robots.panda import FPS


def column_faults(rows: pa.Table, features: Mapping[str, Feature]) -> Iterator[str]:
    """Every column is declared, has its declared type and shape, and has a finite value in every row."""
    stored = {key: feature for key, feature in features.items() if feature["dtype"] != "video"}
    yield from (f"column {key} is not declared in {layout.INFO}" for key in rows.column_names if key not in stored)
    for key, feature in stored.items():
        if key not in rows.column_names:
            yield f"column {key} is missing"
        elif rows[key].null_count:
            yield f"{key} has missing values"
        elif feature["dtype"] != "language":
            values = to_numpy(rows, key)
            dtype = "string" if values.dtype.kind == "U" else values.dtype.name
            if dtype != feature["dtype"] or values[0].size != feature["shape"][0]:
                yield f"{key} is not {feature['dtype']} of shape {feature['shape']}"
            elif dtype == "float32" and not np.isfinite(values).all():
                yield f"{key} holds NaN or infinity"


class StructureCheck:
    """Give it every episode in order, then ask for `total_faults`."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        #: The space that fills `action`; None in a merged dataset, which has no labels yet.
        self.action: ActionSpace | None = layout.read_json(dataset.root / layout.FORMAT).get("action")
        self._episodes = self._frames = 0
        self._files = {layout.ENTRIES}
        self._units: dict[str, str] = {}

    def declaration_faults(self) -> Iterator[str]:
        info, features, videos = self._dataset.info, self._dataset.features, self._dataset.videos
        fixed = {"codebase_version": layout.CODEBASE_VERSION, "fps": FPS, "data_path": layout.DATA}
        for key, value in (fixed | {"video_path": layout.VIDEO if videos else None}).items():
            if info.get(key) != value:
                yield f"{key} in {layout.INFO} should be {value}"
        for key in ("chunks_size", "data_files_size_in_mb", "video_files_size_in_mb"):
            if not isinstance(info.get(key), int) or info[key] < 1:
                yield f"{key} in {layout.INFO} should be a positive whole number"
        if self.action not in (get_args(ActionSpace.__value__) if features.keys() & LABELS.keys() else [None]):
            yield f"the action space in {layout.FORMAT} does not fit the features"
            return
        slots = features.get("scene.block_poses", {"shape": [0]})["shape"][0] // 7
        expected = BOOKKEEPING | recorded_features(min(slots, 1000), {"front", *cameras_in(features)})
        expected |= action_feature(self.action or "joint_position") | (LABELS if self.action else {})
        for key in sorted(expected):
            if features.get(key) != expected[key]:
                yield f"feature {key} is missing from {layout.INFO}, or wrongly declared"
        for key in features:
            if key.startswith(("observation", "action")) and key not in (*expected, *videos):
                yield f"{key} would become an input or output of a policy"

    def file_faults(self) -> Iterator[str]:
        if self.action is None:
            return
        if not (self._dataset.root / layout.CARD).is_file():
            yield f"{layout.CARD} is missing"
        for name in (layout.PROVENANCE, layout.PROBLEMS):
            layout.read_json(self._dataset.root / name)

    def episode_faults(self, stored: StoredEpisode) -> Iterator[str]:
        entry, facts, rows = stored.entry, stored.facts, stored.rows
        index, start, frames = self._episodes, self._frames, np.arange(len(rows))
        self._episodes, self._frames = index + 1, start + len(rows)
        self._files.add(layout.data_file(entry))
        if (entry["episode_index"], facts["episode_index"]) != (index, index):
            yield "the episode tables are out of order"
        if (entry["dataset_from_index"], entry["dataset_to_index"]) != (start, self._frames):
            yield f"the range of rows in {layout.ENTRIES} is wrong"
        expected: Columns = {
            "episode_index": index,
            "frame_index": frames,
            "index": start + frames,
            "timestamp": frames / FPS,
        }
        for key, values in expected.items():
            if not np.allclose(to_numpy(rows, key), values, rtol=0, atol=TIME_TOLERANCE):
                yield f"{key} is wrong or out of order"
        tasks = self._dataset.tasks
        texts = [tasks[task] if 0 <= task < len(tasks) else None for task in np.unique(to_numpy(rows, "task_index"))]
        if not facts["task"] or texts != [facts["task"]] or entry["tasks"] != texts:
            yield "task_index does not lead to the episode's task"
        first, last = map(int, self._dataset.info["splits"].get(facts["split"], "0:0").split(":"))
        if not first <= index < last:
            yield f"not within split '{facts['split']}' in {layout.INFO}"
        if self._units.setdefault(split_unit(self._dataset.restore(stored).rollout), facts["split"]) != facts["split"]:
            yield "another copy of its rollout is in the other split"

    def total_faults(self) -> Iterator[str]:
        root, info = self._dataset.root, self._dataset.info
        totals = {
            "total_episodes": self._episodes,
            "total_frames": self._frames,
            "total_tasks": len(self._dataset.tasks),
        }
        for key, total in totals.items():
            if info.get(key) != total or not total:
                yield f"{key} in {layout.INFO} is {info.get(key)}, and the files hold {total}"
        if sum(len(range(*map(int, span.split(":")))) for span in info["splits"].values()) != self._episodes:
            yield f"the splits in {layout.INFO} do not add up to the episodes"
        for path in sorted([*root.glob("data/*/*.parquet"), *root.glob("meta/episodes/*/*.parquet")]):
            if (name := path.relative_to(root).as_posix()) not in self._files:
                yield f"{name} belongs to no episode, yet LeRobot would load it"
