import csv
import json
import socket
import subprocess
import sys
import threading
from pathlib import Path

import msgpack
import numpy as np
import pytest

from toyblocks.dataset.labels import plan_labels, point_labels
from toyblocks.dataset.reading.reader import read_episodes
from toyblocks.evaluation.evaluate import evaluate
from toyblocks.evaluation.policies import openpi_protocol as protocol
from toyblocks.evaluation.policies.models import PolicyError

QUICK = {"videos": 0, "time_limit": 0.4}


def rows(out):
    with (out / "episodes.csv").open() as file:
        return list(csv.DictReader(file))


class Recalling:
    """Knows the dataset's actions by heart."""

    cameras = ()

    def __init__(self, dataset, batched=False):
        self.episodes = list(read_episodes(dataset))
        self.batched = batched
        self.calls = []

    def chunk(self, episode, step):
        return self.episodes[int(episode.split("/")[1])].actions.take(range(step, step + 20), axis=0, mode="clip")

    def infer(self, observation):
        self.calls.append(observation)
        if self.batched:
            return {"actions": np.stack(list(map(self.chunk, observation["episode"], observation["step"])))}
        return self.chunk(observation["episode"], observation["step"])


def test_chunks_batches_and_horizons_give_the_same_episodes(dataset, tmp_path):
    alone = Recalling(dataset)
    batched = Recalling(dataset, batched=True)
    hasty = Recalling(dataset)
    assert evaluate(alone, dataset, tmp_path / "alone", videos=0)["success_rate"] == 1
    evaluate(batched, dataset, tmp_path / "batched", videos=0)
    evaluate(hasty, dataset, tmp_path / "hasty", videos=0, horizon=5, episodes=1)
    assert rows(tmp_path / "alone") == rows(tmp_path / "batched")
    assert rows(tmp_path / "alone")[:1] == rows(tmp_path / "hasty")
    assert [[call["step"] for call in one.calls[:3]] for one in (alone, hasty)] == [[0, 20, 40], [0, 5, 10]]
    assert batched.calls[0]["observation.state"].shape == (2, 8)
    assert not any(key.startswith(("scene.", "goal", "observation.images")) for key in alone.calls[0])


def test_the_planner_cues_a_low_level_policy_as_the_dataset_labels_it(dataset, tmp_path):
    policy = Recalling(dataset)
    metrics = evaluate(policy, dataset, tmp_path, videos=0, oracle="high", horizon=1, episodes=1)
    episode = policy.episodes[0]
    labels = plan_labels(episode.rollout) | point_labels(episode.rollout, episode.shot)
    agree = [call for call in policy.calls if call["goal.action"] == labels["goal.action"][call["step"]]]
    assert len(agree) > 0.85 * len(policy.calls)
    for call in agree:
        assert call["goal.position"] == pytest.approx(labels["goal.position"][call["step"]], abs=0.01)
        assert call["goal.position_target"] == pytest.approx(labels["goal.position_target"][call["step"]], abs=1)
    assert {skill: one["successes"] for skill, one in metrics["skills"].items()} == {"pick": 1, "place": 1}


def test_a_skill_that_the_policy_calls_done_is_judged_and_cued_again(source, tmp_path):
    cues = []

    def boastful(observation):
        cues.append((observation["goal.action"], observation["goal.number"]))
        return {"actions": np.tile(observation["observation.state"], (4, 1)), "done": True}

    metrics = evaluate(boastful, source, tmp_path, oracle="high", episodes=1, **QUICK)
    assert cues == [("pick", 1), ("pick", 2), ("pick", 3)]
    assert (metrics["skills"]["pick"]["successes"], metrics["skills"]["pick"]["attempts"]) == (0, 2)
    assert metrics["first_tries"]["pick"]["attempts"] == 1


