"""The reference policy's network: flow matching over action chunks.

The names of the modules' attributes, and their order, are the keys of stored weights.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from toyblocks.learning.models.chunks import CHUNK_SIZE
from toyblocks.learning.models.features import BLOCK_FEATURES, HAND_FEATURES
from toyblocks.learning.settings import Design

COLOUR_CHANNELS = 3
#: The first camera's picture comes with that of the try's first frame, and with heatmaps of the block and its target.
FIRST_CAMERA_CHANNELS = 2 * COLOUR_CHANNELS + 2
HIDDEN_CHANNELS = (32, 64, 96)  # after each halving of a picture
NORM_GROUPS = 8
KEYPOINTS = 32
PICTURE_FEATURES = 3 * KEYPOINTS  # each keypoint's x, y and strength
ACTION_EMBEDDING_DEVIATION = 0.3  # about that of the situation's embedding at the start


class KeypointEncoder(nn.Module):
    """A spatial softmax: for pictures of any size, where each of some learned features is, and how strong it is."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for before, after in pairwise((channels, *HIDDEN_CHANNELS)):
            self.layers.append(nn.Conv2d(before, after, kernel_size=4, stride=2, padding=1))
            self.layers.append(nn.GroupNorm(NORM_GROUPS, after))
            self.layers.append(nn.SiLU())
        self.layers.append(nn.Conv2d(HIDDEN_CHANNELS[-1], KEYPOINTS, kernel_size=3, padding=1))

    def forward(self, pictures: Tensor) -> Tensor:
        """(B, PICTURE_FEATURES) for `pictures` (B, C, H, W)."""
        maps = self.layers(pictures)
        height, width = maps.shape[2:]
        weights = maps.flatten(2).softmax(dim=2).view_as(maps)
        x = weights.sum(dim=2) @ torch.linspace(-1, 1, width, device=maps.device)
        y = weights.sum(dim=3) @ torch.linspace(-1, 1, height, device=maps.device)
        strength = (weights * maps).sum(dim=(2, 3))
        return torch.cat([x, y, strength], dim=1)


class GatedLayer(nn.Module):
    """A residual SwiGLU layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.spread = nn.Linear(width, 2 * width)
        self.gather = nn.Linear(width, width)

    def forward(self, hidden: Tensor) -> Tensor:
        gate, value = self.spread(self.norm(hidden)).chunk(2, dim=1)
        return hidden + self.gather(functional.silu(gate) * value)


class FlowNetwork(nn.Module):
    """Noise at time 0 flows in a straight line to a chunk at time 1.

    The network gives the line's end rather than its slope, so that none of its width is spent on passing the noise on.
    """

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.eyes = nn.ModuleList()  # an encoder for each camera
        for index in range(len(design.cameras)):
            self.eyes.append(KeypointEncoder(FIRST_CAMERA_CHANNELS if index == 0 else COLOUR_CHANNELS))
        scene_features = PICTURE_FEATURES * len(design.cameras) if design.cameras else BLOCK_FEATURES
        self.situation = nn.Linear(HAND_FEATURES + scene_features, design.width)
        self.action = nn.Embedding(len(design.actions), design.width)
        self.progress = nn.Linear(CHUNK_SIZE + 1, design.width)  # embeds the noisy chunk and the flow's time
        self.layers = nn.Sequential(*(GatedLayer(design.width) for _ in range(design.depth)))
        self.end = nn.Linear(design.width, CHUNK_SIZE)
        nn.init.normal_(self.action.weight, std=ACTION_EMBEDDING_DEVIATION)
        nn.init.zeros_(self.end.weight)

    def condition(self, features: Tensor, actions: Tensor, *pictures: Tensor) -> Tensor:
        """(B, width) from features (B, F), indices of action texts (B,), and each camera's (B, C, H, W)."""
        keypoints = [encoder(picture) for encoder, picture in zip(self.eyes, pictures, strict=True)]
        return self.situation(torch.cat([features, *keypoints], dim=1)) + self.action(actions)

    def forward(self, condition: Tensor, noisy: Tensor, time: Tensor) -> Tensor:
        # At first the chunk is all noise, and is best ignored.
        faded_in = noisy * time
        flow_state = torch.cat([faded_in, 2 * time - 1], dim=1)
        return self.end(self.layers(condition + self.progress(flow_state)))

    def loss(self, condition: Tensor, chunks: Tensor, noise: Tensor, time: Tensor) -> Tensor:
        """For `noise` like `chunks` (B, CHUNK_SIZE), and `time` (B, 1) in 0..1."""
        noisy = torch.lerp(noise, chunks, time)
        return functional.mse_loss(self(condition, noisy, time), chunks)

    def sample(self, condition: Tensor, noise: Tensor, steps: int) -> Tensor:
        """Chunks (B, CHUNK_SIZE), by Euler steps from `noise`."""
        chunks = noise
        for step in range(steps):
            time = torch.full_like(noise[:, :1], step / steps)
            chunks = torch.lerp(chunks, self(condition, chunks, time), 1 / (steps - step))
        return chunks
