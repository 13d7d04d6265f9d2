"""Sliding a block along the table with closed fingertips: the tool poses and the legs that push and shove share."""

from functools import cache
from itertools import product

import numpy as np

from toyblocks.motion.leaning import leans_freely
from toyblocks.motion.queries import RELEASED
from toyblocks.motion.timing import PEAK_SPEED, Leg
from toyblocks.poses import axis_rotation, transform
from toyblocks.robots import Robot
from toyblocks.skills.base import Request
from toyblocks.skills.common.grasps import DOWNWARD, hover_height

QUARTER_TURN = np.pi / 2

LEAN = np.radians(20)  # the tips lead, so they push low and the block doesn't tip over
TIP_CLEARANCE = 0.005  # m from the table up to the tips
TIP_ROUNDING = 0.0005  # m to which the tips are measured
PUSH_SPEED = 0.06  # m/s at the most; faster, a small block on a rough table hops
RUN_UP = 0.012  # m behind the block at which the tips come down

#: The share of the hover height at each of the seven tool poses: three on the way down, two along, and two back up.
RAISED = np.array([1, 0.5, 0, 0, 0, 0.5, 1])


@cache
def _tips(robot: Robot) -> tuple[float, float]:
    """For the closed gripper, leaning: how far (m) its tips are ahead of the tool, and the tool above the table."""
    gripper = robot.gripper
    signs = np.array(list(product((-1, 1), repeat=3)))
    boxes = zip(gripper.box_frames(0.0), gripper.boxes, strict=True)
    corners = np.vstack([(signs * box.half) @ frame[:3, :3].T + frame[:3, 3] for frame, box in boxes])
    tips = corners[corners[:, 2] > corners[:, 2].max() - TIP_ROUNDING]
    leaning = tips @ (axis_rotation(1, -LEAN) @ DOWNWARD[0]).T
    lengths = np.array([leaning[:, 0].max(), TIP_CLEARANCE - leaning[:, 2].min()])
    ahead, height = np.round(lengths / TIP_ROUNDING) * TIP_ROUNDING
    return float(ahead), float(height)


def direction(angle: np.ndarray | float) -> np.ndarray:
    """(..., 2) the unit vector at each `angle` (...) from the x axis."""
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


def tool_poses(request: Request, heading: float, length: float, aside: float = 0.0) -> np.ndarray:
    """(2, 7, 4, 4) down behind the block, `length` m along `heading`, and up; with the hand either way round.

    The tips pass `aside` m to the left of the block's centre.
    """
    scene = request.scene
    tips_ahead, tool_height = _tips(scene.robot)
    along = np.append(direction(heading), 0)
    centre = scene.poses[request.slot, :2] + aside * direction(heading + QUARTER_TURN)
    touching = np.append(centre, scene.table_height + tool_height) - along * (request.edge / 2 + tips_ahead)
    coming_down = [-RUN_UP] * 3
    pushing = [(length - RUN_UP) / 2, length]
    backing_off = [length - RUN_UP / 2, length - RUN_UP]
    ahead = np.array([*coming_down, *pushing, *backing_off])
    points = touching + ahead[:, None] * along + np.outer(RAISED, [0, 0, hover_height(scene.robot)])
    rotations = axis_rotation(2, heading) @ axis_rotation(1, -LEAN) @ DOWNWARD[::2]
    return transform(rotations[:, None], points)


def pushing_legs(arms: np.ndarray, length: float, touch: int) -> tuple[Leg, ...]:
    """Through the joint angles `arms` at the seven tool poses. `touch` is what the block is while it slides."""
    least_time = PEAK_SPEED * (length + RUN_UP) / PUSH_SPEED
    return (
        Leg("approach", arms[:1], 0.0),
        Leg("descend", arms[1:3], 0.0),
        Leg("push", arms[3:5], 0.0, touch, blend=False, least_time=least_time),
        Leg("retreat", arms[5:], 0.0, RELEASED, retract=True, blend=False),
    )


def cannot_lean(robot: Robot) -> str:
    """Why the robot can't lean its fingers into a push in any direction, or ''."""
    if not leans_freely(robot):
        return f"with {robot.arm.joint_count} joints, {robot.name} can lean its fingers only along its own arm"
    return ""
