"""Where on the table the stacks of a start scene stand. Plain floats: at 16 blocks they beat NumPy."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from toyblocks.robots.table import WORKSPACE_LOWER, WORKSPACE_UPPER, reach_radius

MIN_GAP = 0.002  # m between blocks of different stacks, so that none starts in contact
CLOSE_GAP = (0.003, 0.025)  # m between crowded blocks: too little for an open finger
NEXT_TO_GAP = (0.003, 0.008)  # m between blocks that must be `next_to` each other, which allows 0.01
LOW_STACK = 3  # blocks; beside a taller stack the hand cannot come down at all
TOWER_ROOM = 0.13  # m from such a stack's axis to any other: half the hand's width, and half a block
TRIES = 60  # spots per group; the first half keep TOWER_ROOM, which a full table may not have

_LOWER, _UPPER = WORKSPACE_LOWER.tolist(), WORKSPACE_UPPER.tolist()


class Cube(NamedTuple):
    """A block that stands upright: its centre (m), edge (m) and turn about the vertical (rad)."""

    slot: int
    x: float
    y: float
    z: float
    size: float
    yaw: float


type Stack = Sequence[Cube]  # from the bottom up


def _moved(stack: Stack, x: float, y: float) -> Stack:
    return [Cube(cube.slot, cube.x + x, cube.y + y, cube.z, cube.size, cube.yaw) for cube in stack]


def _spans(first: Cube, second: Cube) -> list[tuple[float, float]]:
    """For each of the four side normals: its heading, and the distance of the centres along it when they touch."""
    turn = first.yaw - second.yaw
    widening = abs(math.cos(turn)) + abs(math.sin(turn))
    return [
        (own.yaw + quarter, (own.size + other.size * widening) / 2)
        for own, other in ((first, second), (second, first))
        for quarter in (0, math.pi / 2)
    ]


def _collide(first: Cube, second: Cube) -> bool:
    x, y, edges = second.x - first.x, second.y - first.y, (first.size + second.size) / 2
    if abs(second.z - first.z) > edges + MIN_GAP or math.hypot(x, y) > edges * math.sqrt(2) + MIN_GAP:
        return False
    return all(abs(x * math.cos(way) + y * math.sin(way)) < span + MIN_GAP for way, span in _spans(first, second))


def _beside(base: Cube, other: Cube, heading: float, gap: float) -> tuple[float, float]:
    """The centre at which `base` stands `gap` from `other`, in the direction `heading` from it."""
    distance = min((span + gap) / max(abs(math.cos(heading - way)), 1e-9) for way, span in _spans(base, other))
    return other.x + distance * math.cos(heading), other.y + distance * math.sin(heading)


def _fits(stack: Stack, placed: Sequence[Stack]) -> bool:
    reach = reach_radius(stack[-1].z + stack[-1].size / 2)
    return all(
        _LOWER[0] <= cube.x <= _UPPER[0] and _LOWER[1] <= cube.y <= _UPPER[1] and math.hypot(cube.x, cube.y) <= reach
        for cube in stack
    ) and not any(_collide(cube, other) for cube in stack for others in placed for other in others)


def _has_room(stack: Stack, placed: Sequence[Stack]) -> bool:
    towers = (other for other in placed if max(len(stack), len(other)) > LOW_STACK)
    return all(math.hypot(stack[0].x - other[0].x, stack[0].y - other[0].y) >= TOWER_ROOM for other in towers)


class Member(NamedTuple):
    """A stack about the origin, and the index in its group of the earlier stack that it must be next to."""

    stack: Stack
    neighbour: int = 0


def _place_group(
    group: Sequence[Member], placed: Sequence[Stack], crowded: bool, rng: np.random.Generator
) -> list[Stack] | None:
    for attempt in range(TRIES):
        first, roomy = group[0].stack, attempt < TRIES // 2
        along, across, gap = rng.random(3).tolist()
        if crowded and placed and attempt < TRIES // 4:
            gap = CLOSE_GAP[0] + gap * (CLOSE_GAP[1] - CLOSE_GAP[0])
            x, y = _beside(first[0], placed[int(along * len(placed))][0], across * math.tau, gap)
        else:
            x, y = _LOWER[0] + along * (_UPPER[0] - _LOWER[0]), _LOWER[1] + across * (_UPPER[1] - _LOWER[1])
        stacks = [_moved(first, x, y)]
        if not _fits(stacks[0], placed) or (roomy and not _has_room(stacks[0], placed)):
            continue
        for stack, neighbour in group[1:]:
            other = stacks[neighbour][0]
            headings = (other.yaw + side * math.pi / 2 for side in rng.permutation(4).tolist())
            spots = (_moved(stack, *_beside(stack[0], other, way, rng.uniform(*NEXT_TO_GAP))) for way in headings)
            if not (spot := next((spot for spot in spots if _fits(spot, [*placed, *stacks])), None)):
                break
            stacks.append(spot)
        else:
            return stacks
    return None


def lay_out(groups: Sequence[Sequence[Member]], crowding: float, rng: np.random.Generator) -> list[Cube] | None:
    """Every block in place, in slot order; None if this draw left no room.

    Spots are uniform over the workspace, but with the chance `crowding` a group starts close to an earlier one.
    """
    placed: list[Stack] = []
    # Rows and tall stacks have the fewest spots to choose from, so they choose first.
    for group in sorted(groups, key=lambda group: (-len(group), -len(group[0].stack))):
        if not (stacks := _place_group(group, placed, rng.random() < crowding, rng)):
            return None
        placed += stacks
    return sorted(cube for stack in placed for cube in stack)
