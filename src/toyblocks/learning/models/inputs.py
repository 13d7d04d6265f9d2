"""The arguments of `FlowNetwork.condition`, from observations with the dataset's keys."""

import numpy as np
import torch
from torch import Tensor

from toyblocks.dataset.columns import Columns
from toyblocks.learning.models.features import block_features, hand_features
from toyblocks.learning.models.situations import BlockState, HandState
from toyblocks.learning.settings import Design
from toyblocks.robots import Robot


def action_indices(design: Design, observations: Columns) -> Tensor:
    matches = observations["goal.action"][:, None] == np.array(design.actions)
    return torch.from_numpy(matches.argmax(axis=1))


def pose_inputs(
    design: Design, robot: Robot, observations: Columns, hand: HandState, blocks: BlockState
) -> list[Tensor]:
    """For a policy that is given the blocks' poses."""
    features = np.hstack([hand_features(robot, hand), block_features(robot, hand, blocks)])
    return [torch.from_numpy(features).float(), action_indices(design, observations)]
