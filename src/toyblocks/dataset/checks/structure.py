"""Whether a dataset's declarations, files, indices and totals agree with each other."""

from collections.abc import Iterator, Mapping
from typing import get_args

import numpy as np
import pyarrow as pa

from toyblocks.dataset import layout
from toyblocks.dataset.columns import (
    BOOKKEEPING,
    POSE,
    Columns,
    Feature,
    action_feature,
    label_features,
    recorded_features,
    to_numpy,
)
from toyblocks.dataset.episodes import Episode, cameras_in
from toyblocks.dataset.reading.reader import Dataset, StoredEpisode
from toyblocks.dataset.settings import ActionSpace
from toyblocks.dataset.videos import TIME_TOLERANCE, video_key
from toyblocks.dataset.writing.sources import split_unit
from toyblocks.world.clock import MAX_FPS, MIN_FPS

_SINCE_FORMAT_2 = (".distortion", "plan.wander")  # how the names of the columns end that format 1 lacks


def column_faults(rows: pa.Table, features: Mapping[str, Feature]) -> Iterator[str]:
    """Every column is declared, has its declared type and shape, and has a finite value in every row."""
    declared = {key: feature for key, feature in features.items() if feature["dtype"] != "video"}
    for key in rows.column_names:
        if key not in declared:
            yield f"column {key} is not declared in {layout.INFO}"
    for key, feature in declared.items():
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


def _expected_features(dataset: Dataset) -> dict[str, Feature]:
    """All but the videos and the language columns."""
    robot = dataset.robot
    pose_names = dataset.features.get("scene.block_poses", {}).get("names", ())
    slots = len(pose_names) // len(POSE)
    cameras = {dataset.points_camera, *cameras_in(dataset.features)}
    features = BOOKKEEPING | recorded_features(robot, slots, cameras)
    features |= action_feature(robot, dataset.format.get("action", "joint_position"))
    if dataset.is_annotated:
        features |= label_features(robot)
    if dataset.format["format_version"] == 1:
        features = {key: feature for key, feature in features.items() if not key.endswith(_SINCE_FORMAT_2)}
    return features


def _split_range(text: str) -> range:
    start, stop = text.split(":")
    return range(int(start), int(stop))


class StructureCheck:
    """Give it every episode in order, then ask for `total_faults`."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._episodes = 0
        self._frames = 0
        self._files = {layout.ENTRIES}
        self._splits: dict[str, str] = {}  # by split unit

    def _info_faults(self) -> Iterator[str]:
        info = self._dataset.info
        fixed = {
            "codebase_version": layout.CODEBASE_VERSION,
            "data_path": layout.DATA,
            "video_path": layout.VIDEO if self._dataset.videos else None,
        }
        for key, value in fixed.items():
            if info.get(key) != value:
                yield f"{key} in {layout.INFO} should be {value}"
        if info["fps"] not in range(MIN_FPS, MAX_FPS + 1):
            yield f"fps in {layout.INFO} should be a whole number from {MIN_FPS} to {MAX_FPS}"
        for key in ("chunks_size", "data_files_size_in_mb", "video_files_size_in_mb"):
            if not isinstance(info.get(key), int) or info[key] < 1:
                yield f"{key} in {layout.INFO} should be a positive whole number"

    def declaration_faults(self) -> Iterator[str]:
        dataset = self._dataset
        yield from self._info_faults()
        has_labels = bool(dataset.features.keys() & label_features(dataset.robot).keys())
        has_action_space = dataset.format.get("action") in get_args(ActionSpace.__value__)
        if not (has_action_space == has_labels == dataset.is_annotated):
            yield f"the action space in {layout.FORMAT} does not fit the features"
            return
        expected = _expected_features(dataset)
        for key in sorted(expected):
            if dataset.features.get(key) != expected[key]:
                yield f"feature {key} is missing from {layout.INFO}, or wrongly declared"
        for key in dataset.features:
            if key.startswith(("observation", "action")) and key not in (*expected, *dataset.videos):
                yield f"{key} would become an input or output of a policy"
        # Format 1 put the points in the front camera even if it filmed with others.
        needs_filmed_points = dataset.videos and dataset.format["format_version"] > 1
        if needs_filmed_points and video_key(dataset.points_camera) not in dataset.videos:
            yield f"points_camera in {layout.FORMAT} is not a camera that was filmed"

    def _index_faults(self, stored: StoredEpisode, index: int, first_row: int) -> Iterator[str]:
        entry = stored.entry
        length = len(stored.rows)
        if entry["episode_index"] != index or stored.facts["episode_index"] != index:
            yield "the episode tables are out of order"
        if entry["dataset_from_index"] != first_row or entry["dataset_to_index"] != first_row + length:
            yield f"the range of rows in {layout.ENTRIES} is wrong"
        frames = np.arange(length)
        expected: Columns = {
            "episode_index": index,
            "frame_index": frames,
            "index": first_row + frames,
            "timestamp": frames / self._dataset.fps,
        }
        for key, values in expected.items():
            if not np.allclose(to_numpy(stored.rows, key), values, rtol=0, atol=TIME_TOLERANCE):
                yield f"{key} is wrong or out of order"

    def episode_faults(self, stored: StoredEpisode) -> Iterator[str]:
        index = self._episodes
        first_row = self._frames
        self._episodes += 1
        self._frames += len(stored.rows)
        self._files.add(layout.data_file(stored.entry))
        yield from self._index_faults(stored, index, first_row)

        task = stored.facts["task"]
        texts = dict(enumerate(self._dataset.tasks))
        texts_of_rows = [texts.get(number) for number in np.unique(to_numpy(stored.rows, "task_index"))]
        if not task or texts_of_rows != [task] or stored.entry["tasks"] != [task]:
            yield "task_index does not lead to the episode's task"
        split = stored.facts["split"]
        if index not in _split_range(self._dataset.info["splits"].get(split, "0:0")):
            yield f"not within split '{split}' in {layout.INFO}"

    def split_faults(self, episode: Episode) -> Iterator[str]:
        split = episode.rollout.split
        if self._splits.setdefault(split_unit(episode.rollout), split) != split:
            yield "another copy of its rollout is in the other split"

    def total_faults(self) -> Iterator[str]:
        root = self._dataset.root
        info = self._dataset.info
        totals = {
            "total_episodes": self._episodes,
            "total_frames": self._frames,
            "total_tasks": len(self._dataset.tasks),
        }
        for key, total in totals.items():
            if info.get(key) != total or not total:
                yield f"{key} in {layout.INFO} is {info.get(key)}, and the files hold {total}"
        if sum(len(_split_range(text)) for text in info["splits"].values()) != self._episodes:
            yield f"the splits in {layout.INFO} do not add up to the episodes"
        for path in sorted([*root.glob("data/*/*.parquet"), *root.glob("meta/episodes/*/*.parquet")]):
            name = path.relative_to(root).as_posix()
            if name not in self._files:
                yield f"{name} belongs to no episode, yet LeRobot would load it"
        if self._dataset.is_annotated and not (root / layout.CARD).is_file():
            yield f"{layout.CARD} is missing"
