"""Two-block stacking beside ManiSkill 3, as a Markdown table. See docs/performance.md for the set-up.

Usage: peers.py MANISKILL_PYTHON. Each side runs in a process of its own, and neither's start-up counts.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

EPISODES = 20
#: The last is that of the software Vulkan on which ManiSkill draws. Idle threads that spin would count as CPU time.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LP_NUM_THREADS"), "1")
MODES = {"states": "none", "pixels": "two of 224x224"}
HEADER = [
    *("Cameras", "", "Verified", "Seconds an episode", "Hz"),
    *("Episodes a CPU-minute", "Seconds of demonstration a CPU-second"),
]


def measure(python: str, script: str, mode: str) -> list[str]:
    """The cells from `Verified` on."""
    command = [python, str(Path(__file__).with_name(script)), str(EPISODES), mode]
    printed = subprocess.run(command, env=os.environ | ONE_THREAD, stdout=subprocess.PIPE, check=True).stdout
    found = json.loads(printed.splitlines()[-1])
    demonstrated = found["frames"] / found["fps"]
    return [
        f"{found['verified']}/{EPISODES}",
        f"{demonstrated / found['verified']:.1f}",
        str(found["fps"]),
        f"{60 * found['verified'] / found['cpu_seconds']:,.1f}",
        f"{demonstrated / found['cpu_seconds']:.2f}",
    ]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # both sides inherit this one core
    sides = {"ManiSkill": (sys.argv[1], "maniskill_stack.py"), "ToyBlocks": (sys.executable, "toyblocks_stack.py")}
    print(f"| {' | '.join(HEADER)} |\n{'|---' * len(HEADER)}|", flush=True)
    for mode, cameras in MODES.items():
        for name, (python, script) in sides.items():
            print(f"| {' | '.join([cameras, name, *measure(python, script, mode)])} |", flush=True)
