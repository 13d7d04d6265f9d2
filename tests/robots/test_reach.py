"""The reach that is measured in NumPy, against the planner's kernels."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator

from toyblocks.motion.following import follow
from toyblocks.motion.native import NativeMotion
from toyblocks.motion.queries import Reach
from toyblocks.poses import axis_rotation, transform
from toyblocks.robots import ROBOTS, load_robot
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.scene import Scene

DOWN = np.diag([1.0, -1.0, -1.0])


def reachable(robot, poses):
    """Whether the planner gets to each of `poses` (M, 4, 4), with nothing in the way."""
    far_block = np.array([[9.0, 0, 0, 1, 0, 0, 0]])
    scene = Scene(blocks_from_names(["a"]), np.array([0.03]), far_block, table_height=-0.15, robot=robot)
    zeros = np.zeros((len(poses), 1))
    query = Reach(scene, 0, poses[:, None], zeros, zeros, np.tile(np.eye(4), (len(poses), 1, 1)), zeros[:, 0])
    return NativeMotion().reach([query])[0].reachable


@pytest.mark.parametrize("name", ["fr3_robotiq", "ur5e_robotiq", "so101"])
def test_the_planner_leans_as_far_out_as_was_measured_and_no_further(name):
    robot = load_robot(name)
    scale = robot.workspace.scale
    outward, heights = np.array(list(product([0, 0.26, 0.5], [0.01, 0.1 * scale]))).T
    _, furthest = robot.workspace.lean_reach(outward, heights)
    rotations = axis_rotation(1, -np.arcsin(outward)) @ DOWN
    for step, expected in ((-0.02, True), (0.05, False)):
        x = robot.arm.axis[0] + furthest + step * scale
        assert (reachable(robot, transform(rotations, np.column_stack([x, 0 * x, heights]))) == expected).all()


@pytest.mark.parametrize("name", ROBOTS.built_in)
def test_a_block_can_be_set_down_as_far_and_as_high_as_the_workspace_says(name):
    robot = load_robot(name)
    workspace = robot.workspace
    tops = np.linspace(workspace.block_size[0], workspace.max_tower_top, 6)
    positions = [[workspace.reach_radius(top), 0, top - workspace.block_size[0] / 2] for top in tops]
    rotations = axis_rotation(1, -np.array([0, 0.3])[:, None]) @ DOWN
    upright, leaning = reachable(robot, transform(rotations, positions).reshape(-1, 4, 4)).reshape(2, -1)
    assert upright.all() or (robot.joint_count < 6 and (upright | leaning).all())


@given(st.floats(-1, 1), st.floats(-0.1, 1))
def test_reach_is_interpolated_between_heights_and_leans(outward, height):
    workspace = load_robot("ur5e_robotiq").workspace
    table = workspace.lean_table
    inside = np.clip(height, *table.heights[[0, -1]]), np.clip(outward, *table.leans[[0, -1]])
    for ours, values in zip(workspace.lean_reach(outward, height), (table.nearest, table.furthest), strict=True):
        assert ours == pytest.approx(RegularGridInterpolator((table.heights, table.leans), values)(inside))


@pytest.mark.parametrize("name", ROBOTS.built_in)
def test_following_finds_the_pose_of_nearby_joint_angles(name):
    robot = load_robot(name)
    arms = robot.arm.home + np.random.default_rng(0).uniform(-0.1, 0.1, (20, robot.joint_count))
    poses = robot.tool_transform(arms)
    followed = follow(poses, np.tile(robot.arm.home, (20, 1)), robot)
    assert np.allclose(robot.tool_transform(followed), poses, atol=1e-4)
