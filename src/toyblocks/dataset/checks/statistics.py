"""Whether a dataset's statistics are those of its data."""

from collections.abc import Iterator

import numpy as np

from toyblocks.dataset import layout
from toyblocks.dataset.columns import numbers, numeric_spans
from toyblocks.dataset.layout import Row
from toyblocks.dataset.reading.reader import Dataset, StoredEpisode
from toyblocks.dataset.statistics import MOMENTS, NAMES, QUANTILES, Moments, quantile_ranks, table_of

TOLERANCE = 1e-6  # absolute and relative: a few roundings of a float32
PIXEL_TOLERANCE = 0.02  # of the range: pixels are sampled, so a short episode can weigh a little more than its frames
_MOMENT_ROWS = slice(0, len(MOMENTS))
_QUANTILE_ROWS = slice(len(MOMENTS), len(NAMES))
_RISING_ROWS = [NAMES.index(name) for name in ("min", *QUANTILES, "max")]
_NEAR_ZERO = 1e-12


def _agree(claimed: np.ndarray, measured: np.ndarray) -> np.ndarray:
    return np.isclose(claimed, measured, rtol=TOLERANCE, atol=TOLERANCE)


def _episode_table(entry: Row, key: str) -> np.ndarray:
    values = [entry[f"stats/{key}/{name}"] for name in NAMES]
    return np.array(values, dtype=float).reshape(len(NAMES), -1)


def _wrong_names(right: np.ndarray) -> str:
    """The statistics whose row of `right` (9, D) is false anywhere."""
    return ", ".join(name for name, row in zip(NAMES, right, strict=True) if not row.all())


def _pixels_agree(claimed: np.ndarray, pooled: Moments) -> bool:
    """Whether a video's table (9, C) fits the moments of its episodes, and its quantiles rise."""
    margin = PIXEL_TOLERANCE * (pooled.max - pooled.min) + TOLERANCE
    are_near = np.abs(claimed[_MOMENT_ROWS] - pooled.table()) <= margin
    rise = np.diff(claimed[_RISING_ROWS], axis=0) >= 0
    return bool(are_near.all() and rise.all())


class StatisticsCheck:
    """Call `load`, give it every episode, then ask for `total_faults`.

    A claimed quantile is tested by counting the values on either side of it, which needs no sorting.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._claimed: dict[str, np.ndarray] = {}
        self._counts: dict[str, list] = {}

    def load(self) -> Iterator[str]:
        features = self._dataset.features
        path = self._dataset.root / layout.STATS
        self._spans = numeric_spans(features)
        stats = layout.read_json(path)
        for key in (*self._spans, *self._dataset.videos):
            dimensions = features[key]["shape"][-1]
            shape = (dimensions,) if key in self._spans else (dimensions, 1, 1)
            with layout.blaming(path):
                values = [np.array(stats.get(key, {}).get(name, np.nan), dtype=float) for name in NAMES]
                if any(value.shape != shape or not np.isfinite(value).all() for value in values):
                    yield f"{layout.STATS} lacks statistics of {key}, or they are not finite or not of shape {shape}"
                    return
                self._claimed[key] = np.reshape(values, (len(NAMES), -1))
                self._counts[key] = stats[key].get("count")
        self._table = np.hstack([self._claimed[key] for key in self._spans])
        self._moments = Moments(self._table.shape[1])
        self._below = np.zeros_like(self._table[_QUANTILE_ROWS], dtype=int)
        self._up_to = np.zeros_like(self._below)
        self._pixels = {key: Moments(self._claimed[key].shape[1]) for key in self._dataset.videos}

    def episode_faults(self, stored: StoredEpisode) -> Iterator[str]:
        values = numbers(stored.rows, self._spans)
        self._moments.add(values)
        quantiles = self._table[_QUANTILE_ROWS]
        margin = TOLERANCE * np.abs(quantiles) + _NEAR_ZERO
        self._below += (values[:, None] < quantiles - margin).sum(axis=0)
        self._up_to += (values[:, None] <= quantiles + margin).sum(axis=0)
        with layout.blaming(self._dataset.root / layout.ENTRIES):
            for key, pixels in self._pixels.items():
                pixels.pool(len(values), *_episode_table(stored.entry, key)[_MOMENT_ROWS])
            claimed = np.hstack([_episode_table(stored.entry, key) for key in self._spans])
            right = _agree(claimed, table_of(values))
        for key, span in self._spans.items():
            if not right[:, span].all():
                yield f"the statistics of {key} in {layout.ENTRIES} are not those of the data"

    def total_faults(self) -> Iterator[str]:
        count = self._moments.count
        if not count:
            return
        ranks, _ = quantile_ranks(count)
        lower_rank, upper_rank = ranks[..., None]
        right_quantiles = (self._below <= upper_rank) & (self._up_to > lower_rank)
        right_moments = _agree(self._table[_MOMENT_ROWS], self._moments.table())
        right = np.vstack([right_moments, right_quantiles])
        for key, span in self._spans.items():
            if wrong := _wrong_names(right[:, span]):
                yield f"{wrong} of {key} in {layout.STATS}: not that of the data"
        for key, pooled in self._pixels.items():
            if not _pixels_agree(self._claimed[key], pooled):
                yield f"the statistics of {key} in {layout.STATS} are not those of its episodes"
        for key, claimed_count in self._counts.items():
            if claimed_count != [count]:
                yield f"count of {key} in {layout.STATS} is wrong"
