"""Work on threads: encoding while a GPU draws, and episodes side by side. Kernels and encoders release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import IO

import numpy as np

from toyblocks.render.batching import BACKLOG

MOST_THREADS = 4  # a tenth of filming holds the GIL, so more gain little
PATIENCE = 0.5  # s between asking for one more core

#: Gives an idle core, to be closed after use, or None if there is none.
type Borrow = Callable[[], IO[str] | None]
type Write = Callable[[np.ndarray], None]


@contextmanager
def on_a_thread(write: Write) -> Iterator[Write]:
    """`write`, but returning at once. Batches keep their order, and all are written, or an error raised, by the end."""
    waiting: deque[Future[None]] = deque()
    with ThreadPoolExecutor(max_workers=1) as thread:

        def queue(images: np.ndarray) -> None:
            waiting.append(thread.submit(write, images.copy()))
            if len(waiting) > BACKLOG:
                waiting.popleft().result()

        yield queue
        for written in waiting:
            written.result()


def side_by_side[Item, Result](work: Callable[[Item], Result], items: Iterable[Item], borrow: Borrow) -> list[Result]:
    """The results in any order: one item at a time, and one more for each core that is lent. An error stops it."""
    running: set[Future[Result]] = set()
    borrowed: list[IO[str]] = []
    results: list[Result] = []

    def collect() -> None:
        for future in wait(running, PATIENCE, FIRST_COMPLETED).done:
            running.remove(future)
            if borrowed:  # its owner may have work for it by now
                borrowed.pop().close()
            results.append(future.result())

    with ThreadPoolExecutor(MOST_THREADS) as pool:
        for item in items:
            while len(running) > len(borrowed):
                if len(running) < MOST_THREADS and (core := borrow()):
                    borrowed.append(core)
                else:
                    collect()
            running.add(pool.submit(work, item))
        while running:
            collect()
    return results
