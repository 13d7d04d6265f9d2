"""Encoding one episode's frames. A clip's bytes depend on its frames and the settings alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np

from toyblocks.kernels import wp
from toyblocks.render.raster.arrays import record
from toyblocks.render.raster.kernels.yuv import to_yuv
from toyblocks.render.settings import VideoSettings
from toyblocks.render.shots import DEPTH_UNIT, MAX_DEPTH_STEPS, Clip
from toyblocks.storage.files import atomic_file

SAMPLE_EVERY = 10  # frames between those that enter the histogram
COLOUR_LEVELS = 256

#: FFmpeg's numbers.
_BT601 = 6
_SRGB_PRIMARIES = 1
_SRGB_TRANSFER = 13
_LIMITED_RANGE = 1
_FULL_RANGE = 2


@dataclass(frozen=True)
class _Encoder:
    codec: str
    pixel_format: str
    options: dict[str, str]


def _encoder(kind: str, settings: VideoSettings) -> _Encoder:
    """Each has keyframes at a fixed interval, and no frame out of order."""
    in_order = f"keyint={settings.keyframe_interval}:scenecut=0:bframes=0"
    x264 = {"preset": "ultrafast", "x264-params": f"{in_order}:stitchable=1"}
    if kind == "depth":
        x265 = f"lossless=1:{in_order}:open-gop=0:pools=none:frame-threads=1:info=0:log-level=none"
        return _Encoder("libx265", "gray12le", {"preset": "ultrafast", "x265-params": x265})
    if kind == "mask":
        return _Encoder("libx264rgb", "rgb24", {"qp": "0", **x264})
    if settings.codec == "av1":
        os.environ.setdefault("SVT_LOG", "1")  # errors only
        svt = f"keyint={settings.keyframe_interval}:pred-struct=1:lp=1"
        return _Encoder("libsvtav1", "yuv420p", {"preset": "10", "crf": str(settings.crf), "svtav1-params": svt})
    return _Encoder("libx264", "yuv420p", {"crf": str(settings.crf), **x264})


def _planes_of(frame: av.VideoFrame, dtype: str) -> list[np.ndarray]:
    """Views of its padded rows. PyAV's way from an array is slower, and its faster one gets some heights wrong."""
    return [np.frombuffer(plane, dtype).reshape(plane.height, -1) for plane in frame.planes]


def _on_cpu(values: np.ndarray, dtype: Any) -> wp.array:
    """The same memory, as a flat array of that type."""
    length = values.nbytes // wp.types.type_size_in_bytes(dtype)
    return wp.array(ptr=values.ctypes.data, dtype=dtype, shape=length, device="cpu")


