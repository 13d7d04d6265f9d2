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

_LEAST_TICKS_PER_SECOND = 10_000  # FFmpeg doubles a video's rate until it has this many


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


@dataclass(frozen=True)
class Timing:
    """How an MP4 counts time. LeRobot merges videos by laying their packets end to end, so theirs have to agree."""

    tick: Fraction  # s: the time base
    decode_lead: int  # ticks by which a frame's decoding time comes before its display time

    @classmethod
    def like_lerobots(cls, stream: av.VideoStream, fps: int) -> "Timing":
        """Fits the videos that LeRobot records in the codec of `stream`.

        Its H.264 is decoded a frame ahead, or with some encoders not ahead at all. Decoding times have to keep rising
        where two videos meet. With a tick less than a frame they do so beside either kind, in either order.
        """
        ticks_per_frame = 1
        while fps * ticks_per_frame < _LEAST_TICKS_PER_SECOND:
            ticks_per_frame *= 2
        is_h264 = stream.codec_context.codec.canonical_name == "h264"
        return cls(Fraction(1, fps * ticks_per_frame), ticks_per_frame - 1 if is_h264 else 0)

    @classmethod
    def of_file(cls, path: Path) -> "Timing":
        with layout.blaming(path), av.open(str(path)) as container:
            first = next(container.demux(video=0))
            if first.pts is None or first.dts is None or first.time_base is None:
                raise ValueError("its frames have no times")
            timing = cls(first.time_base, first.pts - first.dts)
        return timing


class VideoFile:
    """An MP4 that grows by frames which are encoded like those of `template`."""

    def __init__(self, path: Path, template: av.VideoStream, fps: int, timing: Timing | None = None) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._timing = timing or Timing.like_lerobots(template, fps)
        ticks = 1 / (fps * self._timing.tick)
        self._ticks_per_frame = int(ticks) if ticks.is_integer() else ticks  # fractions are slow to count with
        self._container = av.open(str(path), "w", options={"movflags": "faststart", "fflags": "bitexact"})
        self._stream = self._container.add_stream_from_template(template, opaque=True)
        self._stream.time_base = self._timing.tick
        self.codec_header = template.codec_context.extradata
        self.frames = 0
        self.bytes = 0

    def append(self, frames: EncodedFrames) -> None:
        for packet in frames.packets:
            self.bytes += packet.size
            packet.stream = self._stream
            # Counted from the file's start, so that no rounding builds up over a long file.
            shown_at = round(self.frames * self._ticks_per_frame)
            packet.time_base = self._timing.tick
            packet.pts = shown_at
            packet.dts = shown_at - self._timing.decode_lead
            packet.duration = round(self._ticks_per_frame)
            self._container.mux(packet)
            self.frames += 1

    def close(self) -> None:
        self._container.close()


class VideoJoiner:
    """The files of one video feature, growing by an episode at a time."""

    def __init__(self, root: Path, key: str, fps: int, file_mb: float, timing: Timing | None = None) -> None:
        self._timing = timing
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
        self._file = VideoFile(self._root / name, stream, self._fps, self._timing)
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
