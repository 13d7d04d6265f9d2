"""`toyblocks doctor`."""

import sys

import typer


def command() -> None:
    """Say which back ends this machine can use, and why not the others. Exit 1 if one that `auto` picks is broken."""
    from toyblocks.cli._diagnosis import diagnose
    from toyblocks.config.backends import AUTO

    print("Trying each back end. The first time, compiling their kernels takes a few minutes.", file=sys.stderr)
    healthy = True
    for finding in diagnose():
        default = finding.name == getattr(AUTO, finding.kind)
        verdict = "works" if finding.works else "no"
        print(f"{finding.kind + ':':9}{finding.name + ' (auto)' * default:15}{verdict:7}{finding.detail}", flush=True)
        healthy &= finding.works or not default
    raise typer.Exit(0 if healthy else 1)
