"""From legs to actions, one for each tick of the scene's clock. An action is J joint targets, then an opening.

Each leg is a minimum-jerk displacement, and the motion is their sum, each begun before the last has ended.
So corners are rounded and the arm stops only to grip. What is left of a skill's last leg when the skill ends,
its tail, is added to the next skill in the same way.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from toyblocks.motion.bends import offsets
from toyblocks.motion.queries import CARRIED, UNTOUCHED
from toyblocks.robots import Robot
from toyblocks.world.scene import Scene

# Shares of the data-sheet limits for one leg; two legs overlap, and together they must stay inside.
SPEED_SHARE = 0.55
ACCELERATION_SHARE = 0.38

# Of a minimum-jerk move over unit distance in unit time.
PEAK_SPEED = 1.875
PEAK_ACCELERATION = 5.774

BEND_STEPS = 200  # in which a planned move is searched for its peaks
SHORTEST_LEG = 0.7  # s
FULL_OVERLAP = 0.5  # of the shorter of two legs; more would let three run at once
TRANSIT_BEGINS = 0.1  # of the way along a free move: between these two it is fast, and needs extra room
TRANSIT_ENDS = 0.9
GRIPPER_SPEED = 0.18  # TRANSITION: use robot.gripper.speed
GRIP_DELAY = 0.04  # s after the arm's target stops, before the pads touch or let go: the servos run late
GRIP_LEAD = 0.15  # s before the arm's target stops at which the fingers may begin to close
SQUEEZE = 0.018  # m of command past the block's edge, by which the grip is firm, or the pads are clear


@dataclass(frozen=True, eq=False)
class Leg:
    """One phase of a skill. `arms` is (1, J) for a free move to there, (2, J) for a straight line through its
    middle to its end, and (0, J) for closing on or letting go of the block."""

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
    """The action (J + 1,) at which the robot will come to rest, and the offsets from it (T, J + 1) on the way."""

    rest: np.ndarray
    tail: np.ndarray = field(default_factory=lambda: np.zeros((0, 1)))  # one column broadcasts to any robot's

    @property
    def arm(self) -> np.ndarray:
        return self.rest[:-1]

    @property
    def opening(self) -> float:
        return self.rest[-1]

    def coast(self, pause: int) -> np.ndarray:
        """The actions that finish the motion and then stay for `pause` frames."""
        return self.rest + np.pad(self.tail, [(0, pause), (0, 0)])


@dataclass(frozen=True, eq=False)
class Trajectory:
    """T actions up to rest. The skill ends after `length` of them."""

    actions: np.ndarray  # (T, J + 1)
    legs: tuple[Leg, ...]
    leg_index: np.ndarray  # (T,)
    transit: np.ndarray  # (T,) booleans: in the open part of a free move
    length: int

    @property
    def arms(self) -> np.ndarray:
        return self.actions[:, :-1]

    def momentum(self, after: int) -> Momentum:
        """What is left to do after that many actions."""
        return Momentum(self.actions[-1], self.actions[after:] - self.actions[-1])

    def per_frame(self, name: str) -> np.ndarray:
        """(T,) a field of each frame's leg."""
        return np.array([getattr(leg, name) for leg in self.legs])[self.leg_index]

    def finger_widths(self, edge: float) -> np.ndarray:
        """(T,) the gripper's true opening, which a carried block with this `edge` keeps from following its target."""
        return np.maximum(self.actions[:, -1], edge * (self.per_frame("touch") == CARRIED))


@dataclass(frozen=True, eq=False)
class _Move:
    """A leg that moves the arm, placed in time."""

    leg: Leg
    start: np.ndarray  # (J,)
    begin: float  # s
    duration: float  # s


@dataclass(frozen=True)
class _Ramp:
    """A change of the gripper's opening at full speed, placed in time."""

    begin: float  # s
    change: float  # m


@dataclass(frozen=True, eq=False)
class _Schedule:
    moves: list[_Move]
    ramps: list[_Ramp]
    leg_begins: list[float]  # s from which frames are labelled with each leg
    handover: float  # s at which the next skill may begin
    end: float  # s at which all is at rest


def minimum_jerk(fraction: np.ndarray) -> np.ndarray:
    """The share of the way that is done after this `fraction` of the time."""
    fraction = fraction.clip(0, 1)
    return fraction**3 * (10 + fraction * (6 * fraction - 15))


def _bent_duration(robot: Robot, shift: np.ndarray, bends: np.ndarray) -> float:
    """The peaks of a planned move can be anywhere, so they are looked for."""
    progress = minimum_jerk(np.arange(BEND_STEPS + 1) / BEND_STEPS)
    arms = progress[:, None] * shift + offsets(bends, progress)
    speed = np.abs(np.diff(arms, axis=0)) * BEND_STEPS
    acceleration = np.abs(np.diff(arms, 2, axis=0)) * BEND_STEPS**2
    by_speed = (speed / robot.arm.speed).max() / SPEED_SHARE
    by_acceleration = np.sqrt((acceleration / robot.arm.acceleration).max() / ACCELERATION_SHARE)
    return max(by_speed, by_acceleration)


