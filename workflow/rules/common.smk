from toyblocks.pipeline import layout
from toyblocks.pipeline.driver import Driver

driver = Driver(workflow, config)
result = driver.path


wildcard_constraints:
    experiment="[^/]+",
    problem="[^/]+",
    render_pass="[^/]+",
    shard=r"\d+",
    copy_index=r"\d+",


def environment(stage):
    """The locked conda environment of a stage's jobs, for `--sdm conda`."""
    return lambda wildcards: f"../../envs/{'cuda' if driver.job(stage, wildcards).gpu else 'cpu'}.lock.yaml"


def group_without_gpu(stage, name):
    """Jobs side by side in a group add up their GPUs, so jobs with one are submitted singly."""
    return lambda wildcards: None if driver.job(stage, wildcards).gpu else name


def threads_with_gpu(stage, count):
    """While a GPU draws, each camera is encoded on a thread of its own."""
    return lambda wildcards: count if driver.job(stage, wildcards).gpu else 1
