import json
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from toyblocks.dataset.check import check
from toyblocks.dataset.labels import subtask
from toyblocks.dataset.reader import read_episode
from toyblocks.dataset.sources import ShardFiles
from toyblocks.vecgen.storage import write_rollouts
from toyblocks.world.blocks import blocks_from_names


def rotation(poses):
    return Rotation.from_quat(poses[..., 3:7], scalar_first=True)


def test_points_are_the_acted_blocks_centre_and_where_it_lands(shop, dataset):
    keys = (
        "camera.front.pose",
        "camera.front.intrinsics",
        "scene.block_poses",
        "plan.block",
        "plan.done",
        "plan.skill",
    )
    camera, lens, blocks, acted, done, skill = (shop.column(dataset, key) for key in keys)
    centres = blocks.reshape(len(blocks), -1, 7)[np.arange(len(blocks)), acted, :3]
    local = rotation(camera).inv().apply(centres - camera[:, :3])
    pixels = local[:, :2] / local[:, 2:] * lens[:, :2] + lens[:, 2:]
    np.testing.assert_allclose(shop.column(dataset, "goal.position"), pixels, atol=1e-3)
    landed = done & (skill == "place")
    assert landed.sum() >= 8
    np.testing.assert_allclose(shop.column(dataset, "plan.target")[landed], centres[landed], atol=0.006)
    np.testing.assert_allclose(shop.column(dataset, "goal.position_target")[landed], pixels[landed], atol=0.5)


def test_segments_end_in_a_rest_that_points_at_the_last_block(shop, dataset):
    segment, done, step, block = (
        shop.column(dataset, f"plan.{key}", 0) for key in ("segment", "done", "step", "block")
    )
    assert np.array_equal(np.append(np.diff(segment), 1), done)
    assert (segment[0], set(step[-10:]), step[-11].startswith("(place ")) == (0, {"(done)"}, True)
    assert len(set(block[-11:])) == 1


def test_demonstrations_never_pause_for_half_a_second(shop, dataset):
    for episode in range(0, 8, 2):
        still = np.abs(np.diff(shop.column(dataset, "observation.state", episode)[:-10], axis=0)).max(axis=1) < 2e-4
        assert np.convolve(still, np.ones(13), "valid").max() < 13


def test_the_action_spaces_describe_one_command(shop, dataset):
    keys = ("joint_position", "joint_delta", "tool_pose", "tool_delta")
    joints, steps, wanted, move = (shop.column(dataset, f"command.{key}", 0) for key in keys)
    state, tool = (shop.column(dataset, key, 0) for key in ("observation.state", "robot.tool_pose"))
    np.testing.assert_allclose(state[:, :7] + steps[:, :7], joints[:, :7], atol=1e-6)
    np.testing.assert_allclose(tool[:, :3] + move[:, :3], wanted[:, :3], atol=1e-6)
    assert (Rotation.from_rotvec(move[:, 3:6]) * rotation(tool) * rotation(wanted).inv()).magnitude().max() < 1e-5
    assert all(np.array_equal(space[:, -1], joints[:, -1]) for space in (steps, wanted, move))
    assert np.abs(np.diff(tool[:, 3:], axis=0)).max() < 0.2  # no jump from q to -q
    # The tool is between the fingertips, so as a pick ends the block is there too.
    row = np.flatnonzero(shop.column(dataset, "plan.done", 0))[0]
    held = shop.column(dataset, "scene.block_poses", 0)[row].reshape(-1, 7)[shop.column(dataset, "plan.block", 0)[row]]
    assert np.linalg.norm(tool[row, :3] - held[:3]) < 0.02


@pytest.mark.parametrize("space", ["joint_delta", "tool_pose", "tool_delta"])
def test_the_chosen_space_fills_action(shop, rollouts, tmp_path, space):
    built = shop.build(tmp_path, shop.shards(tmp_path, rollouts[:1], copies=0), action=space)
    assert np.array_equal(shop.column(built, "action"), shop.column(built, f"command.{space}"))
    assert np.array_equal(shop.column(built, "command.joint_position"), rollouts[0].frames.action)
    stats = shop.meta(built, "stats")
    assert stats["action"] == stats[f"command.{space}"]
    assert check(built) == []


def test_a_kept_failed_attempt_is_labelled_within_its_segment(shop, rollouts, tmp_path):
    first, *rest = rollouts[0].attempts
    slip = replace(first, length=7, failed=True, clearing=False)
    again = replace(first, length=first.length - 7, attempt=1, recovery=True, clearing=True)
    kept = replace(rollouts[0], attempts=(slip, again, *rest), retries=1)
    built = shop.build(tmp_path, shop.shards(tmp_path, [kept], copies=0))

    def rows(key):
        return np.flatnonzero(shop.column(built, f"plan.{key}")[: first.length + 1]).tolist()

    assert rows("failed") == list(range(7))
    assert rows("attempt") == rows("recovery") == list(range(7, first.length))
    assert rows("clearing")[: first.length - 7] == list(range(7, first.length))
    assert (rows("done"), rows("segment")) == ([first.length - 1], [first.length])
    assert len(shop.table(built)["language_persistent"][0]) == len(rollouts[0].attempts)
    assert shop.facts(built)[0]["retries"] == 1


def test_swapped_blocks_are_renamed_everywhere(shop, rollouts, tmp_path):
    source = rollouts[0]
    assert source.scene.names == ("red", "green", "a", "7")
    write_rollouts(tmp_path / "shard.npz", [source])
    # Green stays in the scene but names another block, which a careless renaming would get wrong.
    renders = {
        ("swapped", 0): shop.film(tmp_path / "film", [source], 0, blocks_from_names(["green", "pink", "q", "3"]))
    }
    built = shop.build(tmp_path, [ShardFiles(tmp_path / "shard.npz", renders)])
    (facts,), table = shop.facts(built), shop.table(built)
    assert (facts["goal"], facts["pass"]) == ("(on green pink)", "swapped")
    assert (facts["glyphs"], facts["colours"]) == (["", "", "Q", "3"], ["green", "pink", "", ""])
    assert re.search("green.* on .*pink", facts["task"])
    assert shop.table(built, "meta/tasks.parquet")["task"].to_pylist() == [facts["task"]]
    assert table["plan.step"][-11].as_py() == "(place green pink)"
    assert "(on green pink)" in table["plan.state"][-1].as_py()
    assert table["language_persistent"][0].as_py()[-2]["content"] == "place the green block on the pink block"
    states = " ".join(table["plan.state"].to_pylist())
    assert {"q", "3"} <= set(re.findall(r"\w+", states))
    assert not {"red", "a", "7"} & set(re.findall(r"\w+", states + json.dumps(facts["blocks"])))
    assert read_episode(built, 0).scene.names == ("green", "pink", "q", "3")
    assert check(built, replay=True) == []


@pytest.mark.parametrize(
    ("skill", "blocks", "option", "text"),
    [
        ("pick", (0,), "", "pick up the red block"),
        ("place", (0,), "table", "place the red block on the table"),
        ("flip", (1,), "left", "flip the green block left"),
        ("rotate", (1,), "cw", "rotate the green block clockwise"),
        ("push", (1, 0), "", "push the green block to the red block"),
    ],
)
def test_subtasks_read_as_sentences(rollouts, skill, blocks, option, text):
    tried = replace(rollouts[0].attempts[0], skill=skill, blocks=blocks, option=option)
    assert subtask(tried, rollouts[0].scene.blocks) == text
