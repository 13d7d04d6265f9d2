"""Reading HDRIs and table pictures as linear RGB, and checking them before any job runs."""

import io
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks.errors import InputError
from toyblocks.render.look.sources import PACKAGED_HDRIS
from toyblocks.storage.digests import file_stamp
from toyblocks.storage.files import cache_folder

HDRI_WIDTH = 2048  # texels; wider maps are averaged down, as no camera here resolves more
TEXTURE_SIZE = 512  # texels along a side of every table texture
MAX_TEXELS = 8192 * 4096  # larger files would not decode within a job's memory
BRIGHTEST = 6.0e4  # about the largest half float, where a sun that overflowed was clipped


def srgb_to_linear(values: np.ndarray) -> np.ndarray:
    """Display values in 0..1 as linear light."""
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def _linear(pixels: object) -> np.ndarray:
    return srgb_to_linear(np.arange(256, dtype=np.float32) / 255)[np.asarray(pixels)]


def _refuse_huge(width: int, height: int) -> None:
    if width * height > MAX_TEXELS:
        raise ValueError(f"it is {width}x{height}; scale it down to 8192x4096 or less")


def packaged_hdri(name: str) -> Path:
    """The file of one of PACKAGED_HDRIS."""
    return Path(str(metadata.distribution("viser").locate_file(f"viser/_assets/hdri/{PACKAGED_HDRIS[name]}")))


def _gain_map_jpeg(path: Path) -> np.ndarray:
    """Adobe's gain map: an ordinary JPEG, then a second one that says how many stops brighter each texel is."""
    from PIL import Image

    data = path.read_bytes()
    start = data.rfind(b"\xff\xd8\xff", 0, max(data.rfind(b"hdrgm:GainMapMax"), 0))
    if start <= 0:
        raise ValueError("it is an ordinary JPEG, with no gain map; use .hdr, .exr or a gain-map .jpg")

    def parameter(name: str, default: float) -> np.ndarray:
        found = re.search(rf'hdrgm:{name}(?:="([^"]*)"|>(.*?)</hdrgm)'.encode(), data[start:], re.DOTALL)
        numbers = re.findall(rb"-?[\d.]+(?:[eE][-+]?\d+)?", found[1] or found[2]) if found else [default]
        return np.array(list(map(float, numbers)), dtype=np.float32)

    with Image.open(io.BytesIO(data[:start])) as base, Image.open(io.BytesIO(data[start:])) as gains:
        _refuse_huge(*base.size)
        size = (min(base.width, HDRI_WIDTH), min(base.height, HDRI_WIDTH // 2))
        colour, gain = (image.convert("RGB").resize(size, Image.Resampling.BILINEAR) for image in (base, gains))
    share = (np.asarray(gain, dtype=np.float32) / 255) ** (1 / parameter("Gamma", 1))
    stops = parameter("GainMapMin", 0) * (1 - share) + parameter("GainMapMax", 1) * share
    return (_linear(colour) + parameter("OffsetSDR", 1 / 64)) * np.exp2(stops) - parameter("OffsetHDR", 1 / 64)


def _radiance(path: Path) -> np.ndarray:
    import av

    data = path.read_bytes()
    shape = re.search(rb"\n[-+]Y (\d+) [-+]X (\d+)", data[:4096])
    if not data.startswith(b"#?") or not shape:
        raise ValueError("it is not a Radiance picture")
    _refuse_huge(int(shape[2]), int(shape[1]))
    # FFmpeg reads zeros past the end of the data, so with other bytes there a file cut short decodes differently.
    decoders: list[Any] = [av.CodecContext.create("hdr", "r") for _ in range(2)]
    first, second = decoders[0].decode(av.Packet(data))[0], decoders[1].decode(av.Packet(data + b"\x90" * 64))[0]
    if bytes(first.planes[0]) != bytes(second.planes[0]):
        raise ValueError("it is cut short")
    green, blue, red = (np.frombuffer(plane, np.float32).reshape(first.height, -1) for plane in first.planes)
    return np.stack([red, green, blue], axis=-1)[:, : first.width]


def _open_exr(path: Path) -> np.ndarray:
    import OpenEXR

    low, high = OpenEXR.File(str(path), header_only=True).header()["dataWindow"]
    _refuse_huge(*(int(side) + 1 for side in high - low))
    channels = OpenEXR.File(str(path), separate_channels=True).channels()
    names = "RGB" if "R" in channels else "YYY"
    if not set(names) <= set(channels):
        raise ValueError("it has no R, G and B channels")
    return np.stack([channels[name].pixels for name in names], axis=-1, dtype=np.float32)


def _decoded(path: Path, decode: Callable[[Path], np.ndarray]) -> np.ndarray:
    try:
        if not path.stat().st_size:
            raise ValueError("the file is empty")
        return decode(path)
    except Exception as error:  # each decoder has errors of its own
        raise InputError(f"{path} can't be used: {getattr(error, 'strerror', None) or error}.") from error


def _hdri(path: Path) -> np.ndarray:
    texels = {".hdr": _radiance, ".exr": _open_exr}.get(path.suffix.lower(), _gain_map_jpeg)(path)
    np.clip(np.nan_to_num(texels, copy=False), 0, BRIGHTEST, out=texels)
    if min(texels.shape[:2]) < 2 or not texels.any():
        raise ValueError("it holds no light")
    while texels.shape[1] > HDRI_WIDTH and texels.shape[0] > 3:
        rows, columns = texels.shape[0] // 2, texels.shape[1] // 2
        texels = texels[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2, 3).mean(axis=(1, 3))
    return texels


def read_hdri(path: Path) -> np.ndarray:
    """An equirectangular map (H, W, 3) float32. Negative and NaN texels are black, infinite ones very bright."""
    return _decoded(path, _hdri)


def _texture(path: Path) -> np.ndarray:
    from PIL import Image, ImageOps

    with Image.open(path) as stored:
        stored.draft("RGB", (2 * TEXTURE_SIZE, 2 * TEXTURE_SIZE))
        _refuse_huge(*stored.size)
        image = ImageOps.exif_transpose(stored)
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    opaque = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return _linear(ImageOps.fit(opaque, (TEXTURE_SIZE, TEXTURE_SIZE), Image.Resampling.LANCZOS))


def read_texture(path: Path) -> np.ndarray:
    """The middle square of a picture as (TEXTURE_SIZE, TEXTURE_SIZE, 3) float32."""
    return _decoded(path, _texture)


def check_pictures(hdris: Iterable[Path], textures: Iterable[Path]) -> None:
    """Raise InputError for the first file that can't be read. One that passed is not read again until it changes."""
    for read, paths in ((read_hdri, hdris), (read_texture, textures)):
        for path in paths:
            passed = cache_folder() / "checked" / f"{read.__name__}-{file_stamp(path) if path.exists() else ''}"
            if not passed.exists():
                read(path)
                with suppress(OSError):
                    passed.parent.mkdir(parents=True, exist_ok=True)
                    passed.touch()
