"""Joining episodes' clips into LeRobot's video files without re-encoding them, and reading frames back."""

import zlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from toyblocks.dataset import layout
from toyblocks.dataset.columns import Feature
from toyblocks.dataset.layout import Row
from toyblocks.dataset.writing.statistics import Stats, as_stats, histogram_table
from toyblocks.render.shots import DEPTH_UNIT, MAX_DEPTH_STEPS, Clip, Shot
from toyblocks.robots.panda import FPS

TIME_TOLERANCE = 1e-4  # s by which LeRobot lets a frame miss the time that it was asked for
_FRAME = Fraction(1, FPS)  # s
_DEPTH_FORMAT = "gray12le"
_DEPTH_INFO = {
    "depth_unit": "mm",
    "video.depth_min": 0.0,
    "video.depth_max": MAX_DEPTH_STEPS * DEPTH_UNIT,
    "video.shift": 0.0,
    "video.use_log": False,
}


def clips_of(shot: Shot) -> dict[str, Clip]:
    """The shot's clips by feature key: `observation.images.front`, `observation.images.front_depth`, ..."""
    return {
        f"{layout.IMAGES}{camera}{'' if kind == 'rgb' else f'_{kind}'}": clip
        for camera, track in shot.cameras.items()
        for kind, clip in track.clips.items()
    }


def video_feature(container: av.container.InputContainer) -> Feature:
    """The entry of `features` that describes videos like this one."""
    codec = container.streams.video[0].codec_context
    depth = codec.pix_fmt == _DEPTH_FORMAT
    channels = 1 if depth else 3
    info = {
        "video.height": codec.height,
        "video.width": codec.width,
        "video.codec": codec.codec.canonical_name,
        # LeRobot looks up an encoder for this format, and its H.264 encoder takes no RGB.
        "video.pix_fmt": "yuv444p" if codec.pix_fmt == "gbrp" else codec.pix_fmt,
        "video.fps": FPS,
        "video.channels": channels,
        "has_audio": False,
        "is_depth_map": depth,
        **(_DEPTH_INFO if depth else {}),
    }
    shape = [codec.height, codec.width, channels]
    return {"dtype": "video", "shape": shape, "names": ["height", "width", "channels"], "info": info}


def clip_feature(clip: Clip) -> Feature:
    with layout.blaming(clip.path), av.open(str(clip.path)) as container:
        feature = video_feature(container)
    return feature


def pixel_stats(histogram: np.ndarray, frames: int) -> Stats:
    """Statistics in the units that LeRobot decodes to: colours from 0 to 1, depth in millimetres."""
    steps = np.arange(histogram.shape[1])
    return as_stats(
        histogram_table(histogram, steps * (1000 * DEPTH_UNIT) if len(histogram) == 1 else steps / 255), frames
    )


def checksum(packets: list[av.Packet]) -> int:
    """Of an episode's encoded frames: the same in its clip and in the file that the clip was joined to."""
    return zlib.crc32(b"".join(map(bytes, packets)))


class VideoJoiner:
    """The files of one video feature, growing by an episode at a time."""

    def __init__(self, root: Path, key: str, file_mb: float) -> None:
        self._root, self._key, self._limit = root, key, file_mb * 2**20
        self._container: Any = None
        self._header: bytes | None = None
        self._files = self._file_frames = self._file_bytes = self._frames = 0
        self._histogram: Any = 0

    def _begin_file(self, template: av.VideoStream) -> None:
        self.close()
        path = self._root / layout.VIDEO.format(video_key=self._key, **layout.file_place(self._files))
        path.parent.mkdir(parents=True, exist_ok=True)
        self._container = av.open(str(path), "w", options={"movflags": "faststart", "fflags": "bitexact"})
        self._container.add_stream_from_template(template, opaque=True)
        self._header = template.codec_context.extradata
        self._files, self._file_frames, self._file_bytes = self._files + 1, 0, 0

    def add(self, clip: Clip, length: int) -> tuple[Row, int]:
        """Append an episode of `length` frames. Returns the `videos/...` fields of its entry, and its checksum."""
        with layout.blaming(clip.path):
            source = av.open(str(clip.path))
        with source:
            with layout.blaming(clip.path):
                stream = source.streams.video[0]
                packets = [packet for packet in source.demux(stream) if packet.size]
                if [frame_number(packet) for packet in packets if not packet.is_corrupt] != list(range(length)):
                    raise ValueError(f"it should hold {length} frames in order")
            # A file has one set of codec parameters, so a clip that was encoded differently begins another.
            if not self._files or self._file_bytes >= self._limit or stream.codec_context.extradata != self._header:
                self._begin_file(stream)
            start, crc, joined = self._file_frames, checksum(packets), self._container.streams.video[0]
            for number, packet in enumerate(packets, start):
                self._file_bytes += packet.size
                packet.stream = joined
                # Counted in whole frames, so that no rounding builds up over a long file.
                packet.time_base, packet.pts, packet.dts, packet.duration = _FRAME, number, number, 1
                self._container.mux(packet)
        self._file_frames, self._frames = start + length, self._frames + length
        self._histogram = self._histogram + clip.histogram
        times = {"from_timestamp": start / FPS, "to_timestamp": (start + length) / FPS}
        place = layout.file_place(self._files - 1) | times
        return {f"videos/{self._key}/{name}": value for name, value in place.items()}, crc

    def stats(self) -> Stats:
        """Of every episode so far."""
        return pixel_stats(self._histogram, self._frames)

    def close(self) -> None:
        if self._container is not None:
            container, self._container = self._container, None
            container.close()


def frame_number(packet: av.Packet) -> int | None:
    """Which frame of its file the packet shows; None if its time is not that of any frame."""
    if packet.pts is None or (tick := packet.time_base) is None:
        return None
    number = packet.pts * float(tick) * FPS
    return round(number) if abs(number - round(number)) < TIME_TOLERANCE * FPS else None


def decode(container: av.container.InputContainer, start: float, count: int) -> Iterator[av.VideoFrame]:
    """The `count` frames from `start` (s) on. Raises ValueError if one is not there at its time."""
    container.seek(round(start * av.time_base))
    frames = (frame for frame in container.decode(video=0) if frame.time > start - TIME_TOLERANCE)
    for number in range(count):
        frame, moment = next(frames, None), start + number / FPS
        if frame is None or abs(frame.time - moment) > TIME_TOLERANCE:
            raise ValueError(f"it has no frame at {moment:.2f} s")
        yield frame


def read_frames(root: Path, entry: Row, key: str, frames: range) -> Iterator[np.ndarray]:
    """Consecutive frames of an episode's video: (H, W, 3) uint8, or for depth (H, W) uint16 in millimetres."""
    path = root / layout.video_file(entry, key)
    with layout.blaming(path), av.open(str(path)) as container:
        for frame in decode(container, entry[f"videos/{key}/from_timestamp"] + frames.start / FPS, len(frames)):
            yield frame.to_ndarray(format=_DEPTH_FORMAT if frame.format.name == _DEPTH_FORMAT else "rgb24")
