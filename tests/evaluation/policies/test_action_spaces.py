"""A stand-in for openpi's DROID server, and policies whose actions are in another space than they are run in."""

import numpy as np
import pytest

from toyblocks.errors import InputError
from toyblocks.evaluation.evaluate import evaluate
from toyblocks.evaluation.policies import openpi_protocol as protocol
from toyblocks.evaluation.policies.models import PolicyError
from toyblocks.evaluation.suites.loading import from_experiment
from toyblocks.poses import transform_to_pose

QUICK = {"episodes": 1, "videos": 0}
DROID_KEYS = {
    "observation/exterior_image_1_left",
    "observation/wrist_image_left",
    "observation/joint_position",
    "observation/gripper_position",
    "prompt",
}


@pytest.fixture(scope="module")
def droid_rig(tmp_path_factory):
    path = tmp_path_factory.mktemp("droid") / "droid.yaml"
    render = "{size: [32, 18], passes: [{name: plain, look: plain}]}"
    task = "{goal: red is on a and a is readable, start: any}"
    path.write_text(f"{{robot: fr3_robotiq, fps: 15, tasks: [{task}], render: {render}}}")
    return from_experiment(str(path))


def stock_server(answer, requests):
    """As openpi's: it sends empty metadata, and an exception as text."""

    def handler(client):
        client.send(protocol.pack({}))
        for data in client:
            requests.append(request := protocol.unpack(data))
            try:
                client.send(protocol.pack({"actions": answer(request["observation/joint_position"])}))
            except KeyError as error:
                client.send(f"Traceback (most recent call last):\nKeyError: {error}\n")

    return handler


def test_the_experts_actions_reach_the_goal_through_droids_keys_and_units(droid_rig, serving, tmp_path):
    expert = evaluate("expert", droid_rig, tmp_path / "expert", **QUICK)
    assert expert["success_rate"] == 1 and "flip" in expert["skills"]
    with np.load(tmp_path / "expert/episodes/nominal/000000.npz") as record:
        targets = record["actions"]
        angles = record["qpos"][:-1, :7]
    # DROID's controller moves a joint's target 0.2 rad from its measured angle for a velocity of 1.
    velocities = np.column_stack([(targets[:, :7] - angles) / 0.2, 1 - targets[:, 7] / 0.085])
    chunks = iter(np.vstack([velocities, np.zeros((40 + -len(velocities) % 10, 8))]).reshape(-1, 10, 8))
    requests = []
    with serving(stock_server(lambda joints: next(chunks), requests)) as url:
        assert evaluate(url, droid_rig, tmp_path / "droid", layout="droid", **QUICK)["success_rate"] == 1
        first = requests[0]
        assert set(first) == DROID_KEYS and "red block" in first["prompt"]
        assert first["observation/joint_position"] == pytest.approx(angles[0])
        pictures = [first[f"observation/{key}_left"] for key in ("exterior_image_1", "wrist_image")]
        assert pictures[0].shape == (18, 32, 3) and pictures[0].dtype == np.uint8 and not np.array_equal(*pictures)
        closures = np.array([request["observation/gripper_position"] for request in requests])
        assert closures.shape[1:] == (1,) and closures[0] < 0.02 and 0.35 < closures.max() < 0.7

        with pytest.raises(PolicyError, match="add --layout droid"):
            evaluate(url, droid_rig, tmp_path / "unmapped", **QUICK)


def test_joint_angles_are_not_run_as_droids_velocities(droid_rig, serving, tmp_path):
    handler = stock_server(lambda joints: np.append(joints, 0), [])
    with serving(handler) as url, pytest.raises(InputError, match="looks like joint_position"):
        evaluate(url, droid_rig, tmp_path, layout="droid", **QUICK)


def test_the_layout_is_refused_where_it_does_not_fit(source, droid_rig, tmp_path):
    for policy, benchmark, options, message in [
        (print, source, {}, "robot: fr3_robotiq"),
        ("expert", droid_rig, {}, "for a server or a Python object"),
        (print, droid_rig, {"oracle": "high"}, "takes no oracle"),
    ]:
        with pytest.raises(InputError, match=message):
            evaluate(policy, benchmark, tmp_path, layout="droid", **options)


class Blind:
    cameras = ()

    def __init__(self, convert, **traits):
        self.infer = lambda observation: convert(observation["observation.state"])
        vars(self).update(traits)


@pytest.mark.parametrize(
    ("convert", "message"),
    [
        (lambda state, tool: [0.3, -0.5, 0.1, 0.6, 0, -0.2, 0.4, 0.02], "looks like deltas or velocities"),
        (lambda state, tool: [*tool, 0.08], "looks like tool_pose"),
        (lambda state, tool: [*np.degrees(state[:7]), 0.08], "as if in degrees"),
        (lambda state, tool: [*state[:7], 1], "gripper at 1, where the range is 0 to 0.08"),
    ],
)
def test_actions_in_another_space_get_a_message_and_no_run(source, tmp_path, convert, message):
    policy = Blind(lambda state: convert(state, transform_to_pose(source.robot.tool_transform(state[:7]))))
    with pytest.raises(InputError, match=f"another space.*{message}.*joint angles in radians"):
        evaluate(policy, source, tmp_path, **QUICK)
    assert not (tmp_path / "metrics.json").exists()


def test_a_clumsy_policy_or_one_that_declares_its_space_is_run(source, tmp_path):
    for policy in (Blind(lambda state: state + 0.3), Blind(lambda state: np.zeros(8), action_space="joint_position")):
        assert evaluate(policy, source, tmp_path, time_limit=0.1, **QUICK)["complete"]


@pytest.mark.parametrize(("traits", "message"), [({"robot": "so101"}, "robot so101"), ({"fps": 30}, "`fps: 30`")])
def test_a_policy_for_another_rig_is_refused(source, tmp_path, traits, message):
    with pytest.raises(InputError, match=message):
        evaluate(Blind(lambda state: state, **traits), source, tmp_path, **QUICK)
