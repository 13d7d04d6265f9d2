"""Work on threads: encoding while a GPU draws, and episodes side by side. Kernels and encoders release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

import numpy as np

BACKLOG = 128  # frames that may wait for one encoder: two batches, so that it has work while the next is drawn

type Write = Callable[[np.ndarray], None]


@contextmanager
def on_a_thread(write: Write) -> Iterator[Write]:
    """`write`, but returning at once. Frames keep their order, and all are written, or an error raised, by the end."""
    waiting: deque[Future[None]] = deque()
    with ThreadPoolExecutor(max_workers=1) as thread:

        def queue(image: np.ndarray) -> None:
            waiting.append(thread.submit(write, image))
            if len(waiting) > BACKLOG:
                waiting.popleft().result()

        yield queue
        for written in waiting:
            written.result()


def side_by_side[Item, Result](work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """The results in any order. An item is taken only when a thread is free, and none after an error."""
    if threads == 1:
        yield from map(work, items)
        return
    running: set[Future[Result]] = set()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            running.add(pool.submit(work, item))
            if len(running) == threads:
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in finished)
        yield from (future.result() for future in running)
