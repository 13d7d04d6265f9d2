"""Teaching the reference policy that sees. True poses are labels for its eyes, and its flow learns from the eyes."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from toyblocks.dataset.columns import Columns
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.keys import keyed_rng
from toyblocks.learning.models.checkpoints import Description
from toyblocks.learning.samples.episode_store import EpisodeStore
from toyblocks.learning.samples.pools import PICTURES, Pools, fixed_samples
from toyblocks.learning.samples.splits import train_and_held_out
from toyblocks.learning.settings import Design, TrainSettings
from toyblocks.learning.sight.eyes import Findings, SeeingNetwork
from toyblocks.learning.sight.precision import fast_numbers
from toyblocks.learning.sight.views import working_size
from toyblocks.learning.training.image_batches import Batch, BatchMaker, repeated

BATCH_SIZE = 128
HELD_OUT_BYTES = 2**25  # of pictures
MILLIMETRES = 1000  # in a metre


def _flow_loss(network: SeeingNetwork, batch: Batch, findings: Findings) -> Tensor:
    drifted = batch.drifted
    seen = repeated(findings.sightings(batch.hand, batch.spots)).with_block_moved(drifted.block_motion)
    condition = network.condition(drifted.hand, seen, drifted.sites, drifted.actions)
    wanted = (part.to(condition.device) for part in (drifted.chunks, drifted.noise, drifted.times))
    with fast_numbers(condition.device):
        return network.flow.loss(condition, *wanted)


def _unaided(network: SeeingNetwork, batch: Batch) -> dict[str, Tensor]:
    """Errors as at test time, where no label picks among the search's peaks."""
    findings = network.eyes(batch.views.to(network.flow.device))
    errors = MILLIMETRES * (findings.positions.cpu() - batch.labels.positions).norm(dim=1)
    return {
        "action_loss": _flow_loss(network, batch, findings).cpu()[None],
        "block_error_mm": errors[~batch.views.is_target],
        "target_error_mm": errors[batch.views.is_target],
    }


class ImageCourse:
    def __init__(self, dataset: Dataset, settings: TrainSettings, scratch: Path) -> None:
        self._seed = settings.seed
        self._robot = dataset.robot
        self._maker = maker = BatchMaker(dataset, settings.recovery)
        actions: set[str] = set()

        def samples_noting_actions(columns: Columns) -> Columns:
            samples = maker.samples(columns)
            actions.update(samples["goal.action"].tolist())
            return samples

        trained_on, held_out = train_and_held_out(dataset, settings.demonstrations)
        store = EpisodeStore(dataset, trained_on, maker.keys, maker.cameras, samples_noting_actions, scratch / "train")
        self._design = Design(
            actions=tuple(sorted(actions)),
            cameras=maker.cameras,
            size=maker.size,
            eyes="rays",
            wrist_cameras=tuple(dataset.wrist_cameras),
            width=settings.width,
            depth=settings.depth,
            robot=self._robot.to_json(),
            fps=dataset.fps,
        )
        self.description = Description(
            design=self._design,
            training=settings.with_default_batch(BATCH_SIZE),
            demonstrations=trained_on.demonstrations,
            frames=sum(store.lengths),
            data_checksum=store.checksum,
        )
        self._pools = Pools(store, working_size(maker.size), settings.batch_size or BATCH_SIZE, settings.seed)
        self._unseen: Columns = {}
        if held_out.episodes:
            unseen = EpisodeStore(dataset, held_out, maker.keys, maker.cameras, maker.samples, scratch / "held_out")
            self._unseen = fixed_samples(unseen, working_size(maker.size), HELD_OUT_BYTES)

    def network(self) -> SeeingNetwork:
        return SeeingNetwork(self._design, self._robot)

    def batch(self, step: int) -> Batch:
        return self._maker.batch(self._pools.batch(step), self._design, keyed_rng(self._seed, "batch", step), vary=True)

    def loss(self, network: SeeingNetwork, batch: Batch) -> Tensor:
        views = batch.views.to(network.flow.device)
        labels = batch.labels.to(network.flow.device)
        findings = network.eyes(views, labels)
        return network.eyes.loss(views, findings, labels) + _flow_loss(network, batch, findings)

    def held_out(self, network: SeeingNetwork) -> dict[str, float]:
        """The mean `loss` as in training, and the medians of the errors as at test time."""
        if not self._unseen:
            return {}
        rng = keyed_rng("held out")
        count = len(self._unseen[PICTURES])
        losses = []
        errors = []
        for rows in np.array_split(np.arange(count), math.ceil(count / BATCH_SIZE)):
            samples = {key: values[rows] for key, values in self._unseen.items()}
            losses.append(self.loss(network, self._maker.batch(samples, self._design, rng, vary=True)))
            errors.append(_unaided(network, self._maker.batch(samples, self._design, rng, vary=False)))
        joined = {name: torch.cat([part[name] for part in errors]) for name in errors[0]}
        medians = {name: values.median().item() for name, values in joined.items() if len(values)}
        return {"loss": torch.stack(losses).mean().item()} | medians
