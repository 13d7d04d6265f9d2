"""`toyblocks train`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from toyblocks.learning.settings import TrainSettings

_DEFAULT = TrainSettings()
_HELP = {name: field.description for name, field in TrainSettings.model_fields.items()}


def command(
    dataset: Annotated[Path, typer.Argument(help="A dataset folder, such as results/quickstart/dataset.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the checkpoint. An unfinished run there is resumed.")],
    input: Annotated[Literal["poses", "images"], typer.Option(help=_HELP["input"])] = _DEFAULT.input,
    demonstrations: Annotated[int | None, typer.Option(help=_HELP["demonstrations"])] = None,
    recovery: Annotated[bool, typer.Option(help=_HELP["recovery"])] = _DEFAULT.recovery,
    steps: Annotated[int, typer.Option(help=_HELP["steps"])] = _DEFAULT.steps,
    batch_size: Annotated[int, typer.Option(help=_HELP["batch_size"])] = _DEFAULT.batch_size,
    learning_rate: Annotated[float, typer.Option(help=_HELP["learning_rate"])] = _DEFAULT.learning_rate,
    width: Annotated[int, typer.Option(help=_HELP["width"])] = _DEFAULT.width,
    depth: Annotated[int, typer.Option(help=_HELP["depth"])] = _DEFAULT.depth,
    seed: Annotated[int, typer.Option(help=_HELP["seed"])] = _DEFAULT.seed,
    device: Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where the network runs.")] = "auto",
    threads: Annotated[int, typer.Option(min=1, max=1024, help="CPU threads of the network.")] = 1,
    workers: Annotated[int, typer.Option(min=0, max=1024, help="Processes that make batches and decode video.")] = 0,
) -> None:
    """Train the reference policy, for `toyblocks eval --policy DIR --oracle high`."""
    chosen = {name: value for name, value in locals().items() if name in _HELP}
    from pydantic import ValidationError

    from toyblocks.errors import InputError
    from toyblocks.learning.requirements import require_torch

    try:
        settings = TrainSettings(**chosen)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"--{str(fault['loc'][0]).replace('_', '-')} {fault['input']}: {fault['msg']}.") from error
    require_torch("Training")
    import torch

    from toyblocks.learning.progress import progress_display
    from toyblocks.learning.training import train

    torch.set_num_threads(threads)
    with progress_display(steps) as report:
        result = train(dataset, out, settings, device=device, workers=workers, report=report)
    minutes = result.progress.cpu_seconds / 60
    print(f"Trained on {result.demonstrations} demonstrations for {steps} steps, in {minutes:.1f} CPU-minutes: {out}")
