"""The choices of `toyblocks bench`, apart from its code so that the command line starts quickly."""

from dataclasses import dataclass, field
from typing import Any

SIZES = ("quick", "default", "full")


@dataclass(frozen=True)
class Part:
    """An entry of an experiment's `tasks` to measure. The counts are for each of the SIZES."""

    task: dict[str, Any]
    problems: tuple[int, int, int]
    episodes: tuple[int, int, int] = (2, 16, 16)  # of each problem; in play, scenes
    goals: tuple[int, int, int] | None = None  # in each scene of play
    execution: dict[str, Any] = field(default_factory=dict)


TOWERS = {"generator": "towers", "start": "any"}  # the hardest start
UNREAD_TOWERS = {**TOWERS, "readable": False}

#: Measured without pixels.
SIMULATED = {
    "stack": Part({"generator": "stack"}, problems=(1, 32, 32)),
    "towers": Part(TOWERS, problems=(1, 8, 63)),
    "towers_unread": Part(UNREAD_TOWERS, problems=(1, 4, 20)),
    "flip": Part({"generator": "flip"}, problems=(1, 4, 32)),
    "rotate": Part({"generator": "rotate"}, problems=(1, 2, 16)),
    "spell": Part({"generator": "spell"}, problems=(1, 4, 20)),
    "sort": Part({"generator": "sort"}, problems=(1, 4, 20)),
    "arrange": Part({"generator": "arrange"}, problems=(1, 4, 20)),
    "play": Part({"generator": "play"}, problems=(1, 2, 10), episodes=(1, 2, 5), goals=(2, 40, 40)),
    "interrupted": Part(
        {"generator": "play"},
        problems=(1, 2, 10),
        episodes=(1, 2, 5),
        goals=(2, 10, 10),
        execution={"interrupted_grasps": 1.0},
    ),
    "wander": Part(TOWERS, problems=(1, 2, 20), execution={"wander": 1.0}),
    "search": Part({"generator": "search"}, problems=(1, 1, 6)),
}

#: One episode of each problem is rendered. Set-up weighs most in short episodes.
RENDERED = {
    "render": Part(TOWERS, problems=(1, 4, 8)),
    "render_short": Part({"generator": "stack"}, problems=(1, 6, 12)),
    "filmed": Part(UNREAD_TOWERS, problems=(1, 4, 8)),
}

PARTS = (*SIMULATED, *RENDERED)
