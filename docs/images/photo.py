"""Makes photo.jpg: what `toyblocks preview --photo` writes for a calibration that is 2 cm off. The photo is a render.

Run from the repository's root: ./run python docs/images/photo.py
"""

import numpy as np
from PIL import Image

from toyblocks import Look, Renderer
from toyblocks.render.preview import bare_scene, over_photo
from toyblocks.robots import load_robot

SIZE = (480, 270)
LENS = {"intrinsics": [525, 524, 322, 181], "resolution": [640, 360], "distortion": [-0.05, 0.02, 0, 0, 0]}
TURN = [0.2, -0.4, -0.8, 0.4]

state = np.array([-0.2, -1.5, 2.1, -2.17, -1.57, 0, 0.085])
scene = bare_scene(load_robot("ur5e_robotiq"), state, table_height=-0.02)
real = Look(extends="randomized", cameras={"side": {"pose": [0.9, 0.3, 0.5, *TURN], **LENS}}).draw(scene, seed=4)
photo = Renderer(scene, real, ["side"], SIZE).render(scene.arm, scene.fingers, scene.poses)["side"]
calibrated = Look(cameras={"side": {"pose": [0.9, 0.32, 0.5, *TURN], **LENS}})
over_photo(calibrated, "side", scene, Image.fromarray(photo)).save("docs/images/photo.jpg", quality=85)
