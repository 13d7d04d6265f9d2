"""Teaching the reference policy that sees. True poses are labels for its eyes, and its flow learns from the eyes."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from toyblocks.dataset.columns import Columns
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.keys import keyed_rng
from toyblocks.learning.models.checkpoints import Description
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
from toyblocks.learning.samples.episode_store import EpisodeStore
from toyblocks.learning.samples.pools import PICTURES, Pools, fixed_samples
from toyblocks.learning.samples.splits import train_and_held_out
from toyblocks.learning.settings import Design, TrainSettings
from toyblocks.learning.sight.eyes import Findings, Labels, SeeingNetwork
from toyblocks.learning.sight.grasp_sites import GraspMemory, GraspSites
from toyblocks.learning.sight.precision import fast_numbers
from toyblocks.learning.sight.sightings import true_spots
from toyblocks.learning.sight.views import Spots, Views, usual_edge, views_of, working_size
from toyblocks.learning.training import picture_augmentation
from toyblocks.learning.training.augmentation import off_path, sites_astray, with_gripper_astray
from toyblocks.learning.training.flow import TOOL_COMMAND, as_commands, noise_and_times
from toyblocks.poses import invert
from toyblocks.world.clock import Clock

BATCH_SIZE = 128
DRIFTS = 2  # situations that the flow learns from for each sample, as they cost far less than its pictures
DRIFT_GAIN = 1.5  # of their shifts, to those of pose input: where a block seems to be can jump from look to look
SPOT_MULTIPLE = 8  # torch compiles its layers anew for each number of spots, so there should be few such numbers
HELD_OUT_BYTES = 2**25  # of pictures
MILLIMETRES = 1000  # in a metre


def _repeated[T](state: T) -> T:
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


class ImageCourse:
    def __init__(self, dataset: Dataset, settings: TrainSettings, scratch: Path) -> None:
        self._settings = settings
        self._robot = dataset.robot
        self._clock = Clock(dataset.fps)
        self._coding = ChunkCoding(self._robot, self._clock)
        cameras = tuple(dict.fromkeys([dataset.points_camera, *dataset.cameras]))
        calibration_keys = [key for camera in cameras for key in Calibration.keys(camera) if key in dataset.features]
        self._keys = [*HAND_KEYS, *COMMAND_KEYS, *BLOCK_KEYS, *calibration_keys, "plan.retract"]
        actions: set[str] = set()
        checksum = 0

        def counted_samples(columns: Columns) -> Columns:
            nonlocal checksum
            samples = self._samples(columns)
            actions.update(samples["goal.action"].tolist())
            checksum = zlib.crc32(columns[TOOL_COMMAND], checksum)
            return samples

        trained_on, held_out = train_and_held_out(dataset, settings.demonstrations)
        keys = (*self._keys, TOOL_COMMAND)
        store = EpisodeStore(dataset, trained_on, keys, cameras, counted_samples, scratch / "train")
        self._size = picture_size(dataset)
        self._design = Design(
            actions=tuple(sorted(actions)),
            cameras=cameras,
            size=self._size,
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
            data_checksum=checksum,
        )
        self._pools = Pools(store, working_size(self._size), settings.batch_size or BATCH_SIZE, settings.seed)
        self._unseen: Columns = {}
        if held_out.episodes:
            unseen = EpisodeStore(dataset, held_out, keys, cameras, self._samples, scratch / "held_out")
            self._unseen = fixed_samples(unseen, working_size(self._size), HELD_OUT_BYTES)

    def _samples(self, columns: Columns) -> Columns:
        """One episode's frames that are imitated, each with what it needs of the past and the future."""
        steps = Steps(columns)
        state = columns["observation.state"]
        tools = self._robot.tool_transform(state[:, :-1])
        memory = GraspMemory(tools[0], state[0, -1])
        sites, is_of_this_try = zip(*map(memory.update, tools, state[:, -1], steps.try_start), strict=True)
        rows = steps.rows(recovery=self._settings.recovery)
        ahead, done = steps.ahead(rows, self._coding.knots)
        return {key: columns[key][rows] for key in (*self._keys, "frame_index")} | {
            "site": np.array(sites, np.float32)[rows],
            "site_is_of_this_try": np.array(is_of_this_try)[rows],
            "commands": columns[TOOL_COMMAND][ahead],
            "done": done,
        }

    def _drifted(self, samples: Columns, hand: HandState, blocks: BlockState, rng: np.random.Generator) -> Drifted:
        commands = _repeated(as_commands(samples["commands"], samples["done"]))
        sites = _repeated(GraspSites(samples["site"], samples["site_is_of_this_try"]))
        hand = _repeated(hand)
        blocks = _repeated(blocks)
        due = (self._coding.knots + 1) * self._clock.tick
        moved_hand, moved_blocks, poses = off_path(hand, blocks, commands.poses, due, rng, DRIFT_GAIN)
        is_leaving = samples["plan.retract"].repeat(DRIFTS)
        moved_hand, has_missed = with_gripper_astray(moved_hand, blocks, commands.openings[:, 0], is_leaving, rng)
        noise, times = noise_and_times(len(poses), rng)
        return Drifted(
            hand=moved_hand,
            sites=sites_astray(sites, hand, moved_hand, has_missed, rng),
            block_motion=moved_blocks.block @ invert(blocks.block),
            actions=action_indices(self._design, samples).repeat_interleave(DRIFTS),
            chunks=torch.from_numpy(self._coding.encode(moved_hand.tool, replace(commands, poses=poses))).float(),
            noise=torch.from_numpy(noise),
            times=torch.from_numpy(times),
        )

    def _batch(self, samples: Columns, rng: np.random.Generator, vary: bool) -> Batch:
        hand = hand_state(self._robot, samples)
        camera = Calibration.of(self._design.cameras[0], samples)
        blocks = block_state(samples, camera, samples["scene.block_poses"])
        spots = Spots.of(samples["goal.action"], SPOT_MULTIPLE)
        positions, traits = true_spots(self._robot, hand, blocks, spots)
        jitter = picture_augmentation.patch_jitter(len(positions), usual_edge(self._robot), rng)
        if vary:
            samples = picture_augmentation.with_points_off(samples, self._size, rng)
        views = views_of(self._design, self._robot, samples, samples[PICTURES], hand, samples["site"], spots)
        if vary:
            views = picture_augmentation.varied(views, rng)
        draws = rng.random(views.candidates.shape[:2])
        labels = Labels.of(positions=positions, traits=traits, jitter=jitter, draws=draws)
        return Batch(hand, spots, views, labels, self._drifted(samples, hand, blocks, rng))

    def network(self) -> SeeingNetwork:
        return SeeingNetwork(self._design, self._robot)

    def batch(self, step: int) -> Batch:
        return self._batch(self._pools.batch(step), keyed_rng(self._settings.seed, "batch", step), vary=True)

    def _flow_loss(self, network: SeeingNetwork, batch: Batch, findings: Findings) -> Tensor:
        drifted = batch.drifted
        seen = _repeated(findings.sightings(batch.hand, batch.spots)).with_block_moved(drifted.block_motion)
        condition = network.condition(drifted.hand, seen, drifted.sites, drifted.actions)
        wanted = (part.to(condition.device) for part in (drifted.chunks, drifted.noise, drifted.times))
        with fast_numbers(condition.device):
            return network.flow.loss(condition, *wanted)

    def _loss_and_findings(self, network: SeeingNetwork, batch: Batch, guided: bool) -> tuple[Tensor, Tensor, Findings]:
        views = batch.views.to(network.flow.device)
        labels = batch.labels.to(network.flow.device)
        findings = network.eyes(views, labels if guided else None)
        return network.eyes.loss(views, findings, labels), self._flow_loss(network, batch, findings), findings

    def loss(self, network: SeeingNetwork, batch: Batch) -> Tensor:
        eyes_loss, flow_loss, _ = self._loss_and_findings(network, batch, guided=True)
        return eyes_loss + flow_loss

    def held_out(self, network: SeeingNetwork) -> dict[str, float]:
        """The loss as in training; and with no help from labels, the flow's part and the eyes' median errors."""
        if not self._unseen:
            return {}
        rng = keyed_rng("held out")
        count = len(self._unseen[PICTURES])
        losses = []
        flow_losses = []
        errors = []
        is_target = []
        for rows in np.array_split(np.arange(count), -(-count // BATCH_SIZE)):
            samples = {key: values[rows] for key, values in self._unseen.items()}
            losses.append(self.loss(network, self._batch(samples, rng, vary=True)).item())
            batch = self._batch(samples, rng, vary=False)
            _, flow_loss, findings = self._loss_and_findings(network, batch, guided=False)
            flow_losses.append(flow_loss.item())
            errors.append((findings.positions.cpu() - batch.labels.positions).norm(dim=1))
            is_target.append(batch.views.is_target)
        millimetres = MILLIMETRES * torch.cat(errors)
        of_targets = torch.cat(is_target)
        measures = {"loss": np.mean(losses), "action_loss": np.mean(flow_losses)}
        for name, chosen in [("block_error_mm", ~of_targets), ("target_error_mm", of_targets)]:
            if chosen.any():
                measures[name] = millimetres[chosen].median()
        return {name: float(value) for name, value in measures.items()}
