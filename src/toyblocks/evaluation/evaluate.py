"""A whole run in one process: what `toyblocks eval` does."""

import json
import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.evaluation.layout import RECORD_PATTERN, RECORDS, record_name
from toyblocks.evaluation.policies.agents import Agent
from toyblocks.evaluation.policies.loading import open_agent, policy_name, with_its_oracle
from toyblocks.evaluation.policies.policy_files import policy_identity
from toyblocks.evaluation.results.folder import NAMES, RunInfo, write_results
from toyblocks.evaluation.results.metrics import Result
from toyblocks.evaluation.results.records import Record, write_record
from toyblocks.evaluation.results.report import METRICS
from toyblocks.evaluation.runner import run_cases
from toyblocks.evaluation.suites.benchmark import Benchmark, Selection
from toyblocks.evaluation.suites.loading import load_benchmark
from toyblocks.experiment.evaluation import DECISIVE, run_settings
from toyblocks.storage.digests import file_digest
from toyblocks.storage.locks import lock_out
from toyblocks.storage.publishing import KEPT, OwnFiles
from toyblocks.tasks.problem import Problem

IDENTITY = f"{RECORDS}/run.json"  # says which run the records beside it are of; it also marks the folder as ours
LOCK = ".eval.lock"

type ProgressCallback = Callable[[Result, int, int], None]


def _refuse_foreign_folder(out: Path) -> None:
    if (out / IDENTITY).is_file():
        return
    for name in (*NAMES, RECORDS):
        if os.path.lexists(out / name):
            raise InputError(
                f"{out / name} was not made by this command, which would replace it. Choose another --out."
            )


class _RunFolder:
    """The folder of one run. An earlier run's results stay in it until this one has an episode to store."""

    def __init__(self, out: Path, benchmark: Benchmark, run: RunInfo, resume: bool) -> None:
        self.files = OwnFiles(out)
        self._identity = {
            "format_version": 1,
            "policy": policy_identity(run.policy, file_digest),
            "source": benchmark.digest,
            **run.settings.model_dump(include=DECISIVE),
            "high": run.settings.high and policy_identity(run.settings.high, file_digest),
        }
        self.is_of_this_run = resume and (out / IDENTITY).is_file()
        if self.is_of_this_run:
            self._require_same_run()

    def _require_same_run(self) -> None:
        out = self.files.folder
        try:
            stored = dict(json.loads((out / IDENTITY).read_bytes()))
        except (ValueError, TypeError):
            raise InputError(f"{out / IDENTITY} is damaged. Run again without --resume.") from None
        for key, value in self._identity.items():
            if stored.get(key) != value:
                raise InputError(f"Can't resume: the run in {out} had another {key.replace('_', ' ')}.")

    def _start_afresh(self) -> None:
        out = self.files.folder
        # Whatever has a record's name would later be taken for one of this run's.
        old_records = [path.relative_to(out) for path in (out / RECORDS).glob(f"*/{RECORD_PATTERN}")]
        self.files.vacate(METRICS, *old_records)
        with self.files.writing(IDENTITY) as partial:
            partial.write_text(json.dumps(self._identity, indent=1) + "\n")
        self.is_of_this_run = True

    def stored(self, selection: Selection) -> dict[tuple[str, int], Path]:
        """The records that it has of the selected episodes, in order, by suite and index."""
        if not self.is_of_this_run:
            return {}
        records = {}
        for suite, indices in selection.indices.items():
            folder = self.files.folder / RECORDS / suite
            names = {path.name for path in folder.glob(RECORD_PATTERN)}
            for index in indices if names else ():
                if record_name(index) in names:
                    records[suite, index] = folder / record_name(index)
        return records

    def store(self, record: Record) -> None:
        if not self.is_of_this_run:
            self._start_afresh()
        with self.files.writing(Path(RECORDS, record.result.suite, record_name(record.result.episode))) as partial:
            write_record(partial, record)


def _run(
    folder: _RunFolder, agent: Agent, benchmark: Benchmark, run: RunInfo, progress: ProgressCallback | None
) -> dict[str, Any]:
    settings = run.settings
    out = folder.files.folder
    total = run.selection.episode_count
    resumed = folder.stored(run.selection)
    episodes = ((suite, index) for suite, indices in run.selection.indices.items() for index in indices)
    left = (episode for episode in episodes if episode not in resumed)

    def finish(error: str = "") -> dict[str, Any]:
        records = folder.stored(run.selection).values()
        return write_results(folder.files, records, benchmark, replace(run, error=error))

    cases = (benchmark.case(index, suite, settings.seed, settings.time_limit) for suite, index in left)
    finished_count = len(resumed)
    try:
        for record in run_cases(cases, agent, settings.batch_size):
            folder.store(record)
            finished_count += 1
            if progress:
                progress(record.result, finished_count, total)
    except (ToyBlocksError, KeyboardInterrupt) as error:
        if not folder.is_of_this_run:
            raise
        failure = error if isinstance(error, ToyBlocksError) else ToyBlocksError("It was interrupted.")
        kept_count = finish(str(failure))["episodes"]
        advice = f"{kept_count} of {total} episodes are kept in {out}. Add --resume to go on from there."
        raise type(failure)(f"{failure}\n{advice}") from error
    return finish()


def evaluate(
    policy: str | Any,
    source: Benchmark | Problem | Path | str,
    out: Path | str,
    *,
    high: str | Path | Any = None,
    resume: bool = False,
    progress: ProgressCallback | None = None,
    note: Callable[[str], None] = lambda text: None,
    **options: Any,
) -> dict[str, Any]:
    """Run `policy`, write the results into `out` and return the metrics. `options` are those of `RunSettings`.

    `high` is a high level that gives `policy` its commands, in the same forms. `progress` is told each result, how
    many episodes are finished, and of how many. `note` is told in words of episodes that are left out, and of files
    that are moved out of the way.
    """
    policy = str(policy) if isinstance(policy, Path) else policy
    high = str(high) if isinstance(high, Path) else high
    out = Path(out)
    benchmark = load_benchmark(source)
    options["suites"] = options.get("suites") or benchmark.default_suite
    options["high"] = None if high is None else policy_name(high)
    settings = with_its_oracle(policy, run_settings(options))
    with closing(open_agent(policy, benchmark, settings, high)) as agent:
        run = RunInfo(policy_name(policy), settings, benchmark.select(settings, agent.cameras))
        for suite, reason in run.selection.left_out.items():
            note(f"{suite}: {reason}")
        _refuse_foreign_folder(out)
        with lock_out(out, LOCK, "evaluation"):
            folder = _RunFolder(out, benchmark, run, resume)
            metrics = _run(folder, agent, benchmark, run, progress)
    if folder.files.kept:
        note(f"Files that were in the way, and may be yours, are now in {out / KEPT}.")
    return metrics
