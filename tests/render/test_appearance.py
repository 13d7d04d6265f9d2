"""What the pictures show: glyphs, marks, colours, shadows, reflections and the sensor."""

import colorsys
import itertools

import numpy as np
import OpenEXR
import pytest
from PIL import Image
from scipy.ndimage import binary_erosion

from toyblocks.render import shots
from toyblocks.render.assets.materials import MATERIALS
from toyblocks.world.orientations import FACE_FRONT, FACE_UP, QUATERNIONS

HEAD_ON = {"x": 0.52, "z": 0.02, "elevation": 0, "distance": 0.5, "fov": 5.725, "keep_in_view": False}  # 1 mm a pixel
ABOVE = {"x": 0.6, "z": 0, "elevation": 90, "distance": 10, "fov": 5, "keep_in_view": False}
ABOVE_SCALE = 100 / np.tan(np.radians(2.5)) / 10  # pixels a metre in a picture of 200
FOLDED = np.array([0, -1.4, 0, -2.0, 0, 0.8, 0.8])  # the arm, leaning back from the table
GREY_TABLE = {"material": "laminate", "seed": 1, "gloss": 0}


@pytest.fixture
def front_face(make_scene, shoot):
    """The brightness (40, 40) of the face that a block in one of the 24 orientations shows to the front."""

    def show(name, orientation, marks=True, glyph_faces="one"):
        scene = make_scene({name: [0.5, 0, 0.02, *QUATERNIONS[orientation]]}, arm=FOLDED, glyph_faces=glyph_faces)
        look = {"cameras": {"front": HEAD_ON}, "blocks": {"marks": marks}}
        return shoot(scene, look, size=(50, 50))[0][5:45, 5:45].mean(axis=-1)

    return show


def test_o2_shows_the_glyph_upright_unmirrored_and_large(front_face):
    face = front_face("l", 1)[4:-4, 4:-4]
    ink = face < (face.min() + face.max()) / 2
    rows, columns = np.nonzero(ink)
    assert np.ptp(rows) > 0.65 * 40
    assert ink[rows.max() - 1, columns.max() - 1] and ink[rows.min() + 1, columns.min() + 1]
    assert not ink[rows.min() + 1, columns.max() - 1]


def test_only_face_five_tells_the_glyph(front_face):
    for orientation in range(0, 24, 2):
        same = np.abs(front_face("k", orientation) - front_face("w", orientation)).max() < 8
        assert same == (FACE_FRONT[orientation] != "five")


@pytest.mark.parametrize("name", ["f", "red"])
def test_every_orientation_is_recognisable_from_the_front(front_face, name):
    faces = [front_face(name, orientation) for orientation in range(24)]
    assert min((np.abs(one - other) > 10).sum() for one, other in itertools.combinations(faces, 2)) > 25


def test_with_all_faces_the_glyph_is_upright_just_where_the_interface_says(front_face):
    upright_under = {"one": "four", "two": "three"}  # on the other four faces, when face one is up
    upright = front_face("f", 1)
    for orientation in range(24):
        same = np.abs(front_face("f", orientation, glyph_faces="all") - upright).max() < 12
        assert same == (FACE_UP[orientation] == upright_under.get(FACE_FRONT[orientation], "one"))


def test_with_two_faces_the_small_letter_is_upright_on_face_six(front_face):
    behind = next(index for index in range(24) if (FACE_FRONT[index], FACE_UP[index]) == ("six", "one"))

    def ink(name, orientation):
        face = front_face(name, orientation, glyph_faces="two")[4:-4, 4:-4]
        rows, columns = np.nonzero(face < (face.min() + face.max()) / 2)
        return rows - 15.5, columns - 15.5

    assert 0.6 < np.ptp(ink("o", behind)[0]) / np.ptp(ink("o", 1)[0]) < 0.9
    rows, columns = ink("b", behind)
    assert (columns[rows < -9] < 0).all() and (columns[rows > 5] > 5).any()  # its stem rises on the left
    np.testing.assert_array_equal(front_face("7", behind, glyph_faces="two"), front_face("7", behind))


