from dataclasses import fields, replace

import numpy as np
import pytest

from toyblocks.evaluation.env.environments import BlocksEnv
from toyblocks.evaluation.suites.opening import from_experiment
from toyblocks.experiment.evaluation import SUITES
from toyblocks.sim.replay import replay
from toyblocks.tasks.generators.glyphs import POOLS
from toyblocks.tasks.sampling.scenes import sample_scene
from toyblocks.world.facts import holds

CHANGED = {
    "lighting": {"look.environment", "look.key_lights", "look.fill_lights"},
    "camera_pose": {"look.cameras"},
    "unseen_glyphs": {"scene.blocks", "goal", "task"},
    "distractors": {"scene.blocks", "scene.sizes", "scene.poses"},
    "occlusion": {"patch"},
    "friction": {"scene.friction"},
    "block_size": {"scene.sizes", "scene.poses"},
    "gravity": {"scene.gravity"},
    "sensor_noise": {"look.sensor", "joint_noise"},
    "control_rate": {"period"},
    "latency": {"latency"},
    "knock": {"knock", "steps"},
}


def flat(case):
    values = {one.name: getattr(case, one.name) for one in fields(case) if one.name not in ("suite", "scene", "look")}
    values |= {f"scene.{key}": value for key, value in case.scene.to_json().items()}
    return values | {f"look.{key}": value for key, value in case.look.model_dump().items()}


@pytest.fixture(scope="module")
def letters():
    return from_experiment("a is on c and c is readable")


@pytest.mark.parametrize("suite", SUITES[2:])
def test_a_suite_changes_its_one_thing(letters, suite):
    nominal, changed = flat(letters.case(3, "nominal")), flat(letters.case(3, suite))
    follows = {"look.cameras", "scene.arm"} if suite == "block_size" else set()
    assert {key for key in nominal if nominal[key] != changed[key]} - follows == CHANGED[suite]


def test_changes_lie_outside_what_training_has_seen(letters):
    for index in range(6):
        assert not 0.2 <= letters.case(index, "friction").scene.friction <= 0.9
        assert not 0.03 <= letters.case(index, "block_size").scene.sizes[0] <= 0.05
        case = letters.case(index, "unseen_glyphs")
        assert {block.glyph for block in case.scene.blocks} <= {"", *POOLS["validation"]}
        assert not holds(case.goal, case.scene)


def test_scenes_are_none_of_generations_and_follow_the_seed(source):
    (problem,) = source.problems
    trained = [sample_scene(problem, source.physics, (0, problem.name, index, 0, "scene")) for index in range(4)]
    tested = [source.case(index, "nominal", seed).scene for index in range(4) for seed in (0, 1)]
    assert len({scene.poses.tobytes() for scene in trained + tested}) == 12


def test_distractors_stand_still_where_they_are_put(source):
    for index in range(4):
        scene = source.case(index, "distractors").scene
        assert len(set(scene.names)) == 7
        assert np.abs(replay(scene, np.tile(scene.last_action, (10, 1))).block_poses[-1] - scene.poses).max() < 1e-3


def test_blocks_fall_by_the_scenes_gravity(source):
    scene = source.case(0, "gravity").scene
    lifted = replace(scene, poses=scene.poses + np.array([0.4, 0, 0.5, 0, 0, 0, 0]))
    speed = replay(lifted, np.tile(scene.last_action, (2, 1))).qvel[-1, 11]
    assert speed == pytest.approx(-scene.gravity * 0.08) and abs(scene.gravity - 9.81) > 3


@pytest.mark.parametrize("suite", ["lighting", "camera_pose", "occlusion", "sensor_noise", "distractors"])
def test_the_policy_sees_the_change(source, suite):
    plain, changed = (BlocksEnv(source, suite=name).reset(seed=0)[0]["pixels"]["front"] for name in ("nominal", suite))
    assert (np.abs(plain.astype(int) - changed).max(axis=2) > 12).mean() > 0.005


def test_latency_delays_actions_and_a_slow_rate_stretches_them(source):
    def angles(suite, steps):
        env = BlocksEnv(source, cameras=(), suite=suite)
        start = env.reset(seed=0)[0]["agent_pos"]
        return [env.step(start + 0.05 * np.eye(8)[0])[0]["agent_pos"][0] - start[0] for _ in range(steps)]

    nominal = angles("nominal", 4)
    assert angles("latency", 7) == pytest.approx([0, 0, 0, *nominal], abs=1e-4)
    assert nominal[1] < angles("control_rate", 2)[1] < nominal[3]
