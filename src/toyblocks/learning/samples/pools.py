"""Random samples with pictures, fast and in a fixed amount of memory.

Decoding one frame of a video takes as long as decoding ten in a row. So samples are decoded a pool at a time, from
episodes drawn at random, and each pool serves several passes before the next takes its place.
"""

import math

import numpy as np

from toyblocks.dataset.columns import Columns
from toyblocks.keys import keyed_rng
from toyblocks.learning.samples.episode_store import EpisodeStore

#: The key of the samples' pictures, (B, cameras, H, W, 3) uint8.
PICTURES = "pictures"

POOL_BYTES = 2**28  # of pictures
POOL_USES = 6  # passes through each pool, which leave decoding a seventh of the work
KEPT_PER_SECOND = 4  # of an episode's frames: neighbours are alike, and fewer of each make room for more scenes


def _draw(lengths: list[int], count: int, least_share: float, rng: np.random.Generator) -> list[tuple[int, np.ndarray]]:
    """`count` samples of as many random episodes as it takes, as `EpisodeStore.read` wants them."""
    share = max(least_share, count / sum(lengths))
    rows: dict[int, np.ndarray] = {}
    for episode in rng.permutation(len(lengths)).tolist():
        taken = min(math.ceil(share * lengths[episode]), lengths[episode], count)
        if not taken:
            break
        rows[episode] = np.sort(rng.choice(lengths[episode], taken, replace=False))
        count -= taken
    return sorted(rows.items())


def _picture_buffer(store: EpisodeStore, size: tuple[int, int], most_bytes: int) -> np.ndarray:
    width, height = size
    shape = (len(store.cameras), height, width, 3)
    count = min(max(most_bytes // math.prod(shape), 1), sum(store.lengths))
    return np.empty((count, *shape), np.uint8)


def fixed_samples(store: EpisodeStore, size: tuple[int, int], most_bytes: int) -> Columns:
    """As many samples as have `most_bytes` of pictures, from all over the store; the same at every call."""
    pictures = _picture_buffer(store, size, most_bytes)
    wanted = _draw(store.lengths, len(pictures), 0.0, keyed_rng("fixed samples"))
    return store.read(wanted, pictures) | {PICTURES: pictures}


class Pools:
    """Batches with pictures of `size`: width and height. Each depends on the seed and its own step alone."""

    def __init__(self, store: EpisodeStore, size: tuple[int, int], batch_size: int, seed: int) -> None:
        self._store = store
        self._batch_size = batch_size
        self._seed = seed
        self._pictures = _picture_buffer(store, size, POOL_BYTES)
        self._holds_all = len(self._pictures) == sum(store.lengths)
        self._steps_per_pass = math.ceil(len(self._pictures) / batch_size)
        self._samples: Columns = {}
        self._number: int | None = None

    def _load(self, number: int) -> None:
        rng = keyed_rng(self._seed, "pool", number)
        wanted = _draw(self._store.lengths, len(self._pictures), KEPT_PER_SECOND / self._store.fps, rng)
        self._samples = self._store.read(wanted, self._pictures) | {PICTURES: self._pictures}
        self._number = number

    def batch(self, step: int) -> Columns:
        passes, place = divmod(step, self._steps_per_pass)
        number = 0 if self._holds_all else passes // POOL_USES
        if number != self._number:
            self._load(number)
        order = keyed_rng(self._seed, "order", passes).permutation(len(self._pictures))
        chosen = order.take(place * self._batch_size + np.arange(self._batch_size), mode="wrap")
        return {key: values[chosen] for key, values in self._samples.items()}
