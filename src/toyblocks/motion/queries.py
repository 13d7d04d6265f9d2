"""The questions that planning asks of a motion back end.

Planning code is written for one environment, as a generator that yields a query and is sent its answer.
Whoever drives the generators answers the queries of all environments in one launch.
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np

from toyblocks.world.scene import Scene

type Asking[Result] = Generator[Any, Any, Result]

#: What the block that a skill acts on is, at some point of a motion: an obstacle where the scene has it,
#: moving with the tool, or left out of the check because the fingers are around it.
UNTOUCHED, CARRIED, RELEASED = 0, 1, 2

#: Bits of a collision mask, above those of the block slots.
TABLE, ITSELF = 1 << 29, 1 << 30


@dataclass(frozen=True, eq=False)
class Reach:
    """Solve IK along M candidate chains of K tool poses, and check the way between them. Answer: `Reached`."""

    scene: Scene
    slot: int  # the block acted on
    poses: np.ndarray  # (M, K, 4, 4) tool to base; each is solved from the one before
    widths: np.ndarray  # (M, K) m, on the way to each pose
    touches: np.ndarray  # (M, K) on the way to each pose
    grips: np.ndarray  # (M, 4, 4) block to tool, while it is carried
    swivels: np.ndarray  # (M,) rad by which the elbow swings out in the first guess


@dataclass(frozen=True, eq=False)
class Reached:
    arms: np.ndarray  # (M, K, 7)
    reachable: np.ndarray  # (M,) booleans: solved, and clear of the table and of the robot itself
    blockers: np.ndarray  # (M,) bit masks of the block slots in the way

    @property
    def free(self) -> np.ndarray:
        return self.reachable & (self.blockers == 0)


@dataclass(frozen=True, eq=False)
class Check:
    """Check T states of the robot for collisions. Answer: a bit mask for each, (T,)."""

    scene: Scene
    slot: int
    arms: np.ndarray  # (T, 7)
    widths: np.ndarray  # (T,) m
    touches: np.ndarray  # (T,)
    margins: np.ndarray  # (T,) m of extra room
    grip: np.ndarray  # (4, 4) block to tool


@dataclass(frozen=True, eq=False)
class Transit:
    """Plan a free move. Answer: joint angles (K, 7) along it, or None to leave it to our own routing."""

    scene: Scene
    slot: int
    start: np.ndarray  # (7,)
    goal: np.ndarray  # (7,)
    touch: int
    grip: np.ndarray  # (4, 4) block to tool
