"""Joining episodes' clips into LeRobot's video files without re-encoding them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from toyblocks.dataset import layout
from toyblocks.dataset.layout import Row
from toyblocks.dataset.statistics import Stats, stats_fields
from toyblocks.dataset.videos import EncodedFrames, encoded_frames, pixel_stats
from toyblocks.render.shots import Clip


@contextmanager
def clip_frames(path: Path, length: int, fps: int) -> Iterator[EncodedFrames]:
    """All of a clip that should hold `length` frames."""
    with layout.blaming(path):
        container = av.open(str(path))
    with container:
        with layout.blaming(path):
            frames = encoded_frames(container, 0)
            if not frames.are_frames(range(length), fps):
                raise ValueError(f"it should hold {length} frames in order, at {fps} a second")
        yield frames


class VideoFile:
    """An MP4 that grows by frames which are encoded like those of `template`."""

    def __init__(self, path: Path, template: av.VideoStream, fps: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._frame_time = Fraction(1, fps)
        self._container = av.open(str(path), "w", options={"movflags": "faststart", "fflags": "bitexact"})
        self._stream = self._container.add_stream_from_template(template, opaque=True)
        # FFmpeg derives the file's time base from this, as for LeRobot's own videos. Merging needs the two equal.
        self._stream.time_base = self._frame_time
        self.codec_header = template.codec_context.extradata
        self.frames = 0
        self.bytes = 0

    def append(self, frames: EncodedFrames) -> None:
        for packet in frames.packets:
            self.bytes += packet.size
            packet.stream = self._stream
            # Counted in whole frames, so that no rounding builds up over a long file.
            packet.time_base = self._frame_time
            packet.pts = self.frames
            packet.dts = self.frames
            packet.duration = 1
            self._container.mux(packet)
            self.frames += 1

    def close(self) -> None:
        self._container.close()


class VideoJoiner:
    """The files of one video feature, growing by an episode at a time."""

    def __init__(self, root: Path, key: str, fps: int, file_mb: float) -> None:
        self._root = root
        self._key = key
        self._fps = fps
        self._most_bytes = file_mb * layout.MEGABYTE
        self._file: VideoFile | None = None
        self._file_number = -1

    def _file_for(self, stream: av.VideoStream) -> VideoFile:
        if self._file is not None:
            # A file has one set of codec parameters, so a clip that was encoded differently begins another.
            is_alike = stream.codec_context.extradata == self._file.codec_header
            if is_alike and self._file.bytes < self._most_bytes:
                return self._file
        self.close()
        self._file_number += 1
        name = layout.VIDEO.format(video_key=self._key, **layout.file_place(self._file_number))
        self._file = VideoFile(self._root / name, stream, self._fps)
        return self._file

    def add(self, frames: EncodedFrames) -> Row:
        """Append an episode. Returns the `videos/...` fields of its row in LeRobot's table of episodes."""
        file = self._file_for(frames.stream)
        first_frame = file.frames
        file.append(frames)
        folder = f"videos/{self._key}"
        return {
            **layout.place_fields(folder, self._file_number),
            f"{folder}/from_timestamp": first_frame / self._fps,
            f"{folder}/to_timestamp": file.frames / self._fps,
        }

    def close(self) -> None:
        file = self._file
        self._file = None
        if file is not None:
            file.close()


@dataclass(frozen=True)
class JoinedClips:
    """What became of one episode's clips."""

    entry_fields: Row  # `videos/...` and `stats/<video>/...`
    checksums: dict[str, int]  # by video key


class ClipJoiner:
    """All the videos of a dataset and their statistics, from the renderer's clips."""

    def __init__(self, root: Path, keys: list[str], fps: int, file_mb: float) -> None:
        self._fps = fps
        self._joiners = {key: VideoJoiner(root, key, fps, file_mb) for key in keys}
        self._histograms: dict[str, np.ndarray] = {}
        self._frames = 0

    def add(self, clips: Mapping[str, Clip], length: int) -> JoinedClips:
        """Append an episode of `length` frames, with a clip for each key."""
        fields: Row = {}
        checksums = {}
        for key, joiner in self._joiners.items():
            clip = clips[key]
            with clip_frames(clip.path, length, self._fps) as frames:
                checksums[key] = frames.checksum()
                fields |= joiner.add(frames)
            fields |= stats_fields(key, pixel_stats(clip.histogram, length))
            self._histograms[key] = self._histograms.get(key, 0) + clip.histogram
        self._frames += length
        return JoinedClips(fields, checksums)

    def stats(self) -> dict[str, Stats]:
        """Of every episode so far, by key."""
        return {key: pixel_stats(histogram, self._frames) for key, histogram in self._histograms.items()}

    def close(self) -> None:
        for joiner in self._joiners.values():
            joiner.close()
