"""The expert and both oracles, on other robots, rates and cameras, and on goals about regions and from plug-ins."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from toyblocks.evaluation.env.environments import BlocksEnv
from toyblocks.evaluation.evaluate import evaluate
from toyblocks.evaluation.oracles.expert import Expert
from toyblocks.experiment.loading import load_input
from toyblocks.poses import transform_to_pose

QUICK = {"episodes": 1, "videos": 0}
STACK = {"goal": "red is on green", "blocks": ["red", "green"]}


def successes(metrics):
    return {skill: rate["successes"] for skill, rate in metrics["skills"].items()}


@pytest.fixture(scope="module", params=[("fr3_robotiq", 15), ("ur5e_robotiq", 50), ("so101", 30)], ids=str)
def rig(request, lab):
    robot, fps = request.param
    return lab(STACK, robot, fps=fps)


def test_the_expert_and_the_planners_points_reach_the_goal(rig, tmp_path):
    for oracle in ("none", "low"):
        metrics = evaluate("expert", rig, tmp_path / oracle, oracle=oracle, **QUICK)
        assert (metrics["robot"], metrics["fps"]) == (rig.robot.name, rig.clock.fps)
        assert metrics["success_rate"] == 1 and metrics["disturbed"] == 0
        assert successes(metrics) == {"pick": 1, "place": 1}
        with np.load(tmp_path / oracle / "episodes/nominal/000000.npz") as record:
            assert record["actions"].shape == (
                round(metrics["seconds_to_finish"] * rig.clock.fps),
                rig.robot.action_size,
            )


def test_the_experts_motion_can_be_sent_as_tool_poses(rig):
    env = BlocksEnv(rig, cameras=(), action="tool_pose")
    expert = Expert()
    observation, info = env.reset(seed=0)
    assert env.metadata["render_fps"] == rig.clock.fps
    while not info["outcome"]:
        assert observation in env.observation_space
        action = expert.act(info)
        tool = transform_to_pose(rig.robot.tool_transform(action[:-1]))
        observation, *_, info = env.step(np.append(tool, action[-1]))
    assert info["is_success"]


def test_points_and_calibration_are_those_of_the_filmed_camera(lab, tmp_path):
    seen = []

    class Watching:
        privileged = True

        def infer(self, observation):
            seen.append(observation)
            return observation["observation.state"]

    evaluate(Watching(), lab(STACK, "so101", fps=30), tmp_path, oracle="high", time_limit=0.03, **QUICK)
    (observation,) = seen
    assert observation["goal.camera"] == "side" and "observation.images.front" not in observation
    pose = observation["camera.side.pose"].astype(float)
    (fx, fy, cx, cy) = observation["camera.side.intrinsics"]
    to_camera = Rotation.from_quat(pose[3:], scalar_first=True).inv()
    block = to_camera.apply(observation["scene.block_poses"][:3] - pose[:3])
    lens = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), observation["camera.side.distortion"]
    expected, _ = cv2.projectPoints(block[None], np.zeros(3), np.zeros(3), *lens)
    assert observation["goal.position"] == pytest.approx(expected.ravel(), abs=0.01)


@pytest.mark.parametrize(
    ("goal", "unmet"),
    [
        ("the red block is in the blue bin", "in"),
        ("take the red block out of the blue bin", "not in"),
        ("the red block is left of the green block", "left_of"),
        ("the red block is against the front side of the green block", "on_front"),
    ],
)
def test_goals_about_places_are_scored_and_reached_through_points(benchmark, tmp_path, goal, unmet):
    made = benchmark({"goal": goal, "blocks": ["red", "green"]})
    still = evaluate("noop", made, tmp_path / "noop", time_limit=0.5, **QUICK)
    assert (still["success_rate"], still["progress"], still["unmet"]) == (0, 0, {unmet: 1})
    for oracle in ("none", "low"):
        metrics = evaluate("expert", made, tmp_path / oracle, oracle=oracle, **QUICK)
        assert (metrics["success_rate"], metrics["progress"], metrics["disturbed"]) == (1, 1, 0)
        assert {rate["success_rate"] for rate in metrics["skills"].values()} == {1}


def test_a_word_is_spelt_through_points(benchmark, tmp_path):
    made = benchmark({"generator": "spell", "words": ["cat"], "layout": "row", "start": "readable"})
    metrics = evaluate("expert", made, tmp_path, oracle="low", **QUICK)
    assert metrics["success_rate"] == 1 and metrics["skills"]["place"]["attempts"] <= 5


def test_an_arm_of_five_joints_is_led_through_a_flip_by_points(benchmark, tmp_path):
    """It can flip a block only after it has put that down facing its base, which no point says."""
    made = benchmark({"generator": "flip", "problems": 3, "distractors": 0}, robot="so101", fps=10)
    metrics = evaluate("expert", made, tmp_path, oracle="low", videos=0)
    assert metrics["success_rate"] == 1 and {"place", "flip"} <= metrics["skills"].keys()


@pytest.mark.parametrize(("edges_apart", "fits"), [(0.95, True), (0.3, False)])
def test_a_block_is_put_down_near_its_point_or_not_at_all(benchmark, tmp_path, edges_apart, fits):
    made = benchmark(STACK)
    case = made.case(0, "nominal")
    scene = case.scene
    red, green = scene.poses[:, :3]
    actions = iter(["pick", "place"])
    targets = []

    def high(observation):
        # Across the fingers, where only the blocks themselves need room.
        across = made.robot.tool_transform(observation["observation.state"][:-1])[:3, 0]
        targets.append(green + edges_apart * scene.sizes[0] * np.eye(3)[np.abs(across).argmax()])
        points = {
            "goal.position": case.pixel(red, scene.arm),
            "goal.position_target": case.pixel(targets[-1], scene.arm),
        }
        return {"goal.action": next(actions, "done"), **points}

    metrics = evaluate(high, made, tmp_path, oracle="low", time_limit=9, **QUICK)
    assert successes(metrics) == {"pick": 1, "place": fits}
    last = np.load(tmp_path / "episodes/nominal/000000.npz")["qpos"][-1, 9:12]
    assert (np.linalg.norm(last - targets[1]) < 0.6 * scene.sizes[0]) == fits


def test_a_block_is_knocked_out_of_its_bin(benchmark, tmp_path):
    made = benchmark({"goal": "the red block is in the blue bin", "blocks": ["red"]})
    metrics = evaluate("expert", made, tmp_path, suites="knock", episodes=6, videos=0)
    assert metrics["recovery"]["successes"] == 6 and successes(metrics)["place"] == 12


def test_recoveries_are_for_the_same_rig(lab, tmp_path):
    evaluate("noop", lab(STACK, "so101", fps=30), tmp_path, time_limit=0.2, **QUICK)
    loaded = load_input(str(tmp_path / "recoveries.yaml"))
    assert (loaded.experiment.robot, loaded.experiment.fps) == ("so101", 30)
    assert loaded.experiment.render.points_camera == "side" and loaded.problems[0].start.robot.name == "so101"


def test_a_plug_ins_fact_is_scored_and_its_skill_is_commanded_and_carried_out(tmp_path):
    """In a process of its own, since a plug-in stays active."""
    experiment = {
        "plugins": ["toyblocks_diagonals.fact:Diagonal", "toyblocks_diagonals.skill:Twist"],
        "tasks": [{"goal": "the red block is diagonal"}],
        "episodes": 1,
    }
    (tmp_path / "twist.yaml").write_text(json.dumps(experiment))
    program = (
        f"import sys, toyblocks; sys.path.append({str(Path(__file__).parents[3] / 'examples/plugin/src')!r});"
        "toyblocks.evaluate('noop', 'twist.yaml', 'noop', time_limit=0.1, videos=0);"
        "toyblocks.evaluate('expert', 'twist.yaml', 'expert', oracle='low', videos=0)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    still, expert = (
        next(csv.DictReader((tmp_path / name / "episodes.csv").read_text().splitlines())) for name in ("noop", "expert")
    )
    assert (still["success"], still["unmet"]) == ("False", "(diagonal red)")
    assert (expert["success"], expert["skills"]) == ("True", "twist 1/1")
