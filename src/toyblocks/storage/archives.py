"""The workflow's own files: NumPy archives with a JSON header and no pickles."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks.errors import ToyBlocksError
from toyblocks.storage.files import atomic_file


@contextmanager
def intact(path: Path) -> Iterator[None]:
    """While `path` is read, turn any sign of damage into an error that says to have it made again."""
    try:
        yield
    except (zipfile.BadZipFile, FileNotFoundError, EOFError, KeyError, ValueError) as error:
        raise ToyBlocksError(f"{path} is cut short or damaged ({error}). Delete it and run again.") from error


def write_archive(path: Path, header: Mapping[str, Any], arrays: Mapping[str, Any], compressed: bool = False) -> None:
    """The same content gives the same bytes."""
    members = {"header": np.frombuffer(json.dumps(header).encode(), dtype=np.uint8), **arrays}
    with atomic_file(path) as partial, partial.open("wb") as file:
        save = np.savez_compressed if compressed else np.savez
        save(file, **members)


@contextmanager
def open_archive(path: Path) -> Iterator[tuple[dict[str, Any], Mapping[str, np.ndarray]]]:
    """The header, and the arrays, each read when it is asked for."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        yield json.loads(arrays["header"].tobytes()), arrays