def test_our_skills_carry_out_text_and_points(dataset, tmp_path):
    episode = next(read_episodes(dataset))
    points = point_labels(episode.rollout, episode.shot)
    starts = np.cumsum([one.length for one in episode.rollout.attempts])
    orders = [{"goal.action": "Pick", "goal.position": [-500, -500]}]
    for tried, row in zip(episode.rollout.attempts, [0, *starts], strict=False):
        orders.append({"goal.action": tried.action, **{key: values[row] for key, values in points.items()}})
    metrics = evaluate(lambda _: orders.pop(0), dataset, tmp_path, videos=0, oracle="low", episodes=1)
    assert metrics["success_rate"] == 1 and rows(tmp_path)[0]["skills"] == "pick 1/2; place 1/1"
    with pytest.raises(PolicyError, match="Did you mean 'flip left'"):
        evaluate(lambda _: "flip lef", dataset, tmp_path, oracle="low")


def test_the_wire_format_is_openpis():
    array = np.arange(6, dtype="<f4").reshape(2, 3)
    theirs = {b"__ndarray__": True, b"data": array.tobytes(), b"dtype": "<f4", b"shape": [2, 3]}
    scalar = {b"__npgeneric__": True, b"data": 3, b"dtype": "<i8"}
    assert msgpack.unpackb(protocol.pack({"a": array, "b": np.int64(3)})) == {"a": theirs, "b": scalar}
    assert np.array_equal(protocol.unpack(msgpack.packb(theirs)), array) and protocol.unpack(msgpack.packb(scalar)) == 3
    for wrong in ({**theirs, b"dtype": "|O"}, {**theirs, b"shape": [7]}, {b"__ndarray__": True}):
        with pytest.raises(ValueError, match=r"."):
            protocol.unpack(msgpack.packb(wrong))


def test_the_example_server_moves_the_wrist(source, tmp_path):
    example = Path(__file__).parents[3] / "examples/policy_server.py"
    with subprocess.Popen([sys.executable, example, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            metrics = evaluate(server.stdout.readline().strip(), source, tmp_path, **QUICK)
        finally:
            server.terminate()
    wrist = np.load(tmp_path / "episodes/nominal/000001.npz")["qpos"][:, 6]
    assert metrics["episodes"] == 2 and wrist[-1] - wrist[0] > 0.05


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("hang", "gave no answer in 1 s"),
        ("die", "closed the connection"),
        ("Traceback:\nKeyError: 'state'", "reported an error.*KeyError"),
        (b"\xc1", "not openpi's msgpack"),
        (protocol.pack({"actions": np.zeros((5, 7))}), r"shape \(5, 7\).*Expected \(8,\)"),
        (protocol.pack({"actions": np.zeros((0, 8))}), r"shape \(0, 8\)"),
        (protocol.pack({"actions": np.full(8, np.nan)}), "NaN"),
        (protocol.pack({"output": 1}), "without 'actions'"),
        (protocol.pack(None), "no array of numbers"),
    ],
    ids=["hang", "die", "error", "garbage", "shape", "empty", "nan", "key", "none"],
)
def test_a_server_that_fails_is_named_and_finished_episodes_are_kept(source, serving, tmp_path, fault, message):
    asked = []
    mended = threading.Event()
    over = threading.Event()

    def handler(client):
        client.send(protocol.pack({"cameras": []}))
        for data in client:
            asked.append((observation := protocol.unpack(data))["episode"])
            if observation["episode"] == "nominal/0" or mended.is_set():
                client.send(protocol.pack({"actions": np.tile(observation["observation.state"], (10, 1))}))
            elif fault == "hang":
                over.wait()
            elif fault == "die":
                client.socket.shutdown(socket.SHUT_RDWR)
            else:
                client.send(fault)

    with serving(handler) as url:
        try:
            with pytest.raises(PolicyError, match=f"(?s)nominal/1.*{url}.*{message}.*1 of 2 episodes are kept"):
                evaluate(url, source, tmp_path, timeout=1 if fault == "hang" else 60, **QUICK)
        finally:
            over.set()
        kept = json.loads((tmp_path / "metrics.json").read_text())
        assert (kept["episodes"], kept["complete"], len(rows(tmp_path))) == (1, False, 1)
        mended.set()
        assert evaluate(url, source, tmp_path, resume=True, **QUICK)["complete"]
    assert asked == ["nominal/0", "nominal/1", "nominal/1"]


def test_no_server_is_a_clear_error(source, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(PolicyError, match="Nothing is listening"):
            evaluate(f"ws://127.0.0.1:{silent.getsockname()[1]}", source, tmp_path, timeout=0.3)
