"""The work of the evaluation's stages, which write what `toyblocks eval` does, shard by shard."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from toyblocks.evaluation.policies.loading import open_agent
from toyblocks.evaluation.results.records import record_name
from toyblocks.evaluation.runner import run_cases
from toyblocks.evaluation.suites.sources import Source
from toyblocks.experiment.evaluation import RunSettings
from toyblocks.pipeline import layout
from toyblocks.pipeline.layout import Piece


def play_shard(out: Path, piece: Piece, policy: str, suite: str, source: Source, run: dict[str, Any]) -> None:
    """Write a record of each of the piece's episodes into `out`."""
    settings = RunSettings(**run)
    cases = (source.case(index, suite, settings.seed, settings.time_limit) for index in piece.episodes)
    with closing(open_agent(policy, source, settings)) as agent:
        for result in run_cases(cases, agent, settings.batch_size, lambda case: out / record_name(case.index)):
            print(f"{result.episode}: {result.outcome}", flush=True)


def records(folder: Path, pieces: Sequence[Piece], name: str, suites: Sequence[str]) -> list[Path]:
    """Those of the policy called `name`, in order."""
    return [
        folder / piece.path(layout.TRIALS, policy=name, suite=suite) / record_name(index)
        for suite in suites
        for piece in pieces
        for index in piece.episodes
    ]
