"""Replacing a dataset folder so that a build that fails or is killed leaves the last good one in place."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toyblocks.dataset import layout
from toyblocks.errors import InputError, ToyBlocksError


def _refuse_foreign(target: Path) -> None:
    if not target.exists() or (target / layout.OURS).is_dir():
        return
    parts = {"data", "videos", layout.CARD}
    if not target.is_dir() or any(path.name not in parts and path.name[0] != "." for path in target.iterdir()):
        raise InputError(f"{target} is not a ToyBlocks dataset, and building here would delete it. Move it away.")


def _flush(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.fsync(file.fileno())


@contextmanager
def staged_folder(target: Path) -> Iterator[Path]:
    """Yield an empty folder beside `target`; it takes the place of `target` only if the block succeeds."""
    target = target.resolve()
    # Fixed names, so that each build clears away what a killed one left.
    partial, previous = (target.with_name(f".{target.name}.{role}") for role in ("partial", "previous"))
    if previous.exists() and not target.exists():
        previous.rename(target)
    _refuse_foreign(target)
    for leftover in (partial, previous):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        partial.mkdir(parents=True)
        yield partial
        _flush(partial)
        if target.exists():
            target.rename(previous)
        partial.rename(target)
    except OSError as error:
        raise ToyBlocksError(f"{target} could not be written, and is left as it was: {error}") from error
    finally:
        if previous.exists() and not target.exists():
            previous.rename(target)
        shutil.rmtree(partial, ignore_errors=True)
    shutil.rmtree(previous, ignore_errors=True)


def link_tree(source: Path, target: Path) -> None:
    """Give `target` the files of `source` as hard links, or as copies on a file system that has none."""

    def link(file: str, twin: str) -> None:
        try:
            os.link(file, twin)
        except OSError:
            shutil.copyfile(file, twin)

    shutil.copytree(source, target, copy_function=link)
