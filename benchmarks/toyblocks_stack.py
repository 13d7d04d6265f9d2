"""Our two-block stacking demonstrations, timed, for `peers.py`. They are also stored, and their videos encoded.

Usage: toyblocks_stack.py EPISODES states|pixels
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from toyblocks import problem_from_sentence
from toyblocks.render.settings import RenderSettings
from toyblocks.render.stage import render_shard, warm_up
from toyblocks.vecgen.generation.episodes import attempt_all
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.vecgen.storage import write_rollouts

episodes = int(sys.argv[1])
pixels = sys.argv[2] == "pixels"
problem = problem_from_sentence("the red block is on the green block")
render = RenderSettings()  # two cameras of 224x224, in the default look
one_scene = ExecutionSettings(scenes_per_episode=1)
attempt_all([problem], 1)
if pixels:
    warm_up()

with tempfile.TemporaryDirectory() as scratch:
    shard = Path(scratch) / "rollouts.npz"
    began = time.process_time()
    verified = [rollout for rollout in attempt_all([problem], episodes, execution=one_scene) if not rollout.failure]
    write_rollouts(shard, verified)
    if pixels:
        render_shard(shard, Path(scratch) / "videos", render.film(render.passes[0].name), seed=0, copy=0)
    cpu_seconds = time.process_time() - began
frames = sum(len(rollout.frames) for rollout in verified)
print(json.dumps({"verified": len(verified), "frames": frames, "fps": problem.fps, "cpu_seconds": cpu_seconds}))
