"""The stage that plays an evaluation's episodes, and writes the records that `toyblocks eval` does."""

from contextlib import closing
from typing import Any

from toyblocks.evaluation.policies.loading import open_agent
from toyblocks.evaluation.results.records import record_name
from toyblocks.evaluation.runner import run_cases
from toyblocks.evaluation.suites.sources import Source
from toyblocks.experiment.evaluation import RunSettings
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Work

type Json = dict[str, Any]


def read_benchmark(work: Work, problem_names: list[str], physics: Json, render: Json, dataset: Json) -> Source:
    problems = [work.problem(name) for name in problem_names]
    return Source.from_json(problems, physics=physics, render=render, dataset=dataset)


def trials(work: Work, *, policy: str, spec: str, suite: str, run: Json, pace: Json, **scenes: Any) -> None:
    """Play one shard of a suite. `policy` names the results, and `spec` says what it is.

    `scenes` are the arguments of `read_benchmark`.
    """
    (piece,) = work.pieces
    out = work.out / piece.path(layout.TRIALS, policy=policy, suite=suite)
    out.mkdir(parents=True)
    benchmark = read_benchmark(work, **scenes)
    settings = RunSettings(**run, **pace)
    cases = (benchmark.case(index, suite, settings.seed, settings.time_limit) for index in piece.episodes)
    with closing(open_agent(spec, benchmark, settings)) as agent:
        for result in run_cases(cases, agent, settings.batch_size, lambda case: out / record_name(case.index)):
            print(f"{result.episode}: {result.outcome}", flush=True)
