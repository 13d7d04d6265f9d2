"""Forward and inverse kinematics as Warp functions. Frames are 4x4 transforms to the robot's base."""

from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.robots import panda as robot

vec7: Any = wp.types.vector(7, wp.float32)
mat73 = wp.types.matrix((7, 3), wp.float32)
mat67 = wp.types.matrix((6, 7), wp.float32)

LIMIT_MARGIN = 0.06  # rad kept from each joint limit: blended legs overshoot their ends a little
STRAIGHT_ELBOW = -0.6  # rad of joint 4, past which the arm is near singular and small moves need large turns
PLAN_LOWER = robot.JOINT_LOWER + LIMIT_MARGIN
PLAN_UPPER = np.where(np.arange(7) == 3, STRAIGHT_ELBOW, robot.JOINT_UPPER - LIMIT_MARGIN)

_LOWER, _UPPER = wp.constant(vec7(*PLAN_LOWER)), wp.constant(vec7(*PLAN_UPPER))
_OFFSETS = wp.constant(mat73(*robot.JOINT_OFFSETS.ravel()))
_ROLL_SINES = wp.constant(vec7(*np.round(np.sin(robot.JOINT_ROLLS))))
_TOOL_REACH = wp.constant(robot.HAND_OFFSET + robot.TOOL_OFFSET)
_HAND_COS, _HAND_SIN = wp.constant(float(np.cos(robot.HAND_YAW))), wp.constant(float(np.sin(robot.HAND_YAW)))

ITERATIONS = wp.constant(40)
POSITION_TOLERANCE = wp.constant(5e-5)  # m
ANGLE_TOLERANCE = wp.constant(5e-4)  # rad
DAMPING = wp.constant(2e-4)  # added to J J^T, so that steps stay finite at singularities
LARGEST_STEP = wp.constant(0.5)  # rad per iteration
LIMIT_ZONE = wp.constant(0.35)  # rad from a limit, within which the spare joint is used to get away from it


@wp.struct
class Frame:
    """Axes and origin. Keeping them apart spares the 4x4 products."""

    x: wp.vec3
    y: wp.vec3
    z: wp.vec3
    origin: wp.vec3


@wp.func
def base_frame() -> Frame:
    return Frame(wp.vec3(1.0, 0.0, 0.0), wp.vec3(0.0, 1.0, 0.0), wp.vec3(0.0, 0.0, 1.0), wp.vec3())


@wp.func
def to_frame(matrix: wp.mat44) -> Frame:
    columns = wp.transpose(matrix)
    x, y, z, origin = columns[0], columns[1], columns[2], columns[3]
    return Frame(
        wp.vec3(x[0], x[1], x[2]),
        wp.vec3(y[0], y[1], y[2]),
        wp.vec3(z[0], z[1], z[2]),
        wp.vec3(origin[0], origin[1], origin[2]),
    )


@wp.func
def rotate(frame: Frame, vector: wp.vec3) -> wp.vec3:
    return frame.x * vector[0] + frame.y * vector[1] + frame.z * vector[2]


@wp.func
def next_link(link: Frame, joint: int, angle: float) -> Frame:
    """The frame of the link after `joint` (0..6), from the frame of the link before it."""
    roll = _ROLL_SINES[joint]
    level = 1.0 - wp.abs(roll)
    y = link.y * level + link.z * roll
    z = link.z * level - link.y * roll
    cos, sin = wp.cos(angle), wp.sin(angle)
    return Frame(link.x * cos + y * sin, y * cos - link.x * sin, z, link.origin + rotate(link, _OFFSETS[joint]))


@wp.func
def tool_frame(link7: Frame) -> Frame:
    x = link7.x * _HAND_COS + link7.y * _HAND_SIN
    return Frame(x, wp.cross(link7.z, x), link7.z, link7.origin + link7.z * _TOOL_REACH)


@wp.func
def _solve_positive(matrix: wp.spatial_matrix, right: wp.spatial_vector) -> wp.spatial_vector:
    """Gaussian elimination; a positive definite matrix needs no pivoting."""
    rows, values = matrix * 1.0, right * 1.0
    for pivot in range(6):
        for row in range(6):
            if row != pivot:
                factor = rows[row, pivot] / rows[pivot, pivot]
                rows[row] = rows[row] - rows[pivot] * factor
                values[row] = values[row] - values[pivot] * factor
    return wp.cw_div(values, wp.get_diag(rows))


@wp.func
def first_guess(target: Frame, swivel: float) -> vec7:
    """A posture facing the target, with the elbow swung out by `swivel` (rad).

    Solving from here, not from where the arm is, makes the posture depend on the target alone: it never drifts.
    """
    bearing = wp.atan2(target.origin[1], target.origin[0])
    wrist = bearing + 0.25 * wp.pi - wp.atan2(target.y[0], -target.y[1])
    wrist = wp.atan2(wp.sin(wrist), wp.cos(wrist))
    outward = target.z[0] * wp.cos(bearing) + target.z[1] * wp.sin(bearing)
    return vec7(bearing - swivel, 0.2, swivel, -2.0, 0.0, 2.2 + outward, wp.clamp(wrist, _LOWER[6], _UPPER[6]))


@wp.func
def solve_ik(target: Frame, seed: vec7) -> tuple[vec7, bool]:
    """Joint angles near `seed` that put the tool at `target`, by damped least squares, and whether they do."""
    arm = seed * 1.0
    for iteration in range(ITERATIONS):
        link, axes, origins = base_frame(), mat73(), mat73()
        for joint in range(7):
            link = next_link(link, joint, arm[joint])
            axes[joint] = link.z
            origins[joint] = link.origin
        tool = tool_frame(link)
        shift = target.origin - tool.origin
        turn = 0.5 * (wp.cross(tool.x, target.x) + wp.cross(tool.y, target.y) + wp.cross(tool.z, target.z))
        # `turn` also vanishes half a turn away.
        facing = wp.dot(tool.x, target.x) > 0.0 and wp.dot(tool.z, target.z) > 0.0
        if wp.length(shift) < POSITION_TOLERANCE and wp.length(turn) < ANGLE_TOLERANCE and facing:
            return arm, True
        jacobian, escape = mat67(), vec7()
        for joint in range(7):
            sweep = wp.cross(axes[joint], tool.origin - origins[joint])
            for row in range(3):
                jacobian[row, joint] = sweep[row]
                jacobian[row + 3, joint] = axes[joint, row]
            low, high = _LOWER[joint] + LIMIT_ZONE - arm[joint], _UPPER[joint] - LIMIT_ZONE - arm[joint]
            escape[joint] = (wp.max(low, 0.0) + wp.min(high, 0.0)) * wp.max(0.5 - 0.025 * float(iteration), 0.0)
        gram = jacobian * wp.transpose(jacobian) + wp.identity(6, float) * DAMPING
        step = escape + wp.transpose(jacobian) * _solve_positive(
            gram, wp.spatial_vector(shift, turn) - jacobian * escape
        )
        arm = wp.min(wp.max(arm + step * (LARGEST_STEP / wp.max(wp.max(wp.abs(step)), LARGEST_STEP)), _LOWER), _UPPER)
    return arm, False
