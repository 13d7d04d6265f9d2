"""Forward and inverse kinematics as Warp functions. Frames are 4x4 transforms to the robot's base.

A robot is an argument, so all robots share one compiled kernel. An arm with fewer than MOST_JOINTS is padded with
joints that do nothing, which keeps every loop's length a constant.
"""

from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.robots import Robot
from toyblocks.robots.arm import FULL_FREEDOM, MOST_JOINTS

Joints: Any = wp.types.vector(MOST_JOINTS, wp.float32)
JointVectors = wp.types.matrix((MOST_JOINTS, 3), wp.float32)
Jacobian = wp.types.matrix((6, MOST_JOINTS), wp.float32)

ITERATIONS = wp.constant(40)
POSITION_TOLERANCE = wp.constant(5e-5)  # m
ANGLE_TOLERANCE = wp.constant(5e-4)  # rad
DAMPING = wp.constant(2e-4)  # added to J J^T, so that steps stay finite at singularities
LARGEST_STEP = wp.constant(0.5)  # rad per iteration
LIMIT_ZONE = wp.constant(0.35)  # rad from a limit, within which a spare joint is used to get away from it
ESCAPE_GAIN = wp.constant(0.5)  # the share of the way out of that zone that the first iteration tries
ESCAPE_FADE = wp.constant(0.025)  # by which it falls with each iteration, so that the last ones converge


@wp.struct
class Frame:
    """Axes and origin. Keeping them apart spares the 4x4 products."""

    x: wp.vec3
    y: wp.vec3
    z: wp.vec3
    origin: wp.vec3


@wp.struct
class Chain:
    """A robot's `Arm`, with its `Posture`."""

    joint_count: int
    origins: wp.array[Frame]  # each joint's frame in the link before it, and then the tool's in the last link
    axis: wp.vec2
    lower: Joints
    upper: Joints
    rest: Joints
    bearing: Joints
    outward: Joints
    sideways: Joints
    swivel: Joints
    natural: Joints
    wrist_zero: float
    wrist_sign: float
    wrist_middle: float


def padded(joints: np.ndarray) -> np.ndarray:
    """Values (..., J) as `Joints` (..., MOST_JOINTS)."""
    values = np.zeros((*joints.shape[:-1], MOST_JOINTS), np.float32)
    values[..., : joints.shape[-1]] = joints
    return values


def frame_array(transforms: np.ndarray, device: Any) -> Any:
    """Transforms (..., 4, 4) as an array of `Frame`."""
    columns = np.ascontiguousarray(transforms[..., :3, :].mT, dtype=np.float32)
    records = columns.reshape(*transforms.shape[:-2], 12).view(np.dtype(Frame.numpy_dtype()))  # type: ignore[attr-defined]
    return wp.array(records[..., 0], dtype=Frame, device=device)


def chain_of(robot: Robot, device: Any) -> Chain:
    arm = robot.arm
    posture = robot.arm.posture
    idle = [np.eye(4)] * (MOST_JOINTS - arm.joint_count)
    chain = Chain()
    chain.joint_count = arm.joint_count
    chain.origins = frame_array(np.stack([*arm.joint_origins, *idle, robot.tool_to_last_link]), device)
    chain.axis = wp.vec2(*arm.axis)
    chain.lower = Joints(*padded(arm.plan_lower))
    chain.upper = Joints(*padded(arm.plan_upper))
    for name, value in vars(posture).items():
        setattr(chain, name, Joints(*padded(value)) if isinstance(value, np.ndarray) else value)
    return chain


@wp.func
def base_frame() -> Frame:
    return Frame(wp.vec3(1.0, 0.0, 0.0), wp.vec3(0.0, 1.0, 0.0), wp.vec3(0.0, 0.0, 1.0), wp.vec3())


@wp.func
def to_frame(matrix: wp.mat44) -> Frame:
    return Frame(
        wp.vec3(matrix[0, 0], matrix[1, 0], matrix[2, 0]),
        wp.vec3(matrix[0, 1], matrix[1, 1], matrix[2, 1]),
        wp.vec3(matrix[0, 2], matrix[1, 2], matrix[2, 2]),
        wp.vec3(matrix[0, 3], matrix[1, 3], matrix[2, 3]),
    )


@wp.func
def rotate(frame: Frame, vector: wp.vec3) -> wp.vec3:
    return frame.x * vector[0] + frame.y * vector[1] + frame.z * vector[2]


@wp.func
def compose(outer: Frame, inner: Frame) -> Frame:
    """`inner`, which is given in `outer`, in the frame in which `outer` is given."""
    origin = outer.origin + rotate(outer, inner.origin)
    return Frame(rotate(outer, inner.x), rotate(outer, inner.y), rotate(outer, inner.z), origin)


@wp.func
def next_link(link: Frame, joint_origin: Frame, angle: float) -> Frame:
    """The frame of the link after a joint, from the frame of the link before it."""
    joint = compose(link, joint_origin)
    cos = wp.cos(angle)
    sin = wp.sin(angle)
    return Frame(joint.x * cos + joint.y * sin, joint.y * cos - joint.x * sin, joint.z, joint.origin)


