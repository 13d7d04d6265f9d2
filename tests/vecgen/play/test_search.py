import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from toyblocks import plugins
from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.poses import quat_to_matrix
from toyblocks.tasks.generators.search import Search
from toyblocks.tasks.language.wording import describe
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.sources import expand
from toyblocks.tasks.strategies.registry import STRATEGIES
from toyblocks.vecgen.engine import Engine
from toyblocks.vecgen.episode import Episode, Label
from toyblocks.vecgen.generation.episodes import attempt_all
from toyblocks.vecgen.play.search import SearchDirector
from toyblocks.vecgen.play.sight import left_to_right, look_at
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.world.formulas import blocks_in

DOCS = Path(__file__).parents[3] / "docs/play.md"


def problems(folder=Path(), **options):
    return expand([Search(**options)], seed=0, folder=folder, physics=PhysicsSettings())


def search_with(tmp_path, source, **options):
    (tmp_path / "mine.py").write_text(source)
    found = problems(tmp_path, strategy="mine.py:mine", distractors=1, **options)
    return attempt_all(found, 1, execution=ExecutionSettings(scenes_per_episode=1))[0]


@pytest.mark.parametrize("copies", [1, 2])
def test_hidden_letters_are_found(copies):
    for rollout in attempt_all(problems(problems=2, copies=copies, distractors=1), 1):
        scene, slots = rollout.scene, list(map(rollout.scene.slot, blocks_in(rollout.goal)))
        letter = scene.blocks[slots[0]].glyph
        assert (rollout.failure, rollout.outcome) == ("", "found")
        assert [block.glyph for block in scene.blocks].count(letter) == copies == len(slots)
        assert not any(letter in seen.faces.values() for seen in look_at(scene, left_to_right(scene)))
        assert (quat_to_matrix(rollout.frames.block_poses[-1, slots, 3:])[:, 0, 1] > 0.96).all()
        assert f" {letter} block" in describe(rollout.goal, scene.blocks)


def test_a_small_letter_tells_where_its_capital_is():
    entry = Search(problems=3, distractors=1)
    found = expand([entry], seed=0, folder=Path(), physics=PhysicsSettings(), glyph_faces="two")
    for rollout in attempt_all(found, 1):
        assert rollout.outcome == "found"
        sought = tuple(map(rollout.scene.slot, blocks_in(rollout.goal)))
        assert {tried.blocks for tried in rollout.attempts if not tried.clearing} == {sought}


def test_scenes_that_look_the_same_get_the_same_decisions(built, goal):
    """The letter is under the left block in one, and behind the right one, in another slot, in the other."""
    left, right = (0.5, -0.12, 0), (0.5, 0.12, 0)
    scenes = [built(k=(*left, "o21"), m=(*right, "o4")), built(m=(*left, "o23"), k=(*right, "o4"))]
    assert look_at(scenes[0], [0, 1]) == look_at(scenes[1], [0, 1])
    director = SearchDirector("", "find_letter", "", {}, None)
    episodes = [Episode(scene, goal("face_front k five"), (0,), ExecutionSettings()) for scene in scenes]
    first, second = Engine().run([director.run(episode, Label("p", 0, 0, "train")) for episode in episodes])
    assert first.outcome == second.outcome == "found"
    # They part only once a glyph has come into view, which the left block's does first.
    shown = next(
        index
        for index, tried in enumerate(first.attempts)
        if re.search(r"k o(2|6|10|14|17|18|19|20)\)", " ".join(map(str, tried.state)))
    )
    steps = [[(tried.action, tried.blocks) for tried in one.attempts] for one in (first, second)]
    assert shown >= 2 and steps[0][:shown] == steps[1][:shown] and steps[0] != steps[1]


def test_covered_and_hidden_faces_are_not_seen(built):
    scene = built(a=(0.5, 0, 0, "o2"), b=(0.545, 0), c=(0.5, 0.2, 0, "o17"), d="c")
    a, _, c, d = look_at(scene, range(4))
    assert (a.faces, c.faces, d.faces) == ({"top": ""}, {"front": ""}, {"front": "", "top": "D"})


