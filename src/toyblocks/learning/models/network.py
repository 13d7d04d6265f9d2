"""The reference policy's network: flow matching over action chunks.

The names of the modules' attributes, and their order, are the keys of stored weights.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from toyblocks.learning.models.chunks import CHUNK_SIZE
from toyblocks.learning.models.features import HAND_FEATURES
from toyblocks.learning.settings import Design

ACTION_EMBEDDING_DEVIATION = 0.3  # about that of the situation's embedding at the start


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

    def __init__(self, design: Design, scene_features: int) -> None:
        super().__init__()
        self.situation = nn.Linear(HAND_FEATURES + scene_features, design.width)
        self.action = nn.Embedding(len(design.actions), design.width)
        self.progress = nn.Linear(CHUNK_SIZE + 1, design.width)  # embeds the noisy chunk and the flow's time
        self.layers = nn.Sequential(*(GatedLayer(design.width) for _ in range(design.depth)))
        self.end = nn.Linear(design.width, CHUNK_SIZE)
        nn.init.normal_(self.action.weight, std=ACTION_EMBEDDING_DEVIATION)
        nn.init.zeros_(self.end.weight)

    @property
    def device(self) -> torch.device:
        return self.end.weight.device

    def condition(self, features: Tensor, actions: Tensor) -> Tensor:
        """(B, width) from the features (B, F) of the hand and the scene, and indices of action texts (B,)."""
        return self.situation(features) + self.action(actions)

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
