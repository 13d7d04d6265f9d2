"""Locks that the kernel holds for a process, so that none is left behind by kill -9."""

import fcntl
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.storage.files import cache_folder


def _opened(path: Path) -> TextIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("a+")


def _lock(file: TextIO, wait: bool) -> TextIO | None:
    try:
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    except OSError:
        pass  # some cluster file systems have no locks, and that should not stop the work
    return file


def try_lock(path: Path) -> TextIO | None:
    """An open file that holds the lock until it is closed, or None if someone else holds it."""
    return _lock(_opened(path), wait=False)


def lock_out(out: Path, name: str, work: str) -> TextIO:
    """Make a command's --out folder and lock its file `name`. `work` is what another holder would be: 'evaluation'."""
    try:
        lock = try_lock(out / name)
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}.") from error
    if not lock:
        raise ToyBlocksError(f"Another {work} is writing to {out}. Wait for it, or stop it.")
    return lock


def once(name: str, prepare: Callable[[], None], wait: bool = True) -> bool:
    """Have the first process that comes call `prepare`, which fills a cache. False if another is still at it."""
    try:
        file = _lock(_opened(cache_folder() / "locks" / name), wait)
    except OSError:
        return True  # with no cache to fill, each process prepares what it needs as it goes
    if file is None:
        return False
    with file:
        file.seek(0)
        if not file.read():
            prepare()
            file.write("done\n")
    return True
