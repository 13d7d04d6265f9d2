import numpy as np
import pytest

from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import Look
from toyblocks.render.renderer import Renderer
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.scene import Scene


@pytest.fixture
def make_scene():
    """A scene of 4 cm blocks from name -> (x, y, z) or a whole pose."""

    def make(places, **values):
        poses = np.array([[*place, 1, 0, 0, 0][:7] for place in places.values()], dtype=float)
        return Scene(blocks_from_names(list(places)), np.full(len(places), 0.04), poses, **values)

    return make


@pytest.fixture
def shoot():
    """The picture (as integers), depth and mask of a scene in one draw of a look given as plain values."""

    def render(scene, look=None, size=(224, 224), camera="front", draw=0):
        drawn = draw_look(Look.model_validate(look or {}), (draw,), scene, scene.poses[None], size)
        renderer = Renderer(scene, drawn, [camera], size)
        picture = renderer.render(scene.arm, scene.fingers, scene.poses)[camera]
        return picture.astype(int), *renderer.views[camera].labels()

    return render
