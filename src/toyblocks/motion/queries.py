"""The questions that planning asks of a motion back end.

Planning code is written for one environment, as a generator that yields a query and is sent its answer.
Whoever drives the generators answers the queries of all environments in one launch.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from toyblocks.world.regions import Region
from toyblocks.world.scene import Scene

type Asking[Result] = Generator[Any, Any, Result]

# What the block that a skill acts on is to the collision check, at some point of a motion.
UNTOUCHED = 0  # an obstacle, where the scene has it
CARRIED = 1  # it moves with the tool
RELEASED = 2  # left out, because the fingers are around it

# Bits of a collision mask, above those of the block slots.
TABLE = 1 << 29  # or the wall of a bin: neither can be moved
ITSELF = 1 << 30


@dataclass(frozen=True, eq=False)
class Reach:
    """Solve IK along M candidates of K tool poses each, and check the way between them. Answer: `Reached`.

    An arm of five joints meets each pose but for the swing of the tool's z axis out of the arm's vertical plane.
    """

    scene: Scene
    slot: int  # the block acted on
    poses: np.ndarray  # (M, K, 4, 4) tool to base; each is solved from the one before
    widths: np.ndarray  # (M, K) m, on the way to each pose
    touches: np.ndarray  # (M, K) on the way to each pose
    grips: np.ndarray  # (M, 4, 4) block to tool, while it is carried
    swivels: np.ndarray  # (M,) rad by which the elbow swings out in the first guess


@dataclass(frozen=True, eq=False)
class Reached:
    arms: np.ndarray  # (M, K, J)
    reachable: np.ndarray  # (M,) booleans: solved, and clear of the table, of bins and of the robot itself
    blockers: np.ndarray  # (M,) bit masks of the block slots in the way

    @property
    def free(self) -> np.ndarray:
        return self.reachable & (self.blockers == 0)


@dataclass(frozen=True, eq=False)
class Check:
    """Check T states of the robot for collisions. Answer: a bit mask for each, (T,)."""

    scene: Scene
    slot: int
    arms: np.ndarray  # (T, J)
    widths: np.ndarray  # (T,) m
    touches: np.ndarray  # (T,)
    margins: np.ndarray  # (T,) m of extra room
    grip: np.ndarray  # (4, 4) block to tool


@dataclass(frozen=True, eq=False)
class Transit:
    """Plan a free move. Answer: joint angles (K, J) along it, or None to leave it to our own routing."""

    scene: Scene
    slot: int
    start: np.ndarray  # (J,)
    goal: np.ndarray  # (J,)
    touch: int
    grip: np.ndarray  # (4, 4) block to tool


def scene_walls(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The walls of all of the scene's bins, as boxes: poses (W, 7) and half edges (W, 3)."""
    return _walls(scene.regions, float(scene.table_height) if scene.regions else 0.0)


@lru_cache(maxsize=4096)  # every query of an episode has the same
def _walls(regions: tuple[Region, ...], table_height: float) -> tuple[np.ndarray, np.ndarray]:
    none = np.zeros((0, 7)), np.zeros((0, 3))
    poses, halves = zip(none, *(region.walls(table_height) for region in regions), strict=True)
    return np.concatenate(poses), np.concatenate(halves)


def answer_in_groups[Query, Key: Hashable, Answer](
    queries: Sequence[Query], key: Callable[[Query], Key], answer: Callable[[Key, list[Query]], list[Answer]]
) -> list[Answer]:
    """The answers to `queries` in their order, from one call of `answer` for those of each `key`."""
    groups = defaultdict(list)
    for row, query in enumerate(queries):
        groups[key(query)].append(row)
    answers: dict[int, Answer] = {}
    for shared, rows in groups.items():
        answers.update(zip(rows, answer(shared, [queries[row] for row in rows]), strict=True))
    return [answers[row] for row in range(len(queries))]
