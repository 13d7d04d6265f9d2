"""The loader of pictures, against whole videos as PyAV decodes them."""

import shutil
import tracemalloc

import av
import numpy as np
import pytest

from toyblocks.dataset.layout import DamagedFileError
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.learning.samples import pools
from toyblocks.learning.samples.episode_store import EpisodeStore
from toyblocks.learning.samples.pools import PICTURES, Pools
from toyblocks.learning.samples.splits import Selection

CAMERAS = ("wrist", "front")
SIZE = (80, 64)
POOL_FRAMES = 40


def store_of(root, episodes, path):
    """Every third frame is no sample."""

    def to_samples(columns):
        return {key: values[columns["frame_index"] % 3 > 0] for key, values in columns.items()}

    return EpisodeStore(Dataset(root), Selection(episodes, len(episodes)), ["index"], CAMERAS, to_samples, path)


@pytest.fixture(autouse=True)
def small_pools(monkeypatch):
    monkeypatch.setattr(pools, "POOL_BYTES", POOL_FRAMES * len(CAMERAS) * 3 * SIZE[0] * SIZE[1])


@pytest.fixture(scope="module")
def videos(seen):
    """(frames, cameras, H, W, 3)"""
    decoded = []
    for camera in CAMERAS:
        (path,) = seen.glob(f"videos/observation.images.{camera}/*/*.mp4")
        with av.open(str(path)) as container:
            decoded.append([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
    return np.stack(decoded, axis=1)


def test_batches_have_their_frames_pictures_and_in_time_show_all_samples(seen, videos, column, tmp_path):
    loader = Pools(store_of(seen, {1, 2, 4}, tmp_path / "store"), SIZE, POOL_FRAMES, seed=0)
    shown = set()
    for step in range(0, 25 * pools.POOL_USES, pools.POOL_USES):
        batch = loader.batch(step)
        assert np.array_equal(batch[PICTURES], videos[batch["index"]])
        shown.update(batch["index"].tolist())
    wanted = np.isin(column(seen, "episode_index"), [1, 2, 4]) & (column(seen, "frame_index") % 3 > 0)
    assert shown == set(np.flatnonzero(wanted))


def test_a_batch_depends_on_the_seed_and_its_step_alone(seen, tmp_path):
    store = store_of(seen, range(5), tmp_path / "store")
    in_order = Pools(store, SIZE, 16, seed=0)
    indices = [in_order.batch(step)["index"].tolist() for step in range(30)]
    assert Pools(store, SIZE, 16, seed=0).batch(29)["index"].tolist() == indices[29]
    assert Pools(store, SIZE, 16, seed=1).batch(29)["index"].tolist() != indices[29]


def test_pictures_are_shrunk_as_they_are_read(seen, videos, tmp_path):
    batch = Pools(store_of(seen, {0}, tmp_path / "store"), (40, 32), 8, seed=0).batch(0)
    halved = videos[batch["index"]].reshape(8, 2, 32, 2, 40, 2, 3).mean(axis=(3, 5))
    assert np.abs(batch[PICTURES] - halved).mean() < 1


def test_memory_does_not_grow_with_the_dataset(seen, tmp_path):
    def held_bytes(episodes):
        tracemalloc.start()
        loader = Pools(store_of(seen, episodes, tmp_path / "store"), SIZE, 8, seed=0)
        for step in range(0, 200, 10):
            loader.batch(step)
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return held

    assert pools.POOL_BYTES < held_bytes(range(5)) < 1.05 * held_bytes(range(2))


def test_a_damaged_video_is_named(seen, tmp_path):
    copy = shutil.copytree(seen, tmp_path / "copy")
    (video,) = copy.glob("videos/observation.images.wrist/*/*.mp4")
    video.write_bytes(video.read_bytes()[:2000])
    with pytest.raises(DamagedFileError, match="wrist"):
        Pools(store_of(copy, range(5), tmp_path / "store"), SIZE, 8, seed=0).batch(0)