def test_the_strategy_in_the_docs_works(tmp_path):
    source = re.search(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL)[1].replace("def tumble", "def mine")
    assert search_with(tmp_path, source, budget=20).outcome == "found"


def test_a_class_is_a_strategy_and_its_budget_holds(tmp_path):
    source = """from toyblocks import Turn
class mine:
    def __init__(self, way): self.way = way
    def __call__(self, view):
        return Turn(0, self.way if view.turns_left % 2 else "cw")
"""
    rollout = search_with(tmp_path, source, budget=2, options={"way": "ccw"})
    assert (rollout.outcome, rollout.failure) == ("ran out of budget", "the search ran out of budget")
    assert [tried.action for tried in rollout.attempts] == ["rotate cw", "rotate ccw"]


def test_stopping_early_is_not_finding(tmp_path):
    rollout = search_with(tmp_path, "def mine(view):\n    yield from ()\n")
    assert (rollout.outcome, rollout.failure) == ("gave up", "the search gave up")


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("def mine(view:\n", InputError, r"mine.py, line 1"),
        ("def mien(view): pass\n", InputError, r"Did you mean 'mien'"),
        ("def mine(view):\n    yield 1 / 0\n", ToyBlocksError, r"mine.py, line 2: .*ZeroDivisionError"),
        ("def mine(view):\n    yield 'left'\n", ToyBlocksError, r"expected Turn"),
        ("def mine(view):\n    return 3\n", ToyBlocksError, r"function that yields"),
    ],
)
def test_a_broken_strategy_is_named(tmp_path, source, error, message):
    with pytest.raises(error, match=message):
        search_with(tmp_path, source)


def test_editing_a_strategy_changes_its_problems_but_not_their_names(tmp_path):
    versions = []
    for body in ("yield from ()", "yield from []"):
        (tmp_path / "mine.py").write_text(f"def mine(view):\n    {body}\n")
        versions += problems(tmp_path, strategy="mine.py:mine")
    assert versions[0].name == versions[1].name and versions[0].to_json() != versions[1].to_json()
    assert np.array_equal(versions[0].blocks, versions[1].blocks)


@pytest.fixture
def package(tmp_path, monkeypatch):
    """An importable module `spinners`, which also offers the strategy `spin` as an installed package would."""
    source = """from toyblocks import Turn
def spin(view, way):
    yield Turn(0, way)
def crash(view):
    yield 1 / 0
NUMBER = 3
"""
    (tmp_path / "spinners.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(plugins, "installed", lambda kind: {"spin": "spinners:spin"} if kind == "strategy" else {})
    monkeypatch.setattr(STRATEGIES, "_references_by_activated", {})
    yield
    sys.modules.pop("spinners", None)


@pytest.mark.parametrize("name", ["spin", "spinners:spin"])
def test_a_strategy_can_come_from_a_package(package, name):
    (problem,) = problems(strategy=name, options={"way": "ccw"}, distractors=1, problems=1)
    (rollout,) = attempt_all([problem], 1, execution=ExecutionSettings(scenes_per_episode=1))
    assert json.loads(problem.director)["name"] == "spinners:spin"
    assert [tried.action for tried in rollout.attempts] == ["rotate ccw"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("spinners:NUMBER", "expected a function"), ("spinners:spun", "spun"), ("spiners:spin", "not installed")],
)
def test_a_missing_or_unfit_plug_in_is_refused_before_any_job(package, name, message):
    with pytest.raises(InputError, match=f"'{name}'.*{message}"):
        problems(strategy=name)


def test_a_plug_in_that_fails_is_named_with_its_line(package):
    with pytest.raises(ToyBlocksError, match=r"spinners.py, line 5: the strategy 'spinners:crash' .*ZeroDivision"):
        attempt_all(problems(strategy="spinners:crash"), 1)
