"""Reading users' pictures, with a message that names the file if one can't be used."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from toyblocks.errors import InputError
from toyblocks.render.assets.materials import TEXTURE_SIZE, srgb_to_linear

if TYPE_CHECKING:
    from PIL import Image

LARGEST = (8192, 4096)  # a picture with more pixels would not decode within a job's memory


def linear_pixels(image: "Image.Image") -> np.ndarray:
    """An 8-bit picture as linear light, float32."""
    return srgb_to_linear(np.arange(256, dtype=np.float32) / 255)[np.asarray(image)]


def refuse_huge(width: int, height: int) -> None:
    if width * height > LARGEST[0] * LARGEST[1]:
        raise ValueError(f"it is {width}x{height}; scale it down to {LARGEST[0]}x{LARGEST[1]} or less")


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turns whatever goes wrong in reading the file into an InputError."""
    try:
        if not path.stat().st_size:
            raise ValueError("the file is empty")
        yield
    except Exception as error:  # each decoder has errors of its own
        raise InputError(f"{path} can't be used: {getattr(error, 'strerror', None) or error}.") from error


def read_picture(path: Path, least_size: tuple[int, int] | None = None) -> "Image.Image":
    """The picture upright, in RGB, on white where it is transparent. A JPEG may be reduced down to `least_size`."""
    from PIL import Image, ImageOps

    with blaming(path):
        with Image.open(path) as stored:
            if least_size:
                stored.draft("RGB", least_size)
            refuse_huge(*stored.size)
            image = ImageOps.exif_transpose(stored)
        has_sixteen_bits = image.mode.startswith("I")
        if has_sixteen_bits:
            image = Image.fromarray((np.asarray(image) // 256).astype(np.uint8))
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


def read_texture(path: Path) -> np.ndarray:
    """The middle square of a picture as (TEXTURE_SIZE, TEXTURE_SIZE, 3) float32, linear."""
    from PIL import Image, ImageOps

    image = read_picture(path, least_size=(2 * TEXTURE_SIZE, 2 * TEXTURE_SIZE))
    return linear_pixels(ImageOps.fit(image, (TEXTURE_SIZE, TEXTURE_SIZE), Image.Resampling.LANCZOS))
