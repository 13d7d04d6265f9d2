"""The network of the policy that sees: eyes that find the spots, and the flow that moves the hand."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from toyblocks.learning.models.features import hand_features
from toyblocks.learning.models.network import FlowNetwork
from toyblocks.learning.models.situations import HandState
from toyblocks.learning.settings import Design
from toyblocks.learning.sight.close_look import CloseLook, Clues
from toyblocks.learning.sight.grasp_sites import GraspSites
from toyblocks.learning.sight.ray_search import RaySearch, index_of, near, peak, sampled_logits, search_loss
from toyblocks.learning.sight.sightings import (
    MIRRORED,
    SIGHTING_FEATURES,
    YAW,
    Sightings,
    sighting_features,
)
from toyblocks.learning.sight.views import Spots, Tensors, Views, usual_edge
from toyblocks.robots import Robot

# Weights of the losses, to that of the search.
TRAIT_WEIGHT = 4.0  # of the mean over all traits
YAW_WEIGHT = 3.0  # more for a block that the hand has yet to reach, as by then a demonstration has turned to it
REACHED = 3.0  # usual edges from the tool


@dataclass(frozen=True, eq=False)
class Labels(Tensors):
    """The truth about S spots, and the random numbers that training needs for each."""

    positions: Tensor  # (S, 3)
    traits: Tensor  # (S, TRAITS)
    jitter: Tensor  # (S, 3) m by which the close look is moved
    draws: Tensor  # (S, N) from 0 to 1: the candidates with the highest are scored


@dataclass(frozen=True, eq=False)
class Findings:
    logits: Tensor  # (S, N) of the candidates
    clues: Clues
    positions: Tensor  # (S, 3)
    traits: Tensor  # (S, TRAITS)

    def sightings(self, hand: HandState, spots: Spots) -> Sightings:
        positions, traits = (part.detach().cpu().double().numpy() for part in (self.positions, self.traits))
        return Sightings.of(hand, spots, positions, traits)


class Eyes(nn.Module):
    def __init__(self, design: Design, robot: Robot) -> None:
        super().__init__()
        self._reached = REACHED * usual_edge(robot)
        self.search = RaySearch(robot, len(design.cameras))
        self.close_look = CloseLook(robot, [camera in design.wrist_cameras for camera in design.cameras])

    def forward(self, views: Views, labels: Labels | None = None) -> Findings:
        """In training, `labels` choose among the search's peaks: a close look at the wrong block teaches nothing."""
        if labels is None:
            logits = self.search(views, views.candidates)
            best = logits.argmax(dim=1)
        else:
            true_index = index_of(views, labels.positions)
            logits = sampled_logits(self.search, views, true_index, labels.draws)
            best = near(logits, true_index).argmax(dim=1)
        scores = logits.detach()
        found = peak(views, scores, best)
        confidence = (near(scores, best).logsumexp(dim=1) - scores.logsumexp(dim=1)).exp()
        centres = found if labels is None else found + labels.jitter
        clues, traits = self.close_look(views, found, confidence, centres)

        signs = torch.ones_like(traits)
        signs[:, MIRRORED] = views.mirror[:, None]
        return Findings(logits, clues, clues.best_fit(), signs * traits)

    def loss(self, views: Views, findings: Findings, labels: Labels) -> Tensor:
        unit = self.close_look.error_unit
        trait_errors = (findings.traits - labels.traits).square()
        is_ahead = ~views.is_target & ((labels.positions - views.tool).norm(dim=1) > self._reached)
        return (
            search_loss(findings.logits, index_of(views, labels.positions))
            + findings.clues.loss(labels.positions, unit)
            + (findings.positions - labels.positions).norm(dim=1).mean() / unit
            + TRAIT_WEIGHT * trait_errors.mean()
            + YAW_WEIGHT * (is_ahead * trait_errors[:, YAW].sum(dim=1)).mean()
        )


class SeeingNetwork(nn.Module):
    def __init__(self, design: Design, robot: Robot) -> None:
        super().__init__()
        self._robot = robot
        self.eyes = Eyes(design, robot)
        self.flow = FlowNetwork(design, SIGHTING_FEATURES)

    def condition(self, hand: HandState, seen: Sightings, sites: GraspSites, actions: Tensor) -> Tensor:
        """The flow's condition (B, width). `actions` (B,) are indices of action texts."""
        features = np.hstack([hand_features(self._robot, hand), sighting_features(self._robot, hand, seen, sites)])
        device = self.flow.device
        return self.flow.condition(torch.from_numpy(features).float().to(device), actions.to(device))
