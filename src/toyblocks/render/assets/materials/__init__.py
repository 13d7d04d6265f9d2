"""Generated table tops. Each module here is a material of its name, and a plug-in can add another.

A material is a function that takes a random generator and returns a `Material`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.keys import keyed_rng
from toyblocks.plugins import Registry, modules_in

TEXTURE_SIZE = 512  # texels along a side of every table texture


@dataclass(frozen=True, eq=False)
class Material:
    """A table top that repeats without a seam."""

    albedo: np.ndarray  # (3, TEXTURE_SIZE, TEXTURE_SIZE) linear R, G and B from 0 to 1
    roughness: tuple[float, float]  # from 0 to 1: at no gloss, and at full gloss
    metallic: float = 0.0  # the share of its colour that it reflects like a mirror

    def __post_init__(self) -> None:
        shape = (3, TEXTURE_SIZE, TEXTURE_SIZE)
        if not isinstance(self.albedo, np.ndarray) or self.albedo.shape != shape or self.albedo.dtype.kind != "f":
            raise ValueError(f"a material's albedo is an array of floats with the shape {shape}")
        if not np.isfinite(self.albedo).all():
            raise ValueError("a material's albedo should be finite")
        if np.shape(self.roughness) != (2,) or not all(0 <= share <= 1 for share in (*self.roughness, self.metallic)):
            raise ValueError("a material's roughness is two numbers from 0 to 1, and metallic is one")


type MakeMaterial = Callable[[np.random.Generator], Material]


def srgb_to_linear(values: np.ndarray) -> np.ndarray:
    """Display values in 0..1 as linear light, by the sRGB standard."""
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def linear_colour(display: ArrayLike) -> np.ndarray:
    """Display colours in 0..255 as linear light."""
    return srgb_to_linear(np.clip(np.asarray(display) / 255, 0, 1)).astype(np.float32)


def _built_in() -> dict[str, MakeMaterial]:
    return {module.__name__.rpartition(".")[2]: module.make for module in modules_in(__name__)}


def _adopt(make: Any) -> MakeMaterial:
    """It is tried once, so that a broken one is refused before any job."""
    try:
        made = make(keyed_rng("table", 0))
    except Exception as error:  # the plug-in's own code
        raise ValueError(f"called with a random generator, it raised {type(error).__name__}: {error}") from error
    if not isinstance(made, Material):
        raise TypeError(f"it should return a toyblocks.Material, not {type(made).__name__}")
    return make


MATERIALS = Registry[MakeMaterial]("material", _built_in, _adopt)
