"""Demonstrations never leave their path, but a policy does. So training moves the hand off, and shows the way back."""

from dataclasses import replace

import numpy as np

from toyblocks.learning.models.chunks import KNOTS
from toyblocks.learning.models.situations import Blocks, Robot
from toyblocks.poses import rotation_matrix, transform
from toyblocks.world.facts import GRIP_SLACK

#: The largest standard deviations; each sample draws a share of them. Turns are about x, y and z, in rad.
NEAR_SHIFT, FAR_SHIFT = 0.007, 0.025  # m at the block or its target, and far from it
FAR = 0.2  # m
TURN = np.array([0.04, 0.04, 0.12])
GRIP_SHIFT, GRIP_TURN = np.array([0.005, 0.0005, 0.004]), np.array([0.01, 0.06, 0.01])  # in the tool's frame
SPEED_NOISE = np.array([0.03] * 3 + [0.12] * 3 + [0.01])  # m/s, rad/s and m/s
PACE_NOISE = 0.25  # of the speed
RETURN_FRAMES = 10  # in which the hand is back on its path

_LEFT = np.square(np.cos((KNOTS + 1).clip(max=RETURN_FRAMES) / RETURN_FRAMES * np.pi / 2))


def _moved(poses: np.ndarray, shift: np.ndarray, turn: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """Transforms (..., 4, 4) turned about the point `pivot` and then shifted, all in the base frame."""
    rotation = rotation_matrix(turn)
    return transform(rotation, pivot + shift - (rotation @ pivot[..., None])[..., 0]) @ poses


def nudged(
    robot: Robot, blocks: Blocks, poses: np.ndarray, rng: np.random.Generator
) -> tuple[Robot, Blocks, np.ndarray]:
    """The situations with the hand off its path, and commanded poses (B, K, 4, 4) that lead back to it.

    A held block goes with the hand. It also sits askew in the fingers, which the commands make up for to the end.
    """
    count, centre = len(poses), blocks.block[:, :3, 3]

    def noise(size: int) -> np.ndarray:
        return rng.normal(size=(count, size)) * rng.random((count, 1))

    reach = np.linalg.norm(centre - robot.tool[:, :3, 3], axis=1)
    held = ((np.abs(robot.width - blocks.edge) < GRIP_SLACK) & (reach < blocks.edge))[:, None]
    askew = transform(rotation_matrix(held * GRIP_TURN * noise(3)), held * GRIP_SHIFT * noise(3))
    tool, poses = robot.tool @ askew, poses @ askew[:, None]

    to_go = np.where(held[:, 0], np.linalg.norm(blocks.target - centre, axis=1), reach)
    shift, turn = np.interp(to_go, [0, FAR], [NEAR_SHIFT, FAR_SHIFT])[:, None] * noise(3), TURN * noise(3)
    pivot, left = tool[:, :3, 3], _LEFT[:, None]
    velocity = robot.velocity * (1 + PACE_NOISE * noise(1)) + SPEED_NOISE * noise(7)
    return (
        Robot(_moved(tool, shift, turn, pivot), velocity, robot.width, robot.wrist - turn[:, 2]),
        replace(blocks, block=_moved(blocks.block, held * shift, held * turn, pivot)),
        _moved(poses, left * shift[:, None], left * turn[:, None], poses[..., :3, 3]),
    )
