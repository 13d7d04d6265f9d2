"""Reading HDRIs as linear light with sRGB's primaries. What is not an equirectangular map is refused."""

import io
import re
import threading
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.render.assets.pictures import blaming, linear_pixels, refuse_huge
from toyblocks.render.look.sources import PACKAGED_HDRIS

HDRI_WIDTH = 2048  # texels; wider maps are averaged down, as no camera here resolves more
BRIGHTEST = 6.0e4  # about the largest half float, where a sun that overflowed was clipped

#: Chromaticities (x, y) of red, green, blue and white.
SRGB_PRIMARIES = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, 0.3127, 0.3290)

CUBE_FACES = 6
#: Width over height of a mirror ball or an angular map, and of a cube unfolded into a cross. Their corners are empty.
PROBE_ASPECTS = (1, 4 / 3, 3 / 4)
CORNER_SHARE = 0.1  # of a picture's width and height
_CONVERT = "convert it to an equirectangular (latitude and longitude) map"

RADIANCE_HEADER_BYTES = 65536
GAIN_MAP_OFFSET = 1 / 64  # the format's default
_JPEG_START = b"\xff\xd8\xff"
_CHOOSING_EXR_READER = threading.Lock()  # the choice holds for the whole process


def packaged_hdri(name: str) -> Path:
    """The file of one of PACKAGED_HDRIS."""
    return Path(str(metadata.distribution("viser").locate_file(f"viser/_assets/hdri/{PACKAGED_HDRIS[name]}")))


def _gain_map_parameter(gain_map: bytes, name: str, default: float) -> np.ndarray:
    """One number, or one for each channel, from the XMP block of the second JPEG."""
    found = re.search(rf'hdrgm:{name}(?:="([^"]*)"|>(.*?)</hdrgm)'.encode(), gain_map, re.DOTALL)
    numbers = re.findall(rb"-?[\d.]+(?:[eE][-+]?\d+)?", found[1] or found[2]) if found else [default]
    return np.array(list(map(float, numbers)), dtype=np.float32)


