"""A dataset's frames in memory, with where each step begins and ends. It needs no torch."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from toyblocks.dataset import layout
from toyblocks.dataset.columns import Columns, to_numpy
from toyblocks.dataset.reading.reader import Dataset, StoredEpisode
from toyblocks.dataset.videos import read_frames
from toyblocks.errors import InputError, suggest

_LABELS = ("episode_index", "frame_index", "plan.done", "plan.attempt", "plan.failed", "plan.recovery")
#: Facts of an episode, which can be asked for like columns. Unused slots have size zero.
SIZES, TABLE_HEIGHT = "scene.block_sizes", "scene.table_height"


def open_labelled(root: Path | str) -> Dataset:
    """The dataset, if it has been annotated."""
    dataset = Dataset(root)
    if "goal.action" not in dataset.features:
        raise InputError(f"{root} has no labels. Did you mean {dataset.root.parent / 'dataset'}?")
    return dataset


def filmed_cameras(dataset: Dataset) -> list[str]:
    return [key.removeprefix(layout.IMAGES) for key in dataset.videos if not key.endswith(("_depth", "_mask"))]


def require_cameras(dataset: Dataset, cameras: Iterable[str]) -> None:
    """Refuse a dataset that has no colour video of one of these."""
    filmed = filmed_cameras(dataset)
    for camera in cameras:
        if camera not in filmed:
            hint = suggest(camera, filmed) if filmed else "Give its experiment a pass in `render.passes`."
            raise InputError(f"{dataset.root} has no video of the camera '{camera}'. {hint}")


def front_size(dataset: Dataset) -> tuple[int, int]:
    """The width and height of the picture that the goal's pixels lie in, whether or not it was filmed."""
    if dataset.videos:
        height, width, _ = dataset.features[dataset.videos[0]]["shape"]
    else:
        with layout.blaming(dataset.root / layout.PROVENANCE):
            width, height = layout.read_json(dataset.root / layout.PROVENANCE)["config"]["render"]["size"]
    return width, height


def _chosen(dataset: Dataset, split: str | None, count: int | None) -> set[int]:
    """The episodes of `count` rollouts, taken from the problems in turn, so that a larger count only adds to them."""
    with layout.blaming(dataset.root / layout.FACTS):
        facts = pq.read_table(dataset.root / layout.FACTS, columns=["problem", "rollout", "split"]).to_pylist()
    rows = {index: row for index, row in enumerate(facts) if split in (None, row["split"])}
    if not rows:
        hint = suggest(split or "", sorted({row["split"] for row in facts}))
        raise InputError(f"{dataset.root} has no '{split}' episodes. {hint}")
    seen, turn = Counter[str](), {}
    for row in rows.values():
        if row["rollout"] not in turn:
            turn[row["rollout"]] = seen[row["problem"]]
            seen[row["problem"]] += 1
    if count is not None and not 0 < count <= len(turn):
        raise InputError(f"{dataset.root} has {len(turn)} demonstrations to choose from, not {count}.")
    rollouts = set(sorted(turn, key=turn.__getitem__)[:count])
    return {index for index, row in rows.items() if row["rollout"] in rollouts}


def _column(stored: StoredEpisode, key: str, slots: int) -> np.ndarray:
    if key == SIZES:
        known = stored.facts["block_sizes"]
        sizes = np.zeros((len(stored.rows), slots), dtype=np.float32)
        sizes[:, : len(known)] = known
        return sizes
    if key == TABLE_HEIGHT:
        return np.full(len(stored.rows), stored.facts["table_height"], dtype=np.float32)
    return to_numpy(stored.rows, key)


class Demonstrations:
    """The columns `keys` of a split's episodes, or of all with `split=None`, one episode after another.

    `count` limits the number of demonstrations; all renders of a rollout are one. A row is a place in `columns`.
    """

    def __init__(self, root: Path | str, keys: Sequence[str], split: str | None, count: int | None = None) -> None:
        self.dataset = dataset = open_labelled(root)
        known = [key for key, feature in dataset.features.items() if feature["dtype"] not in ("video", "language")]
        for key in keys:
            if key not in (*known, SIZES, TABLE_HEIGHT):
                raise InputError(f"{root} has no column '{key}' of numbers or plain text. {suggest(key, known)}")
        chosen, slots = _chosen(dataset, split, count), dataset.features["scene.block_poses"]["shape"][0] // 7
        parts: dict[str, list[np.ndarray]] = {key: [] for key in (*_LABELS, *keys)}
        self.tasks: dict[int, str] = {}
        self._entries: dict[int, layout.Row] = {}
        rollouts = set()
        for index, stored in enumerate(dataset.stored()):
            if index in chosen:
                self.tasks[index] = stored.facts["task"]
                self._entries[index] = {key: value for key, value in stored.entry.items() if key.startswith("videos/")}
                rollouts.add(stored.facts["rollout"])
                for key, values in parts.items():
                    values.append(_column(stored, key, slots))
        self.count = len(rollouts)
        self.columns: Columns = {key: np.concatenate(parts.pop(key)) for key in list(parts)}
        done, rows = self.columns["plan.done"], np.arange(len(self.columns["plan.done"]))
        begins = np.append(True, done[:-1] | (np.diff(self.columns["plan.attempt"]) != 0))
        #: For each row, the first row of its try and the last of its segment.
        self.first = np.maximum.accumulate(np.where(begins, rows, 0))
        self.last = np.minimum.accumulate(np.where(done, rows, rows[-1])[::-1])[::-1]

    def rows(self, failed: bool = False, recovery: bool = True) -> np.ndarray:
        """The rows to learn from: with or without failed tries, and the tries that make them good."""
        return np.flatnonzero((failed | ~self.columns["plan.failed"]) & (recovery | ~self.columns["plan.recovery"]))

    def ahead(self, rows: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pause labelling. The rows (..., K) that lie `offsets` (K,) frames on, but never past their segment's last;
        and whether (..., K) that last one has been reached."""
        wanted, last = np.add.outer(rows, offsets), self.last[rows][..., None]
        return np.minimum(wanted, last), wanted >= last

    def picture(self, row: int, camera: str) -> np.ndarray:
        """(H, W, 3) uint8"""
        entry, frame = self._entries[int(self.columns["episode_index"][row])], int(self.columns["frame_index"][row])
        (picture,) = read_frames(self.dataset.root, entry, layout.IMAGES + camera, range(frame, frame + 1))
        return picture
