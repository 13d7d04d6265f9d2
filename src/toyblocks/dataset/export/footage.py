"""An exported episode's videos: our encoded frames as they are, or encoded again in another codec or size."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
from PIL import Image

from toyblocks.dataset import layout
from toyblocks.dataset.columns import Feature
from toyblocks.dataset.reading.reader import Dataset, StoredEpisode
from toyblocks.dataset.videos import EncodedFrames, OpenVideos, encoded_frames, picture_size, read_frames, time_span
from toyblocks.dataset.writing.joining import clip_frames

type Codec = Literal["h264", "av1"]


@dataclass(frozen=True)
class Encoding:
    codec: Codec
    size: tuple[int, int]  # width, height

    @classmethod
    def of(cls, feature: Feature) -> "Encoding":
        return cls(feature["info"]["video.codec"], picture_size(feature))

    def applied_to(self, feature: Feature) -> Feature:
        """The video feature once it is encoded in this way."""
        width, height = self.size
        info = feature["info"] | {"video.codec": self.codec, "video.width": width, "video.height": height}
        return feature | {"shape": [height, width, feature["shape"][-1]], "info": info}


class Footage:
    """Hands out the videos of a dataset's episodes. Close it at the end."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._videos = OpenVideos()

    def _as_stored(self, stored: StoredEpisode, key: str) -> EncodedFrames:
        path = self._dataset.root / layout.video_file(stored.entry, key)
        start, _ = time_span(stored.entry, key)
        with layout.blaming(path):
            frames = encoded_frames(self._videos.container(key, path), start, len(stored.rows))
            if frames.checksum() != json.loads(stored.facts["checksums"])[key]:
                raise ValueError(f"it does not hold the pictures of episode {stored.entry['episode_index']}")
        return frames

    def _encode(self, stored: StoredEpisode, key: str, encoding: Encoding, path: Path) -> None:
        from toyblocks.render.settings import VideoSettings
        from toyblocks.render.video import open_clip  # its kernels are slow to load

        settings = VideoSettings(codec=encoding.codec)
        with open_clip(path, "rgb", encoding.size, settings, self._dataset.fps) as clip:
            for pixels in read_frames(self._dataset.root, stored.entry, key, range(len(stored.rows))):
                picture = Image.fromarray(pixels).resize(encoding.size, Image.Resampling.LANCZOS)
                clip.write(np.asarray(picture.convert("RGBA")))

    @contextmanager
    def frames(self, stored: StoredEpisode, key: str, encoding: Encoding) -> Iterator[EncodedFrames]:
        """The episode's frames of our video feature `key`. They are encoded again only if `encoding` is not theirs."""
        as_stored = self._as_stored(stored, key)
        if encoding == Encoding.of(self._dataset.features[key]):
            yield as_stored
            return
        with TemporaryDirectory() as folder:
            path = Path(folder) / "clip.mp4"
            self._encode(stored, key, encoding, path)
            with clip_frames(path, len(stored.rows), self._dataset.fps) as frames:
                yield frames

    def close(self) -> None:
        self._videos.close()
