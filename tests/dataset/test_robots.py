"""Other robots, rates and cameras, through the dataset and into the layouts of their real datasets."""

import json
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from toyblocks.cli import main
from toyblocks.dataset.checks.check import check
from toyblocks.dataset.checks.grip import grip_faults, grip_forces
from toyblocks.dataset.export import droid
from toyblocks.dataset.export.lerobot import ExportOptions, export_lerobot
from toyblocks.dataset.reading.reader import Dataset, read_episode
from toyblocks.dataset.writing.sources import ShardFiles
from toyblocks.errors import InputError
from toyblocks.render.settings import RenderSettings
from toyblocks.render.shots import FIRST_BLOCK
from toyblocks.render.stage import render_shard
from toyblocks.robots import ROBOTS, load_robot
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.generation.episodes import generate
from toyblocks.vecgen.storage import write_rollouts
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.formulas import Fact

SIDE_CAMERA = {
    "mount": "base",
    "pose": [0.944958, 0.000714, 0.48414, -0.3265056, 0.6272114, 0.6272114, -0.3265056],
    "intrinsics": [400, 380, 300, 190],
    "resolution": [640, 360],
    "distortion": [-0.25, 0.05, 0.004, -0.003, 0],
}
LOOK = {"cameras": {"side": SIDE_CAMERA, "other": {"azimuth": 40}}}
DROID_RENDER = {"size": [64, 36], "cameras": ["wrist", "side", "other"], "passes": [{"name": "lab", "look": LOOK}]}
BLOCKS = blocks_from_names(["red", "green"])
GOAL = Fact("on", ("red", "green"))


def one_stack(robot, fps):
    (rollout,) = generate(Problem("stack", BLOCKS, GOAL, robot=load_robot(robot), fps=fps), 1)
    return rollout


