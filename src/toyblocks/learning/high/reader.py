"""A close look at each block that was found: its colour or glyph, and how it stands."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from toyblocks.learning.high.design import HighDesign
from toyblocks.learning.high.finder import Found, convolution, sampled
from toyblocks.learning.high.inputs import FINDING_SIDE, finding_size, reading_size
from toyblocks.learning.sight.precision import fast_numbers

#: A block's traits: the logits of standing on another and of being covered, then two of its axes in the base frame.
STANDING_TRAITS = 2
TRAITS = STANDING_TRAITS + 6

SURROUNDINGS_SPAN = 2.8  # edges
GLYPH_SPAN = 1.5
PATCH_SIDE = 12  # samples across a patch, for pictures of the finder's size; larger ones get more of a glyph
LEAST_CONTRAST = 0.01  # of full scale: a patch that has less is not stretched into noise


@dataclass(frozen=True, eq=False)
class Reading:
    """Of the N blocks of a `Found`. Chances are logarithms."""

    kinds: Tensor  # (B, N, colours + 1) the chances of each colour, and last of having a glyph
    glyphs: Tensor  # (B, N, glyphs + 1) if it has one: the chances of each, and last of its being turned away
    traits: Tensor  # (B, N, TRAITS)


@dataclass(frozen=True, eq=False)
class Twists:
    """For training: how each picture's glyph patches are turned, stretched and moved."""

    matrices: Tensor  # (B, 2, 2)
    shifts: Tensor  # (B, 2) edges


def _patch_network(channels: int, side: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        convolution(channels, width),
        convolution(width, 2 * width, stride=2),
        convolution(2 * width, 2 * width),
        convolution(2 * width, 4 * width, stride=2),
        nn.Flatten(),
        nn.Linear(4 * width * math.ceil(side / 4) ** 2, outputs),
    )


def _square(side: int, span: float, device: torch.device) -> Tensor:
    """(side, side, 2) evenly spread over a square around zero."""
    steps = span * ((torch.arange(side, device=device) + 0.5) / side - 0.5)
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1)


class Reader(nn.Module):
    """Glyphs are read in grey and with nothing around them, so that ink and table can't be remembered instead."""

    def __init__(self, design: HighDesign) -> None:
        super().__init__()
        self._size = finding_size(design)
        self._glyph_side = round(PATCH_SIDE * math.sqrt(max(min(reading_size(design)) / FINDING_SIDE, 1)))
        self.surroundings = _patch_network(3, PATCH_SIDE, width=16, outputs=len(design.colours) + 1 + TRAITS)
        self.glyph = _patch_network(1, self._glyph_side, width=16, outputs=len(design.glyphs) + 1)

    def _patches(self, pictures: Tensor, found: Found, offsets: Tensor) -> Tensor:
        """(M, C, side, side) of the M blocks, for `offsets` (B or 1, side, side, 2) in edges."""
        pixels = found.centres[:, :, None, None] + found.edges[..., None, None, None] * offsets[:, None]
        values = sampled(pictures, pixels.flatten(1, 2), self._size)
        return values.unflatten(2, pixels.shape[1:3]).transpose(1, 2)[found.is_block]

    def _read(self, network: nn.Module, patches: Tensor, found: Found) -> Tensor:
        with fast_numbers(patches.device):
            outputs = network(patches.contiguous(memory_format=torch.channels_last)).float()
        padded = outputs.new_zeros((*found.is_block.shape, outputs.shape[1]))
        return padded.masked_scatter(found.is_block[..., None], outputs)

    def forward(self, pictures: Tensor, found: Found, twists: Twists | None = None) -> Reading:
        around = self._patches(pictures, found, _square(PATCH_SIDE, SURROUNDINGS_SPAN, pictures.device)[None])
        outputs = self._read(self.surroundings, around - 0.5, found)

        offsets = _square(self._glyph_side, GLYPH_SPAN, pictures.device)[None]
        if twists:
            offsets = offsets @ twists.matrices[:, None] + twists.shifts[:, None, None]
        grey = self._patches(pictures, found, offsets).mean(dim=1, keepdim=True)
        contrast, mean = torch.std_mean(grey, dim=(2, 3), keepdim=True)
        glyphs = self._read(self.glyph, (grey - mean) / (contrast + LEAST_CONTRAST), found)
        return Reading(outputs[..., :-TRAITS].log_softmax(dim=2), glyphs.log_softmax(dim=2), outputs[..., -TRAITS:])
