import csv
import json
import shutil
import struct

import av
import numpy as np
import pytest
from tensorboardX.proto.event_pb2 import Event

from toyblocks.cli import main
from toyblocks.dataset.reading.reader import read_episode
from toyblocks.errors import InputError
from toyblocks.evaluation.evaluate import evaluate
from toyblocks.experiment.loading import load_input
from toyblocks.vecgen.generation.episodes import generate
from toyblocks.world.facts import held_block


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["eval", *map(str, arguments)])
    return stop.value.code


def metrics(out):
    return json.loads((out / "metrics.json").read_text())


@pytest.fixture(scope="module")
def runs(dataset, experiment, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    assert command("--policy", "replay", "--dataset", dataset, "--out", folder / "replay") == 0
    assert command("--policy", "noop", "--dataset", dataset, "--out", folder / "<noop>", "--videos", 0) == 0
    options = ["--suite", "nominal,knock", "--videos", 0, "--tensorboard", folder / "log", "--step", 7]
    assert command("--policy", "expert", "--experiment", experiment, "--out", folder / "expert", *options) == 0
    return folder


def test_the_built_in_policies_mark_both_ends_of_the_scale(runs):
    replay, noop, expert = (metrics(runs / name) for name in ("replay", "<noop>", "expert"))
    assert [one["success_rate"] for one in (replay, noop, expert)] == [1, 0, 1]
    assert replay["divergence"] == 0 and replay["progress"] == 1 and replay["disturbed"] == 0
    assert (noop["progress"], noop["skills"], noop["unmet"], noop["seconds_to_finish"]) == (0, {}, {"on": 2}, None)
    assert noop["energy"] < 0.01 < 5 < replay["energy"] and noop["jerk"] < 0.01 < replay["jerk"]
    assert expert["recovery"]["successes"] == 2 and expert["suites"]["nominal"]["recovery"] is None
    assert expert["suites"]["knock"]["seconds_to_finish"] > expert["suites"]["nominal"]["seconds_to_finish"] + 2


def test_replay_diverges_and_fails_when_the_world_changes(source, tmp_path):
    suites = evaluate("replay", source, tmp_path, suites="nominal knock", episodes=1, videos=0, time_limit=15)["suites"]
    assert (suites["nominal"]["success_rate"], suites["nominal"]["divergence"]) == (1, 0)
    assert suites["knock"]["success_rate"] == 0 and suites["knock"]["best_progress"] == 1 > suites["knock"]["progress"]


def test_only_the_videos_asked_for_are_made(runs):
    with (runs / "replay/episodes.csv").open() as file:
        first, second = csv.DictReader(file)
    with av.open(str(runs / "replay" / first["video"])) as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert frames[0].shape == (32, 96, 3) and len(frames) == pytest.approx(float(first["seconds"]) * 25 / 2, abs=1)
    assert np.abs(frames[0].astype(int) - frames[-1]).mean() > 2
    assert not second["video"] and not (runs / "expert/videos").exists()


def test_a_report_compares_runs(runs):
    assert command("--compare", runs / "replay", "--compare", runs / "<noop>", "--out", runs / "both") == 0
    page = (runs / "both/report.html").read_text()
    assert "<th>replay</th><th>&lt;noop&gt;</th>" in page and "<noop>" not in page
    assert "100.0%" in page and ">0.0%" in page and "../replay/videos/recorded_000000.mp4" in page


def test_a_comparison_does_not_stand_in_for_a_run_whose_policy_was_forgotten(runs, experiment, tmp_path, capsys):
    assert command("--compare", runs / "expert", "--experiment", experiment, "--out", tmp_path / "out") == 2
    assert "Give --policy" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_tensorboard_gets_each_suites_figures(runs):
    data = next((runs / "log").iterdir()).read_bytes()
    logged = {}
    while data:
        (size,) = struct.unpack("<Q", data[:8])
        event = Event.FromString(data[12 : 12 + size])
        data = data[16 + size :]
        logged |= {(value.tag, event.step): value.simple_value for value in event.summary.value}
    assert logged["eval/knock/success_rate", 7] == logged["eval/nominal/skills/pick/success_rate", 7] == 1


def test_failures_become_the_starts_of_verified_recoveries(dataset, tmp_path):
    episode = read_episode(dataset, 0)
    freeze = episode.rollout.attempts[0].length + 5

    def freezing(observation):
        return episode.actions.take(np.minimum(observation["step"] + np.arange(500), freeze), axis=0)

    evaluate(freezing, dataset, tmp_path, episodes=1, videos=0, time_limit=8)
    loaded = load_input(str(tmp_path / "recoveries.yaml"))
    assert loaded.experiment.render.size == (48, 32)
    (problem,) = loaded.problems
    (rollout,) = generate(type(problem).from_json(json.loads(json.dumps(problem.to_json()))), 1)
    last = np.load(tmp_path / "episodes/recorded/000000.npz")["qpos"][-1]
    assert np.array_equal(rollout.frames.block_poses[0].ravel(), last[9:]) and held_block(rollout.scene) is not None
    assert [tried.skill for tried in rollout.attempts] == ["place", "done"]

    for text, message in (("{", "damaged"), ('{"format_version": 1, "states": []}', "never failed")):
        (tmp_path / "failures.json").write_text(text)
        with pytest.raises(InputError, match=f"failures.json.*{message}"):
            load_input(str(tmp_path / "recoveries.yaml"))


def test_a_dataset_without_its_problems_is_named_as_damaged(dataset, tmp_path, capsys):
    damaged = shutil.copytree(dataset, tmp_path / "dataset")
    (damaged / "meta/toyblocks/problems.json").write_text("[]")
    assert command("--policy", "noop", "--dataset", damaged, "--out", tmp_path / "out") == 2
    assert "problems.json is damaged" in capsys.readouterr().err


def test_an_object_is_imported_and_its_errors_are_placed(experiment, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    (tmp_path / "my_policies.py").write_text(
        "class Still:\n"
        "    def infer(self, seen):\n"
        "        assert seen['observation.images.wrist'].shape == (32, 48, 3) and 'red block' in seen['prompt']\n"
        "        return seen['observation.state']\n"
        "def broken(seen):\n"
        "    return seen['state']\n"
    )
    common = ["--experiment", experiment, "--out", "out", "--time-limit", 0.1, "--videos", 0]
    assert command("--policy", "my_policies:Still", *common) == 0
    assert command("--policy", "my_policies.py:broken", *common) == 1
    assert "KeyError: 'state' (" in (error := capsys.readouterr().err) and "my_policies.py, line 6" in error
    assert metrics(tmp_path / "out")["policy"] == "my_policies:Still"
    assert command("--policy", "my_policies:Still", *common, "--resume", "--seed", 1) == 2
    assert "another seed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--policy exprt", "Did you mean 'expert'"),
        ("--policy noop --suite gravty", "--suite: unknown suite 'gravty'. Did you mean 'gravity'"),
        ("--policy noop --episodes 0", "--episodes"),
        ("--policy noop --time-limit nan", "--time-limit"),
        ("--policy noop --oracle high", "takes no oracle"),
        ("--high exprt", "Did you mean 'expert'"),
        ("--high replay", "no high level"),
        ("--policy noop --dataset .", "either --dataset or --experiment"),
        ("--policy json:lods", "Did you mean 'loads'"),
        ("--policy no_such_module:policy", "Could not import"),
        ("--policy weights.pt", "Pickled weights"),
        ("--policy mine.py", "'mine.py:Policy'"),
        ("--policy noop --suite ,", "--suite: name at least one suite"),
        ("--policy ws://", "no server address"),
        ("--policy noop --compare nowhere", "holds no results"),
        ("--policy noop --out mine", "would replace it"),
    ],
)
def test_bad_input_is_refused_with_its_cause(experiment, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights.pt").touch()
    (tmp_path / "mine/videos").mkdir(parents=True)
    assert command("--experiment", experiment, "--out", "out", *arguments.split()) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()
