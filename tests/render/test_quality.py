"""Pictures against the same drawn far larger, and the faults that such a comparison hides: specks, strays and waver."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import binary_erosion, maximum_filter

from toyblocks.render import shots
from toyblocks.render.look.schema import Look
from toyblocks.render.renderer import Renderer

LARGE = 896  # pixels: there the robot has its finest meshes
QUIET = {"extends": "randomized", "sensor": {"noise": 0}}


def posed(rollout, row):
    frames = rollout.frames
    return replace(rollout.scene, arm=frames.arm[row], fingers=frames.fingers[row], poses=frames.block_poses[row])


def picture_of(scene, look, camera, side):
    return Renderer(scene, look, [camera], (side, side)).render(scene.arm, scene.fingers, scene.poses)[camera]


def supersampled(scene, look, camera, side):
    factor = LARGE // side
    large = picture_of(scene, look, camera, side * factor)
    return large.reshape(side, factor, side, factor, 3).mean(axis=(1, 3))


@pytest.mark.parametrize(
    ("camera", "side", "decibels"), [("front", 96, 32.8), ("front", 224, 33.4), ("wrist", 96, 40.3), ("wrist", 224, 44)]
)
def test_pictures_are_close_to_a_supersampled_render(rollouts, camera, side, decibels):
    errors = []
    for draw, rollout in enumerate(rollouts):
        scene = posed(rollout, 25 * (draw + 1))
        look = Look.model_validate(QUIET).draw(scene, draw)
        errors.append(picture_of(scene, look, camera, side) - supersampled(scene, look, camera, side))
    assert 10 * np.log10(255**2 / np.mean(np.square(errors))) > decibels


def test_no_white_shows_through_the_arms_dark_covers(make_scene):
    scene = make_scene({"a": [0.9, 0.5, 0.02]}, arm=np.array([0.3, 0.3, 0, -1.8, 0.5, 2.1, 0.8]))
    at_forearm = {"x": 0.45, "y": 0.15, "z": 0.45, "distance": 0.9, "fov": 40, "keep_in_view": False}
    dark = specks = 0
    for azimuth in range(0, 360, 45):
        look = Look.model_validate({"cameras": {"front": at_forearm | {"azimuth": azimuth, "elevation": 30}}})
        true = supersampled(scene, look, "front", 224).mean(axis=-1)
        is_dark = maximum_filter(true, 3) < 90
        dark += is_dark.sum()
        specks += (is_dark & (picture_of(scene, look, "front", 224).mean(axis=-1) > true + 40)).sum()
    assert dark > 3000 and specks < 0.0025 * dark


def test_a_lone_pixel_inside_the_robots_mask_is_a_real_gap(rollouts, ray_cast):
    ring = np.ones((3, 3), bool)
    ring[1, 1] = False
    across_a_pixel = np.dstack(np.meshgrid(*[np.linspace(-0.5, 1.5, 9)] * 2))
    strays = []
    for draw, rollout in enumerate(rollouts):
        renderer = Renderer(rollout.scene, Look.model_validate(QUIET).draw(rollout.scene, draw), ["front"], (224, 224))
        view = renderer.views["front"]
        for row in range(0, len(rollout.frames), 8):
            scene = posed(rollout, row)
            renderer.render(scene.arm, scene.fingers, scene.poses)
            is_robot = view.labels()[1] == shots.ROBOT
            for pixel in np.argwhere(binary_erosion(is_robot, ring) & ~is_robot):
                slopes = (pixel[::-1] + across_a_pixel - view.camera.intrinsics[2:]) / view.camera.intrinsics[:2]
                _, true_mask = ray_cast(scene, view.camera.poses(scene.arm), slopes)
                if (true_mask != shots.ROBOT).mean() < 0.05:
                    strays.append((draw, row, pixel))
    assert not strays


@pytest.mark.parametrize("softness", [0.05, 0.4])
def test_the_shadow_of_fingers_just_above_the_table_moves_smoothly(make_scene, softness):
    """Seen from near by, as the arm creeps by a millimetre a frame."""
    scene = make_scene({"a": [0.9, 0.5, 0.02]}, arm=np.array([0, 0.58, 0, -2.1, 0, 2.68, 0.8]))
    near = {"x": 0.62, "y": 0, "z": 0, "elevation": 35, "distance": 0.5, "fov": 25, "keep_in_view": False}
    light = {"azimuth": -170, "elevation": 45, "softness": softness}
    table = {"material": "laminate", "gloss": 0, "seed": 1}
    look = Look.model_validate({"key_lights": light, "table": table, "cameras": {"front": near}})
    renderer = Renderer(scene, look, ["front"], (96, 96))
    greens = []
    on_table = True
    for step in range(24):
        picture = renderer.render(scene.arm + 0.002 * step * np.eye(7)[0], scene.fingers, scene.poses)["front"]
        greens.append(picture[..., 1].astype(int))
        on_table &= binary_erosion(renderer.views["front"].labels()[1] == shots.TABLE, iterations=2)
    greens = np.array(greens)[:, on_table]
    jerks = np.abs(np.diff(greens, 2, axis=0))
    assert np.ptp(greens, axis=0).max() > 30
    assert (jerks > 3).mean() < 0.002
