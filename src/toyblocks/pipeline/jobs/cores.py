"""Lending a workstation's idle cores to render jobs, which are most of the work and often too few to fill it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from toyblocks.storage.locks import HeldLock, try_lock


@dataclass(frozen=True)
class Cores:
    """The `total` cores of one run. Each busy thread holds one of the numbered locks in `folder` until it closes it."""

    folder: Path
    total: int

    def _free(self, numbers: Iterable[int]) -> Iterator[HeldLock]:
        """Take each of these locks that nobody holds."""
        for number in numbers:
            if lock := try_lock(self.folder / str(number)):
                yield lock

    def take(self) -> HeldLock:
        """A job's own core. It never waits: one that is lent out comes back within an episode."""
        return next(self._free(count()))

    def borrow(self) -> HeldLock | None:
        """One more core, if any is idle."""
        # Jobs that start while every core is lent out take numbers beyond the total.
        free = list(self._free(range(2 * self.total)))
        borrowed = free.pop(0) if len(free) > self.total else None
        for lock in free:
            lock.close()
        return borrowed
