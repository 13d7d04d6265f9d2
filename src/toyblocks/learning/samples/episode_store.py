"""A dataset's episodes in any order, without holding them in memory. It needs no torch."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from toyblocks.dataset import layout
from toyblocks.dataset.columns import Columns
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.dataset.videos import OpenVideos, decode, time_span, video_key
from toyblocks.learning.samples.demonstrations import read_columns, require_cameras
from toyblocks.learning.samples.splits import Selection

_FRAME = "frame_index"


def resized(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """`picture` (H, W, 3) uint8 at that width and height."""
    if picture.shape[1::-1] == size:
        return picture
    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.HAMMING))


def _records(columns: Columns) -> np.ndarray:
    fields = [(key, values.dtype, values.shape[1:]) for key, values in columns.items()]
    return np.rec.fromarrays(list(columns.values()), dtype=fields)


class EpisodeStore:
    """Parquet is slow to read out of order. So each episode's samples are worked out once, and kept in the file `path`.

    `to_samples` is given an episode's columns `keys`, and returns columns with a row for each sample, in the order of
    their frames. One of them must be `frame_index`. Episodes that give no sample are left out of the numbering.

    Attributes:
        lengths: For each episode, how many samples it has.
        checksum: Of all that the dataset holds of the selected episodes, their pictures too.
    """

    def __init__(
        self,
        dataset: Dataset,
        selection: Selection,
        keys: Sequence[str],
        cameras: Sequence[str],
        to_samples: Callable[[Columns], Columns],
        path: Path,
    ) -> None:
        require_cameras(dataset, cameras)
        self.cameras = tuple(cameras)
        self.fps = dataset.fps
        self._root = dataset.root
        self._path = path
        self._offsets: list[int] = []
        self.lengths: list[int] = []
        self.checksum = 0
        with path.open("wb") as file:
            for stored, columns in read_columns(dataset, keys, selection):
                self.checksum = zlib.crc32(stored.facts["checksums"].encode(), self.checksum)
                samples = _records(to_samples(columns))
                if not len(samples):
                    continue
                self._offsets.append(file.tell())
                self.lengths.append(len(samples))
                np.save(file, samples)
                np.save(file, np.array([layout.video_file(stored.entry, video_key(name)) for name in cameras]))
                np.save(file, np.array([time_span(stored.entry, video_key(name))[0] for name in cameras]))

    def __len__(self) -> int:
        return len(self.lengths)

    def _decoded(
        self, videos: OpenVideos, camera: str, name: str, start: float, frames: np.ndarray
    ) -> Iterator[np.ndarray]:
        path = self._root / name
        first = int(frames[0])
        uses = np.bincount(frames - first)
        converter = VideoReformatter()  # one for all frames, as setting it up takes longer than converting one
        with layout.blaming(path):
            decoded = decode(videos.container(camera, path), start + first / self.fps, len(uses), self.fps)
            for frame, count in zip(decoded, uses, strict=True):
                if count:
                    yield from [converter.reformat(frame, format="rgb24").to_ndarray()] * count

    def read(self, wanted: Iterable[tuple[int, np.ndarray]], pictures: np.ndarray) -> Columns:
        """The samples `wanted`: pairs of an episode and some of its rows, both in rising order.

        Their pictures are written to `pictures` (N, cameras, H, W, 3) uint8, at its size.
        """
        size = (pictures.shape[3], pictures.shape[2])
        pieces = []
        filled = 0
        with self._path.open("rb") as file, closing(OpenVideos()) as videos:
            for episode, rows in wanted:
                file.seek(self._offsets[episode])
                samples = np.load(file)[rows]
                video_files = np.load(file)
                video_starts = np.load(file)
                for index, camera in enumerate(self.cameras):
                    decoded = self._decoded(videos, camera, video_files[index], video_starts[index], samples[_FRAME])
                    for place, picture in enumerate(decoded, filled):
                        pictures[place, index] = resized(picture, size)
                filled += len(samples)
                pieces.append(samples)
        return {key: np.concatenate([piece[key] for piece in pieces]) for key in pieces[0].dtype.names}
