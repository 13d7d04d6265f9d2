"""The folders that datasets are written into."""

import os
import shutil
from pathlib import Path

from toyblocks.errors import InputError
from toyblocks.storage.publishing import contents


def make_empty_folder(path: Path) -> None:
    """A dataset is written into a folder of its own, which the caller then publishes: see `storage.publishing`."""
    if any(contents(path)):
        raise InputError(f"{path} is not an empty folder, so no dataset is written into it.")
    path.mkdir(parents=True, exist_ok=True)


def refuse_nested(out: Path, dataset: Path) -> None:
    """A command that reads `dataset` must not write over it or into it."""
    if dataset.resolve().is_relative_to(out.resolve()) or out.resolve().is_relative_to(dataset.resolve()):
        raise InputError(f"--out {out} and the dataset lie one inside the other. Name a folder apart from it.")


def link_tree(source: Path, target: Path) -> None:
    """Give `target` the files of `source` as hard links, or as copies on a file system that has none."""

    def link(file: str, twin: str) -> None:
        try:
            os.link(file, twin)
        except OSError:
            shutil.copyfile(file, twin)

    shutil.copytree(source, target, copy_function=link)
