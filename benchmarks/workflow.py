"""The whole workflow from its first command to its last file, as a Markdown table. See docs/performance.md.

Usage: workflow.py [ROW...]. It needs two idle cores, and kernels that an earlier run has compiled.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TOWERS = (Path(__file__).parents[1] / "config/experiments/towers.yaml").read_text()
STAGES = ("plans", "rollouts", "renders", "merged", "dataset")


def towers(blocks: int, episodes: int) -> str:
    return f"{{tasks: [{{generator: towers, problems: 2, distractors: {blocks - 3}}}], episodes: {episodes // 2}}}"


#: Each row's experiment and cores.
ROWS = {
    "towers, 1 core": (TOWERS, 1),
    "towers": (TOWERS, 2),
    "towers, no video": (TOWERS + "render: {passes: []}\n", 2),
    "4 blocks": (towers(4, 10), 2),
    "8 blocks": (towers(8, 10), 2),
    "16 blocks": (towers(16, 10), 2),
    "8 blocks, 10 times": (towers(8, 100), 2),
}


def receipts(out: Path, stage: str) -> list[dict]:
    paths = [*out.glob(f"receipts/{stage}.receipt"), *out.glob(f"receipts/{stage}/**/*.receipt")]
    return [json.loads(path.read_bytes()) for path in paths]


def children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure(experiment: str, cores: int, folder: Path) -> list[str]:
    path = folder / "experiment.yaml"
    path.write_text(experiment)
    out = folder / "out"
    command = [sys.executable, "-m", "toyblocks.cli", "run", str(path), "--out", str(out), "--cores", str(cores)]
    began = time.monotonic()
    cpu_before = children_cpu_seconds()
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr)
    wall = time.monotonic() - began
    cpu = children_cpu_seconds() - cpu_before
    summary = json.loads((out / "summary.json").read_bytes())
    stages = [receipts(out, stage) for stage in STAGES]
    stored = sum(file.stat().st_size for file in (out / "dataset").rglob("*") if file.is_file())
    return [
        f"{summary['verified']}/{summary['attempted']}",
        f"{wall:.0f}",
        f"{summary['demo_seconds'] / wall:.1f}",
        *(f"{100 * sum(job['cpu_seconds'] for job in jobs) / cpu:.1f}" for jobs in stages),
        f"{max(job['peak_mb'] for jobs in stages for job in jobs):.0f}",
        f"{stored / 1e6 / (summary['demo_seconds'] / 3600):.0f}",
    ]


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(ROWS):
        sys.exit(f"{__doc__}Rows: {', '.join(map(repr, ROWS))}.")
    shares = [f"{name} %" for name in ("Plan", "Simulate", "Render", "Merge", "Annotate")]
    header = ["Run", "Verified", "Seconds", "x real time", *shares, "Peak MB", "MB an hour"]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for name in sys.argv[1:] or ROWS:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"| {' | '.join([name, *measure(*ROWS[name], Path(scratch))])} |", flush=True)
