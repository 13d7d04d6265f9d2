"""Collision checks as Warp functions: arm spheres, gripper boxes and the held block against blocks, bins and table.

A result is a bit mask: bit i for block slot i, TABLE for the table or a wall that is fixed to it, and ITSELF for the
wrist or the gripper near the robot's own trunk or arm.
"""

from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.motion.kinematics import (
    Chain,
    Frame,
    Joints,
    base_frame,
    compose,
    frame_array,
    next_link,
    rotate,
    to_frame,
    tool_frame,
)
from toyblocks.motion.queries import CARRIED, ITSELF, TABLE, UNTOUCHED
from toyblocks.robots import Robot
from toyblocks.robots.arm import FIRST_REACHING_LINK, MOST_JOINTS, SPHERE_SHRINK, Arm

GRIPPER_MARGIN = 0.002  # m; the servos follow a slow, straight leg within about 1 mm
CONTACT_SLACK = 0.001  # m that a carried block may overlap what it stands on
PAD_STRIDE = 0.015  # m that a pad moves between two checks of closing fingers: about its own thickness
OPENING_STEPS = 8  # between the openings at which the gripper's boxes are stored
WRIST_LINKS = 2  # the arm's last, which are kept from the trunk as the gripper is
LINKS_APART = 3  # links that are nearer each other in the chain are left to their joints' limits
PARALLEL_NOISE = 1e-7  # m: keeps the cross product of parallel edges, which is rounding noise, from separating boxes


@wp.struct
class Shape:
    """A robot's collision shapes."""

    spheres: wp.array[wp.vec4]  # centre and radius, in their links' frames
    first_sphere: wp.array[int]  # the link after joint j owns spheres first_sphere[j] to first_sphere[j + 1]
    boxes: wp.array2d[Frame]  # in the tool's frame, by opening and by box
    box_halves: wp.array[wp.vec3]
    box_turns: wp.array[int]  # whether a box ever loses the tool's axes
    opening_step: float  # m between the rows of `boxes`
    finger_stride: float  # m of opening in which a pad moves by PAD_STRIDE
    gripper_radius: float  # m around the tool that holds the hand, the fingers and a carried block
    wrist_radius: float  # m around the last joint that holds the spheres of the wrist's links
    trunk_top: wp.vec3  # the upper end of its axis
    trunk_radius: float


@wp.struct
class World:
    """The scenes of all queries in a launch. Scene s owns blocks first[s] to first[s + 1], and walls likewise."""

    poses: wp.array[wp.mat44]
    halves: wp.array[float]
    first: wp.array[int]
    wall_poses: wp.array[wp.mat44]
    wall_halves: wp.array[wp.vec3]
    first_wall: wp.array[int]
    table: wp.array[float]  # z of the top
    acted: wp.array[int]  # slot of the block that the skill handles


def _wrist_radius(arm: Arm) -> float:
    links = arm.spheres[:, 0]
    centres = arm.spheres[:, 1:4]
    radii = arm.spheres[:, 4]
    last_joint = np.where(links[:, None] == arm.joint_count, 0, arm.joint_origins[-1, :3, 3])  # in each link's frame
    reach = np.linalg.norm(centres - last_joint, axis=1) + SPHERE_SHRINK * radii
    return float(reach.max(where=links > arm.joint_count - WRIST_LINKS, initial=0))


def shape_of(robot: Robot, device: Any) -> Shape:
    arm = robot.arm
    gripper = robot.gripper
    frames = gripper.box_frames(np.linspace(0, gripper.max_opening, OPENING_STEPS + 1))
    halves = np.array([box.half for box in gripper.boxes])
    turns = np.abs(frames[..., :3, :3] - np.eye(3)).max(axis=(0, 2, 3)) > 0
    furthest_corners = np.abs(frames[..., :3, 3]) + np.einsum("kbij,bj->kbi", np.abs(frames[..., :3, :3]), halves)
    moving_pads = {box.link for box in gripper.boxes if box.is_pad and box.link}

    shape = Shape()
    shape.spheres = wp.array(arm.spheres[:, 1:], dtype=wp.vec4, device=device)
    first_spheres = np.searchsorted(arm.spheres[:, 0], range(1, MOST_JOINTS + 2))
    shape.first_sphere = wp.array(first_spheres, dtype=int, device=device)
    shape.boxes = frame_array(frames, device)
    shape.box_halves = wp.array(halves, dtype=wp.vec3, device=device)
    shape.box_turns = wp.array(turns.astype(int), dtype=int, device=device)
    shape.opening_step = gripper.max_opening / OPENING_STEPS
    shape.finger_stride = PAD_STRIDE * len(moving_pads)
    shape.gripper_radius = float(np.linalg.norm(furthest_corners + GRIPPER_MARGIN, axis=-1).max())
    shape.wrist_radius = _wrist_radius(arm)
    shape.trunk_top = wp.vec3(*arm.axis, arm.trunk_top)
    shape.trunk_radius = arm.trunk_radius
    return shape


