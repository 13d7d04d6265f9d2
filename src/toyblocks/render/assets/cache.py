"""Derived assets, kept between runs. Jobs may share them: a file appears whole, and a damaged one is made again."""

import hashlib
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks.storage.files import atomic_file, cache_folder

DIGEST_LENGTH = 16


def _read(path: Path) -> dict[str, np.ndarray] | None:
    """None if the file is missing or damaged."""
    with suppress(OSError, zipfile.BadZipFile, EOFError, ValueError), path.open("rb") as file:
        with zipfile.ZipFile(file) as archive:  # unlike np.load, this checks each member's CRC before parsing it
            is_sound = archive.testzip() is None and archive.namelist()
        if is_sound:
            file.seek(0)
            return dict(np.load(file, allow_pickle=False))
    return None


def _write(path: Path, arrays: dict[str, Any]) -> None:
    """A cache that can't be written only costs time."""
    with suppress(OSError), atomic_file(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


def cached_arrays(name: str, sources: Iterable[Path], derive: Callable[[], dict[str, Any]]) -> dict[str, np.ndarray]:
    """What `derive` returns, made again only when one of `sources`, its code and data, has changed."""
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    path = cache_folder() / "render" / f"{name}-{digest[:DIGEST_LENGTH]}.npz"
    arrays = _read(path)
    if arrays is None:
        arrays = derive()
        _write(path, arrays)
    return arrays