def _joint_duration(robot: Robot, leg: Leg, start: np.ndarray) -> float:
    """The least time (s) in which the joints can do a leg."""
    if leg.bends is not None:
        return _bent_duration(robot, leg.arms[0] - start, leg.bends)
    shift = np.abs(leg.arms[-1] - start)
    if not leg.free:
        # In joint space a straight line is a parabola, which is steepest at one of its ends.
        middle, end = leg.arms
        shift += np.abs(4 * middle - 2 * (start + end))
    by_speed = (shift / robot.arm.speed).max() * PEAK_SPEED / SPEED_SHARE
    by_acceleration = np.sqrt((shift / robot.arm.acceleration).max() * PEAK_ACCELERATION / ACCELERATION_SHARE)
    return max(by_speed, by_acceleration)


def _grip_times(speed: float, opening: float, target: float, edge: float, arrival: float) -> tuple[float, float]:
    """When the fingers begin to move, and when the arm may go on."""
    to_edge = abs(opening - edge) / speed
    squeezing = SQUEEZE / speed
    closing = target < opening
    lead = min(to_edge, GRIP_LEAD) if closing else max(to_edge - squeezing, 0)
    begin = arrival + GRIP_DELAY - lead
    return begin, begin + to_edge + squeezing


def _schedule(
    scene: Scene, edge: float, momentum: Momentum, legs: Sequence[Leg], pace: float, overlap: float
) -> _Schedule:
    grip_speed = scene.robot.gripper.speed
    arm = momentum.arm
    opening = momentum.opening
    arrival = scene.clock.seconds(len(momentum.tail) + 1) if len(momentum.tail) else 0.0
    last_duration = arrival / FULL_OVERLAP
    moves: list[_Move] = []
    ramps: list[_Ramp] = []
    leg_begins = []
    for leg in legs:
        if len(leg.arms):
            duration = max(_joint_duration(scene.robot, leg, arm), leg.least_time) / pace
            shared = FULL_OVERLAP * overlap * min(duration, last_duration) * leg.blend
            begin = max(arrival - shared, 0)
            moves.append(_Move(leg, arm, begin, duration))
            leg_begins.append(begin + shared / 2)
            arm = leg.arms[-1]
            arrival = begin + duration
            last_duration = duration
        else:
            begin, arrival = _grip_times(grip_speed, opening, leg.width, edge, arrival)
            leg_begins.append(begin)
            last_duration = 0.0
        if leg.width != opening:
            ramps.append(_Ramp(begin, leg.width - opening))
            opening = leg.width
    end = max([arrival, *(ramp.begin + abs(ramp.change) / grip_speed for ramp in ramps)])
    return _Schedule(moves, ramps, leg_begins, arrival - FULL_OVERLAP * last_duration, end)


def _off_line(leg: Leg, start: np.ndarray, progress: np.ndarray) -> np.ndarray | float:
    """(T, J) how far a leg is from the straight line in joint space, at `progress` (T,) of the way."""
    if leg.bends is not None:
        return offsets(leg.bends, progress)
    if leg.free:
        return 0.0
    middle, end = leg.arms
    return (4 * progress * (1 - progress))[:, None] * (middle - (start + end) / 2)


def time_legs(
    scene: Scene, slot: int, momentum: Momentum, legs: Sequence[Leg], pace: float, overlap: float = 1.0
) -> Trajectory:
    """Sum the legs of a skill that acts on block `slot`. `pace` and `overlap` are shares, at most 1, of the fastest."""
    schedule = _schedule(scene, scene.sizes[slot], momentum, legs, pace, overlap)
    times = np.arange(1, np.ceil(schedule.end * scene.fps) + 1) / scene.fps
    actions = np.tile(momentum.rest, (len(times), 1))
    actions[: len(momentum.tail)] += momentum.tail
    transit = np.zeros(len(times), dtype=bool)
    for move in schedule.moves:
        progress = minimum_jerk((times - move.begin) / move.duration)
        actions[:, :-1] += progress[:, None] * (move.leg.arms[-1] - move.start)
        actions[:, :-1] += _off_line(move.leg, move.start, progress)
        if move.leg.free:
            transit |= (progress > TRANSIT_BEGINS) & (progress < TRANSIT_ENDS)
    for ramp in schedule.ramps:
        progress = (times - ramp.begin) * scene.robot.gripper.speed / abs(ramp.change)
        actions[:, -1] += ramp.change * progress.clip(0, 1)
    leg_index = np.searchsorted(schedule.leg_begins[1:], times)
    return Trajectory(actions, tuple(legs), leg_index, transit, int(np.ceil(schedule.handover * scene.fps)))
