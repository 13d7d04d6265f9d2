"""Something that leads the arm off the path that its actions give, for a moment."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Disturbance:
    """An offset that the simulator adds to the arm's targets: it grows smoothly from nothing, and fades again.

    To position servos that is the same as a push from outside. The actions don't contain it.
    """

    begin: float  # s after the scene's start
    rise: float  # s in which the offset grows
    fall: float  # s in which it fades
    offset: tuple[float, ...]  # rad for each of the arm's joints, at its largest

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Disturbance":
        return cls(values["begin"], values["rise"], values["fall"], tuple(values["offset"]))
