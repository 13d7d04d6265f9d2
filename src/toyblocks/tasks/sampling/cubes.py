"""Upright blocks as plain floats, which at 16 blocks are faster than NumPy."""

import math
from collections.abc import Sequence
from typing import NamedTuple

MIN_GAP = 0.002  # m between blocks of different stacks, so that none starts in contact


class Cube(NamedTuple):
    """A block that stands upright: its centre (m), edge (m) and turn about the vertical (rad)."""

    slot: int
    x: float
    y: float
    z: float
    size: float
    yaw: float

    @property
    def top(self) -> float:
        return self.z + self.size / 2


type Stack = Sequence[Cube]  # from the bottom up


def moved(stack: Stack, x: float, y: float) -> Stack:
    return [Cube(cube.slot, cube.x + x, cube.y + y, cube.z, cube.size, cube.yaw) for cube in stack]


def _separating_axes(first: Cube, second: Cube) -> list[tuple[float, float]]:
    """For each of the four side normals: its heading, and the distance of the centres along it when they touch."""
    turn = first.yaw - second.yaw
    widening = abs(math.cos(turn)) + abs(math.sin(turn))
    return [
        (own.yaw + quarter, (own.size + other.size * widening) / 2)
        for own, other in ((first, second), (second, first))
        for quarter in (0, math.pi / 2)
    ]


def collide(first: Cube, second: Cube) -> bool:
    """Whether the two are less than MIN_GAP apart."""
    x = second.x - first.x
    y = second.y - first.y
    mean_edge = (first.size + second.size) / 2
    if abs(second.z - first.z) > mean_edge + MIN_GAP or math.hypot(x, y) > mean_edge * math.sqrt(2) + MIN_GAP:
        return False
    return all(
        abs(x * math.cos(heading) + y * math.sin(heading)) < touching + MIN_GAP
        for heading, touching in _separating_axes(first, second)
    )


def beside(cube: Cube, other: Cube, heading: float, gap: float) -> tuple[float, float]:
    """The centre at which `cube` stands `gap` from `other`, in the direction `heading` from it."""
    distance = min(
        (touching + gap) / max(abs(math.cos(heading - normal)), 1e-9)
        for normal, touching in _separating_axes(cube, other)
    )
    return other.x + distance * math.cos(heading), other.y + distance * math.sin(heading)
