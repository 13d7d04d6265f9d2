from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from toyblocks.motion.limits import speed_fault, tool_steps
from toyblocks.poses import transform
from toyblocks.robots import load_robot

vectors = st.tuples(*[st.floats(-3, 3)] * 3)


@given(vectors, vectors, vectors)
def test_a_step_of_the_tool_is_measured_as_scipy_does(first, second, shift):
    rotations = Rotation.from_rotvec([first, second])
    distances, angles = tool_steps(transform(rotations.as_matrix(), [(0, 0, 0), shift]))
    assert distances[0] == pytest.approx(np.linalg.norm(shift))
    assert angles[0] == pytest.approx((rotations[1] * rotations[0].inv()).magnitude(), abs=1e-6)


@pytest.mark.parametrize(
    ("joint_rates", "opening_rate", "message"),
    [
        ([1, 0, 0, 0, 0, 0, 0], 0.09, ""),
        ([0, 0, 0, 0, 0, 2.7, 0], 0, "joint 6 turns at 2.7 rad/s after frame 1, above its limit of 2.61"),
        ([0, 2, 0, -2, 0, 0, 0], 0, "the tool moves at"),
        ([0, 0, 0, 0, 0, 0, 2.6], 0, "the tool turns at 2.6 rad/s"),
        ([0] * 7, 0.11, "the gripper moves at 0.11 m/s"),
    ],
)
@pytest.mark.parametrize("fps", [15, 100])
def test_each_limit_is_noticed(built, fps, joint_rates, opening_rate, message):
    panda = load_robot("panda")
    arm = replace(panda.arm, tool_speed=1.0, tool_turn_speed=2.5)
    robot = replace(panda, arm=arm, gripper=replace(panda.gripper, speed=0.1))
    scene = replace(built(a=(0.5, 0)), robot=robot, fps=fps)
    seconds = np.array([0, 0, 1, 1]) / fps
    found = speed_fault(scene, scene.arm + np.outer(seconds, joint_rates), 0.08 - seconds * opening_rate)
    assert found.startswith(message) and bool(found) == bool(message)
