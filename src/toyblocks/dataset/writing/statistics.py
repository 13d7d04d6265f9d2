"""LeRobot's statistics, equal to NumPy's over all frames, in memory that does not grow with their number."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

QUANTILES = {"q01": 0.01, "q10": 0.10, "q50": 0.50, "q90": 0.90, "q99": 0.99}
NAMES = ("min", "max", "mean", "std", *QUANTILES)

#: Each of NAMES with a value per dimension, and `count`, as nested lists.
type Stats = dict[str, Any]


class Moments:
    """The count, range, mean and spread of the rows seen so far."""

    def __init__(self, dimensions: int) -> None:
        self.count = 0
        self.min, self.max = np.full(dimensions, np.inf), np.full(dimensions, -np.inf)
        self.mean, self._squares = np.zeros(dimensions), np.zeros(dimensions)

    def add(self, values: np.ndarray) -> None:
        """Take in rows (n, D)."""
        values = values.astype(float, copy=False)
        self.pool(len(values), values.min(axis=0), values.max(axis=0), values.mean(axis=0), values.std(axis=0))

    def pool(self, count: int, low: np.ndarray, high: np.ndarray, mean: np.ndarray, std: np.ndarray) -> None:
        """Take in `count` rows of which only the moments (D,) are known."""
        shift, total = mean - self.mean, self.count + count
        self._squares += count * std**2 + shift**2 * (self.count * count / total)
        self.mean += shift * (count / total)
        self.min, self.max, self.count = np.minimum(self.min, low), np.maximum(self.max, high), total

    def table(self) -> np.ndarray:
        """(4, D) in the order of NAMES."""
        return np.stack([self.min, self.max, self.mean, np.sqrt(self._squares / self.count)])


def as_stats(table: np.ndarray, count: int) -> Stats:
    """LeRobot's form of a table (9, ...) in the order of NAMES."""
    return {**dict(zip(NAMES, table.tolist(), strict=True)), "count": [count]}


def quantile_ranks(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The ranks (2, 5) among `count` sorted values that each quantile lies between, and how far along (5, 1)."""
    position = np.array(list(QUANTILES.values())) * (count - 1)
    return np.stack([np.floor(position), np.ceil(position)]).astype(int), (position % 1)[:, None]


def table_of(values: np.ndarray) -> np.ndarray:
    """(9, D) in the order of NAMES, for rows (n, D) that fit in memory."""
    ordered = np.sort(values.astype(float), axis=0)
    ranks, weight = quantile_ranks(len(values))
    below, above = ordered[ranks]
    return np.vstack([ordered[0], ordered[-1], ordered.mean(0), ordered.std(0), below + weight * (above - below)])


def _order_keys(values: np.ndarray) -> np.ndarray:
    """Unsigned integers that sort as the float32 values do."""
    bits = np.ascontiguousarray(values, dtype=np.float32).view(np.uint32)
    return bits ^ np.where(bits >> 31, np.uint32(0xFFFFFFFF), np.uint32(0x80000000))


def _key_values(keys: np.ndarray) -> np.ndarray:
    return (keys ^ np.where(keys >> 31, np.uint32(0x80000000), np.uint32(0xFFFFFFFF))).view(np.float32).astype(float)


def streamed_table(batches: Callable[[], Iterable[np.ndarray]], dimensions: int, count: int) -> np.ndarray:
    """(9, D) in the order of NAMES, for `count` rows that `batches()` yields as arrays (n, D).

    The value at each wanted rank is found a byte at a time, by counting the rows below the 256 candidates.
    So the rows are read four times, and never held together.
    """
    moments = Moments(dimensions)
    ranks, weight = quantile_ranks(count)
    found = np.zeros((dimensions, ranks.size), dtype=np.uint32)
    for shift in (24, 16, 8, 0):
        candidates = found[..., None] | (np.arange(256, dtype=np.uint32) << shift)
        smaller = np.zeros(candidates.shape, dtype=int)
        for batch in batches():
            if shift == 0:
                moments.add(batch)
            for dimension, keys in enumerate(np.sort(_order_keys(batch.T))):
                smaller[dimension] += np.searchsorted(keys, candidates[dimension])
        found |= ((smaller <= ranks.reshape(-1, 1)).sum(axis=-1) - 1).astype(np.uint32) << shift
    below, above = _key_values(found).T.reshape(*ranks.shape, dimensions)
    return np.vstack([moments.table(), below + weight * (above - below)])


def histogram_table(histogram: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(9, C, 1, 1) in the order of NAMES, for counts (C, L) of the pixels that have each of the `levels` (L,)."""
    count = int(histogram[0].sum())
    ranks, weight = quantile_ranks(count)
    wanted = [0, count - 1, *ranks.ravel()]
    ranked = np.stack([levels[np.searchsorted(np.cumsum(counts), wanted, side="right")] for counts in histogram], 1)
    mean = histogram @ levels / count
    std = np.sqrt((histogram * (levels - mean[:, None]) ** 2).sum(axis=1) / count)
    below, above = ranked[2:].reshape(*ranks.shape, -1)
    return np.vstack([ranked[:2], mean, std, below + weight * (above - below)])[..., None, None]
