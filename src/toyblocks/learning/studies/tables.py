"""A study's results: success with 95% intervals, as a table for people, one for programs, and figures."""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

from toyblocks.evaluation.results.summary import wilson
from toyblocks.learning.studies.figures import Point, chart
from toyblocks.storage.files import atomic_file

TABLE = "table.md"
VALUES = "table.csv"
BY_DEMONSTRATIONS = "demonstrations.svg"
BY_SKILL = "skills.svg"

# The kinds of rate.
TASK = "task"
SKILL = "skill"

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
        return f"{100 * self.successes / self.trials:.0f} ({100 * self.low:.0f}-{100 * self.high:.0f})"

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


def _markdown(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    rule = ["---"] * len(header)
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, rule, *rows))


def _task_table(task_rates: Sequence[Rate]) -> str:
    episodes = {rate.name: rate.trials for rate in task_rates}
    header = ["Policy", "Input", "Demonstrations", "Recoveries", "Training CPU-minutes"]
    header += [f"`{task}` ({count})" for task, count in episodes.items()]
    rows: dict[str, list[object]] = {}
    for rate in task_rates:
        about = [rate.policy, rate.input, rate.demonstrations, "yes" if rate.recovery else "no", rate.cpu_minutes]
        rows.setdefault(rate.policy, about).append(rate.cell)
    return _markdown(header, list(rows.values()))


def _skill_table(policies: Sequence[str], skill_rates: Sequence[Rate]) -> str:
    skills = sorted({rate.name for rate in skill_rates})
    cells = {(rate.policy, rate.name): f"{rate.cell} of {rate.trials}" for rate in skill_rates}
    rows = [[policy, *(cells.get((policy, skill), "not tried") for skill in skills)] for policy in policies]
    return _markdown(["Policy", *skills], rows)


def _demonstrations_chart(task_rates: Sequence[Rate]) -> str:
    """Of the first test."""
    task = task_rates[0].name
    points = []
    for rate in sorted(task_rates, key=lambda rate: rate.demonstrations):
        if rate.name == task:
            series = f"{rate.input}, {'with' if rate.recovery else 'no'} recoveries"
            points.append(rate.point(series, str(rate.demonstrations)))
    return chart(f"Success on {task}", "Demonstrations", points, joined=True)


def write_tables(out: Path, found: Sequence[Rate]) -> None:
    """Write TABLE, VALUES and the figures into `out`. The first test is the one drawn against demonstrations."""
    with atomic_file(out / VALUES) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(column.name for column in fields(Rate))
        writer.writerows(map(astuple, found))

    task_rates = [rate for rate in found if rate.kind == TASK]
    skill_rates = [rate for rate in found if rate.kind == SKILL]
    policies = list(dict.fromkeys(rate.policy for rate in found))
    paragraphs = [
        "Episodes that reach their goal, in percent, with 95% Wilson intervals:\n",
        _task_table(task_rates),
        "Tries at each skill that have their effect, up to each episode's first failed try:\n",
        _skill_table(policies, skill_rates),
    ]
    skill_points = [rate.point(rate.policy, rate.name) for rate in skill_rates]
    texts = {
        TABLE: "\n".join(paragraphs),
        BY_DEMONSTRATIONS: _demonstrations_chart(task_rates),
        BY_SKILL: chart("Success at the first try", "Skill", skill_points, joined=False),
    }
    for name, text in texts.items():
        with atomic_file(out / name) as partial:
            partial.write_text(text, encoding="utf-8")
