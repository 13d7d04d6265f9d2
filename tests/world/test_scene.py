import json
from dataclasses import replace

import numpy as np
import pytest

from toyblocks.errors import InputError
from toyblocks.world.areas import Area, Rectangle
from toyblocks.world.regions import Region, region_named
from toyblocks.world.scene import Scene

FORMAT_2_KEYS = ("robot", "fps", "regions", "areas", "glyph_faces", "rules")


def test_a_scene_survives_json_and_one_of_format_1_keeps_its_rules(built):
    regions = (Region("blue_bin", "bin", (0.5, 0.1), (0.1, 0.2), 0.1),)
    areas = (Rectangle((0.4, -0.2), (0.6, 0.2)),)
    scene = replace(built(a=(0.5, 0)), fps=15, regions=regions, areas=areas, glyph_faces="all", rules=2)
    stored = json.loads(json.dumps(scene.to_json()))
    back = Scene.from_json(stored)
    assert all(getattr(back, key) == getattr(scene, key) for key in FORMAT_2_KEYS) and back.to_json() == stored
    old = Scene.from_json({key: value for key, value in stored.items() if key not in FORMAT_2_KEYS})
    assert (old.robot.name, old.fps, old.regions, old.glyph_faces, old.rules) == ("panda", 25, (), "one", 1)


def test_a_bin_s_walls_close_its_inside_exactly():
    region = Region("blue_bin", "bin", (0.5, 0.1), (0.1, 0.2), 0.3)
    points = np.random.default_rng(0).uniform([0.35, -0.05], [0.65, 0.25], (20_000, 2))
    in_a_wall = np.zeros(len(points), dtype=int)
    for pose, half in zip(*region.walls(0.05), strict=True):
        assert pose[2] - half[2] == pytest.approx(0.05)
        local = (points - pose[:2]) @ [1, 1j] * np.exp(-2j * np.arctan2(pose[6], pose[3]))
        in_a_wall += (np.abs(local.real) < half[0]) & (np.abs(local.imag) < half[1])
    assert in_a_wall.any() and (in_a_wall == ((region.depth(points) < 0) & (region.distance(points) == 0))).all()


def test_a_region_s_name_gives_its_colour():
    assert [region_named(name).colour for name in ("blue_bin", "zone_gray2")] == ["blue", "grey"]
    assert region_named("red_tray", "bin").kind == "bin"
    for name, message in (("bleu_bin", "Did you mean 'blue'"), ("red_blue_bin", "one colour"), ("red", "neither")):
        with pytest.raises(InputError, match=message):
            region_named(name)


def test_an_area_is_all_of_its_rectangles():
    area = Area((Rectangle((0, 0), (1, 1)), Rectangle((3, 0), (5, 1))))
    assert area.contains(np.array([[0.5, 0.5], [2, 0.5], [4, 1]])).tolist() == [True, False, True]
    assert area.nearest(np.array([[1.9, 2], [2.1, 0.5]])).tolist() == [[1, 1], [3, 0.5]]
    drawn = area.sample(np.random.default_rng(0), 600)
    assert area.contains(drawn).all() and np.mean(drawn[:, 0] > 2) == pytest.approx(2 / 3, abs=0.06)
