"""Makes ai2.jpg, droid.jpg and so101.jpg: the middle and the end of one episode of each experiment, by each camera.

Run from the repository's root: ./run python docs/images/rigs.py
"""

import numpy as np
from PIL import Image

from toyblocks import Renderer, generate
from toyblocks.experiment.loading import load_input

PROBLEMS = {"ai2": 0, "droid": 3, "so101": 0}  # which of each experiment's
LOOK_SEEDS = {"ai2": (4, 1), "droid": (5, 6), "so101": (7, 8)}
WIDTH = 960

for name, index in PROBLEMS.items():
    loaded = load_input(f"config/experiments/{name}.yaml")
    settings = loaded.experiment.render
    (rollout,) = generate(loaded.problems[index], 1)
    frames = rollout.frames
    rows = []
    for seed, frame in zip(LOOK_SEEDS[name], [len(frames) // 2, len(frames) - 1], strict=True):
        look = settings.passes[0].look.draw(rollout.scene, seed, settings.size, frames.block_poses)
        renderer = Renderer(rollout.scene, look, settings.cameras, settings.size)
        pictures = renderer.render(frames.arm[frame], frames.fingers[frame], frames.block_poses[frame])
        rows.append(np.hstack(list(pictures.values())))
    sheet = Image.fromarray(np.vstack(rows))
    sheet.thumbnail((WIDTH, WIDTH), Image.Resampling.LANCZOS)
    sheet.save(f"docs/images/{name}.jpg", quality=85)
