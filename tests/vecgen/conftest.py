from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from toyblocks.robots import load_robot
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.sources import expand
from toyblocks.vecgen.generation.episodes import attempt_all
from toyblocks.vecgen.settings import ExecutionSettings


def _attempts(entry, robot, fps=25, **execution):
    """One try at one scene of each problem."""
    problems = expand([entry], seed=0, folder=Path(), physics=PhysicsSettings(), robot=load_robot(robot), fps=fps)
    rollouts = attempt_all(problems, 1, execution=ExecutionSettings(scenes_per_episode=1, **execution))
    assert [(rollout.failure, rollout.detail) for rollout in rollouts] == [("", "")] * len(rollouts)
    return rollouts


def _assert_hardware_can_follow(rollout):
    robot = rollout.scene.robot
    frames = rollout.frames
    fps = rollout.scene.fps
    for arms, openings in ((frames.arm, frames.opening(robot)), (frames.action[:, :-1], frames.action[:, -1])):
        tools = robot.tool_transform(arms)
        rotations = Rotation.from_matrix(tools[:, :3, :3])
        assert (arms > robot.arm.lower).all() and (arms < robot.arm.upper).all()
        assert (np.abs(np.diff(arms, axis=0)) * fps < robot.arm.speed).all()
        assert (np.abs(np.diff(arms, 2, axis=0)) * fps**2 < robot.arm.acceleration).all()
        assert np.linalg.norm(np.diff(tools[:, :3, 3], axis=0), axis=1).max() * fps < robot.arm.tool_speed
        assert (rotations[1:] * rotations[:-1].inv()).magnitude().max() * fps < robot.arm.tool_turn_speed
        assert np.abs(np.diff(openings)).max() * fps < robot.gripper.speed


@pytest.fixture(scope="session")
def attempts():
    return _attempts


@pytest.fixture(scope="session")
def assert_hardware_can_follow():
    return _assert_hardware_can_follow
