"""Encoding beside the drawing, for when a GPU draws. The encoders release the GIL."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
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
