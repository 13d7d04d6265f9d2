"""From a dataset's frames to what the policy that sees is given in training, and what it should answer."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from toyblocks.dataset.columns import Columns
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.learning.models.chunks import ChunkCoding
from toyblocks.learning.models.inputs import action_indices
from toyblocks.learning.models.situations import (
    BLOCK_KEYS,
    COMMAND_KEYS,
    HAND_KEYS,
    BlockState,
    Calibration,
    HandState,
    block_state,
    hand_state,
)
from toyblocks.learning.samples.demonstrations import Steps, picture_size
from toyblocks.learning.samples.pools import PICTURES
from toyblocks.learning.settings import Design
from toyblocks.learning.sight.eyes import Labels
from toyblocks.learning.sight.grasp_sites import GraspMemory, GraspSites
from toyblocks.learning.sight.sightings import true_spots
from toyblocks.learning.sight.views import Spots, Views, usual_edge, views_of
from toyblocks.learning.training import picture_augmentation
from toyblocks.learning.training.augmentation import off_path, sites_astray, with_gripper_astray
from toyblocks.learning.training.flow import TOOL_COMMAND, as_commands, noise_and_times
from toyblocks.poses import invert
from toyblocks.world.clock import Clock

DRIFTS = 2  # situations that the flow learns from for each sample, as they cost far less than its pictures
DRIFT_GAIN = 1.5  # of their shifts, to those of pose input: where a block seems to be can jump from look to look
SPOT_MULTIPLE = 8  # torch compiles its layers anew for each number of spots, so there should be few such numbers


def repeated[T](state: T) -> T:
    """A dataclass of arrays (B, ...), with each row DRIFTS times."""
    return type(state)(**{name: values.repeat(DRIFTS, axis=0) for name, values in vars(state).items()})


@dataclass(frozen=True, eq=False)
class Drifted:
    """DRIFTS situations for each sample, with the hand off its path, and what the flow should make of them."""

    hand: HandState
    sites: GraspSites
    block_motion: np.ndarray  # (B * DRIFTS, 4, 4) by which a held block has gone with the hand
    actions: Tensor
    chunks: Tensor
    noise: Tensor
    times: Tensor


@dataclass(frozen=True, eq=False)
class Batch:
    hand: HandState
    spots: Spots
    views: Views
    labels: Labels
    drifted: Drifted


class BatchMaker:
    """`cameras` begin with that of the points, and `keys` are the dataset's columns that `samples` needs."""

    def __init__(self, dataset: Dataset, recovery: bool) -> None:
        self.cameras = tuple(dict.fromkeys([dataset.points_camera, *dataset.cameras]))
        self.size = picture_size(dataset)
        self._recovery = recovery
        self._robot = dataset.robot
        self._clock = Clock(dataset.fps)
        self._coding = ChunkCoding(self._robot, self._clock)
        calibration_keys = [key for name in self.cameras for key in Calibration.keys(name) if key in dataset.features]
        self._frame_keys = (*HAND_KEYS, *COMMAND_KEYS, *BLOCK_KEYS, *calibration_keys, "plan.retract")
        self.keys = (*self._frame_keys, TOOL_COMMAND)

    def samples(self, columns: Columns) -> Columns:
        """One episode's frames that are imitated, each with what it needs of the past and the future."""
        steps = Steps(columns)
        state = columns["observation.state"]
        tools = self._robot.tool_transform(state[:, :-1])
        memory = GraspMemory(tools[0], state[0, -1])
        sites, is_of_this_try = zip(*map(memory.update, tools, state[:, -1], steps.try_start), strict=True)
        rows = steps.rows(recovery=self._recovery)
        ahead, done = steps.ahead(rows, self._coding.knots)
        return {key: columns[key][rows] for key in (*self._frame_keys, "frame_index")} | {
            "site": np.array(sites, np.float32)[rows],
            "site_is_of_this_try": np.array(is_of_this_try)[rows],
            "commands": columns[TOOL_COMMAND][ahead],
            "done": done,
        }

    def _drifted(
        self, samples: Columns, design: Design, hand: HandState, blocks: BlockState, rng: np.random.Generator
    ) -> Drifted:
        commands = repeated(as_commands(samples["commands"], samples["done"]))
        sites = repeated(GraspSites(samples["site"], samples["site_is_of_this_try"]))
        hand = repeated(hand)
        blocks = repeated(blocks)
        due = (self._coding.knots + 1) * self._clock.tick
        moved_hand, moved_blocks, poses = off_path(hand, blocks, commands.poses, due, rng, DRIFT_GAIN)
        is_leaving = samples["plan.retract"].repeat(DRIFTS)
        moved_hand, has_missed = with_gripper_astray(moved_hand, blocks, commands.openings[:, 0], is_leaving, rng)
        noise, times = noise_and_times(len(poses), rng)
        return Drifted(
            hand=moved_hand,
            sites=sites_astray(sites, hand, moved_hand, has_missed, rng),
            block_motion=moved_blocks.block @ invert(blocks.block),
            actions=action_indices(design, samples).repeat_interleave(DRIFTS),
            chunks=torch.from_numpy(self._coding.encode(moved_hand.tool, replace(commands, poses=poses))).float(),
            noise=torch.from_numpy(noise),
            times=torch.from_numpy(times),
        )

    def batch(self, samples: Columns, design: Design, rng: np.random.Generator, vary: bool) -> Batch:
        """For `samples` with their pictures. Unless `vary` is set, the eyes are given them as they are."""
        hand = hand_state(self._robot, samples)
        camera = Calibration.of(design.cameras[0], samples)
        blocks = block_state(samples, camera, samples["scene.block_poses"])
        spots = Spots.of(samples["goal.action"], SPOT_MULTIPLE)
        positions, traits = true_spots(self._robot, hand, blocks, spots)
        jitter = picture_augmentation.patch_jitter(len(positions), usual_edge(self._robot), rng)
        if vary:
            samples = picture_augmentation.with_points_off(samples, self.size, rng)
        views = views_of(design, self._robot, samples, samples[PICTURES], hand, samples["site"], spots)
        if vary:
            views = picture_augmentation.varied(views, rng)
        draws = rng.random(views.candidates.shape[:2])
        labels = Labels.of(positions=positions, traits=traits, jitter=jitter, draws=draws)
        return Batch(hand, spots, views, labels, self._drifted(samples, design, hand, blocks, rng))
