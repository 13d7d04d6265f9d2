"""The lines that end a run: what was made, and what to do next."""

import json
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from toyblocks.pipeline import layout
from toyblocks.pipeline.display.progress import duration
from toyblocks.pipeline.jobs.job import Job


def dataset_lines(folder: Path, shown_as: Path) -> str:
    """What the finished dataset in the results `folder` holds, and what to do with it."""
    info = json.loads((folder / layout.DATASET / "meta/info.json").read_bytes())
    length = duration(info["total_frames"] / info["fps"])
    lines = [f"{shown_as / layout.DATASET} holds {info['total_episodes']} episodes, {length} of demonstration."]
    with suppress(OSError, ValueError, KeyError):  # it was not asked for, or has been deleted
        summary = json.loads((folder / layout.SUMMARY).read_bytes())
        report = shown_as / layout.REPORT
        lines.append(f"{summary['verified']} of {summary['attempted']} attempts were verified: see {report}.")
    dataset = shlex.quote(str(shown_as / layout.DATASET))
    lines += [
        "Next:",
        f"  toyblocks view {dataset}",
        f"  toyblocks check {dataset}",
        f"  toyblocks train {dataset} --out policy",
    ]
    return "\n".join(lines)


def closing_lines(folder: Path, jobs: Sequence[Job], shown_as: Path) -> str:
    """What these jobs made in the results `folder`."""
    stages = {job.stage for job in jobs}
    lines = []
    if "annotated" in stages:
        lines.append(dataset_lines(folder, shown_as))
    if "comparison" in stages:
        lines.append(f"The policies are compared in {shown_as / layout.COMPARISON}.")
    if "study" in stages:
        lines.append(f"The study's results are in {shown_as / layout.STUDY_TABLES[0]}.")
    if not lines:
        last = max(jobs, key=lambda job: list(layout.STAGES).index(job.stage))
        others = ", and all else that was asked for" if len(jobs) > 1 else ""
        lines.append(f"Made {shown_as / last.makes[0].outputs[0]}{others}.")
    return "\n".join(lines)