@wp.func
def _in_axes(frame: Frame, vector: wp.vec3) -> wp.vec3:
    return wp.vec3(wp.dot(frame.x, vector), wp.dot(frame.y, vector), wp.dot(frame.z, vector))


@wp.func
def _extent(box: Frame, half: wp.vec3, axis: wp.vec3) -> float:
    """How far a box reaches from its centre along `axis`."""
    return wp.dot(half, wp.abs(_in_axes(box, axis)))


@wp.func
def _distance(box: Frame, half: wp.vec3, point: wp.vec3) -> float:
    return wp.length(wp.max(wp.abs(_in_axes(box, point - box.origin)) - half, wp.vec3()))


@wp.func
def boxes_overlap(first: Frame, first_half: wp.vec3, second: Frame, second_half: wp.vec3) -> bool:
    """The separating-axis test: each box's three axes, then the nine cross products of one's with the other's."""
    offset = second.origin - first.origin
    if wp.length(offset) > wp.length(first_half) + wp.length(second_half):
        return False
    first_axes = wp.matrix_from_rows(first.x, first.y, first.z)
    second_axes = wp.matrix_from_rows(second.x, second.y, second.z)
    index = int(0)
    while index < 15:
        axis = first_axes[index % 3]
        if index >= 6:
            axis = wp.cross(axis, second_axes[index // 3 - 2])
        elif index >= 3:
            axis = second_axes[index % 3]
        reach = _extent(first, first_half, axis) + _extent(second, second_half, axis)
        if wp.abs(wp.dot(offset, axis)) > reach + PARALLEL_NOISE:
            return False
        index += 1
    return True


@wp.func
def _box_hits(world: World, scene: int, candidates: int, box: Frame, half: wp.vec3) -> int:
    """The table, and those of `candidates` that the box overlaps. Walls are looked at if TABLE is among them."""
    bottom = box.origin[2] - _extent(box, half, wp.vec3(0.0, 0.0, 1.0))
    mask = wp.where(bottom < world.table[scene], TABLE, 0)
    for index in range(world.first[scene], world.first[scene + 1]):
        bit = 1 << (index - world.first[scene])
        if (candidates & bit) != 0:  # noqa: SIM102  (kernels evaluate both sides of `and`)
            if boxes_overlap(box, half, to_frame(world.poses[index]), wp.vec3(world.halves[index])):
                mask |= bit
    if (candidates & TABLE) != 0:
        for index in range(world.first_wall[scene], world.first_wall[scene + 1]):
            if boxes_overlap(box, half, to_frame(world.wall_poses[index]), world.wall_halves[index]):
                mask |= TABLE
    return mask


@wp.func
def _sphere_hits(world: World, scene: int, candidates: int, centre: wp.vec3, radius: float) -> int:
    bottom = centre[2] - radius
    mask = wp.where(bottom < world.table[scene], TABLE, 0)
    for index in range(world.first[scene], world.first[scene + 1]):
        if bottom < world.poses[index][2, 3] + 2.0 * world.halves[index]:  # noqa: SIM102
            if _distance(to_frame(world.poses[index]), wp.vec3(world.halves[index]), centre) < radius:
                mask |= candidates & (1 << (index - world.first[scene]))
    for index in range(world.first_wall[scene], world.first_wall[scene + 1]):
        if bottom < world.wall_poses[index][2, 3] + world.wall_halves[index][2]:  # noqa: SIM102
            if _distance(to_frame(world.wall_poses[index]), world.wall_halves[index], centre) < radius:
                mask |= TABLE
    return mask


@wp.func
def _near_trunk(top: wp.vec3, centre: wp.vec3, clearance: float) -> int:
    offset = centre - top
    from_axis = wp.vec3(offset[0], offset[1], wp.max(offset[2], 0.0))
    return wp.where(wp.length(from_axis) < clearance, ITSELF, 0)


@wp.func
def _gripper_box(shape: Shape, tool: Frame, index: int, width: float) -> Frame:
    """One of the gripper's boxes at this opening, between the two stored ones that are nearest."""
    steps = width / shape.opening_step
    row = wp.clamp(int(steps), 0, OPENING_STEPS - 1)
    share = steps - float(row)
    below = shape.boxes[row, index]
    above = shape.boxes[row + 1, index]
    centre = wp.lerp(below.origin, above.origin, share)
    if shape.box_turns[index] == 0:
        return Frame(tool.x, tool.y, tool.z, tool.origin + rotate(tool, centre))
    x = wp.lerp(below.x, above.x, share)
    y = wp.lerp(below.y, above.y, share)
    z = wp.lerp(below.z, above.z, share)
    return compose(tool, Frame(x, y, z, centre))


@wp.func
def _sphere_centre(link: Frame, sphere: wp.vec4) -> wp.vec3:
    return link.origin + rotate(link, wp.vec3(sphere[0], sphere[1], sphere[2]))


@wp.func
def _touches_link(shape: Shape, joint: int, link: Frame, centre: wp.vec3, radius: float) -> bool:
    """Whether a sphere touches the link after `joint`."""
    for index in range(shape.first_sphere[joint], shape.first_sphere[joint + 1]):
        sphere = shape.spheres[index]
        if wp.length(_sphere_centre(link, sphere) - centre) < radius + SPHERE_SHRINK * sphere[3]:
            return True
    return False


@wp.func
def _folds(chain: Chain, shape: Shape, arm: Joints, width: float, wrist: Frame, last_link: Frame, tool: Frame) -> bool:
    """Whether the last two links or the gripper touch the upper arm or the forearm."""
    last = chain.joint_count - 1
    link = next_link(base_frame(), chain.origins[0], arm[0])
    for joint in range(1, last - LINKS_APART + 1):
        link = next_link(link, chain.origins[joint], arm[joint])
        for index in range(shape.first_sphere[joint], shape.first_sphere[joint + 1]):
            centre = _sphere_centre(link, shape.spheres[index])
            radius = SPHERE_SHRINK * shape.spheres[index][3]
            if wp.length(centre - last_link.origin) < shape.wrist_radius + radius:
                if _touches_link(shape, last, last_link, centre, radius):
                    return True
                if joint < last - LINKS_APART and _touches_link(shape, last - 1, wrist, centre, radius):
                    return True
            if wp.length(centre - tool.origin) < shape.gripper_radius + radius:
                for box in range(shape.box_halves.shape[0]):
                    if _distance(_gripper_box(shape, tool, box, width), shape.box_halves[box], centre) < radius:
                        return True
    return False


@wp.func
def hits(
    chain: Chain,
    shape: Shape,
    world: World,
    scene: int,
    arm: Joints,
    width: float,
    touch: int,
    grip: wp.mat44,
    margin: float,
) -> int:
    """What the robot runs into, with `margin` (m) of extra room. `grip` is the carried block in the tool's frame."""
    acted = world.acted[scene]
    obstacles = wp.where(touch == UNTOUCHED, -1, ~(1 << acted))
    mask = int(0)
    link = base_frame()
    wrist = base_frame()  # the link before the last
    for joint in range(chain.joint_count):
        wrist = link
        link = next_link(link, chain.origins[joint], arm[joint])
        if joint + 1 < FIRST_REACHING_LINK:
            continue
        for index in range(shape.first_sphere[joint], shape.first_sphere[joint + 1]):
            sphere = shape.spheres[index]
            centre = _sphere_centre(link, sphere)
            mask |= _sphere_hits(world, scene, obstacles, centre, sphere[3])
            if joint >= chain.joint_count - WRIST_LINKS:
                mask |= _near_trunk(shape.trunk_top, centre, shape.trunk_radius + sphere[3])

    tool = tool_frame(link, chain.origins[MOST_JOINTS])
    if _folds(chain, shape, arm, width, wrist, link, tool):
        mask |= ITSELF
    near = _sphere_hits(world, scene, obstacles, tool.origin, shape.gripper_radius + margin)
    for index in range(shape.box_halves.shape[0]):
        box = _gripper_box(shape, tool, index, width)
        half = shape.box_halves[index] + wp.vec3(GRIPPER_MARGIN + margin)
        mask |= _box_hits(world, scene, near, box, half)
        mask |= _near_trunk(shape.trunk_top, box.origin, shape.trunk_radius + half[1])
    if touch == CARRIED:
        half = wp.vec3(world.halves[world.first[scene] + acted] - CONTACT_SLACK + margin)
        mask |= _box_hits(world, scene, near, compose(tool, to_frame(grip)), half)
    return mask
