"""The Franka Emika Panda with the Franka Hand. The model is Franka's (Apache-2.0), from example-robot-data."""

import math
from typing import Any

from toyblocks.robots.definition import (
    ArmDefinition,
    LeanDefinition,
    PostureDefinition,
    Rectangle,
    RobotDefinition,
    WorkspaceDefinition,
)
from toyblocks.robots.grippers import franka_hand

STRAIGHT_ELBOW = -0.6  # rad of joint 4, past which the arm is near singular and small moves need large turns

#: A move to a swung elbow or a flipped wrist dips and swings wide, so joints 1 and 3 stay close to the guess.
POSTURE = PostureDefinition(
    rest=(0.0, 0.2, 0.0, -2.0, 0.0, 2.2, 0.0),
    outward=(0, 0, 0, 0, 0, 1, 0),
    swivel=(-1, 0, 1, 0, 0, 0, 0),
    natural=(0.85, 1.7, 0.75, 1.7, 1.7, 1.7, 1.7),
)

SPHERES = (
    (0, 0.0, 0.001, 0.049, 0.107), (0, -0.073, -0.004, 0.028, 0.099),
    (1, 0.006, -0.015, -0.149, 0.083), (1, -0.007, -0.026, -0.066, 0.079), (1, 0.003, -0.05, -0.011, 0.083),
    (2, 0.001, -0.004, 0.052, 0.078), (2, 0.0, -0.146, 0.006, 0.078), (2, -0.002, -0.066, 0.032, 0.079),
    (3, 0.073, 0.041, -0.008, 0.079), (3, 0.0, 0.0, -0.064, 0.079), (3, 0.05, 0.013, -0.08, 0.073),
    (4, -0.011, 0.015, 0.018, 0.076), (4, -0.018, 0.015, 0.059, 0.077), (4, -0.076, 0.077, 0.005, 0.079),
    (5, 0.001, 0.002, -0.125, 0.069), (5, 0.002, 0.056, -0.077, 0.068), (5, 0.0, 0.0, -0.22, 0.068),
    (5, -0.007, 0.015, -0.017, 0.068), (5, 0.001, 0.072, -0.008, 0.066), (5, 0.0, 0.057, -0.171, 0.066),
    (6, 0.082, 0.039, -0.003, 0.058), (6, 0.08, -0.025, 0.004, 0.06), (6, 0.015, 0.016, 0.018, 0.059),
    (6, 0.003, -0.009, 0.009, 0.061),
    (7, 0.046, 0.025, 0.084, 0.039), (7, -0.012, 0.014, 0.076, 0.04), (7, -0.022, -0.017, 0.078, 0.038),
    (7, 0.017, -0.017, 0.074, 0.039), (7, 0.029, 0.047, 0.08, 0.039),
)  # fmt: skip

#: Joint limits, speeds and torques are the URDF's. The other limits are from Franka's interface specification.
ARM = ArmDefinition(
    package=franka_hand.GRIPPER.package,
    model=franka_hand.GRIPPER.model,
    credit=franka_hand.GRIPPER.credit,
    joints=tuple(f"panda_joint{number}" for number in range(1, 8)),
    flange="panda_link8",
    plan_limits={"panda_joint4": (-math.pi, STRAIGHT_ELBOW)},
    acceleration=(15.0, 7.5, 10.0, 12.5, 15.0, 20.0, 20.0),
    tool_speed=1.7,
    tool_turn_speed=2.5,
    stiffness=(4000.0,) * 4 + (1000.0,) * 3,
    armature=(0.1,),
    home=(0.0, -0.45, 0.0, -2.3, 0.0, 1.85, math.pi / 4),
    lift=(0, 0.35, 0, 1.2, 0, -0.85, 0),
    posture=POSTURE,
    spheres=SPHERES,
    trunk=(0.12, 0.42),
)

WORKSPACE = WorkspaceDefinition(
    blocks=Rectangle(x=(0.34, 0.66), y=(-0.26, 0.26)),
    table=Rectangle(x=(0.14, 1.10), y=(-0.70, 0.70)),
    block_size=(0.03, 0.05),
    table_height=(-0.05, 0.05),
    inner_radius=0.3,
    tower_reach=((0.15, 0.72), (0.35, 0.64), (0.56, 0.50)),
    # Near the table the fingers can point away from the base only far out, and towards it only close in.
    lean_reach=LeanDefinition(
        leans=(-0.87, -0.71, -0.5, 0.0, 0.26, 0.5, 0.71),
        nearest=(0.3, 0.3, 0.3, 0.3, 0.38, 0.55, 0.7),
        furthest=(0.56, 0.65, 0.72, 0.72, 0.72, 0.72, 0.72),
    ),
    scale=1.0,
)

ROBOT = RobotDefinition(name="panda", title="Franka Panda", arm=ARM, gripper=franka_hand.GRIPPER, workspace=WORKSPACE)

EARLIER: dict[int, Any] = {
    1: {  # that of format 1
        "arm": {"tool_speed": math.inf, "tool_turn_speed": math.inf, "implicit_damping": True},
        "gripper": {"speed": 0.18, "force": 20.0, "stiffness": 1200.0},
    }
}
