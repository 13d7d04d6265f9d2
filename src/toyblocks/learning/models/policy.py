"""A trained reference policy, as evaluation runs it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file

from toyblocks.dataset.columns import Columns
from toyblocks.dataset.layout import IMAGES
from toyblocks.keys import keyed_rng
from toyblocks.learning.models.checkpoints import WEIGHTS, read_description, reading
from toyblocks.learning.models.chunks import CHUNK_SIZE, decode
from toyblocks.learning.models.inputs import network_inputs
from toyblocks.learning.models.network import FlowNetwork
from toyblocks.learning.models.situations import blocks_of, robot_of
from toyblocks.learning.settings import Design
from toyblocks.motion.following import follow
from toyblocks.render.look.schema import FRONT

FRAMES = 8  # of a chunk's 16 that are run before it looks again
FLOW_STEPS = 4
TEMPERATURE = 0.5  # of the noise that the flow starts from: less keeps it to the commoner ways of doing a thing
#: Of the third joint's angle, taken back in each frame. A pose leaves the elbow free, and it would wander off sideways.
ELBOW_RETURN = 0.02


def arms_along(poses: np.ndarray, arm: np.ndarray) -> np.ndarray:
    """(B, T, 7) for the tool poses (B, T, 4, 4) of the next T frames, from the joint angles `arm` (B, 7)."""
    arms = np.repeat(arm[:, None], poses.shape[1], axis=1).astype(float)
    arms[..., 2] *= (1 - ELBOW_RETURN) ** np.arange(1, poses.shape[1] + 1)
    return follow(poses, arms)


class ReferencePolicy:
    """The low level of a two-level policy. Observations are batches, with the keys that the oracle high level gives."""

    batched, action_space = True, "joint_position"

    def __init__(self, design: Design, network: FlowNetwork) -> None:
        self.design, self._network = design, network
        self.cameras, self.privileged = design.cameras, not design.cameras
        self.reset()

    def reset(self) -> None:
        self._starts: dict[str, tuple[int, np.ndarray]] = {}

    def _as_tries_began(self, seen: Columns, key: str) -> np.ndarray:
        for episode, number, value in zip(seen["episode"], seen["goal.number"], seen[key], strict=True):
            if episode not in self._starts or self._starts[episode][0] != number:
                self._starts[episode] = number, value.copy()
        return np.stack([self._starts[episode][1] for episode in seen["episode"]])

    def infer(self, observation: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """`actions` (B, FRAMES, 8), and whether (B, FRAMES) the skill is `done` after each."""
        seen = {key: np.asarray(value) for key, value in observation.items()}
        robot, state = robot_of(seen), seen["observation.state"]
        starts = self._as_tries_began(seen, IMAGES + FRONT if self.cameras else "scene.block_poses")
        inputs = network_inputs(self.design, seen, robot, starts if self.cameras else blocks_of(seen, starts))
        noise = TEMPERATURE * np.array([keyed_rng(seed, "flow").standard_normal(CHUNK_SIZE) for seed in seen["seed"]])
        device = self._network.end.weight.device
        with torch.inference_mode():
            condition = self._network.condition(*(part.to(device) for part in inputs))
            chunks = self._network.sample(condition, torch.from_numpy(noise).to(condition), FLOW_STEPS)
        poses, widths, done = decode(robot.tool, chunks.cpu().double().numpy(), FRAMES)
        actions = np.dstack([arms_along(poses, state[:, :7]), widths])
        # Told to do what it was never taught, it waits until the try is given up.
        taught = np.isin(seen["goal.action"], self.design.actions)[:, None]
        return {"actions": np.where(taught[..., None], actions, state[:, None]), "done": done & taught}


def load_policy(folder: Path | str) -> ReferencePolicy:
    """The policy that `toyblocks train` saved in `folder`. One that sees pictures runs on a GPU if there is one."""
    design, path = read_description(Path(folder)).design, Path(folder) / WEIGHTS
    with torch.device("meta"):  # so that a description's sizes take no memory until the weights bear them out
        network = FlowNetwork(design)
    with reading(path):
        network.load_state_dict(load_file(path), assign=True)
    device = "cuda" if design.cameras and torch.cuda.is_available() else "cpu"
    return ReferencePolicy(design, network.to(device, torch.float32))
