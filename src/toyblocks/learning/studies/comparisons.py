"""One comparison of a study: its policies on its tests, as a table for people, one for programs, and a plot."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from toyblocks.evaluation.results.summary import wilson
from toyblocks.learning.studies.differences import paired_difference
from toyblocks.learning.studies.figures import Point, chart
from toyblocks.learning.studies.markdown import escaped, markdown_table, percent_cell
from toyblocks.learning.studies.settings import Comparison
from toyblocks.learning.studies.tables import TABLE, VALUES, write_rows

PLOT = "plot.svg"

#: By the names of a policy and a test: whether each of the test's episodes succeeded, in order.
type Outcomes = Mapping[tuple[str, str], Sequence[bool]]


@dataclass(frozen=True)
class Cell:
    """A row of the comparison's table.csv. The difference is from the first policy, and None for that one."""

    policy: str
    test: str
    successes: int
    trials: int
    low: float
    high: float
    difference: float | None = None
    difference_low: float | None = None
    difference_high: float | None = None

    @property
    def difference_text(self) -> str:
        figures = (self.difference, self.difference_low, self.difference_high)
        points = [f"{round(100 * figure):+d}" for figure in figures if figure is not None]
        return "{} ({} to {})".format(*points) if points else ""


def _cells(comparison: Comparison, outcomes: Outcomes) -> Iterator[Cell]:
    first, *_ = comparison.policies.values()
    for policy in comparison.policies.values():
        for test in comparison.tests.values():
            own = outcomes[policy, test]
            difference = () if policy == first else paired_difference(own, outcomes[first, test])
            yield Cell(policy, test, sum(own), len(own), *wilson(sum(own), len(own)), *difference)


def _table(comparison: Comparison, cells: Mapping[tuple[str, str], Cell]) -> str:
    first, *_ = comparison.policies.values()
    header = [escaped(comparison.title)]
    for label, test in comparison.tests.items():
        header += [f"{escaped(label)} ({cells[first, test].trials})", "Difference"]
    rows = []
    for label, policy in comparison.policies.items():
        row = [escaped(label)]
        for test in comparison.tests.values():
            cell = cells[policy, test]
            row += [percent_cell(cell.successes, cell.trials), cell.difference_text]
        rows.append(row)
    return markdown_table(header, rows)


def _plot(comparison: Comparison, cells: Mapping[tuple[str, str], Cell]) -> str:
    """Labels that are all numbers are amounts of something, so their points are joined."""
    points = []
    for series, test in comparison.tests.items():
        for column, policy in comparison.policies.items():
            cell = cells[policy, test]
            points.append(Point(series, column, cell.successes / cell.trials, cell.low, cell.high))
    are_amounts = all(label.replace(",", "").isdecimal() for label in comparison.policies)
    return chart("Success", comparison.title, points, joined=are_amounts)


def write_comparison(out: Path, comparison: Comparison, outcomes: Outcomes) -> None:
    """Make the folder `out`, with TABLE, VALUES and PLOT."""
    cells = {(cell.policy, cell.test): cell for cell in _cells(comparison, outcomes)}
    out.mkdir(parents=True)
    write_rows(out / VALUES, list(cells.values()))
    (out / TABLE).write_text(_table(comparison, cells), encoding="utf-8")
    (out / PLOT).write_text(_plot(comparison, cells), encoding="utf-8")
