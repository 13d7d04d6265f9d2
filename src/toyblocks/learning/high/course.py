"""Teaching the high level."""

import zlib
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from toyblocks.dataset.columns import Columns
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.keys import keyed_rng
from toyblocks.learning.high import labels as labelling
from toyblocks.learning.high.augmentation import Variations, shifted, with_empty_grasps
from toyblocks.learning.high.design import HighDescription, HighDesign
from toyblocks.learning.high.finder import SAME_BLOCK, blocks_in
from toyblocks.learning.high.inputs import STATE, Inputs, finder_camera, finding_size, inputs_of, reading_size
from toyblocks.learning.high.labels import NONE, Cast, Labels, frame_labels, labels_of
from toyblocks.learning.high.losses import chooser_loss, finder_loss, matches, of_matches, reader_loss
from toyblocks.learning.high.network import HighNetwork
from toyblocks.learning.high.words import WordCoding, vocabulary
from toyblocks.learning.models.situations import Calibration
from toyblocks.learning.samples.demonstrations import picture_size, read_columns
from toyblocks.learning.samples.episode_store import EpisodeStore
from toyblocks.learning.samples.pools import PICTURES, Pools, fixed_samples
from toyblocks.learning.samples.splits import Selection, train_and_held_out
from toyblocks.learning.settings import TrainSettings
from toyblocks.world.clock import Clock

BATCH_SIZE = 32
#: Width and depth are those of the chooser, which has few blocks to compare.
DEFAULTS = {"input": "images", "width": 96, "depth": 2}
HELD_OUT_BYTES = 2**24  # of pictures
HELD_OUT_BATCH = 128


@dataclass(frozen=True, eq=False)
class Batch:
    inputs: Inputs
    labels: Labels
    variations: Variations


def _design(dataset: Dataset, settings: TrainSettings, casts: list[Cast], actions: set[str]) -> HighDesign:
    colours = {block.colour for cast in casts for block in cast.blocks} - {""}
    glyphs = {block.glyph for cast in casts for block in cast.blocks} - {""}
    sizes = [*dataset.robot.workspace.block_size, *(size for cast in casts for size in cast.sizes)]
    return HighDesign(
        actions=tuple(sorted(actions)),
        words=vocabulary((cast.task for cast in casts), colours | glyphs),
        colours=tuple(sorted(colours)),
        glyphs=tuple(sorted(glyphs)),
        block_size=(min(sizes), max(sizes)),
        camera=dataset.points_camera,
        camera_is_fixed=dataset.points_camera not in dataset.wrist_cameras,
        size=picture_size(dataset),
        width=settings.width,
        depth=settings.depth,
        robot=dataset.robot.to_json(),
    )


