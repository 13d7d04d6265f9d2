"""LeRobot itself must load, batch, train on and edit what we write."""

import json
import sys
from dataclasses import replace

import av
import datasets
import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from lerobot.datasets import dataset_tools
from lerobot.datasets.language import language_feature_info
from lerobot.datasets.language_render import active_at
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.utils.collate import lerobot_collate_fn

from toyblocks.dataset.checks.check import check
from toyblocks.dataset.writing.sources import ShardFiles
from toyblocks.render.settings import RenderSettings
from toyblocks.render.shots import FIRST_BLOCK, read_shots
from toyblocks.render.stage import render_shard
from toyblocks.vecgen.storage import write_rollouts

FRONT = "observation.images.front"


@pytest.fixture(autouse=True)
def _private_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")


def load(root, **options):
    return LeRobotDataset("local/toy", root=root, video_backend="pyav", **options)


@pytest.fixture
def assert_frames(shop):
    def compare(loaded, facts):
        """The first and last frame of each episode are those of the same row of `facts`."""
        assert loaded.num_episodes == len(facts)
        for entry, known in zip(loaded.meta.episodes, facts, strict=True):
            problem, episode = known["rollout"].split("/")
            for frame in (0, entry["length"] - 1):
                item = loaded[entry["dataset_from_index"] + frame]
                shown = shop.read_stamp(item[FRONT].permute(1, 2, 0) * 255)
                assert shown == shop.stamp(problem, int(episode), known["copy"], frame)
                assert (item["task"], item["frame_index"]) == (known["task"], frame)

    return compare


@pytest.mark.parametrize("stage", ["merged", "dataset"])
def test_each_episode_finds_its_own_frames_across_files(shop, dataset, assert_frames, stage):
    assert len(list(dataset.rglob("*.mp4"))) > 1 < len(list(dataset.glob("data/*/*")))
    assert_frames(load(dataset.parent / stage), shop.facts(dataset))


def test_late_episodes_of_a_long_video_keep_to_the_tolerance(shop, rollouts, tmp_path, assert_frames):
    longest = max(rollouts, key=lambda rollout: len(rollout.frames))
    count = 510 * 25 // len(longest.frames) + 1
    many = [replace(longest, episode=number) for number in range(count)]
    built = shop.build(tmp_path, shop.shards(tmp_path / "shards", many), language=False)
    (video,) = built.rglob("*.mp4")
    with av.open(str(video)) as container:
        assert container.duration > 500 * av.time_base
    assert_frames(load(built), shop.facts(built))


def test_a_shuffled_epoch_with_workers_gives_every_frame_once(shop, dataset):
    loaded = load(dataset, episodes=[0, 7], delta_timestamps={"action": [0, 0.04, 0.08]})
    facts, seen = shop.facts(dataset), []
    options = {"shuffle": True, "num_workers": 2, "generator": torch.Generator().manual_seed(0)}
    for batch in torch.utils.data.DataLoader(loaded, 32, collate_fn=lerobot_collate_fn, **options):
        assert batch["action"].shape[1:] == (3, 8)
        for picture, episode, frame in zip(batch[FRONT], batch["episode_index"], batch["frame_index"], strict=True):
            assert shop.read_stamp(picture.permute(1, 2, 0) * 255) % 4096 == facts[episode]["copy"] * 1024 + frame
        seen += batch["index"].tolist()
    assert sorted(seen) == np.flatnonzero(np.isin(shop.column(dataset, "episode_index"), [0, 7])).tolist()


def test_a_plain_data_loader_batches_episodes_with_more_and_fewer_subtasks(shop, rollouts, tmp_path):
    first, *others = rollouts[1].attempts
    halves = (replace(first, length=5, skill="rotate", option="cw"), replace(first, length=first.length - 5))
    longer = replace(rollouts[1], episode=2, attempts=(*halves, *others))
    built = shop.build(tmp_path, shop.shards(tmp_path / "shards", [rollouts[1], longer]))
    rows = [0, len(longer.frames)]
    batch = next(iter(torch.utils.data.DataLoader(load(built), batch_size=2, sampler=rows)))
    assert np.array_equal(batch["action"], longer.frames.action[[0, 0]])
    assert batch["goal.action"] == [first.action, "rotate cw"]
    assert [text.split()[0] for text in batch["language_persistent"][0]["content"]] == [first.skill, "rotate"]
    assert check(built) == []


def test_lerobots_visualiser_records_an_episode(dataset, tmp_path, monkeypatch):
    pytest.importorskip("rerun")
    from lerobot.scripts import lerobot_dataset_viz

    arguments = f"--repo-id local/toy --episode-index 1 --save 1 --num-workers 0 --root {dataset}".split()
    monkeypatch.setattr(sys, "argv", ["lerobot-dataset-viz", *arguments, "--output-dir", str(tmp_path)])
    lerobot_dataset_viz.main()
    assert (tmp_path / "local_toy_episode_1.rrd").stat().st_size > 10_000


def test_every_table_is_compressed_in_the_one_way_that_the_online_visualiser_reads(dataset):
    for path in dataset.rglob("*.parquet"):
        group = pq.read_metadata(path).row_group(0)
        assert {group.column(index).compression for index in range(group.num_columns)} == {"SNAPPY"}


