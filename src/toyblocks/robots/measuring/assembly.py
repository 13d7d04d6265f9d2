"""Putting a gripper on an arm, and both at a table."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from toyblocks.errors import InputError
from toyblocks.poses import axis_rotation, invert, transform
from toyblocks.robots.definition import RobotDefinition
from toyblocks.robots.gripper import Gripper
from toyblocks.robots.measuring.arm import ArmSurvey
from toyblocks.robots.measuring.gripper import GripperSurvey, hand_body
from toyblocks.robots.measuring.model import Model, tidy
from toyblocks.robots.measuring.reach import measure_workspace
from toyblocks.robots.robot import Robot


def _own_gripper(model: Model, arm: ArmSurvey, definition: RobotDefinition) -> tuple[Gripper, list[int]]:
    """The gripper that is part of the arm's model, and its bodies there."""
    hand = hand_body(model, definition.gripper)
    if model.mj.body_weldid[hand] != arm.bodies[-1]:
        raise InputError(f"gripper: its hand, '{model.mj.body(hand).name}', is not fixed to the arm's last link.")
    survey = GripperSurvey(model, definition.gripper, arm.zero_pose, mount=arm.frames[-1])
    return survey.measure(weighs_hand=hand != arm.bodies[-1]), model.subtree(hand)


def _mounted_gripper(
    model: Model, own_model: Model, arm: ArmSurvey, definition: RobotDefinition
) -> tuple[Gripper, list[int]]:
    """A gripper from its `own_model`, and the bodies beyond the flange in the arm's model, which it replaces."""
    carrier, flange = model.named_frame(definition.arm.flange, "arm.flange")
    if model.mj.body_weldid[carrier] != arm.bodies[-1]:
        raise InputError(f"arm.flange: '{definition.arm.flange}' is not fixed to the arm's last link.")
    points_along_x = abs(flange[:3, 0] @ arm.frames[-1][:3, 2]) > np.sqrt(0.5)  # as an `ee_link` of ROS does
    if points_along_x:
        flange = flange @ transform(axis_rotation(1, np.pi / 2), np.zeros(3))
    turn = transform(axis_rotation(2, definition.gripper_turn), np.zeros(3))
    flange_to_last_link = tidy(invert(arm.frames[-1]) @ flange @ turn)

    _, mount = own_model.named_frame(definition.gripper.mount, "gripper.mount")
    gripper = GripperSurvey(own_model, definition.gripper, {}, mount).measure(weighs_hand=True)
    origin = tidy(flange_to_last_link @ gripper.links[0].origin)
    links = (replace(gripper.links[0], origin=origin), *gripper.links[1:])
    bodies = (replace(gripper.mechanism.bodies[0], origin=origin), *gripper.mechanism.bodies[1:])
    mounted = replace(gripper, links=links, mechanism=replace(gripper.mechanism, bodies=bodies))
    return mounted, model.subtree(carrier)[1:]


def assemble(definition: RobotDefinition) -> tuple[Robot, set[Path]]:
    """Read the models, and measure what the definition leaves open. Raises InputError, with the key at fault.

    Returns the robot, and the user's mesh files that went into it.
    """
    model = Model(definition.arm, "arm.model")
    survey = ArmSurvey(model, definition.arm)
    if definition.gripper.model:
        gripper_model = Model(definition.gripper, "gripper.model")
        gripper, gripper_bodies = _mounted_gripper(model, gripper_model, survey, definition)
    else:
        gripper_model = model
        gripper, gripper_bodies = _own_gripper(model, survey, definition)
    tool = gripper.links[0].origin @ transform(np.eye(3), gripper.tool)
    arm, chain = survey.measure(gripper_bodies, tool)
    workspace = measure_workspace(chain, arm.posture, definition.workspace, gripper.max_opening)
    credit = " ".join(dict.fromkeys([definition.arm.credit, definition.gripper.credit])).strip()
    robot = Robot(definition.name, arm, gripper, workspace, definition.title or definition.name, credit)
    return robot, model.own_meshes | gripper_model.own_meshes
