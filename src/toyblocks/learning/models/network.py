"""The reference policy's network: flow matching over action chunks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from toyblocks.learning.models.chunks import CHUNK_SIZE
from toyblocks.learning.models.features import BLOCK_FEATURES, ROBOT_FEATURES
from toyblocks.learning.settings import Design

CHANNELS = (32, 64, 96)  # after each halving of a picture
KEYPOINTS = 32
#: The front picture comes with that of the try's first frame, and with heatmaps of the block and its target.
FRONT_CHANNELS = 3 + 3 + 2


class Eye(nn.Module):
    """A picture of any size as keypoints: where each of some learned features is, and how strong it is there."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after in zip((channels, *CHANNELS), CHANNELS, strict=False):
            layers += [nn.Conv2d(before, after, 4, 2, 1), nn.GroupNorm(8, after), nn.SiLU()]
        self.layers = nn.Sequential(*layers, nn.Conv2d(CHANNELS[-1], KEYPOINTS, 3, 1, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        maps = self.layers(pictures)
        weights = maps.flatten(2).softmax(dim=2).view_as(maps)
        down, across = (torch.linspace(-1, 1, length, device=maps.device) for length in maps.shape[2:])
        return torch.cat([weights.sum(2) @ across, weights.sum(3) @ down, (weights * maps).sum((2, 3))], dim=1)


class GatedLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.spread, self.gather = nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.Linear(width, width)

    def forward(self, hidden: Tensor) -> Tensor:
        gate, value = self.spread(self.norm(hidden)).chunk(2, dim=1)
        return hidden + self.gather(functional.silu(gate) * value)


class FlowNetwork(nn.Module):
    """Noise at time 0 flows in a straight line to a chunk at time 1. The network gives the line's end rather than
    its slope, so that none of its width is spent on carrying the noise through."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.eyes = nn.ModuleList(Eye(3 if index else FRONT_CHANNELS) for index in range(len(design.cameras)))
        seen = 3 * KEYPOINTS * len(design.cameras) or BLOCK_FEATURES
        self.situation = nn.Linear(ROBOT_FEATURES + seen, design.width)
        self.action = nn.Embedding(len(design.actions), design.width)
        self.progress = nn.Linear(CHUNK_SIZE + 1, design.width)
        self.layers = nn.Sequential(*(GatedLayer(design.width) for _ in range(design.depth)))
        self.end = nn.Linear(design.width, CHUNK_SIZE)
        nn.init.normal_(self.action.weight, std=0.3)
        nn.init.zeros_(self.end.weight)

    def condition(self, features: Tensor, actions: Tensor, *pictures: Tensor) -> Tensor:
        """(B, width) from features (B, F), indices of action texts (B,), and each camera's (B, C, H, W)."""
        seen = [eye(picture) for eye, picture in zip(self.eyes, pictures, strict=True)]
        return self.situation(torch.cat([features, *seen], dim=1)) + self.action(actions)

    def forward(self, condition: Tensor, noisy: Tensor, time: Tensor) -> Tensor:
        # Times `time`, because at first the chunk is all noise and is best ignored.
        return self.end(self.layers(condition + self.progress(torch.cat([noisy * time, 2 * time - 1], dim=1))))

    def loss(self, condition: Tensor, chunks: Tensor, noise: Tensor, time: Tensor) -> Tensor:
        """For `noise` like `chunks` (B, CHUNK_SIZE), and `time` (B, 1) in 0..1."""
        return functional.mse_loss(self(condition, torch.lerp(noise, chunks, time), time), chunks)

    def sample(self, condition: Tensor, noise: Tensor, steps: int) -> Tensor:
        """Chunks (B, CHUNK_SIZE), by Euler steps from `noise`."""
        chunks = noise
        for step in range(steps):
            end = self(condition, chunks, torch.full_like(noise[:, :1], step / steps))
            chunks = torch.lerp(chunks, end, 1 / (steps - step))
        return chunks
