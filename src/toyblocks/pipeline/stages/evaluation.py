"""The stages that measure each policy's trials, and compare the policies."""

import shutil
from typing import Any

from toyblocks.evaluation.policies.loading import with_its_oracle
from toyblocks.evaluation.results.folder import write_results
from toyblocks.evaluation.results.records import record_name
from toyblocks.evaluation.results.report import write_report
from toyblocks.experiment.evaluation import RunSettings
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Work
from toyblocks.pipeline.stages.trials import read_benchmark
from toyblocks.storage.files import partial_path


def evaluation(work: Work, *, policy: str, spec: str, run: dict[str, Any], **scenes: Any) -> None:
    """Measure and film one policy's trials. `scenes` are the arguments of `read_benchmark`."""
    settings = with_its_oracle(spec, RunSettings(**run))
    records = [
        work.folder / piece.path(layout.TRIALS, policy=policy, suite=suite) / record_name(index)
        for suite in settings.suites
        for piece in work.pieces
        for index in piece.episodes
    ]
    out = work.out / layout.EVALUATION.format(policy=policy)
    out.mkdir(parents=True)
    write_results(out, records, read_benchmark(work, **scenes), settings, spec, title=policy)


def comparison(work: Work, *, policies: list[str]) -> None:
    """Show the policies side by side."""
    # The page links to their videos from where it is written.
    page = partial_path(work.folder / layout.COMPARISON)
    write_report([work.folder / layout.EVALUATION.format(policy=name) for name in policies], page)
    (work.out / layout.COMPARISON).parent.mkdir()
    shutil.move(page, work.out / layout.COMPARISON)
