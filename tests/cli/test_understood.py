"""`toyblocks run` says how it read each goal that the user wrote, before any job."""

import pytest

from toyblocks.cli import main
from toyblocks.pipeline import launch


@pytest.fixture
def printed_by_run(monkeypatch, capsys, tmp_path):
    def run(source):
        monkeypatch.setattr(launch, "launch", lambda *_: 0)
        with pytest.raises(SystemExit):
            main(["run", str(source), "--out", str(tmp_path / "out")])
        return capsys.readouterr().err

    return run


def test_a_sentence_is_shown_with_what_it_takes_for_granted(printed_by_run):
    printed = printed_by_run("take a off b and put it on c")
    assert "init: (on a b)\n" in printed and "(on a c)" in printed and "\ntask: " in printed


def test_only_the_first_few_written_goals_are_shown(printed_by_run, tmp_path):
    entries = ["{generator: stack, problems: 3}", *(f"{{goal: put {name} on red}}" for name in "abcdefg")]
    path = tmp_path / "many.yaml"
    path.write_text(f"tasks: [{', '.join(entries)}]")
    printed = printed_by_run(path)
    assert printed.count("goal: ") == 5 and "goal: (on a red)" in printed and "and 2 more" in printed
