"""A trained reference policy, as evaluation runs it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file

from toyblocks.dataset.columns import Columns
from toyblocks.dataset.layout import IMAGES
from toyblocks.errors import InputError
from toyblocks.keys import keyed_rng
from toyblocks.learning.models.checkpoints import Description, read_description, reading
from toyblocks.learning.models.chunks import CHUNK_SIZE, ChunkCoding
from toyblocks.learning.models.perception import Perception, perception_of
from toyblocks.learning.models.situations import HandState, hand_state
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


class ReferencePolicy:
    """The low level of a two-level policy. Observations are batches, with the keys that the oracle high level gives."""

    batched = True
    action_space = "joint_position"

    def __init__(self, design: Design, robot: Robot, perception: Perception) -> None:
        self.design = design
        self.cameras = design.cameras
        self.privileged = not design.cameras
        self.robot = robot.name
        self.fps = design.fps
        self._robot = robot
        self._clock = Clock(design.fps)
        self._coding = ChunkCoding(robot, self._clock)
        self._perception = perception

    def reset(self) -> None:
        self._perception.reset()

    def _require_its_cameras(self, observations: Columns) -> None:
        points_camera = str(observations["goal.camera"][0])
        if points_camera != self.cameras[0]:
            raise InputError(
                f"The policy was trained on points in the camera '{self.cameras[0]}', not in '{points_camera}'."
            )
        _, height, width, _ = observations[IMAGES + points_camera].shape
        size = (width, height)
        if size != self.design.size:
            raise InputError(f"The policy was trained on pictures of size {self.design.size}, and these are {size}.")

    def _sample_chunks(self, observations: Columns, hand: HandState) -> np.ndarray:
        draws = [keyed_rng(seed, "flow").standard_normal(CHUNK_SIZE) for seed in observations["seed"]]
        noise = torch.from_numpy(TEMPERATURE * np.array(draws))
        with torch.inference_mode():
            condition = self._perception.condition(observations, hand)
            chunks = self._perception.flow.sample(condition, noise.to(condition), FLOW_STEPS)
        return chunks.cpu().double().numpy()

    def infer(self, observation: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """`actions` (B, T, J + 1) for the next OPEN_LOOP_SECONDS, and whether (B, T) the skill is `done` after each."""
        observations = {key: np.asarray(value) for key, value in observation.items()}
        state = observations["observation.state"]
        hand = hand_state(self._robot, observations)
        if self.cameras:
            self._require_its_cameras(observations)
        chunks = self._sample_chunks(observations, hand)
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
    design = read_description(folder, Description).design
    with reading(folder / Description.description_file):
        robot = robot_from_json(design.robot)
    with torch.device("meta"):  # so that a description's sizes take no memory until the weights bear them out
        perception = perception_of(design, robot)
    with reading(folder / Description.weights_file):
        perception.network.load_state_dict(load_file(folder / Description.weights_file), assign=True)
    perception.network.to("cuda" if design.cameras and torch.cuda.is_available() else "cpu", torch.float32)
    return ReferencePolicy(design, robot, perception)
