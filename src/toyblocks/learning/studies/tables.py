"""A study's results: success with 95% intervals, as a table for people, one for programs, and figures."""

import csv
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

from toyblocks.evaluation.results.summary import wilson
from toyblocks.learning.studies.figures import Point, chart
from toyblocks.learning.studies.markdown import markdown_table, percent_cell

TABLE = "table.md"
VALUES = "table.csv"
BY_DEMONSTRATIONS = "demonstrations.svg"
BY_SKILL = "skills.svg"

# The kinds of rate.
TASK = "task"
SKILL = "skill"

COMPARISONS_NOTE = (
    "The comparisons give success in percent, with 95% Wilson intervals. A difference is from the first row, in points,"
    " with the 95% interval for the same scenes.\n"
)

type Json = Mapping[str, Any]


@dataclass(frozen=True)
class Rate:
    """A row of table.csv: one policy's episodes of a test, or its first tries at a skill in all tests."""

    policy: str
    input: str
    demonstrations: int
    recovery: bool
    cpu_minutes: float
    kind: str  # TASK or SKILL
    name: str
    successes: int
    trials: int
    low: float
    high: float

    @property
    def cell(self) -> str:
        return percent_cell(self.successes, self.trials)

    def point(self, series: str, column: str) -> Point:
        return Point(series, column, self.successes / self.trials, self.low, self.high)


def rates(policy: str, description: Json, tests: Mapping[str, Json]) -> list[Rate]:
    """From the content of a policy.json, and that of each test's metrics.json."""

    def rate(kind: str, name: str, successes: int, trials: int) -> Rate:
        low, high = wilson(successes, trials)
        return Rate(
            policy=policy,
            input=description["training"]["input"],
            demonstrations=description["demonstrations"],
            recovery=description["training"]["recovery"],
            cpu_minutes=round(description["progress"]["cpu_seconds"] / 60, 1),
            kind=kind,
            name=name,
            successes=successes,
            trials=trials,
            low=low,
            high=high,
        )

    successes = Counter[str]()
    tries = Counter[str]()
    for metrics in tests.values():
        for skill, counts in metrics["first_tries"].items():
            successes[skill] += counts["successes"]
            tries[skill] += counts["attempts"]
    by_task = [rate(TASK, name, metrics["successes"], metrics["episodes"]) for name, metrics in tests.items()]
    by_skill = [rate(SKILL, skill, successes[skill], tries[skill]) for skill in sorted(tries)]
    return by_task + by_skill


def _task_table(task_rates: Sequence[Rate]) -> str:
    episodes = {rate.name: rate.trials for rate in task_rates}
    header = ["Policy", "Input", "Demonstrations", "Recoveries", "Training CPU-minutes"]
    header += [f"`{task}` ({count})" for task, count in episodes.items()]
    cells = {(rate.policy, rate.name): rate.cell for rate in task_rates}
    rows = []
    for rate in {rate.policy: rate for rate in task_rates}.values():
        about = [rate.policy, rate.input, rate.demonstrations, "yes" if rate.recovery else "no", rate.cpu_minutes]
        rows.append([*about, *(cells.get((rate.policy, task), "") for task in episodes)])
    return markdown_table(header, rows)


def _skill_table(policies: Sequence[str], skill_rates: Sequence[Rate]) -> str:
    skills = sorted({rate.name for rate in skill_rates})
    cells = {(rate.policy, rate.name): f"{rate.cell} of {rate.trials}" for rate in skill_rates}
    rows = [[policy, *(cells.get((policy, skill), "not tried") for skill in skills)] for policy in policies]
    return markdown_table(["Policy", *skills], rows)


def _demonstrations_chart(task_rates: Sequence[Rate]) -> str:
    """Of the first test."""
    task = task_rates[0].name
    points = []
    for rate in sorted(task_rates, key=lambda rate: rate.demonstrations):
        if rate.name == task:
            series = f"{rate.input}, {'with' if rate.recovery else 'no'} recoveries"
            points.append(rate.point(series, str(rate.demonstrations)))
    return chart(f"Success on {task}", "Demonstrations", points, joined=True)


def write_rows(path: Path, rows: Sequence[Any]) -> None:
    """A CSV file of dataclasses of one kind."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(column.name for column in fields(rows[0]))
        writer.writerows(map(astuple, rows))


def write_tables(
    out: Path, found: Sequence[Rate], compared: Collection[str] = (), sections: Sequence[str] = ()
) -> None:
    """Write TABLE, VALUES and the figures into `out`. The first test is the one drawn against demonstrations.

    `sections` are the comparisons in Markdown. Their policies, `compared`, are left out of the first table and of the
    figures, unless there are no others.
    """
    shown = [rate for rate in found if rate.policy not in compared] or found
    task_rates = [rate for rate in shown if rate.kind == TASK]
    policies = list(dict.fromkeys(rate.policy for rate in found))
    paragraphs = [
        "Episodes that reach their goal, in percent, with 95% Wilson intervals:\n",
        _task_table(task_rates),
        "Tries at each skill that have their effect, up to each episode's first failed try:\n",
        _skill_table(policies, [rate for rate in found if rate.kind == SKILL]),
    ]
    if sections:
        paragraphs += [COMPARISONS_NOTE, *sections]
    skill_points = [rate.point(rate.policy, rate.name) for rate in shown if rate.kind == SKILL]
    texts = {
        TABLE: "\n".join(paragraphs),
        BY_DEMONSTRATIONS: _demonstrations_chart(task_rates),
        BY_SKILL: chart("Success at the first try", "Skill", skill_points, joined=False),
    }
    for name, text in texts.items():
        (out / name).write_text(text, encoding="utf-8")
    write_rows(out / VALUES, found)
