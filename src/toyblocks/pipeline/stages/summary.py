"""The stage that says how an experiment went, in summary.json and report.html."""

from itertools import groupby
from pathlib import Path

from toyblocks.dataset.report.page import write_report
from toyblocks.dataset.report.summary import ProblemFiles, summarize
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Work
from toyblocks.pipeline.receipts import read_receipt

type Takes = list[tuple[str, int]]  # each pass and copy


def _stage_seconds(work: Work, takes: Takes, has_dataset: bool) -> dict[str, float]:
    outputs = {
        "plans": [piece.path(layout.PLANS) for piece in work.pieces],
        "rollouts": [piece.path(layout.ROLLOUTS) for piece in work.pieces],
        "renders": [
            piece.path(layout.RENDERS, render_pass=name, copy_index=copy)
            for name, copy in takes
            for piece in work.pieces
        ],
    }
    if has_dataset:
        outputs |= {"merged": [layout.MERGED], "annotated": [layout.DATASET]}
    return {
        stage: sum((read_receipt(work.folder, name) or {}).get("seconds", 0) for name in names)
        for stage, names in outputs.items()
    }


def _problem_files(work: Work) -> list[ProblemFiles]:
    problems = []
    for name, group in groupby(work.pieces, lambda piece: piece.problem):
        pieces = list(group)
        rollouts = [work.folder / piece.path(layout.ROLLOUTS) for piece in pieces]
        failures = [work.folder / piece.path(layout.FAILURES) for piece in pieces]
        episodes = sum(len(piece.episodes) for piece in pieces)
        problems.append(ProblemFiles(name, episodes, rollouts, failures))
    return problems


def write_summary(work: Work, takes: Takes, title: str, dataset: Path | None) -> None:
    """Write both files; without a `dataset`, of the stages before merging."""
    seconds = _stage_seconds(work, takes, has_dataset=dataset is not None)
    summarize(_problem_files(work), work.out / layout.SUMMARY, seconds)
    write_report(work.out / layout.SUMMARY, dataset, work.out / layout.REPORT, title)


def summary(work: Work, *, name: str, takes: Takes) -> None:
    write_summary(work, takes, name, dataset=work.folder / layout.DATASET)
