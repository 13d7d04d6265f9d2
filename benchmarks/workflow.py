"""The whole workflow from its first command to its last file, as a Markdown table. See docs/performance.md.

Usage: workflow.py [ROW...]. It counts CPU time, and needs kernels that an earlier run has compiled.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

#: By column, the stage's first output.
STAGES = {"Plan": "plans", "Simulate": "rollouts", "Render": "renders", "Merge": "merged", "Annotate": "dataset"}
#: A dry run has this many problems of each of the generators that are slowest to lay out.
DRY_RUNS = (17, 1667)
SLOW_GENERATORS = ("spell", "sort", "arrange")


def towers(problems: int, episodes: int, **render: list[int]) -> dict:
    tasks = [{"generator": "towers", "start": "any", "problems": problems}]
    return {"tasks": tasks, "episodes": episodes, "render": render}


#: Each row's experiment and cores.
ROWS = {
    "No video": (towers(40, 4, passes=[]), 2),
    "96x96": (towers(4, 8, size=[96, 96]), 1),
    "224x224": (towers(4, 3, size=[224, 224]), 1),
    "640x360": (towers(2, 2, size=[640, 360]), 1),
}


def receipts(out: Path, stage: str) -> list[dict]:
    paths = [*out.glob(f"receipts/{stage}.receipt"), *out.glob(f"receipts/{stage}/**/*.receipt")]
    return [json.loads(path.read_bytes()) for path in paths]


def children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def run(experiment: dict, cores: int, out: Path, *arguments: str) -> float:
    """The CPU seconds of `toyblocks run` and all its jobs."""
    path = out / "experiment.yaml"
    path.write_text(json.dumps(experiment))
    command = [sys.executable, "-m", "toyblocks.cli", "run", path, "--out", out, "--cores", str(cores), *arguments]
    before = children_cpu_seconds()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return children_cpu_seconds() - before


def measure(experiment: dict, cores: int, out: Path) -> list[str]:
    cpu = run(experiment, cores, out)
    summary = json.loads((out / "summary.json").read_bytes())
    stages = [receipts(out, stage) for stage in STAGES.values()]
    stored = sum(file.stat().st_size for file in (out / "dataset").rglob("*") if file.is_file())
    return [
        f"{summary['verified']}/{summary['attempted']}",
        f"{cpu:.0f}",
        f"{summary['demo_seconds'] / cpu:.1f}",
        *(f"{100 * sum(shard['cpu_seconds'] for shard in stage) / cpu:.0f}" for stage in stages),
        f"{max(shard['peak_mb'] for stage in stages for shard in stage):.0f}",
        f"{stored / 1e6 / (summary['demo_seconds'] / 3600):.0f}",
    ]


def main(names: list[str]) -> None:
    if not set(names) <= set(ROWS):
        sys.exit(f"{__doc__}Rows: {', '.join(map(repr, ROWS))}.")
    shares = [f"{name} %" for name in STAGES]
    header = ["Pictures", "Verified", "CPU seconds", "x real time", *shares, "Peak MB", "MB an hour"]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for name in names or ROWS:
        with tempfile.TemporaryDirectory() as out:
            print(f"| {' | '.join([name, *measure(*ROWS[name], Path(out))])} |", flush=True)
    for problems in () if names else DRY_RUNS:
        tasks = [{"generator": name, "problems": problems} for name in SLOW_GENERATORS]
        with tempfile.TemporaryDirectory() as out:
            cpu = run({"tasks": tasks}, 2, Path(out), "--", "--dry-run")
        print(f"A dry run of {problems * len(tasks):,} problems: {cpu:.1f} CPU seconds", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
