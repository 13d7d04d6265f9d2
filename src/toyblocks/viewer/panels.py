"""The text, the timeline and the pictures beside the 3D scene."""

from collections.abc import Iterator
from html import escape

import numpy as np
from PIL import ImageColor

from toyblocks.dataset.labels import point_labels
from toyblocks.dataset.report.overlay import overlaid
from toyblocks.robots.panda import FPS
from toyblocks.vecgen.rollout import Attempt, Rollout
from toyblocks.viewer.playlists import Take

_SKILL_COLOURS = {"pick": "#3d7cc9", "place": "#3a9d5d", "flip": "#c98a1f", "rotate": "#8e5cc4", "done": "#777"}
_FAILED_COLOUR = "#d9482b"
_FAR = 2000  # mm at which depth is drawn darkest
# Greys for backdrop, table and robot; then hues a golden angle apart, so that neighbouring slots differ.
_MASK_PAINTS = ["black", "#555", "#bbb", *(f"hsl({137 * slot % 360}, 90%, 55%)" for slot in range(253))]
_MASK_COLOURS = np.array(list(map(ImageColor.getrgb, _MASK_PAINTS)), dtype=np.uint8)


def _panel(name: str, content: str) -> str:
    return f'<div id="{name}" style="padding: 0.2em 0.75em; font-size: 0.85em; overflow-wrap: anywhere">{content}</div>'


def message(text: str) -> str:
    """HTML for something that went wrong, or nothing for ''."""
    return _panel("message", f'<b style="color: {_FAILED_COLOUR}">{escape(text)}</b>') if text else ""


def caption(take: Take) -> str:
    """HTML that says which episode this is, and how it went."""
    rollout = take.rollout
    about = f"{rollout.name}, {rollout.split}, {rollout.retries} retries, {rollout.replans} re-plans"
    lines = [f"<b>{escape(take.task)}</b>", f"<code>{escape(str(rollout.goal))}</code>", escape(about)]
    if rollout.failure:
        lines.append(
            f'<b style="color: {_FAILED_COLOUR}">Failed: {escape(rollout.failure)}</b> {escape(rollout.detail)}'
        )
    return _panel("caption", "<br>".join(lines))


def step_title(tried: Attempt, rollout: Rollout) -> str:
    flags = [name for name in ("failed", "recovery", "clearing") if getattr(tried, name)]
    return " ".join([tried.step(rollout.scene.names), *flags])


def timeline(rollout: Rollout, row: int) -> str:
    """HTML with a bar for each try at a segment, a cursor at frame `row`, and what that frame is for."""
    if not len(rollout.frames):
        return _panel("timeline", "The robot never moved: this is the start scene.")
    bars = [
        f'<div class="segment" title="{escape(step_title(tried, rollout))}" style="flex: {tried.length} 0 0; '
        f"background: {_FAILED_COLOUR if tried.failed else _SKILL_COLOURS.get(tried.skill, '#2a9d9d')}; "
        f'overflow: hidden; box-shadow: inset -1px 0 white">{escape(tried.action)}</div>'
        for tried in rollout.attempts
    ]
    left = f"{100 * (row + 0.5) / len(rollout.frames):.2f}%"
    cursor = f'<div style="position: absolute; inset: -4px auto -4px {left}; border-left: 2px solid black"></div>'
    style = "display: flex; position: relative; color: white; text-align: center; white-space: nowrap; line-height: 2"
    now = f"{step_title(rollout.attempts[rollout.attempt_index[row]], rollout)}, {rollout.frames.phase[row]}"
    status = f'<div id="now" style="margin-top: 0.4em">frame {row}, {row / FPS:.2f} s: {escape(now)}</div>'
    return _panel("timeline", f'<div style="{style}">{"".join(bars)}{cursor}</div>{status}')


class Screen:
    """One video of a take. Playing on decodes one frame at a time; a jump seeks."""

    def __init__(self, take: Take, name: str) -> None:
        self._take, self._name = take, name
        self._frames: Iterator[np.ndarray] = iter(())
        self._next = len(take.rollout.frames)  # the row that `_frames` yields next

    def _frame(self, row: int) -> np.ndarray:
        if not self._next <= row < self._next + FPS:
            self._frames, self._next = self._take.videos[self._name](range(row, len(self._take.rollout.frames))), row
        # Until this succeeds the decoder counts as spent, so that after an error the next call starts afresh.
        skipped, self._next = row - self._next, len(self._take.rollout.frames)
        for _ in range(skipped):
            next(self._frames)
        frame, self._next = next(self._frames), row + 1
        return frame

    def picture(self, row: int) -> np.ndarray:
        """(H, W, 3) frame `row`. The front camera's has the action text and both points drawn on it."""
        frame, rollout, shot = self._frame(row), self._take.rollout, self._take.shot
        if frame.ndim == 2:
            frame = np.dstack([np.where(frame, np.interp(frame, [0, _FAR], [255, 30]), 0).astype(np.uint8)] * 3)
        elif self._name.endswith("_mask"):
            frame = _MASK_COLOURS[frame[..., 0]]
        if self._name != "front" or shot is None:
            return np.asarray(overlaid(frame, self._name))
        position, target = (points[row] for points in point_labels(rollout, shot).values())
        action = rollout.attempts[rollout.attempt_index[row]].action
        return np.asarray(overlaid(frame, action, position, target, shot.visible[row]))
