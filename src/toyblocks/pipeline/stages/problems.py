"""The stage that writes an experiment's problems down."""

import json
from typing import Any

from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Work
from toyblocks.tasks.pddl.problems import to_pddl
from toyblocks.tasks.problem import Problem


def problems(work: Work, *, problems: list[dict[str, Any]]) -> None:
    """Write each problem for the later stages, and as PDDL."""
    out = work.out / layout.PROBLEMS
    out.mkdir()
    for values in problems:
        (out / f"{values['name']}.json").write_text(json.dumps(values) + "\n")
        (out / f"{values['name']}.pddl").write_text(to_pddl(Problem.from_json(values)), encoding="utf-8")
