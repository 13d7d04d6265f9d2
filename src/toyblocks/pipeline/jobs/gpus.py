"""Spreading a workstation's jobs over its GPUs."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

from toyblocks.errors import ToyBlocksError
from toyblocks.storage.files import cache_folder
from toyblocks.storage.locks import try_lock

#: Seconds between looks for a free place, when another run has taken them all.
POLL_INTERVAL = 0.5


def visible_gpus() -> list[str]:
    """The GPUs that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        # CUDA ignores everything from the first invalid entry on, such as -1.
        names = (name.strip() for name in listed.split(","))
        return list(takewhile(lambda name: name.isdigit() or name.startswith(("GPU-", "MIG-")), names))
    try:
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.run(query, capture_output=True, text=True, check=True, timeout=60).stdout.split()
    except (OSError, subprocess.SubprocessError):
        return []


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
