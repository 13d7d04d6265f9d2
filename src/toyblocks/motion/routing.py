"""From a skill's legs to a trajectory that is checked all along, with detours where a free move needs one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from toyblocks.motion.bends import fit_bends
from toyblocks.motion.leaning import leant_to_reach
from toyblocks.motion.queries import UNTOUCHED, Asking, Check, Reach, Transit
from toyblocks.motion.timing import Leg, Momentum, Trajectory, time_legs
from toyblocks.world.scene import Scene

CHECK_RATE = 25  # collision checks in a second of motion, whatever the rate of the actions
TRANSIT_MARGIN = 0.006  # m of extra room in the fast part of a free move
PASSING_HEIGHT = 0.03  # m between a carried block and what a detour passes over
LOWEST_PASS = 0.09  # m above the table that a detour treats as taken: a tilted hand swings that low as it turns
NEAR = 0.02  # m within which a detour's corner is no different from where the move begins or ends
PLAIN_TRIES = 3  # detours straight over the top, each higher than the last
SIDESTEP = 0.025  # m of random sideways spread in a detour's corners, for each try past the plain ones
SHARP_OVERLAP = 0.3  # of the usual overlap of two legs

#: The overlap of legs in each try. Rounded corners are what comes too close in tight places, so every other detour
#: has sharper ones, and in some the arm stops at each corner.
OVERLAPS = (1, 1, SHARP_OVERLAP, 1, SHARP_OVERLAP, 0, SHARP_OVERLAP, 1, 0, 1, 0, 1, SHARP_OVERLAP, 0)


def collisions(
    scene: Scene, slot: int, trajectory: Trajectory, grip: np.ndarray, room: np.ndarray | float = 0.0
) -> Asking[np.ndarray]:
    """(T,) collision masks, with at least `room` (T,) m around the hand.

    Whatever the robot touches at the start doesn't count until it has got clear of it.
    """
    count = len(trajectory.actions)
    step = scene.fps / CHECK_RATE
    # Between two actions the servos' targets go in a straight line, under the labels of the later one.
    moments = (np.arange(1, np.ceil(count / step) + 1) * step - 1).clip(0, count - 1)
    frames = np.ceil(moments).astype(int)
    states = np.column_stack([trajectory.arms, trajectory.finger_widths(scene.sizes[slot])])
    states = states[frames] + (frames - moments)[:, None] * (states[frames - 1] - states[frames])
    touches = trajectory.per_frame("touch")[frames]
    margins = np.maximum(trajectory.transit * TRANSIT_MARGIN * scene.robot.workspace.scale, room)[frames]
    found = yield Check(scene, slot, states[:, :-1], states[:, -1], touches, margins, grip)
    touched_since_start = np.bitwise_and.accumulate(found)
    masks = np.zeros(count, dtype=found.dtype)
    np.bitwise_or.at(masks, frames, found & ~touched_since_start)
    return masks


def _detour(
    scene: Scene, slot: int, start: np.ndarray, leg: Leg, height: float, sidesteps: np.ndarray
) -> Asking[list[Leg]]:
    """The corners of a way over the top: one above each end of `leg`, moved by `sidesteps` (2, 2)."""
    workspace = scene.robot.workspace
    ends = scene.robot.tool_transform(np.stack([start, leg.arms[0]]))
    corners = ends.copy()
    corners[:, :2, 3] += sidesteps
    corners[:, 2, 3] = np.maximum(corners[:, 2, 3], height)
    radius = np.hypot(corners[:, 0, 3], corners[:, 1, 3])
    within_reach = radius.clip(workspace.inner_radius, workspace.reach_radius(height))
    corners[:, :2, 3] *= (within_reach / radius)[:, None]
    reached = yield Reach(
        scene,
        slot,
        poses=leant_to_reach(scene.robot, corners)[:, None],
        widths=np.zeros((2, 1)),
        touches=np.full((2, 1), UNTOUCHED),
        grips=np.stack([np.eye(4)] * 2),
        swivels=np.zeros(2),
    )
    is_apart = np.linalg.norm((corners - ends)[:, :3, 3], axis=1) > NEAR
    return [replace(leg, arms=arms) for arms in reached.arms[reached.reachable & is_apart]]


def _start_of(legs: Sequence[Leg], index: int, momentum: Momentum) -> np.ndarray:
    """The joint angles from which leg number `index` sets out."""
    return next((leg.arms[-1] for leg in reversed(legs[:index]) if len(leg.arms)), momentum.arm)


def _planned(
    scene: Scene, slot: int, momentum: Momentum, legs: Sequence[Leg], grip: np.ndarray, pace: float
) -> Asking[Trajectory | None]:
    """The trajectory with the free moves that a planner such as cuRobo offers, if it offers any and they are clear."""
    shaped = list(legs)
    for index, leg in enumerate(legs):
        if leg.free:
            path = yield Transit(scene, slot, _start_of(legs, index, momentum), leg.arms[0], leg.touch, grip)
            if path is not None:
                shaped[index] = replace(leg, bends=fit_bends(path))
    if all(leg.bends is None for leg in shaped):
        return None
    for overlap in (1.0, SHARP_OVERLAP):
        trajectory = time_legs(scene, slot, momentum, shaped, pace, overlap)
        masks = yield from collisions(scene, slot, trajectory, grip)
        if not masks.any():
            return trajectory
    return None


def _with_detours(legs: Sequence[Leg], detours: dict[int, list[Leg]]) -> tuple[list[Leg], np.ndarray]:
    """Each leg after its detour, and for each of those the index into `legs` that it stands for."""
    routed = []
    owners = []
    for index, leg in enumerate(legs):
        parts = [*detours.get(index, ()), leg]
        routed += parts
        owners += [index] * len(parts)
    return routed, np.array(owners)


def _nearest_free_legs(legs: Sequence[Leg], indices: np.ndarray) -> list[int]:
    """Only a free move can be bent, so a collision in any other leg is laid to the free move nearest to it."""
    free = np.flatnonzero([leg.free for leg in legs])
    if not len(free):
        return []
    nearest = np.abs(free[:, None] - indices).argmin(axis=0)
    return np.unique(free[nearest]).tolist()


def _detour_height(scene: Scene, slot: int, met: int, tried: int) -> float:
    """The tool's z for passing over the blocks in the mask `met`."""
    scale = scene.robot.workspace.scale
    is_met = (met >> np.arange(len(scene.sizes)) & 1).astype(bool)
    tops = scene.poses[:, 2] + scene.sizes / 2
    highest = tops.max(where=is_met, initial=scene.table_height + LOWEST_PASS * scale)
    return highest + scene.sizes[slot] + PASSING_HEIGHT * scale * (1 + tried % PLAIN_TRIES)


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
    met = 0  # the mask of all that any try has run into
    for tried, overlap in enumerate(OVERLAPS):
        routed, owners = _with_detours(legs, detours)
        trajectory = time_legs(scene, slot, momentum, routed, pace, overlap)
        masks = yield from collisions(scene, slot, trajectory, grip)
        if not masks.any():
            return trajectory
        met |= int(np.bitwise_or.reduce(masks))
        height = _detour_height(scene, slot, met, tried)
        spread = max(tried + 1 - PLAIN_TRIES, 0) * scene.robot.workspace.scale
        colliding = owners[trajectory.leg_index[masks != 0]]
        for index in _nearest_free_legs(legs, colliding):
            sidesteps = rng.normal(size=(2, 2)) * SIDESTEP * spread
            start = _start_of(legs, index, momentum)
            detours[index] = yield from _detour(scene, slot, start, legs[index], height, sidesteps)
    return None
