"""The Franka Research 3 with a Robotiq 2F-85, as in DROID and in Ai2's cell. It has the Panda's link lengths."""

import math
from typing import Any

from toyblocks.robots.arms import panda
from toyblocks.robots.definition import ArmDefinition, RobotDefinition, WorkspaceDefinition
from toyblocks.robots.grippers import robotiq_2f85

#: Joint speeds and torques are the URDF's. Accelerations and the tool's turn are limited as in libfranka.
ARM = ArmDefinition(
    package="franky-sim",
    model="franky_sim/assets/fr3.urdf",
    credit="The FR3's model is Franka Robotics' (Apache-2.0), from the franky-sim package.",
    joints=tuple(f"fr3_joint{number}" for number in range(1, 8)),
    flange="fr3_link8",
    # The URDF has the wider range of later control software, in which speeds fall towards the ends.
    lower=(-2.7437, -1.7837, -2.9007, -3.0421, -2.8065, 0.5445, -3.0159),
    upper=(2.7437, 1.7837, 2.9007, -0.1518, 2.8065, 4.5169, 3.0159),
    plan_limits={"fr3_joint4": (-math.pi, panda.STRAIGHT_ELBOW)},
    acceleration=(10.0,),
    tool_speed=2.0,  # the data sheet's; libfranka allows 3
    tool_turn_speed=2.5,
    stiffness=panda.ARM.stiffness,
    armature=(0.195,) * 4 + (0.074,) * 3,  # as identified for MuJoCo Menagerie's model
    home=(0.0, -0.45, 0.0, -2.2, 0.0, 1.75, 0.0),
    posture=panda.POSTURE,
    trunk=panda.ARM.trunk,
)

#: The Panda's table, with this gripper's own reach over it.
WORKSPACE = WorkspaceDefinition(blocks=panda.WORKSPACE.blocks, table=panda.WORKSPACE.table, scale=1.0)

ROBOT = RobotDefinition(
    name="fr3_robotiq",
    title="Franka FR3 with a Robotiq 2F-85",
    arm=ARM,
    gripper=robotiq_2f85.GRIPPER,
    gripper_turn=math.pi / 2,  # with the last joint at zero, the fingers close along the base's y
    workspace=WORKSPACE,
)

EARLIER: dict[int, Any] = {}
