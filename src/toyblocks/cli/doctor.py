"""`toyblocks doctor`."""

import sys
from typing import Annotated

import typer

from toyblocks.errors import InputError

ROBOT_HELP = "A robot's name or file: say what it can reach or what is wrong with it, instead of trying the back ends."


def _back_ends() -> bool:
    from toyblocks.cli._diagnosis import diagnose
    from toyblocks.config.backends import AUTO

    print("Trying each back end. The first time, compiling their kernels takes a few minutes.", file=sys.stderr)
    healthy = True
    for finding in diagnose():
        is_default = finding.name == getattr(AUTO, finding.kind)
        name = f"{finding.name} (auto)" if is_default else finding.name
        verdict = "works" if finding.works else "no"
        print(f"{finding.kind + ':':9}{name:15}{verdict:7}{finding.detail}", flush=True)
        healthy &= finding.works or not is_default
    return healthy


def _robot(name_or_file: str) -> bool:
    from toyblocks.cli._robot_diagnosis import diagnose_robot
    from toyblocks.robots import load_robot

    healthy = True
    for note in diagnose_robot(load_robot(name_or_file)):
        print(f"{note.topic + ':':11}{'FAULT: ' if note.is_fault else ''}{note.text}", flush=True)
        healthy &= not note.is_fault
    return healthy


def command(
    robot: Annotated[str | None, typer.Argument(help=ROBOT_HELP, show_default=False)] = None,
    robot_option: Annotated[str | None, typer.Option("--robot", help="The same as ROBOT.")] = None,
) -> None:
    """Say which back ends this machine can use, or what a robot can do. Exit 1 if `auto`'s or the robot has a fault."""
    if robot and robot_option:
        raise InputError("name one robot, with or without --robot.")
    chosen = robot or robot_option
    healthy = _robot(chosen) if chosen else _back_ends()
    raise typer.Exit(0 if healthy else 1)
