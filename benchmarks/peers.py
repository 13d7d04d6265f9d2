"""Verified two-block stacking episodes per CPU-minute, beside ManiSkill 3. See docs/performance.md for the set-up.

Usage: peers.py MANISKILL_PYTHON. Neither side's start-up counts. Ours also stores its episodes and encodes its videos.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from toyblocks import generate, problem_from_sentence
from toyblocks.render.settings import RenderSettings
from toyblocks.render.stage import render_shard, warm_up
from toyblocks.vecgen.storage import write_rollouts

EPISODES = 16
FILMED_BY_PEER = 2  # each takes about half a minute


def ours(folder: Path) -> tuple[float, float]:
    """Without pixels, and with two 224x224 cameras in the default look."""
    problem = problem_from_sentence("the red block is on the green block")
    render = RenderSettings()
    generate(problem, 1)
    warm_up()
    began = time.process_time()
    write_rollouts(folder / "rollouts.npz", generate(problem, EPISODES))
    simulated = time.process_time()
    render_shard(folder / "rollouts.npz", folder / "videos", render.film(render.passes[0].name), seed=0, copy=0)
    filmed = time.process_time()
    return 60 * EPISODES / (simulated - began), 60 * EPISODES / (filmed - began)


def theirs(python: str, episodes: int, mode: str) -> float:
    command = [python, str(Path(__file__).with_name("maniskill_stack.py")), str(episodes), mode]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(printed.splitlines()[-1])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        rates = ours(Path(scratch))
    for mode, count, own in zip(("states", "pixels"), (EPISODES, FILMED_BY_PEER), rates, strict=True):
        peer = theirs(sys.argv[1], count, mode)
        print(f"{mode}: ToyBlocks {own:.1f}, ManiSkill {peer:.2f} episodes per CPU-minute: {own / peer:.1f} times")