def _gain_map_jpeg(path: Path) -> np.ndarray:
    """Adobe's gain map: an ordinary JPEG, then a second one that says how many stops brighter each texel is."""
    from PIL import Image

    data = path.read_bytes()
    start = data.rfind(_JPEG_START, 0, max(data.rfind(b"hdrgm:GainMapMax"), 0))
    if start <= 0:
        raise ValueError("it is an ordinary JPEG, with no gain map; use .hdr, .exr or a gain-map .jpg")
    gain_map = data[start:]
    with Image.open(io.BytesIO(data[:start])) as base, Image.open(io.BytesIO(gain_map)) as gains:
        refuse_huge(*base.size)
        size = (min(base.width, HDRI_WIDTH), min(base.height, HDRI_WIDTH // 2))
        colour = base.convert("RGB").resize(size, Image.Resampling.BILINEAR)
        gain = gains.convert("RGB").resize(size, Image.Resampling.BILINEAR)

    share = (np.asarray(gain, dtype=np.float32) / 255) ** (1 / _gain_map_parameter(gain_map, "Gamma", 1))
    least = _gain_map_parameter(gain_map, "GainMapMin", 0)
    most = _gain_map_parameter(gain_map, "GainMapMax", 1)
    stops = least * (1 - share) + most * share
    dim = linear_pixels(colour) + _gain_map_parameter(gain_map, "OffsetSDR", GAIN_MAP_OFFSET)
    return dim * np.exp2(stops) - _gain_map_parameter(gain_map, "OffsetHDR", GAIN_MAP_OFFSET)


def _to_xyz(primaries: ArrayLike) -> np.ndarray:
    """(3, 3) from R, G and B with these primaries to CIE X, Y and Z."""
    x, y = np.reshape(primaries, (4, 2)).T
    chromaticities = np.array([x, y, 1 - x - y])
    colours = chromaticities[:, :3]
    white = chromaticities[:, 3] / y[3]
    return colours * np.linalg.solve(colours, white)


def _in_srgb(texels: np.ndarray, primaries: ArrayLike) -> np.ndarray:
    if np.allclose(primaries, SRGB_PRIMARIES):
        return texels
    matrix = np.linalg.solve(_to_xyz(SRGB_PRIMARIES), _to_xyz(primaries))
    return texels @ matrix.T.astype(np.float32)


def _rgb(channels: dict[str, np.ndarray], primaries: ArrayLike) -> np.ndarray:
    """(H, W, 3) from R, G and B; from luminance and chroma; or from luminance alone."""
    if channels.keys() >= {"R", "G", "B"}:
        return _in_srgb(np.dstack([channels[name] for name in "RGB"]), primaries)
    if channels.keys() >= {"Y", "RY", "BY"}:
        luminance = channels["Y"]
        red = (channels["RY"] + 1) * luminance
        blue = (channels["BY"] + 1) * luminance
        red_weight, green_weight, blue_weight = _to_xyz(primaries)[1].tolist()
        green = (luminance - red_weight * red - blue_weight * blue) / green_weight
        return _in_srgb(np.dstack([red, green, blue]), primaries)
    if channels.keys() - {"A"} == {"Y"}:
        return np.dstack([channels["Y"]] * 3)
    raise ValueError(f"it has no R, G and B channels, only {', '.join(channels)[:80]}")


def _opened(path: Path, format_name: str, title: str) -> Any:
    """The file as an ImageBuf that has read only its header."""
    import OpenImageIO

    OpenImageIO.attribute("threads", 1)
    OpenImageIO.attribute("exr_threads", -1)  # none
    image = OpenImageIO.ImageBuf(str(path))
    spec = image.spec()
    found = image.file_format_name
    error = image.geterror().partition("\n")[0]
    if found != format_name:
        raise ValueError(f"it is not {title}" + (f" that can be read ({error})" if error else ""))
    refuse_huge(max(spec.width, spec.full_width), max(spec.height, spec.full_height))
    return image


def _channels(image: Any, trouble: str) -> dict[str, np.ndarray]:
    """Each channel (H, W) float32 of the whole picture, upright."""
    import OpenImageIO

    if not image.read(force=True, convert=OpenImageIO.FLOAT):
        raise ValueError(f"{trouble} ({image.geterror().splitlines()[0]})")
    if image.orientation != 1:
        image = OpenImageIO.ImageBufAlgo.reorient(image)
    pixels = image.get_pixels(OpenImageIO.FLOAT, image.roi_full)
    np.clip(np.nan_to_num(pixels, copy=False), -BRIGHTEST, BRIGHTEST, out=pixels)
    return dict(zip(image.spec().channelnames, np.moveaxis(pixels, -1, 0), strict=True))


def _radiance(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        header, _, body = file.read(RADIANCE_HEADER_BYTES).partition(b"\n\n")
    if shape := re.match(rb"[-+]Y (\d+) [-+]X (\d+)", body):
        refuse_huge(int(shape[2]), int(shape[1]))
    if b"FORMAT=32-bit_rle_xyze" in header:
        raise ValueError("it holds X, Y and Z; save it with R, G and B")
    image = _opened(path, "hdr", "a Radiance picture")
    stated = re.search(rb"^PRIMARIES=(.*)", header, re.MULTILINE)  # OpenImageIO passes over this line
    primaries = list(map(float, stated[1].split())) if stated else SRGB_PRIMARIES
    trouble = "it is cut short, or has the run-length coding of Radiance before 1991: save it again"
    return _rgb(_channels(image, trouble), primaries)


def _flat_exr(path: Path) -> np.ndarray:
    image = _opened(path, "openexr", "an OpenEXR picture")
    spec = image.spec()
    if spec.deep:
        raise ValueError("it is a deep picture, with many samples to a pixel; flatten it")
    if "Cube" in spec.get_string_attribute("textureformat"):
        raise ValueError(f"it is a cube map; {_CONVERT}")
    primaries = spec.getattribute("chromaticities") or SRGB_PRIMARIES
    return _rgb(_channels(image, "it is damaged or cut short"), primaries)


def _open_exr(path: Path) -> np.ndarray:
    """OpenImageIO has two readers. Only the newer takes chroma at full resolution, and only the older at half."""
    import OpenImageIO

    with _CHOOSING_EXR_READER:
        OpenImageIO.attribute("openexr:core", 1)
        try:
            return _flat_exr(path)
        except ValueError as error:
            if "Subsampled" not in str(error):
                raise
        OpenImageIO.attribute("openexr:core", 0)
        return _flat_exr(path)


def _refuse_other_projections(texels: np.ndarray) -> None:
    height, width = texels.shape[:2]
    if max(width, height) == CUBE_FACES * min(width, height):
        raise ValueError(f"at {width}x{height} it is a strip of a cube map's faces; {_CONVERT}")
    rows = max(int(CORNER_SHARE * height), 1)
    columns = max(int(CORNER_SHARE * width), 1)
    corners = texels[np.ix_(np.arange(-rows, rows), np.arange(-columns, columns))]
    if np.isclose(width / height, PROBE_ASPECTS).any() and not corners.any():
        raise ValueError(f"its corners are empty, so it is a light probe or a cube map's cross; {_CONVERT}")


def _halved(texels: np.ndarray) -> np.ndarray:
    rows = texels.shape[0] // 2
    columns = texels.shape[1] // 2
    return texels[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2, 3).mean(axis=(1, 3))


def read_hdri(path: Path) -> np.ndarray:
    """An equirectangular map (H, W, 3) float32. Negative and NaN texels are black, infinite ones very bright."""
    with blaming(path):
        read = {".hdr": _radiance, ".exr": _open_exr}.get(path.suffix.lower(), _gain_map_jpeg)
        texels = read(path)
        np.clip(np.nan_to_num(texels, copy=False), 0, BRIGHTEST, out=texels)
        if min(texels.shape[:2]) < 2 or not texels.any():
            raise ValueError("it holds no light")
        _refuse_other_projections(texels)
    while texels.shape[1] > HDRI_WIDTH and texels.shape[0] // 2 >= 2:
        texels = _halved(texels)
    return texels
