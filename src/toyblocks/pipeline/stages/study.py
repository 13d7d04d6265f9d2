"""The stages that make a study's tables and figures."""

import json
from typing import Any

from toyblocks.evaluation.results.report import METRICS, read_successes
from toyblocks.learning.studies.comparisons import PLOT, write_comparison
from toyblocks.learning.studies.settings import Comparison
from toyblocks.learning.studies.tables import TABLE, rates, write_tables
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Work


def study_comparison(work: Work, *, comparison: str, compared: dict[str, Any]) -> None:
    """`compared` has the keys of the comparison of this name."""
    settings = Comparison(**compared)
    outcomes = {
        (policy, test): read_successes(work.folder / layout.POLICY_TEST.format(policy=policy, test=test))
        for policy in settings.policies.values()
        for test in settings.tests.values()
    }
    write_comparison(work.out / layout.STUDY_COMPARISON.format(comparison=comparison), settings, outcomes)


def _section(work: Work, comparison: str) -> str:
    folder = layout.STUDY_COMPARISON.format(comparison=comparison)
    table = (work.folder / folder / TABLE).read_text(encoding="utf-8")
    return f"## {comparison}\n\n{table}\n![{comparison}]({folder}/{PLOT})\n"


def study(work: Work, *, tests: list[tuple[str, list[str]]], compared: list[str], comparisons: list[str]) -> None:
    """`tests` has each policy with its tests. The policies in `compared` are shown by their `comparisons`."""
    found = []
    for name, own_tests in tests:
        checkpoint = work.folder / layout.POLICY.format(policy=name)
        description = json.loads((checkpoint / "policy.json").read_bytes())
        metrics = {}
        for test in own_tests:
            results = work.folder / layout.POLICY_TEST.format(policy=name, test=test)
            metrics[test] = json.loads((results / METRICS).read_bytes())
        found += rates(name, description, metrics)
    write_tables(work.out, found, compared, [_section(work, comparison) for comparison in comparisons])
