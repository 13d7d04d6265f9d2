"""What the eyes are given: pictures, calibrations, the robot's state, and the command's points as rays.

A spot is what a point means: the acted block's centre, or where that should go. Each sample has the first, and the
second unless its skill only lifts the block. Lengths are in metres, in the base frame.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from torch import Tensor

from toyblocks.dataset.columns import Columns
from toyblocks.learning.models.features import hand_frame
from toyblocks.learning.models.situations import Calibration, HandState, lifts
from toyblocks.learning.settings import Design
from toyblocks.poses import quat_to_matrix
from toyblocks.render.cameras import rays
from toyblocks.render.lenses import COEFFICIENTS
from toyblocks.robots import Robot

POINT_KEYS = ("goal.position", "goal.position_target")

CANDIDATES = 32  # places along each ray, which together span the workspace
USUAL_HEIGHT = 2  # edges above the usual table, around which spots lie
LONGEST_SHORT_SIDE = 128  # pixels, to which larger pictures are shrunk: the patches would skip any more


def working_size(size: tuple[int, int]) -> tuple[int, int]:
    """The width and height at which pictures of `size` are looked at."""
    width, height = size
    factor = min(LONGEST_SHORT_SIDE / min(size), 1)
    return round(factor * width), round(factor * height)


def usual_edge(robot: Robot) -> float:
    return float(np.mean(robot.workspace.block_size))


@dataclass(frozen=True, eq=False)
class Tensors:
    def to(self, device: torch.device) -> Self:
        return type(self)(*(getattr(self, field.name).to(device) for field in fields(self)))

    @classmethod
    def of(cls, **arrays: np.ndarray) -> Self:
        tensors = {name: torch.from_numpy(np.ascontiguousarray(values)) for name, values in arrays.items()}
        return cls(**{name: part.float() if part.is_floating_point() else part for name, part in tensors.items()})


@dataclass(frozen=True, eq=False)
class Views(Tensors):
    """S spots, as C cameras see them."""

    pictures: Tensor  # (B, C, H, W, 3) uint8
    samples: Tensor  # (S,) which of those show each spot
    rotations: Tensor  # (S, C, 3, 3) camera to base
    origins: Tensor  # (S, C, 3) of the cameras; the first is that of the rays
    lenses: Tensor  # (S, C, 4) fx, fy, cx, cy, for a picture that spans -1 to 1
    distortions: Tensor  # (S, C, 5)
    direction: Tensor  # (S, 3) of the ray, of length one
    candidates: Tensor  # (S, CANDIDATES, 3) evenly spaced along it
    is_target: Tensor  # (S,)
    frame: Tensor  # (S, 3, 3) the hand's, as in `hand_frame`
    tool: Tensor  # (S, 3)
    grasp_site: Tensor  # (S, 3)
    opening: Tensor  # (S,)
    mirror: Tensor  # (S,) 1, or -1 to see the scene as in a mirror
    colours: Tensor  # (S, 3, 3) mixes red, green and blue


@dataclass(frozen=True, eq=False)
class Spots:
    """Which S spots B samples have: first every sample's block, and then the targets."""

    samples: np.ndarray  # (S,) the sample of each
    is_target: np.ndarray  # (S,)

    @classmethod
    def of(cls, actions: np.ndarray, multiple: int = 1) -> "Spots":
        """Targets are repeated until their number is a `multiple` of that."""
        with_target = np.flatnonzero(~lifts(actions))
        with_target = np.resize(with_target, multiple * math.ceil(len(with_target) / multiple))
        samples = np.concatenate([np.arange(len(actions)), with_target])
        return cls(samples, np.arange(len(samples)) >= len(actions))

    def pick(self, for_blocks: np.ndarray, for_targets: np.ndarray) -> np.ndarray:
        """(S, ...) from two arrays (B, ...)."""
        return np.concatenate([for_blocks, for_targets[self.samples[self.is_target]]])


def _candidates(robot: Robot, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
    workspace = robot.workspace
    middle = np.append(workspace.centre, np.mean(workspace.table_height) + USUAL_HEIGHT * usual_edge(robot))
    nearest_depth = np.vecdot(middle - origins, directions)
    span = np.linalg.norm(workspace.upper - workspace.lower)
    depths = nearest_depth[:, None] + span * np.linspace(-0.5, 0.5, CANDIDATES)
    return origins[:, None] + depths[..., None] * directions[:, None]


def _ray_directions(camera: Calibration, pixels: np.ndarray) -> np.ndarray:
    directions = rays(pixels, camera.pose, camera.intrinsics, camera.distortion)
    # A high level may give no point, or one that the lens can't see.
    optical_axes = quat_to_matrix(camera.pose[:, 3:])[..., 2]
    directions = np.where(np.isfinite(directions).all(axis=1, keepdims=True), directions, optical_axes)
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def _distortions(cameras: Sequence[Calibration]) -> np.ndarray:
    pinhole = np.zeros((len(cameras[0].pose), COEFFICIENTS))
    return np.stack([pinhole if camera.distortion is None else camera.distortion for camera in cameras], axis=1)


def views_of(
    design: Design,
    robot: Robot,
    observations: Columns,
    pictures: np.ndarray,
    hand: HandState,
    grasp_sites: np.ndarray,
    spots: Spots,
) -> Views:
    """For `pictures` (B, C, H, W, 3) of the design's cameras, and the tool's `grasp_sites` (B, 4, 4)."""
    cameras = [Calibration.of(name, observations) for name in design.cameras]
    poses = np.stack([camera.pose for camera in cameras], axis=1)
    intrinsics = np.stack([camera.intrinsics for camera in cameras], axis=1)
    to_block, to_target = (_ray_directions(cameras[0], observations[key]) for key in POINT_KEYS)
    direction = spots.pick(to_block, to_target)
    by_sample = {
        "rotations": quat_to_matrix(poses[..., 3:]),
        "origins": poses[..., :3],
        "lenses": 2 * intrinsics / np.array(design.size).take([0, 1, 0, 1]) - [0, 0, 1, 1],
        "distortions": _distortions(cameras),
        "frame": hand_frame(hand.tool),
        "tool": hand.tool[:, :3, 3],
        "grasp_site": grasp_sites[:, :3, 3],
        "opening": hand.opening,
    }
    return Views.of(
        **{name: values[spots.samples] for name, values in by_sample.items()},
        pictures=pictures,
        samples=spots.samples,
        direction=direction,
        candidates=_candidates(robot, poses[spots.samples, 0, :3], direction),
        is_target=spots.is_target,
        mirror=np.ones(len(direction)),
        colours=np.tile(np.eye(3), (len(direction), 1, 1)),
    )
