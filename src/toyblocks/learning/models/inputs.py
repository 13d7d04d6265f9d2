"""The network's inputs, from observations with the dataset's keys."""

import numpy as np
import torch
from torch import Tensor

from toyblocks.dataset.columns import Columns
from toyblocks.dataset.layout import IMAGES
from toyblocks.errors import InputError
from toyblocks.learning.models.features import block_features, robot_features
from toyblocks.learning.models.situations import Blocks, Robot
from toyblocks.learning.samples.heatmaps import heatmaps
from toyblocks.learning.settings import Design


def _channels(pictures: np.ndarray) -> Tensor:
    return torch.from_numpy(pictures).permute(0, 3, 1, 2) / 127.5 - 1


def network_inputs(design: Design, seen: Columns, robot: Robot, sight: Blocks | np.ndarray) -> list[Tensor]:
    """The arguments of `FlowNetwork.condition`. `sight` is the blocks, or the front pictures as each try began."""
    actions = torch.from_numpy((seen["goal.action"][:, None] == np.array(design.actions)).argmax(axis=1))
    if isinstance(sight, Blocks):
        return [torch.from_numpy(np.hstack([robot_features(robot), block_features(robot, sight)])).float(), actions]
    front, *others = (_channels(seen[IMAGES + camera]) for camera in design.cameras)
    if (size := (front.shape[3], front.shape[2])) != design.size:
        raise InputError(f"The policy was trained on pictures of size {design.size}, and these are {size}.")
    points = np.stack([seen["goal.position"], seen["goal.position_target"]], axis=1)
    marks = torch.from_numpy(heatmaps(points, size))
    front = torch.cat([front, _channels(sight), marks], dim=1)
    return [torch.from_numpy(robot_features(robot)).float(), actions, front, *others]
