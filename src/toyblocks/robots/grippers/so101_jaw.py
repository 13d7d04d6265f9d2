"""The SO-101's gripper: a fixed jaw, and one that a servo swings. It is part of the arm's model."""

from toyblocks.robots.definition import GripperDefinition

GRIPPER = GripperDefinition(
    joints={"gripper": (-0.174533, 0.62)},  # it can swing to 1.745 rad, but no block that it can hold needs that
    pads=("moving_jaw_so101_v1_link", "gripper_link"),
    speed=0.15,  # about 2 rad/s, as the jaw is 75 mm long
    force=10.0,  # 0.75 N m: LeRobot limits this servo to half of its torque
)
