"""`toyblocks bench`."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Annotated

import typer

from toyblocks.bench.settings import PARTS, SIZES
from toyblocks.errors import InputError, suggest


def _check_choice(flag: str, word: str, choices: Sequence[str]) -> None:
    if word not in choices:
        raise InputError(f"{flag}: '{word}' is unknown. {suggest(word, choices)}")


def command(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object of figures.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(help=f"Run just this part; may be repeated: {', '.join(PARTS)}.")
    ] = None,
    size: Annotated[str, typer.Option(help="quick (a smoke test), default (minutes) or full.")] = "default",
    robot: Annotated[str | None, typer.Option(help="A robot's name or file, as in an experiment.")] = None,
    fps: Annotated[int | None, typer.Option(help="The rate of control and recording, as in an experiment.")] = None,
    scenes: Annotated[
        int | None, typer.Option(min=1, max=40_000, help="How many scenes to attempt in each part without pixels.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other problems and scenes.")] = 0,
) -> None:
    """Measure yield and speed on one core, each speed beside its baseline."""
    _check_choice("--size", size, SIZES)
    for name in only or ():
        _check_choice("--only", name, PARTS)
    # Idle BLAS threads spin, which would count as CPU time.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    from toyblocks.robots import DEFAULT_ROBOT, load_robot
    from toyblocks.world.clock import DEFAULT_FPS, MAX_FPS, MIN_FPS

    if fps is not None and not MIN_FPS <= fps <= MAX_FPS:
        raise InputError(f"--fps: {fps} is outside the limits, {MIN_FPS} to {MAX_FPS}.")
    chosen_robot = load_robot(robot or DEFAULT_ROBOT)
    figures: dict[str, float] = {}
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        from toyblocks.bench.suite import Suite

        suite = Suite(chosen_robot, fps or DEFAULT_FPS, size, scenes, seed)
        suite.warm_up()
        for name in only or PARTS:
            try:
                found = suite.measure(name)
            except InputError as refusal:  # the robot can't do this part
                if only:
                    raise
                print(f"{name}\n  left out: {refusal}", flush=True)
                continue
            print(name, *(f"  {key:<52}{value:10.4g}" for key, value in found.items()), sep="\n", flush=True)
            figures |= found
    if as_json:
        print(json.dumps(figures, indent=2))
