"""What the eyes make out, what they should have made out, and either as features for the flow."""

from dataclasses import dataclass, replace

import numpy as np

from toyblocks.learning.models import features
from toyblocks.learning.models.features import hand_frame, in_frame, offset_features, quarter_yaw, stretched
from toyblocks.learning.models.situations import BlockState, HandState
from toyblocks.learning.sight.grasp_sites import GraspSites
from toyblocks.learning.sight.views import Spots, usual_edge
from toyblocks.poses import rotation_vector
from toyblocks.robots import Robot

#: Where each trait of a spot lies among its numbers. They are in the hand's frame, and of about unit size.
YAW = slice(0, 2)  # the cosine and sine of four times that of the block, or of the block under a target; else zero
EDGE = 2
LEVEL = 3  # how many blocks fit between it and the table
CROWDING = slice(4, 14)  # as in `crowding_features`
TRAITS = 14
#: The traits whose sign a mirror changes: the sines.
MIRRORED = (1, 6, 8, 11, 13)

EDGE_UNIT = 0.25  # of the usual edge
HIGHEST_LEVEL = 3
SIGHTING_FEATURES = 62


def true_spots(robot: Robot, hand: HandState, blocks: BlockState, spots: Spots) -> tuple[np.ndarray, np.ndarray]:
    """The labels: positions (S, 3) and traits (S, TRAITS)."""
    frame = hand_frame(hand.tool)

    def traits_at(position: np.ndarray, rotation: np.ndarray, is_target: bool) -> np.ndarray:
        level = (position[:, 2] - blocks.table) / blocks.edge - 0.5
        yaw = quarter_yaw(frame.mT @ rotation)
        if is_target:
            yaw *= level > 0.5
        edge = (blocks.edge / usual_edge(robot) - 1) / EDGE_UNIT
        crowding = features.crowding_features(blocks, frame, position)
        return np.column_stack([yaw.real, yaw.imag, edge, level.clip(max=HIGHEST_LEVEL), crowding])

    centre = blocks.block[:, :3, 3]
    block_traits = traits_at(centre, blocks.block[:, :3, :3], is_target=False)
    target_traits = traits_at(blocks.target, blocks.support, is_target=True)
    return spots.pick(centre, blocks.target), spots.pick(block_traits, target_traits)


def _quarter_turn(rotations: np.ndarray) -> np.ndarray:
    """(B,) exp(4i yaw) of rotations (B, 3, 3) that are nearly about the vertical."""
    return np.exp(4j * np.arctan2(rotations[:, 1, 0], rotations[:, 0, 0]))


@dataclass(frozen=True, eq=False)
class Sightings:
    """The block and the target of B commands. A lift's target is its block, with no traits."""

    block: np.ndarray  # (B, 3)
    target: np.ndarray  # (B, 3)
    block_yaw: np.ndarray  # (B,) exp(4i yaw) in the base frame; shorter where the eyes are unsure
    support_yaw: np.ndarray  # (B,) likewise
    block_traits: np.ndarray  # (B, TRAITS)
    target_traits: np.ndarray  # (B, TRAITS)
    has_target: np.ndarray  # (B,)

    @classmethod
    def of(cls, hand: HandState, spots: Spots, positions: np.ndarray, traits: np.ndarray) -> "Sightings":
        count = len(hand.tool)
        with_target = spots.samples[count:]
        target = positions[:count].copy()
        target[with_target] = positions[count:]
        target_traits = np.zeros((count, TRAITS))
        target_traits[with_target] = traits[count:]
        hand_yaw = _quarter_turn(hand_frame(hand.tool))
        return cls(
            block=positions[:count],
            target=target,
            block_yaw=traits[:count, YAW] @ [1, 1j] * hand_yaw,
            support_yaw=target_traits[:, YAW] @ [1, 1j] * hand_yaw,
            block_traits=traits[:count],
            target_traits=target_traits,
            has_target=np.isin(np.arange(count), with_target),
        )

    def with_block_moved(self, motion: np.ndarray) -> "Sightings":
        """After a small `motion` (B, 4, 4) in the base frame."""
        block = (motion[:, :3, :3] @ self.block[..., None])[..., 0] + motion[:, :3, 3]
        target = np.where(self.has_target[:, None], self.target, block)
        return replace(self, block=block, target=target, block_yaw=self.block_yaw * _quarter_turn(motion))


def _grasp_features(hand: HandState, frame: np.ndarray, sites: GraspSites) -> np.ndarray:
    """(B, 9) how the hand has moved since it closed in this try. A turned cube looks no different without it."""
    shift = in_frame(frame, (hand.tool - sites.tool)[:, :3, 3])
    turn = rotation_vector(hand.tool[:, :3, :3] @ sites.tool[:, :3, :3].mT)
    moved = [np.ones(len(shift)), stretched(shift, features.DISPLACEMENT_UNIT), turn, in_frame(frame, turn)[:, :2]]
    return sites.is_of_this_try[:, None] * np.column_stack(moved)


def sighting_features(robot: Robot, hand: HandState, seen: Sightings, sites: GraspSites) -> np.ndarray:
    """(B, SIGHTING_FEATURES) like `block_features`, from what a real robot knows."""
    frame = hand_frame(hand.tool)
    to_block = in_frame(frame, seen.block - hand.tool[:, :3, 3])
    yaw_to_hand = seen.block_yaw * _quarter_turn(frame).conj()
    yaws = np.column_stack([yaw_to_hand, seen.block_yaw, seen.support_yaw * _quarter_turn(frame).conj()])
    edge = usual_edge(robot) * (1 + EDGE_UNIT * seen.block_traits[:, EDGE])
    gap = hand.opening - edge
    return np.column_stack(
        [
            offset_features(to_block),
            offset_features(in_frame(frame, seen.target - seen.block)),
            _grasp_features(hand, frame, sites),
            yaws.real,
            yaws.imag,
            stretched(yaws.imag, features.YAW_UNIT),
            np.tanh(gap / features.FINE),
            gap / features.GAP_UNIT,
            np.tanh(np.linalg.norm(to_block, axis=1) / usual_edge(robot)),
            seen.has_target[:, None] * stretched(in_frame(frame, seen.target - hand.tool[:, :3, 3]), features.FINE),
            seen.block_traits[:, EDGE:],
            seen.target_traits[:, EDGE:],
        ]
    )
