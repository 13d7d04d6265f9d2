"""From legs to actions, one for each tick of the scene's clock. An action is J joint targets, then an opening.

Each leg is a minimum-jerk displacement, and the motion is their sum, each begun before the last has ended.
So corners are rounded and the arm stops only to grip. What is left of a skill's last leg when the skill ends,
its tail, is added to the next skill in the same way.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from toyblocks.motion.bends import offsets
from toyblocks.motion.limits import tool_steps
from toyblocks.motion.queries import CARRIED, UNTOUCHED
from toyblocks.robots import Robot
from toyblocks.world.clock import Clock
from toyblocks.world.scene import Scene

# Shares of the data-sheet limits for one leg; two legs overlap, and together they must stay inside.
SPEED_SHARE = 0.55
ACCELERATION_SHARE = 0.38
TOOL_SHARE = 0.7  # legs that overlap mostly move the tool in different directions
GRIPPER_SHARE = 0.95  # fingers that lag behind their target are a little faster as they catch up
ONE_JAW_SHARE = 0.8  # a jaw that slides the block over to the other is held back by it, and has more to catch up
FASTEST_JOINT = 2.62  # rad/s that any joint's limit counts as at most: a DROID rig would clip faster commands

# Of a minimum-jerk move over unit distance in unit time.
PEAK_SPEED = 1.875
PEAK_ACCELERATION = 5.774

BEND_STEPS = 200  # in which a planned move is searched for its peaks
TOOL_STEPS = 12  # in which a leg is searched for the tool's top speed
SHORTEST_LEG = 0.7  # s
FULL_OVERLAP = 0.5  # of the shorter of two legs; more would let three run at once
EARLY_END = 0.04  # s by which a skill may end before the next can begin, so as to end on a tick
TRANSIT_BEGINS = 0.1  # of the way along a free move: between these two it is fast, and needs extra room
TRANSIT_ENDS = 0.9
GRIP_DELAY = 0.04  # s after the arm's target stops, before the pads touch or let go: the servos run late
GRIP_LEAD = 0.15  # s before the arm's target stops at which the fingers may begin to close
CLEARING = 0.018  # m of command wider than the block, by which a full-size gripper's pads are clear of it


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
    arrival: float = 0.0  # s from now at which the arm's target stops
    duration: float = 0.0  # s of the whole leg that it is finishing
    gripper_arrival: float = 0.0  # s from now at which the gripper's target stops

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
    """T actions up to rest. The skill ends after `length` of them. Times count from its beginning."""

    actions: np.ndarray  # (T, J + 1)
    legs: tuple[Leg, ...]
    leg_index: np.ndarray  # (T,)
    transit: np.ndarray  # (T,) booleans: in the open part of a free move
    fps: int
    arrival: float  # s at which the arm's target stops
    last_duration: float  # s of the last leg; 0 if that is a grip
    gripper_arrival: float  # s at which the gripper's target stops

    @property
    def length(self) -> int:
        """It ends when the next skill's first leg can begin, so the robot takes the same time at any rate."""
        handover = self.arrival - FULL_OVERLAP * self.last_duration
        return Clock(self.fps).frames_covering(handover - EARLY_END)

    @property
    def arms(self) -> np.ndarray:
        return self.actions[:, :-1]

    def momentum(self, after: int) -> Momentum:
        """What is left to do after that many actions."""
        rest = self.actions[-1]
        now = after / self.fps
        tail = self.actions[after:] - rest
        return Momentum(rest, tail, self.arrival - now, self.last_duration, self.gripper_arrival - now)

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
    """A change of the gripper's opening at a steady speed, placed in time."""

    begin: float  # s
    change: float  # m


@dataclass(frozen=True, eq=False)
class _Schedule:
    moves: list[_Move]
    ramps: list[_Ramp]
    leg_begins: list[float]  # s from which frames are labelled with each leg
    arrival: float  # s at which the arm has done
    last_duration: float  # s
    gripper_arrival: float  # s


def minimum_jerk(fraction: np.ndarray) -> np.ndarray:
    """The share of the way that is done after this `fraction` of the time."""
    fraction = fraction.clip(0, 1)
    return fraction**3 * (10 + fraction * (6 * fraction - 15))


def gripper_speed(robot: Robot) -> float:
    """The speed (m/s) at which the opening's target moves."""
    share = ONE_JAW_SHARE if robot.gripper.closes_off_centre else GRIPPER_SHARE
    return share * robot.gripper.speed


def joint_speeds(robot: Robot) -> np.ndarray:
    """(J,) the top speeds (rad/s) that motions are planned for."""
    return np.minimum(robot.arm.speed, FASTEST_JOINT)


def _bent_duration(robot: Robot, shift: np.ndarray, bends: np.ndarray) -> float:
    """The peaks of a planned move can be anywhere, so they are looked for."""
    progress = minimum_jerk(np.arange(BEND_STEPS + 1) / BEND_STEPS)
    arms = progress[:, None] * shift + offsets(bends, progress)
    speed = np.abs(np.diff(arms, axis=0)) * BEND_STEPS
    acceleration = np.abs(np.diff(arms, 2, axis=0)) * BEND_STEPS**2
    by_speed = (speed / joint_speeds(robot)).max() / SPEED_SHARE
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
    by_speed = (shift / joint_speeds(robot)).max() * PEAK_SPEED / SPEED_SHARE
    by_acceleration = np.sqrt((shift / robot.arm.acceleration).max() * PEAK_ACCELERATION / ACCELERATION_SHARE)
    return max(by_speed, by_acceleration)


