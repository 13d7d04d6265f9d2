"""From legs to actions at 25 Hz.

Each leg is a minimum-jerk displacement, and the motion is their sum, each begun before the last has ended.
So corners are rounded and the arm stops only to grip. What is left of a skill's last leg when the skill ends,
its tail, is added to the next skill in the same way.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from toyblocks.motion.bends import offsets
from toyblocks.motion.queries import CARRIED, UNTOUCHED
from toyblocks.robots.panda import FPS, JOINT_ACCELERATION, JOINT_SPEED

# Shares of the data-sheet limits for one leg; two legs overlap, and together they must stay inside.
SPEED_SHARE, ACCELERATION_SHARE = 0.55, 0.38
PEAK_SPEED, PEAK_ACCELERATION = 1.875, 5.774  # of a minimum-jerk move over unit distance in unit time
BEND_STEPS = 200  # in which a planned move is searched for its peaks
SHORTEST_LEG = 0.7  # s
FULL_OVERLAP = 0.5  # of the shorter of two legs; more would let three run at once
GRIPPER_SPEED = 0.18  # m/s of width
GRIP_DELAY = 0.04  # s after the arm's target stops, before the pads touch or let go: the servos run late
GRIP_LEAD = 0.15  # s before the arm's target stops at which the fingers may begin to close
SQUEEZE = 0.018  # m of command past the block's edge, by which the grip is firm, or the pads are clear


@dataclass(frozen=True, eq=False)
class Leg:
    """One phase of a skill. `arms` is (1, 7) for a free move to there, (2, 7) for a straight line through its
    middle to its end, and (0, 7) for closing on or letting go of the block."""

    phase: str
    arms: np.ndarray
    width: float  # m that the gripper is sent to, from the start of the leg
    touch: int = UNTOUCHED
    retract: bool = False
    blend: bool = True  # whether it may begin before the leg before it has ended
    least_time: float = SHORTEST_LEG  # s
    bends: np.ndarray | None = None  # of a free move that a planner has shaped; see bends.py

    @property
    def free(self) -> bool:
        return len(self.arms) == 1


@dataclass(frozen=True, eq=False)
class Momentum:
    """Where the robot's targets (8,) will come to rest, and their offsets from there (T, 8) on the way."""

    rest: np.ndarray
    tail: np.ndarray = field(default_factory=lambda: np.zeros((0, 8)))

    def coast(self, pause: int) -> np.ndarray:
        """The actions that finish the motion and then stay for `pause` frames."""
        return self.rest + np.vstack([self.tail, np.zeros((pause, 8))])


@dataclass(frozen=True, eq=False)
class Trajectory:
    """T actions up to rest. The skill ends after `length` of them."""

    actions: np.ndarray  # (T, 8)
    legs: tuple[Leg, ...]
    leg_index: np.ndarray  # (T,)
    transit: np.ndarray  # (T,) booleans: in the open part of a free move
    length: int

    def momentum(self, after: int) -> Momentum:
        """What is left to do after that many actions."""
        return Momentum(self.actions[-1], self.actions[after:] - self.actions[-1])

    def per_frame(self, name: str) -> np.ndarray:
        """(T,) a field of each frame's leg."""
        return np.array([getattr(leg, name) for leg in self.legs])[self.leg_index]

    def finger_widths(self, edge: float) -> np.ndarray:
        """(T,) the gripper's true width, which a carried block with this `edge` keeps from following its target."""
        return np.maximum(self.actions[:, 7], edge * (self.per_frame("touch") == CARRIED))


def minimum_jerk(fraction: np.ndarray) -> np.ndarray:
    fraction = fraction.clip(0, 1)
    return fraction**3 * (10 + fraction * (6 * fraction - 15))


