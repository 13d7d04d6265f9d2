"""`{dataset: ...}` tasks, on the dataset that the release made."""

import json
import shutil
import subprocess
import sys
import tarfile
from collections import Counter

import numpy as np
import pytest
import yaml

import toyblocks
from toyblocks.dataset.checks.check import check
from toyblocks.errors import InputError
from toyblocks.experiment.loading import load_experiment
from toyblocks.pipeline.graph.code import OwnCode
from toyblocks.pipeline.graph.experiments import experiment_steps

CODE = OwnCode()
TASK = {"dataset": "results/dataset"}


@pytest.fixture(scope="module")
def folder(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(checkout / "tests/release/format_1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def write(folder, *tasks, **keys):
    (folder / "again.yaml").write_text(yaml.safe_dump({"tasks": list(tasks), **keys}))
    return folder / "again.yaml"


def steps(folder, *tasks, **keys):
    return experiment_steps(load_experiment(write(folder, *tasks, **keys)), CODE)


def run(experiment, out):
    command = [sys.executable, "-m", "toyblocks.cli", "run", experiment, "--out", out, "--cores", "1"]
    return subprocess.run(command, capture_output=True, text=True)


def test_stored_episodes_are_labelled_anew_with_no_simulation(folder):
    done = run(write(folder, TASK, TASK, render={"passes": []}, dataset={"action": "tool_pose"}), folder / "again")
    assert done.returncode == 0, done.stderr
    assert not (folder / "again/plans").exists()
    assert check(folder / "again/dataset") == []
    before = list(toyblocks.read_episodes(folder / "results/dataset"))
    after = list(toyblocks.read_episodes(folder / "again/dataset"))
    assert len({episode.rollout.problem for episode in after}) == 6
    for old, new in zip(before * 2, after, strict=True):
        assert new.rollout.goal == old.rollout.goal
        np.testing.assert_array_equal(new.actions, old.actions)
        np.testing.assert_array_equal(new.rollout.frames.block_poses, old.rollout.frames.block_poses)

    # Its provenance can't say how they were simulated, so they are copied again.
    stages = {step.stage for step in steps(folder, {"dataset": "again/dataset", "simulate": True})}
    assert "stored_rollouts" in stages
    assert "plans" not in stages


def test_stored_and_new_problems_mix_and_each_has_its_own_episodes(folder):
    found = steps(folder, {"generator": "stack"}, TASK, episodes=5, shard_size=4)
    counts = Counter(step.stage for step in found)
    assert (counts["plans"], counts["rollouts"], counts["stored_rollouts"], counts["renders"]) == (2, 2, 3, 5)
    counts = Counter(step.stage for step in steps(folder, TASK | {"simulate": True}, episodes=5, shard_size=4))
    assert (counts["plans"], counts["stored_rollouts"]) == (6, 0)


def test_a_dataset_counts_by_its_episodes_and_not_by_its_place(folder):
    def shards(task, **keys):
        return {step.product for step in steps(folder, task, **keys) if step.stage == "stored_rollouts"}

    shutil.copytree(folder / "results/dataset", folder / "moved")
    assert shards({"dataset": "moved"}, seed=5, physics={"friction": 0.5}) == shards(TASK)


@pytest.mark.parametrize(
    ("task", "keys", "message"),
    [
        (TASK, {"fps": 10}, r"tasks\[0\].*25 fps.*10"),
        (TASK, {"robot": "so101"}, "panda.*so101"),
        ({"dataset": "results"}, {}, "Did you mean .*results/dataset"),
        ({"dataset": "results/merged"}, {}, "only merged"),
    ],
)
def test_a_dataset_that_does_not_fit_is_refused(folder, task, keys, message):
    with pytest.raises(InputError, match=message):
        load_experiment(write(folder, task, **keys))


def test_new_problems_get_the_stored_ones_glyph_faces_by_default(folder):
    problems = shutil.copytree(folder / "results/dataset", folder / "faces") / "meta/toyblocks/problems.json"
    problems.write_text(json.dumps([one | {"glyph_faces": "all"} for one in json.loads(problems.read_text())]))
    for keys, expected in (({}, "all"), ({"glyph_faces": "two"}, "two")):
        loaded = load_experiment(write(folder, {"dataset": "faces"}, {"generator": "stack"}, **keys))
        assert loaded.experiment.glyph_faces == loaded.problems[-1].glyph_faces == expected


def test_a_damaged_dataset_is_bad_input(folder):
    damaged = shutil.copytree(folder / "results/dataset", folder / "damaged")
    problems = damaged / "meta/toyblocks/problems.json"
    problems.write_text(json.dumps(json.loads(problems.read_text())[1:]))
    with pytest.raises(InputError, match=r"problems\.json"):
        load_experiment(write(folder, {"dataset": "damaged"}))


def test_a_run_never_replaces_the_dataset_that_it_reads(folder):
    done = run(write(folder, TASK), folder / "results")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "would replace it" in done.stderr
