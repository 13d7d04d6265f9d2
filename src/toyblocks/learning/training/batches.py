"""The reference policy's training batches. Each depends on the seed and its own number alone."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from toyblocks.dataset.layout import IMAGES
from toyblocks.keys import keyed_rng
from toyblocks.learning.models.chunks import CHUNK_SIZE, KNOTS, encode
from toyblocks.learning.models.inputs import network_inputs
from toyblocks.learning.models.situations import BLOCK_KEYS, POINT_KEYS, ROBOT_KEYS, Blocks, blocks_of, robot_of
from toyblocks.learning.samples.demonstrations import (
    Demonstrations,
    filmed_cameras,
    front_size,
    open_labelled,
    require_cameras,
)
from toyblocks.learning.settings import Design, TrainSettings
from toyblocks.learning.training.augmentation import nudged
from toyblocks.poses import pose_to_transform
from toyblocks.render.look.schema import FRONT

COMMAND = "command.tool_pose"
#: A pose sample costs as much to make as to learn from, so this many batches are made at once and used this often.
POOL, USES = 32, 2
DECODED_BYTES = 2**28  # of pictures that are kept, so that a small dataset is decoded only once


class Batches(torch.utils.data.Dataset):
    """Item n is step n's chunks, noise and flow times, and then the network's inputs."""

    def __init__(self, root: Path, settings: TrainSettings) -> None:
        cameras: tuple[str, ...] = ()
        if settings.input == "images":
            require_cameras(dataset := open_labelled(root), [FRONT])
            cameras = tuple(dict.fromkeys([FRONT, *filmed_cameras(dataset)]))
        self._settings, self._keys = settings, (*ROBOT_KEYS, *POINT_KEYS, *(() if cameras else BLOCK_KEYS))
        self.shown = Demonstrations(root, (*self._keys, COMMAND), "train", settings.demonstrations)
        self.rows = self.shown.rows(recovery=settings.recovery)
        actions = tuple(np.unique(self.shown.columns["goal.action"][self.rows]).tolist())
        size = front_size(self.shown.dataset) if cameras else None
        self.design = Design(actions=actions, cameras=cameras, size=size, width=settings.width, depth=settings.depth)
        self._pool: tuple[int, list[Tensor]] = (-1, [])
        self._decoded: dict[tuple[int, str], np.ndarray] = {}

    def __len__(self) -> int:
        return self._settings.steps

    def _pictures(self, rows: np.ndarray, camera: str) -> np.ndarray:
        pictures = []
        for row in rows.tolist():
            if (picture := self._decoded.get((row, camera))) is None:
                picture = self.shown.picture(row, camera)
                if len(self._decoded) * picture.nbytes < DECODED_BYTES:
                    self._decoded[row, camera] = picture
            pictures.append(picture)
        return np.stack(pictures)

    def _samples(self, count: int, rng: np.random.Generator) -> list[Tensor]:
        """Chunks, and then the network's inputs."""
        rows, columns = rng.choice(self.rows, count), self.shown.columns
        seen, starts = {key: columns[key][rows] for key in self._keys}, self.shown.first[rows]
        ahead, done = self.shown.ahead(rows, KNOTS)
        robot, commands = robot_of(seen), columns[COMMAND][ahead].astype(float)
        poses = pose_to_transform(commands[..., :7])
        sight: Blocks | np.ndarray
        if self.design.cameras:  # a picture can't be nudged
            seen |= {IMAGES + camera: self._pictures(rows, camera) for camera in self.design.cameras}
            sight = self._pictures(starts, FRONT)
        else:
            robot, sight, poses = nudged(robot, blocks_of(seen, columns["scene.block_poses"][starts]), poses, rng)
        chunks = torch.from_numpy(encode(robot.tool, poses, commands[..., 7], done)).float()
        return [chunks, *network_inputs(self.design, seen, robot, sight)]

    def _from_pool(self, step: int) -> list[Tensor]:
        size, seed = self._settings.batch_size, self._settings.seed
        number, (turn, place) = step // (POOL * USES), divmod(step, POOL)
        if self._pool[0] != number:
            self._pool = number, self._samples(POOL * size, keyed_rng(seed, "pool", number))
        chosen = torch.from_numpy(keyed_rng(seed, "order", turn).permutation(POOL * size)[place::POOL])
        return [part[chosen] for part in self._pool[1]]

    def __getitem__(self, step: int) -> list[Tensor]:
        rng, size = keyed_rng(self._settings.seed, "batch", step), self._settings.batch_size
        chunks, *inputs = self._samples(size, rng) if self.design.cameras else self._from_pool(step)
        noise = rng.standard_normal((size, CHUNK_SIZE), dtype=np.float32)
        # Squared, as most of what there is to learn is at early times, where the noisy chunk gives little away.
        times = np.square(rng.random((size, 1), dtype=np.float32))
        return [chunks, torch.from_numpy(noise), torch.from_numpy(times), *inputs]
