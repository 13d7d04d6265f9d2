"""The stage that makes a study's tables and figures."""

import json

from toyblocks.learning.studies.tables import rates, write_tables
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Work


def study(work: Work, *, policies: list[str], tests: list[str]) -> None:
    found = []
    for name in policies:
        checkpoint = work.folder / layout.POLICY.format(policy=name)
        description = json.loads((checkpoint / "policy.json").read_bytes())
        metrics = {}
        for test in tests:
            results = work.folder / layout.POLICY_TEST.format(policy=name, test=test)
            metrics[test] = json.loads((results / "metrics.json").read_bytes())
        found += rates(name, description, metrics)
    write_tables(work.out, found)