def _bent_duration(leg: Leg, bends: np.ndarray, start: np.ndarray) -> float:
    """Its peaks can be anywhere, so they are looked for."""
    progress = minimum_jerk(np.arange(BEND_STEPS + 1) / BEND_STEPS)
    arms = progress[:, None] * (leg.arms[0] - start) + offsets(bends, progress)
    speed, acceleration = (np.abs(np.diff(arms, order, axis=0)) * BEND_STEPS**order for order in (1, 2))
    by_acceleration = np.sqrt((acceleration / JOINT_ACCELERATION).max() / ACCELERATION_SHARE)
    return max((speed / JOINT_SPEED).max() / SPEED_SHARE, by_acceleration, leg.least_time)


def _duration(leg: Leg, start: np.ndarray, pace: float) -> float:
    if leg.bends is not None:
        return _bent_duration(leg, leg.bends, start) / pace
    # A bent line is steepest at one of its ends.
    shift = np.abs(leg.arms[-1] - start) + (0 if leg.free else np.abs(4 * leg.arms[0] - 2 * (start + leg.arms[1])))
    by_speed = (shift / JOINT_SPEED).max() * PEAK_SPEED / SPEED_SHARE
    by_acceleration = np.sqrt((shift / JOINT_ACCELERATION).max() * PEAK_ACCELERATION / ACCELERATION_SHARE)
    return max(by_speed, by_acceleration, leg.least_time) / pace


def _grip_times(width: float, target: float, edge: float, arrival: float) -> tuple[float, float]:
    """When the fingers begin to move, and when the arm may go on."""
    to_edge = abs(width - edge) / GRIPPER_SPEED
    lead = min(to_edge, GRIP_LEAD) if target < width else max(to_edge - SQUEEZE / GRIPPER_SPEED, 0)
    begin = arrival + GRIP_DELAY - lead
    return begin, begin + to_edge + SQUEEZE / GRIPPER_SPEED


def time_legs(momentum: Momentum, legs: Sequence[Leg], edge: float, pace: float, overlap: float = 1.0) -> Trajectory:
    """Sum the legs, for a block with this `edge` (m). `pace` and `overlap` are shares, at most 1, of the fastest."""
    arm, width = momentum.rest[:7], momentum.rest[7]
    arrival = (len(momentum.tail) + 1) / FPS if len(momentum.tail) else 0.0
    last = arrival / FULL_OVERLAP
    moves, ramps, boundaries = [], [], []
    for index, leg in enumerate(legs):
        if len(leg.arms):
            duration = _duration(leg, arm, pace)
            shared = FULL_OVERLAP * overlap * min(duration, last) * leg.blend
            begin = max(arrival - shared, 0)
            moves.append((index, begin, duration, arm))
            boundaries.append(begin + shared / 2)
            arm, arrival, last = leg.arms[-1], begin + duration, duration
        else:
            begin, arrival = _grip_times(width, leg.width, edge, arrival)
            boundaries.append(begin)
            last = 0.0
        if leg.width != width:
            ramps.append((begin, leg.width - width))
            width = leg.width
    end = max([arrival] + [begin + abs(change) / GRIPPER_SPEED for begin, change in ramps])
    times = np.arange(1, np.ceil(end * FPS) + 1) / FPS
    actions, transit = np.tile(momentum.rest, (len(times), 1)), np.zeros(len(times), dtype=bool)
    actions[: len(momentum.tail)] += momentum.tail
    for index, begin, duration, start in moves:
        leg, progress = legs[index], minimum_jerk((times - begin) / duration)
        actions[:, :7] += progress[:, None] * (leg.arms[-1] - start)
        if leg.bends is not None:
            actions[:, :7] += offsets(leg.bends, progress)
        if leg.free:
            transit |= (progress > 0.1) & (progress < 0.9)
        else:
            actions[:, :7] += (4 * progress * (1 - progress))[:, None] * (leg.arms[0] - (start + leg.arms[1]) / 2)
    for begin, change in ramps:
        actions[:, 7] += change * ((times - begin) * GRIPPER_SPEED / abs(change)).clip(0, 1)
    leg_index = np.searchsorted(boundaries[1:], times)
    return Trajectory(actions, tuple(legs), leg_index, transit, int(np.ceil((arrival - FULL_OVERLAP * last) * FPS)))
