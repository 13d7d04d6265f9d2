"""The second look: exactly where a spot is, and what it is like.

The network only says where the spot is in each camera's patch, and how sure it is. Triangulation does the rest.
"""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from toyblocks.learning.models.network import GatedLayer
from toyblocks.learning.sight.convolutions import PatchConvolution
from toyblocks.learning.sight.patches import FLAT, TONES, facing_axes, patches_of
from toyblocks.learning.sight.precision import fast_numbers
from toyblocks.learning.sight.sightings import TRAITS
from toyblocks.learning.sight.views import Views, usual_edge
from toyblocks.robots import Robot

WRIST_SIDE = 24  # pixels of a wrist camera's patch
FIXED_SIDE = 16  # of any other's, which stands too far off to show more
PATCH_REACH = 1.6  # usual edges from a patch's middle to its border: far enough to show close neighbours
CHANNELS = (16, 32, 32)
WIDTH = 128
DEPTH = 2
STATE_FEATURES = 3
SLANT_CELLS = 3  # along each side of a patch's middle, in which the slant of edges is measured
SLANTS = 2 * SLANT_CELLS**2
NO_EDGE = 1e-12  # a strength below which nothing is divided by it

USUAL_ERROR = 0.15  # usual edges, in which a clue's error is counted
ERROR_RANGE = 2.5  # the logarithm of the most by which a clue may be taken for better or worse than that


@dataclass(frozen=True, eq=False)
class Clues:
    """For S spots, M lines or planes that each should lie in."""

    points: Tensor  # (S, M, 3) one on each
    projectors: Tensor  # (S, M, 3, 3) onto the directions that lead away from it
    errors: Tensor  # (S, M) m that the spot is expected to be off it

    def best_fit(self) -> Tensor:
        """(S, 3) by weighted least squares."""
        weights = self.projectors * (self.errors[:, :1] / self.errors).square()[..., None, None]
        offsets = self.points - self.points[:, :1]
        pull = (weights @ offsets[..., None]).sum(dim=1)
        offset, _ = torch.linalg.solve_ex(weights.sum(dim=1), pull)
        return self.points[:, 0] + offset[..., 0]

    def loss(self, positions: Tensor, unit: float) -> Tensor:
        """The negative log likelihood of the true `positions` (S, 3), with heavy tails."""
        misses = (self.projectors @ (positions[:, None] - self.points)[..., None])[..., 0].norm(dim=2)
        dimensions = self.projectors.detach().diagonal(dim1=2, dim2=3).sum(dim=2)
        return (misses / self.errors + dimensions * (self.errors / unit).log()).mean()


def _along(directions: Tensor) -> Tensor:
    """(..., 3, 3) projectors onto `directions` (..., 3)."""
    units = functional.normalize(directions, dim=-1)
    return units[..., :, None] * units[..., None, :]


