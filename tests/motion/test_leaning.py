import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toyblocks.motion.leaning import leant_to_reach, swings_into_plane
from toyblocks.motion.native import NativeMotion
from toyblocks.motion.queries import Reach
from toyblocks.poses import axis_rotation, transform
from toyblocks.robots import load_robot
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.scene import Scene

DOWN = np.diag([1.0, -1.0, -1.0])


def test_a_five_joint_arm_reaches_high_poses_only_once_they_lean():
    robot = load_robot("so101")
    rng = np.random.default_rng(0)
    points = rng.uniform([0.18, -0.1, 0.1], [0.25, 0.1, 0.16], (50, 3))
    upright = transform(axis_rotation(2, rng.uniform(-0.5, 0.5, 50)) @ DOWN, points)  # within the last joint's range
    scene = Scene(blocks_from_names(["a"]), np.array([0.02]), np.array([[0.5, 0.3, 0.01, 1, 0, 0, 0]]), robot=robot)

    def reach(tools):
        zeros = np.zeros((len(tools), 1))
        return NativeMotion().reach([Reach(scene, 0, tools[:, None], zeros, zeros, tools, zeros[:, 0])])[0]

    assert not reach(upright).reachable.any()
    leant = reach(leant_to_reach(robot, upright))
    assert points[~leant.reachable].tolist() == []
    assert robot.tool_transform(leant.arms[:, 0])[:, :3, 3] == pytest.approx(points, abs=1e-4)


def test_low_poses_and_other_arms_stay_as_they_are():
    low, high = transform(DOWN, [(0.2, 0.05, 0.02), (0.5, 0, 0.4)])
    assert leant_to_reach(load_robot("so101"), low) == pytest.approx(low)
    assert leant_to_reach(load_robot("ur5e_robotiq"), high) == pytest.approx(high)


@given(st.floats(-1, 1), st.floats(-0.5, 0.5), st.floats(-0.5, 0.5))
def test_a_swing_is_the_least_turn_that_ends_in_the_arms_plane(bearing, roll, pitch):
    robot = load_robot("so101")
    turned = axis_rotation(2, bearing)
    approach = turned @ axis_rotation(1, pitch) @ axis_rotation(0, roll) @ [0, 0, -1]
    swung = swings_into_plane(robot, approach, robot.arm.axis + 0.2 * turned[:2, 0]) @ approach
    assert swung == pytest.approx(turned @ axis_rotation(1, pitch) @ [0, 0, -1], abs=1e-9)
