"""Simulate a dataset's first episode again, and draw its last frame large. Usage: DATASET PICTURE.png"""

import sys

from PIL import Image

import toyblocks

dataset, picture = sys.argv[1:]
episode = toyblocks.read_episode(dataset, 0)
states = toyblocks.replay(episode.scene, episode.actions)

renderer = toyblocks.Renderer(episode.scene, toyblocks.Look.model_validate(episode.look), ["front"], (640, 480))
Image.fromarray(renderer.render(states.arm[-1], states.fingers[-1], states.block_poses[-1])["front"]).save(picture)
print(episode.task)
