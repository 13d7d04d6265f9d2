"""What users stored with the release still opens, checks and replays."""

import numpy as np
import pytest

import toyblocks
from toyblocks.cli import main

# Another processor rounds differently, and contacts amplify that.
ELSEWHERE = 1e-3


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return stop.value.code


def recorded_actions(evaluation):
    with np.load(evaluation / "episodes/recorded/000000.npz") as record:
        return record["actions"]


def test_the_dataset_has_no_faults(released):
    assert run("check", released / "results/dataset") == 0


def test_its_episodes_replay(released):
    dataset = released / "results/dataset"
    episodes = list(toyblocks.read_episodes(dataset))
    assert len(episodes) == 3
    for episode in episodes:
        states = toyblocks.replay(episode.scene, episode.actions)
        recorded = episode.rollout.frames
        np.testing.assert_allclose(states.arm[:-1], recorded.arm[1:], atol=ELSEWHERE)
        np.testing.assert_allclose(states.block_poses[:-1, :, :3], recorded.block_poses[1:, :, :3], atol=ELSEWHERE)


def test_its_looks_can_be_drawn_again(released):
    episode = toyblocks.read_episode(released / "results/dataset", 0)
    scene = episode.scene
    renderer = toyblocks.Renderer(scene, toyblocks.Look.model_validate(episode.look), ["front"], (32, 32))
    assert renderer.render(scene.arm, scene.fingers, scene.poses)["front"].std() > 5


@pytest.mark.parametrize(("checkpoint", "seconds"), [("checkpoint", 2), ("image_checkpoint", 1)])
def test_a_checkpoint_acts_as_it_did(released, checkpoint, seconds):
    options = ["--oracle", "high", "--episodes", 1, "--time-limit", seconds, "--videos", 0]
    again = released / "again"
    policy = released / checkpoint
    assert run("eval", "--policy", policy, "--dataset", released / "results/dataset", "--out", again, *options) == 0
    then = recorded_actions(released / f"{checkpoint}_run")
    np.testing.assert_allclose(recorded_actions(again), then, atol=ELSEWHERE)


def test_an_evaluation_can_be_compared_and_resumed(released):
    evaluation = released / "evaluation"
    assert (
        run("eval", "--compare", evaluation, "--compare", released / "checkpoint_run", "--out", released / "two") == 0
    )
    assert "noop" in (released / "two/report.html").read_text()

    record = evaluation / "episodes/recorded/000000.npz"
    written = record.stat().st_mtime_ns
    options = ["--dataset", released / "results/dataset", "--episodes", 1, "--time-limit", 1]
    assert run("eval", "--policy", "noop", "--out", evaluation, "--resume", *options) == 0
    assert record.stat().st_mtime_ns == written


def test_its_failures_still_make_an_experiment(released):
    assert run("plan", released / "evaluation/recoveries.yaml") == 0
