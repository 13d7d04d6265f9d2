"""Writing episodes whose videos are already encoded, in version 3.0 or 2.1 of LeRobot's format."""

import json
import math
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toyblocks.dataset import layout
from toyblocks.dataset.columns import BOOKKEEPING, Columns, keys_of
from toyblocks.dataset.export import groot
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.statistics import MOMENTS, Stats, stats_fields
from toyblocks.dataset.videos import EncodedFrames
from toyblocks.dataset.writing.joining import Timing, VideoFile, VideoJoiner
from toyblocks.dataset.writing.writer import DatasetWriter, Description, Tally, open_parquet

V21_DATA = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
V21_VIDEO = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"


@dataclass(frozen=True, eq=False)
class ExportedEpisode:
    columns: Columns
    task: str
    split: str
    videos: Mapping[str, EncodedFrames]
    video_stats: Mapping[str, Stats]


class Version3Writer:
    """Many episodes to a file."""

    def __init__(self, root: Path, description: Description, timings: Mapping[str, Timing]) -> None:
        settings = DatasetSettings()
        self._tables = DatasetWriter(root, description, settings)
        self._joiners = {
            key: VideoJoiner(root, key, description.fps, settings.video_file_mb, timings.get(key))
            for key in keys_of(description.features, "video")
        }

    def add(self, episode: ExportedEpisode) -> None:
        video_fields: layout.Row = {}
        for key, joiner in self._joiners.items():
            video_fields |= joiner.add(episode.videos[key])
            video_fields |= stats_fields(key, episode.video_stats[key])
        self._tables.add(episode.columns, episode.task, episode.split, video_fields)

    def finish(self, video_stats: Mapping[str, Stats]) -> None:
        self._tables.finish(video_stats)

    def close(self) -> None:
        self._tables.close()
        for joiner in self._joiners.values():
            joiner.close()


def _append_lines(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(record, allow_nan=False) + "\n" for record in records)


class Version21Writer:
    """A data file and a video file for each episode, and tables as lines of JSON."""

    def __init__(self, root: Path, description: Description, timings: Mapping[str, Timing]) -> None:
        self._root = root
        self._fps = description.fps
        self._timings = timings
        self._tally = Tally(root, description)

    def add(self, episode: ExportedEpisode) -> None:
        index = self._tally.episodes
        place = {"episode_chunk": index // layout.FILES_PER_CHUNK, "episode_index": index}
        rows, column_stats = self._tally.add(episode.columns, episode.task, episode.split)
        with open_parquet(self._root / V21_DATA.format(**place), rows.schema, list(BOOKKEEPING)) as file:
            file.write_table(rows)
        for key, frames in episode.videos.items():
            path = self._root / V21_VIDEO.format(video_key=key, **place)
            with closing(VideoFile(path, frames.stream, self._fps, self._timings.get(key))) as video:
                video.append(frames)

        entry = {"episode_index": index, "tasks": [episode.task], "length": len(rows)}
        _append_lines(self._root / "meta/episodes.jsonl", [entry])
        every_stats = {**column_stats, **episode.video_stats}
        moments = {key: {name: stats[name] for name in (*MOMENTS, "count")} for key, stats in every_stats.items()}
        _append_lines(self._root / "meta/episodes_stats.jsonl", [{"episode_index": index, "stats": moments}])

    def finish(self, video_stats: Mapping[str, Stats]) -> None:
        tally = self._tally
        tasks = ({"task_index": index, "task": task} for task, index in tally.tasks.items())
        _append_lines(self._root / "meta/tasks.jsonl", tasks)
        # LeRobot pools the episodes' statistics instead, so this file is in the form that GR00T reads.
        layout.write_json(self._root / layout.STATS, groot.statistics(tally.total_stats(video_stats)))
        files = {
            "total_videos": tally.episodes * len(video_stats),
            "total_chunks": math.ceil(tally.episodes / layout.FILES_PER_CHUNK),
            "data_path": V21_DATA,
            "video_path": V21_VIDEO if video_stats else None,
        }
        layout.write_json(self._root / layout.INFO, tally.info("v2.1", files))

    def close(self) -> None:
        self._tally.close()


WRITERS: dict[str, type[Version3Writer | Version21Writer]] = {"v3.0": Version3Writer, "v2.1": Version21Writer}
