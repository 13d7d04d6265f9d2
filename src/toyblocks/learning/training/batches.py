"""The reference policy's training batches. Each depends on the seed and its own number alone."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from toyblocks.dataset.layout import IMAGES
from toyblocks.keys import keyed_rng
from toyblocks.learning.models.chunks import CHUNK_SIZE, ChunkCoding, Commands
from toyblocks.learning.models.inputs import image_inputs, pose_inputs
from toyblocks.learning.models.situations import (
    BLOCK_KEYS,
    COMMAND_KEYS,
    HAND_KEYS,
    Calibration,
    block_state,
    hand_state,
)
from toyblocks.learning.samples.demonstrations import (
    Demonstrations,
    open_labelled,
    picture_size,
    require_cameras,
)
from toyblocks.learning.settings import Design, TrainSettings
from toyblocks.learning.training.augmentation import off_path
from toyblocks.poses import pose_to_transform
from toyblocks.world.clock import Clock

TOOL_COMMAND = "command.tool_pose"

# A pose sample costs as much to make as to learn from, so many are made at once, and each is used more than once.
POOL_BATCHES = 32
POOL_USES = 2

DECODED_BYTES = 2**28  # of pictures that are kept, so that a small dataset is decoded only once


class Batches(torch.utils.data.Dataset):
    """Item n is step n's chunks, noise and flow times, and then the network's inputs."""

    def __init__(self, root: Path, settings: TrainSettings) -> None:
        dataset = open_labelled(root)
        dataset.load_plugins()  # its labels may name a plug-in's skills
        self._settings = settings
        self._robot = dataset.robot
        self._clock = Clock(dataset.fps)
        self._coding = ChunkCoding(self._robot, self._clock)
        self._points_camera = dataset.points_camera

        self._keys = [*HAND_KEYS, *COMMAND_KEYS]
        cameras: tuple[str, ...] = ()
        if settings.input == "images":
            require_cameras(dataset, [self._points_camera])
            cameras = tuple(dict.fromkeys([self._points_camera, *dataset.cameras]))
        else:
            self._keys += BLOCK_KEYS
            self._keys += [key for key in Calibration.keys(self._points_camera) if key in dataset.features]

        self.demonstrations = Demonstrations(root, (*self._keys, TOOL_COMMAND), "train", settings.demonstrations)
        self.rows = self.demonstrations.rows(recovery=settings.recovery)
        self.design = Design(
            actions=tuple(np.unique(self.demonstrations.columns["goal.action"][self.rows]).tolist()),
            cameras=cameras,
            size=picture_size(dataset) if cameras else None,
            width=settings.width,
            depth=settings.depth,
            robot=self._robot.to_json(),
            fps=dataset.fps,
        )
        self._pool: list[Tensor] = []
        self._pool_number: int | None = None
        self._decoded: dict[tuple[int, str], np.ndarray] = {}

    def __len__(self) -> int:
        return self._settings.steps

    def _pictures(self, rows: np.ndarray, camera: str) -> np.ndarray:
        pictures = []
        for row in rows.tolist():
            picture = self._decoded.get((row, camera))
            if picture is None:
                picture = self.demonstrations.picture(row, camera)
                if len(self._decoded) * picture.nbytes < DECODED_BYTES:
                    self._decoded[row, camera] = picture
            pictures.append(picture)
        return np.stack(pictures)

    def _commands(self, rows: np.ndarray) -> Commands:
        """What the demonstration commands at each knot from these rows on."""
        ahead, done = self.demonstrations.ahead(rows, self._coding.knots)
        values = self.demonstrations.columns[TOOL_COMMAND][ahead].astype(float)
        return Commands(pose_to_transform(values[..., :-1]), values[..., -1], done)

    def _samples(self, count: int, rng: np.random.Generator) -> list[Tensor]:
        """Chunks, and then the network's inputs."""
        columns = self.demonstrations.columns
        rows = rng.choice(self.rows, count)
        start_rows = self.demonstrations.try_start[rows]
        observations = {key: columns[key][rows] for key in self._keys}
        hand = hand_state(self._robot, observations)
        commands = self._commands(rows)

        if self.design.cameras:  # a picture can't show the hand off its path
            observations |= {IMAGES + camera: self._pictures(rows, camera) for camera in self.design.cameras}
            start_pictures = self._pictures(start_rows, self._points_camera)
            inputs = image_inputs(self.design, self._robot, observations, hand, start_pictures)
        else:
            camera = Calibration.of(self._points_camera, observations)
            blocks = block_state(observations, camera, columns["scene.block_poses"][start_rows])
            due = (self._coding.knots + 1) * self._clock.tick
            hand, blocks, poses = off_path(hand, blocks, commands.poses, due, rng)
            commands = replace(commands, poses=poses)
            inputs = pose_inputs(self.design, self._robot, observations, hand, blocks)
        chunks = torch.from_numpy(self._coding.encode(hand.tool, commands)).float()
        return [chunks, *inputs]

    def _from_pool(self, step: int) -> list[Tensor]:
        seed = self._settings.seed
        pool_size = POOL_BATCHES * self._settings.batch_size
        epoch, place = divmod(step, POOL_BATCHES)
        pool_number = epoch // POOL_USES
        if pool_number != self._pool_number:
            self._pool = self._samples(pool_size, keyed_rng(seed, "pool", pool_number))
            self._pool_number = pool_number
        order = keyed_rng(seed, "order", epoch).permutation(pool_size)
        chosen = torch.from_numpy(order[place::POOL_BATCHES])
        return [part[chosen] for part in self._pool]

    def __getitem__(self, step: int) -> list[Tensor]:
        rng = keyed_rng(self._settings.seed, "batch", step)
        size = self._settings.batch_size
        chunks, *inputs = self._samples(size, rng) if self.design.cameras else self._from_pool(step)
        noise = rng.standard_normal((size, CHUNK_SIZE), dtype=np.float32)
        # Squared, as most of what there is to learn is at early times, where the noisy chunk gives little away.
        times = np.square(rng.random((size, 1), dtype=np.float32))
        return [chunks, torch.from_numpy(noise), torch.from_numpy(times), *inputs]
