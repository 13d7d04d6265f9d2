"""From observations to the flow's condition, for each kind of reference policy, with what it remembers."""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from toyblocks.dataset.columns import Columns
from toyblocks.dataset.layout import IMAGES
from toyblocks.learning.models.features import BLOCK_FEATURES, hand_features
from toyblocks.learning.models.inputs import action_indices, pose_inputs
from toyblocks.learning.models.keypoints import KeypointNetwork
from toyblocks.learning.models.network import FlowNetwork
from toyblocks.learning.models.situations import Calibration, HandState, block_state
from toyblocks.learning.samples.episode_store import resized
from toyblocks.learning.settings import Design
from toyblocks.learning.sight.eyes import SeeingNetwork
from toyblocks.learning.sight.grasp_sites import GraspMemory, GraspSites
from toyblocks.learning.sight.views import Spots, views_of, working_size
from toyblocks.robots import Robot


class Perception(Protocol):
    @property
    def network(self) -> nn.Module:
        """All of the policy's weights."""

    @property
    def flow(self) -> FlowNetwork: ...

    def reset(self) -> None:
        """Forget all episodes."""

    def condition(self, observations: Columns, hand: HandState) -> Tensor: ...


class _TryStarts:
    """The values of one key as each episode's present try began."""

    def __init__(self) -> None:
        self._by_episode: dict[str, tuple[int, np.ndarray]] = {}

    def of(self, observations: Columns, key: str) -> np.ndarray:
        episodes = observations["episode"]
        for episode, number, value in zip(episodes, observations["goal.number"], observations[key], strict=True):
            if episode not in self._by_episode or self._by_episode[episode][0] != number:
                self._by_episode[episode] = (number, value.copy())
        return np.stack([self._by_episode[episode][1] for episode in episodes])


class FromPoses:
    def __init__(self, design: Design, robot: Robot) -> None:
        self._design = design
        self._robot = robot
        self.network = self.flow = FlowNetwork(design, BLOCK_FEATURES)
        self.reset()

    def reset(self) -> None:
        self._try_starts = _TryStarts()

    def condition(self, observations: Columns, hand: HandState) -> Tensor:
        camera = Calibration.of(str(observations["goal.camera"][0]), observations)
        blocks = block_state(observations, camera, self._try_starts.of(observations, "scene.block_poses"))
        return self.flow.condition(*pose_inputs(self._design, self._robot, observations, hand, blocks))


class FromKeypoints:
    def __init__(self, design: Design, robot: Robot) -> None:
        self._design = design
        self._robot = robot
        self.network = self.flow = KeypointNetwork(design)
        self.reset()

    def reset(self) -> None:
        self._try_starts = _TryStarts()

    def condition(self, observations: Columns, hand: HandState) -> Tensor:
        start_pictures = self._try_starts.of(observations, IMAGES + self._design.cameras[0])
        keypoints = self.network.keypoints(observations, start_pictures)
        features = torch.cat([torch.from_numpy(hand_features(self._robot, hand)).to(keypoints), keypoints], dim=1)
        return self.flow.condition(features, action_indices(self._design, observations).to(self.flow.device))


class FromRays:
    def __init__(self, design: Design, robot: Robot) -> None:
        self._design = design
        self._robot = robot
        self.network = SeeingNetwork(design, robot)
        self.flow = self.network.flow
        self.reset()

    def reset(self) -> None:
        self._grasps: dict[str, GraspMemory] = {}

    def _grasp_sites(self, observations: Columns, hand: HandState) -> GraspSites:
        sites = []
        looks = zip(observations["episode"], hand.tool, hand.opening, observations["goal.number"], strict=True)
        for episode, tool, opening, try_number in looks:
            memory = self._grasps.setdefault(episode, GraspMemory(tool, opening))
            sites.append(memory.update(tool, opening, try_number))
        return GraspSites(*map(np.array, zip(*sites, strict=True)))

    def _pictures(self, observations: Columns) -> np.ndarray:
        by_camera = [observations[IMAGES + camera] for camera in self._design.cameras]
        _, height, width, _ = by_camera[0].shape
        size = working_size((width, height))
        return np.array([[resized(picture, size) for picture in sample] for sample in zip(*by_camera, strict=True)])

    def condition(self, observations: Columns, hand: HandState) -> Tensor:
        sites = self._grasp_sites(observations, hand)
        spots = Spots.of(observations["goal.action"])
        views = views_of(self._design, self._robot, observations, self._pictures(observations), hand, sites.tool, spots)
        seen = self.network.eyes(views.to(self.flow.device)).sightings(hand, spots)
        return self.network.condition(hand, seen, sites, action_indices(self._design, observations))


def perception_of(design: Design, robot: Robot) -> Perception:
    """With an untrained network."""
    if not design.cameras:
        return FromPoses(design, robot)
    return FromRays(design, robot) if design.eyes == "rays" else FromKeypoints(design, robot)