class HighCourse:
    def __init__(self, dataset: Dataset, settings: TrainSettings, scratch: Path) -> None:
        settings = TrainSettings.model_validate(DEFAULTS | settings.model_dump(exclude_unset=True))
        self._settings = settings
        self._dataset = dataset
        self._robot = dataset.robot
        calibration_keys = [key for key in Calibration.keys(dataset.points_camera) if key in dataset.features]
        self._input_keys = ("episode_index", "frame_index", STATE, *calibration_keys)
        self._casts = list(map(Cast.of, dataset.facts()))
        trained_on, held_out = train_and_held_out(dataset, settings.demonstrations)

        actions: set[str] = set()
        for _, columns in read_columns(dataset, ("goal.action",), trained_on):
            actions.update(columns["goal.action"].tolist())
        self._design = _design(
            dataset, settings, [self._casts[index] for index in sorted(trained_on.episodes)], actions
        )
        self._coding = WordCoding(self._design)

        size = reading_size(self._design)
        store = self._store(trained_on, scratch / "train")
        self._pools = Pools(store, size, settings.batch_size or BATCH_SIZE, settings.seed)
        self._unseen: Columns = {}
        if held_out.episodes:
            self._unseen = fixed_samples(self._store(held_out, scratch / "held_out"), size, HELD_OUT_BYTES)
        tasks = "\n".join(self._casts[index].task for index in sorted(trained_on.episodes))
        self.description = HighDescription(
            design=self._design,
            training=settings.with_default_batch(BATCH_SIZE),
            demonstrations=trained_on.demonstrations,
            frames=sum(store.lengths),
            data_checksum=zlib.crc32(tasks.encode(), store.checksum),
        )

    def _samples(self, columns: Columns) -> Columns:
        """A try that fails was still the right thing to ask for, so its frames are learned from."""
        cast = self._casts[columns["episode_index"][0]]
        labels = frame_labels(self._design, cast, columns, Clock(self._dataset.fps))
        is_sample = labels.pop("is_sample") & (self._settings.recovery | ~columns["plan.recovery"])
        inputs = {key: columns[key] for key in self._input_keys}
        return {key: values[is_sample] for key, values in (inputs | labels).items()}

    def _store(self, selection: Selection, path: Path) -> EpisodeStore:
        keys = (*self._input_keys, *labelling.KEYS)
        return EpisodeStore(self._dataset, selection, keys, [self._design.camera], self._samples, path)

    def _inputs_and_labels(self, samples: Columns, rng: np.random.Generator | None) -> tuple[Inputs, Labels]:
        """With `rng`, they are varied for training."""
        design = self._design
        pictures = samples[PICTURES][:, 0]
        camera = finder_camera(design, samples, design.size)
        states = samples[STATE]
        if rng is not None:
            pictures, camera = shifted(design, pictures, camera, rng)
            states = with_empty_grasps(design, states, rng)
        words = self._coding.encode([self._casts[index].task for index in samples["episode_index"]], rng)
        return inputs_of(design, self._robot, pictures, camera, states, words), labels_of(design, samples, camera)

    def _batch(self, samples: Columns, rng: np.random.Generator) -> Batch:
        inputs, labels = self._inputs_and_labels(samples, rng)
        variations = Variations.draw(self._design, len(inputs.words), rng)
        return Batch(replace(inputs, pictures=inputs.pictures * variations.gains), labels, variations)

    def network(self) -> HighNetwork:
        return HighNetwork(self._design)

    def batch(self, step: int) -> Batch:
        return self._batch(self._pools.batch(step), keyed_rng(self._settings.seed, "batch", step))

    def loss(self, network: HighNetwork, batch: Batch) -> Tensor:
        """Each part is given what the one before it has made of the picture, never the truth."""
        inputs = batch.inputs.to(network.device)
        labels = batch.labels.to(network.device)
        variations = batch.variations.to(network.device)
        spots = network.finder(variations.for_finder(inputs.pictures))
        found = blocks_in(spots)
        reading = network.reader(inputs.pictures, found, variations.twists)
        choice = network.chooser(inputs, spots, found, variations.for_chooser(reading))
        slots = matches(found, labels)
        seeing = finder_loss(spots, labels) + reader_loss(reading, labels, slots)
        return seeing + chooser_loss(choice, found, labels, slots, finding_size(self._design))

    def _outcomes(self, network: HighNetwork, samples: Columns) -> dict[str, Tensor]:
        """What each measure is the mean of. Commands are judged where a decision is due."""
        inputs, labels = self._inputs_and_labels(samples, rng=None)
        inputs = inputs.to(network.device)
        labels = labels.to(network.device)
        spots, found, reading = network.see(inputs)
        commands = network.command(inputs, spots, found, reading)

        slots = matches(found, labels)
        kinds = of_matches(labels.kinds, slots)
        glyphs = of_matches(labels.glyphs, slots)
        has_colour = (kinds != NONE) & (kinds < len(self._design.colours))
        shows_glyph = (glyphs != NONE) & (glyphs < len(self._design.glyphs))
        is_found = (slots[..., None] == torch.arange(labels.kinds.shape[1], device=slots.device)).any(dim=1)

        rows = torch.from_numpy(samples["is_decision"]).nonzero()[:, 0].to(network.device)
        acted = (rows, labels.slots[rows])
        edges = labels.edges[acted]
        block_misses = (commands.positions[rows] - labels.centres[acted]).norm(dim=1) / edges
        target_misses = (commands.targets - labels.targets)[rows].norm(dim=1) / edges
        is_by_another = (labels.anchors != NONE) & (labels.anchors != labels.slots)
        return {
            "blocks_found": is_found[labels.in_picture],
            "colours_read": (reading.kinds.argmax(dim=2) == kinds)[has_colour],
            "glyphs_read": (reading.glyphs.argmax(dim=2) == glyphs)[shows_glyph],
            "right_action": (commands.actions == labels.actions)[rows],
            "right_block": block_misses < SAME_BLOCK,
            "right_target": (target_misses < SAME_BLOCK)[is_by_another[rows]],
        }

    def held_out(self, network: HighNetwork) -> dict[str, float]:
        """The loss as in training, and the shares that are right in pictures and words as they are."""
        if not self._unseen:
            return {}
        rng = keyed_rng("held out")
        count = len(self._unseen[PICTURES])
        outcomes = defaultdict(list)
        for rows in np.array_split(np.arange(count), -(-count // HELD_OUT_BATCH)):
            samples = {key: values[rows] for key, values in self._unseen.items()}
            outcomes["loss"].append(self.loss(network, self._batch(samples, rng))[None])
            for name, values in self._outcomes(network, samples).items():
                outcomes[name].append(values.float())
        joined = {name: torch.cat(parts) for name, parts in outcomes.items()}
        return {name: values.mean().item() for name, values in joined.items() if len(values)}
