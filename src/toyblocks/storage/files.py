"""Writing files so that none is ever seen half written."""

import ctypes
import errno
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

#: Begins the name of a file that is still being written.
PARTIAL = ".partial-"

FULL_DISK = "The disk is full. Free some space and run the same command again: what was finished is kept."
_FULL = (errno.ENOSPC, errno.EDQUOT)
#: How a full disk shows in another program's output.
FULL_DISK_SIGNS = (FULL_DISK, *map(os.strerror, _FULL))

_AT_FDCWD = -100  # Linux: paths are relative to the working directory
_SWAP = 2  # RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)


def flush(path: Path) -> None:
    """Wait until the file's content is on the disk."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


def partial_path(target: Path) -> Path:
    """An unused name beside `target`, with the same suffix."""
    return target.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}-{target.name}")


@contextmanager
def atomic_file(target: Path) -> Iterator[Path]:
    """Yield a path beside `target` to write to; it becomes `target` only if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(target)
    try:
        yield partial
        flush(partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def exchange(first: Path, second: Path) -> bool:
    """Swap two files or folders in one step. False where the file system can't, as NFS and Lustre can't."""
    libc = ctypes.CDLL(None, use_errno=True)
    if sys.platform == "darwin":
        failed = libc.renamex_np(bytes(first), bytes(second), _SWAP)
    else:
        failed = libc.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _SWAP)
    cause = ctypes.get_errno()
    if failed and cause not in _UNSUPPORTED:
        raise OSError(cause, os.strerror(cause), str(second))
    return not failed


def full_disk_message(error: BaseException | None) -> str | None:
    """What to tell the user if a full disk is the cause of `error`, however far back."""
    while error is not None:
        # Libraries that write files in compiled code pass on only the text.
        if getattr(error, "errno", None) in _FULL or any(sign in str(error) for sign in FULL_DISK_SIGNS):
            return FULL_DISK
        error = error.__cause__ or error.__context__
    return None


def cache_folder() -> Path:
    """Where derived assets are kept between runs: $TOYBLOCKS_CACHE, or the user's cache folder."""
    return Path(os.environ.get("TOYBLOCKS_CACHE") or platformdirs.user_cache_dir("toyblocks"))
