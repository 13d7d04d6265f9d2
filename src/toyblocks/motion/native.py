"""The native motion back end: one Warp launch answers all queries of a kind about one robot."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.motion.collision import Shape, World, hits, shape_of
from toyblocks.motion.kinematics import Chain, Joints, chain_of, first_guess, padded, solve_ik, to_frame
from toyblocks.motion.queries import ITSELF, RELEASED, TABLE, Check, Reach, Reached, answer_in_groups, scene_walls
from toyblocks.poses import pose_to_transform
from toyblocks.robots import Robot
from toyblocks.robots.arm import MOST_JOINTS

LARGEST_JUMP = wp.constant(0.6)  # rad between neighbouring poses of a candidate; more means another IK branch
CHECKS_PER_STRETCH = wp.constant(3)  # poses are at most about 5 cm apart, and the smallest block is 2 cm


@wp.kernel
def _reach(
    chain: Chain,
    shape: Shape,
    world: World,
    scene_in: wp.array[int],
    first_in: wp.array[int],
    grip_in: wp.array[wp.mat44],
    swivel_in: wp.array[float],
    pose_in: wp.array[wp.mat44],
    width_in: wp.array[float],
    touch_in: wp.array[int],
    arm_out: wp.array[Joints],
    mask_out: wp.array[int],
) -> None:
    candidate = wp.tid()
    first = first_in[candidate]
    end = first_in[candidate + 1]
    scene = scene_in[candidate]
    grip = grip_in[candidate]
    arm = first_guess(chain, to_frame(pose_in[first]), swivel_in[candidate])
    mask = int(0)
    for index in range(first, end):
        solution, solved = solve_ik(chain, to_frame(pose_in[index]), arm)
        allowed = wp.where(index == first, chain.natural, Joints(LARGEST_JUMP))
        if not solved or wp.max(wp.abs(solution - arm) - allowed) > 0.0:
            mask |= ITSELF
            break
        for back in range(wp.where(index == first, 1, CHECKS_PER_STRETCH)):
            between = solution + (arm - solution) * (float(back) / float(CHECKS_PER_STRETCH))
            mask |= hits(chain, shape, world, scene, between, width_in[index], touch_in[index], grip, 0.0)
        arm = solution
        arm_out[index] = solution
    # At the end the fingers close or open, sweeping the space between the block and where they stand.
    width = 2.0 * world.halves[world.first[scene] + world.acted[scene]]
    while mask < TABLE and width < width_in[end - 1]:
        mask |= hits(chain, shape, world, scene, arm, width, RELEASED, grip, 0.0)
        width += shape.finger_stride
    mask_out[candidate] = mask


@wp.kernel
def _check(
    chain: Chain,
    shape: Shape,
    world: World,
    scene_in: wp.array[int],
    grip_in: wp.array[wp.mat44],
    width_in: wp.array[float],
    touch_in: wp.array[int],
    margin_in: wp.array[float],
    arm_in: wp.array[Joints],
    mask_out: wp.array[int],
) -> None:
    row = wp.tid()
    scene = scene_in[row]
    grip = grip_in[scene]
    mask_out[row] = hits(chain, shape, world, scene, arm_in[row], width_in[row], touch_in[row], grip, margin_in[row])


def _starts(counts: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of some runs begins when they are laid end to end, and where the last ends."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(int)


@cache
def _on_device(robot: Robot, device: str) -> tuple[Chain, Shape]:
    return chain_of(robot, device), shape_of(robot, device)


class NativeMotion:
    """Answers `Reach` and `Check` queries. An answer doesn't depend on the other queries in its launch."""

    def __init__(self, device: str = "cpu") -> None:
        self._device = wp.get_device(device)

    def reach(self, queries: Sequence[Reach]) -> list[Reached]:
        return answer_in_groups(queries, lambda query: query.scene.robot, self._reach)

    def check(self, queries: Sequence[Check]) -> list[np.ndarray]:
        return answer_in_groups(queries, lambda query: query.scene.robot, self._check)

    def _array(self, parts: Sequence[Any], dtype: Any) -> Any:
        """The parts end to end, on the device."""
        flat = np.concatenate(parts, axis=None, dtype=np.int32 if dtype is int else np.float32, casting="unsafe")
        shape = getattr(dtype, "_shape_", ())
        return wp.array(flat.reshape(-1, *shape), dtype=dtype, device=self._device, copy=self._device.is_cuda)

    def _fields(self, queries: Sequence[Any], **dtypes: Any) -> list[Any]:
        return [self._array([getattr(query, name) for query in queries], dtype) for name, dtype in dtypes.items()]

    def _world(self, queries: Sequence[Reach | Check]) -> World:
        scenes = [query.scene for query in queries]
        world = World()
        world.poses = self._array([pose_to_transform(np.concatenate([scene.poses for scene in scenes]))], wp.mat44)
        world.halves = self._array([scene.sizes / 2 for scene in scenes], float)
        world.first = self._array([_starts([len(scene.sizes) for scene in scenes])], int)
        world.table = self._array([[scene.table_height for scene in scenes]], float)
        world.acted = self._array([[query.slot for query in queries]], int)
        wall_poses, wall_halves = zip(*map(scene_walls, scenes), strict=True)
        first_wall = _starts([len(poses) for poses in wall_poses])
        world.first_wall = self._array([first_wall], int)
        if first_wall[-1]:
            world.wall_poses = self._array([pose_to_transform(np.concatenate(wall_poses))], wp.mat44)
            world.wall_halves = self._array(wall_halves, wp.vec3)
        return world

    def _reach(self, robot: Robot, queries: Sequence[Reach]) -> list[Reached]:
        candidate_counts, lengths = np.array([query.widths.shape for query in queries]).T
        first_candidates = _starts(candidate_counts)
        first_poses = _starts(candidate_counts * lengths)
        inputs = [
            *_on_device(robot, self._device.alias),
            self._world(queries),
            self._array([np.repeat(np.arange(len(queries)), candidate_counts)], int),
            self._array([_starts(np.repeat(lengths, candidate_counts))], int),
            *self._fields(queries, grips=wp.mat44, swivels=float, poses=wp.mat44, widths=float, touches=int),
        ]
        arm_out = self._array([np.zeros((first_poses[-1], MOST_JOINTS))], Joints)
        mask_out = self._array([np.zeros(first_candidates[-1])], int)
        wp.launch(_reach, dim=len(mask_out), inputs=inputs, outputs=[arm_out, mask_out], device=self._device)
        arms = np.split(arm_out.numpy()[:, : robot.joint_count].astype(float), first_poses[1:-1])
        masks = np.split(mask_out.numpy(), first_candidates[1:-1])
        return [
            Reached(arm.reshape(len(mask), -1, robot.joint_count), reachable=mask < TABLE, blockers=mask % TABLE)
            for arm, mask in zip(arms, masks, strict=True)
        ]

    def _check(self, robot: Robot, queries: Sequence[Check]) -> list[np.ndarray]:
        counts = [len(query.arms) for query in queries]
        inputs = [
            *_on_device(robot, self._device.alias),
            self._world(queries),
            self._array([np.repeat(np.arange(len(queries)), counts)], int),
            *self._fields(queries, grip=wp.mat44, widths=float, touches=int, margins=float),
            self._array([padded(query.arms) for query in queries], Joints),
        ]
        mask_out = self._array([np.zeros(sum(counts))], int)
        wp.launch(_check, dim=sum(counts), inputs=inputs, outputs=[mask_out], device=self._device)
        return np.split(mask_out.numpy().copy(), _starts(counts)[1:-1])
