"""An HDRI made ready to light a scene: its backdrop, its irradiance, and its reflections at several roughnesses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from toyblocks.render.assets.cache import cached_arrays
from toyblocks.render.assets.sky import hdris
from toyblocks.render.assets.sky.rooms import room
from toyblocks.render.look.sources import PACKAGED_HDRIS, ROOM
from toyblocks.render.raster.kernels.shading.light import BACKDROP_RANGE, REFLECTION_RANGE, REFLECTION_SIZE
from toyblocks.render.raster.kernels.shading.textures import pack
from toyblocks.storage.digests import file_stamp

LUMINANCE = np.array([0.2126, 0.7152, 0.0722])  # of linear R, G and B

#: Texels of the map from which light is computed.
COARSE_WIDTH = 128
COARSE_HEIGHT = 64
PEAK = 60.0  # times the mean that a coarse texel may be: a bare sun would light one side only, and without a shadow
ADAPTATION = 0.85  # how far the HDRI's own colour cast is removed, as a camera's white balance would
MOST_GAIN = 3  # by which that may strengthen or weaken a channel

#: The table hides this share of the ground, from where the sine of the angle below the horizon is one over this.
TABLE_COVER = 0.8
TABLE_EDGE_SHARPNESS = 4

#: The deviation of a reflection's blur in texels: the least, and what is added at full roughness.
LEAST_BLUR = 0.8
ROUGH_BLUR = 18

#: What diffuse reflection leaves of each harmonic: the constant one, three linear, and five quadratic.
COSINE_LOBE = np.array([1] + [2 / 3] * 3 + [1 / 4] * 5)

KEPT_HDRIS = 12  # in memory: the packaged ones, or 100 MB at most
_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class Hdri:
    """Scaled so that its light is about white and of strength 1."""

    backdrop: np.ndarray  # (H, W + 1) texels, as `kernels.shading.light.Sky` takes them
    coarse: np.ndarray  # (3, COARSE_HEIGHT, COARSE_WIDTH) radiance


@cache
def _directions() -> tuple[np.ndarray, np.ndarray]:
    """The direction (3, H, W) and the solid angle (H, W) of each coarse texel."""
    columns = (np.arange(COARSE_WIDTH) + 0.5) / COARSE_WIDTH
    rows = (np.arange(COARSE_HEIGHT) + 0.5) / COARSE_HEIGHT
    around, down = np.meshgrid(2 * np.pi * columns, np.pi * rows)
    ring = np.sin(down)
    directions = np.array([ring * np.cos(around), -ring * np.sin(around), np.cos(down)])
    return directions, ring * 4 * np.pi / ring.sum()


def _prepared(texels: np.ndarray) -> Hdri:
    """From an equirectangular map (3, H, W)."""
    size = (COARSE_WIDTH, COARSE_HEIGHT)
    coarse = np.array([Image.fromarray(plane).resize(size, Image.Resampling.BOX) for plane in texels], dtype=float)
    (_, _, up), solid_angles = _directions()
    weights = solid_angles * (1 + up) / (4 * np.pi)  # more from above, as the table and blocks see it
    brightness = coarse.mean(axis=0) + _TINY
    coarse *= np.minimum(PEAK * (brightness * weights).sum() / brightness, 1)

    light = (coarse * weights).sum(axis=(1, 2)) + _TINY
    balance = np.clip((light @ LUMINANCE / light) ** ADAPTATION, 1 / MOST_GAIN, MOST_GAIN)
    gains = (balance / (light * balance @ LUMINANCE))[:, None, None]
    backdrop_gains = np.minimum(gains / BACKDROP_RANGE, 1 / _TINY).astype(np.float32)
    backdrop = pack(np.sqrt(texels * backdrop_gains))
    return Hdri(np.hstack([backdrop, backdrop[:, :1]]), coarse * gains)


@lru_cache(maxsize=KEPT_HDRIS)
def _stored(path: Path, version: str) -> Hdri:
    def prepare() -> dict[str, np.ndarray]:
        planes = np.ascontiguousarray(hdris.read_hdri(path).transpose(2, 0, 1))
        return vars(_prepared(planes))

    return Hdri(**cached_arrays(f"hdri-{version}", [Path(__file__), Path(hdris.__file__)], prepare))


def load_hdri(source: str, seed: int) -> Hdri:
    """A drawn `environment.source`."""
    if source == ROOM:
        return _prepared(room(seed))
    path = hdris.packaged_hdri(source) if source in PACKAGED_HDRIS else Path(source)
    return _stored(path, file_stamp(path))


def surroundings(hdri: Hdri, turn: float, strength: float, bounce: np.ndarray) -> np.ndarray:
    """The coarse map, turned by `turn` whole turns, with most of the ground hidden by a table of radiance `bounce`."""
    around = strength * np.roll(hdri.coarse, -round(turn * COARSE_WIDTH), axis=2)
    (_, _, up), _ = _directions()
    hidden = TABLE_COVER * np.clip(-TABLE_EDGE_SHARPNESS * up, 0, 1)
    return around + hidden * (bounce[:, None, None] - around)


def irradiance(around: np.ndarray) -> np.ndarray:
    """(9, 3) as `Sky.irradiance`: second-order spherical harmonics (Ramamoorthi and Hanrahan, 2001)."""
    (x, y, z), solid_angles = _directions()
    basis = np.array([np.ones_like(x), x, y, z, x * y, y * z, z * x, x * x - y * y, 3 * z * z - 1])
    weights = COSINE_LOBE / (basis**2 * solid_angles).sum(axis=(1, 2))
    terms = weights[:, None] * np.einsum("bhw,chw->bc", basis * solid_angles, around)
    # The kernel's last term is zz, where the last harmonic is 3 zz - 1.
    terms[0] -= terms[-1]
    terms[-1] *= 3
    return terms


@cache
def _octahedral_texels() -> np.ndarray:
    """The coarse texel (S, S) that each texel of an octahedral map looks at."""
    steps = np.linspace(-1, 1, REFLECTION_SIZE)
    x, y = np.meshgrid(steps, steps)
    z = 1 - np.abs(x) - np.abs(y)
    below = np.maximum(-z, 0)  # the map's corners fold under, to the lower half
    x = x - np.sign(x) * below
    y = y - np.sign(y) * below
    around = np.arctan2(-y, x) / (2 * np.pi) % 1
    down = np.arctan2(np.hypot(x, y), z) / np.pi
    columns = (around * COARSE_WIDTH).astype(int) % COARSE_WIDTH
    rows = np.minimum(down * COARSE_HEIGHT, COARSE_HEIGHT - 1).astype(int)
    return rows * COARSE_WIDTH + columns


def reflections(around: np.ndarray, roughnesses: Sequence[float]) -> np.ndarray:
    """Texels as `Sky.reflections`: an octahedral map for each roughness, one below the other."""
    sharp = around.reshape(3, -1)[:, _octahedral_texels()]
    steps = np.arange(REFLECTION_SIZE)
    maps = []
    for roughness in roughnesses:
        deviation = LEAST_BLUR + ROUGH_BLUR * roughness**2
        blur = np.exp(-0.5 * ((steps[:, None] - steps) / deviation) ** 2)
        blur /= blur.sum(axis=1, keepdims=True)
        maps.append(blur @ sharp @ blur.T)
    return pack(np.sqrt(np.concatenate(maps, axis=1) / REFLECTION_RANGE))