@wp.func
def tool_frame(last_link: Frame, tool: Frame) -> Frame:
    """`tool` is given in the last link, with its z axis along the link's or against it."""
    x = last_link.x * tool.x[0] + last_link.y * tool.x[1]
    z = last_link.z * tool.z[2]
    beside = last_link.origin + last_link.x * tool.origin[0] + last_link.y * tool.origin[1]
    return Frame(x, wp.cross(z, x), z, beside + last_link.z * tool.origin[2])


@wp.func
def _solve_positive(matrix: wp.spatial_matrix, right: wp.spatial_vector) -> wp.spatial_vector:
    """Gaussian elimination; a positive definite matrix needs no pivoting."""
    rows = matrix * 1.0  # a copy
    values = right * 1.0
    for pivot in range(6):
        for row in range(6):
            if row != pivot:
                factor = rows[row, pivot] / rows[pivot, pivot]
                rows[row] = rows[row] - rows[pivot] * factor
                values[row] = values[row] - values[pivot] * factor
    return wp.cw_div(values, wp.get_diag(rows))


@wp.func
def first_guess(chain: Chain, target: Frame, swivel: float) -> Joints:
    """A posture facing the target, with the elbow swung out by `swivel` (rad) if the arm has a joint to spare.

    Solving from here, not from where the arm is, makes the posture depend on the target alone: it never drifts.
    """
    bearing = wp.atan2(target.origin[1] - chain.axis[1], target.origin[0] - chain.axis[0])
    heading = wp.atan2(target.y[0], -target.y[1])
    outward = target.z[0] * wp.cos(bearing) + target.z[1] * wp.sin(bearing)
    sideways = target.z[1] * wp.cos(bearing) - target.z[0] * wp.sin(bearing)
    guess = chain.rest + chain.bearing * bearing + chain.swivel * swivel
    guess += chain.outward * outward + chain.sideways * sideways

    wrist = chain.wrist_sign * bearing + chain.wrist_zero - chain.wrist_sign * heading - chain.wrist_middle
    wrist = wp.atan2(wp.sin(wrist), wp.cos(wrist)) + chain.wrist_middle
    last = chain.joint_count - 1
    guess[last] = wp.clamp(wrist, chain.lower[last], chain.upper[last])
    return guess


@wp.func
def _escape(chain: Chain, arm: Joints, iteration: int) -> Joints:
    """The step that would take each joint away from a limit that it is near."""
    step = Joints()
    if chain.joint_count > FULL_FREEDOM:
        gain = wp.max(ESCAPE_GAIN - ESCAPE_FADE * float(iteration), 0.0)
        for joint in range(MOST_JOINTS):
            from_lower = wp.max(chain.lower[joint] + LIMIT_ZONE - arm[joint], 0.0)
            from_upper = wp.min(chain.upper[joint] - LIMIT_ZONE - arm[joint], 0.0)
            step[joint] = (from_lower + from_upper) * gain
    return step


@wp.func
def solve_ik(chain: Chain, target: Frame, seed: Joints) -> tuple[Joints, bool]:
    """Joint angles near `seed` that put the tool at `target`, by damped least squares, and whether they do.

    Five joints keep the tool's z axis in the arm's vertical plane. For them, its swing out of that plane is ignored.
    """
    arm = seed * 1.0
    for iteration in range(ITERATIONS):
        link = base_frame()
        axes = JointVectors()
        origins = JointVectors()
        for joint in range(MOST_JOINTS):
            if joint < chain.joint_count:
                link = next_link(link, chain.origins[joint], arm[joint])
                axes[joint] = link.z
                origins[joint] = link.origin
        tool = tool_frame(link, chain.origins[MOST_JOINTS])
        shift = target.origin - tool.origin
        turn = 0.5 * (wp.cross(tool.x, target.x) + wp.cross(tool.y, target.y) + wp.cross(tool.z, target.z))
        swing = wp.vec3()
        if chain.joint_count < FULL_FREEDOM:
            swing = wp.normalize(wp.cross(axes[1], tool.z))
            turn -= swing * wp.dot(swing, turn)
        # `turn` also vanishes half a turn away.
        facing = wp.dot(tool.x, target.x) > 0.0 and wp.dot(tool.z, target.z) > 0.0
        if wp.length(shift) < POSITION_TOLERANCE and wp.length(turn) < ANGLE_TOLERANCE and facing:
            return arm, True

        jacobian = Jacobian()
        for joint in range(MOST_JOINTS):
            sweep = wp.cross(axes[joint], tool.origin - origins[joint])
            spin = axes[joint] - swing * wp.dot(swing, axes[joint])
            for row in range(3):
                jacobian[row, joint] = sweep[row]
                jacobian[row + 3, joint] = spin[row]
        escape = _escape(chain, arm, iteration)
        gram = jacobian * wp.transpose(jacobian) + wp.identity(6, float) * DAMPING
        remaining = wp.spatial_vector(shift, turn) - jacobian * escape
        step = escape + wp.transpose(jacobian) * _solve_positive(gram, remaining)
        shortening = LARGEST_STEP / wp.max(wp.max(wp.abs(step)), LARGEST_STEP)
        arm = wp.min(wp.max(arm + step * shortening, chain.lower), chain.upper)
    return arm, False
