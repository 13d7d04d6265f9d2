"""`toyblocks run` up to the point where it starts Snakemake; tests/pipeline/ has the builds."""

import os
import sys
from pathlib import Path

import pytest
import snakemake.cli

from toyblocks.cli import main
from toyblocks.experiment.loading import load_input
from toyblocks.pipeline.session import Session

SENTENCE = "the red block is on the green block"
PDDL = "(define (problem mine) (:domain blocks) (:objects a b) (:init) (:goal (on a b)))"
SWAPS = "render: {passes: [{name: one, swap_colours: true}]}"
ENDLESS_EVALUATION = "evaluation: {policies: {noop: noop}, suites: all, episodes: 1000000}"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder. Gives the status and stderr, or else the arguments of Snakemake."""
    monkeypatch.chdir(tmp_path)
    started = []
    monkeypatch.setattr(snakemake.cli, "main", started.extend)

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
        ("x.yaml", "tasks: [{generator: stack, problems: 100000}]\nepisodes: 1000", ["x.yaml", "200,000 shards"]),
        ("x.yaml", f"tasks: [{{generator: stack}}]\nshard_size: 1\n{ENDLESS_EVALUATION}", ["evaluation", "200,000"]),
        ("x.yaml", "tasks: [{generator: stack}]\nrobot: pnada", ["x.yaml", "line 2", "'panda'"]),
        ("x.yaml", "tasks: [{generator: stack}]\nrobot: arm.yaml", ["x.yaml", "line 2", "arm.yaml"]),
        ("x.yaml", "tasks: [{generator: stack}]\nfps: 101", ["x.yaml", "line 2", "100"]),
        ("x.yaml", "tasks: [{generator: stack}]\nplugins: ['absent:Fact']", ["x.yaml", "line 2", "'absent:Fact'"]),
        ("x.yaml", f"tasks: [{{goal: {SENTENCE}, task: Stack them.}}]\n{SWAPS}", ["x.yaml", "'one' swaps", "`task`"]),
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


def test_further_arguments_reach_snakemake(run):
    arguments = run(SENTENCE, "--out", "a {b}", "--cores", "3", "--", "-n", "merged", "--profile=slurm")
    assert {f"--directory={Path('a {b}').absolute()}", "--cores=3", "-n", "./merged"} <= set(arguments)
    assert (Path(arguments[-1]) / "config.yaml").is_file()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("OSError: [Errno 28] No space left on device", "error: The disk is full."),
        ("Terminating processes on user request, this might take some time.", "Interrupted."),
        ("No rule for x", "No rule for x"),
    ],
)
def test_a_failure_of_snakemake_itself_is_explained(run, monkeypatch, line, expected):
    closed = []

    def fail(arguments):
        Session.request.running.callback(closed.append, "the progress display")
        os.write(2, f"{line}\n".encode() * 50)
        sys.exit(1)

    monkeypatch.setattr(snakemake.cli, "main", fail)
    status, message = run(SENTENCE, "--out", "out")
    assert (status, closed) == (1, ["the progress display"])
    assert message.partition("green block.\n")[2].startswith(expected)  # after the goal as it was understood
    assert message.count("error:") <= 1


def test_a_pddl_file_is_found_whatever_its_name(tmp_path):
    path = tmp_path / "my [best] {goal}.PDDL"
    path.write_text(PDDL)
    assert [problem.name for problem in load_input(str(path)).problems] == ["mine"]
