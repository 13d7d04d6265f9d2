"""Exports are held against LeRobot's own recorder, loader and merge, and against DROID's and the SO-101's units."""

import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import av
import datasets
import numpy as np
import pyarrow.parquet as pq
import pytest
from lerobot.configs.video import RGBEncoderConfig
from lerobot.datasets import dataset_tools
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.scripts.convert_dataset_v21_to_v30 import convert_dataset
from lerobot.utils.feature_utils import hw_to_dataset_features

from toyblocks.cli import main
from toyblocks.dataset.export.recordings import Recording, write_recordings
from toyblocks.robots import load_robot

FRONT = "observation.images.front"
KEPT_COLUMNS = {"action", "observation.state", "timestamp", "frame_index", "episode_index", "index", "task_index"}
RECORDED_FRAMES = 45


@pytest.fixture(autouse=True)
def _private_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")


@pytest.fixture
def export(capsys):
    """Runs the command, expects this exit status, and gives what it said."""

    def run(dataset, out, *options, status=0):
        with pytest.raises(SystemExit) as stop:
            main(["export", "lerobot", str(dataset), "--out", str(out), *map(str, options)])
        said = "".join(capsys.readouterr())
        assert stop.value.code == status, said
        return said

    return run


@pytest.fixture(scope="module")
def small(shop, rollouts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    return shop.build(folder, shop.shards(folder / "shards", rollouts[1:3]))


def load(root):
    return LeRobotDataset("local/toy", root=root, video_backend="pyav")


def packets(root):
    found = []
    for path in sorted(root.rglob("*.mp4")):
        with av.open(str(path)) as container:
            found += [bytes(packet) for packet in container.demux() if packet.size]
    return found


def record(root, motors, camera="front", shape=(32, 32, 3), codec="h264", **options):
    """Episodes of grey pictures that grow lighter, as `lerobot-record` would write them."""
    hardware = dict.fromkeys(motors, float)
    features = hw_to_dataset_features(hardware, "action")
    features |= hw_to_dataset_features(hardware | {camera: shape}, "observation")
    encoder = RGBEncoderConfig(vcodec=codec, preset=options.get("preset"), crf=10)
    fps = options.get("fps", 25)
    robot = options.get("robot", "franka")
    recording = LeRobotDataset.create("local/real", fps, features, root=root, robot_type=robot, rgb_encoder=encoder)
    angle, opening = options.get("most", (2, 0.08))
    values = np.append(np.full(len(motors) - 1, angle), opening).astype(np.float32)
    for _ in range(options.get("episodes", 1)):
        for frame in range(RECORDED_FRAMES):
            picture = np.full(shape, 5 * frame + 20, np.uint8)
            row = {"action": values, "observation.state": values, f"observation.images.{camera}": picture}
            recording.add_frame(row | {"task": "A real task."})
        recording.save_episode(parallel_encoding=False)
    recording.finalize()
    return root


def assert_shows_our_episodes(shop, loaded, source, key=FRONT, first_row=0):
    facts = shop.facts(source)
    episodes = shop.column(source, "episode_index")
    frames = shop.column(source, "frame_index")
    starts = np.flatnonzero(frames == 0)
    for row in (*starts, *(starts + 13), *(starts[1:] - 1), len(frames) - 1):
        item = loaded[first_row + int(row)]
        known = facts[episodes[row]]
        problem, episode = known["rollout"].split("/")
        picture = item[key].permute(1, 2, 0) * 255
        step = len(picture) // 32
        assert shop.read_stamp(picture[::step, ::step]) == shop.stamp(problem, int(episode), known["copy"], frames[row])
        assert item["task"] == known["task"]


def test_minimal_has_state_action_videos_and_task_and_encodes_nothing_again(shop, dataset, export, tmp_path):
    assert "copied as they are" in export(dataset, tmp_path / "out")
    assert set(shop.table(tmp_path / "out").column_names) == KEPT_COLUMNS
    for key in KEPT_COLUMNS:
        assert np.array_equal(shop.column(tmp_path / "out", key), shop.column(dataset, key))
        assert shop.meta(tmp_path / "out", "stats")[key]["q99"] == shop.meta(dataset, "stats")[key]["q99"]
    assert shop.meta(tmp_path / "out", "info")["splits"] == shop.meta(dataset, "info")["splits"]
    assert packets(tmp_path / "out") == packets(dataset)
    assert_shows_our_episodes(shop, load(tmp_path / "out"), dataset)


def assert_merges_in_either_order(shop, source, ours, real, key, folder, count=3):
    """With three parts, each kind of video is also added to a file that holds both."""
    for name, parts in (("a", [ours, real, ours][:count]), ("b", [real, ours, real][:count])):
        merged = load(dataset_tools.merge_datasets(parts, "local/both", folder / name).root)
        assert len(list(merged.root.rglob("*.mp4"))) == 1
        first_row = 0
        for part in parts:
            if part is ours:
                assert_shows_our_episodes(shop, merged, source, key, first_row)
            else:
                greys = [float(merged[first_row + frame][key].mean()) * 255 for frame in range(RECORDED_FRAMES)]
                np.testing.assert_allclose(greys, 5 * np.arange(RECORDED_FRAMES) + 20, atol=2.4)
            first_row += len(part)


@pytest.mark.parametrize(("preset", "count"), [(None, 3), ("ultrafast", 2)], ids=["decoded ahead", "not ahead"])
def test_minimal_merges_with_a_recording_of_the_same_robot(shop, small, export, tmp_path, preset, count):
    motors = shop.meta(small, "info")["features"]["action"]["names"]
    real = load(record(tmp_path / "real", motors, robot="panda", preset=preset))
    export(small, tmp_path / "ours")
    assert_merges_in_either_order(shop, small, load(tmp_path / "ours"), real, FRONT, tmp_path, count)


def test_it_is_made_like_a_recording_with_other_names_codec_size_and_time_base(shop, small, export, tmp_path):
    motors = [f"motor{number}.pos" for number in range(8)]
    whole = load(record(tmp_path / "whole", motors, "top", (64, 64, 3), "libsvtav1", episodes=2))
    real = load(dataset_tools.delete_episodes(whole, [0], tmp_path / "real").root)
    assert "encoded again" in export(small, tmp_path / "ours", "--like", real.root, "--camera", "front=top")
    assert_merges_in_either_order(shop, small, load(tmp_path / "ours"), real, "observation.images.top", tmp_path)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"fps": 30}, "Generate it with `fps: 30`"),
        ({"camera": "top"}, "--camera OURS=THEIRS"),
        ({"shape": (32, 64, 3)}, "size: [64, 32]"),
        ({"motors": "abcdef"}, "has the shape [6], not [8]"),
        ({"most": (120, 0.08)}, "for the arm"),
        ({"most": (2, 1)}, "for the gripper"),
    ],
)
def test_a_recording_that_it_could_not_be_merged_with_is_refused(small, export, tmp_path, changes, reason):
    real = record(tmp_path / "real", **{"motors": "abcdefgh", **changes})
    assert reason in export(small, tmp_path / "out", "--like", real, status=2)
    assert not (tmp_path / "out").exists()


