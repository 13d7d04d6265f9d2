"""The part of the table in which blocks start and are put down. Metres, in the robot's base frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np


class Rectangle(NamedTuple):
    """The corners (x, y) of a rectangle that is square to the table."""

    lower: tuple[float, float]
    upper: tuple[float, float]

    @property
    def size(self) -> tuple[float, float]:
        return self.upper[0] - self.lower[0], self.upper[1] - self.lower[1]

    def contains(self, x: float, y: float) -> bool:
        return self.lower[0] <= x <= self.upper[0] and self.lower[1] <= y <= self.upper[1]

    def overlap(self, other: "Rectangle") -> "Rectangle | None":
        """The part that lies in both, if it has any area."""
        lower = (max(self.lower[0], other.lower[0]), max(self.lower[1], other.lower[1]))
        upper = (min(self.upper[0], other.upper[0]), min(self.upper[1], other.upper[1]))
        shared = Rectangle(lower, upper)
        return shared if min(shared.size) > 0 else None


def rectangles_from_json(values: list) -> tuple[Rectangle, ...]:
    return tuple(Rectangle((float(x0), float(y0)), (float(x1), float(y1))) for (x0, y0), (x1, y1) in values)


@dataclass(frozen=True)
class Area:
    """One or more rectangles, which bound the blocks' centres."""

    rectangles: tuple[Rectangle, ...]

    @cached_property
    def _lowers(self) -> np.ndarray:
        return np.array([rectangle.lower for rectangle in self.rectangles])

    @cached_property
    def _uppers(self) -> np.ndarray:
        return np.array([rectangle.upper for rectangle in self.rectangles])

    @property
    def lower(self) -> np.ndarray:
        """(2,) the lower corner of the rectangle around them all."""
        return self._lowers.min(axis=0)

    @property
    def upper(self) -> np.ndarray:
        """(2,) its upper corner."""
        return self._uppers.max(axis=0)

    @property
    def centre(self) -> np.ndarray:
        """(2,) the middle of the largest rectangle."""
        largest = (self._uppers - self._lowers).prod(axis=1).argmax()
        return (self._lowers[largest] + self._uppers[largest]) / 2

    def contains(self, points: np.ndarray) -> np.ndarray:
        """(...) whether each of `points` (..., 2) lies in some rectangle."""
        points = np.asarray(points)[..., None, :]
        return ((points >= self._lowers) & (points <= self._uppers)).all(axis=-1).any(axis=-1)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) the point of the area that is nearest to each of `points` (..., 2)."""
        points = np.asarray(points)[..., None, :]
        clipped = points.clip(self._lowers, self._uppers)
        best = np.linalg.norm(clipped - points, axis=-1).argmin(axis=-1)
        return np.take_along_axis(clipped, best[..., None, None], axis=-2)[..., 0, :]

    def sample(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """(count, 2) points, uniform in each rectangle. A rectangle's share follows its size."""
        if len(self.rectangles) == 1:
            return rng.uniform(self._lowers[0], self._uppers[0], (count, 2))
        sizes = (self._uppers - self._lowers).prod(axis=1)
        chosen = rng.choice(len(sizes), count, p=sizes / sizes.sum())
        return rng.uniform(self._lowers[chosen], self._uppers[chosen])
