"""Videos of stored episodes, rendered afterwards: so only those that are asked for cost anything."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from toyblocks.evaluation.env.observations import Senses
from toyblocks.evaluation.suites.cases import Case
from toyblocks.render.settings import VideoSettings
from toyblocks.render.video import open_clip

SPEED = 2  # times real time
STILL = 1e-6  # m or rad within which a frame is repeated, not rendered


def film(path: Path, case: Case, states: np.ndarray, cameras: Sequence[str]) -> None:
    """The cameras side by side, as the policy saw them, for `states` (T, 9 + 7 N)."""
    senses, (width, height), shown = Senses(case), case.size, None
    with open_clip(path, "rgb", (width * len(cameras), height), VideoSettings(keyframe_interval=50)) as clip:
        for tick in range((len(states) - 1) % SPEED, len(states), SPEED):
            if shown is None or np.abs(states[tick] - shown).max() > STILL:
                shown, frame = states[tick], np.full((height, width * len(cameras), 4), 255, dtype=np.uint8)
                frame[..., :3] = np.hstack(list(senses.pictures(cameras, shown, tick).values()))
            clip.write(frame)
