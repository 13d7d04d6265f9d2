"""Finding every block in a picture, whatever its look."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from toyblocks.learning.high.inputs import CELL
from toyblocks.learning.sight.precision import fast_numbers
from toyblocks.robots import MAX_BLOCKS

CHANNELS = 32
SPOT = 2  # pixels along the side of a spot, which has an answer of its own: small enough to part stacked blocks
SPOT_VALUES = 4  # whether a block's centre is there, the x and y from the spot to it, and the logarithm of its edge
USUAL_EDGE = 6.0  # pixels
PRIOR_LOGIT = -4.0  # of a centre in any one spot
CANDIDATES = 6 * MAX_BLOCKS  # spots that are looked at: a block makes a few of them likely
LEAST_CHANCE = 0.15  # of a spot, for it to count as a block
SAME_BLOCK = 0.5  # edges within which two points mean one block


def convolution(before: int, after: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(before, after, 3, stride, padding=dilation, dilation=dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


def sampled(maps: Tensor, pixels: Tensor, size: tuple[int, int]) -> Tensor:
    """(B, C, N, M) from `maps` (B, C, H, W), which cover a picture of `size`, at its `pixels` (B, N, M, 2)."""
    grid = 2 * pixels / pixels.new_tensor(size) - 1
    return functional.grid_sample(maps, grid, padding_mode="border", align_corners=False)


@dataclass(frozen=True, eq=False)
class Spots:
    """What the finder says of each of the S spots, row by row."""

    logits: Tensor  # (B, rows, columns)
    middles: Tensor  # (S, 2) pixels of the spots themselves
    centres: Tensor  # (B, S, 2) pixels of the nearest block
    log_edges: Tensor  # (B, S) of its edge in pixels
    features: Tensor  # (B, CHANNELS, cell rows, cell columns)


@dataclass(frozen=True, eq=False)
class Found:
    """N blocks in each picture, the likeliest first. There is always one."""

    is_block: Tensor  # (B, N) false for padding
    chances: Tensor  # (B, N)
    centres: Tensor  # (B, N, 2) pixels
    edges: Tensor  # (B, N) pixels


class Finder(nn.Module):
    def __init__(self, size: tuple[int, int]) -> None:
        super().__init__()
        self._size = size
        self.near = nn.Sequential(
            convolution(3, CHANNELS // 2, stride=2),
            convolution(CHANNELS // 2, CHANNELS, stride=2),
            convolution(CHANNELS, CHANNELS),
        )
        self.far = nn.Sequential(convolution(CHANNELS, 2 * CHANNELS, stride=2), convolution(2 * CHANNELS, CHANNELS))
        self.joined = convolution(CHANNELS, CHANNELS)
        self.end = nn.Conv2d(CHANNELS, SPOT_VALUES * (CELL // SPOT) ** 2, kernel_size=1)

    def forward(self, pictures: Tensor) -> Spots:
        width, height = self._size
        if pictures.shape[2:] != (height, width):
            pictures = functional.interpolate(pictures, (height, width), mode="bilinear", antialias=True)
        with fast_numbers(pictures.device):
            near = self.near((pictures - 0.5).contiguous(memory_format=torch.channels_last))
            features = self.joined(near + functional.interpolate(self.far(near), near.shape[2:])).float()
        logits, across, down, log_edges = functional.pixel_shuffle(self.end(features), CELL // SPOT).unbind(dim=1)
        sides = [torch.arange(SPOT / 2, side, SPOT, device=pictures.device) for side in self._size]
        middles = torch.stack(torch.meshgrid(*sides, indexing="xy"), dim=-1).flatten(0, 1)
        return Spots(
            logits=logits + PRIOR_LOGIT,
            middles=middles,
            centres=middles + SPOT * torch.stack([across, down], dim=-1).flatten(1, 2),
            log_edges=log_edges.flatten(1) + logits.new_tensor(USUAL_EDGE).log(),
            features=features,
        )


@torch.no_grad()
def blocks_in(spots: Spots) -> Found:
    """The likely spots, less those that point at the same block as a likelier one."""
    chances, indices = spots.logits.sigmoid().flatten(1).topk(min(CANDIDATES, len(spots.middles)))
    centres = spots.centres.take_along_dim(indices[..., None], dim=1)
    edges = spots.log_edges.gather(1, indices).exp().clamp(min=1)
    repeats = (torch.cdist(centres, centres) < SAME_BLOCK * edges[..., None]).triu(diagonal=1).any(dim=1)
    best, order = chances.masked_fill(repeats, 0).topk(min(MAX_BLOCKS, chances.shape[1]))
    is_block = best > LEAST_CHANCE
    is_block[:, 0] = True
    count = int(is_block.sum(dim=1).max())
    order = order[:, :count]
    return Found(
        is_block=is_block[:, :count],
        chances=best[:, :count],
        centres=centres.take_along_dim(order[..., None], dim=1),
        edges=edges.gather(1, order),
    )
