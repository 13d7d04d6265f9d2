"""A run's folder: metrics, the table of episodes, videos, the report and the failures, all made from its records."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import yaml

from toyblocks.evaluation.results.metrics import Result
from toyblocks.evaluation.results.records import read_arrays, read_result
from toyblocks.evaluation.results.report import EPISODES, FORMAT_VERSION, METRICS, REPORT, report_page
from toyblocks.evaluation.results.summary import summarize
from toyblocks.evaluation.results.videos import film
from toyblocks.evaluation.suites.benchmark import Benchmark, Selection
from toyblocks.experiment.evaluation import PACING, RunSettings
from toyblocks.experiment.schema import Experiment
from toyblocks.render.settings import RenderSettings
from toyblocks.storage.publishing import OwnFiles
from toyblocks.tasks import failures

VIDEOS = "videos"
RECOVERIES = "recoveries.yaml"
#: All that `write_results` makes.
NAMES = (METRICS, EPISODES, REPORT, VIDEOS, failures.FILE, RECOVERIES)
FORMULA_STARTS = ("=", "+", "-", "@")  # of text that a spreadsheet would run


@dataclass(frozen=True)
class RunInfo:
    """What is known of a run beside its records."""

    policy: str
    settings: RunSettings
    selection: Selection
    error: str = ""  # what cut it short, if anything did
    title: str = ""  # its name in the report; by default its folder's


@dataclass
class _Gathered:
    results: list[Result] = field(default_factory=list)
    failed_states: list[dict[str, Any]] = field(default_factory=list)
    to_film: list[tuple[Result, Path]] = field(default_factory=list)  # each with its record


def _gather(records: Iterable[Path], video_count: int) -> _Gathered:
    """The first `video_count` successes of each suite are to be filmed, and as many failures."""
    gathered = _Gathered()
    seen = Counter[tuple[str, bool]]()
    for path in records:
        result, failed_states = read_result(path)
        gathered.results.append(result)
        gathered.failed_states += failed_states
        seen[result.suite, result.success] += 1
        if seen[result.suite, result.success] <= video_count:
            gathered.to_film.append((result, path))
    return gathered


def _video_name(result: Result) -> str:
    return f"{VIDEOS}/{result.suite}_{result.episode:06}.mp4"


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        value = "; ".join(f"{action} {good}/{tried}" for action, (good, tried) in value.items())
    elif isinstance(value, list):
        value = " ".join(value)
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def _write_table(path: Path, results: Sequence[Result], videos: set[str]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*(column.name for column in fields(Result)), "video"])
        for result in results:
            video = _video_name(result)
            writer.writerow([*map(_cell, asdict(result).values()), video if video in videos else ""])


def _differences(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value != defaults.get(key)}


def _recoveries(benchmark: Benchmark) -> str:
    """An experiment whose dataset can be trained on together with the one that the policy knows."""
    values: dict[str, Any] = {
        **_differences(benchmark.rig, Experiment.model_construct(tasks=()).model_dump(mode="json")),
        "tasks": [{"failures": failures.FILE}],
        "episodes": 1,
        "hopeless_problems": "skip",
    }
    if render := _differences(benchmark.render.model_dump(mode="json"), RenderSettings().model_dump(mode="json")):
        values["render"] = render
    if dataset := benchmark.dataset.model_dump(mode="json", exclude_defaults=True):
        values["dataset"] = dataset
    text = yaml.safe_dump(values, sort_keys=False, default_flow_style=None)
    return f"# The expert's recoveries from the states in {failures.FILE}.\n{text}"


def _metrics(results: Sequence[Result], benchmark: Benchmark, run: RunInfo) -> dict[str, Any]:
    asked = run.selection.episode_count
    return {
        "format_version": FORMAT_VERSION,
        "policy": run.policy,
        "robot": benchmark.robot.name,
        "fps": benchmark.clock.fps,
        "complete": len(results) == asked,
        "error": run.error or None,
        "episodes_asked": asked,
        "left_out": run.selection.left_out,
        **summarize(results),
        "settings": run.settings.model_dump(mode="json", exclude=PACING),
    }


def write_results(files: OwnFiles, records: Iterable[Path], benchmark: Benchmark, run: RunInfo) -> dict[str, Any]:
    """Write NAMES into the folder of `files`, and return the metrics. A run that was cut short is not filmed."""
    gathered = _gather(records, 0 if run.error else run.settings.videos)
    metrics = _metrics(gathered.results, benchmark, run)
    files.remove(VIDEOS)
    with files.writing(METRICS) as partial:
        partial.write_text(json.dumps(metrics, indent=1, allow_nan=False) + "\n")
    with files.writing(EPISODES) as partial:
        _write_table(partial, gathered.results, {_video_name(result) for result, _ in gathered.to_film})
    with files.writing(failures.FILE) as partial:
        failures.write_failures(partial, gathered.failed_states)
    with files.writing(RECOVERIES) as partial:
        partial.write_text(_recoveries(benchmark), encoding="utf-8")
    for result, record in gathered.to_film:
        case = benchmark.case(result.episode, result.suite, run.settings.seed)
        with files.writing(_video_name(result)) as partial:
            film(partial, case, read_arrays(record)["qpos"], case.filmed or [case.points_camera])
    with files.writing(REPORT) as partial:
        partial.write_bytes(report_page([files.folder], files.folder / REPORT, run.title))
    return metrics
