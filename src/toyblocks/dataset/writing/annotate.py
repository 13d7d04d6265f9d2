"""The annotation stage: a merged dataset gains its labels, its provenance and its card."""

import json
import shutil
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from toyblocks.dataset import layout
from toyblocks.dataset.columns import BOOKKEEPING, LANGUAGE, action_feature, label_features
from toyblocks.dataset.labels import labels, language_labels
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.writing.card import write_card
from toyblocks.dataset.writing.folders import link_tree, make_empty_folder
from toyblocks.dataset.writing.provenance import Provenance, UsedNames, write_provenance
from toyblocks.dataset.writing.writer import DatasetWriter, Description


def _most_subtasks(source: Dataset) -> int:
    """In one episode, counted as `labels.subtasks` does but without reading any frames."""
    most = 0
    for facts in source.facts(["record"]):
        tries = [tried for tried in json.loads(facts["record"])["attempts"] if tried["length"]]
        steps = groupby(tries, key=itemgetter("segment", "skill", "blocks", "option"))
        most = max(most, len(list(steps)))
    return most


def _write_tables(source: Dataset, out: Path, settings: DatasetSettings, used: UsedNames) -> None:
    recorded = {key: feature for key, feature in source.features.items() if key not in ("action", *BOOKKEEPING)}
    features = action_feature(source.robot, settings.action) | recorded | label_features(source.robot)
    if settings.language:
        features |= LANGUAGE
    description = Description(source.robot.name, source.fps, features)
    subtask_count = _most_subtasks(source)
    with closing(DatasetWriter(out, description, settings)) as writer:
        for stored in source.stored():
            episode = source.restore(stored)
            used.add(episode)
            columns = {key: stored.rows[key] for key in recorded if key not in source.videos}
            columns |= labels(episode)
            if settings.language:
                columns |= language_labels(episode.rollout, subtask_count)
            columns["action"] = columns[f"command.{settings.action}"]
            video_fields = {key: value for key, value in stored.entry.items() if key.startswith(("videos/", "stats/"))}
            writer.add(columns, episode.task, episode.rollout.split, video_fields)
        merged_stats = layout.read_json(source.root / layout.STATS)
        writer.finish({key: merged_stats[key] for key in source.videos})


def annotate(merged: Path, out: Path, settings: DatasetSettings, provenance: Provenance) -> None:
    """Write the finished dataset into the empty folder `out`, from `merged` alone. The two share their video files."""
    source = Dataset(merged)
    make_empty_folder(out)
    used = UsedNames()
    _write_tables(source, out, settings, used)
    if source.videos:
        link_tree(merged / "videos", out / "videos")
    write_provenance(out, provenance, used)
    shutil.copyfile(merged / layout.FACTS, out / layout.FACTS)
    checksums = {name: layout.file_checksum(out / name) for name in (layout.PROVENANCE, layout.PROBLEMS)}
    layout.write_json(out / layout.FORMAT, {**source.format, "action": settings.action, "checksums": checksums})
    write_card(Dataset(out), provenance.name, settings)