def _shift_at(leg: Leg, start: np.ndarray, progress: np.ndarray) -> np.ndarray:
    """(T, J) how far the joints are from the `start` of a leg, at `progress` (T,) of the way."""
    straight = progress[:, None] * (leg.arms[-1] - start)
    if leg.bends is not None:
        return straight + offsets(leg.bends, progress)
    if leg.free:
        return straight
    middle, end = leg.arms
    return straight + (4 * progress * (1 - progress))[:, None] * (middle - (start + end) / 2)


def _tool_durations(robot: Robot, legs: Sequence[Leg], starts: Sequence[np.ndarray]) -> np.ndarray:
    """(L,) the least time (s) in which the tool may do each leg."""
    progress = minimum_jerk(np.arange(TOOL_STEPS + 1) / TOOL_STEPS)
    arms = [start + _shift_at(leg, start, progress) for leg, start in zip(legs, starts, strict=True)]
    distances, angles = tool_steps(robot.tool_transform(np.reshape(arms, (-1, len(progress), robot.joint_count))))
    step_seconds = np.maximum(distances / robot.arm.tool_speed, angles / robot.arm.tool_turn_speed)
    return step_seconds.max(axis=1) * TOOL_STEPS / TOOL_SHARE


def _move_durations(robot: Robot, start: np.ndarray, legs: Sequence[Leg]) -> list[float]:
    """The least time (s) of each leg that moves the arm."""
    moving = [leg for leg in legs if len(leg.arms)]
    starts = [start, *(leg.arms[-1] for leg in moving)][:-1]
    by_tool = _tool_durations(robot, moving, starts)
    return [
        max(_joint_duration(robot, leg, start), tool_seconds, leg.least_time)
        for leg, start, tool_seconds in zip(moving, starts, by_tool, strict=True)
    ]


def _squeeze(robot: Robot, edge: float) -> float:
    """By how much (m) the gripper is sent narrower than a block before it grips with all the force that it will."""
    return min(robot.gripper.force / robot.gripper.stiffness, edge)


def _grip_times(robot: Robot, opening: float, target: float, edge: float) -> tuple[float, float]:
    """How long (s) before the arm stops the fingers begin to move, and how long after that the arm may go on."""
    speed = gripper_speed(robot)
    to_edge = abs(opening - edge) / speed
    squeezing = _squeeze(robot, edge) / speed
    if target < opening:
        return min(to_edge, GRIP_LEAD) - GRIP_DELAY, to_edge + squeezing
    clearing = CLEARING * robot.workspace.scale / speed
    return max(to_edge - squeezing, 0) - GRIP_DELAY, to_edge + clearing


def _schedule(
    scene: Scene, edge: float, momentum: Momentum, legs: Sequence[Leg], pace: float, overlap: float
) -> _Schedule:
    robot = scene.robot
    durations = iter(_move_durations(robot, momentum.arm, legs))
    arm = momentum.arm
    opening = momentum.opening
    arrival = momentum.arrival
    last_duration = momentum.duration
    # The gripper always moves at nearly its top speed, so one ramp has to end before the next begins.
    gripper_free = momentum.gripper_arrival
    moves: list[_Move] = []
    ramps: list[_Ramp] = []
    leg_begins = []
    for leg in legs:
        ramp_seconds = abs(leg.width - opening) / gripper_speed(robot)
        if len(leg.arms):
            duration = max(next(durations) / pace, ramp_seconds if leg.free else 0)
            shared = FULL_OVERLAP * overlap * min(duration, last_duration) * leg.blend
            begin = max(arrival - shared, 0)
            moves.append(_Move(leg, arm, begin, duration))
            leg_begins.append(begin + shared / 2)
            arm = leg.arms[-1]
            last_duration = duration
        else:
            lead, duration = _grip_times(robot, opening, leg.width, edge)
            begin = max(arrival - lead, gripper_free)
            leg_begins.append(begin)
            last_duration = 0.0
        arrival = begin + duration
        if ramp_seconds:
            ramps.append(_Ramp(max(begin, gripper_free), leg.width - opening))
            gripper_free = ramps[-1].begin + ramp_seconds
            opening = leg.width
    return _Schedule(moves, ramps, leg_begins, arrival, last_duration, gripper_free)


def time_legs(
    scene: Scene, slot: int, momentum: Momentum, legs: Sequence[Leg], pace: float, overlap: float = 1.0
) -> Trajectory:
    """Sum the legs of a skill that acts on block `slot`. `pace` and `overlap` are shares, at most 1, of the fastest."""
    schedule = _schedule(scene, scene.sizes[slot], momentum, legs, pace, overlap)
    count = scene.clock.frames_covering(max(schedule.arrival, schedule.gripper_arrival))
    times = np.arange(1, count + 1) / scene.fps
    actions = np.tile(momentum.rest, (count, 1))
    actions[: len(momentum.tail)] += momentum.tail
    transit = np.zeros(count, dtype=bool)
    for move in schedule.moves:
        progress = minimum_jerk((times - move.begin) / move.duration)
        actions[:, :-1] += _shift_at(move.leg, move.start, progress)
        if move.leg.free:
            transit |= (progress > TRANSIT_BEGINS) & (progress < TRANSIT_ENDS)
    for ramp in schedule.ramps:
        progress = (times - ramp.begin) * gripper_speed(scene.robot) / abs(ramp.change)
        actions[:, -1] += ramp.change * progress.clip(0, 1)
    leg_index = np.searchsorted(schedule.leg_begins[1:], times)
    return Trajectory(
        actions,
        tuple(legs),
        leg_index,
        transit,
        scene.fps,
        schedule.arrival,
        schedule.last_duration,
        schedule.gripper_arrival,
    )
