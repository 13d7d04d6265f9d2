"""The merge stage: shards of rollouts and renders become one LeRobot dataset, an episode at a time."""

import json
from collections.abc import Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from toyblocks.dataset import layout
from toyblocks.dataset.columns import action_feature, recorded_features
from toyblocks.dataset.episodes import (
    FACTS_SCHEMA,
    Episode,
    column_checksums,
    fact_checksums,
    facts_of,
    recorded_columns,
)
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.videos import clip_feature, clips_of
from toyblocks.dataset.writing.folders import make_empty_folder
from toyblocks.dataset.writing.joining import ClipJoiner
from toyblocks.dataset.writing.sources import ShardFiles, Sources
from toyblocks.dataset.writing.wording import Wording
from toyblocks.dataset.writing.writer import DatasetWriter, Description, RowWriter
from toyblocks.errors import ToyBlocksError
from toyblocks.tasks.problem import Problem


def _describe(first: Episode, slots: int) -> Description:
    robot = first.scene.robot
    fps = first.scene.fps
    videos = {key: clip_feature(clip, fps) for key, clip in clips_of(first.shot).items()}
    features = action_feature(robot, "joint_position") | videos | recorded_features(robot, slots, first.shot.cameras)
    return Description(robot.name, fps, features)


def _refuse_unlike(episode: Episode, first: Episode) -> None:
    """One dataset has one set of columns and one rate."""
    name = episode.rollout.name
    first_name = first.rollout.name
    same_videos = clips_of(episode.shot).keys() == clips_of(first.shot).keys()
    if not same_videos or episode.shot.points_camera != first.shot.points_camera:
        raise ToyBlocksError(f"{name} was not filmed by the same cameras as {first_name}.")
    if episode.scene.robot.name != first.scene.robot.name or episode.scene.fps != first.scene.fps:
        raise ToyBlocksError(f"{name} does not have the robot and the rate of {first_name}.")


def merge(
    shards: Sequence[ShardFiles],
    out: Path,
    settings: DatasetSettings,
    *,
    seed: int = 0,
    size: tuple[int, int] = (224, 224),
    problems: Sequence[Problem] = (),
) -> None:
    """Write what was recorded into the empty folder `out`, with `action` in joint space and no labels yet.

    Videos are not re-encoded. Problems keep the order in which `shards` first names them. `seed` chooses the
    validation rollouts and the paraphrases, and `size` is the front camera's width and height where there is no
    video. `problems` give the user's own wordings.
    """
    sources = Sources(shards, Wording(problems, settings.paraphrases, seed), size)
    sources.hold_out(settings.validation, seed, problems)
    episodes = iter(sources)
    first = next(episodes)
    description = _describe(first, sources.slots)
    make_empty_folder(out)
    with (
        closing(DatasetWriter(out, description, settings)) as writer,
        closing(RowWriter(out / layout.FACTS, FACTS_SCHEMA)) as facts_writer,
        closing(ClipJoiner(out, list(clips_of(first.shot)), description.fps, settings.video_file_mb)) as videos,
    ):
        for index, episode in enumerate(chain([first], episodes)):
            _refuse_unlike(episode, first)
            joined = videos.add(clips_of(episode.shot), len(episode))
            columns = recorded_columns(episode, sources.slots)
            writer.add(columns | {"action": episode.actions}, episode.task, episode.rollout.split, joined.entry_fields)
            facts = facts_of(episode)
            checksums = column_checksums(columns) | joined.checksums | fact_checksums(facts)
            facts_writer.add({"episode_index": index, **facts, "checksums": json.dumps(checksums)})
        writer.finish(videos.stats())
    header = {"format_version": layout.FORMAT_VERSION, "points_camera": first.shot.points_camera}
    layout.write_json(out / layout.FORMAT, header)
