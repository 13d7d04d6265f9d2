"""Learning from a five-joint arm at 30 Hz, filmed only by a calibrated camera that is not called `front`."""

import json

import numpy as np
import pytest

from toyblocks.dataset.reading.reader import Dataset
from toyblocks.errors import InputError
from toyblocks.evaluation.evaluate import evaluate
from toyblocks.learning.models.chunks import KNOT_SECONDS, knot_frames
from toyblocks.learning.models.situations import BLOCK_KEYS, COMMAND_KEYS, Calibration, block_state
from toyblocks.learning.samples.chunk_dataset import ChunkDataset
from toyblocks.learning.samples.demonstrations import Demonstrations
from toyblocks.learning.samples.pointing import export_pointing
from toyblocks.learning.samples.splits import select
from toyblocks.learning.settings import TrainSettings
from toyblocks.learning.training.trainer import train
from toyblocks.world.clock import MAX_FPS, MIN_FPS, Clock


def test_a_chunk_covers_the_same_time_at_any_rate_that_has_room_for_its_knots():
    for fps in range(MIN_FPS, MAX_FPS + 1):
        knots = knot_frames(Clock(fps))
        assert knots[0] == 0 and (np.diff(knots) > 0).all()
        assert fps < 13 or knots / fps == pytest.approx(KNOT_SECONDS, abs=0.5 / fps + 1e-9)


def test_two_pixels_of_a_distorting_lens_give_the_block_and_its_target(lab):
    keys = (*COMMAND_KEYS, *BLOCK_KEYS, *Calibration.keys("side"), "plan.target")
    columns = Demonstrations(Dataset(lab), keys, select(Dataset(lab), "train")).columns
    blocks = block_state(columns, Calibration.of("side", columns), columns["scene.block_poses"])
    landing = columns["goal.action"] != "pick"
    assert np.abs(blocks.target - columns["plan.target"])[landing].max() < 0.001


def test_samples_have_the_robots_size_and_the_filmed_camera(lab, tmp_path):
    sample = ChunkDataset(lab, 4)[0]
    assert sample["action"].shape == (4, 6) and sample["observation.images.side"].shape == (3, 24, 32)
    assert export_pointing(lab, tmp_path).samples["train"] > 3
    assert json.loads((tmp_path / "export.json").read_text())["camera"] == "side"


def test_a_pose_policy_learns_to_pick(lab, tmp_path):
    train(lab, tmp_path / "policy", TrainSettings(steps=400, batch_size=96, width=64, depth=3, learning_rate=0.008))
    metrics = evaluate(str(tmp_path / "policy"), lab, tmp_path / "out", time_limit=6, videos=0)
    assert metrics["skills"]["pick"]["successes"] >= 2


def test_a_checkpoint_knows_its_robot_rate_and_camera(lab, tmp_path):
    policy = tmp_path / "policy"
    train(lab, policy, TrainSettings(input="images", steps=1, batch_size=2, width=16, depth=1))
    assert evaluate(str(policy), lab, tmp_path / "out", episodes=1, time_limit=0.4, videos=0)["complete"]
    for keys, message in [
        ("", "is for the robot so101, and these episodes have panda"),
        ("robot: so101", "acts at 30 Hz, and these episodes run at 25"),
        ("robot: so101\nfps: 30", "no camera 'side'"),
    ]:
        (tmp_path / "other.yaml").write_text(f"tasks: [{{generator: stack}}]\n{keys}")
        with pytest.raises(InputError, match=message):
            evaluate(str(policy), tmp_path / "other.yaml", tmp_path / "other")


@pytest.mark.parametrize("cameras", [["wrist"], ["wrist", "left", "front"]])
def test_a_policy_sees_through_any_cameras_at_any_size(build_dataset, tmp_path, cameras):
    look = {"cameras": {"left": {"azimuth": -70}}}
    render = {"size": [180, 136], "cameras": cameras, "passes": [{"name": "plain", "look": look}]}
    dataset = build_dataset(tmp_path, fps=5, tasks=[{"generator": "stack"}], episodes=1, render=render)
    result = train(dataset, tmp_path / "policy", TrainSettings(input="images", steps=30, batch_size=16, width=16))
    assert set(result.design.cameras) == set(cameras)
    assert result.design.wrist_cameras == ("wrist",)
    assert result.progress.losses[-1][1] < 0.7 * result.progress.losses[0][1]
    metrics = evaluate(str(tmp_path / "policy"), dataset, tmp_path / "out", episodes=1, time_limit=1, videos=0)
    assert metrics["outcomes"] == {"out of time": 1}