def test_the_active_subtask_changes_with_the_segment(shop, dataset):
    loaded = load(dataset)
    assert language_feature_info().items() <= loaded.meta.features.items()
    ends = np.flatnonzero(shop.column(dataset, "plan.done", 0))
    for row in (0, *ends, *(ends[:-1] + 1)):
        item = loaded[int(row)]
        active = active_at(float(item["timestamp"]), persistent=item["language_persistent"], style="subtask")
        assert active["content"].split()[0] == item["plan.skill"]
        assert item["language_events"] == []


def test_lerobots_split_delete_and_merge_work(shop, dataset, tmp_path, assert_frames):
    loaded, facts = load(dataset), shop.facts(dataset)
    parts = dataset_tools.split_dataset(loaded, {"a": [0, 3, 7], "b": [1, 4]}, tmp_path / "split")
    assert_frames(load(parts["a"].root), [facts[index] for index in (0, 3, 7)])
    rest = dataset_tools.delete_episodes(loaded, [1, 2, 3, 4, 5], tmp_path / "deleted")
    assert_frames(load(rest.root), [facts[index] for index in (0, 6, 7)])
    np.testing.assert_allclose(
        rest.meta.stats["action"]["mean"], shop.column(rest.root, "action").mean(axis=0), atol=1e-6
    )
    # Not with one of `parts`: LeRobot's split changes a video's time base, and its merge can't join unlike ones.
    joined = dataset_tools.merge_datasets([loaded, loaded], "local/joined", tmp_path / "joined")
    assert_frames(load(joined.root), facts * 2)
    assert joined.meta.stats[FRONT]["q99"].shape == (3, 1, 1)


def test_constant_columns_normalise_to_finite_values(dataset):
    from lerobot.configs.types import FeatureType, NormalizationMode, PolicyFeature
    from lerobot.processor import NormalizerProcessorStep

    loaded, key = load(dataset), "camera.front.intrinsics"
    assert not loaded.meta.stats[key]["std"].any()
    for mode in ("MEAN_STD", "MIN_MAX", "QUANTILES", "QUANTILE10"):
        features, modes = {key: PolicyFeature(FeatureType.STATE, (4,))}, {FeatureType.STATE: NormalizationMode[mode]}
        step = NormalizerProcessorStep(features, modes, loaded.meta.stats)
        assert step({"observation": {key: loaded[3][key]}})["observation"][key].abs().max() <= 1


def test_lerobot_train_takes_steps(dataset, tmp_path, monkeypatch):
    from lerobot.scripts import lerobot_train
    from safetensors.torch import load_file

    policy = "type=act device=cpu push_to_hub=false pretrained_backbone_weights=null dim_model=32 dim_feedforward=32"
    policy += " n_encoder_layers=1 n_vae_encoder_layers=1 chunk_size=5 n_action_steps=5"
    arguments = [f"--policy.{option}" for option in policy.split()]
    arguments += ["--dataset.repo_id=local/toy", f"--dataset.root={dataset}", "--dataset.video_backend=pyav"]
    arguments += ["--trackio.enable=false", "--steps=2", "--batch_size=4", "--num_workers=0"]
    monkeypatch.setattr(sys, "argv", ["lerobot-train", *arguments, f"--output_dir={tmp_path / 'out'}"])
    lerobot_train.main()
    checkpoint = tmp_path / "out/checkpoints/000002/pretrained_model"
    assert all(weights.isfinite().all() for weights in load_file(checkpoint / "model.safetensors").values())
    inputs = json.loads((checkpoint / "config.json").read_text())["input_features"]
    assert set(inputs) == {"observation.state", FRONT}


@pytest.mark.parametrize("codec", ["h264", "av1"])
def test_rendered_depth_and_masks_come_back_without_loss(shop, rollouts, tmp_path, codec):
    passes = [{"name": "swap", "look": "plain", "swap_glyphs": True, "swap_colours": True}]
    settings = RenderSettings(
        size=(96, 64), cameras=["front"], depth=True, masks=True, video={"codec": codec}, passes=passes
    )
    write_rollouts(tmp_path / "shard.npz", rollouts[:2])
    render_shard(tmp_path / "shard.npz", tmp_path / "film", settings.film("swap"), seed=0, copy=0)
    shard = ShardFiles(tmp_path / "shard.npz", {("swap", 0): tmp_path / "film"})
    built = shop.build(tmp_path, [shard], render=settings.model_dump(mode="json"))
    assert check(built) == []
    shot, row = list(read_shots(tmp_path / "film"))[1], 37
    rendered = {}
    for kind, clip in shot.cameras["front"].clips.items():
        with av.open(str(clip.path)) as container:
            frame = list(container.decode(video=0))[row]
            rendered[kind] = frame.to_ndarray(format="gray12le" if kind == "depth" else "rgb24")
    second = dataset_tools.delete_episodes(load(built), [0], tmp_path / "second")
    twice = dataset_tools.merge_datasets([second, second], "local/twice", tmp_path / "twice")
    first_length, second_length = (len(rollout.frames) for rollout in rollouts[:2])
    for item in (load(built)[first_length + row], load(second.root)[row], load(twice.root)[second_length + row]):
        assert np.array_equal(item[f"{FRONT}_depth"][0], rendered["depth"])
        for key, kind in ((FRONT, "rgb"), (f"{FRONT}_mask", "mask")):
            assert np.array_equal((item[key].permute(1, 2, 0) * 255).round(), rendered[kind])
        u, v = item["goal.position"].int()
        assert item["goal.visible"] == (rendered["mask"][v, u, 0] == FIRST_BLOCK + item["plan.block"])
    assert 300 < shop.meta(built, "stats")[f"{FRONT}_depth"]["q90"][0][0][0] <= 4095
