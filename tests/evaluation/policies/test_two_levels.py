import json

import numpy as np
import pytest

from toyblocks.dataset.labels import plan_labels, point_labels
from toyblocks.dataset.reading.reader import read_episodes
from toyblocks.errors import InputError
from toyblocks.evaluation.env.observations import Sensors
from toyblocks.evaluation.evaluate import evaluate
from toyblocks.evaluation.policies import openpi_protocol as protocol

BRIEF = {"videos": 0, "episodes": 1}
CHUNK = 5  # actions, which is 0.2 s
ROBOT_KEYS = {"observation.state", "robot.velocity", "task", "prompt", "episode", "step", "seed"}
COMMAND_KEYS = {"goal.action", "goal.position", "goal.position_target", "goal.number", "goal.camera"}
CURRENT_KEYS = {f"current.{key}" for key in ("action", "position", "position_target", "seconds", "finished")}


class Still:
    """A low level that holds still, and says that it is done at these steps. Without any, it never says."""

    def __init__(self, done_at=None, **traits):
        self.done_at = done_at
        self.seen = []
        vars(self).update(traits)

    def infer(self, observation):
        self.seen.append(observation)
        answer = {"actions": np.tile(observation["observation.state"], (CHUNK, 1))}
        if self.done_at is not None:
            answer["done"] = np.isin(observation["step"] + np.arange(CHUNK), self.done_at)
        return answer


class Scripted:
    """A high level that gives these answers, and then the last again. It points at the pixel (step, 1)."""

    def __init__(self, *answers, **traits):
        self.answers = list(answers or [{"goal.action": "pick"}])
        self.seen = []
        vars(self).update(traits)

    def infer(self, observation):
        self.seen.append(observation)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        return {"goal.position": [observation["step"], 1], **answer}


def column(level, key):
    return [np.asarray(observation[key]).tolist() for observation in level.seen]


def test_both_levels_are_given_only_what_a_real_robot_has(lab, tmp_path):
    source = lab("a is on b", "panda")
    under_planner = Still(cameras=["wrist"])
    under_model = Still(cameras=["wrist"])
    high = Scripted(cameras=["side"])
    evaluate(under_planner, source, tmp_path, oracle="high", time_limit=0.2, **BRIEF)
    evaluate(under_model, source, tmp_path, high=high, time_limit=0.2, **BRIEF)

    parts = ("pose", "intrinsics", "distortion")
    calibration = {f"camera.{name}.{part}" for name in ("front", "wrist", "side") for part in parts}
    for low in (under_planner, under_model):
        assert low.seen[0].keys() == ROBOT_KEYS | calibration | COMMAND_KEYS | {"observation.images.wrist"}
    assert high.seen[0].keys() == ROBOT_KEYS | calibration | CURRENT_KEYS | {"goal.camera", "observation.images.side"}
    assert under_model.seen[0]["camera.side.distortion"] == pytest.approx([-0.25, 0.06, 0.002, -0.001, 0])


def test_a_policy_is_shown_the_calibration_and_state_of_the_datasets_frames(dataset, tmp_path):
    episode = next(read_episodes(dataset))
    seen = []

    def recalling(observation):
        seen.append(observation)
        return episode.actions[observation["step"] :][:20]

    evaluate(recalling, dataset, tmp_path, time_limit=2, **BRIEF)
    for observation in seen:
        for name, track in episode.shot.cameras.items():
            assert observation[f"camera.{name}.pose"] == pytest.approx(track.poses[observation["step"]], abs=1e-5)
            assert observation[f"camera.{name}.intrinsics"] == pytest.approx(track.intrinsics)
    assert np.abs(seen[-1]["camera.wrist.pose"] - seen[0]["camera.wrist.pose"]).max() > 0.05


def test_two_levels_that_know_an_episode_by_heart_reach_its_goal(dataset, tmp_path):
    episode = next(read_episodes(dataset))
    labels = plan_labels(episode.rollout) | point_labels(episode.rollout, episode.shot)
    commands = []

    def high(observation):
        return {key: labels[key][observation["step"]] for key in ("goal.action", "goal.position")}

    def low(observation):
        commands.append((observation["goal.number"], observation["goal.action"]))
        rows = range(observation["step"], observation["step"] + 20)
        return {
            "actions": episode.actions.take(rows, 0, mode="clip"),
            "done": labels["plan.done"].take(rows, mode="clip"),
        }

    metrics = evaluate(low, dataset, tmp_path, high=high, **BRIEF)
    assert list(dict.fromkeys(commands))[:2] == [(1, "pick"), (2, "place")]
    assert metrics["success_rate"] == 1
    assert (metrics["settings"]["high"], metrics["settings"]["oracle"]) == ("high", "none")


