"""A whole run in one process: what `toyblocks eval` does."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.evaluation.policies.loading import open_agent, policy_name, with_its_oracle
from toyblocks.evaluation.policies.policy_files import policy_identity
from toyblocks.evaluation.results import folder as results
from toyblocks.evaluation.results.metrics import Result
from toyblocks.evaluation.results.records import record_name
from toyblocks.evaluation.runner import run_cases
from toyblocks.evaluation.suites.cases import Case
from toyblocks.evaluation.suites.opening import open_source
from toyblocks.evaluation.suites.sources import Source
from toyblocks.experiment.evaluation import DECISIVE, RunSettings, run_settings
from toyblocks.storage.digests import digest, file_digest
from toyblocks.storage.files import atomic_file
from toyblocks.storage.locks import lock_out
from toyblocks.tasks.problem import Problem

RECORDS = "episodes"
RUN = f"{RECORDS}/run.json"  # what the records beside it are of; it also marks the folder as ours
LOCK = ".eval.lock"


def _identity(policy: str, source: Source, settings: RunSettings) -> dict[str, Any]:
    sections = (section.model_dump(mode="json") for section in (source.physics, source.render, source.dataset))
    content = digest(*sections, *(problem.to_json() for problem in source.problems), len(source.recordings))
    files = policy_identity(policy, file_digest)
    return {"format_version": 1, "policy": files, "source": content, **settings.model_dump(include=DECISIVE)}


@contextmanager
def _claimed(out: Path) -> Iterator[None]:
    """Hold the folder, unless a run would replace files there that no run made."""
    for path in (out / name for name in (*results.NAMES, RECORDS)):
        if os.path.lexists(path) and not (out / RUN).is_file():
            raise InputError(f"{path} was not made by this command, which would replace it. Choose another --out.")
    with lock_out(out, LOCK, "evaluation"):
        yield


def _check_resumable(out: Path, identity: dict[str, Any]) -> None:
    try:
        before = dict(json.loads((out / RUN).read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{out / RUN} is damaged. Run again without --resume.") from None
    if changed := [key for key, value in identity.items() if before.get(key) != value]:
        raise InputError(f"Can't resume: the run in {out} had another {changed[0].replace('_', ' ')}.")


def _start_afresh(out: Path, identity: dict[str, Any]) -> None:
    for folder in filter(Path.is_dir, (out / RECORDS).glob("*")):
        shutil.rmtree(folder)
    (out / results.METRICS).unlink(missing_ok=True)
    with atomic_file(out / RUN) as partial:
        partial.write_text(json.dumps(identity, indent=1) + "\n")


def evaluate(
    policy: str | Any,
    source: Source | Problem | Path | str,
    out: Path | str,
    *,
    resume: bool = False,
    progress: Callable[[Result, int, int], None] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Run `policy`, write the results into `out` and return the metrics. `options` are those of `RunSettings`.

    `progress` is told each result, how many episodes are finished, and of how many.
    """
    policy = str(policy) if isinstance(policy, Path) else policy
    source, out, name = open_source(source), Path(out), policy_name(policy)
    settings = run_settings(options | {"suites": options.get("suites") or source.default_suite})
    settings = with_its_oracle(policy, settings)
    identity = _identity(name, source, settings)
    paths: dict[tuple[str, int], Path] = {
        (suite, index): out / RECORDS / suite / record_name(index)
        for suite in settings.suites
        for index in source.indices(suite, settings.episodes)
    }
    with closing(open_agent(policy, source, settings)) as agent, _claimed(out):
        if ours := resume and (out / RUN).is_file():
            _check_resumable(out, identity)
        left = [key for key, path in paths.items() if not (ours and path.is_file())]

        def path(case: Case) -> Path:
            nonlocal ours
            if not ours:  # only now, so that a policy which fails at once leaves the last run's results alone
                _start_afresh(out, identity)
                ours = True
            return paths[case.suite, case.index]

        cases = (source.case(index, suite, settings.seed, settings.time_limit) for suite, index in left)
        try:
            for count, result in enumerate(run_cases(cases, agent, settings.batch_size, path), 1):
                if progress:
                    progress(result, len(paths) - len(left) + count, len(paths))
        except (ToyBlocksError, KeyboardInterrupt) as error:
            if not ours:
                raise
            cause = str(error) or "It was interrupted."
            kept = results.write_results(out, filter(Path.is_file, paths.values()), source, settings, name, cause)
            advice = f"{kept['episodes']} of {len(paths)} episodes are kept in {out}. Add --resume to go on from there."
            raise (type(error) if str(error) else ToyBlocksError)(f"{cause}\n{advice}") from error
        return results.write_results(out, paths.values(), source, settings, name)
