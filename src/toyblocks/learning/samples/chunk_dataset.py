"""A torch dataset for low-level policies."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from toyblocks.dataset.layout import IMAGES
from toyblocks.errors import InputError
from toyblocks.learning.samples.demonstrations import (
    Demonstrations,
    open_labelled,
    picture_size,
    require_cameras,
)
from toyblocks.learning.samples.heatmaps import heatmaps
from toyblocks.learning.samples.splits import select

LONGEST_CHUNK = 10_000  # frames

_POINT_KEYS = ("goal.position", "goal.position_target")
_FRAME_KEYS = ("episode_index", "frame_index", "observation.state", "goal.action", "goal.visible", *_POINT_KEYS)
_CHUNK_KEYS = ("plan.retract", "plan.failed", "plan.wander", "action")


class ChunkDataset(torch.utils.data.Dataset):
    """A sample for each frame, with the next `horizon` actions. docs/learning.md lists its keys.

    `split` may be None for all. Frames of failed tries are left out unless `failed` is set, and those that make them
    good if `recovery` is not. `cameras` default to all; `columns` are more of the dataset's to add to each sample.
    """

    def __init__(
        self,
        root: Path | str,
        horizon: int = 16,
        *,
        split: str | None = "train",
        cameras: Sequence[str] | None = None,
        columns: Sequence[str] = (),
        failed: bool = False,
        recovery: bool = True,
    ) -> None:
        if not 0 < horizon <= LONGEST_CHUNK:
            raise InputError(f"A chunk's horizon is 1 to {LONGEST_CHUNK} frames, not {horizon}.")
        dataset = open_labelled(root)
        self.cameras = tuple(dataset.cameras if cameras is None else cameras)
        require_cameras(dataset, self.cameras)
        self._picture_size = picture_size(dataset)
        self._offsets = np.arange(horizon)
        self._frame_keys = (*_FRAME_KEYS, *columns)
        self._chunk_keys = [key for key in _CHUNK_KEYS if key in dataset.features]
        self._demonstrations = Demonstrations(dataset, (*self._frame_keys, *self._chunk_keys), select(dataset, split))
        self._rows = self._demonstrations.rows(failed, recovery)
        self._actions_are_deltas = dataset.format["action"].endswith("_delta")

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        row = self._rows[index]
        columns = self._demonstrations.columns
        ahead, done = self._demonstrations.ahead(row, self._offsets)
        values = {key: columns[key][row] for key in self._frame_keys}
        values |= {key: columns[key][ahead] for key in self._chunk_keys}
        values.setdefault("plan.wander", np.zeros_like(done))  # format 1 has no detours
        values["plan.done"] = done
        if self._actions_are_deltas:
            # A repeated delta would keep the arm going. The last number is the gripper's opening, which stays.
            is_repeat = np.append(False, done[:-1])
            values["action"][is_repeat, :-1] = 0

        points = np.stack([values[key] for key in _POINT_KEYS])
        values["goal.heatmaps"] = heatmaps(points, self._picture_size)
        for camera in self.cameras:
            picture = self._demonstrations.picture(row, camera)
            values[IMAGES + camera] = picture.transpose(2, 0, 1) / np.float32(255)

        sample = {key: str(value) if isinstance(value, str) else torch.tensor(value) for key, value in values.items()}
        sample["task"] = self._demonstrations.tasks[int(values["episode_index"])]
        return sample
