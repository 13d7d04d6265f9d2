"""The table, and the part of it that the robot works on. Metres, in the robot's base frame."""

# TRANSITION: use a Robot from toyblocks.robots

import numpy as np

#: The top's corners (x, y). It begins in front of the robot's stand, so it can be above or below the base.
TABLE_LOWER = np.array([0.14, -0.70])
TABLE_UPPER = np.array([1.10, 0.70])
TABLE_THICKNESS = 0.04

#: Block centres start, and are put down, inside this rectangle (x, y).
WORKSPACE_LOWER = np.array([0.34, -0.26])
WORKSPACE_UPPER = np.array([0.66, 0.26])
WORKSPACE_CENTRE = (WORKSPACE_LOWER + WORKSPACE_UPPER) / 2

#: As many as can all lie on the table with room for the fingers between them.
MAX_BLOCKS = 16

#: The highest z at which the top of a tower can be built.
MAX_TOWER_TOP = 0.56


def reach_radius(top: float) -> float:
    """How far from the base's axis the gripper can set a block down from above, for a block top at z = `top`."""
    return float(np.interp(top, [0.15, 0.35, MAX_TOWER_TOP], [0.72, 0.64, 0.50]))
