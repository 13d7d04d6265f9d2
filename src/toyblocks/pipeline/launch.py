"""Running the workflow for one input and one folder, in a checkout or from an installed wheel."""

import os
import re
import sys
import textwrap
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from toyblocks.errors import InputError
from toyblocks.experiment.loading import Loaded
from toyblocks.pipeline import layout
from toyblocks.pipeline.folder import refuse_foreign
from toyblocks.pipeline.progress import dataset_lines
from toyblocks.pipeline.session import INSIDE_RESULTS, Request, Session
from toyblocks.storage.files import FULL_DISK, FULL_DISK_SIGNS

#: Of Snakemake's output, this many lines are held back, to be shown if nothing else says why it failed.
HELD_LINES = 200
#: What Snakemake prints before this line is about the machine.
BANNER_END = "Building DAG of jobs...\n"
INTERRUPTED = "Terminating processes on user request"
MOST_CAUSES = 6  # lines
LONGEST_LINE = 200  # a failed command has all its job's settings
#: Seconds to wait for the last of them. A job that outlives the run keeps the pipe open.
DRAIN_SECONDS = 2.0


def workflow_root() -> Path:
    """The folder with the Snakefile: inside the package in a wheel, and otherwise the checkout."""
    package = Path(__file__).parents[1]
    bundled = package / "bundled"
    return bundled if bundled.is_dir() else package.parents[1]


def _with_our_profiles(arguments: Sequence[str]) -> list[str]:
    """Let `--profile slurm` mean the profile that we ship, unless the user has one of that name."""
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


@contextmanager
def _holding_back_stderr(lines: deque[str]) -> Iterator[None]:
    """Collect in `lines` what this process and its children write to stderr. Memory still works on a full disk."""
    reading, writing = os.pipe()

    def collect() -> None:
        with os.fdopen(reading, errors="replace") as pipe:
            lines.extend(pipe)

    collector = threading.Thread(target=collect, daemon=True)
    collector.start()
    sys.stderr.flush()
    console = os.dup(2)
    os.dup2(writing, 2)
    os.close(writing)
    try:
        yield
    finally:
        sys.stderr.flush()
        os.dup2(console, 2)
        os.close(console)
        collector.join(DRAIN_SECONDS)


def _run_snakemake(arguments: list[str], request: Request) -> int:
    """Its exit status."""
    from snakemake.cli import main

    Session.request = request
    os.environ[INSIDE_RESULTS] = "1"
    # Jobs start in the results folder.
    if search_path := os.environ.get("PYTHONPATH"):
        os.environ["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, search_path.split(os.pathsep)))
    try:
        main(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    finally:
        Session.request = None
        del os.environ[INSIDE_RESULTS]
    return 0


def _explain_failure(held: str, request: Request) -> str:
    """For a failure that no job gave a reason for, from the `held` end of Snakemake's output."""
    if any(sign in held for sign in FULL_DISK_SIGNS):
        return f"error: {FULL_DISK}"
    if INTERRUPTED in held:
        return "Interrupted. Run the same command again to go on: what was finished is kept."
    cause = held.rpartition(BANNER_END)[2].splitlines()
    if request.started:
        # A job that is killed, as for lack of memory, says nothing itself.
        cause = [line for line in cause if re.search("error|killed", line, re.IGNORECASE)][:MOST_CAUSES]
    lines = [textwrap.shorten(line, LONGEST_LINE) if len(line) > LONGEST_LINE else line for line in cause]
    return "\n".join([*lines, f"error: The run stopped. Snakemake's logs are in {request.out / '.snakemake/log'}."])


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
    held: deque[str] = deque(maxlen=HELD_LINES)
    with os.fdopen(os.dup(2), "w", errors="replace") as console:
        request = Request(loaded, out, console, show_progress=not verbose)
        with nullcontext() if verbose else _holding_back_stderr(held):
            status = _run_snakemake(words, request)

    if verbose or request.explained:
        return status
    if status:
        print(_explain_failure("".join(held), request), file=sys.stderr)
    elif not request.started and arguments:  # a dry run, say
        print("".join(held), end="", file=sys.stderr)
    elif not request.started:
        print(f"Everything is up to date.\n{dataset_lines(out, out)}", file=sys.stderr)
    return status
