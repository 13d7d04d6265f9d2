"""From a skill's legs to a trajectory that is checked frame by frame, with detours where a free move needs one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from toyblocks.motion.bends import fit_bends
from toyblocks.motion.queries import Asking, Check, Reach, Transit
from toyblocks.motion.timing import Leg, Momentum, Trajectory, time_legs
from toyblocks.robots.panda import tool_transform
from toyblocks.robots.table import reach_radius
from toyblocks.world.scene import Scene

TRANSIT_MARGIN = 0.006  # m of extra room in the fast part of a free move
PASSING_HEIGHT = 0.03  # m between a carried block and what a detour passes over
LOWEST_PASS = 0.09  # m above the table that a detour treats as taken: a tilted hand swings that low as it turns
NEAR = 0.02  # m within which a detour's corner is no different from where the move begins or ends
TRIES = 14
SIDESTEP = 0.025  # m of random sideways spread in a detour's corners, for each try past the plain ones
PLAIN_TRIES = 3
SHARP_OVERLAP = 0.3  # of the usual overlap of two legs
INNER_RADIUS = 0.3  # m from the base's axis, inside which the hand comes too near the robot itself


def collisions(scene: Scene, slot: int, trajectory: Trajectory, grip: np.ndarray) -> Asking[np.ndarray]:
    """(T,) collision masks. Whatever the robot touches at the start doesn't count until it has got clear of it."""
    widths, touches = trajectory.finger_widths(scene.sizes[slot]), trajectory.per_frame("touch")
    masks = yield Check(
        scene, slot, trajectory.actions[:, :7], widths, touches, trajectory.transit * TRANSIT_MARGIN, grip
    )
    return masks & ~np.bitwise_and.accumulate(masks)


def _detour(
    scene: Scene, slot: int, start: np.ndarray, leg: Leg, height: float, offsets: np.ndarray
) -> Asking[list[Leg]]:
    """The corners of a way over the top: one above each end of `leg`, moved sideways by `offsets` (2, 2)."""
    ends = tool_transform(np.stack([start, leg.arms[0]]))
    corners = ends.copy()
    corners[:, :2, 3] += offsets
    corners[:, 2, 3] = np.maximum(corners[:, 2, 3], height)
    radius = np.hypot(corners[:, 0, 3], corners[:, 1, 3])
    corners[:, :2, 3] *= (radius.clip(INNER_RADIUS, reach_radius(height)) / radius)[:, None]
    zeros = np.zeros((2, 1))
    reached = yield Reach(scene, slot, corners[:, None], zeros, zeros, np.stack([np.eye(4)] * 2), zeros[:, 0])
    useful = reached.reachable & (np.linalg.norm((corners - ends)[:, :3, 3], axis=1) > NEAR)
    return [replace(leg, arms=arms) for arms in reached.arms[useful]]


def _start_of(legs: Sequence[Leg], index: int, momentum: Momentum) -> np.ndarray:
    return next((leg.arms[-1] for leg in reversed(legs[:index]) if len(leg.arms)), momentum.rest[:7])


def _planned(
    scene: Scene, slot: int, momentum: Momentum, legs: Sequence[Leg], grip: np.ndarray, pace: float
) -> Asking[Trajectory | None]:
    """The trajectory with the free moves that a planner such as cuRobo offers, if it offers any and they are clear."""
    shaped = list(legs)
    for index, leg in enumerate(legs):
        if leg.free:
            path = yield Transit(scene, slot, _start_of(legs, index, momentum), leg.arms[0], leg.touch, grip)
            shaped[index] = leg if path is None else replace(leg, bends=fit_bends(path))
    if any(leg.bends is not None for leg in shaped):
        for overlap in (1.0, SHARP_OVERLAP):
            trajectory = time_legs(momentum, shaped, scene.sizes[slot], pace, overlap)
            if not (yield from collisions(scene, slot, trajectory, grip)).any():
                return trajectory
    return None


def route(
    scene: Scene,
    slot: int,
    momentum: Momentum,
    legs: Sequence[Leg],
    grip: np.ndarray,
    pace: float,
    rng: np.random.Generator,
) -> Asking[Trajectory | None]:
    """A trajectory through the legs that touches nothing but block `slot`, or None if none is found."""
    if planned := (yield from _planned(scene, slot, momentum, legs, grip, pace)):
        return planned
    detours: dict[int, list[Leg]] = {}
    met = np.zeros(len(scene.sizes), dtype=bool)
    free = np.flatnonzero([leg.free for leg in legs])
    for tried in range(TRIES):
        owners = np.array([index for index in range(len(legs)) for _ in range(len(detours.get(index, ())) + 1)])
        routed = [part for index, leg in enumerate(legs) for part in (*detours.get(index, ()), leg)]
        # Rounded corners are what comes too close in tight places, so every other detour has sharper ones.
        overlap = SHARP_OVERLAP if tried and tried % 2 == 0 else 1.0
        trajectory = time_legs(momentum, routed, scene.sizes[slot], pace, overlap)
        masks = yield from collisions(scene, slot, trajectory, grip)
        if not masks.any():
            return trajectory
        met |= (np.bitwise_or.reduce(masks) >> np.arange(len(met)) & 1).astype(bool)
        top = (scene.poses[:, 2] + scene.sizes / 2).max(where=met, initial=scene.table_height + LOWEST_PASS)
        height = top + scene.sizes[slot] + PASSING_HEIGHT * (1 + tried % PLAIN_TRIES)
        faulty = np.unique(owners[trajectory.leg_index[masks != 0]])
        for index in np.unique(free[np.abs(free[:, None] - faulty).argmin(axis=0)]).tolist():
            start = _start_of(legs, index, momentum)
            offsets = rng.normal(size=(2, 2)) * SIDESTEP * max(tried + 1 - PLAIN_TRIES, 0)
            detours[index] = yield from _detour(scene, slot, start, legs[index], height, offsets)
    return None
