"""The arguments of `FlowNetwork.condition`, from observations with the dataset's keys."""

import numpy as np
import torch
from torch import Tensor

from toyblocks.dataset.columns import Columns
from toyblocks.dataset.layout import IMAGES
from toyblocks.errors import InputError
from toyblocks.learning.models.features import block_features, hand_features
from toyblocks.learning.models.situations import BlockState, HandState
from toyblocks.learning.samples.heatmaps import heatmaps
from toyblocks.learning.settings import Design
from toyblocks.robots import Robot

MID_GREY = 127.5


def _channels(pictures: np.ndarray) -> Tensor:
    """(B, 3, H, W) from -1 to 1, for pictures (B, H, W, 3) uint8."""
    return torch.from_numpy(pictures).permute(0, 3, 1, 2) / MID_GREY - 1


def _action_indices(design: Design, observations: Columns) -> Tensor:
    matches = observations["goal.action"][:, None] == np.array(design.actions)
    return torch.from_numpy(matches.argmax(axis=1))


def pose_inputs(
    design: Design, robot: Robot, observations: Columns, hand: HandState, blocks: BlockState
) -> list[Tensor]:
    """For a policy that is given the blocks' poses."""
    features = np.hstack([hand_features(robot, hand), block_features(robot, hand, blocks)])
    return [torch.from_numpy(features).float(), _action_indices(design, observations)]


def image_inputs(
    design: Design, robot: Robot, observations: Columns, hand: HandState, start_pictures: np.ndarray
) -> list[Tensor]:
    """For a policy that sees. `start_pictures` (B, H, W, 3) are the first camera's as each try began."""
    pointed_at, *others = (_channels(observations[IMAGES + camera]) for camera in design.cameras)
    size = (pointed_at.shape[3], pointed_at.shape[2])
    if size != design.size:
        raise InputError(f"The policy was trained on pictures of size {design.size}, and these are {size}.")
    points = np.stack([observations["goal.position"], observations["goal.position_target"]], axis=1)
    first_camera = torch.cat([pointed_at, _channels(start_pictures), torch.from_numpy(heatmaps(points, size))], dim=1)
    features = torch.from_numpy(hand_features(robot, hand)).float()
    return [features, _action_indices(design, observations), first_camera, *others]
