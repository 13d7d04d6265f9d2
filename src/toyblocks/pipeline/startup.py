"""Starting a process cheaply: a run is many short ones."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

#: Libraries read these when they are imported.
JOB_ENVIRONMENT = {
    "MUJOCO_GL": "disable",  # looking for OpenGL takes time, and can fail without a display
    # Snakemake sets these to the job's threads, and BLAS may round differently on more than one.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


@contextmanager
def lasting() -> Iterator[None]:
    """For a block of imports: the garbage collector never looks at what they make, now or at the exit.

    That saves about 40% of the CPU time that a job takes to start and to end.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
