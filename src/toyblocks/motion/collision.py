"""Collision checks as Warp functions: arm spheres, gripper boxes and the held block against blocks and table.

A result is a bit mask: bit i for block slot i, TABLE, or ITSELF for the hand near the robot's own trunk.
"""

import numpy as np

from toyblocks.kernels import wp
from toyblocks.motion.kinematics import Frame, base_frame, next_link, rotate, to_frame, tool_frame, vec7
from toyblocks.motion.queries import CARRIED, ITSELF, TABLE, UNTOUCHED
from toyblocks.robots import panda as robot
from toyblocks.robots.panda_shape import ARM_SPHERES, FINGER_BOXES, FIRST_REACHING_LINK, HAND_BOXES

GRIPPER_MARGIN = wp.constant(0.002)  # m; the servos follow a slow, straight leg within about 1 mm
CONTACT_SLACK = wp.constant(0.001)  # m that a carried block may overlap what it stands on
GRIPPER_RADIUS = wp.constant(0.17)  # m around the tool that holds the hand, the fingers and a carried block
TRUNK_RADIUS, TRUNK_TOP = wp.constant(0.12), wp.constant(0.42)  # m: a cylinder around links 0 to 2

# In the tool's frame, with the fingers closed. A box moves along y by its side times the finger's travel.
_FINGERS = FINGER_BOXES + np.array([[0, 0, robot.FINGER_OFFSET], [0, 0, 0]])
_BOXES = np.concatenate([HAND_BOXES, _FINGERS, _FINGERS * [[1, -1, 1], [1, 1, 1]]])
_BOXES[:, 0, 2] -= robot.TOOL_OFFSET
_BOX_COUNT = wp.constant(len(_BOXES))
_CENTRES, _HALVES = (wp.constant(wp.types.matrix((6, 3), wp.float32)(*part.ravel())) for part in _BOXES.swapaxes(0, 1))
_SIDES = wp.constant(wp.types.vector(6, wp.float32)(0, 0, 1, 1, -1, -1))

_REACHING = ARM_SPHERES[ARM_SPHERES[:, 0] >= FIRST_REACHING_LINK]
_SPHERES = wp.constant(wp.types.matrix((len(_REACHING), 4), wp.float32)(*_REACHING[:, 1:].ravel()))
_FIRST_SPHERE = wp.constant(wp.types.vector(8, wp.int32)(*np.searchsorted(_REACHING[:, 0], range(1, 9)).tolist()))


@wp.struct
class World:
    """The scenes of all queries in a launch. Scene s owns blocks first[s] to first[s + 1]."""

    poses: wp.array[wp.mat44]
    halves: wp.array[float]
    first: wp.array[int]
    table: wp.array[float]  # z of the top
    acted: wp.array[int]  # slot of the block that the skill handles


@wp.func
def _extent(box: Frame, half: wp.vec3, axis: wp.vec3) -> float:
    return wp.dot(half, wp.abs(wp.vec3(wp.dot(box.x, axis), wp.dot(box.y, axis), wp.dot(box.z, axis))))


@wp.func
def boxes_overlap(first: Frame, first_half: wp.vec3, second: Frame, second_half: wp.vec3) -> bool:
    """The separating-axis test."""
    offset = second.origin - first.origin
    if wp.length(offset) > wp.length(first_half) + wp.length(second_half):
        return False
    mine, theirs = wp.matrix_from_rows(first.x, first.y, first.z), wp.matrix_from_rows(second.x, second.y, second.z)
    index = int(0)
    while index < 15:
        axis = mine[index % 3]
        if index >= 6:
            axis = wp.cross(axis, theirs[index // 3 - 2])
        elif index >= 3:
            axis = theirs[index % 3]
        # The small term keeps the cross product of parallel edges, which is rounding noise, from separating.
        if wp.abs(wp.dot(offset, axis)) > _extent(first, first_half, axis) + _extent(second, second_half, axis) + 1e-7:
            return False
        index += 1
    return True


@wp.func
def _box_hits(world: World, scene: int, candidates: int, box: Frame, half: wp.vec3) -> int:
    mask = wp.where(box.origin[2] - _extent(box, half, wp.vec3(0.0, 0.0, 1.0)) < world.table[scene], TABLE, 0)
    for index in range(world.first[scene], world.first[scene + 1]):
        bit = 1 << (index - world.first[scene])
        if (candidates & bit) != 0:  # noqa: SIM102  (kernels evaluate both sides of `and`)
            if boxes_overlap(box, half, to_frame(world.poses[index]), wp.vec3(world.halves[index])):
                mask |= bit
    return mask


@wp.func
def _sphere_hits(world: World, scene: int, candidates: int, centre: wp.vec3, radius: float) -> int:
    mask = wp.where(centre[2] - radius < world.table[scene], TABLE, 0)
    for index in range(world.first[scene], world.first[scene + 1]):
        if centre[2] - radius < world.poses[index][2, 3] + 2.0 * world.halves[index]:
            block = to_frame(world.poses[index])
            offset = centre - block.origin
            local = wp.abs(wp.vec3(wp.dot(block.x, offset), wp.dot(block.y, offset), wp.dot(block.z, offset)))
            if wp.length(wp.max(local - wp.vec3(world.halves[index]), wp.vec3())) < radius:
                mask |= candidates & (1 << (index - world.first[scene]))
    return mask


@wp.func
def _near_trunk(centre: wp.vec3, radius: float) -> int:
    beyond = wp.vec3(centre[0], centre[1], wp.max(centre[2] - TRUNK_TOP, 0.0))
    return wp.where(wp.length(beyond) < TRUNK_RADIUS + radius, ITSELF, 0)


@wp.func
def hits(world: World, scene: int, arm: vec7, width: float, touch: int, grip: wp.mat44, margin: float) -> int:
    """What the robot runs into, with `margin` (m) of extra room. `grip` is the carried block in the tool's frame."""
    acted = world.acted[scene]
    obstacles = wp.where(touch == UNTOUCHED, -1, ~(1 << acted))
    mask, link = int(0), base_frame()
    for joint in range(7):
        link = next_link(link, joint, arm[joint])
        for index in range(_FIRST_SPHERE[joint], _FIRST_SPHERE[joint + 1]):
            sphere = _SPHERES[index]
            centre = link.origin + rotate(link, wp.vec3(sphere[0], sphere[1], sphere[2]))
            mask |= _sphere_hits(world, scene, obstacles, centre, sphere[3])
            if joint >= 5:
                mask |= _near_trunk(centre, sphere[3])
    tool = tool_frame(link)
    near = _sphere_hits(world, scene, obstacles, tool.origin, GRIPPER_RADIUS + margin)
    for index in range(_BOX_COUNT):
        centre = tool.origin + rotate(tool, _CENTRES[index] + wp.vec3(0.0, _SIDES[index] * 0.5 * width, 0.0))
        half = _HALVES[index] + wp.vec3(GRIPPER_MARGIN + margin)
        mask |= _box_hits(world, scene, near, Frame(tool.x, tool.y, tool.z, centre), half)
        mask |= _near_trunk(centre, half[1])
    if touch == CARRIED:
        held = to_frame(grip)
        origin = tool.origin + rotate(tool, held.origin)
        block = Frame(rotate(tool, held.x), rotate(tool, held.y), rotate(tool, held.z), origin)
        half = wp.vec3(world.halves[world.first[scene] + acted] - CONTACT_SLACK + margin)
        mask |= _box_hits(world, scene, near, block, half)
    return mask
