from dataclasses import fields, replace

import numpy as np
import pytest

from toyblocks.errors import InputError
from toyblocks.evaluation.env.environments import BlocksEnv
from toyblocks.evaluation.evaluate import evaluate
from toyblocks.evaluation.suites.loading import from_experiment
from toyblocks.experiment.evaluation import SUITES, run_settings
from toyblocks.sim.replay import replay
from toyblocks.tasks.generators.glyphs import POOLS
from toyblocks.tasks.language.sentences import says
from toyblocks.tasks.language.wording import paraphrase
from toyblocks.tasks.sampling.scenes import sample_scene
from toyblocks.world.facts import holds

CHANGED = {
    "lighting": {"look.environment", "look.key_lights", "look.fill_lights"},
    "camera_pose": {"look.cameras"},
    "unseen_glyphs": {"scene.blocks", "goal", "task"},
    "distractors": {"scene.blocks", "scene.sizes", "scene.poses"},
    "occlusion": {"patches"},
    "friction": {"scene.friction"},
    "block_size": {"scene.sizes", "scene.poses"},
    "gravity": {"scene.gravity"},
    "sensor_noise": {"look.sensor", "joint_noise"},
    "control_rate": {"period"},
    "latency": {"latency"},
    "knock": {"knock", "steps"},
    "paraphrases": {"task"},
}


def flat(case):
    values = {one.name: getattr(case, one.name) for one in fields(case) if one.name not in ("suite", "scene", "look")}
    values |= {f"scene.{key}": value for key, value in case.scene.to_json().items()}
    return values | {f"look.{key}": value for key, value in case.look.model_dump().items()}


LETTERS = "a is on c and c is readable"


@pytest.fixture(scope="module")
def letters():
    return from_experiment(LETTERS)


@pytest.fixture(scope="module", params=[("fr3_robotiq", 15), ("ur5e_robotiq", 100), ("so101", 5)], ids=str)
def rig(request, lab):
    robot, fps = request.param
    return lab({"goal": "a is on c", "blocks": ["a", "c", "red"]}, robot, fps=fps)


def differences(benchmark, suite):
    nominal = flat(benchmark.case(3, "nominal"))
    changed = flat(benchmark.case(3, suite))
    follows = {"look.cameras", "scene.arm", "scene.fingers"} if suite == "block_size" else set()
    return {key for key in nominal if nominal[key] != changed[key]} - follows


@pytest.mark.parametrize("suite", SUITES[2:])
def test_a_suite_changes_its_one_thing(letters, suite):
    assert differences(letters, suite) == CHANGED[suite]


def test_so_does_each_for_other_robots_rates_and_cameras(rig):
    assert {suite: differences(rig, suite) for suite in SUITES[2:]} == CHANGED
    smallest, largest = rig.robot.workspace.block_size
    assert not any(smallest <= rig.case(index, "block_size").scene.sizes[0] <= largest for index in range(4))
    assert rig.case(0, "latency").latency / rig.clock.fps == pytest.approx(0.12, abs=0.5 / rig.clock.fps)


def changed_share(benchmark, suite, camera):
    plain, changed = (
        BlocksEnv(benchmark, suite=name).reset(seed=0)[0]["pixels"][camera] for name in ("nominal", suite)
    )
    return (np.abs(plain.astype(int) - changed).max(axis=2) > 12).mean()


def test_a_calibrated_camera_of_another_name_shows_each_change(lab):
    rig = lab("a is on c", "so101", fps=30)
    for suite in ("lighting", "camera_pose", "occlusion", "sensor_noise", "distractors", "block_size"):
        assert changed_share(rig, suite, "side") > 0.003, suite

    nominal, moved, hidden = (rig.case(0, suite) for suite in ("nominal", "camera_pose", "occlusion"))
    arm = nominal.scene.arm
    centre = rig.robot.workspace.centre
    before, after = (complex(*(case.cameras["side"].to_base(arm)[:2, 3] - centre)) for case in (nominal, moved))
    assert 25 <= abs(np.angle(after / before, deg=True)) <= 40
    (patch,) = (one for one in hidden.patches if one.camera == "side")
    pixels = [hidden.pixel(hidden.scene.poses[hidden.scene.slot(name), :3], arm) for name in "ac"]
    assert any(patch.left <= u < patch.right and patch.top <= v < patch.bottom for u, v in pixels)


