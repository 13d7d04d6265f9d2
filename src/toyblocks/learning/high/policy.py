"""A trained high level, as evaluation runs it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file

from toyblocks.dataset.columns import Columns
from toyblocks.dataset.layout import IMAGES
from toyblocks.errors import InputError
from toyblocks.learning.high.design import HighDescription, HighDesign
from toyblocks.learning.high.finder import SAME_BLOCK
from toyblocks.learning.high.inputs import (
    STATE,
    Inputs,
    finder_camera,
    finding_size,
    inputs_of,
    is_gripping,
    reading_size,
)
from toyblocks.learning.high.memory import BlockMemory
from toyblocks.learning.high.network import Commands, HighNetwork
from toyblocks.learning.high.words import WordCoding
from toyblocks.learning.models import checkpoints
from toyblocks.learning.samples.episode_store import resized
from toyblocks.robots import Robot, robot_from_json

SURELY_OVER = 0.95  # the chance above which it ends a skill that the low level has not ended
SETTLING_SECONDS = 0.8  # of a skill in which its target may still change, as the rising hand clears the view


class ReferenceHighLevel:
    """Observations are batches, with the keys that evaluation gives a high level."""

    batched = True
    interval = 0.0  # it looks whenever the low level does, to follow the block

    def __init__(self, design: HighDesign, robot: Robot, network: HighNetwork) -> None:
        self.design = design
        self.cameras = (design.camera,)
        self.robot = robot.name
        self._robot = robot
        self._coding = WordCoding(design)
        self._network = network
        self._memory = BlockMemory()

    def reset(self) -> None:
        self._memory = BlockMemory()

    def _inputs(self, observations: Columns, size: tuple[int, int]) -> Inputs:
        design = self.design
        pictures = [resized(picture, reading_size(design)) for picture in observations[IMAGES + design.camera]]
        camera = finder_camera(design, observations, size)
        words = self._coding.encode(observations["task"].tolist())
        return inputs_of(design, self._robot, np.stack(pictures), camera, observations[STATE], words)

    def _is_over(self, observations: Columns, chances: np.ndarray) -> np.ndarray:
        """(B,) whether the command under way is, given that of each action (B, actions)."""
        is_under_way = observations["current.action"][:, None] == np.array(self.design.actions)
        return observations["current.finished"] | ((chances > SURELY_OVER) & is_under_way).any(axis=1)

    def _followed(self, old: np.ndarray, new: np.ndarray, edges: np.ndarray, is_free: np.ndarray) -> np.ndarray:
        """(B, 2) While a skill lasts its points stay with their blocks, also where the arm has come to hide one."""
        is_same = np.linalg.norm(new - old, axis=1) < SAME_BLOCK * edges
        is_taken = is_free | is_same | (not self.design.camera_is_fixed)
        return np.where(is_taken[:, None], new, old)

    @torch.inference_mode()
    def _decide(self, observations: Columns, inputs: Inputs, is_carrying: np.ndarray) -> tuple[Commands, np.ndarray]:
        """What to do next, and whether (B,) it is time for that."""
        episodes = observations["episode"].tolist()
        spots, found, reading = self._network.see(inputs)
        recalling = [episode if carries else None for episode, carries in zip(episodes, is_carrying, strict=True)]
        commands = self._network.command(inputs, spots, *self._memory.recall(recalling, found, reading))
        is_over = self._is_over(observations, commands.over.numpy())
        for row in np.flatnonzero(is_over & ~is_carrying & self.design.camera_is_fixed).tolist():
            self._memory.keep(episodes[row], found, reading, row, commands.positions[row])
        return commands, is_over

    def infer(self, observation: Mapping[str, Any]) -> dict[str, Any]:
        observations = {key: np.asarray(value) for key, value in observation.items()}
        points_camera = observations["goal.camera"][0]
        if points_camera != self.design.camera:
            raise InputError(
                f"The high level was trained on points in the camera '{self.design.camera}', not in '{points_camera}'."
            )
        _, height, width, _ = observations[IMAGES + points_camera].shape
        is_carrying = is_gripping(self.design, observations[STATE][:, -1])
        commands, is_over = self._decide(observations, self._inputs(observations, (width, height)), is_carrying)

        scales = np.divide((width, height), finding_size(self.design))
        edges = commands.edges.numpy() * scales.mean()
        positions = commands.positions.numpy() * scales
        targets = commands.targets.numpy() * scales
        next_actions = np.array(self.design.actions)[commands.actions.numpy()]
        is_same_action = next_actions == observations["current.action"]
        is_unsettled = is_over | (is_same_action & (observations["current.seconds"] < SETTLING_SECONDS))
        return {
            "goal.action": np.where(is_over, next_actions, observations["current.action"]).tolist(),
            "goal.position": self._followed(observations["current.position"], positions, edges, is_over | is_carrying),
            "goal.position_target": self._followed(
                observations["current.position_target"], targets, edges, is_unsettled
            ),
            "done": is_over,
        }


def load_high_level(folder: Path | str) -> ReferenceHighLevel:
    """The high level that `toyblocks train --level high` saved in `folder`."""
    folder = Path(folder)
    design = checkpoints.read_description(folder, HighDescription).design
    with checkpoints.reading(folder / HighDescription.description_file):
        robot = robot_from_json(design.robot)
    with torch.device("meta"):  # so that a description's sizes take no memory until the weights bear them out
        network = HighNetwork(design)
    with checkpoints.reading(folder / HighDescription.weights_file):
        network.load_state_dict(load_file(folder / HighDescription.weights_file), assign=True)
    return ReferenceHighLevel(design, robot, network.float().eval())
