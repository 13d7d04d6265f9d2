"""Zones and bins in pictures, depth and masks."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_erosion

from toyblocks.render import shots
from toyblocks.render.cameras import Camera
from toyblocks.render.look import Look
from toyblocks.render.renderer import Renderer
from toyblocks.world.blocks import COLOURS
from toyblocks.world.regions import Region

BIN = Region("blue_bin", "bin", (0.55, -0.12), (0.12, 0.16), 0.5)
ZONE = Region("red_zone", "zone", (0.5, 0.14), (0.14, 0.1), -0.3)


def test_depth_and_masks_match_a_ray_cast(make_scene, ray_cast, pinhole_slopes):
    scene = make_scene({"a": [0.55, -0.12, 0.05], "red": [0.5, 0.14, 0.05]}, regions=(BIN, ZONE), table_height=0.03)
    look = Look.model_validate({"cameras": {"front": {"z": 0, "distance": 0.6}}})
    renderer = Renderer(scene, look, ["front"], (160, 120))
    renderer.render(scene.arm, scene.fingers, scene.poses)
    view = renderer.views["front"]
    depth, mask = view.labels()
    true_depth, true_mask = ray_cast(scene, view.camera.poses(scene.arm), pinhole_slopes(view.camera))
    for instance in (shots.FIRST_REGION, shots.FIRST_REGION + 1):
        shown = true_mask == instance
        assert shown.sum() > 400 and ((mask == instance) != shown).sum() < 0.05 * shown.sum()
        assert np.quantile(np.abs(depth - true_depth)[shown], 0.8) < 2e-5


def test_the_front_camera_keeps_empty_regions_in_view(make_scene):
    far_out = replace(BIN, centre=(0.62, -0.24))
    scene = make_scene({"a": [0.4, 0.1, 0.02]}, regions=(far_out, replace(ZONE, centre=(0.4, 0.25))))
    corners = np.vstack(
        [region.to_base((np.array(list(np.ndindex(2, 2))) - 0.5) * region.size) for region in scene.regions]
    )
    for seed in range(20):
        camera = Camera.in_scene(scene, Look(extends="randomized").draw(scene, seed).cameras["front"], (224, 224))
        pixels = camera.project(np.column_stack([corners, np.zeros(len(corners))]), scene.arm)
        assert (np.abs(pixels - 112) <= 112 + 1e-6).all()


def test_walls_and_blocks_cast_shadows_on_floors_and_table(make_scene, shoot):
    above = {"x": 0.7, "z": 0, "elevation": 90, "distance": 0.4, "keep_in_view": False}
    look = {"key_lights": {"azimuth": -90, "elevation": 30, "softness": 0}, "cameras": {"front": above}}
    zone = Region("white_zone", "zone", (0.7, 0.0), (0.16, 0.12))
    folded = np.array([0, -1.4, 0, -2.0, 0, 0.8, 0.8])
    bare = make_scene({"a": [1.0, 0.6, 0.02]}, regions=(zone,), arm=folded)
    camera = Camera.in_scene(bare, Look.model_validate(look).cameras["front"], (224, 224))
    plain = shoot(bare, look)[0]

    def kept_light(scene, y):
        column, row = camera.project(np.array([0.7, y, 0]), folded).astype(int)
        return shoot(scene, look)[0][row, column].sum() / plain[row, column].sum()

    walled = replace(bare, regions=(replace(zone, kind="bin"),))
    assert kept_light(walled, -0.04) < 0.85 and kept_light(walled, 0.085) < 0.85  # 2 cm behind each wall
    assert kept_light(walled, 0.0) > 0.98 and kept_light(walled, -0.09) > 0.98
    assert kept_light(make_scene({"a": [0.7, -0.04, 0.02]}, regions=(zone,), arm=folded), 0.02) < 0.85


def test_a_rim_looks_like_the_blocks_of_its_colour_and_they_show_on_the_floor(make_scene, shoot):
    places = {colour: [0.4 + slot // 4 * 0.1, slot % 4 * 0.1 - 0.15, 0.02] for slot, colour in enumerate(COLOURS)}
    for slot, colour in enumerate(COLOURS):
        scene = make_scene(places, regions=(Region(f"{colour}_zone", "zone", (0.5, 0.0), (0.4, 0.5)),))
        picture, _, mask = shoot(scene, {"blocks": {"marks": False}, "cameras": {"front": {"keep_in_view": False}}})
        camera = Camera.in_scene(scene, Look().cameras["front"], (224, 224))
        pixels = camera.project(np.array([[0.67, 0, 0], [0.62, 0, 0]]), scene.arm).astype(int)
        rim, floor = (picture[row, column] for column, row in pixels)
        blocks = [picture[binary_erosion(mask == shots.FIRST_BLOCK + other)] for other in range(len(COLOURS))]
        tops = np.array([pixels[0] for pixels in blocks])
        assert COLOURS[np.linalg.norm(tops - rim, axis=1).argmin()] == colour
        assert np.abs(tops[slot] - floor).max() > 25, colour
