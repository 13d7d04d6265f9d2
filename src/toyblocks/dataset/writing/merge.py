"""The merge stage: shards of rollouts and renders become one LeRobot dataset, an episode at a time."""

import json
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path

from toyblocks.dataset import layout
from toyblocks.dataset.columns import action_feature, recorded_features
from toyblocks.dataset.episodes import FACTS_SCHEMA, column_checksums, facts_of, recorded_columns
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.videos import VideoJoiner, clip_feature, clips_of, pixel_stats
from toyblocks.dataset.writing.sources import ShardFiles, Sources
from toyblocks.dataset.writing.staging import staged_folder
from toyblocks.dataset.writing.writer import DatasetWriter, RowWriter, stats_fields
from toyblocks.errors import ToyBlocksError


def merge(
    shards: Sequence[ShardFiles],
    out: Path,
    settings: DatasetSettings,
    *,
    seed: int = 0,
    size: tuple[int, int] = (224, 224),
) -> None:
    """Write what was recorded, with `action` in joint space and no labels yet. Videos are not re-encoded.

    Problems keep the order in which `shards` first names them. `seed` chooses the validation rollouts, and
    `size` is the front camera's width and height where there is no video.
    """
    sources = Sources(shards, settings.validation, seed, size)
    episodes = iter(sources)
    first = next(episodes)
    videos = {key: clip_feature(clip) for key, clip in clips_of(first.shot).items()}
    features = action_feature("joint_position") | videos | recorded_features(sources.slots, first.shot.cameras)
    with staged_folder(out) as root, ExitStack() as files:
        writer = files.enter_context(DatasetWriter(root, features, settings))
        facts = files.enter_context(closing(RowWriter(root / layout.FACTS, FACTS_SCHEMA)))
        joiners = {key: files.enter_context(closing(VideoJoiner(root, key, settings.video_file_mb))) for key in videos}
        for index, episode in enumerate(chain([first], episodes)):
            clips = clips_of(episode.shot)
            if clips.keys() != videos.keys():
                raise ToyBlocksError(
                    f"{episode.rollout.name} was not filmed by the same cameras as {first.rollout.name}."
                )
            columns = recorded_columns(episode, sources.slots)
            checksums = column_checksums(columns)
            video_fields: layout.Row = {}
            for key, joiner in joiners.items():
                place, checksums[key] = joiner.add(clips[key], len(episode))
                video_fields |= place | stats_fields(key, pixel_stats(clips[key].histogram, len(episode)))
            writer.add(columns | {"action": episode.actions}, episode.task, episode.rollout.split, video_fields)
            facts.add({"episode_index": index, **facts_of(episode), "checksums": json.dumps(checksums)})
        writer.finish({key: joiner.stats() for key, joiner in joiners.items()})
        layout.write_json(root / layout.FORMAT, {"format_version": layout.FORMAT_VERSION})
