"""Sharing a workstation's cores among render jobs, which are most of the work."""

import math

ROUNDS = 4  # of jobs that a core should go through, so that little time is lost in waiting for the last
MOST_THREADS = 4  # a tenth of the work holds the GIL, so more gain little
EPISODES_PER_THREAD = 3  # at least, for the same reason as ROUNDS
GPU_THREADS = 3  # while a GPU draws, each camera is encoded on a thread of its own


def threads_each(jobs: int, episodes: float, cores: int) -> int:
    """For that many jobs of that many episodes: one if they are plenty, and else what keeps the most cores busy."""
    most = min(math.ceil(ROUNDS * cores / max(jobs, 1)), int(episodes // EPISODES_PER_THREAD), MOST_THREADS, cores)
    return max(range(max(most, 1), 0, -1), key=lambda threads: min(jobs, cores // threads) * threads)
