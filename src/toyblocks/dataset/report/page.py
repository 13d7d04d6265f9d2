"""`report.html`: an experiment's summary and some of its frames, on one page that needs no other file."""

import base64
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np
from PIL import Image

from toyblocks.dataset import layout
from toyblocks.dataset.labels import point_labels
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.dataset.report.overlay import overlaid
from toyblocks.dataset.videos import read_frames
from toyblocks.storage.files import atomic_file

SAMPLE_EPISODES, SAMPLE_FRAMES = 6, 5
LENGTH_BARS = 24  # at most


@dataclass(frozen=True)
class _Sample:
    index: int
    task: str
    pictures: list[tuple[str, str]]  # a caption and a base64 JPEG


def _spread(count: int, wanted: int) -> list[int]:
    return np.unique(np.linspace(0, count - 1, wanted).round().astype(int)).tolist()


def _encoded(picture: Image.Image) -> str:
    buffer = io.BytesIO()
    picture.thumbnail((640, 640))
    picture.save(buffer, "JPEG", quality=85)
    return base64.b64encode(buffer.getvalue()).decode()


def _samples(dataset: Dataset) -> Iterator[_Sample]:
    front = f"{layout.IMAGES}front"
    key = front if front in dataset.videos else dataset.videos[0]
    for index in _spread(len(dataset), SAMPLE_EPISODES):
        stored = dataset.stored_at(index)
        episode, pictures = dataset.restore(stored), []
        rollout, points = episode.rollout, point_labels(episode.rollout, episode.shot)
        for row in _spread(len(episode), SAMPLE_FRAMES):
            (frame,) = read_frames(dataset.root, stored.entry, key, range(row, row + 1))
            tried = rollout.attempts[rollout.attempt_index[row]]
            marks = [points[name][row] if key == front else None for name in ("goal.position", "goal.position_target")]
            picture = overlaid(frame, tried.action, marks[0], marks[1], episode.shot.visible[row])
            pictures.append((f"frame {row}: {tried.step(episode.scene.names)}", _encoded(picture)))
        yield _Sample(index, episode.task, pictures)


def _length_bars(episode_seconds: Mapping[str, int]) -> dict[str, int]:
    """Episodes by length, in equal spans of whole seconds with none left out between the ends."""
    if not episode_seconds:
        return {}
    seconds = np.array(list(map(int, episode_seconds)))
    first, width = seconds.min(), np.ptp(seconds) // LENGTH_BARS + 1
    counts = np.bincount((seconds - first) // width, list(episode_seconds.values()))
    return {str(first + bar * width): int(count) for bar, count in enumerate(counts)}


def write_report(summary: Path, dataset: Path | None, out: Path, title: str) -> None:
    """Write the page. Without a `dataset`, or without video, it has no sample frames."""
    figures = layout.read_json(summary)
    opened = None if dataset is None else Dataset(dataset)
    templates = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    page = templates.from_string(Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")).render(
        title=title,
        summary=figures,
        info=None if opened is None else opened.info,
        lengths=_length_bars(figures["episode_seconds"]),
        samples=list(_samples(opened)) if opened is not None and opened.videos else [],
    )
    with atomic_file(out) as partial:
        partial.write_text(page, encoding="utf-8")
