"""Samples for a high-level model: a picture and the task, answered by action text and points in Molmo 2's format."""

import html
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

from toyblocks.dataset.columns import to_numpy
from toyblocks.dataset.layout import IMAGES
from toyblocks.dataset.reading.reader import Dataset, StoredEpisode
from toyblocks.dataset.videos import read_frames
from toyblocks.errors import InputError
from toyblocks.learning.samples.demonstrations import open_labelled, picture_size, require_cameras
from toyblocks.skills.registry import skill_of
from toyblocks.storage.publishing import OwnFiles
from toyblocks.tasks.language.wording import look
from toyblocks.world.blocks import Block
from toyblocks.world.clock import Clock

FORMAT_VERSION = 1
SAMPLES = "samples.jsonl"
PICTURES = "images"
RECORD = "export.json"

WINDOW_SECONDS = 0.4  # from a decision on, in which the scene still looks as it did; all of a `done` segment
GRID = 1000  # Molmo 2 counts thousandths of the width and of the height
PNG_COMPRESSION = 3  # of 9: higher levels take several times as long, and save little
QUESTION = "What should the robot do next? Answer with the action and point to the block, and to where it should go."

type Sample = dict[str, Any]


@dataclass(frozen=True)
class Exported:
    samples: Counter[str]  # by split
    hidden: int  # decisions that gave no sample


def points_tag(pixel: Sequence[float], size: tuple[int, int], label: str) -> str:
    """One point of one picture. Molmo 2 sorts the points within a tag, so those with different roles get one each."""
    x, y = (round(GRID * value / length) for value, length in zip(pixel, size, strict=True))
    return f'<points coords="1 1 {x:03d} {y:03d}">{html.escape(label)}</points>'


def _evenly_spaced(frames: np.ndarray, count: int) -> list[int]:
    """At most `count` of the frames, from the first on."""
    places = np.linspace(0, len(frames) - 1, min(count, len(frames)))
    return frames[np.unique(places.round().astype(int))].tolist()


def _tries(stored: StoredEpisode) -> Iterator[range]:
    """The frames of each try."""
    numbers = np.column_stack([to_numpy(stored.rows, key) for key in ("plan.segment", "plan.attempt")])
    starts = np.flatnonzero(np.diff(numbers, axis=0, prepend=-1).any(axis=1)).tolist()
    return map(range, starts, [*starts[1:], len(stored.rows)])


def _point_labels(action: str, block: Block) -> list[str]:
    """What the action's points are: its block, and the block's destination if it is put down."""
    labels = [f"the {look(block)} block"]
    skill = skill_of(action)
    if skill and not skill.ends_holding:
        labels.append("where it should go")
    return labels


def _decisions(stored: StoredEpisode, size: tuple[int, int], window: int, count: int) -> Iterator[list[Sample]]:
    """For each try, up to `count` samples of its first `window` frames: those in which its points can be seen."""
    facts = stored.facts
    actions = to_numpy(stored.rows, "goal.action")
    slots = to_numpy(stored.rows, "plan.block")
    block_visible = to_numpy(stored.rows, "goal.visible")
    both_points = [to_numpy(stored.rows, key) for key in ("goal.position", "goal.position_target")]

    for frames in _tries(stored):
        action = str(actions[frames.start])
        slot = slots[frames.start]
        labels = _point_labels(action, Block(facts["blocks"][slot], facts["glyphs"][slot], facts["colours"][slot]))
        points = np.stack(both_points[: len(labels)], axis=1).astype(float)
        in_picture = ((points >= 0) & (points < size)).all(axis=(1, 2))
        candidates = np.array(frames[:window])
        usable = candidates[(block_visible & in_picture)[candidates]]

        samples = []
        for frame in _evenly_spaced(usable, count):
            tags = [points_tag(point, size, label) for point, label in zip(points[frame], labels, strict=True)]
            samples.append(
                {
                    "image": f"{PICTURES}/{facts['episode_index']:06d}/{frame:06d}.png",
                    "prompt": f"{facts['task'].rstrip('.')}. {QUESTION}",
                    "answer": " ".join([action, *tags]),
                    "task": facts["task"],
                    "action": action,
                    "points": points[frame].round(2).tolist(),
                    "split": facts["split"],
                    "episode_index": facts["episode_index"],
                    "frame_index": frame,
                }
            )
        yield samples


def _write_pictures(dataset: Dataset, stored: StoredEpisode, samples: Sequence[Sample], folder: Path) -> None:
    frames = range(samples[0]["frame_index"], samples[-1]["frame_index"] + 1)
    pictures = list(read_frames(dataset.root, stored.entry, IMAGES + dataset.points_camera, frames))
    for sample in samples:
        path = folder / sample["image"]
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pictures[frames.index(sample["frame_index"])]).save(path, compress_level=PNG_COMPRESSION)


def _write_export(dataset: Dataset, folder: Path, per_decision: int) -> Exported:
    size = picture_size(dataset)
    window = Clock(dataset.fps).frames(WINDOW_SECONDS)
    by_split = Counter[str]()
    hidden = 0
    with (folder / SAMPLES).open("w", encoding="utf-8") as lines:
        for stored in dataset.stored():
            for samples in _decisions(stored, size, window, per_decision):
                if not samples:
                    hidden += 1
                    continue
                _write_pictures(dataset, stored, samples, folder)
                lines.writelines(json.dumps(sample) + "\n" for sample in samples)
                by_split[stored.facts["split"]] += len(samples)

    record = {"format_version": FORMAT_VERSION, "size": size, "samples": by_split, "hidden": hidden}
    record["camera"] = dataset.points_camera
    (folder / RECORD).write_text(json.dumps(record, indent=1) + "\n")
    return Exported(by_split, hidden)


def export_pointing(root: Path, out: Path, per_decision: int = 3) -> Exported:
    """Write SAMPLES and their pictures into `out`. An earlier export there is replaced once this one is complete."""
    dataset = open_labelled(root)
    dataset.load_plugins()  # its labels may name a plug-in's skills
    require_cameras(dataset, [dataset.points_camera])
    for path in (out / SAMPLES, out / PICTURES):
        if os.path.lexists(path) and not (out / RECORD).is_file():
            raise InputError(f"{path} was not made by this command, which would replace it. Choose another --out.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=".partial-", dir=out)
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}.") from error

    with scratch:
        exported = _write_export(dataset, Path(scratch.name), per_decision)
        own_files = OwnFiles(out)
        own_files.remove(SAMPLES, PICTURES)
        own_files.place_all(Path(scratch.name))
    return exported
