"""Spreading a workstation's jobs over its GPUs."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from toyblocks.config.gpus import visible_gpus
from toyblocks.errors import ToyBlocksError
from toyblocks.storage.files import cache_folder
from toyblocks.storage.locks import try_lock

#: Seconds between looks for a free place, when another run has taken them all.
POLL_INTERVAL = 0.5


@contextmanager
def claim_gpu(jobs_per_gpu: int) -> Iterator[str]:
    """Wait for a place on a GPU, an idle one first, and make that the only GPU which this process sees."""
    gpus = visible_gpus()
    if not gpus:
        raise ToyBlocksError("This job needs a GPU and sees none. Check nvidia-smi and CUDA_VISIBLE_DEVICES.")
    places = [(gpu, place) for place in range(jobs_per_gpu) for gpu in gpus]
    while True:
        for gpu, place in places:
            name = f"{os.uname().nodename}-{gpu.replace('/', '-')}-{place}"
            if lock := try_lock(cache_folder() / "locks" / name):
                with lock:
                    os.environ["CUDA_VISIBLE_DEVICES"] = gpu
                    yield gpu
                return
        time.sleep(POLL_INTERVAL)
