"""`toyblocks export`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from toyblocks.errors import InputError

DEFAULT_PER_DECISION = 3


def _pointing(dataset: Path, out: Path, per_decision: int) -> None:
    from toyblocks.learning.samples.pointing import SAMPLES, export_pointing

    exported = export_pointing(dataset, out, per_decision)
    counts = " and ".join(f"{count} {split}" for split, count in exported.samples.items()) or "no"
    print(f"Wrote {counts} samples to {out / SAMPLES}. Decisions left out as hidden: {exported.hidden}.")


def _lerobot(dataset: Path, out: Path, given: dict[str, Any]) -> None:
    from toyblocks.dataset.export.lerobot import ExportOptions, export_lerobot

    options = ExportOptions(**given)
    exported = export_lerobot(dataset, out, options)
    print(f"Wrote {exported.episodes} episodes to {out}, in the {options.layout} layout and format {options.format}.")
    for key, ours in exported.videos.items():
        if key != ours:
            print(f"  {key} is {ours}")
    if exported.videos:
        print("The videos were encoded again." if exported.encoded_again else "The videos were copied as they are.")
    if exported.caveat:
        print(exported.caveat)


def _evaluation(folder: Path, out: Path, given: dict[str, Any]) -> None:
    from toyblocks.evaluation.results.export import export_evaluation

    if given:
        raise InputError(f"{folder} is an evaluation, whose episodes are exported as they are: give only --out.")
    print(f"Wrote {export_evaluation(folder, out)} episodes to {out}, with success as a label.")


def command(
    kind: Annotated[
        Literal["lerobot", "pointing"],
        typer.Argument(help="lerobot: a copy for a trainer. pointing: pictures, prompts and Molmo 2's points."),
    ],
    dataset: Annotated[Path, typer.Argument(help="A dataset, such as results/quickstart/dataset; or an evaluation.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the copy, or for samples.jsonl and its images.")],
    layout: Annotated[
        Literal["minimal", "droid", "so101"] | None,
        typer.Option(help="lerobot: the keys and units. Default: minimal, which is state, action, videos and task."),
    ] = None,
    version: Annotated[
        Literal["v3.0", "v2.1"] | None,
        typer.Option("--format", help="lerobot: v2.1 is for openpi and GR00T. Default: v3.0."),
    ] = None,
    like: Annotated[
        Path | None,
        typer.Option(metavar="DATASET", help="lerobot: take the names, codec and size of a recording, to merge them."),
    ] = None,
    cameras: Annotated[
        list[str] | None,
        typer.Option("--camera", metavar="OURS[=NAME]", help="lerobot: a camera to keep or rename. Can be repeated."),
    ] = None,
    codec: Annotated[
        Literal["h264", "av1"] | None, typer.Option(help="lerobot: encode the videos again if they are in another.")
    ] = None,
    per_decision: Annotated[
        int | None,
        typer.Option(min=1, max=10, help="pointing: samples from the 0.4 s after each decision. Default: 3."),
    ] = None,
) -> None:
    """Write a copy of a dataset for another trainer, or training samples for a high-level model."""
    from toyblocks.evaluation.layout import is_evaluation

    options = {"layout": layout, "format": version, "like": like, "cameras": cameras, "codec": codec}
    given = {name: value for name, value in options.items() if value}
    if kind == "pointing":
        if given:
            raise InputError("--layout, --format, --like, --camera and --codec are for `export lerobot`.")
        _pointing(dataset, out, per_decision or DEFAULT_PER_DECISION)
    else:
        if per_decision:
            raise InputError("--per-decision is for `export pointing`.")
        export = _evaluation if is_evaluation(dataset) else _lerobot
        export(dataset, out, given)
