"""LeRobot's statistics, equal to NumPy's over all frames, in memory that does not grow with their number."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

QUANTILES = {"q01": 0.01, "q10": 0.10, "q50": 0.50, "q90": 0.90, "q99": 0.99}
MOMENTS = ("min", "max", "mean", "std")
#: The rows of a table of statistics.
NAMES = (*MOMENTS, *QUANTILES)

ROWS_PER_RUN = 16384  # sorted together for the quantiles: a few megabytes

_SIGN_BIT = np.uint32(0x80000000)
_ALL_BITS = np.uint32(0xFFFFFFFF)
_DIGIT_SHIFTS = range(28, -1, -4)  # of a float32's hexadecimal digits, the highest first
_DIGITS = np.arange(16, dtype=np.uint32)

#: Each of NAMES with a value per dimension, and `count`, as nested lists.
type Stats = dict[str, Any]


class Moments:
    """The count, range, mean and spread of the rows seen so far."""

    def __init__(self, dimensions: int) -> None:
        self.count = 0
        self.min = np.full(dimensions, np.inf)
        self.max = np.full(dimensions, -np.inf)
        self.mean = np.zeros(dimensions)
        self._squares = np.zeros(dimensions)  # the sum of squared distances from the mean

    def add(self, values: np.ndarray) -> None:
        """Take in rows (n, D)."""
        values = values.astype(float, copy=False)
        self.pool(len(values), values.min(axis=0), values.max(axis=0), values.mean(axis=0), values.std(axis=0))

    def pool(self, count: int, low: np.ndarray, high: np.ndarray, mean: np.ndarray, std: np.ndarray) -> None:
        """Take in `count` rows of which only the moments (D,) are known."""
        shift = mean - self.mean
        total = self.count + count
        self._squares += count * std**2 + shift**2 * (self.count * count / total)
        self.mean += shift * (count / total)
        self.min = np.minimum(self.min, low)
        self.max = np.maximum(self.max, high)
        self.count = total

    def table(self) -> np.ndarray:
        """(4, D) in the order of MOMENTS."""
        return np.stack([self.min, self.max, self.mean, np.sqrt(self._squares / self.count)])


def as_stats(table: np.ndarray, count: int) -> Stats:
    """LeRobot's form of a table (9, ...) in the order of NAMES."""
    return {**dict(zip(NAMES, table.tolist(), strict=True)), "count": [count]}


def stats_fields(key: str, stats: Stats) -> dict[str, Any]:
    """One feature's statistics as fields of an episode's row in LeRobot's table of episodes."""
    return {f"stats/{key}/{name}": value for name, value in stats.items()}


def stats_in(entry: Mapping[str, Any], key: str) -> Stats:
    """The inverse of `stats_fields`."""
    return {name: entry[f"stats/{key}/{name}"] for name in (*NAMES, "count")}


def quantile_ranks(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The ranks (2, 5) among `count` sorted values that each quantile lies between, and how far along (5, 1)."""
    position = np.array(list(QUANTILES.values())) * (count - 1)
    ranks = np.stack([np.floor(position), np.ceil(position)]).astype(int)
    return ranks, (position % 1)[:, None]


def table_of(values: np.ndarray) -> np.ndarray:
    """(9, D) in the order of NAMES, for rows (n, D) that fit in memory."""
    ordered = values.T.astype(float, order="C")
    ordered.sort()
    ranks, weight = quantile_ranks(len(values))
    below, above = ordered.T[ranks]
    quantiles = below + weight * (above - below)
    return np.vstack([ordered[:, 0], ordered[:, -1], ordered.mean(axis=1), ordered.std(axis=1), quantiles])


def _sort_keys(values: np.ndarray) -> np.ndarray:
    """Unsigned integers that sort as the float32 `values` do."""
    bits = values.view(np.int32)
    all_bits_if_negative = (bits >> 31).view(np.uint32)
    return bits.view(np.uint32) ^ (all_bits_if_negative | _SIGN_BIT)


def _values_of(keys: np.ndarray) -> np.ndarray:
    """The inverse of `_sort_keys`."""
    is_negative = keys < _SIGN_BIT
    bits = keys ^ np.where(is_negative, _ALL_BITS, _SIGN_BIT)
    return bits.view(np.float32).astype(float)


class Totals:
    """The statistics of any number of rows, which wait in sorted runs in a nameless file in `folder`. Close it."""

    def __init__(self, dimensions: int, folder: Path) -> None:
        self._dimensions = dimensions
        self._moments = Moments(dimensions)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._run_lengths: list[int] = []
        self._pending: list[np.ndarray] = []

    def add(self, values: np.ndarray) -> np.ndarray:
        """Take in rows (n, D). Returns their own table (9, D)."""
        table = table_of(values)
        self._moments.pool(len(values), *table[: len(MOMENTS)])
        self._pending.append(_sort_keys(values.T.astype(np.float32, order="C")))
        if self._moments.count - sum(self._run_lengths) >= ROWS_PER_RUN:
            self._write_run()
        return table

    def _write_run(self) -> None:
        run = np.hstack(self._pending)
        self._pending = []
        run.sort()
        self._file.write(run.data)
        self._run_lengths.append(run.shape[1])

    def _sorted_columns(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each run's keys, a dimension at a time."""
        self._file.seek(0)
        for length in self._run_lengths:
            keys = np.empty(length, dtype=np.uint32)
            for dimension in range(self._dimensions):
                self._file.readinto(keys.data)
                yield dimension, keys

    def _values_at(self, ranks: np.ndarray) -> np.ndarray:
        """(R, D) for `ranks` (R,). Each is found a digit at a time, by counting the rows below the 16 candidates."""
        found = np.zeros((self._dimensions, len(ranks)), dtype=np.uint32)
        for shift in _DIGIT_SHIFTS:
            candidates = found[..., None] | (_DIGITS << shift)
            rows_below = np.zeros(candidates.shape, dtype=int)
            for dimension, keys in self._sorted_columns():
                rows_below[dimension] += keys.searchsorted(candidates[dimension])
            not_too_large = rows_below <= ranks[:, None]
            digit = not_too_large.sum(axis=-1) - 1
            found |= digit.astype(np.uint32) << shift
        return _values_of(found).T

    def table(self) -> np.ndarray:
        """(9, D) in the order of NAMES, for all rows."""
        if self._pending:
            self._write_run()
        ranks, weight = quantile_ranks(self._moments.count)
        below, above = self._values_at(ranks.ravel()).reshape(*ranks.shape, self._dimensions)
        return np.vstack([self._moments.table(), below + weight * (above - below)])

    def close(self) -> None:
        self._file.close()


def histogram_table(histogram: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(9, C, 1, 1) in the order of NAMES, for counts (C, L) of the pixels that have each of the `levels` (L,)."""
    count = int(histogram[0].sum())
    up_to_level = np.cumsum(histogram, axis=1)

    def levels_at(ranks: np.ndarray | int) -> np.ndarray:
        by_channel = [levels[np.searchsorted(counts, ranks, side="right")] for counts in up_to_level]
        return np.stack(by_channel, axis=-1)

    mean = histogram @ levels / count
    variance = (histogram * (levels - mean[:, None]) ** 2).sum(axis=1) / count
    ranks, weight = quantile_ranks(count)
    below, above = levels_at(ranks)
    quantiles = below + weight * (above - below)
    table = np.vstack([levels_at(0), levels_at(count - 1), mean, np.sqrt(variance), quantiles])
    return table[..., None, None]
