"""A torch dataset for low-level policies."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from toyblocks.dataset.layout import FORMAT, IMAGES, read_json
from toyblocks.errors import InputError
from toyblocks.learning.samples.demonstrations import (
    Demonstrations,
    filmed_cameras,
    front_size,
    open_labelled,
    require_cameras,
)
from toyblocks.learning.samples.heatmaps import heatmaps

_NOW = ("episode_index", "frame_index", "observation.state", "goal.action", "goal.visible")
_POINTS = ("goal.position", "goal.position_target")
_AHEAD = ("plan.retract", "plan.failed")
LONGEST_CHUNK = 10_000  # frames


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
        self.cameras = tuple(filmed_cameras(dataset) if cameras is None else cameras)
        require_cameras(dataset, self.cameras)
        self._size, self._offsets, self._now = front_size(dataset), np.arange(horizon), (*_NOW, *_POINTS, *columns)
        self._shown = Demonstrations(root, (*self._now, *_AHEAD, "action"), split)
        self._rows = self._shown.rows(failed, recovery)
        self._relative = read_json(dataset.root / FORMAT)["action"].endswith("_delta")

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        row, columns = self._rows[index], self._shown.columns
        ahead, done = self._shown.ahead(row, self._offsets)
        values = {key: columns[key][row] for key in self._now} | {key: columns[key][ahead] for key in _AHEAD}
        values |= {"action": columns["action"][ahead], "plan.done": done}
        if self._relative:  # repeated, it would keep the arm going
            values["action"][1:][done[:-1], :-1] = 0
        values["goal.heatmaps"] = heatmaps(np.stack([values[key] for key in _POINTS]), self._size)
        for camera in self.cameras:
            values[IMAGES + camera] = self._shown.picture(row, camera).transpose(2, 0, 1) / np.float32(255)
        sample = {key: str(value) if isinstance(value, str) else torch.tensor(value) for key, value in values.items()}
        return sample | {"task": self._shown.tasks[int(values["episode_index"])]}
