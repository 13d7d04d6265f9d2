import re
import sys
from importlib.metadata import EntryPoint, EntryPoints
from pathlib import Path

import numpy as np
import pytest

from toyblocks import Renderer, generate, plugins
from toyblocks.errors import InputError
from toyblocks.experiment.loading import load_experiment
from toyblocks.plugins import PluginError, Registry


class Tool:
    name = "hammer"


def adopt(value):
    if not issubclass(value, Tool):
        raise TypeError("it should be a Tool.")
    return value


@pytest.fixture
def offering(tmp_path, monkeypatch):
    """Makes a registry beside a package `shed` that has these entry points."""
    (tmp_path / "shed/__pycache__").mkdir(parents=True)
    (tmp_path / "shed/__pycache__/old.pyc").touch()
    (tmp_path / "shed/sizes.csv").touch()
    (tmp_path / "shed/broken.py").write_text("import no_such_library")
    (tmp_path / "shed/__init__.py").write_text(
        f"from {__name__} import Tool\nclass Saw(Tool): name = 'saw'\nclass Mallet(Tool): pass\nclass Stone: pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(plugins, "_activated", {})

    def offering(*entries):
        points = EntryPoints(EntryPoint(*entry.split("="), plugins.GROUPS["skill"]) for entry in entries)
        monkeypatch.setattr(plugins, "_entry_points", lambda: points)
        return Registry("skill", lambda: {"hammer": Tool}, adopt, base=Tool)

    yield offering
    sys.modules.pop("shed", None)


def test_an_entry_point_is_listed_without_importing_it(offering):
    tools = offering("saw=shed:Saw")
    assert list(tools) == ["hammer", "saw"]
    assert set(plugins.source_files("shed:Saw")) == {"shed/__init__.py", "shed/broken.py", "shed/sizes.csv"}
    assert "shed" not in sys.modules
    assert tools["saw"] is tools["shed:Saw"] is sys.modules["shed"].Saw


def test_an_activated_class_is_known_by_its_own_name(offering):
    tools = offering()
    assert "saw" not in tools
    plugins.activate(["shed:Saw"])
    assert tools["saw"].name == "saw"


def test_an_unknown_name_gets_the_nearest(offering):
    with pytest.raises(InputError, match=r"unknown skill 'hamer'\. Did you mean 'hammer'"):
        offering()["hamer"]


@pytest.mark.parametrize(
    ("entries", "name", "message"),
    [
        ([], "shed:Axe", "'shed:Axe' can't be loaded: AttributeError"),
        ([], "shed.broken:Axe", "'shed.broken:Axe' needs the module 'no_such_library'"),
        ([], "barn:Axe", "'barn:Axe' needs the module 'barn'"),
        ([], "shed:Stone", "'shed:Stone' can't be used: it should be a Tool"),
        ([], "../shed:Saw", "should have the form module:object"),
        (["axe=shed:Saw"], "axe", "is called 'saw', but its entry point 'axe'"),
        (["hammer=shed:Mallet"], "saw", "'shed:Mallet' can't be called 'hammer'"),
        (["saw=shed:Saw", "saw=shed:Mallet"], "saw", "are both the skill 'saw'"),
    ],
)
def test_a_broken_plugin_is_named(offering, entries, name, message):
    with pytest.raises(PluginError, match=message):
        offering(*entries)[name]


def test_the_examples_in_the_docs_work(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
    (tmp_path / "from_docs.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(plugins, "_activated", {})
    (tmp_path / "experiment.yaml").write_text("""
        plugins: ["from_docs:Apart"]
        robot: from_docs:XARM
        tasks: [{goal: the red block is well apart from the blue block}]
        render: {passes: [{name: mat, look: {extends: plain, table: {material: "from_docs:cutting_mat"}}}]}
    """)
    loaded = load_experiment(tmp_path / "experiment.yaml")
    (rollout,) = generate(loaded.problems[0], 1)
    scene = rollout.scene
    first, last = (np.linalg.norm(poses[0, :2] - poses[1, :2]) for poses in rollout.frames.block_poses[[0, -1]])
    assert scene.robot.name == "xarm7_robotiq"
    assert first < 0.15 < last

    look = loaded.experiment.render.passes[0].look.draw(scene, seed=0, size=(32, 32))
    picture = Renderer(scene, look, ["front"], (32, 32)).render(scene.arm, scene.fingers, scene.poses)["front"]
    red, green, _ = np.median(picture[24:], axis=(0, 1))
    assert green > red + 15
