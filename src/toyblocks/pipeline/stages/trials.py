"""The stage that plays an evaluation's episodes, and writes the records that `toyblocks eval` does."""

from typing import Any

from toyblocks.evaluation.shards import play_shard
from toyblocks.evaluation.suites.benchmark import Benchmark
from toyblocks.experiment.evaluation import RunSettings
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Work

type Json = dict[str, Any]


def read_benchmark(work: Work, problem_names: list[str], **config: Any) -> Benchmark:
    """`config` has keys of the resolved experiment."""
    problems = [work.problem(name) for name in problem_names]
    return Benchmark.from_json(problems, **config)


def trials(work: Work, *, policy: str, spec: str, suite: str, run: Json, pace: Json, **scenes: Any) -> None:
    """Play one shard of a suite. `policy` names the results, and `spec` says what it is.

    `scenes` are the arguments of `read_benchmark`.
    """
    (piece,) = work.pieces
    out = work.out / piece.path(layout.TRIALS, policy=policy, suite=suite)
    play_shard(out, spec, read_benchmark(work, **scenes), RunSettings(**run, **pace), suite, piece.episodes)
