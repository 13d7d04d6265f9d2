"""`toyblocks export lerobot`: a copy of a dataset with only what a trainer wants, in its keys, units and format."""

import re
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from toyblocks.dataset import layout
from toyblocks.dataset.export import groot
from toyblocks.dataset.export.destination import exporting
from toyblocks.dataset.export.footage import Codec, Encoding, Footage
from toyblocks.dataset.export.formats import WRITERS, ExportedEpisode
from toyblocks.dataset.export.layouts import LAYOUTS, FormatName, Layout, LayoutName
from toyblocks.dataset.export.matching import Counterpart
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.dataset.statistics import stats_in
from toyblocks.dataset.videos import video_key
from toyblocks.dataset.writing.card import card_header, markdown_text
from toyblocks.dataset.writing.folders import refuse_nested
from toyblocks.dataset.writing.joining import Timing
from toyblocks.dataset.writing.writer import Description
from toyblocks.errors import InputError, suggest

_CAMERA_NAME = re.compile(r"\w[\w.-]{0,99}")


@dataclass(frozen=True)
class ExportOptions:
    layout: LayoutName = "minimal"
    format: FormatName = "v3.0"
    cameras: Sequence[str] = ()  # each OURS or OURS=NAME; by default all that were filmed
    codec: Codec | None = None  # by default the dataset's
    like: Path | None = None  # a LeRobot dataset that the export is to be merged with


@dataclass(frozen=True)
class Exported:
    episodes: int
    videos: dict[str, str]  # for each exported key, the key in our dataset
    encoded_again: bool
    caveat: str  # for the user, or ""


@dataclass(frozen=True)
class _Plan:
    """What will be written."""

    layout: Layout
    description: Description
    timings: dict[str, Timing]  # of the videos that have to fit a recording's


def _camera_names(dataset: Dataset, options: ExportOptions, recording: Counterpart | None) -> dict[str, str]:
    """For each of our cameras that is wanted, its name in the export."""
    if not options.cameras:
        in_recording = [camera for camera in dataset.cameras if recording and video_key(camera) in recording.videos]
        return {camera: camera for camera in in_recording or dataset.cameras}
    names: dict[str, str] = {}
    for choice in options.cameras:
        ours, _, name = choice.partition("=")
        name = name or ours
        if ours not in dataset.cameras:
            hint = suggest(ours, dataset.cameras) if dataset.cameras else "It has no video."
            raise InputError(f"--camera {choice}: no camera '{ours}' was filmed. {hint}")
        if not _CAMERA_NAME.fullmatch(name):
            raise InputError(f"--camera {choice}: a name has only letters, digits, '_', '-' and '.'.")
        if ours in names or name in names.values():
            raise InputError(f"--camera {choice}: that camera or that name is given twice.")
        names[ours] = name
    return names


def _describe(dataset: Dataset, chosen: Layout, codec: Codec | None) -> Description:
    features = dict(chosen.features)
    for key, ours in chosen.videos.items():
        encoding = Encoding.of(dataset.features[ours])
        encoding = replace(encoding, codec=codec or encoding.codec)
        features[key] = encoding.applied_to(dataset.features[ours])
    return Description(chosen.robot_type, dataset.fps, features)


def _plan(dataset: Dataset, options: ExportOptions) -> _Plan:
    """Raises InputError if the dataset does not fit the options."""
    if options.like and options.codec:
        raise InputError("--like takes the codec from the recording, so leave --codec out.")
    recording = Counterpart(options.like) if options.like else None
    cameras = _camera_names(dataset, options, recording)
    chosen = LAYOUTS[options.layout](dataset, cameras, options.format)
    description = _describe(dataset, chosen, options.codec)
    if recording is None:
        return _Plan(chosen, description, {})
    description = recording.matched(description)
    recording.refuse_other_units(chosen.convert(dataset.stored_at(0).rows))
    return _Plan(chosen, description, recording.timings())


def _write_episodes(dataset: Dataset, root: Path, plan: _Plan, version: FormatName) -> None:
    chosen = plan.layout
    encodings = {key: Encoding.of(plan.description.features[key]) for key in chosen.videos}
    writer = WRITERS[version](root, plan.description, plan.timings)
    with closing(writer), closing(Footage(dataset)) as footage:
        for stored in dataset.stored():
            with layout.blaming(dataset.root):
                columns = chosen.convert(stored.rows)
                video_stats = {key: stats_in(stored.entry, ours) for key, ours in chosen.videos.items()}
            with ExitStack() as clips:
                videos = {
                    key: clips.enter_context(footage.frames(stored, ours, encodings[key]))
                    for key, ours in chosen.videos.items()
                }
                writer.add(ExportedEpisode(columns, stored.facts["task"], stored.facts["split"], videos, video_stats))
        with layout.blaming(dataset.root / layout.STATS):
            stats = layout.read_json(dataset.root / layout.STATS)
            video_stats = {key: stats[ours] for key, ours in chosen.videos.items()}
        writer.finish(video_stats)


def _write_record(dataset: Dataset, root: Path, chosen: Layout, options: ExportOptions) -> None:
    provenance = dataset.provenance
    record = {"layout": options.layout, "videos": dict(chosen.videos), "source": provenance}
    layout.write_json(root / layout.EXPORT_RECORD, record)
    with layout.blaming(dataset.root / layout.PROVENANCE):
        name = provenance.get("name", "ToyBlocks")
        licence = provenance["config"].get("dataset", {}).get("license", "")
    robot = dataset.robot
    card = (
        f"---\n{card_header(name, robot.name, licence)}---\n\n"
        f"# {markdown_text(name)}\n\n"
        f"Simulated demonstrations of the {markdown_text(robot.title)} arranging toy blocks, made by ToyBlocks and\n"
        f"exported in its `{options.layout}` layout, in LeRobot's format {options.format}.\n"
        f"`{layout.EXPORT_RECORD}` has the experiment and the versions that made them.\n\n"
        f"{robot.credit}\n"
    )
    (root / layout.CARD).write_text(card, encoding="utf-8")


def export_lerobot(path: Path, out: Path, options: ExportOptions) -> Exported:
    """Write the copy. It takes the place of an earlier one in one step, and the user's files in `out` are kept."""
    dataset = Dataset(path)
    refuse_nested(out, path)
    try:
        plan = _plan(dataset, options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    chosen = plan.layout
    with exporting(out, layout.EXPORT_RECORD) as root:
        _write_episodes(dataset, root, plan, options.format)
        if options.format == "v2.1":
            modality = groot.modality(chosen.state_parts, chosen.action_parts, chosen.videos)
            layout.write_json(root / groot.MODALITY, modality)
        _write_record(dataset, root, chosen, options)
    encoded_again = any(
        Encoding.of(plan.description.features[key]) != Encoding.of(dataset.features[ours])
        for key, ours in chosen.videos.items()
    )
    caveat = chosen.caveat(layout.read_json(out / layout.STATS))
    return Exported(len(dataset), dict(chosen.videos), encoded_again, caveat)
