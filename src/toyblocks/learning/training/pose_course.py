"""Teaching the reference policy that is given the blocks' poses."""

import zlib
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from toyblocks.dataset.reading.reader import Dataset
from toyblocks.keys import keyed_rng
from toyblocks.learning.models.checkpoints import Description
from toyblocks.learning.models.chunks import ChunkCoding
from toyblocks.learning.models.features import BLOCK_FEATURES
from toyblocks.learning.models.inputs import pose_inputs
from toyblocks.learning.models.network import FlowNetwork
from toyblocks.learning.models.situations import (
    BLOCK_KEYS,
    COMMAND_KEYS,
    HAND_KEYS,
    Calibration,
    block_state,
    hand_state,
)
from toyblocks.learning.samples.demonstrations import Demonstrations
from toyblocks.learning.samples.splits import train_and_held_out
from toyblocks.learning.settings import Design, TrainSettings
from toyblocks.learning.training.augmentation import off_path
from toyblocks.learning.training.flow import TOOL_COMMAND, as_commands, noise_and_times
from toyblocks.world.clock import Clock

BATCH_SIZE = 256
HELD_OUT_SAMPLES = 4096

# A pose sample costs as much to make as to learn from, so many are made at once, and each is used more than once.
POOL_BATCHES = 32
POOL_USES = 2


class PoseCourse:
    """A batch is the flow's noise and times, the chunks, and then the network's inputs."""

    def __init__(self, dataset: Dataset, settings: TrainSettings) -> None:
        self._batch_size = settings.batch_size or BATCH_SIZE
        self._settings = settings
        self._robot = dataset.robot
        self._clock = Clock(dataset.fps)
        self._coding = ChunkCoding(self._robot, self._clock)
        self._points_camera = dataset.points_camera
        calibration_keys = [key for key in Calibration.keys(self._points_camera) if key in dataset.features]
        self._keys = [*HAND_KEYS, *COMMAND_KEYS, *BLOCK_KEYS, *calibration_keys]

        trained_on, held_out = train_and_held_out(dataset, settings.demonstrations, spare=False)
        self._shown = Demonstrations(dataset, (*self._keys, TOOL_COMMAND), trained_on)
        rows = self._shown.rows(recovery=settings.recovery)
        design = Design(
            actions=tuple(np.unique(self._shown.columns["goal.action"][rows]).tolist()),
            cameras=(),
            width=settings.width,
            depth=settings.depth,
            robot=self._robot.to_json(),
            fps=dataset.fps,
        )
        self.description = Description(
            design=design,
            training=settings.with_default_batch(BATCH_SIZE),
            demonstrations=trained_on.demonstrations,
            frames=len(rows),
            data_checksum=zlib.crc32(self._shown.columns[TOOL_COMMAND]),
        )
        self._pool: list[Tensor] = []
        self._pool_number: int | None = None

        self._held_out: list[Tensor] = []
        if held_out.episodes:
            unseen = Demonstrations(dataset, (*self._keys, TOOL_COMMAND), held_out)
            rng = keyed_rng("held out")
            draws = map(torch.from_numpy, noise_and_times(HELD_OUT_SAMPLES, rng))
            self._held_out = [*draws, *self._samples(unseen, HELD_OUT_SAMPLES, rng)]

    def _samples(self, shown: Demonstrations, count: int, rng: np.random.Generator) -> list[Tensor]:
        """Chunks, and then the network's inputs."""
        rows = rng.choice(shown.rows(recovery=self._settings.recovery), count)
        observations = {key: shown.columns[key][rows] for key in self._keys}
        ahead, done = shown.ahead(rows, self._coding.knots)
        commands = as_commands(shown.columns[TOOL_COMMAND][ahead], done)
        camera = Calibration.of(self._points_camera, observations)
        blocks = block_state(observations, camera, shown.columns["scene.block_poses"][shown.try_start[rows]])

        due = (self._coding.knots + 1) * self._clock.tick
        hand, blocks, poses = off_path(hand_state(self._robot, observations), blocks, commands.poses, due, rng)
        chunks = self._coding.encode(hand.tool, replace(commands, poses=poses))
        inputs = pose_inputs(self.description.design, self._robot, observations, hand, blocks)
        return [torch.from_numpy(chunks).float(), *inputs]

    def _from_pool(self, step: int) -> list[Tensor]:
        seed = self._settings.seed
        pool_size = POOL_BATCHES * self._batch_size
        epoch, place = divmod(step, POOL_BATCHES)
        pool_number = epoch // POOL_USES
        if pool_number != self._pool_number:
            self._pool = self._samples(self._shown, pool_size, keyed_rng(seed, "pool", pool_number))
            self._pool_number = pool_number
        order = keyed_rng(seed, "order", epoch).permutation(pool_size)
        chosen = torch.from_numpy(order[place::POOL_BATCHES])
        return [part[chosen] for part in self._pool]

    def network(self) -> FlowNetwork:
        return FlowNetwork(self.description.design, BLOCK_FEATURES)

    def batch(self, step: int) -> list[Tensor]:
        draws = noise_and_times(self._batch_size, keyed_rng(self._settings.seed, "batch", step))
        return [*map(torch.from_numpy, draws), *self._from_pool(step)]

    def loss(self, network: FlowNetwork, batch: list[Tensor]) -> Tensor:
        noise, times, chunks, *inputs = (part.to(network.device) for part in batch)
        return network.loss(network.condition(*inputs), chunks, noise, times)

    def held_out(self, network: FlowNetwork) -> dict[str, float]:
        return {"loss": self.loss(network, self._held_out).item()} if self._held_out else {}
