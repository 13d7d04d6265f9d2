"""What a local run's server loads, so that the workers which it forks have it already."""

import os
from collections.abc import Collection
from typing import TYPE_CHECKING

from toyblocks.pipeline.startup import JOB_ENVIRONMENT, lasting

if TYPE_CHECKING:
    from toyblocks.pipeline.jobs.job import Job

#: The other stages run policies, whose libraries are not known to bear a fork.
FORKABLE = ("problems", "plans", "rollouts", "stored_rollouts", "renders", "merged", "annotated", "summary")
#: A fork copies neither threads nor a GPU's state, so the libraries must start none. Workers don't keep these values.
FORK_SAFE_ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    "MKL_NUM_THREADS": "1",
}


def forkable_stages(jobs: Collection["Job"]) -> list[str]:
    """Those stages of these jobs that can be forked."""
    stages = {job.stage for job in jobs}
    on_gpu = {job.stage for job in jobs if job.gpu}
    return [stage for stage in FORKABLE if stage in stages - on_gpu]


def preload(stage: str) -> None:
    """Import a stage, and build what each of its jobs would. Only workers import plug-ins."""
    os.environ.update(JOB_ENVIRONMENT | FORK_SAFE_ENVIRONMENT)
    with lasting():
        from toyblocks import plugins
        from toyblocks.pipeline.jobs.job import order_type
        from toyblocks.pipeline.jobs.runner import stage_function
        from toyblocks.robots.robot import adapter

        stage_function(stage)
        order_type()
        adapter()
        plugins.installed("fact")  # reads the entry points of every kind
