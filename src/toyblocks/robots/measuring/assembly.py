"""Putting a gripper on an arm, and both at a table."""

from dataclasses import replace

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


def _mounted_gripper(model: Model, arm: ArmSurvey, definition: RobotDefinition) -> tuple[Gripper, list[int]]:
    """A gripper from a model of its own, and the bodies beyond the flange in the arm's model, which it replaces."""
    carrier, flange = model.named_frame(definition.arm.flange, "arm.flange")
    if model.mj.body_weldid[carrier] != arm.bodies[-1]:
        raise InputError(f"arm.flange: '{definition.arm.flange}' is not fixed to the arm's last link.")
    points_along_x = abs(flange[:3, 0] @ arm.frames[-1][:3, 2]) > np.sqrt(0.5)  # as an `ee_link` of ROS does
    if points_along_x:
        flange = flange @ transform(axis_rotation(1, np.pi / 2), np.zeros(3))
    turn = transform(axis_rotation(2, definition.gripper_turn), np.zeros(3))
    flange_to_last_link = tidy(invert(arm.frames[-1]) @ flange @ turn)

    own_model = Model(definition.gripper, "gripper.model")
    _, mount = own_model.named_frame(definition.gripper.mount, "gripper.mount")
    gripper = GripperSurvey(own_model, definition.gripper, {}, mount).measure(weighs_hand=True)
    origin = tidy(flange_to_last_link @ gripper.links[0].origin)
    links = (replace(gripper.links[0], origin=origin), *gripper.links[1:])
    bodies = (replace(gripper.mechanism.bodies[0], origin=origin), *gripper.mechanism.bodies[1:])
    mounted = replace(gripper, links=links, mechanism=replace(gripper.mechanism, bodies=bodies))
    return mounted, model.subtree(carrier)[1:]


def assemble(definition: RobotDefinition) -> Robot:
    """Read the models, and measure what the definition leaves open. Raises InputError, with the key at fault."""
    model = Model(definition.arm, "arm.model")
    survey = ArmSurvey(model, definition.arm)
    find_gripper = _mounted_gripper if definition.gripper.model else _own_gripper
    gripper, gripper_bodies = find_gripper(model, survey, definition)
    tool = gripper.links[0].origin @ transform(np.eye(3), gripper.tool)
    arm, chain = survey.measure(gripper_bodies, tool)
    workspace = measure_workspace(chain, arm.posture, definition.workspace, gripper.max_opening)
    credit = " ".join(dict.fromkeys([definition.arm.credit, definition.gripper.credit])).strip()
    return Robot(definition.name, arm, gripper, workspace, definition.title or definition.name, credit)
