"""`toyblocks run`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from toyblocks.pipeline.startup import lasting


def command(
    source: Annotated[
        str, typer.Argument(metavar="INPUT", help="An experiment .yaml, a .pddl problem or a goal sentence.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Takes the place of results/<experiment>/.")],
    cores: Annotated[int | None, typer.Option(min=1, help="How many jobs run at once. Default: all cores.")] = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show Snakemake's log in place of the progress.")] = False,
    snakemake: Annotated[
        list[str] | None, typer.Argument(metavar="[-- SNAKEMAKE_ARGS]", help="Such as -n, or --profile slurm.")
    ] = None,
) -> None:
    """Build DIR/dataset, redoing only what has changed since the last run."""
    # Otherwise NumPy starts a thread for each core, which spins for a while. This process has no work for them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with lasting():
        from toyblocks.cli._understood import print_written_goals
        from toyblocks.errors import InputError
        from toyblocks.experiment.loading import load_input
        from toyblocks.pipeline.launch import launch

    is_one_word = " " not in source and "." not in source
    if is_one_word and snakemake and snakemake[0].isalpha():
        raise InputError(f'Put the goal sentence in quotes: "{" ".join([source, *snakemake])}".')
    loaded = load_input(source)
    print_written_goals(loaded.problems)
    raise typer.Exit(launch(loaded, out, cores, snakemake or [], verbose))
