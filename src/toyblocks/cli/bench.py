"""`toyblocks bench`."""

import json
import os
import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from toyblocks.bench.settings import PARTS, SIZES
from toyblocks.errors import InputError, suggest


def command(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object of figures.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(help=f"Run just this part; may be repeated: {', '.join(PARTS)}.")
    ] = None,
    size: Annotated[str, typer.Option(help="quick (a smoke test), default (minutes) or full.")] = "default",
) -> None:
    """Measure yield and speed on one core, each speed beside its baseline."""
    for flag, word, choices in [("--size", size, SIZES), *(("--only", name, PARTS) for name in only or ())]:
        if word not in choices:
            raise InputError(f"{flag}: '{word}' is unknown. {suggest(word, choices)}")
    # Idle BLAS threads spin, which would count as CPU time.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    from toyblocks.bench.suite import run

    figures: dict[str, float] = {}
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        for name, found in run(size, tuple(only or PARTS)):
            print(name, *(f"  {key:<42}{value:10.4g}" for key, value in found.items()), sep="\n", flush=True)
            figures |= found
    if as_json:
        print(json.dumps(figures, indent=2))
