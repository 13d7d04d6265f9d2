"""Facts of other packages."""

import sys

import pytest

from toyblocks import plugins
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.sampling.scenes import sample_scene
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.formulas import Fact
from toyblocks.world.predicates import FACTS

SOURCE = """
from toyblocks import English, PositionPredicate, Predicate

class InLine(PositionPredicate):
    name = "in_line"
    arguments = ("block", "block")
    english = English("{0} is in line with {1}", "line {0} up with {1}")

    def slack(self, fact, scene, centres, strict):
        first, second = map(scene.slot, fact.args)
        return 0.01 - abs(centres[:, first, 1] - centres[:, second, 1])

class Mute(Predicate):
    name = "mute"
    arguments = ("block",)

class Unmeasured(Mute):
    english = InLine.english

class Backwards(InLine):
    arguments = ("face", "block")

class Reserved(InLine):
    name = "forall"
"""


@pytest.fixture(autouse=True)
def own_module(tmp_path, monkeypatch):
    (tmp_path / "own_facts.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(plugins, "_activated", {})
    yield
    sys.modules.pop("own_facts", None)


def test_a_fact_with_only_a_slack_is_built_into_starts():
    plugins.activate(["own_facts:InLine"])
    init = (Fact("in_line", ("a", "b")), Fact("in_line", ("b", "c")))
    problem = Problem("p", blocks_from_names("abcd"), Fact("in_line", ("a", "d")), init)
    for number in range(10):
        a, b, c, d = sample_scene(problem, PhysicsSettings(), (number,)).poses[:, 1]
        assert max(abs(a - b), abs(b - c)) < 0.01 <= abs(a - d)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Mute", "no 'english'"),
        ("Unmeasured", "holds"),
        ("Backwards", "the blocks first"),
        ("Reserved", "can't name a fact"),
        ("English", "subclass"),
    ],
)
def test_a_fact_that_is_not_whole_is_refused_by_name(name, message):
    with pytest.raises(plugins.PluginError, match=f"'own_facts:{name}' can't be used: .*{message}"):
        FACTS[f"own_facts:{name}"]