def _slants(patches: Tensor) -> Tensor:
    """(S, SLANTS) for `patches` (S, side, side, 3): the mean of exp(4i angle) over the edges in each cell.

    In a level patch that is about a block's yaw, which convolutions alone take many steps to learn.
    """
    side = patches.shape[1]
    middle = slice(side // 4, side - side // 4)
    colours = patches[:, middle, middle].permute(3, 0, 1, 2).contiguous()
    falling = colours[..., 1:, 1:] - colours[..., :-1, :-1]
    rising = colours[..., 1:, :-1] - colours[..., :-1, 1:]
    # Twice the angle is the same from dark to light as from light to dark, so the colours can be summed.
    cosine = (falling.square() - rising.square()).sum(dim=0)
    sine = 2 * (falling * rising).sum(dim=0)
    # Doubled once more, at the same strength. Complex numbers would say so briefly, but are slow.
    strength = (cosine.square() + sine.square()).sqrt()
    squared = torch.stack([cosine.square() - sine.square(), 2 * cosine * sine], dim=1)
    slants = squared / strength.clamp(min=NO_EDGE)[:, None]
    mean_strength = strength.mean(dim=(1, 2))[:, None] + FLAT
    return functional.adaptive_avg_pool2d(slants, SLANT_CELLS).flatten(1) * (2 / mean_strength)


def _patch_encoder(side: int) -> nn.Module:
    first, second, third = CHANNELS
    layers = {  # by the keys of their stored weights
        "0": PatchConvolution(3, first, side=4, stride=2),
        "2": PatchConvolution(first, second, side=4, stride=2),
        "4": PatchConvolution(second, third, side=3),
        "6": nn.Flatten(),
        "7": nn.Linear(third * (side // 4) ** 2, WIDTH),
    }
    return nn.Sequential(OrderedDict(layers))


class CloseLook(nn.Module):
    def __init__(self, robot: Robot, on_wrist: Sequence[bool]) -> None:
        super().__init__()
        self._edge = usual_edge(robot)
        self._on_wrist = on_wrist
        self.error_unit = USUAL_ERROR * self._edge
        cameras = len(on_wrist)
        self._sides = [WRIST_SIDE if is_on_wrist else FIXED_SIDE for is_on_wrist in on_wrist]
        self.encoders = nn.ModuleList(map(_patch_encoder, self._sides))
        self.state = nn.Linear(STATE_FEATURES + cameras * (3 + TONES + SLANTS), WIDTH)
        self.layers = nn.Sequential(*(GatedLayer(WIDTH) for _ in range(DEPTH)))
        # A place in each patch; the errors of those, of the ray and of the first look; and the traits.
        self._outputs = [2 * cameras, cameras + 2, TRAITS]
        self.end = nn.Linear(WIDTH, sum(self._outputs))
        nn.init.zeros_(self.end.weight)
        nn.init.zeros_(self.end.bias)

    def _axes(self, views: Views) -> Tensor:
        """(S, C, 2, 3) A wrist camera's patch lies level and turns with the hand, so a top face is a square in it."""
        level = torch.stack([views.frame[..., 1] * views.mirror[:, None], views.frame[..., 0]], dim=1)
        axes = [level if on_wrist else facing_axes(views, camera) for camera, on_wrist in enumerate(self._on_wrist)]
        return PATCH_REACH * self._edge * torch.stack(axes, dim=1)

    def _state_features(self, views: Views, centres: Tensor, confidence: Tensor) -> Tensor:
        """As in the search, they don't tell where the hand is, so they leave out from where a wrist camera looks."""
        bearings = functional.normalize(centres[:, None] - views.origins, dim=2) @ views.frame
        bearings[..., 1] *= views.mirror[:, None]
        bearings *= 1 - bearings.new_tensor(self._on_wrist)[:, None]
        size = views.is_target * (views.opening / self._edge - 1) / USUAL_ERROR
        state = torch.stack([2.0 * views.is_target - 1, size, 2 * confidence - 1], dim=1)
        return torch.cat([state, bearings.flatten(1)], dim=1)

    def forward(self, views: Views, found: Tensor, confidence: Tensor, centres: Tensor) -> tuple[Clues, Tensor]:
        """The clues and the traits (S, TRAITS), from patches around `centres` (S, 3).

        The search has `found` (S, 3) the spots on their rays, with a `confidence` (S,) from 0 to 1.
        """
        # What can be seen of a block is its top, and of a target the surface under it.
        to_face = (0.5 - views.is_target.float())[:, None] * centres.new_tensor([0, 0, self._edge])
        faces = (centres + to_face)[:, None]
        axes = self._axes(views)
        seen = [patches_of(views, camera, faces, axes[:, camera], side) for camera, side in enumerate(self._sides)]
        summaries = [part for patches, tones in seen for part in (tones[:, 0], _slants(patches[:, 0]))]
        features = torch.cat([self._state_features(views, centres, confidence), *summaries], dim=1)
        with fast_numbers(features.device):
            hidden = self.state(features)
            for encoder, (patches, _) in zip(self.encoders, seen, strict=True):
                hidden = hidden + encoder(patches[:, 0].permute(0, 3, 1, 2))
            hidden = self.layers(hidden)
        places, log_errors, traits = self.end(hidden.float()).split(self._outputs, dim=1)

        offsets = (USUAL_ERROR * places.view(len(places), -1, 1, 2) @ axes)[:, :, 0]
        sightlines = (faces + offsets).detach() - views.origins
        across = torch.eye(3, device=faces.device) - _along(torch.cat([views.direction[:, None], sightlines], dim=1))
        clues = Clues(
            points=torch.cat([found[:, None], found[:, None], centres[:, None] + offsets], dim=1),
            projectors=torch.cat([_along(views.direction[:, None]), across], dim=1),
            errors=self.error_unit * (ERROR_RANGE * (log_errors / ERROR_RANGE).tanh()).exp(),
        )
        return clues, traits
