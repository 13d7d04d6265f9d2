"""The stages that measure each policy's trials, and compare the policies."""

import shutil
from pathlib import Path
from typing import Any

from toyblocks.evaluation.results.report import write_report
from toyblocks.evaluation.shards import gather_shards
from toyblocks.experiment.evaluation import RunSettings
from toyblocks.pipeline import layout
from toyblocks.pipeline.jobs.job import Work
from toyblocks.pipeline.stages.trials import read_benchmark
from toyblocks.storage.files import partial_path


def evaluation(work: Work, *, policy: str, spec: str, run: dict[str, Any], rig: dict[str, Any], **scenes: Any) -> None:
    """Measure and film one policy's trials. `rig` and `scenes` are the arguments of `read_benchmark`."""
    settings = RunSettings(**run)
    shards: dict[str, list[Path]] = {
        suite: [work.folder / piece.path(layout.TRIALS, policy=policy, suite=suite) for piece in work.pieces]
        for suite in settings.suites
    }
    out = work.out / layout.EVALUATION.format(policy=policy)
    out.mkdir(parents=True)
    gather_shards(out, shards, spec, read_benchmark(work, **scenes, **rig), settings, title=policy)


def comparison(work: Work, *, policies: list[str]) -> None:
    """Show the policies side by side."""
    # The page links to their videos from where it is written.
    page = partial_path(work.folder / layout.COMPARISON)
    write_report([work.folder / layout.EVALUATION.format(policy=name) for name in policies], page)
    (work.out / layout.COMPARISON).parent.mkdir()
    shutil.move(page, work.out / layout.COMPARISON)
