"""Writing episodes that need not be demonstrations, such as a policy's trials, as a LeRobot dataset."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np

from toyblocks.dataset.columns import Columns, Feature, scalars, state_feature, vector
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.videos import clip_feature, video_key
from toyblocks.dataset.writing.folders import make_empty_folder
from toyblocks.dataset.writing.joining import ClipJoiner
from toyblocks.dataset.writing.writer import DatasetWriter, Description
from toyblocks.errors import ToyBlocksError
from toyblocks.render.shots import Clip
from toyblocks.robots import Robot

_DTYPES = {"b": "bool", "i": "int64", "u": "int64", "f": "float32", "U": "string", "O": "string"}  # by NumPy's kind


@dataclass(frozen=True, eq=False)
class Recording:
    """One episode of T frames. Row t holds the state at t and the action that was sent in it."""

    state: np.ndarray  # (T, J + 1) joint angles in rad, then the opening in m
    action: np.ndarray  # (T, J + 1) their targets
    task: str
    success: bool
    clips: Mapping[str, Clip] = field(default_factory=dict)  # by camera, of T frames each
    extra: Mapping[str, np.ndarray] = field(default_factory=dict)  # more columns: (T,) of any type, or floats (T, n)


def _extra_feature(key: str, values: np.ndarray) -> dict[str, Feature]:
    if values.ndim == 1:
        return scalars(_DTYPES[values.dtype.kind], key)
    return {key: vector(*map(str, range(values.shape[1])))}


def _columns(recording: Recording) -> Columns:
    length = len(recording.action)
    is_last = np.arange(length) == length - 1
    succeeds = is_last & recording.success
    return {
        "action": recording.action,
        "observation.state": recording.state,
        "next.done": is_last,
        "next.success": succeeds,
        "next.reward": succeeds.astype(np.float32),
        "episode.success": np.full(length, recording.success),
        **recording.extra,
    }


def _describe(first: Recording, robot: Robot, fps: int) -> Description:
    features = {"action": state_feature(robot), "observation.state": state_feature(robot)}
    features |= {video_key(camera): clip_feature(clip, fps) for camera, clip in first.clips.items()}
    for key, values in _columns(first).items():
        if key not in features:
            features |= _extra_feature(key, np.asarray(values))
    return Description(robot.name, fps, features)


def write_recordings(out: Path, recordings: Iterable[Recording], *, robot: Robot, fps: int) -> None:
    """Write a v3 dataset into the empty folder `out`, with one recording in memory at a time.

    As in LeRobot's own evaluations, `next.done` marks an episode's last frame, and `next.success` and a `next.reward`
    of 1 mark it if the episode succeeded. `episode.success` says so in every frame.
    """
    remaining = iter(recordings)
    first = next(remaining, None)
    if first is None:
        raise ToyBlocksError("There is no episode to write.")
    settings = DatasetSettings()
    video_keys = [video_key(camera) for camera in first.clips]
    make_empty_folder(out)
    with (
        closing(DatasetWriter(out, _describe(first, robot, fps), settings)) as writer,
        closing(ClipJoiner(out, video_keys, fps, settings.video_file_mb)) as videos,
    ):
        for recording in chain([first], remaining):
            clips = {video_key(camera): clip for camera, clip in recording.clips.items()}
            joined = videos.add(clips, len(recording.action))
            writer.add(_columns(recording), recording.task, "train", joined.entry_fields)
        writer.finish(videos.stats())
