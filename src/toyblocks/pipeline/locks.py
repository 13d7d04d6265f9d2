"""Locks that the kernel holds for a process, so that none is left behind by kill -9."""

import fcntl
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from toyblocks.files import cache_folder


def _opened(path: Path) -> TextIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("a+")


def try_lock(path: Path) -> TextIO | None:
    """An open file that holds the lock until it is closed, or None if someone else holds it."""
    file = _opened(path)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    except OSError:
        pass  # some cluster file systems have no locks, and that should not stop the work
    return file


def once(name: str, prepare: Callable[[], None]) -> None:
    """Let the first process that comes call `prepare`, which fills a cache, while the others wait for it."""
    try:
        file = _opened(cache_folder() / "locks" / name)
    except OSError:
        return
    with file:
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        if not file.read():
            prepare()
            file.write("done\n")
