"""Robots: an arm, a gripper and a workspace. Only this package knows one robot from another."""

from toyblocks.robots.definition import RobotDefinition
from toyblocks.robots.loading import DEFAULT_ROBOT, ROBOTS, load_robot, robot_from_json
from toyblocks.robots.robot import Robot
from toyblocks.robots.workspace import MAX_BLOCKS

__all__ = ["DEFAULT_ROBOT", "MAX_BLOCKS", "ROBOTS", "Robot", "RobotDefinition", "load_robot", "robot_from_json"]
