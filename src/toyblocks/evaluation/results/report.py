"""`report.html`: one run, or several side by side. It needs no other file but the videos."""

import csv
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from toyblocks.errors import InputError, refuse_newer
from toyblocks.storage.files import atomic_file

FORMAT_VERSION = 1  # of metrics.json and episodes.csv
METRICS, EPISODES, REPORT, VIDEOS = "metrics.json", "episodes.csv", "report.html", "videos"
TITLE = "ToyBlocks evaluation"
MOST_ROWS = 500  # of a run's episodes on the page, failures first


@dataclass(frozen=True)
class Run:
    name: str
    metrics: dict[str, Any]
    rows: list[dict[str, str]]
    link: str  # from the page to its folder


def read_run(folder: Path, page: Path, name: str = "") -> Run:
    folder = folder.parent if folder.name == METRICS else folder
    try:
        metrics = json.loads((folder / METRICS).read_bytes())
        refuse_newer(folder, metrics["format_version"], FORMAT_VERSION)
        with (folder / EPISODES).open(newline="", encoding="utf-8-sig") as file:
            rows = sorted(csv.DictReader(file), key=lambda row: row["outcome"] == "success")
        if not isinstance(metrics["suites"], dict):
            raise TypeError("'suites' is no mapping")
    except OSError as error:
        raise InputError(
            f"{folder} holds no results of `toyblocks eval`: {error.filename}: {error.strerror}."
        ) from None
    except (ValueError, LookupError, TypeError, csv.Error) as error:
        raise InputError(f"{folder} holds damaged results of `toyblocks eval` ({error!r:.200}).") from None
    link = quote(os.fsencode(os.path.relpath(folder.resolve(), page.resolve().parent)))
    return Run(name or folder.resolve().name, metrics, rows, link)


def write_report(folders: Sequence[Path], page: Path, name: str = "") -> None:
    """Compare the runs in these folders. Each goes by its folder's name, or else by `name`."""
    alike = len({folder.resolve().name for folder in folders}) < len(folders)
    runs = [read_run(folder, page, str(folder) if alike else name) for folder in folders]
    templates = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    text = templates.from_string(Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")).render(
        title=TITLE,
        runs=runs,
        most_rows=MOST_ROWS,
        **{
            part: list(dict.fromkeys(name for run in runs for name in run.metrics[part]))
            for part in ("suites", "skills", "outcomes", "unmet")
        },
    )
    with atomic_file(page) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace")


def write_comparison(folders: Sequence[Path], out: Path) -> None:
    """The report alone, in a folder whose report.html, if it has one, is an evaluation's."""
    try:
        if (out / REPORT).exists() and TITLE.encode() not in (out / REPORT).read_bytes():
            raise InputError(
                f"{out / REPORT} is no report of an evaluation, and would be replaced. Choose another --out."
            )
        write_report(folders, out / REPORT)
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}.") from error
