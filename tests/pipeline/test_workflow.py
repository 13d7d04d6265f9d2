"""The workflow as users run it. One real build is shared, and the tests that change it work on a copy."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import tarfile
import venv
import zipfile
from collections import Counter
from contextlib import suppress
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
    assert project.jobs() == FINISH + Counter(problems=1, plans=1, rollouts=1, renders=1)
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
    """Byte for byte, but for the two files that name the settings and the commit, and the one that has their hashes."""
    ours, theirs = built.hashes(built.results / "dataset"), built.hashes(results / "dataset")
    assert ours.keys() == theirs.keys()
    may_differ = {"README.md", "meta/toyblocks/provenance.json", "meta/toyblocks/format.json"}
    assert {name for name in ours if ours[name] != theirs[name]} <= may_differ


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
    assert copied.jobs("--dry-run") == FINISH + Counter(problems=1, plans=1, rollouts=1, renders=1)
    assert copied.hashes(copied.results) == before


def test_forcing_a_rule_or_the_target_runs_all_that_it_takes(copied):
    assert copied.jobs("--dry-run", "--forcerun", "rollouts") == FINISH + Counter(rollouts=1, renders=1)
    assert copied.jobs("--dry-run", "--force") == Counter(annotated=1, summary=1, dataset=1)


def test_each_file_is_a_target_that_needs_only_what_leads_to_it(copied):
    copied.write(execution={"retries": 7})
    names = ["problems", "plans/stack_0001/0000.json", "rollouts/stack_0001/0000.failed.npz"]
    targets = [f"results/towers/{name}" for name in (*names, "renders/one/0/stack_0001/0000")]
    expected = Counter(rollouts=1, rollouts_files=1, renders=1, renders_folder=1)
    assert copied.jobs("--dry-run", targets=targets) == expected
    assert copied.jobs("--dry-run", "--until", "rollouts") == Counter(rollouts=1)
    output = copied.snakemake("results/towers/plans/stack_001/0000.json", status=2)
    assert "Did you mean 'plans/stack_0001/0000.json'" in output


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

    with subprocess.Popen(copied.command(copied.target), **options) as run:
        assert any("Annotating" in line for line in run.stderr)
        (copied.results / "dataset/notes.txt").write_text("added during the run")
        assert "kept/dataset/notes.txt" in run.stderr.read()
    assert run.returncode == 0
    assert copied.hashes(copied.results / "rollouts") == built.hashes(built.results / "rollouts")
    assert_same_data(built, copied.results)
    assert (copied.results / "kept/dataset/notes.txt").read_text() == "added during the run"
    assert len(list(copied.results.glob("logs/annotated.*"))) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked only on Linux")
def test_jobs_are_forked_and_make_the_same_data_as_those_that_start_by_themselves(built, copied, tmp_path, monkeypatch):
    def processes_that_import(output):
        return sum(line.endswith(" toyblocks.pipeline.jobs.runner") for line in output.splitlines())

    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    assert processes_that_import(copied.snakemake(copied.target, "--forcerun", "summary")) == 0
    too_long_for_a_socket = tmp_path / ("long" * 30)
    too_long_for_a_socket.mkdir()
    monkeypatch.setenv("TMPDIR", str(too_long_for_a_socket))
    assert processes_that_import(copied.snakemake(copied.target, "--forceall")) == 7
    assert copied.hashes(copied.results / "dataset") == built.hashes(built.results / "dataset")


def test_a_hopeless_problem_is_named_and_can_be_left_out(copied):
    names = ("rollouts/stack_0001/0000.npz", "rollouts/stack_0001/0000.failed.npz")
    first, second = read_rollouts(copied.results / names[0])
    scratch = copied.root / "scratch"
    write_rollouts(scratch / names[0], [first])
    write_rollouts(scratch / names[1], [replace(second, failure="the block slipped")])
    Product(names, read_receipt(copied.results, names[0])["fingerprint"]).publish(copied.results, scratch)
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
    theirs = {"mine.txt": "my notes", "logs/summary.log": "my log"}
    (awkward / "logs").mkdir()
    for name, text in theirs.items():
        (awkward / name).write_text(text)
    shutil.copy(project.write(shard_size=1).file, awkward)

    # Python lies in that folder too. The unpacked wheel comes first on its path, and none of our programs is on PATH.
    venv.create(awkward / "venv", symlinks=True)
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    search_path = os.pathsep.join(["site", *libraries])
    variables = os.environ | {"PYTHONPATH": search_path, "PATH": "/usr/bin:/bin", "PYTHONHASHSEED": "7"}
    command = [awkward / "venv/bin/python", "-m", "toyblocks.cli", "run", awkward / "towers.yaml", "--out", awkward]
    done = subprocess.run([*command, "--cores", "2"], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert {name: (awkward / name).read_text() for name in theirs} == theirs
    assert_same_data(built, awkward)

    lines = done.stderr.splitlines()
    assert len(lines) < 30
    assert any(line.startswith("Simulating: 4/4 episodes, 4 verified, done in ") for line in lines)
    assert any(line.startswith(f"{awkward}/dataset holds 4 episodes") for line in lines)
    assert "Job stats" not in done.stderr
    assert "Job stats" in next(awkward.glob(".snakemake/log/*")).read_text()


def test_snakemake_on_a_terminal_shows_bars_in_place_of_its_log(copied):
    (copied.results / "summary.json").unlink()
    screen, terminal = pty.openpty()
    options = {"cwd": copied.root, "stderr": terminal, "env": os.environ | {"TERM": "xterm"}}
    shown = b""
    with subprocess.Popen(copied.command("results/towers/report.html"), **options) as run:
        os.close(terminal)
        with suppress(OSError):  # Linux's sign that the terminal is closed
            while part := os.read(screen, 4096):
                shown += part
    os.close(screen)
    assert run.returncode == 0
    assert all(part in shown.decode() for part in ("Summarizing", "━", "Made results/towers/summary.json"))
    assert b"Finished jobid" not in shown
    assert "Finished jobid" in next(copied.root.glob(".snakemake/log/*")).read_text()


def test_ctrl_c_is_one_line(project):
    command = [sys.executable, "-m", "toyblocks.cli", "run", project.file, "--out", project.results]
    # A shell's background jobs ignore Ctrl-C, and so would their children.
    options = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as run:
        assert "Writing problems" in run.stderr.readline()
        (project.results / ".work/scratch/half_built").mkdir()
        os.killpg(run.pid, signal.SIGINT)
        rest = run.stderr.read()
    assert run.returncode == 1
    assert rest == "Interrupted. Run the same command again to go on: what was finished is kept.\n"
    assert not any((project.results / ".work/scratch").iterdir())


def test_results_of_the_release_are_built_on_without_loss(checkout, tmp_path):
    with tarfile.open(checkout / "tests/release/format_1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    results = tmp_path / "results"
    card = (results / "dataset/README.md").read_text()
    info = (results / "dataset/meta/info.json").read_text()
    theirs = {
        "dataset/README.md": card.swapcase(),  # the same size, which is all that its receipt records
        "dataset/meta/info.json": info.replace('"fps": 25', '"fps": 30'),
        "dataset/notes.txt": "my notes",
        "problems/mine.pddl": "my problem",
    }
    for name, text in theirs.items():
        (results / name).write_text(text)
    dropped = results / "rollouts/search_0000/0000.npz"
    shard = dropped.read_bytes()
    # Its first problem alone, without video: the release's code made the rest, so all that stays is made again.
    tasks = "[{goal: the red block is on the green block}]"
    (tmp_path / "experiment.yaml").write_text(f"{{seed: 3, tasks: {tasks}, episodes: 1, render: {{passes: []}}}}")

    command = [sys.executable, "-m", "toyblocks.cli", "run", "experiment.yaml", "--out", "results", "--verbose"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Job stats" in done.stderr
    assert check(results / "dataset") == []
    kept = {path.relative_to(results / "kept").as_posix(): path for path in (results / "kept").rglob("*.*")}
    assert {name: path.read_text() for name, path in kept.items()} == theirs
    assert dropped.read_bytes() == shard


def test_the_full_towers_experiment_is_laid_out_in_batches(project, checkout):
    shutil.copy(checkout / "config/experiments/towers_full.yaml", project.file)
    jobs = project.jobs("--dry-run", "--quiet", "rules", "--cores", "1")
    assert jobs == FINISH + Counter(problems=1, plans=125, rollouts=125, renders=125)
