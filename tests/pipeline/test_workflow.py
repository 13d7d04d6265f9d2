"""The workflow as users run it. One real build is shared, and the tests that change it work on a copy."""

import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from collections import Counter
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from toyblocks.dataset.checks.check import check
from toyblocks.pipeline.receipts import Product, read_receipt
from toyblocks.vecgen.storage import read_rollouts, write_rollouts

FINISH = Counter(merged=1, annotated=1, summary=1, dataset=1)


@pytest.fixture(scope="module")
def built(new_project):
    project = new_project()
    (project.file.parent / "broken.yaml").write_text("tasks: [{generator: stack}]\nepisods: 3\n")
    assert project.jobs() == FINISH + Counter(problems=1, plans=1, rollouts=1, renders=2)
    return project


@pytest.fixture
def copied(built, tmp_path):
    """The build without Snakemake's records, and with every output older than its inputs."""
    root = shutil.copytree(built.root, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    project = replace(built, root=root)
    for age, stage in enumerate(["problems", "plans", "rollouts", "renders", "merged", "dataset"]):
        for path in [project.results / stage, *(project.results / stage).rglob("*")]:
            os.utime(path, (1e9 - age, 1e9 - age))
    return project


def episodes(project):
    return pq.read_table(project.results / "dataset/meta/toyblocks/episodes.parquet").to_pydict()


def assert_same_data(built, results):
    """Byte for byte, but for the two files that name the settings and the commit."""
    ours, theirs = built.hashes(built.results / "dataset"), built.hashes(results / "dataset")
    assert ours.keys() == theirs.keys()
    assert {name for name in ours if ours[name] != theirs[name]} <= {"README.md", "meta/toyblocks/provenance.json"}


def test_it_builds_a_valid_dataset_beside_a_broken_experiment(built):
    assert check(built.results / "dataset") == []
    assert episodes(built)["problem"] == ["stack_0000"] * 2 + ["stack_0001"] * 2
    expected = {"problems", "plans", "rollouts", "renders", "merged", "dataset", "logs", "summary.json", "report.html"}
    assert expected <= {path.name for path in built.results.iterdir()}
    summary = built.summary()
    assert summary["verified"] == 4
    assert all(summary["stage_seconds"][stage] > 0 for stage in ("plans", "rollouts", "renders", "merged", "annotated"))


def test_the_back_ends_are_recorded_and_no_job_is_large(built):
    record = json.loads((built.results / "receipts/experiment.json").read_text())
    assert record["config"]["backend"] == {"physics": "mujoco", "motion": "native", "device": "cpu"}
    peaks = [json.loads(path.read_text())["peak_mb"] for path in built.results.rglob("*.receipt")]
    assert min(peaks) > 10
    assert max(peaks) < 2000


def test_videos_are_stored_once_by_merged_and_dataset(built):
    videos = list((built.results / "dataset").rglob("*.mp4"))
    assert videos
    assert all(path.samefile(built.results / "merged" / path.relative_to(built.results / "dataset")) for path in videos)


def test_a_broken_experiment_is_refused_plainly(built):
    output = built.snakemake("results/broken/dataset", status=2)
    assert all(part in output for part in ("broken.yaml", "line 2", "episods", "'episodes'"))
    assert "Traceback" not in output
    assert not (built.root / "results/broken").exists()


def test_snakemake_writes_its_report(built, tmp_path):
    built.snakemake(built.target, "--report", tmp_path / "workflow.html")
    assert "report.html" in (tmp_path / "workflow.html").read_text()


def test_copied_results_need_no_job(copied):
    assert copied.jobs() == Counter()


def test_two_edits_at_once_rerun_just_what_each_requires(copied):
    render = {"size": [48, 32], "cameras": ["front"], "passes": [{"name": "one", "look": "plain"}]}
    copied.write(tasks=[{"generator": "stack", "problems": 3}], render=render)
    before = copied.hashes(copied.results)
    assert copied.jobs("--dry-run") == FINISH + Counter(problems=1, plans=1, rollouts=1, renders=3)
    assert copied.hashes(copied.results) == before


def test_forcing_a_rule_or_the_target_runs_all_that_it_takes(copied):
    assert copied.jobs("--dry-run", "--forcerun", "rollouts") == FINISH + Counter(rollouts=1, renders=2)
    assert copied.jobs("--dry-run", "--force") == Counter(annotated=1, dataset=1)


def test_a_truncated_shard_and_kill_9_cost_nothing(built, copied):
    good = copied.hashes(copied.results / "dataset")
    os.truncate(copied.results / "rollouts/stack_0001/0000.npz", 1000)
    copied.write(hopeless_problems="skip")
    options = {"cwd": copied.root, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(copied.command(copied.target), **options) as run:
        try:
            assert any("Merging" in line for line in run.stderr)
            os.killpg(run.pid, signal.SIGSTOP)
            assert "Another run is building" in copied.snakemake(copied.target, status=1)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    assert copied.hashes(copied.results / "dataset") == good

    (copied.results / "dataset/notes.txt").write_text("my notes")
    assert copied.jobs() == FINISH
    assert copied.hashes(copied.results / "rollouts") == built.hashes(built.results / "rollouts")
    assert_same_data(built, copied.results)
    assert (copied.results / "kept/dataset/notes.txt").read_text() == "my notes"


def test_a_hopeless_problem_is_named_and_can_be_left_out(copied):
    names = ("rollouts/stack_0001/0000.npz", "rollouts/stack_0001/0000.failed.npz")
    first, second = read_rollouts(copied.results / names[0])
    write_rollouts(copied.results / names[0], [first])
    write_rollouts(copied.results / names[1], [replace(second, failure="the block slipped")])
    Product(names, read_receipt(copied.results, names[0])["fingerprint"]).vouch(copied.results, seconds=1)
    good = copied.hashes(copied.results / "dataset")

    copied.write(render={"passes": []})
    output = copied.snakemake(copied.target, status=1)
    assert "stack_0001 lacks 1 of its episodes: the block slipped (1x)" in output
    assert "hopeless_problems: skip" in output
    assert (copied.summary()["verified"], copied.summary()["failures"]) == (3, {"the block slipped": 1})
    assert copied.hashes(copied.results / "dataset") == good

    copied.write(render={"passes": []}, hopeless_problems="skip")
    assert "warning: These problems kept failing" in copied.snakemake(copied.target)
    assert episodes(copied)["problem"] == ["stack_0000"] * 2
    assert not list((copied.results / "dataset").rglob("*.mp4"))
    assert "stack_0001" not in (copied.results / "dataset/meta/toyblocks/problems.json").read_text()
    assert copied.summary()["problems"]["stack_0001"]["missing"]
    assert check(copied.results / "dataset") == []


def test_the_wheel_makes_the_same_data_anywhere_however_it_is_sharded(built, project, checkout, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=checkout, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    awkward = tmp_path / """it's {a} "folder" $HOME"""
    awkward.mkdir()
    (awkward / "mine.txt").write_text("my notes")
    shutil.copy(project.write(shard_size=1).file, awkward)

    # The unpacked wheel comes first on the path, and no program of the environment is on PATH.
    variables = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "PATH": "/usr/bin:/bin", "PYTHONHASHSEED": "7"}
    command = [sys.executable, "-m", "toyblocks.cli", "run", awkward / "towers.yaml", "--out", awkward, "--cores", "2"]
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert str(tmp_path / "site/toyblocks/bundled/Snakefile") in done.stderr
    assert (awkward / "mine.txt").read_text() == "my notes"
    assert_same_data(built, awkward)


def test_the_full_towers_experiment_is_laid_out_in_batches(project, checkout):
    shutil.copy(checkout / "config/experiments/towers_full.yaml", project.file)
    assert project.jobs("--dry-run", "--quiet", "rules") == FINISH + Counter(
        problems=1, plans=125, rollouts=125, renders=1000
    )
