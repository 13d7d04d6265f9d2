"""Starting the workflow for one input and one folder, in a checkout or from an installed wheel."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from toyblocks.errors import InputError
from toyblocks.experiment.loading import input_file, load_input
from toyblocks.pipeline.folder import INPUT_VARIABLE, refuse_foreign


def workflow_root() -> Path:
    """The folder with the Snakefile: inside the package in a wheel, and otherwise the checkout."""
    package = Path(__file__).parents[1]
    return bundled if (bundled := package / "bundled").is_dir() else package.parents[1]


def _with_our_profiles(arguments: Sequence[str]) -> list[str]:
    """Let `--profile slurm` mean the profile that we ship, unless the user has one of that name."""
    from snakemake.cli import get_profile_dir

    words = [word for argument in arguments for word in argument.replace("--profile=", "--profile\0").split("\0")]
    for index, word in enumerate(words[1:], start=1):
        if (words[index - 1], word) == ("--profile", "slurm") and not get_profile_dir(word):
            words[index] = str(workflow_root() / word)
    return words


def launch(text: str, out: Path, cores: int | None, arguments: Sequence[str]) -> NoReturn:
    """Check the input, then become Snakemake working in `out`. No path of the user's enters a rule's pattern."""
    load_input(text)
    try:
        refuse_foreign(out)
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}.") from error
    root, path = workflow_root(), input_file(text)
    command = [sys.executable, "-P", "-m", "snakemake", f"--snakefile={root / 'Snakefile'}"]
    command += [f"--workflow-profile={root / 'profiles' / 'default'}", f"--directory={out.absolute()}"]
    command += [f"--cores={cores}"] if cores else []
    variables = {INPUT_VARIABLE: str(path.absolute()) if path else text}
    os.execve(sys.executable, [*command, *(arguments and _with_our_profiles(arguments))], os.environ | variables)
