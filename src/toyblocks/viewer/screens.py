"""The videos beside the 3D scene."""

from collections.abc import Iterator

import numpy as np
from PIL import ImageColor

from toyblocks.dataset.labels import point_labels
from toyblocks.dataset.report.overlay import overlaid
from toyblocks.viewer.playlists import Take

FARTHEST = 2000  # mm at which depth is drawn darkest
LONGEST_SKIP = 1.0  # s of frames that are decoded and dropped; a longer jump seeks
GOLDEN_ANGLE = 137  # degrees of hue between the masks of neighbouring slots

_MASK_PAINTS = ["black", "#555", "#bbb"]  # backdrop, table and robot
_MASK_PAINTS += [f"hsl({GOLDEN_ANGLE * slot % 360}, 90%, 55%)" for slot in range(256 - len(_MASK_PAINTS))]
_MASK_COLOURS = np.array(list(map(ImageColor.getrgb, _MASK_PAINTS)), dtype=np.uint8)


def _depth_picture(depth: np.ndarray) -> np.ndarray:
    """(H, W, 3), brighter where it is nearer, and black for the backdrop."""
    brightness = np.where(depth, np.interp(depth, [0, FARTHEST], [255, 30]), 0)
    return np.dstack([brightness.astype(np.uint8)] * 3)


class Screen:
    """One video of a take. Playing on decodes one frame at a time; a jump seeks."""

    def __init__(self, take: Take, name: str) -> None:
        self._take = take
        self._name = name
        self._frames: Iterator[np.ndarray] = iter(())
        self._next_row: int | None = None  # that `_frames` yields

    def _frame(self, row: int) -> np.ndarray:
        rollout = self._take.rollout
        next_row = self._next_row
        if next_row is None or not 0 <= row - next_row < rollout.scene.clock.frames(LONGEST_SKIP):
            self._frames = self._take.videos[self._name](range(row, len(rollout.frames)))
            next_row = row
        self._next_row = None  # so that after an error the next call starts afresh
        for _ in range(row - next_row):
            next(self._frames)
        frame = next(self._frames)
        self._next_row = row + 1
        return frame

    def picture(self, row: int) -> np.ndarray:
        """(H, W, 3) frame `row`. The camera that the points refer to has them drawn on it, with the action text."""
        frame = self._frame(row)
        rollout = self._take.rollout
        shot = self._take.shot
        if frame.ndim == 2:
            frame = _depth_picture(frame)
        elif self._name.endswith("_mask"):
            frame = _MASK_COLOURS[frame[..., 0]]
        if shot is None or self._name != shot.points_camera:
            return np.asarray(overlaid(frame, self._name))
        position, target = (points[row] for points in point_labels(rollout, shot).values())
        action = rollout.attempts[rollout.attempt_index[row]].action
        return np.asarray(overlaid(frame, action, position, target, shot.visible[row]))
