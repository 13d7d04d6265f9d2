"""The native motion back end: one Warp launch answers all queries of a kind."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from toyblocks.kernels import wp
from toyblocks.motion.collision import World, hits
from toyblocks.motion.kinematics import first_guess, solve_ik, to_frame, vec7
from toyblocks.motion.queries import ITSELF, RELEASED, TABLE, Check, Reach, Reached
from toyblocks.poses import pose_to_transform

# How far (rad) a posture may be from the first guess. A move to a swung elbow or a flipped wrist dips and swings wide.
NATURAL = wp.constant(vec7(0.85, 1.7, 0.75, 1.7, 1.7, 1.7, 1.7))
LARGEST_JUMP = wp.constant(0.6)  # rad between neighbouring poses of a chain; more means another IK branch
FINGER_STRIDE = wp.constant(0.03)  # m of width between checks: each finger moves by its own thickness
CHECKS_PER_STRETCH = wp.constant(3)  # poses are at most about 5 cm apart, and the smallest block is 2 cm


@wp.kernel
def _reach(
    world: World,
    scene_in: wp.array[int],
    first_in: wp.array[int],
    grip_in: wp.array[wp.mat44],
    swivel_in: wp.array[float],
    pose_in: wp.array[wp.mat44],
    width_in: wp.array[float],
    touch_in: wp.array[int],
    arm_out: wp.array[vec7],
    mask_out: wp.array[int],
) -> None:
    chain = wp.tid()
    first, scene, grip = first_in[chain], scene_in[chain], grip_in[chain]
    arm, mask = first_guess(to_frame(pose_in[first]), swivel_in[chain]), int(0)
    for index in range(first, first_in[chain + 1]):
        solution, solved = solve_ik(to_frame(pose_in[index]), arm)
        if not solved or wp.max(wp.abs(solution - arm) - wp.where(index == first, NATURAL, vec7(LARGEST_JUMP))) > 0.0:
            mask |= ITSELF
            break
        for back in range(wp.where(index == first, 1, CHECKS_PER_STRETCH)):
            between = solution + (arm - solution) * (float(back) / float(CHECKS_PER_STRETCH))
            mask |= hits(world, scene, between, width_in[index], touch_in[index], grip, 0.0)
        arm = solution
        arm_out[index] = solution
    # At the end the fingers close or open, sweeping the space between the block and where they stand.
    edge, width = 2.0 * world.halves[world.first[scene] + world.acted[scene]], width_in[first_in[chain + 1] - 1]
    while mask < TABLE and edge < width:
        mask |= hits(world, scene, arm, edge, RELEASED, grip, 0.0)
        edge += FINGER_STRIDE
    mask_out[chain] = mask


@wp.kernel
def _check(
    world: World,
    scene_in: wp.array[int],
    grip_in: wp.array[wp.mat44],
    arm_in: wp.array[vec7],
    width_in: wp.array[float],
    touch_in: wp.array[int],
    margin_in: wp.array[float],
    mask_out: wp.array[int],
) -> None:
    row = wp.tid()
    scene = scene_in[row]
    mask_out[row] = hits(world, scene, arm_in[row], width_in[row], touch_in[row], grip_in[scene], margin_in[row])


def _starts(counts: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(counts)]).astype(int)


class NativeMotion:
    """Answers `Reach` and `Check` queries. An answer doesn't depend on the other queries in its launch."""

    def __init__(self, device: str = "cpu") -> None:
        self._device = wp.get_device(device)

    def _array(self, parts: Sequence[Any], dtype: Any) -> Any:
        flat = np.concatenate(parts, axis=None, dtype=np.int32 if dtype is int else np.float32, casting="unsafe")
        shape = getattr(dtype, "_shape_", ())
        return wp.array(flat.reshape(-1, *shape), dtype=dtype, device=self._device, copy=self._device.is_cuda)

    def _world(self, queries: Sequence[Reach | Check]) -> World:
        scenes, world = [query.scene for query in queries], World()
        world.poses = self._array([pose_to_transform(scene.poses) for scene in scenes], wp.mat44)
        world.halves = self._array([scene.sizes / 2 for scene in scenes], float)
        world.first = self._array([_starts([len(scene.sizes) for scene in scenes])], int)
        world.table = self._array([[scene.table_height for scene in scenes]], float)
        world.acted = self._array([[query.slot for query in queries]], int)
        return world

    def _columns(self, queries: Sequence[Any], **dtypes: Any) -> list[Any]:
        return [self._array([getattr(query, name) for query in queries], dtype) for name, dtype in dtypes.items()]

    def reach(self, queries: Sequence[Reach]) -> list[Reached]:
        counts, lengths = np.array([query.widths.shape for query in queries]).T
        chains, points = _starts(counts), _starts(counts * lengths)
        inputs = [
            self._world(queries),
            self._array([np.repeat(np.arange(len(queries)), counts)], int),
            self._array([_starts(np.repeat(lengths, counts))], int),
            *self._columns(queries, grips=wp.mat44, swivels=float, poses=wp.mat44, widths=float, touches=int),
        ]
        outputs = [self._array([np.zeros((points[-1], 7))], vec7), self._array([np.zeros(chains[-1])], int)]
        wp.launch(_reach, dim=int(chains[-1]), inputs=inputs, outputs=outputs, device=self._device)
        arms, masks = (
            np.split(outputs[0].numpy().astype(float), points[1:-1]),
            np.split(outputs[1].numpy(), chains[1:-1]),
        )
        return [
            Reached(arm.reshape(len(mask), -1, 7), mask < TABLE, mask % TABLE)
            for arm, mask in zip(arms, masks, strict=True)
        ]

    def check(self, queries: Sequence[Check]) -> list[np.ndarray]:
        counts = [len(query.arms) for query in queries]
        inputs = [
            self._world(queries),
            self._array([np.repeat(np.arange(len(queries)), counts)], int),
            *self._columns(queries, grip=wp.mat44, arms=vec7, widths=float, touches=int, margins=float),
        ]
        masks = self._array([np.zeros(sum(counts))], int)
        wp.launch(_check, dim=sum(counts), inputs=inputs, outputs=[masks], device=self._device)
        return np.split(masks.numpy().copy(), _starts(counts)[1:-1])
