"""A run's folder: metrics, the table of episodes, videos, the report and the failures, all made from its records."""

import csv
import json
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import yaml

from toyblocks.evaluation.results.metrics import Result
from toyblocks.evaluation.results.records import read_record, read_states
from toyblocks.evaluation.results.report import EPISODES, FORMAT_VERSION, METRICS, REPORT, VIDEOS, write_report
from toyblocks.evaluation.results.summary import summarize
from toyblocks.evaluation.results.videos import film
from toyblocks.evaluation.suites.sources import Source
from toyblocks.experiment.evaluation import PACING, RunSettings
from toyblocks.render.look.schema import FRONT
from toyblocks.render.settings import RenderSettings
from toyblocks.storage.files import atomic_file
from toyblocks.tasks import failures

RECOVERIES = "recoveries.yaml"
#: All that `write_results` makes.
NAMES = (METRICS, EPISODES, REPORT, VIDEOS, failures.FILE, RECOVERIES)
RECOVERIES_PER_JOB = 16


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return "; ".join(f"{action} {good}/{tried}" for action, (good, tried) in value.items())
    text = " ".join(value) if isinstance(value, list) else value
    # A spreadsheet would take such text for a formula.
    return f"'{text}" if isinstance(text, str) and text.startswith(("=", "+", "-", "@")) else text


def _write_table(path: Path, results: Sequence[Result], videos: dict[tuple[str, int], str]) -> None:
    with atomic_file(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*(column.name for column in fields(Result)), "video"])
        for result in results:
            writer.writerow([*map(_cell, asdict(result).values()), videos.get((result.suite, result.episode), "")])


def _write_recoveries(path: Path, source: Source) -> None:
    """An experiment whose dataset can be trained on together with the one that the policy knows."""
    values: dict[str, Any] = {"tasks": [{"failures": failures.FILE}], "episodes": 1}
    values |= {"problems_per_job": RECOVERIES_PER_JOB, "hopeless_problems": "skip"}
    render, default = source.render.model_dump(mode="json"), RenderSettings().model_dump(mode="json")
    sections = {
        "render": {key: value for key, value in render.items() if value != default[key]},
        "dataset": source.dataset.model_dump(mode="json", exclude_defaults=True),
    }
    values |= {name: section for name, section in sections.items() if section}
    with atomic_file(path) as partial:
        text = yaml.safe_dump(values, sort_keys=False, default_flow_style=None)
        partial.write_text(f"# The expert's recoveries from the states in {failures.FILE}.\n{text}", encoding="utf-8")


def write_results(
    out: Path,
    records: Iterable[Path],
    source: Source,
    settings: RunSettings,
    policy: str,
    error: str = "",
    title: str = "",
) -> dict[str, Any]:
    """Write NAMES into `out`, and return the metrics. A run that `error` cut short is not filmed.

    `title` names the run in its report; by default the folder does.
    """
    results, states, videos, filmed = [], [], {}, Counter[tuple[str, bool]]()
    shutil.rmtree(out / VIDEOS, ignore_errors=True)
    for path in records:
        result, failed = read_record(path)
        results.append(result)
        states += failed
        filmed[result.suite, result.success] += 1
        if filmed[result.suite, result.success] <= settings.videos and not error:
            videos[result.suite, result.episode] = path
    names = {key: f"{VIDEOS}/{key[0]}_{key[1]:06}.mp4" for key in videos}
    asked = sum(len(source.indices(suite, settings.episodes)) for suite in settings.suites)
    metrics = {"format_version": FORMAT_VERSION, "policy": policy, "complete": len(results) == asked}
    metrics |= {"error": error or None, "episodes_asked": asked, **summarize(results)}
    metrics["settings"] = settings.model_dump(mode="json", exclude=PACING)
    with atomic_file(out / METRICS) as partial:
        partial.write_text(json.dumps(metrics, indent=1, allow_nan=False) + "\n")
    _write_table(out / EPISODES, results, names)
    failures.write_failures(out / failures.FILE, states)
    _write_recoveries(out / RECOVERIES, source)
    for (suite, episode), path in videos.items():
        case = source.case(episode, suite, settings.seed)
        film(out / names[suite, episode], case, read_states(path), source.cameras or [FRONT])
    write_report([out], out / REPORT, title)
    return metrics
