"""Samples for a high-level model: a picture and the task, answered by action text and points in Molmo 2's format."""

import html
import json
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from toyblocks.dataset.columns import to_numpy
from toyblocks.dataset.layout import IMAGES
from toyblocks.dataset.reading.reader import Dataset, StoredEpisode
from toyblocks.dataset.videos import read_frames
from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.learning.samples.demonstrations import front_size, open_labelled, require_cameras
from toyblocks.render.look.schema import FRONT
from toyblocks.storage.files import atomic_file
from toyblocks.tasks.language.wording import look
from toyblocks.world.blocks import Block

FORMAT_VERSION = 1
SAMPLES, PICTURES, RECORD = "samples.jsonl", "images", "export.json"
WINDOW = 10  # frames from a decision on, in which the scene still looks as it did; all of a `done` segment
GRID = 1000  # Molmo 2 counts thousandths of the width and of the height
STAYING = ("pick", "done")  # these have no destination to point at
QUESTION = "What should the robot do next? Answer with the action and point to the block, and to where it should go."


@dataclass(frozen=True)
class Exported:
    samples: Counter[str]  # by split
    hidden: int  # decisions that gave no sample


def points_tag(pixel: Sequence[float], size: tuple[int, int], label: str) -> str:
    """One point of one picture. Molmo 2 sorts the points within a tag, so those with different roles get one each."""
    x, y = (round(GRID * value / length) for value, length in zip(pixel, size, strict=True))
    return f'<points coords="1 1 {x:03d} {y:03d}">{html.escape(label)}</points>'


def _spread(frames: np.ndarray, count: int) -> list[int]:
    """At most `count` of the frames, evenly spaced from the first on."""
    return frames[np.unique(np.linspace(0, len(frames) - 1, min(count, len(frames))).round().astype(int))].tolist()


def _decisions(stored: StoredEpisode, size: tuple[int, int], count: int) -> Iterator[list[dict[str, Any]]]:
    """For each try, its samples: none if its points are hidden or outside the picture all through the window."""
    facts, rows = stored.facts, stored.rows
    actions, visible, slots = (to_numpy(rows, key) for key in ("goal.action", "goal.visible", "plan.block"))
    points = np.stack([to_numpy(rows, key) for key in ("goal.position", "goal.position_target")], axis=1).astype(float)
    tries = np.column_stack([to_numpy(rows, key) for key in ("plan.segment", "plan.attempt")])
    starts = np.flatnonzero(np.diff(tries, axis=0, prepend=-1).any(axis=1))
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
        action, slot, window = str(actions[start]), slots[start], np.arange(start, min(start + WINDOW, end))
        block = Block(facts["blocks"][slot], facts["glyphs"][slot], facts["colours"][slot])
        labels = [f"the {look(block)} block", *["where it should go"] * (action not in STAYING)]
        shown = points[:, : len(labels)]
        usable = visible & ((shown >= 0) & (shown < size)).all(axis=(1, 2))
        yield [
            {
                "image": f"{PICTURES}/{facts['episode_index']:06d}/{frame:06d}.png",
                "prompt": f"{facts['task'].rstrip('.')}. {QUESTION}",
                "answer": " ".join([action, *map(points_tag, shown[frame], [size] * len(labels), labels)]),
                "action": action,
                "points": shown[frame].round(2).tolist(),
                "split": facts["split"],
                "episode_index": facts["episode_index"],
                "frame_index": frame,
            }
            for frame in _spread(window[usable[window]], count)
        ]


def _write(dataset: Dataset, folder: Path, count: int) -> Exported:
    size, splits, hidden = front_size(dataset), Counter[str](), 0
    with (folder / SAMPLES).open("w", encoding="utf-8") as lines:
        for stored in dataset.stored():
            for samples in _decisions(stored, size, count):
                if not samples:
                    hidden += 1
                    continue
                frames = range(samples[0]["frame_index"], samples[-1]["frame_index"] + 1)
                pictures = list(read_frames(dataset.root, stored.entry, IMAGES + FRONT, frames))
                for sample in samples:
                    (path := folder / sample["image"]).parent.mkdir(parents=True, exist_ok=True)
                    Image.fromarray(pictures[sample["frame_index"] - frames.start]).save(path, compress_level=3)
                    lines.write(json.dumps(sample) + "\n")
                    splits[sample["split"]] += 1
    return Exported(splits, hidden)


def export_pointing(root: Path, out: Path, per_decision: int = 3) -> Exported:
    """Write SAMPLES and their pictures into `out`. An earlier export there is replaced once this one is complete."""
    dataset, scratch = open_labelled(root), out / ".partial-export"
    require_cameras(dataset, [FRONT])
    for path in (out / SAMPLES, out / PICTURES):
        if path.exists() and not (out / RECORD).is_file():
            raise InputError(f"{path} was not made by this command, which would replace it. Choose another --out.")
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        (scratch / PICTURES).mkdir(parents=True)
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}.") from error
    try:
        exported = _write(dataset, scratch, per_decision)
        record = {"format_version": FORMAT_VERSION, "size": front_size(dataset), **vars(exported)}
        with atomic_file(out / RECORD) as partial:
            partial.write_text(json.dumps(record, indent=1) + "\n")
        _swap_in(scratch, out)
    except OSError as error:
        raise ToyBlocksError(f"{out} could not be written: {error}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return exported


def _swap_in(scratch: Path, out: Path) -> None:
    """Only files with our names are deleted, in case the user keeps some of their own among them."""
    (out / SAMPLES).unlink(missing_ok=True)
    for old in list((out / PICTURES).glob(f"{'[0-9]' * 6}*/{'[0-9]' * 6}.png")):
        old.unlink()
    for new in list((scratch / PICTURES).glob("*/*.png")):
        (path := out / new.relative_to(scratch)).parent.mkdir(parents=True, exist_ok=True)
        new.replace(path)
    (scratch / SAMPLES).replace(out / SAMPLES)
