"""All that the high level is given: a picture, its camera's calibration, the robot's own state and the task's words.

Points and lengths in a picture are in the finder's pixels, whatever the size at which it was filmed.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from toyblocks.dataset.columns import Columns
from toyblocks.learning.high.design import HighDesign
from toyblocks.learning.models.situations import Calibration
from toyblocks.learning.sight.views import Tensors, usual_edge
from toyblocks.render.cameras import rays
from toyblocks.robots import Robot

STATE = "observation.state"

FINDING_SIDE = 96  # pixels along the shorter side, at most, in which blocks are found
READING_SIDE = 224  # the same, in which their glyphs are read
CELL = 4  # of the finder's pixels, along the side of a cell
FURTHEST = 3.0  # half workspaces from its centre, beyond which all places on the table count the same
LEAST_DESCENT = 1e-3  # of a line of sight: one that doesn't go down is taken to meet the table far away
HAND_FEATURES = 5


def _shrunk(size: tuple[int, int], shorter_side: int) -> np.ndarray:
    return np.array(size) * min(shorter_side / min(size), 1)


def reading_size(design: HighDesign) -> tuple[int, int]:
    """The width and height at which pictures are given to the network."""
    width, height = _shrunk(design.size, READING_SIDE).round().astype(int).tolist()
    return width, height


def finding_size(design: HighDesign) -> tuple[int, int]:
    """The width and height of the finder's pictures, in whole cells."""
    width, height = (CELL * np.ceil(_shrunk(design.size, FINDING_SIDE) / CELL)).astype(int).tolist()
    return width, height


def cell_centres(design: HighDesign) -> np.ndarray:
    """(rows, columns, 2) pixels"""
    across, down = (np.arange(CELL / 2, side, CELL) for side in finding_size(design))
    return np.stack(np.meshgrid(across, down), axis=-1)


def finder_camera(design: HighDesign, observations: Columns, size: tuple[int, int]) -> Calibration:
    """The calibration in the finder's pixels, of a camera that films at `size`."""
    camera = Calibration.of(design.camera, observations)
    scales = np.tile(np.divide(finding_size(design), size), 2)
    return Calibration(camera.pose, camera.intrinsics * scales, camera.distortion)


@dataclass(frozen=True, eq=False)
class Inputs(Tensors):
    pictures: Tensor  # (B, 3, H, W) from 0 to 1, at `reading_size`
    places: Tensor  # (B, 2, rows, columns) the x and y at which each cell would show a block on a usual table
    hand: Tensor  # (B, HAND_FEATURES)
    hand_pixel: Tensor  # (B, 2) of the point between the fingertips
    words: Tensor  # (B, T) as `WordCoding` gives them


def _in_workspace(robot: Robot, places: np.ndarray) -> np.ndarray:
    """`places` (..., 2) on the table, from -1 to 1 across the workspace."""
    workspace = robot.workspace
    return np.clip((places - workspace.centre) / (workspace.upper - workspace.centre), -FURTHEST, FURTHEST)


def _places(design: HighDesign, robot: Robot, camera: Calibration) -> np.ndarray:
    cells = cell_centres(design)
    distortion = None if camera.distortion is None else camera.distortion[:, None]
    directions = rays(cells.reshape(1, -1, 2), camera.pose[:, None], camera.intrinsics[:, None], distortion)
    origins = camera.pose[:, None, :3]
    drop = origins[..., 2:] - np.mean(robot.workspace.table_height) - usual_edge(robot) / 2
    places = origins[..., :2] + directions[..., :2] * drop / np.maximum(-directions[..., 2:], LEAST_DESCENT)
    return _in_workspace(robot, np.nan_to_num(places)).reshape(-1, *cells.shape).transpose(0, 3, 1, 2)


def is_gripping(design: HighDesign, openings: np.ndarray) -> np.ndarray:
    """Whether the fingers are about a block's width apart."""
    smallest, largest = design.block_size
    return (openings > smallest / 2) & (openings < largest + smallest / 10)


def inputs_of(
    design: HighDesign, robot: Robot, pictures: np.ndarray, camera: Calibration, states: np.ndarray, words: np.ndarray
) -> Inputs:
    """For `pictures` (B, H, W, 3) uint8 at `reading_size`, and `states` (B, J + 1) as `observation.state`."""
    tool = robot.tool_transform(states[:, :-1])[:, :3, 3]
    openings = states[:, -1]
    edge = usual_edge(robot)
    height = np.arcsinh((tool[:, 2] - np.mean(robot.workspace.table_height)) / edge)
    hand = np.column_stack([_in_workspace(robot, tool[:, :2]), height, openings / edge, is_gripping(design, openings)])
    return Inputs(
        pictures=torch.from_numpy(pictures).permute(0, 3, 1, 2) / 255,
        places=torch.from_numpy(_places(design, robot, camera)).float(),
        hand=torch.from_numpy(hand).float(),
        hand_pixel=torch.from_numpy(camera.pixels(tool[:, None])[:, 0]).float(),
        words=torch.from_numpy(words),
    )
