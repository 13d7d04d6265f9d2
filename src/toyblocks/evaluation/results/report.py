"""`report.html`: one run, or several side by side. It needs no other file but the videos."""

import csv
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from toyblocks.errors import InputError, refuse_newer
from toyblocks.storage.files import atomic_file
from toyblocks.storage.publishing import OwnFiles

FORMAT_VERSION = 2  # of metrics.json and episodes.csv
METRICS = "metrics.json"
EPISODES = "episodes.csv"
REPORT = "report.html"
TITLE = "ToyBlocks evaluation"
TABLES = ("suites", "skills", "outcomes", "unmet")  # the parts of metrics.json that get a table of their own
MOST_ROWS = 500  # of a run's episodes on the page, failures first


@dataclass(frozen=True)
class Run:
    name: str
    metrics: dict[str, Any]
    rows: list[dict[str, str]]
    link: str  # from the page to its folder


def read_run(folder: Path, page: Path, name: str = "") -> Run:
    """The results in `folder`, for a report at `page`. By default a run goes by its folder's name."""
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


def read_successes(folder: Path) -> list[bool]:
    """Whether each of a run's episodes succeeded, in the order of their numbers."""
    with (folder / EPISODES).open(newline="", encoding="utf-8") as file:
        return [row["outcome"] == "success" for row in csv.DictReader(file)]


@cache
def _template() -> jinja2.Template:
    templates = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return templates.from_string(Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8"))


def report_page(folders: Sequence[Path], page: Path, name: str = "") -> bytes:
    """The content of a report at `page` that compares these runs. Each goes by its folder's name, or else by `name`."""
    names_collide = len({folder.resolve().name for folder in folders}) < len(folders)
    runs = [read_run(folder, page, str(folder) if names_collide else name) for folder in folders]
    row_names = {part: list(dict.fromkeys(key for run in runs for key in run.metrics[part])) for part in TABLES}
    return _template().render(title=TITLE, runs=runs, most_rows=MOST_ROWS, **row_names).encode(errors="replace")


def write_report(folders: Sequence[Path], page: Path, name: str = "") -> None:
    """The report alone, at a path that is ours."""
    with atomic_file(page) as partial:
        partial.write_bytes(report_page(folders, page, name))


def write_comparison(folders: Sequence[Path], out: Path) -> None:
    """The report alone, in a folder of the user's whose report.html, if it has one, is an evaluation's."""
    page = out / REPORT
    content = report_page(folders, page)
    try:
        out.mkdir(parents=True, exist_ok=True)
        is_foreign = page.exists() and TITLE.encode() not in page.read_bytes()
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}.") from error
    if is_foreign:
        raise InputError(f"{page} is no report of an evaluation, and would be replaced. Choose another --out.")
    with OwnFiles(out).writing(REPORT) as partial:
        partial.write_bytes(content)
