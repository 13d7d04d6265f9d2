"""Whether an episode is as it was recorded, and its labels are those of its motion."""

import json
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from toyblocks.dataset import layout
from toyblocks.dataset.columns import LANGUAGE, label_features, recorded_features, to_numpy
from toyblocks.dataset.episodes import Episode, column_checksums, fact_checksums, facts_of
from toyblocks.dataset.labels import labels, language_labels
from toyblocks.dataset.reading.reader import Dataset, StoredEpisode

LABEL_TOLERANCE = 1e-5  # absolute and relative: float32 roundings differ between machines


def _checksum_faults(dataset: Dataset, stored: StoredEpisode, episode: Episode) -> Iterator[str]:
    merged = json.loads(stored.facts["checksums"])
    recorded = recorded_features(dataset.robot, 1, episode.shot.cameras)
    columns = {key: to_numpy(stored.rows, key) for key in recorded if key in dataset.features}
    for key, checksum in column_checksums(columns).items():
        if checksum != merged.get(key):
            yield f"{key} is not as recorded"
    if dataset.format["format_version"] == 1:  # its facts have no checksums
        return
    for key, checksum in fact_checksums(stored.facts).items():
        if checksum != merged.get(key):
            yield f"{key} in {layout.FACTS} is not as recorded"


def record_faults(dataset: Dataset, stored: StoredEpisode, episode: Episode) -> Iterator[str]:
    """Whether the stored episode is unchanged, and agrees with itself and with what the dataset declares."""
    yield from _checksum_faults(dataset, stored, episode)
    for key, value in facts_of(episode).items():
        # These two gain fields as ToyBlocks does, and an older dataset lacks the later facts.
        if key not in ("record", "scene") and stored.facts.get(key, value) != value:
            yield f"{key} in {layout.FACTS} disagrees with the episode's record"
    if episode.scene.fps != dataset.fps:
        yield f"it was recorded at {episode.scene.fps} fps, which is not the fps in {layout.INFO}"
    if episode.scene.robot.name != dataset.info["robot_type"]:
        yield f"its robot is {episode.scene.robot.name}, which is not the robot_type in {layout.INFO}"
    command = f"command.{dataset.format.get('action', 'joint_position')}"
    if not np.array_equal(to_numpy(stored.rows, "action"), to_numpy(stored.rows, command)):
        yield f"action is not {command}"


def _spoken(row: pa.ListScalar) -> list[tuple]:
    """What one frame of a language column says, without the fields that format 1 left null."""
    return [(item["role"], item["content"], item["style"], item.get("timestamp")) for item in row.as_py()]


def _language_faults(stored: StoredEpisode, episode: Episode) -> Iterator[str]:
    listed = len(stored.rows["language_persistent"][0])
    expected = language_labels(episode.rollout, listed)
    for key in LANGUAGE:
        column = stored.rows[key].combine_chunks()
        is_constant = column[1:] == column[:-1]
        if not is_constant or _spoken(column[0]) != _spoken(expected[key][0]):
            yield f"{key} does not follow from the recorded plan"


def label_faults(dataset: Dataset, stored: StoredEpisode, episode: Episode) -> Iterator[str]:
    """Every label is worked out again."""
    if sum(tried.length for tried in episode.rollout.attempts) != len(episode):
        yield "the plan's steps do not cover the rows"
        return
    if not dataset.is_annotated:
        return
    expected = labels(episode)
    for key, feature in label_features(dataset.robot).items():
        if key not in dataset.features:  # format 1 has fewer; a missing one is a fault of the structure
            continue
        found = to_numpy(stored.rows, key)
        if feature["dtype"] == "float32":
            same = np.isclose(found, expected[key], rtol=LABEL_TOLERANCE, atol=LABEL_TOLERANCE)
        else:
            same = found == expected[key]
        if not same.all():
            yield f"{key} does not follow from the recorded motion and plan"
    if LANGUAGE.keys() & dataset.features.keys():
        yield from _language_faults(stored, episode)
