"""`toyblocks export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def command(
    kind: Annotated[Literal["pointing"], typer.Argument(help="pointing: pictures, prompts and Molmo 2's points.")],
    dataset: Annotated[Path, typer.Argument(help="A dataset folder, such as results/quickstart/dataset.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For samples.jsonl and its images.")],
    per_decision: Annotated[int, typer.Option(min=1, max=10, help="Samples from the 0.4 s after each decision.")] = 3,
) -> None:
    """Write training samples for a high-level model."""
    from toyblocks.learning.samples.pointing import SAMPLES, export_pointing

    exported = export_pointing(dataset, out, per_decision)
    counts = " and ".join(f"{count} {split}" for split, count in exported.samples.items()) or "no"
    print(f"Wrote {counts} samples to {out / SAMPLES}. Decisions left out as hidden: {exported.hidden}.")
