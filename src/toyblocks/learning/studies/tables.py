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

TABLE, VALUES, BY_DEMONSTRATIONS, BY_SKILL = "table.md", "table.csv", "demonstrations.svg", "skills.svg"
TASK, SKILL = "task", "skill"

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
    counts = {(TASK, name): (metrics["successes"], metrics["episodes"]) for name, metrics in tests.items()}
    successes, tries = Counter[str](), Counter[str]()
    for skill, tried in (pair for metrics in tests.values() for pair in metrics["first_tries"].items()):
        successes[skill] += tried["successes"]
        tries[skill] += tried["attempts"]
    counts |= {(SKILL, skill): (successes[skill], tries[skill]) for skill in sorted(tries)}
    training, minutes = description["training"], round(description["progress"]["cpu_seconds"] / 60, 1)
    about = (policy, training["input"], description["demonstrations"], training["recovery"], minutes)
    return [Rate(*about, *what, *count, *wilson(*count)) for what, count in counts.items()]


def _markdown(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *rows))


def _table(found: Sequence[Rate]) -> str:
    policies, cells = {one.policy: one for one in found}, {(one.policy, one.kind, one.name): one for one in found}
    tasks = {one.name: one.trials for one in found if one.kind == TASK}
    skills = sorted({one.name for one in found if one.kind == SKILL})
    by_task, by_skill = [], []
    for name, one in policies.items():
        about = [name, one.input, one.demonstrations, "yes" if one.recovery else "no", one.cpu_minutes]
        by_task.append([*about, *(cells[name, TASK, task].cell for task in tasks)])
        tried = (cells.get((name, SKILL, skill)) for skill in skills)
        by_skill.append([name, *(f"{rate.cell} of {rate.trials}" if rate else "not tried" for rate in tried)])
    header = ["Policy", "Input", "Demonstrations", "Recoveries", "Training CPU-minutes"]
    return "\n".join(
        [
            "Episodes that reach their goal, in percent, with 95% Wilson intervals:\n",
            _markdown([*header, *(f"`{task}` ({count})" for task, count in tasks.items())], by_task),
            "Tries at each skill that have their effect, up to each episode's first failed try:\n",
            _markdown(["Policy", *skills], by_skill),
        ]
    )


def write_tables(out: Path, found: Sequence[Rate]) -> None:
    """Write TABLE, VALUES and the figures into `out`. The first test is the one drawn against demonstrations."""
    with atomic_file(out / VALUES) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[column.name for column in fields(Rate)], *map(astuple, found)])
    task = found[0].name
    curve = sorted((one for one in found if (one.kind, one.name) == (TASK, task)), key=lambda one: one.demonstrations)
    sizes = [
        one.point(f"{one.input}, {'with' if one.recovery else 'no'} recoveries", str(one.demonstrations))
        for one in curve
    ]
    skills = [one.point(one.policy, one.name) for one in found if one.kind == SKILL]
    texts = {
        TABLE: _table(found),
        BY_DEMONSTRATIONS: chart(f"Success on {task}", "Demonstrations", sizes, joined=True),
        BY_SKILL: chart("Success at the first try", "Skill", skills, joined=False),
    }
    for name, text in texts.items():
        with atomic_file(out / name) as partial:
            partial.write_text(text, encoding="utf-8")
