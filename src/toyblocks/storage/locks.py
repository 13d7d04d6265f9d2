"""Locks that end with the process that holds them, so that none is left behind by kill -9."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from filelock import FileLock, Timeout

from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.storage.files import cache_folder

#: A lock that is held until it is closed, or until its `with` block ends.
type HeldLock = ExitStack


def try_lock(path: Path, wait: bool = False) -> HeldLock | None:
    """Take the lock at `path`. None if someone else holds it, unless we are to `wait` for it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    held = ExitStack()
    try:
        held.enter_context(FileLock(path, blocking=wait, thread_local=False))
    except Timeout:
        return None
    return held


def lock_out(out: Path, name: str, work: str) -> HeldLock:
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
    done = cache_folder() / "locks" / f"{name}.done"
    if done.exists():
        return True
    try:
        lock = try_lock(done.with_suffix(".lock"), wait)
    except OSError:
        return True  # with no cache to fill, each process prepares what it needs as it goes
    if lock is None:
        return False
    with lock:
        if not done.exists():
            prepare()
            done.touch()
    return True
