"""Hashes of values and of files, from which fingerprints are made."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from toyblocks.storage.files import atomic_file, cache_folder


def digest(*values: Any) -> str:
    """A hash of JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def content_hash(path: Path) -> str:
    """The SHA-256 of the file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remembered[T](key: str, compute: Callable[[], T]) -> T:
    """The JSON value `compute()`, kept under `key` in the cache folder if that can be written."""
    path = cache_folder() / "digests" / key
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    value = compute()
    with suppress(OSError), atomic_file(path) as partial:
        partial.write_text(json.dumps(value))
    return value


def file_stamp(path: Path) -> str:
    """Changes when the file does, and costs no reading."""
    status = path.stat()
    return digest(str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def file_digest(path: Path) -> str:
    """`content_hash`, remembered until the file changes: a folder of HDRIs is gigabytes."""
    return remembered(file_stamp(path), lambda: content_hash(path))