@pytest.fixture(scope="module")
def droid_rig(shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("droid")
    render = RenderSettings(**DROID_RENDER, masks=True)
    write_rollouts(folder / "shard.npz", [one_stack("fr3_robotiq", 15)])
    render_shard(folder / "shard.npz", folder / "film", render.film("lab"), seed=0, copy=0)
    shard = ShardFiles(folder / "shard.npz", {("lab", 0): folder / "film"})
    return shop.build(folder, [shard], render=render.model_dump(mode="json"))


@pytest.fixture(scope="module")
def so101_rollout():
    return one_stack("so101", 30)


@pytest.fixture(scope="module")
def so101_rig(shop, so101_rollout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("so101")
    return shop.build(folder, shop.shards(folder, [so101_rollout]))


@pytest.mark.parametrize(
    ("rig", "robot", "fps", "joints"), [("droid_rig", "fr3_robotiq", 15, 7), ("so101_rig", "so101", 30, 5)]
)
def test_the_robot_and_the_rate_go_through_the_dataset(shop, request, rig, robot, fps, joints):
    built = request.getfixturevalue(rig)
    info = shop.meta(built, "info")
    assert (info["robot_type"], info["fps"]) == (robot, fps)
    state = shop.column(built, "observation.state")
    assert state.shape[1] == shop.column(built, "action").shape[1] == joints + 1
    np.testing.assert_allclose(shop.column(built, "timestamp"), np.arange(len(state)) / fps, atol=1e-5)
    with av.open(str(next(built.rglob("*.mp4")))) as video:
        np.testing.assert_allclose([frame.time for frame in video.decode()], np.arange(len(state)) / fps, atol=1e-9)
    # The last number is the opening in metres: as a pick ends, it is the block's edge.
    row = np.flatnonzero(shop.column(built, "plan.done"))[0]
    edge = shop.facts(built)[0]["block_sizes"][shop.column(built, "plan.block")[row]]
    assert state[row, -1] == pytest.approx(edge, abs=0.003)
    assert load_robot(robot).title in (built / "README.md").read_text()
    assert check(built, replay=True) == []


def test_points_follow_the_lens_of_a_camera_that_was_filmed(shop, droid_rig):
    assert Dataset(droid_rig).points_camera == "side"
    pose, (fx, fy, cx, cy), distortion = (
        shop.column(droid_rig, f"camera.side.{part}")[0] for part in ("pose", "intrinsics", "distortion")
    )
    np.testing.assert_allclose(distortion, SIDE_CAMERA["distortion"], atol=1e-7)
    acted = shop.column(droid_rig, "plan.block")
    centres = shop.column(droid_rig, "scene.block_poses").reshape(len(acted), -1, 7)[np.arange(len(acted)), acted, :3]
    local = Rotation.from_quat(pose[3:], scalar_first=True).inv().apply(centres - pose[:3])
    matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    expected, _ = cv2.projectPoints(local, np.zeros(3), np.zeros(3), matrix, distortion)
    points = shop.column(droid_rig, "goal.position")
    np.testing.assert_allclose(points, expected[:, 0], atol=1e-3)
    with av.open(str(next(droid_rig.glob("videos/*.side_mask/*/*.mp4")))) as video:
        masks = [frame.to_ndarray(format="rgb24")[..., 0] for frame in video.decode()]
    shown = [mask[int(v), int(u)] for mask, (u, v) in zip(masks, points, strict=True)]
    assert np.array_equal(shown == FIRST_BLOCK + acted, shop.column(droid_rig, "goal.visible"))
    assert shop.column(droid_rig, "goal.visible").mean() > 0.5


def test_a_gripper_that_is_too_fast_is_a_fault_except_by_the_rules_of_format_1(shop, so101_rollout, tmp_path):
    action = so101_rollout.frames.action.copy()
    action[3, -1] = 0
    spoiled = replace(so101_rollout, frames=replace(so101_rollout.frames, action=action))
    faults = {}
    for rules in (1, 2):
        rollout = replace(spoiled, scene=replace(spoiled.scene, rules=rules))
        faults[rules] = check(
            shop.build(tmp_path / str(rules), shop.shards(tmp_path / str(rules), [rollout], copies=0))
        )
    assert faults[1] == []
    (fault,) = faults[2]
    assert "the actions are too fast: the gripper moves" in fault


@pytest.mark.parametrize("name", ROBOTS.built_in)
def test_the_grip_force_is_read_from_the_poses_and_held_to_the_robots(shop, name, tmp_path):
    robot = load_robot(name)
    force = 1.5 * robot.gripper.force
    strong = replace(robot, gripper=replace(robot.gripper, force=force, stiffness=1.5 * robot.gripper.stiffness))
    (rollout,) = generate(Problem("stack", BLOCKS, GOAL, robot=strong), 1)
    assert list(grip_forces(rollout)) == pytest.approx([force, force], rel=0.03)  # in the pick and in the place
    assert list(grip_faults(rollout)) == []

    mislabelled = replace(rollout, scene=replace(rollout.scene, robot=robot))
    faults = check(shop.build(tmp_path, shop.shards(tmp_path, [mislabelled], copies=0)))
    assert faults == [f"episode 0: the gripper squeezes harder than its {robot.gripper.force:g} N"]
    assert list(grip_faults(replace(mislabelled, scene=replace(mislabelled.scene, rules=1)))) == []


def test_the_droid_layout_has_openpis_keys_and_droids_units(shop, droid_rig, tmp_path):
    exported = export_lerobot(droid_rig, tmp_path, ExportOptions("droid"))
    assert exported.videos == {
        "exterior_image_1_left": "observation.images.side",
        "exterior_image_2_left": "observation.images.other",
        "wrist_image_left": "observation.images.wrist",
    }
    info = shop.meta(tmp_path, "info")
    shapes = {key: info["features"][key]["shape"] for key in ("joint_position", "gripper_position", "actions")}
    assert (info["fps"], shapes) == (15, {"joint_position": [7], "gripper_position": [1], "actions": [8]})
    joints, gripper, actions = (shop.column(tmp_path, key) for key in shapes)
    state = shop.column(droid_rig, "observation.state")
    sent = read_episode(droid_rig, 0).actions
    # As DROID's controller reads them, for a gripper that opens to 85 mm.
    np.testing.assert_allclose(joints + 0.2 * actions[:, :7], sent[:, :7], atol=1e-6)
    np.testing.assert_allclose(0.085 * (1 - actions[:, 7]), sent[:, 7], atol=5e-4)
    np.testing.assert_allclose(0.085 * (1 - gripper), state[:, 7], atol=5e-4)
    in_range = np.abs(actions).max(axis=1) <= 1
    assert bool(exported.caveat) != in_range.all()
    decoded = droid.decode_action(load_robot("fr3_robotiq"), actions, state)
    np.testing.assert_allclose(decoded[in_range], sent[in_range], atol=1e-6)


def test_the_droid_layout_needs_its_cameras_and_its_rate(droid_rig, tmp_path):
    with pytest.raises(InputError, match="two fixed cameras and one on the wrist"):
        export_lerobot(droid_rig, tmp_path / "out", ExportOptions("droid", cameras=["side", "wrist"]))
    assert "`fps: 15`" in droid.misfit(load_robot("fr3_robotiq"), 25)


def test_the_so101_layout_declares_what_lerobots_own_robot_does(shop, so101_rig, tmp_path):
    from lerobot.utils.feature_utils import hw_to_dataset_features

    with pytest.raises(SystemExit, match="0"):
        main(["export", "lerobot", str(so101_rig), "--out", str(tmp_path), "--layout", "so101"])
    motors = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
    hardware = {f"{motor}.pos": float for motor in motors}
    theirs = hw_to_dataset_features(hardware, "action") | hw_to_dataset_features(hardware, "observation")
    info = shop.meta(tmp_path, "info")
    assert json.loads(json.dumps(theirs)).items() <= info["features"].items()
    assert (info["robot_type"], info["fps"]) == ("so_follower", 30)
    for key in theirs:
        np.testing.assert_allclose(
            shop.column(tmp_path, key)[:, :5], np.degrees(shop.column(so101_rig, key)[:, :5]), atol=1e-4
        )
    # The URDF's jaw runs from -10 to 100 degrees.
    jaw_share = np.degrees(shop.column(so101_rig, "robot.fingers")) / 110
    np.testing.assert_allclose(shop.column(tmp_path, "observation.state")[:, 5], 100 * jaw_share, atol=0.05)


@pytest.mark.parametrize(
    ("rig", "options", "relative"),
    [
        ("droid_rig", ExportOptions("minimal", "v2.1", cameras=["side=left.rgb"]), []),
        ("droid_rig", ExportOptions("droid", "v2.1"), ["joint_velocity"]),
        ("so101_rig", ExportOptions("so101", "v2.1"), []),
    ],
    ids=["minimal", "droid", "so101"],
)
def test_a_v21_export_has_what_gr00t_looks_up(shop, request, rig, options, relative, tmp_path):
    export_lerobot(request.getfixturevalue(rig), tmp_path, options)
    modality = shop.meta(tmp_path, "modality")
    stats = shop.meta(tmp_path, "stats")
    assert all(of_column.keys() >= {"min", "max", "mean", "std", "q01", "q99"} for of_column in stats.values())
    for part in (*modality["state"].values(), *modality["action"].values()):
        column = shop.column(tmp_path, part["original_key"])
        dimensions = np.arange(part["start"], part["end"])
        sliced = {name: np.array(values)[dimensions] for name, values in stats[part["original_key"]].items()}
        expected = np.quantile(column.reshape(len(column), -1)[:, dimensions], 0.99, axis=0)
        np.testing.assert_allclose(sliced["q99"], expected, atol=1e-4)
    assert [name for name, part in modality["action"].items() if not part["absolute"]] == relative

    info = shop.meta(tmp_path, "info")
    for name, video in modality["video"].items():
        feature = info["features"][video["original_key"]]
        assert "." not in name and feature["names"] == ["height", "width", "channels"]
        assert feature["info"]["video.fps"] == info["fps"]
        path = info["video_path"].format(episode_chunk=0, episode_index=0, video_key=video["original_key"])
        assert (tmp_path / path).is_file()
    task_indices = shop.column(tmp_path, modality["annotation"]["human.task_description"]["original_key"])
    tasks = [json.loads(line) for line in (tmp_path / "meta/tasks.jsonl").read_text().splitlines()]
    assert set(task_indices) == {task["task_index"] for task in tasks}
