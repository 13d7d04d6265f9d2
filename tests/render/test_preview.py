"""`toyblocks preview`."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import binary_dilation

from toyblocks import cli
from toyblocks.render import shots
from toyblocks.render.look import load_look
from toyblocks.render.preview import OUTLINE_COLOUR

LOOKS = sorted((Path(__file__).parents[2] / "config/looks").glob("*.yaml"))
SIDE = {
    "pose": [0.9, 0.3, 0.5, 0.2, -0.4, -0.8, 0.4],
    "intrinsics": [300, 290, 322, 181],
    "resolution": [640, 360],
    "distortion": [-0.1, 0.01, 0, 0, 0],
}
ARM = [0.3, 0.2, 0, -2.0, 0, 2.2, 0.5]


def preview(*arguments):
    with pytest.raises(SystemExit) as ended:
        cli.main(["preview", *map(str, arguments)])
    return ended.value.code or 0


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lab.yaml").write_text(json.dumps({"cameras": {"side": SIDE | {"vary": {"angle": 10}}}}))
    Image.new("RGB", (192, 108)).save("photo.png")


@pytest.mark.parametrize("look", LOOKS, ids=lambda path: path.stem)
def test_a_sheet_shows_each_draw_through_each_camera(tmp_path, look):
    assert preview(look, "--out", tmp_path / "sheet.png", "--draws", 2, "--size", 48, 32) == 0
    sheet = np.asarray(Image.open(tmp_path / "sheet.png"))
    width = 48 * len(load_look(str(look)).cameras)
    assert sheet.shape == (32, 2 * width + 4, 3)
    assert sheet.std() > 20 and (sheet[:, :width] != sheet[:, -width:]).mean() > 0.5


def test_the_outline_lies_around_the_robot_in_the_photo_only_if_the_calibration_is_right(lab, make_scene, shoot):
    scene = replace(make_scene({"a": [0.5, 0, 0.02]}), arm=np.array(ARM))
    photo, _, mask = shoot(scene, {"cameras": {"side": SIDE}, "table": {"material": "stone"}}, (192, 108), "side")
    Image.fromarray(photo.astype(np.uint8)).save("photo.png")
    around_robot = binary_dilation(mask == shots.ROBOT) & (mask != shots.ROBOT)
    Path("moved.yaml").write_text(json.dumps({"cameras": {"side": SIDE | {"pose": [0.9, 0.33, *SIDE["pose"][2:]]}}}))
    agreement = []
    for look in ("lab.yaml", "moved.yaml"):
        assert preview(look, "--photo", "photo.png", "--joints", str(ARM)) == 0
        sheet = np.asarray(Image.open("preview.png"))
        np.testing.assert_array_equal(sheet[:108, :192], photo)
        agreement.append(around_robot[(sheet[108:, 192:] == OUTLINE_COLOUR).all(axis=-1)].mean())
    assert agreement[0] > 0.98 and agreement[1] < 0.4


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("lab.yaml --photo photo.png --out photo.png", "the photo itself"),
        ("lab.yaml --photo missing.png", "missing.png can't be used"),
        ("lab.yaml --photo lab.yaml", "lab.yaml can't be used"),
        ("lab.yaml --photo square.png", "another shape"),
        ("lab.yaml --photo photo.png --joints 0,1,2", "7 joint angles"),
        ("lab.yaml --photo photo.png --joints 0,0,0,-90,0,90,45", "radians"),
        ("lab.yaml --photo photo.png --joints 0,0,0,-2,0,2,nan", "radians"),
        ("lab.yaml --photo photo.png --joints 0,0,0,-2,0,2,0,85", "opens up to"),
        ("lab.yaml --joints 0", "needs --photo"),
        ("lab.yaml --camera sied", "Did you mean 'side'"),
        ("lab.yaml --robot so100", "Did you mean 'so101'"),
        ("lab.yaml --table-height 0.6", "sees no table"),
        ("plain --photo photo.png", "--camera"),
    ],
)
def test_bad_arguments_are_refused(lab, capsys, arguments, expected):
    Image.new("RGB", (64, 64)).save("square.png")
    assert preview(*arguments.split()) == 2
    assert expected in " ".join(capsys.readouterr().err.split())
    assert not Path("preview.png").exists()