class YuvConverter:
    """Converts pictures (F, H, W, 4) uint8 for the encoder. Its launch is kept while they come in the same memory."""

    def __init__(self) -> None:
        self._source: tuple[int, tuple[int, ...]] | None = None
        self._first_sampled = np.zeros(1, np.int32)
        self._histogram = np.zeros((3, COLOUR_LEVELS), np.int32)

    def _prepare(self, pictures: np.ndarray) -> None:
        count, height, width, _ = pictures.shape
        area = width * height
        yuv = np.empty((count, area + area // 2), np.uint8)
        differences = yuv[:, area:].reshape(count, 2, height // 2, width // 2)
        self._planes = [yuv[:, :area].reshape(count, height, width), differences[:, 0], differences[:, 1]]
        inputs = (_on_cpu(pictures, int), width, height, _on_cpu(self._first_sampled, int), SAMPLE_EVERY)
        self._launch = record(to_yuv, 1, *inputs, _on_cpu(self._histogram, int), _on_cpu(yuv, wp.uint8), device="cpu")

    def convert(self, pictures: np.ndarray, first_sampled: int = 0) -> tuple[list[np.ndarray], np.ndarray]:
        """Luma (F, H, W) with the blue and the red difference (F, H / 2, W / 2), and the sampled pictures' histogram.

        The next call overwrites them.
        """
        pictures = np.ascontiguousarray(pictures)
        source = (pictures.ctypes.data, pictures.shape)
        if source != self._source:
            self._prepare(pictures)
            self._source = source
        self._first_sampled[0] = first_sampled
        self._histogram[:] = 0
        self._launch.launch()
        return self._planes, self._histogram


def _add_stream(
    container: av.container.OutputContainer, kind: str, size: tuple[int, int], settings: VideoSettings, fps: int
) -> av.VideoStream:
    """Its time base is left to FFmpeg, as LeRobot leaves it: files with different ones can't be merged."""
    encoder = _encoder(kind, settings)
    stream = container.add_stream(encoder.codec, rate=fps, options=encoder.options)
    assert isinstance(stream, av.VideoStream)
    stream.width, stream.height = size
    stream.pix_fmt = encoder.pixel_format
    context = stream.codec_context
    context.thread_count = 1
    context.color_range = _LIMITED_RANGE if kind == "rgb" else _FULL_RANGE
    if kind == "rgb":
        context.colorspace = _BT601  # also what readers that ignore the tags assume
        context.color_primaries = _SRGB_PRIMARIES
        context.color_trc = _SRGB_TRANSFER
    return stream


class ClipWriter:
    """Takes frames of one `kind`: "rgb" (H, W, 4) uint8, "depth" (H, W) in m, or "mask" (H, W) uint8."""

    def __init__(self, stream: av.VideoStream, path: Path, kind: str) -> None:
        bins = (1, MAX_DEPTH_STEPS + 1) if kind == "depth" else (3, COLOUR_LEVELS)
        self.clip = Clip(path, np.zeros(bins, dtype=np.int64))
        self._stream = stream
        self._kind = kind
        self._count = 0
        self._yuv = YuvConverter()
        # An encoder copies what it is given, so one frame serves for all.
        self._frame = av.VideoFrame(stream.width, stream.height, stream.pix_fmt or "")
        self._planes = _planes_of(self._frame, "<u2" if kind == "depth" else "u1")

    def _stored(self, images: np.ndarray, sampled: slice) -> tuple[list[np.ndarray], np.ndarray]:
        """The planes that are encoded, each (F, rows, values in a row), and the histogram of the `sampled` images."""
        if self._kind == "rgb":
            return self._yuv.convert(images, sampled.start)
        if self._kind == "mask":
            return [images.repeat(3, axis=2)], np.bincount(images[sampled].ravel(), minlength=COLOUR_LEVELS)
        least = images > 0  # only the backdrop is stored as 0
        steps = np.clip(np.round(images / DEPTH_UNIT), least, MAX_DEPTH_STEPS).astype("<u2")
        return [steps], np.bincount(steps[sampled].ravel(), minlength=MAX_DEPTH_STEPS + 1)

    def write(self, image: np.ndarray) -> None:
        self.write_all(image[None])

    def write_all(self, images: np.ndarray) -> None:
        """Several frames, along a first axis."""
        planes, counts = self._stored(images, slice(-self._count % SAMPLE_EVERY, None, SAMPLE_EVERY))
        self.clip.histogram[:] += counts
        for index in range(len(images)):
            for padded_rows, values in zip(self._planes, planes, strict=True):
                padded_rows[:, : values.shape[2]] = values[index]
            self._frame.pts = self._count
            self._count += 1
            self._encode(self._frame)

    def flush(self) -> None:
        self._encode(None)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        container = self._stream.container
        assert isinstance(container, av.container.OutputContainer)
        container.mux(self._stream.encode(frame))


@contextmanager
def open_clip(path: Path, kind: str, size: tuple[int, int], settings: VideoSettings, fps: int) -> Iterator[ClipWriter]:
    """A writer whose file appears at `path` only if the block succeeds."""
    with atomic_file(path) as partial, av.open(str(partial.absolute()), "w", format="mp4") as container:
        writer = ClipWriter(_add_stream(container, kind, size, settings, fps), path, kind)
        yield writer
        writer.flush()
