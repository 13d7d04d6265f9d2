"""An HDRI made ready to light a scene: its backdrop, its irradiance, and its reflections at several roughnesses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from toyblocks.render.assets import pictures
from toyblocks.render.assets.cache import cached_arrays
from toyblocks.render.assets.pictures import packaged_hdri, read_hdri
from toyblocks.render.assets.rooms import room
from toyblocks.render.look.sources import PACKAGED_HDRIS, ROOM
from toyblocks.render.raster.kernels.lanes import pack
from toyblocks.render.raster.kernels.light import BACKDROP_RANGE, REFLECTION_RANGE, REFLECTION_SIZE
from toyblocks.storage.digests import file_stamp

COARSE = (128, 64)  # texels of the map from which light is computed
PEAK = 60.0  # times the mean that a coarse texel may be: a bare sun would light one side only, and without a shadow
ADAPTATION = 0.85  # how far the HDRI's own colour cast is removed, as a camera's white balance would
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])


@dataclass(frozen=True, eq=False)
class Hdri:
    """Scaled so that its light is about white and of strength 1."""

    backdrop: np.ndarray  # (H, W + 1) texels, as `kernels.light.Sky` takes them
    coarse: np.ndarray  # (3, 64, 128) radiance


@cache
def _directions() -> tuple[np.ndarray, np.ndarray]:
    """The direction (3, H, W) and the solid angle (H, W) of each coarse texel."""
    around, down = np.meshgrid(*((np.arange(side) + 0.5) / side for side in COARSE))
    ring = np.sin(np.pi * down)
    directions = np.array([ring * np.cos(2 * np.pi * around), -ring * np.sin(2 * np.pi * around), np.cos(np.pi * down)])
    return directions, ring * 4 * np.pi / ring.sum()


def _prepared(texels: np.ndarray) -> Hdri:
    coarse = np.array([Image.fromarray(plane).resize(COARSE, Image.Resampling.BOX) for plane in texels], dtype=float)
    directions, solid_angles = _directions()
    weights = solid_angles * (1 + directions[2]) / (4 * np.pi)  # more from above, as the table and blocks see it
    brightness = coarse.mean(axis=0) + 1e-30
    coarse *= np.minimum(PEAK * (brightness * weights).sum() / brightness, 1)
    light = (coarse * weights).sum(axis=(1, 2)) + 1e-30
    gains = np.clip((light @ LUMINANCE / light) ** ADAPTATION, 1 / 3, 3)
    gains = (gains / (light * gains @ LUMINANCE))[:, None, None]
    backdrop = pack(np.sqrt(texels * np.minimum(gains / BACKDROP_RANGE, 1e30).astype(np.float32)))
    return Hdri(np.hstack([backdrop, backdrop[:, :1]]), coarse * gains)


@lru_cache(maxsize=12)  # the packaged ones; 100 MB at most
def _stored(path: Path, version: str) -> Hdri:
    def prepare() -> dict[str, np.ndarray]:
        return vars(_prepared(np.ascontiguousarray(read_hdri(path).transpose(2, 0, 1))))

    return Hdri(**cached_arrays(f"hdri-{version}", [Path(__file__), Path(pictures.__file__)], prepare))


def load_hdri(source: str, seed: int) -> Hdri:
    """A drawn `environment.source`."""
    if source == ROOM:
        return _prepared(room(seed))
    path = packaged_hdri(source) if source in PACKAGED_HDRIS else Path(source)
    return _stored(path, file_stamp(path))


def surroundings(hdri: Hdri, turn: float, strength: float, bounce: np.ndarray) -> np.ndarray:
    """The coarse map, turned by `turn` whole turns, with most of the ground hidden by a table of radiance `bounce`."""
    around = strength * np.roll(hdri.coarse, -round(turn * COARSE[0]), axis=2)
    hidden = 0.8 * np.clip(-4 * _directions()[0][2], 0, 1)
    return around + hidden * (bounce[:, None, None] - around)


def irradiance(around: np.ndarray) -> np.ndarray:
    """(9, 3) as `Sky.irradiance`: second-order spherical harmonics (Ramamoorthi and Hanrahan, 2001)."""
    (x, y, z), solid_angles = _directions()
    basis = np.array([1 + 0 * x, x, y, z, x * y, y * z, z * x, x * x - y * y, 3 * z * z - 1])
    cosine_lobe = np.array([1] + [2 / 3] * 3 + [1 / 4] * 5) / (basis**2 * solid_angles).sum(axis=(1, 2))
    terms = cosine_lobe[:, None] * np.einsum("bhw,chw->bc", basis * solid_angles, around)
    terms[0] -= terms[8]
    terms[8] *= 3
    return terms


@cache
def _octahedral_texels() -> np.ndarray:
    """The coarse texel (S, S) that each texel of an octahedral map looks at."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, REFLECTION_SIZE)] * 2)
    z = 1 - np.abs(x) - np.abs(y)
    x, y = (side - np.sign(side) * np.maximum(-z, 0) for side in (x, y))
    columns = (np.arctan2(-y, x) / (2 * np.pi) % 1 * COARSE[0]).astype(int) % COARSE[0]
    return (
        np.minimum(np.arctan2(np.hypot(x, y), z) / np.pi * COARSE[1], COARSE[1] - 1).astype(int) * COARSE[0] + columns
    )


def reflections(around: np.ndarray, roughnesses: Sequence[float]) -> np.ndarray:
    """Texels as `Sky.reflections`: an octahedral map for each roughness, one below the other."""
    sharp, steps, maps = around.reshape(3, -1)[:, _octahedral_texels()], np.arange(REFLECTION_SIZE), []
    for roughness in roughnesses:
        blur = np.exp(-0.5 * ((steps[:, None] - steps) / (0.8 + 18 * roughness**2)) ** 2)
        blur /= blur.sum(axis=1, keepdims=True)
        maps.append(blur @ sharp @ blur.T)
    return pack(np.sqrt(np.concatenate(maps, axis=1) / REFLECTION_RANGE))
