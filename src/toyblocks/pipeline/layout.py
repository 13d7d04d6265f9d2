"""Where things lie in an experiment's results folder. The patterns are the outputs of the Snakemake rules."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROBLEMS = "problems"
PLANS = "plans/{problem}/{shard}.json"
ROLLOUTS = "rollouts/{problem}/{shard}.npz"
FAILURES = "rollouts/{problem}/{shard}.failed.npz"
RENDERS = "renders/{render_pass}/{copy_index}/{problem}/{shard}"
MERGED = "merged"
DATASET = "dataset"
SUMMARY = "summary.json"
REPORT = "report.html"
TRIALS = "trials/{policy}/{suite}/{shard}"
EVALUATION = "evaluation/{policy}"
COMPARISON = "evaluation/report.html"
RECEIPTS = "receipts"
#: The resolved settings and back ends of the latest run. It also marks a folder as ours.
RECORD = f"{RECEIPTS}/experiment.json"
#: Files that someone added to a folder which was then rebuilt.
KEPT = "kept"

#: Holds nothing of value between runs.
WORK = ".work"
#: The next dataset, until it is complete and takes the place of the last.
ANNOTATED = f"{WORK}/dataset"
#: Output folders are built here, and renamed into place when complete.
SCRATCH = f"{WORK}/scratch"

#: Each stage's outputs. The first names the job.
OUTPUTS = {
    "problems": (PROBLEMS,),
    "plans": (PLANS,),
    "rollouts": (ROLLOUTS, FAILURES),
    "renders": (RENDERS,),
    "merged": (MERGED,),
    "annotated": (ANNOTATED,),
    "summary": (SUMMARY, REPORT),
    "dataset": (DATASET,),
    "trials": (TRIALS,),
    "evaluation": (EVALUATION,),
    "comparison": (COMPARISON,),
}


@dataclass(frozen=True)
class Piece:
    """One shard of one problem: its episodes `start` to `stop`, the last excluded."""

    problem: str
    shard: str
    start: int
    stop: int
    weight: float = 1.0  # how long each episode is, roughly, in three-block towers

    @property
    def episodes(self) -> range:
        return range(self.start, self.stop)

    def path(self, pattern: str, **wildcards: object) -> str:
        """Its file under one of the patterns above."""
        return pattern.format(problem=self.problem, shard=self.shard, **wildcards)


def receipt(output: str) -> str:
    """Where the receipt of the product with this first output lies."""
    return f"{RECEIPTS}/{output.removeprefix('.')}.receipt"


def read_problem(folder: Path, name: str) -> dict[str, Any]:
    """A problem of the results in `folder`, as `Problem.to_json` gave it."""
    return json.loads((folder / PROBLEMS / f"{name}.json").read_bytes())
