"""An evaluation's folder: the user's files in it, its episodes as rollouts and as a dataset, and its report."""

import shutil

import numpy as np
import pytest
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from playwright.sync_api import sync_playwright

from toyblocks.cli import main
from toyblocks.dataset.reading.reader import read_episode
from toyblocks.errors import InputError
from toyblocks.evaluation.evaluate import evaluate
from toyblocks.evaluation.layout import is_evaluation, record_paths
from toyblocks.evaluation.results.export import export_evaluation
from toyblocks.evaluation.results.report import write_comparison
from toyblocks.evaluation.results.rollouts import read_evaluated
from toyblocks.sim.replay import replay


class HalfRight:
    """Repeats the dataset's first episode, and freezes halfway through its second."""

    def __init__(self, dataset):
        self.actions = [read_episode(dataset, index).actions for index in range(2)]
        self.actions[1] = self.actions[1][: len(self.actions[1]) // 2]
        self.seen = {}

    def infer(self, observation):
        self.seen[observation["episode"], observation["step"]] = observation
        actions = self.actions[int(observation["episode"].split("/")[1])]
        return actions.take(observation["step"] + np.arange(60), axis=0, mode="clip")


@pytest.fixture(scope="module")
def run(dataset, tmp_path_factory):
    """The folder, and the policy with what it has seen."""
    out = tmp_path_factory.mktemp("runs") / "a_policy_with_a_long_name"
    policy = HalfRight(dataset)
    evaluate(policy, dataset, out, time_limit=len(policy.actions[0]) / 25 + 1)
    return out, policy


def test_no_file_of_the_users_is_lost(source, tmp_path):
    options = {"time_limit": 0.1, "episodes": 1}
    evaluate("noop", source, tmp_path, suites="nominal gravity", **options)
    mine = ["videos/talk.mp4", "episodes/nominal/notes.txt", "episodes/mine/plot.png", "episodes/nominal/000007.npz"]
    edited = ["report.html", "recoveries.yaml", "metrics.json", "videos/nominal_000000.mp4"]
    for name in (*mine, *edited):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"my {name}")
    notes = []
    assert evaluate("noop", source, tmp_path, seed=1, note=notes.append, **options)["episodes"] == 1
    for name in mine[:3]:
        assert (tmp_path / name).read_text() == f"my {name}"
    for name in (mine[3], *edited):
        assert (tmp_path / "kept" / name).read_text() == f"my {name}"
    assert "kept" in notes[0]
    assert not list(tmp_path.rglob("gravity_*")) and len(record_paths(tmp_path)) == 1


def test_episodes_are_read_as_rollouts_that_replay(run, dataset):
    out, _ = run
    assert is_evaluation(out) and not is_evaluation(dataset)
    solved, frozen = map(read_evaluated, record_paths(out))
    assert (solved.rollout.failure, frozen.rollout.failure) == ("", "out of time")
    assert [one.action for one in solved.rollout.attempts][:2] == ["pick", "place"]
    assert solved.result.task == read_episode(dataset, 0).task

    recorded = read_episode(dataset, 0).rollout.frames
    frames = solved.rollout.frames
    count = min(len(frames), len(recorded))
    for name in ("arm", "fingers", "velocity", "torque", "block_poses", "action"):
        assert np.array_equal(getattr(frames, name)[:count], getattr(recorded, name)[:count]), name
    rollout = frozen.rollout
    assert len(rollout.attempt_index) == len(rollout.frames)
    assert replay(rollout.scene, rollout.frames.action).arm[:-1] == pytest.approx(rollout.frames.arm[1:], abs=1e-6)


def test_episodes_become_a_lerobot_dataset_with_success_as_a_label(run, tmp_path):
    out, policy = run
    with pytest.raises(SystemExit, match="0"):
        main(["export", "lerobot", str(out), "--out", str(tmp_path / "trials")])
    data = LeRobotDataset("local/trials", root=tmp_path / "trials", video_backend="pyav")
    lengths = list(data.meta.episodes["length"])
    ends = [data[int(row)] for row in np.cumsum(lengths) - 1]
    assert [(bool(end["next.success"]), bool(end["next.done"])) for end in ends] == [(True, True), (False, True)]
    assert [end["evaluation.outcome"] for end in ends] == ["success", "out of time"]

    frame = data[lengths[0] + 60]
    seen = policy.seen["recorded/1", 60]
    assert np.array_equal(frame["observation.state"], seen["observation.state"]) and frame["task"] == seen["task"]
    assert np.array_equal(frame["action"], policy.actions[1][60]) and not frame["episode.success"]
    for camera in ("front", "wrist"):
        picture = frame[f"observation.images.{camera}"].permute(1, 2, 0).numpy() * 255
        assert np.abs(picture - seen[f"observation.images.{camera}"]).mean() < 6

    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").touch()
    with pytest.raises(InputError, match="Choose another --out"):
        export_evaluation(out, tmp_path / "mine")
    with pytest.raises(InputError, match="holds no episodes"):
        export_evaluation(tmp_path / "mine", tmp_path / "other")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_fits_a_phone(run, tmp_path):
    out, _ = run
    write_comparison([out] * 4, tmp_path)
    cut_off = """() => [...document.querySelectorAll('td')].filter(
        cell => cell.scrollWidth > cell.clientWidth || cell.getBoundingClientRect().right > innerWidth).length"""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800})
        for report in (out / "report.html", tmp_path / "report.html"):
            page.goto(report.as_uri())
            page.locator("summary").first.click()
            assert page.evaluate("document.documentElement.scrollWidth") <= 390
            assert page.evaluate(cut_off) == 0
            assert 300 < page.locator("video").first.bounding_box()["width"] < 390
