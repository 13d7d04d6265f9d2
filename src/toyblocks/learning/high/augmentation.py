"""Variety that costs no render, and doubt that keeps the chooser from trusting a reader that knows the scenes."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from toyblocks.learning.high.design import HighDesign
from toyblocks.learning.high.inputs import finding_size, is_gripping
from toyblocks.learning.high.reader import Reading, Twists
from toyblocks.learning.models.situations import Calibration
from toyblocks.learning.sight.views import Tensors
from toyblocks.poses import axis_rotation
from toyblocks.robots import MAX_BLOCKS

LARGEST_SHIFT = 0.08  # of the shorter side
EMPTY_GRASP_SHARE = 0.1  # of the open hands, which are shown shut on nothing

# Standard deviations.
EXPOSURE_NOISE = 0.12  # of the logarithm
TINT_NOISE = 0.04  # of the logarithm of each channel's gain
MIXING_NOISE = 0.1  # of each entry of the matrix that mixes the finder's colours
TILT_NOISE = 0.12  # rad of a glyph's patch
STRETCH_NOISE = 0.08  # of the logarithm of its sides
SLIDE_NOISE = 0.05  # edges
GLYPH_DOUBT = 0.5  # of the logarithm of each glyph's chance


@dataclass(frozen=True, eq=False)
class Variations(Tensors):
    gains: Tensor  # (B, 3, 1, 1) of each channel
    mixing: Tensor  # (B, 3, 3) for the finder, to which a block's colour is nothing
    glyph_matrices: Tensor  # (B, 2, 2)
    glyph_shifts: Tensor  # (B, 2)
    trust: Tensor  # (B, 1, 1) from 0 to 1, in the glyphs that were read
    doubt: Tensor  # (B, MAX_BLOCKS, glyphs + 1)

    @classmethod
    def draw(cls, design: HighDesign, count: int, rng: np.random.Generator) -> "Variations":
        exposures = EXPOSURE_NOISE * rng.normal(size=(count, 1, 1, 1))
        orders = rng.permuted(np.tile(np.arange(3), (count, 1)), axis=1)
        angles = TILT_NOISE * rng.normal(size=count)
        stretches = np.exp(STRETCH_NOISE * rng.normal(size=(count, 2, 1)))
        return cls.of(
            gains=np.exp(exposures + TINT_NOISE * rng.normal(size=(count, 3, 1, 1))),
            mixing=np.eye(3)[orders] + MIXING_NOISE * rng.normal(size=(count, 3, 3)),
            glyph_matrices=stretches * axis_rotation(2, angles)[:, :2, :2],
            glyph_shifts=SLIDE_NOISE * rng.normal(size=(count, 2)),
            trust=rng.random((count, 1, 1)),
            doubt=GLYPH_DOUBT * rng.normal(size=(count, MAX_BLOCKS, len(design.glyphs) + 1)),
        )

    @property
    def twists(self) -> Twists:
        return Twists(self.glyph_matrices, self.glyph_shifts)

    def for_finder(self, pictures: Tensor) -> Tensor:
        colours = pictures.permute(0, 2, 3, 1)
        return (colours.flatten(1, 2) @ self.mixing).view_as(colours).permute(0, 3, 1, 2)

    def for_chooser(self, reading: Reading) -> Reading:
        """The reader is surer of the glyphs that it is trained on than it will be of any others."""
        glyphs = self.trust * reading.glyphs + self.doubt[:, : reading.glyphs.shape[1]]
        return Reading(reading.kinds.detach(), glyphs.detach().log_softmax(dim=2), reading.traits.detach())


def shifted(
    design: HighDesign, pictures: np.ndarray, camera: Calibration, rng: np.random.Generator
) -> tuple[np.ndarray, Calibration]:
    """`pictures` (B, H, W, 3) moved by whole pixels, which blurs no glyph, and the camera that would film them so."""
    count, height, width, _ = pictures.shape
    scales = np.divide(finding_size(design), (width, height))
    margin = round(LARGEST_SHIFT * min(width, height))
    corners = rng.integers(2 * margin, size=(count, 2), endpoint=True)
    padded = np.pad(pictures, [(0, 0), (margin, margin), (margin, margin), (0, 0)], mode="edge")
    moved = np.stack([one[y : y + height, x : x + width] for one, (x, y) in zip(padded, corners, strict=True)])
    intrinsics = camera.intrinsics.copy()
    intrinsics[:, 2:] += (margin - corners) * scales
    return moved, Calibration(camera.pose, intrinsics, camera.distortion)


def with_empty_grasps(design: HighDesign, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A learned low level misses blocks, which a demonstration seldom does. What is to be done stays the same."""
    openings = states[:, -1]
    is_emptied = ~is_gripping(design, openings) & (rng.random(len(states)) < EMPTY_GRASP_SHARE)
    return np.column_stack([states[:, :-1], np.where(is_emptied, 0, openings)])
