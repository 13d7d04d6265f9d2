"""Which of the due steps share a job. This never changes the data, nor which steps are due.

A job takes a second or two to start, and ten times that on a cluster. So a stage gets as few jobs as keep every core
or node busy, and more only where one would grow too long. Work is counted in episodes, times their pieces' weights.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

from toyblocks.pipeline.graph.steps import Step

#: By stage: the least work that is worth starting a job for on a workstation, and the most that one job is given.
#: A simulation's least takes about 5 s, and its most fills the engine's batch. A render's take 20 s and 15 min.
JOB_SIZES = {
    "plans": (32, 256),
    "rollouts": (32, 256),
    "stored_rollouts": (512, 1024),
    "renders": (6, 256),
    "trials": (16, 64),
}
#: How many times more work it takes to be worth a job of a cluster's.
CLUSTER_FACTOR = 8


@dataclass(frozen=True)
class Capacity:
    """What there is to run jobs on."""

    jobs: int = 1  # at once
    gpu_jobs: int = 1  # at once, of those that need a GPU
    is_cluster: bool = False
    gpu_environments: int = 256  # the fewest episodes that fill a GPU's simulation
    processes_per_gpu_job: int = 1


def _fills_a_gpu(step: Step) -> bool:
    return step.kind.gpu and step.stage in ("plans", "rollouts")


def _work(step: Step) -> float:
    (piece,) = step.pieces
    return len(piece.episodes) * (1 if _fills_a_gpu(step) else piece.weight)


def _limits(step: Step, capacity: Capacity) -> tuple[float, float]:
    """The least and the most work for the job of such a step."""
    least, most = JOB_SIZES[step.stage]
    if _fills_a_gpu(step):
        least = most = capacity.gpu_environments
    elif capacity.is_cluster:
        least = min(CLUSTER_FACTOR * least, most // 2)
    processes = capacity.processes_per_gpu_job if step.kind.gpu else 1
    return least * processes, most * processes


def _divide(steps: list[Step], capacity: Capacity) -> list[list[Step]]:
    """Steps of one kind, in batches of about equal work."""
    least, most = _limits(steps[0], capacity)
    at_once = capacity.gpu_jobs if steps[0].kind.gpu else capacity.jobs
    left = sum(map(_work, steps))
    rounds = math.ceil(left / (most * at_once))  # whole ones, so that no core idles through the last
    count = max(1, min(rounds * at_once, int(left // least)))

    batches: list[list[Step]] = [[]]
    held = 0.0
    # The same shard of neighbouring problems comes first, which mixes long episodes with short ones.
    for step in sorted(steps, key=lambda step: step.pieces[0].start):
        share = (held + left) / (count - len(batches) + 1)
        is_full = held >= least and held + _work(step) / 2 > share
        if is_full and left >= least and len(batches) < count:
            batches.append([])
            held = 0.0
        batches[-1].append(step)
        held += _work(step)
        left -= _work(step)
    return batches


def batches(due: Sequence[Step], wanted: Collection[Step], capacity: Capacity) -> list[list[Step]]:
    """The steps of each job. No step is made only because it shares a job with one of the `wanted`."""
    # A cluster runs a batch's plans and its rollouts as one job, so the plans follow the rollouts.
    plans_ahead = {plan for step in due if step.stage == "rollouts" for plan in step.sources}.intersection(due)
    found = []
    alike: dict[Hashable, list[Step]] = defaultdict(list)
    for step in due:
        if step.stage not in JOB_SIZES:
            found.append([step])
        elif step not in plans_ahead:
            alike[step.kind, step in wanted].append(step)
    for steps in alike.values():
        for batch in _divide(steps, capacity):
            plans = [plan for step in batch for plan in step.sources if plan in plans_ahead]
            found += [[plan for plan in plans if plan in wanted], [plan for plan in plans if plan not in wanted], batch]
    return [batch for batch in found if batch]
