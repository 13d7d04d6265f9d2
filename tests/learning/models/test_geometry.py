"""What the policy is given and what it answers, against the dataset's own columns and SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from toyblocks.dataset.reading.reader import Dataset
from toyblocks.learning.models.chunks import ChunkCoding, Commands
from toyblocks.learning.models.features import block_features
from toyblocks.learning.models.policy import arms_along
from toyblocks.learning.models.situations import (
    BLOCK_KEYS,
    COMMAND_KEYS,
    HAND_KEYS,
    Calibration,
    block_state,
    hand_state,
)
from toyblocks.learning.samples.demonstrations import Demonstrations
from toyblocks.learning.samples.splits import select
from toyblocks.learning.training.augmentation import off_path, with_gripper_astray
from toyblocks.poses import invert, pose_to_transform, transform
from toyblocks.robots import load_robot
from toyblocks.world.clock import Clock

ROBOT, CLOCK = load_robot("panda"), Clock(25)
CODING = ChunkCoding(ROBOT, CLOCK)


@pytest.fixture(scope="module")
def shown(unfilmed):
    more = ("plan.target", "plan.block", "plan.phase", "plan.retract", "command.tool_pose", "robot.tool_pose")
    keys = (*HAND_KEYS, *COMMAND_KEYS, *BLOCK_KEYS, *Calibration.keys("front")[:2], *more)
    return Demonstrations(Dataset(unfilmed), keys, select(Dataset(unfilmed), "train"))


@pytest.fixture(scope="module")
def situation(shown):
    columns = shown.columns
    start_poses = columns["scene.block_poses"][shown.try_start]
    return hand_state(ROBOT, columns), block_state(columns, Calibration.of("front", columns), start_poses)


def commands(shown, offsets):
    ahead, done = shown.ahead(np.arange(len(shown.try_start)), offsets)
    values = shown.columns["command.tool_pose"][ahead].astype(float)
    return Commands(pose_to_transform(values[..., :7]), values[..., 7], done)


def test_two_pixels_give_the_block_and_its_target_in_space(shown, situation):
    columns, blocks = shown.columns, situation[1]
    poses = columns["scene.block_poses"].reshape(len(blocks.edge), -1, 7)
    assert np.array_equal(blocks.block[:, :3, 3], poses[np.arange(len(poses)), columns["plan.block"], :3])
    landing = columns["goal.action"] != "pick"
    assert np.abs(blocks.target - columns["plan.target"])[landing].max() < 0.001
    assert np.ptp((blocks.target[:, 2] - blocks.table)[landing] / blocks.edge[landing]) > 0.9  # on table and on block


def test_the_tools_velocity_is_that_of_its_path(shown, situation):
    inner = np.flatnonzero(shown.columns["plan.phase"] == "carry")
    path = shown.columns["robot.tool_pose"][:, :3]
    measured = (path[inner + 1] - path[inner - 1]) * CLOCK.fps / 2
    assert np.abs(situation[0].velocity[inner, :3] - measured).mean() < 0.1 * np.abs(measured).mean()


def test_features_do_not_depend_on_how_a_cubes_faces_are_named(situation):
    hand, blocks = situation
    turn = Rotation.from_euler("xz", [90, 180], degrees=True)
    quats = (Rotation.from_quat(blocks.start[:, 3:], scalar_first=True) * turn).as_quat(scalar_first=True)
    renamed = replace(
        blocks,
        block=blocks.block @ transform(turn.as_matrix(), [0, 0, 0]),
        start=np.hstack([blocks.start[:, :3], quats]),
        support=blocks.support @ turn.as_matrix(),
    )
    assert np.allclose(block_features(ROBOT, hand, renamed), block_features(ROBOT, hand, blocks), atol=1e-4)


def test_a_decoded_chunk_leads_the_arm_along_the_demonstration(shown, situation):
    tool, wanted = situation[0].tool, commands(shown, np.arange(8))
    decoded = CODING.decode(tool, CODING.encode(tool, commands(shown, CODING.knots)), 8)
    reached = ROBOT.tool_transform(arms_along(ROBOT, CLOCK, decoded.poses, shown.columns["observation.state"][:, :7]))
    assert np.abs(reached - wanted.poses)[:, ::2, :3].max() < 0.002
    assert np.quantile(np.abs(reached - wanted.poses)[..., :3, 3], 0.99) < 0.003
    assert np.abs(decoded.openings - wanted.openings).max() < 0.004
    assert np.array_equal(decoded.done[:, ::2], wanted.done[:, ::2])


def test_commands_off_the_path_bring_the_hand_or_the_held_block_back_to_its_path(shown, situation):
    (hand, blocks), poses = situation, commands(shown, CODING.knots).poses
    moved, seen, led = off_path(hand, blocks, poses, (CODING.knots + 1) * CLOCK.tick, np.random.default_rng(0))
    assert np.abs(moved.tool - hand.tool)[:, :3, 3].mean() > 0.002
    free, held = (shown.columns["plan.phase"] == phase for phase in ("approach", "carry"))
    free &= hand.opening > 0.06
    assert np.allclose(led[free, -1], poses[free, -1])
    assert np.allclose(seen.block[free], blocks.block[free])
    carried = led[:, -1] @ invert(moved.tool) @ seen.block
    assert np.allclose(carried[held], (poses[:, -1] @ invert(hand.tool) @ blocks.block)[held], atol=1e-6)


def test_only_a_gripper_that_should_be_open_is_shown_closing_and_never_through_its_block(shown, situation):
    hand, blocks = situation
    told = shown.columns["command.tool_pose"][:, -1]
    astray, has_missed = with_gripper_astray(
        hand, blocks, told, shown.columns["plan.retract"], np.random.default_rng(0)
    )
    is_changed = astray.opening != hand.opening
    assert (told > blocks.edge)[is_changed].all()
    assert (astray.opening > blocks.edge)[is_changed & ~has_missed].all()
    assert (astray.opening[has_missed] == 0).any()
    assert not {"carry", "retreat"} & set(shown.columns["plan.phase"][has_missed])
