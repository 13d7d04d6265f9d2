"""Videos of stored episodes, rendered afterwards: so only those that are asked for cost anything."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from toyblocks.evaluation.env.observations import Sensors
from toyblocks.evaluation.suites.cases import Case
from toyblocks.render.settings import VideoSettings
from toyblocks.render.video import open_clip

SPEED = 2  # times real time
STILL = 1e-6  # m or rad within which a frame is repeated, not rendered
ENCODING = VideoSettings(keyframe_interval=50)  # these are watched from the start, so few keyframes will do


def as_frame(picture: np.ndarray) -> np.ndarray:
    """(H, W, 4) as encoders take it, for a picture (H, W, 3)."""
    return np.dstack([picture, np.full(picture.shape[:2], 255, dtype=np.uint8)])


def _frames(case: Case, states: np.ndarray, cameras: Sequence[str]) -> Iterator[np.ndarray]:
    sensors = Sensors(case)
    rendered_state = None
    first_tick = (len(states) - 1) % SPEED  # so that the last state is shown
    for tick in range(first_tick, len(states), SPEED):
        if rendered_state is None or np.abs(states[tick] - rendered_state).max() > STILL:
            rendered_state = states[tick]
            frame = as_frame(np.hstack(list(sensors.pictures(cameras, rendered_state, tick).values())))
        yield frame


def film(path: Path, case: Case, states: np.ndarray, cameras: Sequence[str]) -> None:
    """The cameras side by side, as the policy saw them, for a record's `qpos`."""
    width, height = case.size
    with open_clip(path, "rgb", (width * len(cameras), height), ENCODING, case.scene.fps) as clip:
        for frame in _frames(case, states, cameras):
            clip.write(frame)
