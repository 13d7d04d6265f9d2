"""The Franka Hand: two fingers that slide. The model is Franka's (Apache-2.0), from example-robot-data."""

from itertools import product

from toyblocks.robots.definition import GripperDefinition

GRIPPER = GripperDefinition(
    package="example-robot-data",
    model="cmeel.prefix/share/example-robot-data/robots/panda_description/urdf/panda.urdf",
    credit="The Panda's model is Franka Emika's (Apache-2.0), from the example-robot-data package.",
    joints={"panda_finger_joint1": (0.0, 0.04), "panda_finger_joint2": (0.0, 0.04)},
    pads=("panda_leftfinger", "panda_rightfinger"),
    tool="panda_hand_tcp",
    mount="panda_link8",
    # From the data sheet: each finger travels at 50 mm/s, and grips with 30 to 70 N.
    speed=0.1,
    force=30.0,
    boxes={
        "panda_hand": (((0, -0.002, -0.004), (0.032, 0.102, 0.022)), ((0, 0, 0.042), (0.022, 0.1, 0.024))),
        "panda_leftfinger": (
            ((0, 0.0076, 0.04525), (0.00875, 0.0076, 0.00925)),
            ((0, 0.015, 0.018), (0.0105, 0.011, 0.018)),
        ),
        "panda_rightfinger": (
            ((0, -0.0076, 0.04525), (0.00875, 0.0076, 0.00925)),
            ((0, -0.015, 0.018), (0.0105, 0.011, 0.018)),
        ),
    },
    outline=(
        *product((-0.012, 0.012), (-0.068, 0.068), (0.012,)),
        *product((-0.033, 0.033), (-0.105, 0.105), (-0.035,)),
    ),
    shade_boxes=(
        (0, (0, 0, 0.025), (0.024, 0.095, 0.04), 0.09),
        (1, (0, 0.011, 0.028), (0.009, 0.01, 0.025), 0.018),
        (2, (0, -0.011, 0.028), (0.009, 0.01, 0.025), 0.018),
    ),
)
