"""The SO-101 follower arm: five joints, clamped to the table. Angles are the URDF's, zero in mid-range."""

from typing import Any

from toyblocks.robots.definition import ArmDefinition, Rectangle, RobotDefinition, WorkspaceDefinition
from toyblocks.robots.grippers import so101_jaw

#: Joint limits are the URDF's. Every joint is a Feetech STS3215.
ARM = ArmDefinition(
    package="example-robot-data",
    model="cmeel.prefix/share/example-robot-data/robots/so_arm_description/urdf/so101.urdf",
    credit="The SO-101's model is TheRobotStudio's (Apache-2.0), from the example-robot-data package.",
    joints=("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"),
    speed=(3.0,),  # the servo turns at 4.7 rad/s with no load
    acceleration=(20.0,),
    torque=(1.9,),  # its stall torque at 7.4 V
    armature=(0.028,),
    tool_speed=0.8,
    tool_turn_speed=4.7,
    home=(0.0, -0.4, 0.1, 1.5, -1.522),
)

WORKSPACE = WorkspaceDefinition(
    blocks=Rectangle(x=(0.16, 0.27), y=(-0.13, 0.13)),
    table=Rectangle(x=(-0.10, 0.55), y=(-0.40, 0.40)),
    block_size=(0.02, 0.03),
    table_height=(-0.01, 0.0),
    tower_reach=((0.03, 0.29), (0.06, 0.275), (0.09, 0.24)),  # with the fingers upright
    scale=0.45,
)

ROBOT = RobotDefinition(name="so101", title="SO-101", arm=ARM, gripper=so101_jaw.GRIPPER, workspace=WORKSPACE)

EARLIER: dict[int, Any] = {}
