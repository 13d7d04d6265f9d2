"""Look files, their draws, and the cameras that come of them."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from toyblocks.config.reading import read_yaml
from toyblocks.errors import InputError
from toyblocks.render.assets.materials import MATERIALS
from toyblocks.render.cameras import Camera, project
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import Look, load_look
from toyblocks.render.renderer import Renderer
from toyblocks.render.settings import Film, RenderSettings
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.scene import Scene

SCENE = Scene(blocks_from_names(["a"]), np.array([0.04]), np.array([[0.5, 0, 0.02, 1, 0, 0, 0]]))
WORKSPACE = SCENE.robot.workspace
CORNERS = np.array(list(np.ndindex(2, 2, 2))) - 0.5


def draw(look, *key):
    return draw_look(look, key, SCENE, SCENE.poses[None], (224, 224))


def test_values_are_fixed_ranges_or_choices():
    sensor = {"exposure": {"choice": [-2, [1, 2]]}, "noise": 0.1}
    look = Look.model_validate({"sensor": sensor, "table": {"material": "procedural"}, "key_lights": {"count": [0, 3]}})
    draws = [draw(look, index) for index in range(200)]
    exposures = np.array([drawn.sensor.exposure for drawn in draws])
    assert 70 < (exposures == -2).sum() < 130 and np.ptp(exposures[exposures != -2]) == pytest.approx(1, abs=0.1)
    assert {drawn.sensor.noise for drawn in draws} == {0.1}
    assert (
        {drawn.table.material for drawn in draws} == set(MATERIALS) >= {"wood", "stone", "fabric", "metal", "laminate"}
    )
    assert {len(drawn.key_lights) for drawn in draws} == {0, 1, 2, 3}


def test_a_drawn_look_is_a_look_that_draws_as_itself(tmp_path):
    drawn = draw(load_look("randomized"), 3)
    (tmp_path / "drawn.yaml").write_text(json.dumps(drawn.model_dump(mode="json")))
    assert draw(load_look("drawn.yaml", tmp_path), "another key").model_dump() == drawn.model_dump()


def test_editing_one_section_leaves_the_draws_of_the_others():
    edited = Look.model_validate({"extends": "randomized", "table": {"material": "wood"}})
    before, after = (draw(look, 1).model_dump() for look in (load_look("randomized"), edited))
    assert {name for name in before if before[name] != after[name]} == {"table"}


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from(["plain", "randomized"]), st.sampled_from([(224, 224), (640, 360)]))
def test_the_front_camera_keeps_every_block_in_view_and_legible(seed, name, size):
    rng = np.random.default_rng(seed)
    height, top = rng.uniform(-0.05, 0.05), rng.uniform(0.1, WORKSPACE.max_tower_top)
    places = np.column_stack([rng.uniform(WORKSPACE.lower, WORKSPACE.upper, (10, 2)), np.full(10, height + 0.025)])
    places[0] = *places[0, :2] * min(WORKSPACE.reach_radius(top) / np.hypot(*places[0, :2]), 1), top
    poses = np.column_stack([places, np.tile([1, 0, 0, 0], (10, 1))])
    scene = Scene(blocks_from_names(list("abcdefghij")), np.full(10, 0.05), poses, table_height=height)
    drawn = draw_look(load_look(name), (seed,), scene, poses[None], size)
    track = Camera.in_scene(scene, drawn.cameras["front"], size).track(scene.arm[None])
    pixels = project(places[:, None] + 0.05 * CORNERS, track.poses[0], track.intrinsics)
    assert (pixels >= 0).all() and (pixels <= size).all()
    if name == "randomized":
        block = project(np.append(WORKSPACE.centre, height + 0.02) + 0.04 * CORNERS, track.poses[0], track.intrinsics)
        assert np.ptp(block, axis=0).min() >= 12 * min(size) / 224


def test_the_front_camera_sees_plus_y_to_the_right_and_up_as_up():
    track = Camera.in_scene(SCENE, load_look("plain").cameras["front"], (224, 224)).track(SCENE.arm[None])
    centre, right, above = project(
        np.array([[0.5, 0, 0.12], [0.5, 0.1, 0.12], [0.5, 0, 0.2]]), track.poses, track.intrinsics
    )
    np.testing.assert_allclose(centre, 112, atol=1e-3)
    assert right[0] > 130 and above[1] < 100


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("table: {material: woood}", "Did you mean 'wood'"),
        ("table: {glos: 1}", "gloss"),
        ("environment: {source: nowhere/}", "there is no"),
        ("sensor: {noise: [0.1, 0.0]}", r"did you mean \[0, 0.1\]"),
        ("sensor: {noise: [0, 0.1, 0.2]}", "choice"),
        ("sensor: {noise: .nan}", "expected a number"),
        ("sensor: {noise: {choice: []}}", "at least one"),
        ("blocks: {gloss: 2}", "outside 0 to 1"),
        ("key_lights: {count: 1.5}", "whole"),
        ("key_lights: [{count: 3}, {count: [1, 2]}]", "at most 4"),
        ("extends: randomised", "randomized"),
    ],
)
def test_a_bad_look_is_refused_with_its_cause(tmp_path, text, expected):
    (tmp_path / "look.yaml").write_text(text)
    with pytest.raises(InputError, match=expected) as refusal:
        load_look("look.yaml", tmp_path)
    assert "look.yaml" in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("size: [225, 224]", r"\[226, 224\]"),
        ("cameras: [front, wirst]", "Did you mean 'wrist'"),
        ("cameras: [front, front]", "twice"),
        ("cameras: [front_depth]", "_depth"),
        ("cameras: []", r"passes: \[\]"),
        ("{depth: true, passes: []}", "passes"),
        ("passes: [{name: a}, {name: A}]", "two passes"),
        ("passes: [{name: ../a}]", "name"),
        ("passes: [{name: a, look: random}]", "Did you mean 'randomized'"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(tmp_path, text, expected):
    (tmp_path / "render.yaml").write_text(text)
    with pytest.raises(InputError, match=expected):
        read_yaml(tmp_path / "render.yaml", RenderSettings)


def test_a_film_holds_what_one_pass_depends_on_with_files_found_beside_the_look(tmp_path):
    (tmp_path / "looks/cloth").mkdir(parents=True)
    Image.new("RGB", (8, 8)).save(tmp_path / "looks/cloth/a.PNG")
    (tmp_path / "looks/cloth/._a.png").write_bytes(b"left by macOS")
    (tmp_path / "looks/mine.yaml").write_text("table: {material: [cloth, wood]}")
    films = []
    for passes in ("{name: a, look: looks/mine.yaml}", "{name: b}, {name: a, look: looks/mine.yaml, copies: 5}"):
        (tmp_path / "render.yaml").write_text(f"passes: [{passes}]")
        films.append(read_yaml(tmp_path / "render.yaml", RenderSettings).film("a"))
    assert films[0] == films[1] == Film.model_validate_json(films[0].model_dump_json())
    assert films[0].files() == [tmp_path / "looks/cloth/a.PNG"]


def test_settings_and_shots_import_nothing_heavy():
    code = "import sys, toyblocks.render.settings, toyblocks.render.shots; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"warp", "av", "scipy", "trimesh", "mujoco"} & set(loaded)


@pytest.mark.parametrize(
    ("look", "camera", "expected"),
    [
        ({"extends": "randomized"}, "front", r"environment.source, .*look.draw\(scene"),
        ({"fill_lights": {"tint": [0, 1]}}, "front", r"fill_lights\[0\].tint"),
        ({"cameras": {"wrist": {"fov": {"choice": [60, 80]}}}}, "wrist", "cameras.wrist.fov"),
        ({}, "wirst", "Did you mean 'wrist'"),
    ],
)
def test_a_renderer_says_what_is_wrong_with_its_look(look, camera, expected):
    with pytest.raises(InputError, match=expected):
        Renderer(SCENE, Look.model_validate(look), [camera], (16, 16))


def test_a_look_is_drawn_by_seed():
    first, again, other = (load_look("randomized").draw(SCENE, seed) for seed in (1, 1, 2))
    assert first == again != other and first.open_keys() == []
