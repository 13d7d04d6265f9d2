"""Generators of other packages, named as `module:object`."""

import sys
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from toyblocks.config.reading import read_yaml
from toyblocks.config.settings import Settings
from toyblocks.errors import InputError
from toyblocks.tasks.sources import TaskSettings

BROKEN = """
class Unfinished(Generator):
    pass

class Crashes(Generator):
    def draft(self, index, rng):
        return 1 / 0

class Misspelt(Generator):
    def draft(self, index, rng):
        return Draft(["a", "b"], Fact("nextto", ("a", "b")))

class Absent(Generator):
    def draft(self, index, rng):
        return Draft(["a", "b"], Fact("on", ("a", "c")))

class Short(Generator):
    def draft(self, index, rng):
        return Draft(["a", "b"], Fact("on", ("a",)))
"""


class Tasks(Settings):
    tasks: tuple[TaskSettings, ...]


@pytest.fixture(autouse=True)
def own_module(tmp_path, monkeypatch):
    """The generator of the manual, and some broken ones."""
    manual = (Path(__file__).parents[3] / "docs" / "generators.md").read_text()
    (tmp_path / "own_tasks.py").write_text(manual.split("```python\n")[1].split("```")[0] + BROKEN)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("own_tasks", None)


def test_the_generator_of_the_manual_works_and_survives_json(expanded):
    entry = {"generator": "own_tasks:Row", "length": 4}
    (problem,) = expanded(entry)
    assert problem.name.startswith("row_") and str(problem.goal).count("next_to") == 3
    tasks = TypeAdapter(TaskSettings)
    stored = tasks.dump_python(tasks.validate_python(entry), mode="json")
    assert entry.items() <= stored.items() and expanded(stored) == [problem]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("generator: own_tasks:Row\n    lenght: 4", "line 2: .*no key 'lenght'. Did you mean 'length'"),
        ("generator: own_tasks:Row\n    length: 1", r"line 3: tasks\[0\].length: .*2"),
        ("generator: own_tasks:Column", "line 2: .*'own_tasks:Column' can't be loaded"),
        ("generator: no_such_package:Row", "needs the module 'no_such_package'"),
        ("generator: own_tasks:pairwise", "should be a subclass of toyblocks.Generator"),
        ("generator: own_tasks:Unfinished", "doesn't define draft"),
        ("generator: towrs", "Did you mean 'towers'"),
    ],
)
def test_a_wrong_entry_is_refused_with_its_line(tmp_path, entry, message):
    (path := tmp_path / "tasks.yaml").write_text(f"tasks:\n  - {entry}\n")
    with pytest.raises(InputError, match=message):
        read_yaml(path, Tasks)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Crashes", "ZeroDivisionError"),
        ("Misspelt", "unknown fact 'nextto'. Did you mean 'next_to'"),
        ("Absent", "'c' is no block of the scene"),
        ("Short", r"'on' takes a tuple of \(block, block\)"),
    ],
)
def test_a_generator_that_drafts_nonsense_is_named(expanded, name, message):
    with pytest.raises(InputError, match=rf"tasks\[0\]: the generator plug-in 'own_tasks:{name}' failed: .*{message}"):
        expanded({"generator": f"own_tasks:{name}"})
