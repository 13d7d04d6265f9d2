"""Whether an episode is a true demonstration of its goal, which its robot can follow."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from toyblocks.dataset.episodes import Episode
from toyblocks.motion.limits import speed_fault
from toyblocks.world.facts import held_block, holds
from toyblocks.world.scene import Scene
from toyblocks.world.steps import DONE

REST_SECONDS = 0.32  # over which the goal must hold at the end, untouched
REST_DRIFT = 0.001  # m that a block may move in that time
MAX_BLOCK_SPEED = 2.0  # m/s, sideways or up: beyond any gripper, so only a fall is faster
START_TOLERANCE = 1e-6  # the rows are float32, and the scene is not
FORMAT_1_SPEED_MARGIN = 1.05  # by which its joints could overshoot the data sheet's speeds


def _scene_at(episode: Episode, row: int) -> Scene:
    frames = episode.rollout.frames
    return replace(episode.scene, poses=frames.block_poses[row], arm=frames.arm[row], fingers=frames.fingers[row])


def _start_faults(episode: Episode) -> Iterator[str]:
    scene = episode.scene
    first = _scene_at(episode, 0)
    for name in ("arm", "fingers", "poses"):
        if not np.allclose(getattr(first, name), getattr(scene, name), atol=START_TOLERANCE):
            yield "the first row is not the start scene"
            break
    if holds(episode.goal, scene):
        yield "the goal already holds at the start"


def _end_faults(episode: Episode) -> Iterator[str]:
    rest_frames = max(2, int(REST_SECONDS * episode.scene.fps))
    last_rows = range(len(episode))[-rest_frames:]
    ending = [_scene_at(episode, row) for row in last_rows]
    if not all(holds(episode.goal, scene) for scene in ending):
        yield "the goal does not hold at the end"
    if any(held_block(scene) is not None for scene in ending):
        yield "a block is still held at the end"
    centres = episode.rollout.frames.block_poses[-rest_frames:, :, :3]
    if np.ptp(centres, axis=0).max() >= REST_DRIFT:
        yield "blocks still move at the end"
    if episode.rollout.attempts[-1].skill != DONE:
        yield f"the last segment is not `{DONE}`"


def _block_faults(episode: Episode) -> Iterator[str]:
    centres = episode.rollout.frames.block_poses[..., :3]
    velocities = np.diff(centres, axis=0) * episode.scene.fps
    sideways = np.abs(velocities[..., :2])
    upwards = velocities[..., 2]
    if (sideways >= MAX_BLOCK_SPEED).any() or (upwards >= MAX_BLOCK_SPEED).any():
        yield "a block jumps"
    if centres[..., 2].min() <= episode.scene.table_height:
        yield "a block is below the table"


def _speed_faults(episode: Episode) -> Iterator[str]:
    scene = episode.scene
    frames = episode.rollout.frames
    if scene.rules == 1:
        speeds = np.abs(np.diff(frames.arm, axis=0)) * scene.fps
        if (speeds >= FORMAT_1_SPEED_MARGIN * scene.robot.arm.speed).any():
            yield "a joint is too fast"
        return
    if fault := speed_fault(scene, frames.arm, scene.robot.gripper.opening(frames.fingers)):
        yield f"the robot is too fast: {fault}"
    if fault := speed_fault(scene, frames.action[:, :-1], frames.action[:, -1]):
        yield f"the actions are too fast: {fault}"


def motion_faults(episode: Episode) -> Iterator[str]:
    """By the rules of the format in which the episode was simulated."""
    yield from _start_faults(episode)
    yield from _end_faults(episode)
    yield from _block_faults(episode)
    yield from _speed_faults(episode)
