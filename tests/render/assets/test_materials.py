"""Materials from other packages."""

import numpy as np
import pytest

from toyblocks.errors import InputError
from toyblocks.render import shots
from toyblocks.render.look import Look, load_look

PLUGIN = """
import numpy as np
from toyblocks.render.assets.materials import TEXTURE_SIZE, Material

def felt(rng):
    albedo = np.zeros((3, TEXTURE_SIZE, TEXTURE_SIZE))
    albedo[1] = rng.uniform(0.2, 0.4)
    return Material(albedo, roughness=(1.0, 0.9))

def flat(rng):
    return Material(np.zeros((8, 8, 3)), roughness=(1.0, 0.9))

def forgetful(rng):
    pass
"""


@pytest.fixture
def look_of(tmp_path, monkeypatch):
    (tmp_path / "lab_cloths.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)

    def load(material):
        (tmp_path / "look.yaml").write_text(f"table: {{material: '{material}'}}")
        return load_look("look.yaml", tmp_path)

    return load


def test_a_plug_in_covers_the_table(look_of, make_scene, shoot):
    look = look_of("lab_cloths:felt")
    picture, _, mask = shoot(make_scene({"a": [0.5, 0, 0.02]}), look, (48, 48))
    red, green, blue = np.median(picture[mask == shots.TABLE], axis=0)
    assert green > 2 * max(red, blue)
    assert look.plugin_materials() == ["lab_cloths:felt"] and look.table_files() == []


@pytest.mark.parametrize(
    ("material", "expected"),
    [
        ("lab_cloths:flat", "shape"),
        ("lab_cloths:forgetful", "should return"),
        ("lab_cloths:silk", "can't be loaded"),
        ("lab_rugs:felt", "not installed"),
    ],
)
def test_a_broken_plug_in_is_named(look_of, material, expected):
    with pytest.raises(InputError, match=f"look.yaml, line 1.*{material}.*{expected}"):
        look_of(material)


def test_a_stored_look_is_read_where_its_plug_in_is_missing():
    assert Look.model_validate({"table": {"material": "lab_rugs:felt"}}).plugin_materials() == ["lab_rugs:felt"]
