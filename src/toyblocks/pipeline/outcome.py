"""How an experiment went: its hopeless problems, summary.json and report.html."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path

from toyblocks.dataset.report.page import write_report
from toyblocks.dataset.report.summary import ProblemFiles, summarize
from toyblocks.pipeline import layout
from toyblocks.pipeline.layout import Piece
from toyblocks.pipeline.receipts import read_receipt
from toyblocks.vecgen.storage import read_rollouts

#: A message names this many hopeless problems. summary.json has them all.
MOST_NAMED = 10


@dataclass
class Shortfall:
    """The episodes that one problem did not deliver."""

    missing: int = 0
    reasons: Counter[str] = field(default_factory=Counter)  # over the failed scenes of those episodes
    detail: str = ""  # of one of them


def find_hopeless(folder: Path, pieces: Sequence[Piece]) -> dict[str, Shortfall]:
    """By name, the problems with episodes missing from their rollouts."""
    hopeless: dict[str, Shortfall] = defaultdict(Shortfall)
    for piece in pieces:
        delivered = {rollout.order for rollout in read_rollouts(folder / piece.path(layout.ROLLOUTS))}
        if missing := set(piece.episodes) - delivered:
            shortfall = hopeless[piece.problem]
            shortfall.missing += len(missing)
            for failed in read_rollouts(folder / piece.path(layout.FAILURES)):
                if failed.order in missing:
                    shortfall.reasons[failed.failure] += 1
                    shortfall.detail = shortfall.detail or failed.detail
    return dict(hopeless)


def describe_hopeless(hopeless: Mapping[str, Shortfall]) -> str:
    """A few lines that name the problems and say why they failed."""
    lines = ["These problems kept failing:"]
    for name, shortfall in islice(hopeless.items(), MOST_NAMED):
        reasons = ", ".join(f"{reason} ({count}x)" for reason, count in shortfall.reasons.most_common())
        example = f" For example: {shortfall.detail}" if shortfall.detail else ""
        lines.append(f"  {name} lacks {shortfall.missing} of its episodes: {reasons}.{example}")
    if len(hopeless) > MOST_NAMED:
        lines.append(f"  and {len(hopeless) - MOST_NAMED} more.")
    return "\n".join(lines)


def write_outcome(
    folder: Path, pieces: Sequence[Piece], takes: Sequence[tuple[str, int]], title: str, dataset: Path | None
) -> None:
    """Write summary.json and report.html; without a `dataset`, of the stages before merging."""
    outputs = {
        "plans": [piece.path(layout.PLANS) for piece in pieces],
        "rollouts": [piece.path(layout.ROLLOUTS) for piece in pieces],
        "renders": [
            piece.path(layout.RENDERS, render_pass=name, copy_index=copy) for name, copy in takes for piece in pieces
        ],
    }
    if dataset:
        outputs |= {"merged": [layout.MERGED], "annotated": [layout.ANNOTATED]}
    seconds = {
        stage: sum(receipt["seconds"] for name in names if (receipt := read_receipt(folder, name)))
        for stage, names in outputs.items()
    }
    problems = []
    for name, group in groupby(pieces, lambda piece: piece.problem):
        own = list(group)
        files = ([folder / piece.path(pattern) for piece in own] for pattern in (layout.ROLLOUTS, layout.FAILURES))
        problems.append(ProblemFiles(name, own[-1].stop, *files))
    summarize(problems, folder / layout.SUMMARY, seconds)
    write_report(folder / layout.SUMMARY, dataset, folder / layout.REPORT, title)
