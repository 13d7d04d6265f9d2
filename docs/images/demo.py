"""Makes demo.webp: one `towers` episode at four times its speed, going through draws of the default look.

Run from the repository's root: ./run python docs/images/demo.py
"""

import numpy as np
from PIL import Image

from toyblocks.experiment.loading import load_input
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import Look, load_look
from toyblocks.render.renderer import Renderer
from toyblocks.vecgen.generation.episodes import generate

SIZE, STEP, FRAMES_A_LOOK = (360, 300), 8, 20

(rollout,) = generate(load_input("config/experiments/towers.yaml").problems[2], 1)
scene, frames, pictures = rollout.scene, rollout.frames, []
steady = {name: camera.model_dump() for name, camera in load_look("plain").cameras.items()}
look = Look.model_validate({"extends": "randomized", "sensor": {"noise": 0}, "cameras": steady})
for index, row in enumerate(range(0, len(frames), STEP)):
    if index % FRAMES_A_LOOK == 0:
        renderer = Renderer(scene, draw_look(look, ("demo", index), scene, frames.block_poses, SIZE), steady, SIZE)
    views = renderer.render(frames.arm[row], frames.fingers[row], frames.block_poses[row])
    pictures.append(Image.fromarray(np.hstack(list(views.values()))))
durations = [80] * (len(pictures) - 1) + [1500]
pictures[0].save("docs/images/demo.webp", save_all=True, append_images=pictures[1:], duration=durations, quality=72)
