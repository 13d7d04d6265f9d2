"""Running the workflow for one input and one folder, in a checkout or from an installed wheel."""

import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from toyblocks.errors import InputError
from toyblocks.experiment.loading import Loaded
from toyblocks.pipeline import layout
from toyblocks.pipeline.display.closing import dataset_lines
from toyblocks.pipeline.display.held_log import HeldLog
from toyblocks.pipeline.folder import refuse_foreign
from toyblocks.pipeline.session import INSIDE_RESULTS, Request, Session
from toyblocks.pipeline.startup import lasting


def workflow_root() -> Path:
    """The folder with the Snakefile: inside the package in a wheel, and otherwise the checkout."""
    package = Path(__file__).parents[1]
    bundled = package / "bundled"
    return bundled if bundled.is_dir() else package.parents[1]


def _with_our_profiles(arguments: Sequence[str]) -> list[str]:
    """Let `--profile slurm` mean the profile that we ship, unless the user has one of that name."""
    with lasting():
        from snakemake.cli import get_profile_dir

    words: list[str] = []
    for word in arguments:
        if word == "--profile=slurm":
            words.append("--profile")
            word = "slurm"
        if word == "slurm" and words[-1:] == ["--profile"] and not get_profile_dir(word):
            word = str(workflow_root() / word)
        words.append(word)
    return words


def _with_file_targets(arguments: list[str]) -> list[str]:
    """Let a target such as `merged` mean the stage's output. Snakemake would take it for the rule, and refuse."""
    from snakemake.cli import get_argument_parser

    outputs = {name: stage.outputs[0] for name, stage in layout.STAGES.items() if "{" not in stage.outputs[0]}
    if outputs.keys().isdisjoint(arguments):
        return arguments
    targets = get_argument_parser().parse_known_args(arguments)[0].targets or ()
    return [f"./{outputs[word]}" if word in outputs and word in targets else word for word in arguments]


def snakemake_arguments(out: Path, cores: int | None, arguments: Sequence[str]) -> list[str]:
    """Snakemake works inside `out`, so that no path of the user's enters a rule's pattern."""
    root = workflow_root()
    words = [
        f"--snakefile={root / 'Snakefile'}",
        f"--workflow-profile={root / 'profiles' / 'default'}",
        f"--directory={out.absolute()}",
    ]
    if cores:
        words.append(f"--cores={cores}")
    return [*words, *_with_file_targets(_with_our_profiles(arguments))]


def _run_snakemake(arguments: list[str], request: Request) -> int:
    """Its exit status."""
    from snakemake.cli import main

    Session.request = request
    os.environ[INSIDE_RESULTS] = "1"
    # Jobs start in the results folder.
    if search_path := os.environ.get("PYTHONPATH"):
        os.environ["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, search_path.split(os.pathsep)))
    try:
        with request.running:
            main(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    finally:
        Session.request = None
        del os.environ[INSIDE_RESULTS]
    return 0


def launch(
    loaded: Loaded, out: Path, cores: int | None = None, arguments: Sequence[str] = (), verbose: bool = False
) -> int:
    """Build the experiment in `out`, and return the exit status. `arguments` go to Snakemake."""
    try:
        refuse_foreign(out)
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}.") from error
    words = snakemake_arguments(out, cores, arguments)
    held = HeldLog()
    with nullcontext(sys.stderr) if verbose else held.holding() as console:
        request = Request(loaded, out, console, show_progress=not verbose)
        status = _run_snakemake(words, request)

    if verbose or request.explained:
        return status
    if status:
        print(held.explain_failure(out, request.started), file=sys.stderr)
    elif not request.started and arguments:  # a dry run, say
        print(held.text, end="", file=sys.stderr)
    elif not request.started:
        print(f"Everything is up to date.\n{dataset_lines(out, out)}", file=sys.stderr)
    return status
