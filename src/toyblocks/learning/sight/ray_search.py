"""The first look: which place along a point's ray is the spot."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from toyblocks.learning.models.network import GatedLayer
from toyblocks.learning.sight.patches import TONES, facing_axes, patches_of
from toyblocks.learning.sight.precision import fast_numbers
from toyblocks.learning.sight.views import Views, usual_edge
from toyblocks.robots import Robot

# Lengths are in usual edges of a block.
PATCH_SIDE = 8  # pixels
PATCH_REACH = 1.1  # from a patch's middle to its border
SITE_SIDE = 10  # pixels of the patch that shows how many blocks stand under the last grasp
SITE_REACH = 1.75
SITE_DROP = 1.0  # from that grasp down to its middle
MOST_LEVELS = 4  # beyond which a height above or below that grasp tells nothing more
HEIGHT_UNIT = 2.5

WIDTH = 80
DEPTH = 2
PLACE_FEATURES = 8

NEAREST = 4  # candidates around the truth that training scores
OTHERS = 6  # and how many of the rest
NEVER = -1e4  # the logit of one that is not scored


class RaySearch(nn.Module):
    """One small network scores every candidate, from each camera's patch around it."""

    def __init__(self, robot: Robot, camera_count: int) -> None:
        super().__init__()
        self._edge = usual_edge(robot)
        self._workspace = robot.workspace
        self.patches = nn.ModuleList(nn.Linear(3 * PATCH_SIDE**2, WIDTH, bias=False) for _ in range(camera_count))
        self.place = nn.Linear(PLACE_FEATURES + camera_count * TONES, WIDTH)
        self.site = nn.Linear(3 * SITE_SIDE**2, WIDTH, bias=False)
        self.layers = nn.Sequential(*(GatedLayer(WIDTH) for _ in range(DEPTH)))
        self.score = nn.Linear(WIDTH, 1)

    def _place_features(self, views: Views, places: Tensor) -> Tensor:
        """(S, N, PLACE_FEATURES)

        They don't say where the hand is. A demonstration's hand is always on its way to the spot, and a network that
        knew where it is would learn to look no further.
        """
        workspace = self._workspace
        is_target = views.is_target[:, None, None].float()
        half_size = places.new_tensor(workspace.upper - workspace.lower) / 2
        off_centre = (places[..., :2] - places.new_tensor(workspace.centre)).abs() / half_size

        # A block that is held is as wide as the opening, and lands a whole number of edges higher or lower.
        climb = places[..., 2:] - views.grasp_site[:, None, 2:]
        levels = (climb / views.opening.clamp(min=self._edge / 2)[:, None, None]).clamp(-MOST_LEVELS, MOST_LEVELS)
        phase = 2 * torch.pi * levels
        size = (views.opening / self._edge - 1)[:, None, None].expand_as(levels)
        of_landing = torch.cat([torch.ones_like(levels), MOST_LEVELS * size, levels, phase.sin(), phase.cos()], dim=2)
        return torch.cat([off_centre, places[..., 2:] / (HEIGHT_UNIT * self._edge), is_target * of_landing], dim=2)

    def _site_patch(self, views: Views) -> Tensor:
        centre = views.grasp_site - views.grasp_site.new_tensor([0, 0, SITE_DROP * self._edge])
        patch, _ = patches_of(views, 0, centre[:, None], SITE_REACH * self._edge * facing_axes(views, 0), SITE_SIDE)
        return patch.flatten(2) * views.is_target[:, None, None]

    def forward(self, views: Views, places: Tensor) -> Tensor:
        """(S, N) logits of the `places` (S, N, 3)."""
        reach = PATCH_REACH * self._edge
        cameras = range(len(self.patches))
        seen = [patches_of(views, camera, places, reach * facing_axes(views, camera), PATCH_SIDE) for camera in cameras]
        features = torch.cat([self._place_features(views, places), *(tones for _, tones in seen)], dim=2)
        site = self._site_patch(views)
        with fast_numbers(features.device):
            hidden = self.place(features) + self.site(site)
            for layer, (patches, _) in zip(self.patches, seen, strict=True):
                hidden = hidden + layer(patches.flatten(2))
            hidden = self.layers(hidden.flatten(0, 1))
        return self.score(hidden.float()).view(features.shape[:2])


def index_of(views: Views, positions: Tensor) -> Tensor:
    """(S,) where `positions` (S, 3) lie along the rays, as a number between the candidates' indices."""
    first = views.candidates[:, 0]
    step = views.candidates[:, 1] - first
    index = torch.linalg.vecdot(positions - first, step) / step.square().sum(dim=1)
    return index.clamp(0, views.candidates.shape[1] - 1)


def _distances(logits: Tensor, index: Tensor) -> Tensor:
    return (torch.arange(logits.shape[1], device=logits.device) - index[:, None]).abs()


def search_loss(logits: Tensor, true_index: Tensor) -> Tensor:
    """The two candidates around the truth share it, so that their mean is finer than their spacing."""
    return functional.cross_entropy(logits, (1 - _distances(logits, true_index)).clamp(min=0))


def sampled_logits(search: RaySearch, views: Views, true_index: Tensor, draws: Tensor) -> Tensor:
    """(S, N) for training, which scores only the candidates around the truth and some others, by `draws` (S, N)."""
    count = draws.shape[1]
    is_near = _distances(draws, true_index) <= NEAREST / 2
    scored = (draws + is_near).topk(NEAREST + OTHERS, dim=1).indices
    logits = search(views, views.candidates.take_along_dim(scored[..., None], dim=1))
    # Each of the others stands for several.
    logits = logits + math.log((count - NEAREST) / OTHERS) * ~is_near.gather(1, scored)
    return torch.full_like(draws, NEVER).scatter(1, scored, logits)


def near(logits: Tensor, index: Tensor) -> Tensor:
    """The logits with none left but those of the candidate at `index` (S,) and its neighbours."""
    return logits.masked_fill(_distances(logits, index) > 1.5, -torch.inf)


def peak(views: Views, logits: Tensor, best: Tensor) -> Tensor:
    """(S, 3) the mean place around the candidates `best` (S,)."""
    return (near(logits, best).softmax(dim=1)[..., None] * views.candidates).sum(dim=1)
