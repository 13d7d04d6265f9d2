"""The stage of a study that tests a policy."""

from typing import Any

import torch

from toyblocks.evaluation.evaluate import evaluate
from toyblocks.evaluation.suites.benchmark import Benchmark
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Work

BATCH_SIZE = 64  # episodes side by side: asking the policy costs little more for many than for one


def policy_test(work: Work, *, policy: str, test: str, scenes: dict[str, Any], run: dict[str, Any]) -> None:
    """Run one policy on one test, under the oracle high level."""
    torch.set_num_threads(1)
    checkpoint = work.folder / layout.POLICY.format(policy=policy)
    out = work.out / layout.POLICY_TEST.format(policy=policy, test=test)
    benchmark = Benchmark.from_json(**scenes)
    evaluate(str(checkpoint), benchmark, out, oracle="high", videos=0, batch_size=BATCH_SIZE, **run)
