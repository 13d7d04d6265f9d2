import errno
import os
import tracemalloc
from dataclasses import replace

import av
import numpy as np
import pytest
import yaml

from toyblocks.dataset import statistics
from toyblocks.dataset.checks.check import check
from toyblocks.dataset.reading.reader import read_episode, read_episodes
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.writing import writer
from toyblocks.dataset.writing.merge import merge
from toyblocks.dataset.writing.sources import ShardFiles
from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.sim.replay import replay
from toyblocks.vecgen.storage import write_rollouts


def test_episodes_go_by_split_problem_episode_and_copy(shop, dataset, rollouts):
    facts, names = shop.facts(dataset), [rollout.name for rollout in rollouts]
    order = [(row["split"], names.index(row["rollout"]), row["copy"]) for row in facts]
    assert order == sorted(order)
    assert shop.meta(dataset, "info")["splits"] == {"train": "0:6", "validation": "6:8"}
    assert len({(row["rollout"], row["split"]) for row in facts}) == len(rollouts)  # copies stay together


def test_a_problems_own_split_is_kept(shop, rollouts, tmp_path):
    mixed = [replace(rollout, split="validation") for rollout in rollouts[:2]] + rollouts[2:]
    facts = shop.facts(shop.build(tmp_path, shop.shards(tmp_path, mixed, copies=0)))
    assert [row["rollout"] for row in facts] == [rollout.name for rollout in rollouts[2:] + rollouts[:2]]
    assert [row["split"] for row in facts] == ["train"] * 2 + ["validation"] * 2


def test_bytes_do_not_depend_on_shard_size_order_or_folder(shop, rollouts, shards, tmp_path):
    small = shop.shards(tmp_path / "small", rollouts, size=1, copies=2)
    write_rollouts(tmp_path / "empty.npz", [])
    shuffled = [small[1], small[3], ShardFiles(tmp_path / "empty.npz"), small[0], small[2]]
    first, second = (
        shop.build(tmp_path / name, parts, validation=0.3) for name, parts in [("a", shards), ("b", shuffled)]
    )
    assert shop.files(first) == shop.files(second)
    texts = [*map(str, shop.facts(first)), *(path.read_text() for path in first.rglob("*.json"))]
    assert not any(str(tmp_path.parent) in text for text in texts)
    assert shop.meta(first, "toyblocks/provenance")["looks"]["random"]["environment"]["source"] == "sky.hdr"


def test_videos_are_not_encoded_or_stored_again(dataset, shards):
    def packets(paths):
        found = []
        for path in paths:
            with av.open(str(path)) as container:
                found += [bytes(packet) for packet in container.demux() if packet.size]
        return sorted(found)

    videos = list(dataset.rglob("*.mp4"))
    assert len(videos) > 1
    assert packets(videos) == packets(shards[0].rollouts.parents[1].rglob("*.mp4"))
    assert all(path.samefile(dataset.parent / "merged" / path.relative_to(dataset)) for path in videos)


def test_videos_are_copied_where_links_are_not_possible(shop, shards, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "another file system")

    monkeypatch.setattr(os, "link", refuse)
    built = shop.build(tmp_path, shards[:1])
    assert [path.stat().st_nlink for path in built.rglob("*.mp4")] == [1]
    assert check(built) == []


@pytest.mark.parametrize("space", ["joint_position", "tool_delta"])
def test_episodes_replay_exactly_from_the_dataset_alone(shop, rollouts, tmp_path, space):
    built = shop.build(tmp_path, shop.shards(tmp_path / "shards", rollouts[1:3], copies=0), action=space)
    for index, source in enumerate(rollouts[1:3]):
        episode = read_episode(built, index)
        assert (episode.goal, episode.scene.to_json()) == (source.goal, source.scene.to_json())
        assert episode.rollout.attempts == source.attempts
        trace = replay(episode.scene, episode.actions)
        state, blocks = (shop.column(built, key, index) for key in ("observation.state", "scene.block_poses"))
        # Stepping action[t] from row t gives row t + 1.
        assert np.array_equal(trace.arm[:-1].astype(np.float32), state[1:, :7])
        used = trace.block_poses[0].size
        assert np.array_equal(trace.block_poses[:-1].astype(np.float32).reshape(-1, used), blocks[1:, :used])
        assert not blocks[:, used:].any()
    assert [episode.rollout.name for episode in read_episodes(built)] == [rollout.name for rollout in rollouts[1:3]]
    with pytest.raises(InputError, match="choose from 0 to 1"):
        read_episode(built, 2)