def test_tool_poses_are_not_given_the_names_of_a_recordings_joints(shop, rollouts, export, tmp_path):
    ours = shop.build(tmp_path, shop.shards(tmp_path / "shards", rollouts[1:2]), action="tool_pose")
    real = record(tmp_path / "real", "abcdefgh")
    assert "action: joint_position" in export(ours, tmp_path / "out", "--like", real, status=2)


def test_gr00t_is_told_which_actions_are_deltas(shop, rollouts, export, tmp_path):
    ours = shop.build(tmp_path, shop.shards(tmp_path / "shards", rollouts[1:2]), action="tool_delta")
    export(ours, tmp_path / "out", "--format", "v2.1")
    parts = shop.meta(tmp_path / "out", "modality")["action"]
    assert {name: part["absolute"] for name, part in parts.items()} == {"tool": False, "gripper": True}


def test_v21_has_a_file_for_each_episode_and_lerobot_converts_it_back(shop, small, export, tmp_path):
    out = tmp_path / "out"
    export(small, out, "--format", "v2.1")
    assert packets(out) == packets(small)
    second = pq.read_table(out / "data/chunk-000/episode_000001.parquet")
    assert np.array_equal(second["action"].to_pylist(), shop.column(small, "action", 1))
    spans = {
        "single_arm": {"start": 0, "end": 7, "absolute": True},
        "gripper": {"start": 7, "end": 8, "absolute": True},
    }
    assert shop.meta(out, "modality") == {
        "state": {name: span | {"original_key": "observation.state"} for name, span in spans.items()},
        "action": {name: span | {"original_key": "action"} for name, span in spans.items()},
        "video": {"front": {"original_key": FRONT}},
        "annotation": {"human.task_description": {"original_key": "task_index"}},
    }
    convert_dataset("local/toy", root=out, push_to_hub=False)
    converted = load(out)
    assert_shows_our_episodes(shop, converted, small)
    np.testing.assert_allclose(converted.meta.stats["action"]["std"], shop.column(small, "action").std(0), atol=1e-6)


