"""Encoding one episode's frames. A clip's bytes depend on its frames and the settings alone."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np

from toyblocks.kernels import wp
from toyblocks.render.raster.kernels.lanes import record
from toyblocks.render.raster.kernels.yuv import to_yuv
from toyblocks.render.settings import VideoSettings
from toyblocks.render.shots import DEPTH_UNIT, MAX_DEPTH_STEPS, Clip
from toyblocks.robots.panda import FPS
from toyblocks.storage.files import atomic_file

SAMPLE_EVERY = 10  # frames between those that enter the histogram
_BT601, _SRGB_PRIMARIES, _SRGB_TRANSFER, _LIMITED_RANGE, _FULL_RANGE = 6, 1, 13, 1, 2  # FFmpeg's numbers


def _encoder(kind: str, settings: VideoSettings) -> tuple[str, str, dict[str, str]]:
    """Codec, pixel format and options: keyframes at a fixed interval, and no frame out of order."""
    interval = settings.keyframe_interval
    x264 = {"x264-params": f"keyint={interval}:scenecut=0:bframes=0:stitchable=1"}
    if kind == "depth":
        x265 = f"lossless=1:keyint={interval}:scenecut=0:bframes=0:open-gop=0"
        x265 += ":pools=none:frame-threads=1:info=0:log-level=none"
        return "libx265", "gray12le", {"preset": "ultrafast", "x265-params": x265}
    if kind == "mask":
        return "libx264rgb", "rgb24", {"preset": "ultrafast", "qp": "0", **x264}
    if settings.codec == "av1":
        os.environ.setdefault("SVT_LOG", "1")  # errors only
        svt = f"keyint={interval}:pred-struct=1:lp=1"
        return "libsvtav1", "yuv420p", {"preset": "10", "crf": str(settings.crf), "svtav1-params": svt}
    return "libx264", "yuv420p", {"preset": "ultrafast", "crf": str(settings.crf), **x264}


def _frame(pixel_format: str, planes: Sequence[np.ndarray]) -> av.VideoFrame:
    """PyAV's own way from an array is several times slower, and its faster one gets some heights wrong."""
    frame = av.VideoFrame(planes[0].shape[1], len(planes[0]), pixel_format)
    for plane, values in zip(frame.planes, planes, strict=True):
        np.frombuffer(plane, values.dtype).reshape(len(values), -1)[:, : values.shape[1]] = values
    return frame


def yuv_converter(size: tuple[int, int]) -> Callable[[np.ndarray], av.VideoFrame]:
    """From a picture (H, W, 4) uint8 to a frame for the encoder."""
    width, height = size
    pixels, flat = np.empty((height, width, 4), np.uint8), np.empty(height * width * 3 // 2, np.uint8)
    planes = [flat[: height * width].reshape(height, width), *flat[height * width :].reshape(2, height // 2, -1)]
    source, target = (wp.array(host.ravel(), device="cpu", copy=False) for host in (pixels.view(np.int32), flat))
    kernel = record(to_yuv, height // 2, source, width, height, target, device="cpu")

    def convert(image: np.ndarray) -> av.VideoFrame:
        pixels[:] = image
        kernel.launch()
        return _frame("yuv420p", planes)

    return convert


class ClipWriter:
    """Takes frames of one `kind`: "rgb" (H, W, 4) uint8, "depth" (H, W) in m, or "mask" (H, W) uint8."""

    def __init__(
        self,
        container: av.container.OutputContainer,
        path: Path,
        kind: str,
        size: tuple[int, int],
        settings: VideoSettings,
    ) -> None:
        codec, pixel_format, options = _encoder(kind, settings)
        stream = container.add_stream(codec, rate=FPS, options=options)
        assert isinstance(stream, av.VideoStream)
        (stream.width, stream.height), stream.pix_fmt, context = size, pixel_format, stream.codec_context
        context.thread_count = 1
        if kind == "rgb":  # BT.601 is also what readers that ignore the tags assume
            context.colorspace, context.color_range = _BT601, _LIMITED_RANGE
            context.color_primaries, context.color_trc = _SRGB_PRIMARIES, _SRGB_TRANSFER
        else:
            context.color_range = _FULL_RANGE
        self.clip = Clip(path, np.zeros((1, MAX_DEPTH_STEPS + 1) if kind == "depth" else (3, 256), dtype=np.int64))
        self._container, self._stream, self._kind = container, stream, kind
        self._count, self._to_yuv = 0, yuv_converter(size)

    def write(self, image: np.ndarray) -> None:
        if self._kind == "depth":
            values = np.clip(np.round(image / DEPTH_UNIT), image > 0, MAX_DEPTH_STEPS).astype("<u2")[..., None]
            frame = _frame("gray12le", [values[..., 0]])
        elif self._kind == "mask":
            values = image[..., None].repeat(3, axis=2)
            frame = av.VideoFrame.from_ndarray(values, "rgb24")
        else:
            values, frame = image, self._to_yuv(image)
        if self._count % SAMPLE_EVERY == 0:
            for channel, counts in enumerate(self.clip.histogram):
                counts += np.bincount(values[..., channel].ravel(), minlength=len(counts))
        frame.pts, self._count = self._count, self._count + 1
        self._container.mux(self._stream.encode(frame))

    def flush(self) -> None:
        self._container.mux(self._stream.encode(None))


@contextmanager
def open_clip(path: Path, kind: str, size: tuple[int, int], settings: VideoSettings) -> Iterator[ClipWriter]:
    """A writer whose file appears at `path` only if the block succeeds."""
    with atomic_file(path) as partial, av.open(str(partial.absolute()), "w", format="mp4") as container:
        writer = ClipWriter(container, path, kind, size, settings)
        yield writer
        writer.flush()
