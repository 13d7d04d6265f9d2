"""Whether an episode is a true demonstration of its goal, and its labels are those of its motion."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from toyblocks.dataset import layout
from toyblocks.dataset.columns import LABELS, LANGUAGE, to_numpy
from toyblocks.dataset.episodes import Episode, column_checksums, facts_of
from toyblocks.dataset.labels import labels
from toyblocks.dataset.reading.reader import StoredEpisode
from toyblocks.robots.panda import FPS, JOINT_SPEED
from toyblocks.world.facts import held_block, holds
from toyblocks.world.scene import Scene

REST_FRAMES = 8  # over which the goal must hold at the end, untouched
REST_DRIFT = 0.001  # m that a block may move in that time
MAX_BLOCK_STEP = 0.08  # m per frame, sideways or up: 2 m/s is beyond the gripper, so only a fall is faster
SPEED_MARGIN = 1.05  # servos may overshoot the data sheet's speeds by a little
LABEL_TOLERANCE = 1e-5  # absolute and relative: float32 roundings differ between machines


def _scene_at(episode: Episode, row: int) -> Scene:
    frames = episode.rollout.frames
    return replace(episode.scene, poses=frames.block_poses[row], arm=frames.arm[row], fingers=frames.fingers[row])


def _motion_faults(episode: Episode) -> Iterator[str]:
    frames, scene = episode.rollout.frames, episode.scene
    centres = frames.block_poses[..., :3]
    steps = np.diff(centres, axis=0)
    ending = [_scene_at(episode, row) for row in range(len(episode))[-REST_FRAMES:]]
    starts = ((frames.arm, scene.arm), (frames.fingers, scene.fingers), (frames.block_poses, scene.poses))
    passed = {
        "the first row is not the start scene": all(np.allclose(rows[0], start, atol=1e-6) for rows, start in starts),
        "the goal already holds at the start": not holds(episode.goal, scene),
        "the goal does not hold at the end": all(holds(episode.goal, final) for final in ending),
        "a block is still held at the end": all(held_block(final) is None for final in ending),
        "blocks still move at the end": np.ptp(centres[-REST_FRAMES:], axis=0).max() < REST_DRIFT,
        "the last segment is not `done`": episode.rollout.attempts[-1].skill == "done",
        "a block jumps": (steps < MAX_BLOCK_STEP).all() and (steps[..., :2] > -MAX_BLOCK_STEP).all(),
        "a block is below the table": centres[..., 2].min() > scene.table_height,
        "a joint is too fast": (np.abs(np.diff(frames.arm, axis=0)) * FPS < SPEED_MARGIN * JOINT_SPEED).all(),
    }
    return (fault for fault, fine in passed.items() if not fine)


def _label_faults(stored: StoredEpisode, episode: Episode) -> Iterator[str]:
    expected = labels(episode)
    for key, feature in LABELS.items():
        found = to_numpy(stored.rows, key)
        exact = feature["dtype"] != "float32"
        same = found == expected[key] if exact else np.isclose(found, expected[key], LABEL_TOLERANCE, LABEL_TOLERANCE)
        if not same.all():
            yield f"{key} does not follow from the recorded motion and plan"
    for key in LANGUAGE:
        if (
            key in stored.rows.column_names
            and stored.rows[key].combine_chunks().cast(expected[key].type) != expected[key]
        ):
            yield f"{key} does not follow from the recorded plan"


def episode_faults(stored: StoredEpisode, episode: Episode, action: str | None) -> Iterator[str]:
    """`action` is the space that fills the column of that name; None if the dataset has no labels yet."""
    merged = json.loads(stored.facts["checksums"])
    recorded = {key: to_numpy(stored.rows, key) for key in merged if not key.startswith(layout.IMAGES)}
    yield from (f"{key} is not as recorded" for key, crc in column_checksums(recorded).items() if crc != merged[key])
    # The header gains fields as ToyBlocks does, so an older dataset's differs from today's, and may lack facts.
    for key, value in facts_of(episode).items():
        if key != "record" and stored.facts.get(key, value) != value:
            yield f"{key} in {layout.FACTS} disagrees with the episode's record"
    source = f"command.{action or 'joint_position'}"
    if not np.array_equal(to_numpy(stored.rows, "action"), to_numpy(stored.rows, source)):
        yield f"action is not {source}"
    yield from _motion_faults(episode)
    if sum(tried.length for tried in episode.rollout.attempts) != len(episode):
        yield "the plan's steps do not cover the rows"
    elif action:
        yield from _label_faults(stored, episode)
