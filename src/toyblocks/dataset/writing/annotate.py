"""The annotation stage: a merged dataset gains its labels, its provenance and its card."""

import shutil
from pathlib import Path

from toyblocks.dataset import layout
from toyblocks.dataset.columns import BOOKKEEPING, LABELS, LANGUAGE, action_feature
from toyblocks.dataset.labels import labels
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.writing.provenance import Provenance, write_provenance
from toyblocks.dataset.writing.staging import link_tree, staged_folder
from toyblocks.dataset.writing.writer import DatasetWriter


def annotate(merged: Path, out: Path, settings: DatasetSettings, provenance: Provenance) -> None:
    """Write the finished dataset from `merged` alone, an episode at a time. The two share their video files."""
    source = Dataset(merged)
    kept = {key: feature for key, feature in source.features.items() if key != "action" and key not in BOOKKEEPING}
    features = action_feature(settings.action) | kept | LABELS | (LANGUAGE if settings.language else {})
    with staged_folder(out) as root, DatasetWriter(root, features, settings) as writer:
        for stored in source.stored():
            columns = {key: stored.rows[key] for key in kept if key not in source.videos}
            columns |= labels(source.restore(stored))
            columns["action"] = columns[f"command.{settings.action}"]
            video_fields = {key: value for key, value in stored.entry.items() if key.startswith(("videos/", "stats/"))}
            writer.add(columns, stored.facts["task"], stored.facts["split"], video_fields)
        stats = layout.read_json(merged / layout.STATS)
        writer.finish({key: values for key, values in stats.items() if key != "action"})
        if source.videos:
            link_tree(merged / "videos", root / "videos")
        (root / layout.OURS).mkdir()
        shutil.copyfile(merged / layout.FACTS, root / layout.FACTS)
        layout.write_json(root / layout.FORMAT, {"format_version": layout.FORMAT_VERSION, "action": settings.action})
        write_provenance(root, provenance, settings)
