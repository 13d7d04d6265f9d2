"""Training frees and asks for the same megabytes at every step, and the system clears each page that it hands out."""

import ctypes
import platform

# glibc's numbers for its options, from malloc.h.
_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3

LARGEST_KEPT = 2**25  # bytes in one piece; glibc allows no more
MOST_KEPT = 2**28  # bytes in all


def keep_freed_memory() -> None:
    """From now on this process uses freed memory again, rather than giving it back. Only glibc has this setting."""
    library, _ = platform.libc_ver()
    if library != "glibc":
        return
    set_option = ctypes.CDLL(None).mallopt
    set_option(_MMAP_THRESHOLD, LARGEST_KEPT)
    set_option(_TRIM_THRESHOLD, MOST_KEPT)
