"""The rate at which the robot is controlled and recorded, and the physics step that goes with it."""

import math
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

DEFAULT_FPS = 25
MIN_FPS = 5
MAX_FPS = 100

#: Physics steps a second, at least: a step is 5 ms at most. At 10 ms, towers of ten fall now and then.
MIN_PHYSICS_RATE = 200

#: The type of a setting that holds a rate.
Fps = Annotated[int, Field(ge=MIN_FPS, le=MAX_FPS)]

_ROUNDING = 1e-9  # ticks; keeps 0.28 s at 25 Hz from counting as more than 7 ticks


@dataclass(frozen=True)
class Clock:
    """One tick is one action and one recorded frame. Durations are given in seconds, and counted in ticks here."""

    fps: int = DEFAULT_FPS

    def __post_init__(self) -> None:
        if self.fps not in range(MIN_FPS, MAX_FPS + 1):
            raise ValueError(f"fps is a whole number from {MIN_FPS} to {MAX_FPS}, not {self.fps!r}")

    @property
    def tick(self) -> float:
        """Seconds from one frame to the next."""
        return 1 / self.fps

    @property
    def substeps(self) -> int:
        """Physics steps in one tick."""
        return math.ceil(MIN_PHYSICS_RATE / self.fps)

    @property
    def timestep(self) -> float:
        """Seconds in one physics step. It divides the tick exactly."""
        return 1 / (self.fps * self.substeps)

    def frames(self, seconds: float) -> int:
        """The number of ticks nearest to a duration. Any duration above zero takes at least one."""
        return max(round(seconds * self.fps), 1) if seconds > 0 else 0

    def frames_covering(self, seconds: float) -> int:
        """The fewest ticks that last at least this long."""
        return math.ceil(seconds * self.fps - _ROUNDING)

    def seconds(self, frames: float) -> float:
        """How long that many ticks last."""
        return frames / self.fps
