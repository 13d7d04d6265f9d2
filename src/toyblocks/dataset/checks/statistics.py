"""Whether a dataset's statistics are those of its data."""

from collections.abc import Iterator

import numpy as np

from toyblocks.dataset import layout
from toyblocks.dataset.columns import numbers, numeric_spans
from toyblocks.dataset.layout import Row
from toyblocks.dataset.reading.reader import Dataset, StoredEpisode
from toyblocks.dataset.writing.statistics import NAMES, Moments, quantile_ranks, table_of

TOLERANCE = 1e-6  # absolute and relative: a few roundings of a float32


def _agree(claimed: np.ndarray, measured: np.ndarray) -> np.ndarray:
    return np.isclose(claimed, measured, rtol=TOLERANCE, atol=TOLERANCE)


def _episode_table(entry: Row, key: str) -> np.ndarray:
    return np.array([entry[f"stats/{key}/{name}"] for name in NAMES], dtype=float).reshape(len(NAMES), -1)


def _named(right: np.ndarray) -> str:
    """The statistics whose row of `right` (9 or fewer, D) is false anywhere."""
    return ", ".join(name for name, row in zip(NAMES, right, strict=False) if not row.all())


class StatisticsCheck:
    """Call `load`, give it every episode, then ask for `total_faults`.

    A claimed quantile is tested by counting the values on either side of it, which needs no sorting.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._claimed: dict[str, np.ndarray] = {}
        self._counts: dict[str, list] = {}

    def load(self) -> Iterator[str]:
        features, path = self._dataset.features, self._dataset.root / layout.STATS
        self._spans = numeric_spans(features)
        stats = layout.read_json(path)
        for key in (*self._spans, *self._dataset.videos):
            shape = (features[key]["shape"][-1], *([] if key in self._spans else [1, 1]))
            with layout.blaming(path):
                values = [np.array(stats.get(key, {}).get(name, np.nan), dtype=float) for name in NAMES]
                if any(value.shape != shape or not np.isfinite(value).all() for value in values):
                    yield f"{layout.STATS} lacks statistics of {key}, or they are not finite or not of shape {shape}"
                    return
                self._claimed[key], self._counts[key] = np.reshape(values, (len(NAMES), -1)), stats[key].get("count")
        self._table = np.hstack([self._claimed[key] for key in self._spans])
        self._moments = Moments(self._table.shape[1])
        self._below, self._up_to = np.zeros((2, *self._table[4:].shape), dtype=int)
        self._pixels = {key: Moments(self._claimed[key].shape[1]) for key in self._dataset.videos}

    def episode_faults(self, stored: StoredEpisode) -> Iterator[str]:
        values = numbers(stored.rows, self._spans)
        self._moments.add(values)
        quantiles = self._table[4:]
        margin = TOLERANCE * np.abs(quantiles) + 1e-12
        self._below += (values[:, None] < quantiles - margin).sum(axis=0)
        self._up_to += (values[:, None] <= quantiles + margin).sum(axis=0)
        measured = table_of(values)
        with layout.blaming(self._dataset.root / layout.ENTRIES):
            for key, pixels in self._pixels.items():
                pixels.pool(len(values), *_episode_table(stored.entry, key)[:4])
            right = _agree(np.hstack([_episode_table(stored.entry, key) for key in self._spans]), measured)
        for key, span in self._spans.items():
            if not right[:, span].all():
                yield f"the statistics of {key} in {layout.ENTRIES} are not those of the data"

    def total_faults(self) -> Iterator[str]:
        count = self._moments.count
        if not count:
            return
        (lower, upper), _ = quantile_ranks(count)
        placed = (self._below <= upper[:, None]) & (self._up_to > lower[:, None])
        right = np.vstack([_agree(self._table[:4], self._moments.table()), placed])
        for key, span in self._spans.items():
            if wrong := _named(right[:, span]):
                yield f"{wrong} of {key} in {layout.STATS}: not that of the data"
        for key, pixels in self._pixels.items():
            claimed, pooled = self._claimed[key], pixels.table()
            # Pixels are sampled, so a short episode can weigh a little more than its frames.
            near = np.abs(claimed[:4] - pooled) <= 0.02 * (pooled[1] - pooled[0]) + TOLERANCE
            if not near.all() or (np.diff(claimed[[0, 4, 5, 6, 7, 8, 1]], axis=0) < 0).any():
                yield f"the statistics of {key} in {layout.STATS} are not those of its episodes"
        yield from (
            f"count of {key} in {layout.STATS} is wrong" for key in self._counts if self._counts[key] != [count]
        )
