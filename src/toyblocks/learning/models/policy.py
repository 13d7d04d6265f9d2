"""A trained reference policy, as evaluation runs it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from toyblocks.dataset.columns import Columns
from toyblocks.dataset.layout import IMAGES
from toyblocks.errors import InputError
from toyblocks.keys import keyed_rng
from toyblocks.learning.models.checkpoints import DESCRIPTION, WEIGHTS, read_description, reading
from toyblocks.learning.models.chunks import CHUNK_SIZE, ChunkCoding
from toyblocks.learning.models.inputs import image_inputs, pose_inputs
from toyblocks.learning.models.network import FlowNetwork
from toyblocks.learning.models.situations import Calibration, HandState, block_state, hand_state
from toyblocks.learning.settings import Design
from toyblocks.motion.following import follow
from toyblocks.robots import Robot, robot_from_json
from toyblocks.world.clock import Clock

OPEN_LOOP_SECONDS = 0.32  # of a chunk that are run before the policy looks again
FLOW_STEPS = 4
TEMPERATURE = 0.5  # of the noise that the flow starts from: less keeps it to the commoner ways of doing a thing

#: A tool pose fixes this many joints. An arm that has more is free to swing its elbow, which would wander off.
POSE_FREEDOMS = 6
ELBOW_SWING_JOINT = 2  # in such arms, the one that rolls the upper arm
ELBOW_RETURN_RATE = 0.505  # 1/s, at which that joint is drawn back to its home angle


def arms_along(robot: Robot, clock: Clock, poses: np.ndarray, arm: np.ndarray) -> np.ndarray:
    """(B, T, J) joint angles for the tool poses (B, T, 4, 4) of the next T frames, from the angles `arm` (B, J)."""
    frame_count = poses.shape[1]
    guesses = np.repeat(arm[:, None], frame_count, axis=1).astype(float)
    if robot.arm.joint_count > POSE_FREEDOMS:
        home = robot.arm.home[ELBOW_SWING_JOINT]
        remaining = np.exp(-ELBOW_RETURN_RATE * clock.tick * np.arange(1, frame_count + 1))
        guesses[..., ELBOW_SWING_JOINT] = home + remaining * (guesses[..., ELBOW_SWING_JOINT] - home)
    return follow(poses, guesses, robot)


@dataclass(frozen=True, eq=False)
class _TryStart:
    number: int  # `goal.number` of the try
    value: np.ndarray  # what was observed in its first frame


class ReferencePolicy:
    """The low level of a two-level policy. Observations are batches, with the keys that the oracle high level gives."""

    batched = True
    action_space = "joint_position"

    def __init__(self, design: Design, robot: Robot, network: FlowNetwork) -> None:
        self.design = design
        self.cameras = design.cameras
        self.privileged = not design.cameras
        self.robot = robot.name
        self.fps = design.fps
        self._robot = robot
        self._clock = Clock(design.fps)
        self._coding = ChunkCoding(robot, self._clock)
        self._network = network
        self._try_starts: dict[str, _TryStart] = {}

    def reset(self) -> None:
        self._try_starts.clear()

    def _at_try_start(self, observations: Columns, key: str) -> np.ndarray:
        """The values of `key` as each episode's present try began."""
        episodes = observations["episode"]
        for episode, number, value in zip(episodes, observations["goal.number"], observations[key], strict=True):
            remembered = self._try_starts.get(episode)
            if remembered is None or remembered.number != number:
                self._try_starts[episode] = _TryStart(number, value.copy())
        return np.stack([self._try_starts[episode].value for episode in episodes])

    def _network_inputs(self, observations: Columns, hand: HandState) -> list[Tensor]:
        points_camera = str(observations["goal.camera"][0])
        if self.privileged:
            start_poses = self._at_try_start(observations, "scene.block_poses")
            blocks = block_state(observations, Calibration.of(points_camera, observations), start_poses)
            return pose_inputs(self.design, self._robot, observations, hand, blocks)
        if points_camera != self.cameras[0]:
            raise InputError(
                f"The policy was trained on points in the camera '{self.cameras[0]}', not in '{points_camera}'."
            )
        start_pictures = self._at_try_start(observations, IMAGES + points_camera)
        return image_inputs(self.design, self._robot, observations, hand, start_pictures)

    def _sample_chunks(self, inputs: list[Tensor], seeds: np.ndarray) -> np.ndarray:
        noise = TEMPERATURE * np.array([keyed_rng(seed, "flow").standard_normal(CHUNK_SIZE) for seed in seeds])
        device = self._network.end.weight.device
        with torch.inference_mode():
            condition = self._network.condition(*(part.to(device) for part in inputs))
            chunks = self._network.sample(condition, torch.from_numpy(noise).to(condition), FLOW_STEPS)
        return chunks.cpu().double().numpy()

    def infer(self, observation: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """`actions` (B, T, J + 1) for the next OPEN_LOOP_SECONDS, and whether (B, T) the skill is `done` after each."""
        observations = {key: np.asarray(value) for key, value in observation.items()}
        state = observations["observation.state"]
        hand = hand_state(self._robot, observations)
        chunks = self._sample_chunks(self._network_inputs(observations, hand), observations["seed"])
        commands = self._coding.decode(hand.tool, chunks, self._clock.frames(OPEN_LOOP_SECONDS))
        arms = arms_along(self._robot, self._clock, commands.poses, state[:, :-1])
        actions = np.dstack([arms, commands.openings])

        # Told to do what it was never taught, it waits until the try is given up.
        was_taught = np.isin(observations["goal.action"], self.design.actions)
        return {
            "actions": np.where(was_taught[:, None, None], actions, state[:, None]),
            "done": commands.done & was_taught[:, None],
        }


def load_policy(folder: Path | str) -> ReferencePolicy:
    """The policy that `toyblocks train` saved in `folder`. One that sees pictures runs on a GPU if there is one."""
    folder = Path(folder)
    design = read_description(folder).design
    with reading(folder / DESCRIPTION):
        robot = robot_from_json(design.robot)
    with torch.device("meta"):  # so that a description's sizes take no memory until the weights bear them out
        network = FlowNetwork(design)
    with reading(folder / WEIGHTS):
        network.load_state_dict(load_file(folder / WEIGHTS), assign=True)
    device = "cuda" if design.cameras and torch.cuda.is_available() else "cpu"
    return ReferencePolicy(design, robot, network.to(device, torch.float32))
