"""Describing a dataset's videos, and reading an episode's frames back, encoded or decoded."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import av
import numpy as np

from toyblocks.dataset import layout
from toyblocks.dataset.columns import Feature
from toyblocks.dataset.layout import Row
from toyblocks.dataset.statistics import Stats, as_stats, histogram_table
from toyblocks.render.shots import DEPTH_UNIT, MAX_DEPTH_STEPS, Clip, Shot

TIME_TOLERANCE = 1e-4  # s by which LeRobot lets a frame miss the time that it was asked for
_MILLIMETRE = 0.001  # m
_WHITE = 255
_DEPTH_FORMAT = "gray12le"
_DEPTH_INFO = {
    "depth_unit": "mm",
    "video.depth_min": 0.0,
    "video.depth_max": MAX_DEPTH_STEPS * DEPTH_UNIT,
    "video.shift": 0.0,
    "video.use_log": False,
}


def video_key(camera: str, kind: str = "rgb") -> str:
    """`observation.images.front`, `observation.images.front_depth`, ..."""
    suffix = "" if kind == "rgb" else f"_{kind}"
    return f"{layout.IMAGES}{camera}{suffix}"


def clips_of(shot: Shot) -> dict[str, Clip]:
    """The shot's clips by `video_key`."""
    clips = {}
    for camera, track in shot.cameras.items():
        for kind, clip in track.clips.items():
            clips[video_key(camera, kind)] = clip
    return clips


def video_feature(stream: av.VideoStream, fps: int) -> Feature:
    """The entry of `features` that describes videos like this one."""
    codec = stream.codec_context
    is_depth = codec.pix_fmt == _DEPTH_FORMAT
    channels = 1 if is_depth else 3
    info = {
        "video.height": codec.height,
        "video.width": codec.width,
        "video.codec": codec.codec.canonical_name,
        # LeRobot looks up an encoder for this format, and its H.264 encoder takes no RGB.
        "video.pix_fmt": "yuv444p" if codec.pix_fmt == "gbrp" else codec.pix_fmt,
        "video.fps": fps,
        "video.channels": channels,
        "has_audio": False,
        "is_depth_map": is_depth,
    }
    if is_depth:
        info |= _DEPTH_INFO
    shape = [codec.height, codec.width, channels]
    return {"dtype": "video", "shape": shape, "names": ["height", "width", "channels"], "info": info}


def clip_feature(clip: Clip, fps: int) -> Feature:
    with layout.blaming(clip.path), av.open(str(clip.path)) as container:
        feature = video_feature(container.streams.video[0], fps)
    return feature


def picture_size(feature: Feature) -> tuple[int, int]:
    """The width and height of a video feature."""
    height, width, _ = feature["shape"]
    return width, height


def pixel_stats(histogram: np.ndarray, frames: int) -> Stats:
    """Statistics in the units that LeRobot decodes to: colours from 0 to 1, depth in millimetres."""
    channels, count = histogram.shape
    steps = np.arange(count)
    is_depth = channels == 1
    levels = steps * (DEPTH_UNIT / _MILLIMETRE) if is_depth else steps / _WHITE
    return as_stats(histogram_table(histogram, levels), frames)


@dataclass(frozen=True, eq=False)
class EncodedFrames:
    """One episode's frames as the encoder left them. They are valid while the file of `stream` is open."""

    stream: av.VideoStream
    packets: list[av.Packet]

    def are_frames(self, numbers: range, fps: int) -> bool:
        """Whether they are exactly these frames of their file: in order, on time and not damaged."""
        tick = self.stream.time_base
        if tick is None or len(self.packets) != len(numbers) or any(packet.is_corrupt for packet in self.packets):
            return False
        ticks = np.array([packet.pts for packet in self.packets], dtype=float)  # NaN for one without a time
        lateness = ticks * float(tick) - np.array(numbers) / fps
        return bool(np.all(np.abs(lateness) < TIME_TOLERANCE))

    def checksum(self) -> int:
        """The same in an episode's clip and in the file that the clip was joined to."""
        return zlib.crc32(b"".join(map(bytes, self.packets)))


def encoded_frames(container: av.container.InputContainer, start: float, count: int | None = None) -> EncodedFrames:
    """At most `count` frames from the keyframe at `start` (s) on."""
    container.seek(round(start * av.time_base))
    packets = (packet for packet in container.demux(video=0) if packet.size)
    return EncodedFrames(container.streams.video[0], list(islice(packets, count)))


class OpenVideos:
    """Keeps one file open per video feature, as opening a long one takes longer than reading an episode."""

    def __init__(self) -> None:
        self._paths: dict[str, Path] = {}
        self._containers: dict[str, av.container.InputContainer] = {}

    def container(self, key: str, path: Path) -> av.container.InputContainer:
        if self._paths.get(key) != path:
            opened = av.open(str(path))
            if key in self._containers:
                self._containers[key].close()
            self._containers[key] = opened
            self._paths[key] = path
        return self._containers[key]

    def close(self) -> None:
        for container in self._containers.values():
            container.close()


def decode(container: av.container.InputContainer, start: float, count: int, fps: int) -> Iterator[av.VideoFrame]:
    """The `count` frames from `start` (s) on. Raises ValueError if one is not there at its time."""
    container.seek(round(start * av.time_base))
    frames = (frame for frame in container.decode(video=0) if frame.time > start - TIME_TOLERANCE)
    for number in range(count):
        moment = start + number / fps
        frame = next(frames, None)
        if frame is None or abs(frame.time - moment) > TIME_TOLERANCE:
            raise ValueError(f"it has no frame at {moment:.2f} s")
        yield frame


def time_span(entry: Row, key: str) -> tuple[float, float]:
    """When an episode begins and ends in its file of video feature `key`, in seconds."""
    return entry[f"videos/{key}/from_timestamp"], entry[f"videos/{key}/to_timestamp"]


def read_frames(root: Path, entry: Row, key: str, frames: range) -> Iterator[np.ndarray]:
    """Consecutive frames of an episode's video: (H, W, 3) uint8, or for depth (H, W) uint16 in millimetres."""
    path = root / layout.video_file(entry, key)
    with layout.blaming(path), av.open(str(path)) as container:
        start, end = time_span(entry, key)
        fps = round(entry["length"] / (end - start))
        for frame in decode(container, start + frames.start / fps, len(frames), fps):
            is_depth = frame.format.name == _DEPTH_FORMAT
            yield frame.to_ndarray(format=_DEPTH_FORMAT if is_depth else "rgb24")
