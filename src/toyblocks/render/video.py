"""Encoding one episode's frames. A clip's bytes depend on its frames and the settings alone."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import record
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


def _frame(pixel_format: str, planes: Sequence[np.ndarray]) -> av.VideoFrame:
    """PyAV's own way from an array is several times slower, and its faster one gets some heights wrong."""
    height, width = planes[0].shape
    frame = av.VideoFrame(width, height, pixel_format)
    for plane, values in zip(frame.planes, planes, strict=True):
        padded_rows = np.frombuffer(plane, values.dtype).reshape(len(values), -1)
        padded_rows[:, : values.shape[1]] = values
    return frame


def yuv_converter(size: tuple[int, int]) -> Callable[[np.ndarray], av.VideoFrame]:
    """From a picture (H, W, 4) uint8 to a frame for the encoder."""
    width, height = size
    area = width * height
    pixels = np.empty((height, width, 4), np.uint8)
    yuv = np.empty(area + area // 2, np.uint8)
    luma = yuv[:area].reshape(height, width)
    blue, red = yuv[area:].reshape(2, height // 2, width // 2)
    source = wp.array(pixels.view(np.int32).ravel(), device="cpu", copy=False)
    target = wp.array(yuv, device="cpu", copy=False)
    kernel = record(to_yuv, height // 2, source, width, height, target, device="cpu")

    def convert(image: np.ndarray) -> av.VideoFrame:
        pixels[:] = image
        kernel.launch()
        return _frame("yuv420p", [luma, blue, red])

    return convert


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
        self._to_yuv = yuv_converter((stream.width, stream.height))

    def _encodable(self, image: np.ndarray) -> tuple[np.ndarray, av.VideoFrame]:
        """The values (H, W, channels) that are stored, and their frame."""
        if self._kind == "depth":
            least = image > 0  # only the backdrop is stored as 0
            steps = np.clip(np.round(image / DEPTH_UNIT), least, MAX_DEPTH_STEPS).astype("<u2")
            return steps[..., None], _frame("gray12le", [steps])
        if self._kind == "mask":
            grey = image[..., None].repeat(3, axis=2)
            return grey, av.VideoFrame.from_ndarray(grey, "rgb24")
        return image, self._to_yuv(image)

    def write(self, image: np.ndarray) -> None:
        values, frame = self._encodable(image)
        if self._count % SAMPLE_EVERY == 0:
            for channel, counts in enumerate(self.clip.histogram):
                counts += np.bincount(values[..., channel].ravel(), minlength=len(counts))
        frame.pts = self._count
        self._count += 1
        self._encode(frame)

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
