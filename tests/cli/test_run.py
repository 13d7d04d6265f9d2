"""`toyblocks run` up to the point where it becomes Snakemake; tests/pipeline/ has the builds."""

import os
from pathlib import Path

import pytest

from toyblocks.cli import main
from toyblocks.experiment.loading import load_input

SENTENCE = "the red block is on the green block"
PDDL = "(define (problem mine) (:domain blocks) (:objects a b) (:init) (:goal (on a b)))"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder. Gives the status and stderr, or the arguments and variables of Snakemake."""
    monkeypatch.chdir(tmp_path)
    started = []
    monkeypatch.setattr(os, "execve", lambda program, *call: started.extend(call))

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["run", *arguments])
        return started or (stop.value.code, capsys.readouterr().err)

    return run


@pytest.mark.parametrize(
    ("name", "text", "parts"),
    [
        ("x.yaml", "tasks: [{generator: tower}]", ["x.yaml", "line 1", "'towers'"]),
        ("x.yaml", "tasks: [{generator: stack}]\nshard_size: 0", ["x.yaml", "line 2", "shard_size"]),
        ("x.yaml", "tasks: []", ["x.yaml", "tasks"]),
        ("x.yaml", "tasks: [{pddl: none/*.pddl}]", ["x.yaml", "tasks[0]", "none/*.pddl"]),
        ("x.yaml", "tasks: [{generator: stack}]\nbackend: {motion: curobo}", ["x.yaml", "backend.motion", "'native'"]),
        ("x.yaml", "tasks: [{generator: stack}]\nepisodes: 1000000\nshard_size: 1", ["x.yaml", "200,000 shards"]),
        ("x.pddl", PDDL.replace("on a b", "on a c"), ["x.pddl", "'c'"]),
        ("x.json", "{}", ["x.json", ".yaml", ".pddl"]),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_made(run, name, text, parts):
    Path(name).write_text(text)
    status, message = run(name, "--out", "out")
    assert status == 2
    assert [part for part in parts if part not in message] == []
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("words", "part"),
    [
        (["tower.yaml"], "no such file"),
        (["the red block is {on} 'it'"], "red"),
        ([""], "goal"),
        (SENTENCE.split(), "quotes"),
    ],
)
def test_other_bad_input_is_refused(run, words, part):
    status, message = run(*words, "--out", "out")
    assert (status, part in message) == (2, True), message


@pytest.mark.parametrize("theirs", ["out", "out/dataset/data.csv", "out/problems/mine.pddl", "out/summary.json"])
def test_files_of_others_are_never_replaced(run, theirs):
    Path(theirs).parent.mkdir(parents=True, exist_ok=True)
    Path(theirs).write_text("mine")
    status, message = run(SENTENCE, "--out", "out")
    assert (status, "out" in message, Path(theirs).read_text()) == (2, True, "mine")


def test_a_sentence_and_further_arguments_reach_snakemake(run):
    arguments, variables = run(SENTENCE, "--out", "a {b}", "--cores", "3", "--", "-n", "--profile=slurm")
    assert variables["TOYBLOCKS_INPUT"] == SENTENCE
    assert {f"--directory={Path('a {b}').absolute()}", "--cores=3", "-n"} <= set(arguments)
    assert (Path(arguments[-1]) / "config.yaml").is_file()


def test_a_pddl_file_is_found_whatever_its_name(tmp_path):
    path = tmp_path / "my [best] {goal}.PDDL"
    path.write_text(PDDL)
    assert [problem.name for problem in load_input(str(path)).problems] == ["mine"]
