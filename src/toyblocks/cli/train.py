"""`toyblocks train`."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def command(
    dataset: Annotated[Path, typer.Argument(help="A dataset folder, such as results/quickstart/dataset.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the checkpoint. An unfinished run there is resumed.")],
    level: Annotated[
        Literal["low", "high"], typer.Option(help="low moves the arm. high chooses the next skill and its points.")
    ] = "low",
    input: Annotated[Literal["poses", "images"] | None, typer.Option(help="What it sees. Default: poses.")] = None,
    demonstrations: Annotated[int | None, typer.Option(help="How many of the training split's. Default: all.")] = None,
    recovery: Annotated[bool, typer.Option(help="Learn from the tries that make good a failed one.")] = True,
    steps: Annotated[int | None, typer.Option(help="Gradient steps. Default: 10000.")] = None,
    minutes: Annotated[float | None, typer.Option(help="A budget of CPU time, in place of --steps.")] = None,
    batch_size: Annotated[
        int | None, typer.Option(help="Samples in a step. Default: 256; 128 of images; high: 32.")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(help="At its peak. Default: 0.004.")] = None,
    width: Annotated[int | None, typer.Option(help="Of the network's layers. Default: 128; high: 96.")] = None,
    depth: Annotated[int | None, typer.Option(help="How many layers it has. Default: 4; high: 2.")] = None,
    seed: Annotated[int | None, typer.Option(help="Decides weights, sample order and noise. Default: 0.")] = None,
    device: Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where the network runs.")] = "auto",
    threads: Annotated[int, typer.Option(min=1, max=1024, help="CPU threads of the network.")] = 1,
    workers: Annotated[int, typer.Option(min=0, max=1024, help="Processes that make batches and decode video.")] = 0,
) -> None:
    """Train a level of the reference policy, for `toyblocks eval --policy LOW --high HIGH`."""
    given = {name: value for name, value in locals().items() if value is not None}
    from pydantic import ValidationError

    from toyblocks.errors import InputError
    from toyblocks.learning.requirements import require_torch
    from toyblocks.learning.settings import TrainSettings

    if steps is not None and minutes is not None:
        raise InputError("--minutes takes the place of --steps. Give one of them.")
    if level == "high" and input == "poses":
        raise InputError("--level high learns from pictures, so it takes no --input poses.")
    try:
        settings = TrainSettings(**{name: given[name] for name in given.keys() & TrainSettings.model_fields})
    except ValidationError as error:
        fault = error.errors()[0]
        flag = "--" + str(fault["loc"][0]).replace("_", "-")
        raise InputError(f"{flag} {fault['input']}: {fault['msg']}.") from error
    require_torch("Training")
    import torch

    from toyblocks.learning.training.progress import progress_display, summary
    from toyblocks.learning.training.trainer import train

    torch.set_num_threads(threads)
    with progress_display(settings) as report:
        result = train(dataset, out, settings, level=level, device=device, workers=workers, report=report)
    print(f"{summary(result)}: {out}")
