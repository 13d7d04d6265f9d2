"""The folder that an export is written to."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.storage.digests import digest
from toyblocks.storage.files import cache_folder
from toyblocks.storage.locks import try_lock
from toyblocks.storage.publishing import contents, publishing


def _refuse_unfit(out: Path, mark: str) -> None:
    folder = out.resolve()
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file. Name a folder.")
    if any(contents(folder)) and not (out / mark).is_file():
        raise InputError(f"--out {out} holds files and is no export of ours. Choose another --out.")
    # An export takes the place of the whole folder.
    if Path.cwd().is_relative_to(folder):
        raise InputError(f"--out {out} would replace the folder that you are in. Name another, or leave it first.")
    if folder.is_mount():
        raise InputError(f"--out {out} is a mount point, which can't be replaced. Name a folder inside it.")
    nearest = next(parent for parent in folder.parents if parent.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"--out {out}: no folder can be made in {nearest}.")


@contextmanager
def exporting(out: Path, mark: str) -> Iterator[Path]:
    """An empty folder that then takes the place of `out` in one step. The user's files in `out` are kept.

    `out` has to be new, empty, or an earlier export of this kind, which the file `mark` in it tells.
    """
    _refuse_unfit(out, mark)
    lock = try_lock(cache_folder() / "locks" / f"export-{digest(str(out.resolve()))}.lock")
    if lock is None:
        raise ToyBlocksError(f"Another export is writing to {out}. Wait for it, or stop it.")
    with lock, publishing(out) as root:
        yield root
