"""Demonstrations never leave their path, but a policy does. So training moves the hand off, and shows the way back."""

from dataclasses import replace

import numpy as np

from toyblocks.learning.models.situations import BlockState, HandState
from toyblocks.learning.sight.grasp_sites import GraspSites
from toyblocks.poses import invert, rotation_matrix, transform
from toyblocks.world.facts import GRIP_SLACK

# The largest standard deviations. Each sample draws a share of them.
NEAR_SHIFT = 0.007  # m, at the block or its target
FAR_SHIFT = 0.025  # m, at FAR from it or more
TURN = np.array([0.04, 0.04, 0.12])  # rad about x, y and z
GRIP_SHIFT = np.array([0.005, 0.0005, 0.004])  # m of a held block, in the tool's frame
GRIP_TURN = np.array([0.01, 0.06, 0.01])  # rad, likewise
VELOCITY_NOISE = 0.03  # m/s
SPIN_NOISE = 0.12  # rad/s
OPENING_SPEED_NOISE = 0.01  # m/s
PACE_NOISE = 0.25  # of all speeds

FAR = 0.2  # m
RETURN_SECONDS = 0.4  # in which the hand is back on its path

OPENING_NOISE = 0.012  # m by which a gripper that should be open has begun to close
OPENING_SWING = 0.06  # m/s at which it is closing or opening
MISSED_SHARE = 0.12  # of such grippers are shown as after a grasp that has missed
CLEAR = 1.0  # edges from the block's centre, beyond which such a gripper has room to open
WHOLLY_SHUT = 0.5  # times as many of those are shut as are partly open again
LIFT = 0.06  # m by which the hand may have risen since it missed
AT_SITE = 0.004  # m within which it has not yet left the place where it closed


def _moved(poses: np.ndarray, shift: np.ndarray, turn: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """Transforms (..., 4, 4) turned about the point `pivot` and then shifted, all in the base frame."""
    rotation = rotation_matrix(turn)
    turned_pivot = (rotation @ pivot[..., None])[..., 0]
    return transform(rotation, pivot + shift - turned_pivot) @ poses


def _noise(rng: np.random.Generator, count: int, size: int) -> np.ndarray:
    """(count, size) Gaussian noise whose deviation in each row is uniform between 0 and 1."""
    return rng.normal(size=(count, size)) * rng.random((count, 1))


def _with_noisy_speeds(hand: HandState, rng: np.random.Generator) -> HandState:
    count = len(hand.tool)
    pace = 1 + PACE_NOISE * _noise(rng, count, 1)
    velocity_noise, spin_noise, opening_noise = np.split(_noise(rng, count, 3 + 3 + 1), [3, 6], axis=1)
    return replace(
        hand,
        velocity=hand.velocity * pace + VELOCITY_NOISE * velocity_noise,
        spin=hand.spin * pace + SPIN_NOISE * spin_noise,
        opening_speed=hand.opening_speed * pace[:, 0] + OPENING_SPEED_NOISE * opening_noise[:, 0],
    )


def off_path(
    hand: HandState, blocks: BlockState, poses: np.ndarray, due: np.ndarray, rng: np.random.Generator, gain: float = 1.0
) -> tuple[HandState, BlockState, np.ndarray]:
    """The situations with the hand off its path, and commanded poses that lead back to it.

    `poses` (B, K, 4, 4) are the demonstration's commands, which the tool is to reach in `due` (K,) seconds.
    A held block goes with the hand. It also sits askew in the fingers, which the commands make up for to the end.
    `gain` scales how far the hand is moved.
    """
    count = len(poses)
    centre = blocks.block[:, :3, 3]
    to_block = np.linalg.norm(centre - hand.tool[:, :3, 3], axis=1)
    is_held = (np.abs(hand.opening - blocks.edge) < GRIP_SLACK) & (to_block < blocks.edge)
    if_held = is_held[:, None]

    grip_turn = if_held * GRIP_TURN * _noise(rng, count, 3)
    grip_shift = if_held * GRIP_SHIFT * _noise(rng, count, 3)
    askew = transform(rotation_matrix(grip_turn), grip_shift)
    tool = hand.tool @ askew
    poses = poses @ askew[:, None]

    to_go = np.where(is_held, np.linalg.norm(blocks.target - centre, axis=1), to_block)
    shift = gain * np.interp(to_go, [0, FAR], [NEAR_SHIFT, FAR_SHIFT])[:, None] * _noise(rng, count, 3)
    turn = gain * TURN * _noise(rng, count, 3)
    pivot = tool[:, :3, 3]
    hand = replace(hand, tool=_moved(tool, shift, turn, pivot), wrist=hand.wrist - turn[:, 2])
    blocks = replace(blocks, block=_moved(blocks.block, if_held * shift, if_held * turn, pivot))

    way_back = np.minimum(due / RETURN_SECONDS, 1)
    still_off = np.square(np.cos(way_back * np.pi / 2))[:, None]
    poses = _moved(poses, still_off * shift[:, None], still_off * turn[:, None], poses[..., :3, 3])
    return _with_noisy_speeds(hand, rng), blocks, poses


def with_gripper_astray(
    hand: HandState, blocks: BlockState, told: np.ndarray, is_leaving: np.ndarray, rng: np.random.Generator
) -> tuple[HandState, np.ndarray]:
    """Where the gripper is `told` (B,) to be wider than the block, it is narrower than it was, or shut on nothing.

    Otherwise a policy learns that a gripper which has begun to close goes on closing, wherever the block is.
    Also returns which (B,) are shut on nothing. A hand that `is_leaving` (B,) its block never is.
    """
    count = len(told)
    around_block = blocks.edge + GRIP_SLACK
    should_be_open = (told > around_block) & (hand.opening > around_block)
    is_clear = np.linalg.norm(blocks.block[:, :3, 3] - hand.tool[:, :3, 3], axis=1) > CLEAR * blocks.edge
    has_missed = should_be_open & is_clear & ~is_leaving & (rng.random(count) < MISSED_SHARE)

    closing, swing = _noise(rng, count, 2).T
    narrower = np.maximum(hand.opening - OPENING_NOISE * np.abs(closing), around_block)
    shut = hand.opening * rng.uniform(-WHOLLY_SHUT, 1, count).clip(min=0)
    opening = np.select([has_missed, should_be_open], [shut, narrower], hand.opening)
    opening_speed = np.where(has_missed, 0, hand.opening_speed) + should_be_open * OPENING_SWING * swing
    return replace(hand, opening=opening, opening_speed=opening_speed), has_missed


def sites_astray(
    sites: GraspSites, hand: HandState, moved: HandState, has_missed: np.ndarray, rng: np.random.Generator
) -> GraspSites:
    """Where the gripper last closed, for a `hand` that has been `moved`, and whose grasp `has_missed` (B,) in some."""
    count = len(has_missed)
    # While the gripper closes, its site is where it is. Left behind, that would give the drift away.
    is_at_site = np.abs(sites.tool - hand.tool)[:, :3, 3].max(axis=1) < AT_SITE
    taken_along = moved.tool @ invert(hand.tool) @ sites.tool
    below = moved.tool.copy()
    below[:, 2, 3] -= LIFT * rng.random(count)
    return GraspSites(
        tool=np.select([has_missed[:, None, None], is_at_site[:, None, None]], [below, taken_along], sites.tool),
        is_of_this_try=np.where(has_missed, rng.choice([False, True], count), sites.is_of_this_try),
    )
