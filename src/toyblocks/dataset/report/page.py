"""`report.html`: an experiment's summary and some of its frames, on one page that needs no other file."""

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np
from PIL import Image

from toyblocks.dataset import layout
from toyblocks.dataset.labels import point_labels
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.dataset.report.overlay import overlaid
from toyblocks.dataset.videos import read_frames, video_key
from toyblocks.storage.files import atomic_file

SAMPLE_EPISODES = 6
SAMPLE_FRAMES = 5  # of each
LARGEST_PICTURE = (640, 640)  # px
JPEG_QUALITY = 85
LENGTH_BARS = 10  # at most


@dataclass(frozen=True)
class _Picture:
    caption: str
    jpeg: str  # in base64


@dataclass(frozen=True)
class _Sample:
    index: int
    task: str
    pictures: list[_Picture]


def _spread(count: int, wanted: int) -> list[int]:
    """At most `wanted` of the numbers below `count`, evenly from the first to the last."""
    numbers = np.linspace(0, count - 1, wanted).round().astype(int)
    return np.unique(numbers).tolist()


def _jpeg(picture: Image.Image) -> str:
    buffer = io.BytesIO()
    picture.thumbnail(LARGEST_PICTURE)
    picture.save(buffer, "JPEG", quality=JPEG_QUALITY)
    return base64.b64encode(buffer.getvalue()).decode()


def _sample(dataset: Dataset, index: int) -> _Sample:
    stored = dataset.stored_at(index)
    episode = dataset.restore(stored)
    rollout = episode.rollout
    points = point_labels(rollout, episode.shot)
    key = video_key(dataset.points_camera)
    has_points = key in dataset.videos  # in format 1 they can be those of a camera that was not filmed
    if not has_points:
        key = dataset.videos[0]
    pictures = []
    for row in _spread(len(episode), SAMPLE_FRAMES):
        (frame,) = read_frames(dataset.root, stored.entry, key, range(row, row + 1))
        tried = rollout.attempts[rollout.attempt_index[row]]
        position = points["goal.position"][row] if has_points else None
        target = points["goal.position_target"][row] if has_points else None
        picture = overlaid(frame, tried.action, position, target, episode.shot.visible[row])
        pictures.append(_Picture(f"frame {row}: {tried.step(episode.scene.names)}", _jpeg(picture)))
    return _Sample(index, episode.task, pictures)


def _samples(dataset: Dataset | None) -> list[_Sample]:
    if dataset is None or not dataset.videos:
        return []
    return [_sample(dataset, index) for index in _spread(len(dataset), SAMPLE_EPISODES)]


def _length_bars(episode_seconds: Mapping[str, int]) -> dict[str, int]:
    """Episodes by length, in equal spans of whole seconds with none left out between the ends."""
    if not episode_seconds:
        return {}
    seconds = np.array([int(second) for second in episode_seconds])
    shortest = seconds.min()
    span = np.ptp(seconds) // LENGTH_BARS + 1
    counts = np.bincount((seconds - shortest) // span, weights=list(episode_seconds.values()))
    bars = {}
    for bar, count in enumerate(counts):
        start = shortest + bar * span
        bars[f"{start} to {start + span} s"] = int(count)
    return bars


def write_report(summary: Path, dataset: Path | None, out: Path, title: str) -> None:
    """Write the page. Without a `dataset`, or without video, it has no sample frames."""
    figures = layout.read_json(summary)
    opened = None if dataset is None else Dataset(dataset)
    templates = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    template = templates.from_string(Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8"))
    page = template.render(
        title=title,
        summary=figures,
        info=None if opened is None else opened.info,
        rollouts_in_dataset=None if opened is None else len({row["rollout"] for row in opened.facts(["rollout"])}),
        lengths=_length_bars(figures["episode_seconds"]),
        samples=_samples(opened),
    )
    with atomic_file(out) as partial:
        partial.write_text(page, encoding="utf-8")