def test_the_high_level_is_asked_when_the_low_level_is_done(source, tmp_path):
    low = Still(done_at=[6], cameras=[])
    high = Scripted({"goal.action": "pick"}, {"goal.action": "place", "goal.position_target": [3, 4]}, cameras=[])
    evaluate(low, source, tmp_path, high=high, time_limit=0.6, **BRIEF)
    assert column(high, "step") == [0, 7]
    assert column(high, "current.action") == ["", "pick"]
    assert column(high, "current.seconds") == pytest.approx([0, 0.28])
    assert column(low, "step") == [0, 5, 7, 12]
    assert column(low, "goal.number") == [1, 1, 2, 2]
    assert column(low, "goal.position_target") == [[0, 1], [0, 1], [3, 4], [3, 4]]


def test_a_high_level_that_watches_moves_the_points_and_ends_the_skill(source, tmp_path):
    answers = [("pick", False), ("pick", False), ("place", False), ("pick", True), ("place", None)]
    high = Scripted(*({"goal.action": action, "done": done} for action, done in answers), cameras=[], interval=0)
    low = Still(done_at=[], cameras=[])
    evaluate(low, source, tmp_path, high=high, time_limit=1, **BRIEF)
    assert column(high, "current.finished") == [True, False, False, False, False]
    assert column(low, "goal.number") == [1, 1, 1, 2, 3]
    assert column(low, "goal.action") == ["pick", "pick", "pick", "pick", "place"]
    assert [x for x, _ in column(low, "goal.position")] == [0, 5, 5, 15, 20]


def test_pictures_are_rendered_once_for_both_levels_and_only_when_asked(source, tmp_path, monkeypatch):
    ticks = []
    render = Sensors.pictures
    monkeypatch.setattr(Sensors, "pictures", lambda *arguments: ticks.append(arguments[-1]) or render(*arguments))
    low = Still()
    high = Scripted()
    evaluate(low, source, tmp_path, high=high, time_limit=1.2, **BRIEF)
    assert ticks == column(low, "step") == [0, 5, 10, 15, 20, 25]
    assert column(high, "step") == [0, 25]  # once a second, as the low level says nothing of its skill


def test_a_high_level_can_be_a_server_and_can_command_our_skills(source, serving, tmp_path):
    asked = []

    def handler(client):
        client.send(protocol.pack({"cameras": []}))
        for data in client:
            asked.append(protocol.unpack(data)["current.action"])
            client.send(protocol.pack({"goal.action": "pick", "goal.position": [-500, -500]}))

    with serving(handler) as url:
        metrics = evaluate("expert", source, tmp_path, high=url, time_limit=1.5, **BRIEF)
        with pytest.raises(InputError, match="had another high"):
            evaluate("expert", source, tmp_path, oracle="low", time_limit=1.5, resume=True, **BRIEF)
    assert asked == ["", "pick"]
    assert (metrics["settings"]["oracle"], metrics["skills"]["pick"]["successes"]) == ("low", 0)


def test_the_expert_as_the_high_level_is_the_oracle(source, tmp_path):
    low = Still(cameras=[])
    evaluate(low, source, tmp_path, high="expert", time_limit=0.2, **BRIEF)
    assert column(low, "goal.action") == ["pick"]
    assert json.loads((tmp_path / "metrics.json").read_text())["settings"]["oracle"] == "high"


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        (Still, {"high": "noop"}, "no high level"),
        (Still, {"high": "low"}, "is a low-level policy"),
        (Still, {"high": Scripted, "oracle": "high"}, "both levels"),
        (Still, {"high": Scripted(robot="so101")}, "is for the robot so101"),
        (Still, {"high": Scripted, "layout": "droid"}, "no --high"),
        ("replay", {"high": Scripted}, "takes no --high"),
        ("high", {"high": Scripted}, "is a high-level policy"),
        ("high", {"oracle": "high"}, "is a high-level policy"),
        ("low", {"oracle": "low"}, "is a low-level policy"),
    ],
)
def test_levels_that_do_not_go_together_are_refused(source, tmp_path, monkeypatch, policy, options, message):
    monkeypatch.chdir(tmp_path)
    for folder, name in {"low": "policy.json", "high": "high.json"}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).touch()
    with pytest.raises(InputError, match=message):
        evaluate(policy, source, "out", **options)
    assert not (tmp_path / "out").exists()
