"""The image policy of format-1 checkpoints, which can be run but not trained."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from toyblocks.dataset.columns import Columns
from toyblocks.dataset.layout import IMAGES
from toyblocks.learning.models.network import FlowNetwork
from toyblocks.learning.samples.heatmaps import heatmaps
from toyblocks.learning.settings import Design

COLOUR_CHANNELS = 3
#: The first camera's picture comes with that of the try's first frame, and with heatmaps of the block and its target.
FIRST_CAMERA_CHANNELS = 2 * COLOUR_CHANNELS + 2
HIDDEN_CHANNELS = (32, 64, 96)  # after each halving of a picture
NORM_GROUPS = 8
KEYPOINTS = 32
PICTURE_FEATURES = 3 * KEYPOINTS  # each keypoint's x, y and strength
MID_GREY = 127.5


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


def _channels(pictures: np.ndarray) -> Tensor:
    """(B, 3, H, W) from -1 to 1, for pictures (B, H, W, 3) uint8."""
    return torch.from_numpy(pictures).permute(0, 3, 1, 2) / MID_GREY - 1


class KeypointNetwork(FlowNetwork):
    def __init__(self, design: Design) -> None:
        super().__init__(design, PICTURE_FEATURES * len(design.cameras))
        self._cameras = design.cameras
        self.eyes = nn.ModuleList()  # an encoder for each camera
        for index in range(len(design.cameras)):
            self.eyes.append(KeypointEncoder(FIRST_CAMERA_CHANNELS if index == 0 else COLOUR_CHANNELS))

    def keypoints(self, observations: Columns, start_pictures: np.ndarray) -> Tensor:
        """The scene's features. `start_pictures` (B, H, W, 3) are the first camera's as each try began."""
        pointed_at, *others = (_channels(observations[IMAGES + camera]) for camera in self._cameras)
        size = (pointed_at.shape[3], pointed_at.shape[2])
        points = np.stack([observations["goal.position"], observations["goal.position_target"]], axis=1)
        first = torch.cat([pointed_at, _channels(start_pictures), torch.from_numpy(heatmaps(points, size))], dim=1)
        pictures = (picture.to(self.device) for picture in (first, *others))
        return torch.cat([encoder(picture) for encoder, picture in zip(self.eyes, pictures, strict=True)], dim=1)