def test_blank_faces_all_look_alike(front_face):
    faces = [front_face("f", index, marks=False) for index in range(0, 24, 3) if FACE_FRONT[index] != "five"]
    assert np.ptp(faces, axis=0).max() < 4


def colour_word(pixel):
    hue, saturation, value = colorsys.rgb_to_hsv(*pixel / 255)
    bounds = {"red": 12, "orange": 40, "yellow": 70, "green": 160, "cyan": 200, "blue": 250, "purple": 300, "pink": 345}
    word = next((word for word, bound in bounds.items() if hue * 360 < bound), "red")
    return word if saturation > 0.25 and value > 0.2 else "neutral"


def test_colour_words_stay_true_in_the_default_look(make_scene, shoot):
    words = ["red", "orange", "yellow", "green", "cyan", "blue", "purple", "pink", "white"]
    scene = make_scene({word: [0.4 + slot // 3 * 0.1, slot % 3 * 0.15 - 0.15, 0.02] for slot, word in enumerate(words)})
    for draw in range(30):
        picture, _, mask = shoot(scene, {"extends": "randomized"}, draw=draw)
        seen = [np.median(picture[binary_erosion(mask == shots.FIRST_BLOCK + slot)], axis=0) for slot in range(9)]
        assert list(map(colour_word, seen)) == [*words[:-1], "neutral"], draw


def lit_from_the_left(softness, **more):
    light = {"azimuth": -90, "elevation": 45, "softness": softness}
    return {"key_lights": light, "fill_lights": [], "table": GREY_TABLE, "cameras": {"front": ABOVE}, **more}


def shadow_profile(make_scene, shoot, height, softness):
    """How much darker a block at that height makes the table, along y through its centre."""
    pictures = [
        shoot(make_scene({"a": [0.6, y, height]}, arm=FOLDED), lit_from_the_left(softness), size=(200, 200))[0]
        for y in (0, -0.6)
    ]
    return 1 - pictures[0][100].sum(axis=-1) / pictures[1][100].sum(axis=-1)


def test_a_shadow_falls_away_from_the_light_and_softens_with_the_lamp(make_scene, shoot):
    sharp, soft = (shadow_profile(make_scene, shoot, 0.2, softness)[115:] for softness in (0, 1))
    shaded = np.flatnonzero(sharp > sharp.max() / 2) + 15.5
    np.testing.assert_allclose(shaded[[0, -1]] / ABOVE_SCALE, [0.16, 0.24], atol=0.008)
    assert np.abs(np.diff(soft)).max() < 0.3 * np.abs(np.diff(sharp)).max()


def test_a_block_darkens_the_table_where_it_touches_even_on_the_lit_side(make_scene, shoot):
    darkening = shadow_profile(make_scene, shoot, 0.02, 0)
    assert darkening[93] > 0.05 and darkening[93] > darkening[90] > 0 and not darkening[:80].any()


def test_the_robot_casts_a_shadow_where_its_hand_is(make_scene, shoot):
    scene = make_scene({"a": [0.9, 0.5, 0.02]}, arm=np.array([0, 0.3, 0, -1.8, 0, 2.1, 0.8]))
    x, y, z = scene.robot.link_transforms(scene.arm, scene.fingers)[scene.robot.hand_link, :3, 3]
    lit, flat = (
        shoot(scene, lit_from_the_left(0.2, **more), size=(200, 200))[0].sum(axis=-1)
        for more in ({}, {"key_lights": []})
    )
    row, column = round(100 + (x - 0.6) * ABOVE_SCALE), round(100 + (y + z) * ABOVE_SCALE)
    assert lit[row, column] == pytest.approx(flat[row, column], abs=4)
    assert lit[row, 200 - column] > 1.25 * flat[row, 200 - column]


def test_a_glossy_table_mirrors_a_block(make_scene, shoot):
    def redness_in_front(gloss):
        table = {"material": "metal", "seed": 2, "gloss": gloss}
        picture, _, mask = shoot(make_scene({"red": [0.5, 0, 0.02]}), {"table": table}, size=(448, 448))
        below = np.nonzero(mask == shots.FIRST_BLOCK)[0].max() + 5
        return picture[below, 220:228, 0].mean() - picture[below, 220:228, 1].mean()

    assert redness_in_front(1) > redness_in_front(0) + 15


@pytest.mark.parametrize("material", MATERIALS)
def test_each_material_varies_with_its_seed(make_scene, shoot, material):
    scene = make_scene({"a": [0.5, 0, 0.02]})
    tables = [shoot(scene, {"table": {"material": material, "seed": seed}}, (64, 64))[0][48:] for seed in (0, 0, 1)]
    assert (tables[0] == tables[1]).all() and np.abs(tables[0] - tables[2]).mean() > 1
    assert 30 < tables[0].mean() < 240


def test_a_users_picture_covers_the_table(make_scene, shoot, tmp_path):
    Image.new("RGB", (30, 20), (40, 60, 200)).save(tmp_path / "cloth.png")
    picture, _, mask = shoot(make_scene({"a": [0.5, 0, 0.02]}), {"table": {"material": str(tmp_path)}}, (64, 64))
    assert colour_word(np.median(picture[mask == shots.TABLE], axis=0)) == "blue"


def test_the_hdri_is_both_backdrop_and_light_and_turns_as_one(make_scene, shoot, tmp_path):
    texels = np.full((32, 64, 3), 0.05, dtype=np.float32)
    texels[:, 24:40] = 5  # the middle of the map, which is behind the robot
    texels[3, 3], texels[4, 4], texels[30, 31] = -7, np.nan, np.inf
    OpenEXR.File({}, {"RGB": texels}).write(str(tmp_path / "wall.exr"))
    backdrops, faces = [], []
    for rotation in (0, 180):
        environment = {"source": str(tmp_path / "wall.exr"), "rotation": rotation}
        look = {"environment": environment, "key_lights": [], "fill_lights": [], "cameras": {"front": HEAD_ON}}
        picture, _, mask = shoot(make_scene({"white": [0.5, 0.03, 0.02]}, arm=FOLDED), look, size=(128, 32))
        backdrops.append(np.median(picture[mask == shots.BACKDROP]))
        faces.append(np.median(picture[mask == shots.FIRST_BLOCK]))
    assert backdrops[0] > 3 * backdrops[1] and faces[1] > 1.5 * faces[0]


def test_rooms_differ(make_scene, shoot):
    scene = make_scene({"a": [0.5, 0, 0.02]})
    rooms = [shoot(scene, {"environment": {"source": "room", "seed": seed}}, (64, 64)) for seed in range(4)]
    backdrops = [picture[mask == shots.BACKDROP] for picture, _, mask in rooms]
    assert min(np.abs(one - other).mean() for one, other in itertools.combinations(backdrops, 2)) > 5


def test_the_sensor_exposes_balances_and_adds_noise(make_scene, shoot):
    def table(**sensor):
        look = {"sensor": {"exposure": -1, **sensor}, "table": GREY_TABLE}
        return shoot(make_scene({"a": [0.5, 0, 0.02]}), look)[0][170:]

    plain = table()
    assert (table(exposure=-2).mean() / plain.mean()) ** 2.2 == pytest.approx(0.5, abs=0.05)
    warm = table(white_balance=9000) - plain
    assert warm[..., 0].mean() > 2 and warm[..., 2].mean() < -2
    noise = table(noise=0.02) - plain
    assert abs(noise.mean()) < 0.2 and noise.std() == pytest.approx(0.02 * 255, rel=0.2)