@pytest.mark.parametrize(
    ("suite", "task", "keys", "reason"),
    [
        ("lighting", "a is on c", {"render": {"passes": []}}, "no camera"),
        ("camera_pose", "a is on c", {"render": {"cameras": ["wrist"]}}, "fixed cameras.*: wrist"),
        ("occlusion", "a is on c", {"render": {"cameras": ["wrist"]}}, "fixed cameras.*: wrist"),
        ("unseen_glyphs", "red is on green", {}, "no block with a glyph"),
        ("unseen_glyphs", {"goal": "a is on c", "task": "A on C, please."}, {}, "wording of `task`"),
        ("distractors", {"goal": "a is on c", "blocks": list("abcdefghijklmnop")}, {}, "16 blocks already"),
        ("friction", "a is on c", {"physics": {"friction": [0.1, 1.5]}}, "covers its values"),
        ("block_size", "a is on c", {"physics": {"block_size": [0.025, 0.055]}}, "covers its values"),
        ("paraphrases", "a is on c", {"dataset": {"paraphrases": True}}, "held-out wordings already"),
    ],
)
def test_a_suite_that_would_change_nothing_is_refused(benchmark, tmp_path, suite, task, keys, reason):
    made = benchmark(task, **keys)
    with pytest.raises(InputError, match=f"'{suite}' would change nothing: .*{reason}"):
        evaluate("noop", made, tmp_path / "out", suites=suite)
    with pytest.raises(InputError, match="would change nothing"):
        BlocksEnv(made, suite=suite)
    assert not (tmp_path / "out").exists()


def test_all_leaves_out_what_the_policy_would_not_notice_and_says_so(benchmark, tmp_path):
    class Wrist:
        cameras = ("wrist",)

        def infer(self, observation):
            return observation["observation.state"]

    mixed = benchmark([{"goal": "red is on green"}, {"goal": "a is on c"}])
    notes = []
    metrics = evaluate(Wrist(), mixed, tmp_path, suites="all", time_limit=0.04, videos=0, note=notes.append)
    assert metrics["complete"] and set(SUITES[1:]) - set(metrics["suites"]) == {"camera_pose", "occlusion"}
    assert [metrics["suites"][suite]["episodes"] for suite in ("nominal", "unseen_glyphs")] == [2, 1]
    assert set(metrics["left_out"]) == {"camera_pose", "occlusion", "unseen_glyphs"} and len(notes) == 3
    assert "1 of 2 episodes are left out" in (tmp_path / "report.html").read_text()
    env = BlocksEnv(mixed, suite="unseen_glyphs")
    assert all("red" not in env.reset(seed=seed)[1]["task"] for seed in range(2))


def test_all_leaves_out_a_suite_whatever_is_named_beside_it(benchmark):
    selection = benchmark({"goal": "red is on green"}).select(run_settings({"suites": "knock,all"}), ["front"])
    assert list(selection.left_out) == ["unseen_glyphs"]


def test_a_policy_is_given_the_users_wording_or_one_that_no_dataset_has(benchmark):
    goal = "the red block is on the k block"
    own = benchmark({"goal": goal, "task": "Tidy the red one away."}, dataset={"paraphrases": True})
    assert own.case(0, "nominal").task == "Tidy the red one away."
    for made, suite in ((benchmark(goal, dataset={"paraphrases": True}), "nominal"), (own, "paraphrases")):
        cases = [made.case(index, suite) for index in range(6)]
        rng = np.random.default_rng(0)
        trained_on = {paraphrase(case.goal, case.scene.blocks, rng, start=case.scene) for case in cases * 100}
        given = {case.task for case in cases}
        assert len(given) > 2 and not given & trained_on
        assert all(says(case.task, case.goal, case.scene.blocks, start=case.scene) for case in cases)


def test_distractors_keep_off_regions_and_out_of_their_colours(benchmark):
    made = benchmark("the red block is in the blue bin and k is in the green zone")
    for index in range(4):
        scene = made.case(index, "distractors").scene
        count = len(made.problems[0].blocks)
        assert len(scene.blocks) > count and not {"blue", "green"} & set(scene.names[count:])
        assert all((one.distance(scene.poses[count:, :2]) > scene.sizes[count:] / 2).all() for one in scene.regions)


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
    assert changed_share(source, suite, "front") > 0.005


def test_latency_delays_actions_and_a_slow_rate_stretches_them(source):
    def angles(suite, steps):
        env = BlocksEnv(source, cameras=(), suite=suite)
        start = env.reset(seed=0)[0]["agent_pos"]
        return [env.step(start + 0.05 * np.eye(8)[0])[0]["agent_pos"][0] - start[0] for _ in range(steps)]

    nominal = angles("nominal", 4)
    assert angles("latency", 7) == pytest.approx([0, 0, 0, *nominal], abs=1e-4)
    assert nominal[1] < angles("control_rate", 2)[1] < nominal[3]