def test_the_card_is_valid_and_keeps_names_as_text(shop, rollouts, tmp_path):
    name = "a: <b>\n{{ c }}"
    built = shop.build(tmp_path, shop.shards(tmp_path, rollouts[:1], copies=0), name, license="cc-by-4.0")
    _, header, text = (built / "README.md").read_text().split("---\n", 2)
    front = yaml.safe_load(header)
    assert (front["pretty_name"], front["license"], front["tags"][0]) == (name, "cc-by-4.0", "LeRobot")
    assert list(built.glob(front["configs"][0]["data_files"]))
    assert "# a: \\<b\\> {{ c }}\n" in text
    assert f"| Frames | {len(rollouts[0].frames)} " in text
    assert shop.meta(built, "toyblocks/problems")[0]["goal"] == ["on", "red", "green"]


@pytest.mark.parametrize("victim", ["0.npz", "0/0/1.front.mp4", "0/0/1.npz", "0/0/shots.json"])
@pytest.mark.parametrize("keep", [0.6, None])
def test_a_cut_or_missing_input_is_named(shop, rollouts, tmp_path, victim, keep):
    (shard,) = shop.shards(tmp_path / "shards", rollouts[:2])
    path = shard.rollouts.parent / victim
    path.unlink() if keep is None else os.truncate(path, int(keep * path.stat().st_size))
    with pytest.raises(ToyBlocksError, match=rollouts[0].problem):
        merge([shard], tmp_path / "out", DatasetSettings())


def test_inputs_that_do_not_fit_together_are_refused(shop, rollouts, shards, tmp_path):
    with pytest.raises(ToyBlocksError, match="does not show"):
        merge([replace(shards[0], renders=shards[1].renders)], tmp_path / "other", DatasetSettings())
    with pytest.raises(ToyBlocksError, match="overlap"):
        merge([shards[0], shards[0]], tmp_path / "out", DatasetSettings())
    with pytest.raises(ToyBlocksError, match="same cameras"):
        merge([shards[0], replace(shards[1], renders={})], tmp_path / "out", DatasetSettings())
    with pytest.raises(ToyBlocksError, match="nothing to merge"):
        merge([], tmp_path / "out", DatasetSettings())
    slower = [replace(rollout, scene=replace(rollout.scene, fps=15)) for rollout in rollouts[2:]]
    with pytest.raises(ToyBlocksError, match="the robot and the rate"):
        merge([shards[0], *shop.shards(tmp_path, slower, copies=2)], tmp_path / "rates", DatasetSettings())


def test_a_folder_of_other_things_is_not_written_into(shards, tmp_path):
    (tmp_path / "thesis.tex").write_text("draft")
    with pytest.raises(InputError, match="not an empty folder"):
        merge(shards, tmp_path, DatasetSettings())
    assert (tmp_path / "thesis.tex").read_text() == "draft"


def test_memory_does_not_grow_with_the_number_of_episodes(shop, rollouts, tmp_path, monkeypatch):
    """With buffers small enough that a few episodes fill them."""
    monkeypatch.setattr(writer, "ROWS_PER_GROUP", 4)
    monkeypatch.setattr(statistics, "ROWS_PER_RUN", 500)
    source, peaks = rollouts[0], []
    for count in (8, 40):
        parts = shop.shards(tmp_path / str(count), [replace(source, episode=n) for n in range(count)], 4, copies=0)
        tracemalloc.start()
        shop.build(tmp_path / str(count), parts)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    episode_bytes = sum(values.nbytes for values in vars(source.frames).values())
    assert peaks[1] - peaks[0] < 32 * episode_bytes / 4


def test_rollouts_that_were_held_out_before_stay_so_and_count_towards_the_share(shop, rollouts, tmp_path):
    again = [replace(rollouts[0], split="validation"), *rollouts[1:]]
    facts = shop.facts(shop.build(tmp_path, shop.shards(tmp_path, again, copies=0), validation=0.25))
    assert [row["rollout"] for row in facts if row["split"] == "validation"] == [rollouts[0].name]
