import json
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from toyblocks.dataset.checks.check import check
from toyblocks.dataset.labels import subtask
from toyblocks.dataset.reading.reader import read_episode
from toyblocks.dataset.writing.sources import ShardFiles
from toyblocks.tasks.language.sentences import problem_from_sentence
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.generation.episodes import attempt_all, generate
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.vecgen.storage import write_rollouts
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.formulas import Fact

PROBLEMS = ("red_on_green", "k_on_blue")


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


def test_a_kept_failed_attempt_is_labelled_and_replays(shop, tmp_path):
    spoiled = []

    def never_close(step, path):
        """The first pick leaves the gripper open."""
        if step.skill != "pick" or spoiled:
            return path
        spoiled.append(step)
        return replace(path, actions=np.column_stack([path.actions[:, :7], np.full(len(path.actions), 0.08)]))

    start = (Fact("on", ("a", "red")), Fact("on_table", ("green",)))
    problem = Problem("slip", blocks_from_names(["red", "green", "a"]), Fact("on", ("red", "green")), start)
    (kept,) = attempt_all([problem], 1, execution=ExecutionSettings(retry="live"), fault=never_close)
    built = shop.build(tmp_path, shop.shards(tmp_path, [kept], copies=0))
    keys = ("segment", "attempt", "failed", "recovery", "done", "step")
    segment, attempt, failed, recovery, done, step = (shop.column(built, f"plan.{key}") for key in keys)
    assert set(step[segment == 0]) == {"(pick a)"}
    assert np.array_equal(failed, (segment == 0) & (attempt == 0))
    assert np.array_equal(recovery, (segment == 0) & (attempt == 1))
    assert not done[failed].any()
    height = shop.column(built, "scene.block_poses")[:, 2 * 7 + 2]
    assert np.ptp(height[failed]) < 0.002 < np.ptp(height[recovery])
    assert len(shop.table(built)["language_persistent"][0]) == segment[-1] + 1
    assert shop.facts(built)[0]["retries"] == 1
    assert check(built, replay=True) == []


def test_clearing_steps_are_marked(shop, rollouts, tmp_path):
    attempts = tuple(replace(tried, clearing=tried.segment == 1) for tried in rollouts[0].attempts)
    built = shop.build(tmp_path, shop.shards(tmp_path, [replace(rollouts[0], attempts=attempts)], copies=0))
    assert np.array_equal(shop.column(built, "plan.clearing"), shop.column(built, "plan.segment") == 1)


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


def test_paraphrases_vary_by_copy_and_a_users_wording_is_kept(shop, shards, tmp_path):
    own = "Tidy the K away, <please>."
    built = shop.build(tmp_path, shards, tasks={"k_on_blue": own}, paraphrases=True)
    texts = {name: [row["task"] for row in shop.facts(built) if row["problem"] == name] for name in PROBLEMS}
    assert texts["k_on_blue"] == [own] * 4
    assert len(set(texts["red_on_green"])) > 2
    for text in texts["red_on_green"]:
        assert problem_from_sentence(text).goal == Fact("on", ("red", "green"))
    assert check(built) == []


def test_a_bin_is_stored_and_named_in_the_labels(shop, tmp_path):
    problem = replace(problem_from_sentence("put the red block in the blue bin"), glyph_faces="all")
    built = shop.build(tmp_path, shop.shards(tmp_path, list(generate(problem, 1)), copies=0))
    (facts,) = shop.facts(built)
    (region,) = json.loads(facts["regions"])
    assert (facts["glyph_faces"], set(region)) == ("all", {"name", "kind", "centre", "size", "yaw"})
    assert (region["name"], region["kind"]) == ("blue_bin", "bin")
    placing = shop.column(built, "plan.step") == "(place red blue_bin)"
    assert set(shop.column(built, "goal.action")[placing]) == {"place"}
    offset = shop.column(built, "plan.target")[placing][0] - [*region["centre"], 0]
    in_bin = Rotation.from_euler("z", region["yaw"]).inv().apply(offset)[:2]
    assert (np.abs(in_bin) < np.divide(region["size"], 2)).all()
    assert "(in red blue_bin)" in shop.column(built, "plan.state")[-1]
    assert shop.table(built)["language_persistent"][0].as_py()[-2]["content"] == "place the red block in the blue bin"
    assert check(built, replay=True) == []
