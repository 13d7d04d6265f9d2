"""Lending a workstation's idle cores to render jobs, which are most of the work and often too few to fill it."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from toyblocks.storage.locks import HeldLock, try_lock


@dataclass(frozen=True)
class Cores:
    """The `total` cores of one run. Each busy thread holds one of the numbered locks in `folder` until it closes it."""

    folder: Path
    total: int

    def take(self) -> HeldLock:
        """A job's own core. It never waits: one that is lent out comes back within an episode."""
        return next(lock for number in count() if (lock := try_lock(self.folder / str(number))))

    def borrow(self) -> HeldLock | None:
        """One more core, if any is idle."""
        # Jobs that start while every core is lent out take numbers beyond the total.
        free = [lock for number in range(2 * self.total) if (lock := try_lock(self.folder / str(number)))]
        borrowed = free.pop(0) if len(free) > self.total else None
        for lock in free:
            lock.close()
        return borrowed
