"""The stage that joins the shards, unless a problem fell short of its episodes."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.writing.merge import merge
from toyblocks.dataset.writing.sources import ShardFiles
from toyblocks.errors import ToyBlocksError
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Report, Work
from toyblocks.pipeline.layout import Piece
from toyblocks.pipeline.receipts import Product
from toyblocks.pipeline.stages.summary import Takes, write_summary
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.storage import list_rollouts, read_rollouts

#: A message names this many hopeless problems. summary.json has them all.
MOST_NAMED = 10


@dataclass
class Shortfall:
    """The episodes that one problem did not deliver."""

    missing: int = 0
    reasons: Counter[str] = field(default_factory=Counter)  # over the failed scenes of those episodes
    detail: str = ""  # of one of them


def _find_hopeless(work: Work) -> dict[str, Shortfall]:
    """By name, the problems with episodes missing from their rollouts."""
    hopeless: dict[str, Shortfall] = defaultdict(Shortfall)
    for piece in work.pieces:
        delivered = {rollout.order for rollout in list_rollouts(work.folder / piece.path(layout.ROLLOUTS))}
        missing = set(piece.episodes) - delivered
        if not missing:
            continue
        shortfall = hopeless[piece.problem]
        shortfall.missing += len(missing)
        for failed in read_rollouts(work.folder / piece.path(layout.FAILURES)):
            if failed.order in missing:
                shortfall.reasons[failed.failure] += 1
                shortfall.detail = shortfall.detail or failed.detail
    return dict(hopeless)


def _describe(hopeless: Mapping[str, Shortfall]) -> str:
    """A few lines that name the problems and say why they failed."""
    lines = ["These problems kept failing:"]
    for name, shortfall in islice(hopeless.items(), MOST_NAMED):
        reasons = ", ".join(f"{reason} ({count}x)" for reason, count in shortfall.reasons.most_common())
        example = f" For example: {shortfall.detail}" if shortfall.detail else ""
        lines.append(f"  {name} lacks {shortfall.missing} of its episodes: {reasons}.{example}")
    if len(hopeless) > MOST_NAMED:
        lines.append(f"  and {len(hopeless) - MOST_NAMED} more.")
    return "\n".join(lines)


def _publish_summary(work: Work, takes: Takes) -> None:
    """The summary's own job waits for a dataset, so a run that stops here writes what there is to know."""
    write_summary(work, takes, title=work.folder.resolve().name, dataset=None)
    unfinished = Product((layout.SUMMARY, layout.REPORT), fingerprint="")
    unfinished.publish(work.folder, work.out)


def _shard_files(work: Work, piece: Piece, takes: Takes) -> ShardFiles:
    renders = {
        (name, copy): work.folder / piece.path(layout.RENDERS, render_pass=name, copy_index=copy)
        for name, copy in takes
    }
    return ShardFiles(work.folder / piece.path(layout.ROLLOUTS), renders)


def merged(
    work: Work, *, takes: Takes, dataset: dict[str, Any], seed: int, size: list[int], hopeless_problems: str
) -> Report:
    """Write all shards as one dataset without labels, and the names of the problems that it holds."""
    hopeless = _find_hopeless(work)
    pieces = [piece for piece in work.pieces if piece.problem not in hopeless]
    if hopeless and (hopeless_problems == "stop" or not pieces):
        _publish_summary(work, takes)
        advice = "To merge the other problems, put `hopeless_problems: skip` in the experiment file. " if pieces else ""
        details = (work.folder / layout.SUMMARY).absolute()
        raise ToyBlocksError(f"{_describe(hopeless)}\n{advice}The details are in {details}.")

    width, height = size
    shards = [_shard_files(work, piece, takes) for piece in pieces]
    names = list(dict.fromkeys(piece.problem for piece in pieces))
    problems = [Problem.from_json(work.problem(name)) for name in names]
    settings = DatasetSettings(**dataset)
    merge(shards, work.out / layout.MERGED, settings, seed=seed, size=(width, height), problems=problems)
    (work.out / layout.MERGED_PROBLEMS).write_text(json.dumps(names))
    return Report(warning=f"{_describe(hopeless)}\nThe dataset is made without them." if hopeless else "")
