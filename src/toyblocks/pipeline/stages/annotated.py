"""The stage that makes the finished dataset of the merged one."""

import json
from typing import Any

from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.writing.annotate import annotate
from toyblocks.dataset.writing.provenance import Provenance
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Work
from toyblocks.tasks.problem import Problem


def annotated(work: Work, *, name: str, config: dict[str, Any], copied: list[str]) -> None:
    """Add the labels, the provenance and the card. The `copied` problems' episodes are from another dataset."""
    names = json.loads((work.folder / layout.MERGED_PROBLEMS).read_bytes())
    problems = [Problem.from_json(work.problem(problem)) for problem in names]
    looks = {entry["name"]: entry["look"] for entry in config["render"]["passes"]}
    provenance = Provenance(name, config, problems, looks, copied=copied)
    annotate(work.folder / layout.MERGED, work.out / layout.DATASET, DatasetSettings(**config["dataset"]), provenance)
