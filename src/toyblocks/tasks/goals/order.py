"""What facts such as `left_of` say, together, about the order of blocks along x and y."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from toyblocks.tasks.vocabulary import listed
from toyblocks.world.formulas import Condition, Fact, fact_of
from toyblocks.world.predicates import Offset

_ROUNDING = 1e-9  # edges


def offsets_of(condition: Condition) -> tuple[Offset, ...]:
    fact = fact_of(condition)
    return fact.predicate.offsets(fact, wanted=isinstance(condition, Fact))


def sets_an_order(condition: Condition) -> bool:
    """Whether the condition keeps one block beyond another. Without such a one, all could stand in one place."""
    return any(offset.least > 0 for offset in offsets_of(condition))


@dataclass(frozen=True, eq=False)
class Order:
    """`least[axis, i, j]`: block i's centre is at least that many edges beyond block j's; -inf if nothing says so."""

    names: tuple[str, ...]
    least: np.ndarray  # (2, N, N)
    conditions: tuple[Condition, ...]

    @classmethod
    def of(cls, conditions: Iterable[Condition], names: Iterable[str]) -> "Order":
        conditions = tuple(conditions)
        slots = {name: slot for slot, name in enumerate(names)}
        least = np.where(np.eye(len(slots), dtype=bool), 0.0, -np.inf)[None].repeat(2, axis=0)
        for condition in conditions:
            for offset in offsets_of(condition):
                entry = offset.axis, slots[offset.further], slots[offset.nearer]
                least[entry] = max(least[entry], offset.least)
        # The longest chains, by Floyd and Warshall's method.
        for between in range(len(slots)):
            least = np.maximum(least, least[:, :, between, None] + least[:, None, between, :])
        return cls(tuple(slots), least, conditions)

    @property
    def extent(self) -> np.ndarray:
        """(2,) the edges that the outermost centres are apart, at least, along x and y."""
        return self.least.max(axis=(1, 2))

    def conflict(self) -> str | None:
        """Why the conditions can't hold together, if a block would have to be beyond itself."""
        for axis, direction in enumerate(("from back to front", "from left to right")):
            beyond_itself = np.flatnonzero(self.least[axis].diagonal() > _ROUNDING)
            circle = {self.names[slot] for slot in beyond_itself}
            involved = [
                condition
                for condition in self.conditions
                if any(one.axis == axis and {one.further, one.nearer} <= circle for one in offsets_of(condition))
            ]
            if involved:
                return f"{listed(involved)} contradict each other: no order {direction} fits"
        return None
