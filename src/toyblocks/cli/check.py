"""`toyblocks check`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    dataset: Annotated[Path, typer.Argument(help="A dataset folder, such as results/quickstart/dataset.")],
    replay: Annotated[bool, typer.Option("--replay", help="Also simulate every episode again and compare.")] = False,
) -> None:
    """Verify a dataset's structure, videos, statistics, labels and provenance. Exits with 1 if anything is wrong."""
    from toyblocks.dataset.checks.check import check
    from toyblocks.dataset.reading.reader import Dataset

    if faults := check(dataset, replay=replay):
        print(*faults, sep="\n")
        print(f"{len(faults)} {'faults' if len(faults) > 1 else 'fault'} in {dataset}")
        raise typer.Exit(1)
    opened = Dataset(dataset)
    info = opened.info
    print(f"No faults in {dataset}: {info['total_episodes']} episodes, {info['total_frames']} frames.")
    if replay and not opened.backends.replays_exactly:
        print("They were simulated on a GPU, so each skill was replayed in MuJoCo to a tolerance, not bit for bit.")