def test_a_format_1_dataset_is_exported(shop, format_1, export, tmp_path):
    export(format_1, tmp_path / "out", "--camera", "wrist")
    loaded = load(tmp_path / "out")
    assert loaded.meta.video_keys == ["observation.images.wrist"]
    key = loaded.meta.video_keys[0]
    assert np.array_equal(loaded[len(loaded) - 1][key], load(format_1)[len(loaded) - 1][key])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--layout droid", "`robot: fr3_robotiq`), and this is panda"),
        ("--layout so101", "`robot: so101`, and this is panda"),
        ("--camera frnt", "Did you mean 'front'?"),
        ("--camera front=../up", "only letters"),
        ("--like nowhere", "not a LeRobot dataset"),
        ("--per-decision 2", "export pointing"),
    ],
)
def test_what_does_not_fit_is_refused_with_the_reason(small, export, tmp_path, options, reason):
    assert reason in export(small, tmp_path / "out", *options.split(), status=2)
    assert not list(tmp_path.iterdir())


def test_no_dataset_is_written_over(shop, small, spare, export):
    before = shop.files(spare)
    assert "no export of ours" in export(small, spare, status=2)
    assert "no folder can be made" in export(small, spare / "README.md/copy", status=2)
    for out in (spare, spare / "copy", spare.parent):
        assert "one inside the other" in export(spare, out, status=2)
    assert shop.files(spare) == before


def test_a_folder_that_can_not_be_replaced_is_refused(small, export, tmp_path, monkeypatch):
    (tmp_path / "volume").mkdir()
    monkeypatch.setattr(os.path, "ismount", lambda path: str(path).endswith("volume"))
    assert "mount point" in export(small, tmp_path / "volume", status=2)
    monkeypatch.chdir(tmp_path / "volume")
    assert "the folder that you are in" in export(small, ".", status=2)
    export(small, "inside")


def test_a_second_export_keeps_the_users_files_and_none_of_its_own(shop, small, export, tmp_path):
    out = tmp_path / "out"
    export(small, out, "--format", "v2.1")
    (out / "videos/talk.mp4").write_text("mine")
    (out / "README.md").write_text("edited")
    export(small, out)
    export(small, tmp_path / "fresh")
    assert shop.files(out) == shop.files(tmp_path / "fresh") | {"videos/talk.mp4": b"mine", "kept/README.md": b"edited"}


def test_a_damaged_video_or_a_kill_leaves_the_last_export(shop, small, export, tmp_path):
    out = tmp_path / "out"
    export(small, out, "--format", "v2.1")
    before = shop.files(out)
    damaged = shutil.copytree(small, tmp_path / "damaged")
    (video,) = damaged.rglob("*.mp4")
    os.truncate(video, video.stat().st_size - 20)
    assert "file-000.mp4 is cut short" in export(damaged, out, status=1)
    script = f"""
import os, signal, sys
from toyblocks.cli import main
from toyblocks.dataset.writing.writer import DatasetWriter
DatasetWriter.finish = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main(["export", "lerobot", {str(small)!r}, "--out", {str(out)!r}])
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == -signal.SIGKILL
    assert shop.files(out) == before
    export(small, out)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["damaged", "out"]


def test_recordings_are_labelled_with_their_success(shop, tmp_path):
    robot = load_robot("panda")
    state = np.random.default_rng(0).random((12, robot.action_size))
    clips = {"side": shop.clip(tmp_path / "clip.mp4", range(12), fps=10)}
    extra = {"suite": np.full(12, "nominal"), "point": state[:, :2]}
    failed = Recording(state, state + 1, "Try.", False, clips, extra)
    write_recordings(tmp_path / "out", [failed, replace(failed, success=True)], robot=robot, fps=10)
    loaded = load(tmp_path / "out")
    assert np.flatnonzero(shop.column(loaded.root, "next.done")).tolist() == [11, 23]
    assert np.flatnonzero(shop.column(loaded.root, "next.success")).tolist() == [23]
    item = loaded[17]
    assert (item["episode.success"], item["next.reward"], item["suite"]) == (True, 0, "nominal")
    assert shop.read_stamp(item["observation.images.side"].permute(1, 2, 0) * 255) == 5
    np.testing.assert_allclose(item["action"], state[5] + 1, rtol=1e-6)
    assert json.loads((loaded.root / "meta/info.json").read_text())["fps"] == 10
