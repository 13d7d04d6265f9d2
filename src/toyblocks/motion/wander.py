"""Leading the arm off its path, so that the data shows how to correct an error.

The actions stay on the path. Only the simulator's servos get an offset, so wherever the arm has been led, the action of
that frame and of every later one is the way back.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from toyblocks.motion.following import follow
from toyblocks.motion.limits import tool_steps
from toyblocks.motion.queries import Asking
from toyblocks.motion.routing import collisions
from toyblocks.motion.timing import PEAK_ACCELERATION, Trajectory, joint_speeds, minimum_jerk
from toyblocks.poses import rotation_matrix
from toyblocks.robots.arm import SERVO_LAG
from toyblocks.world.disturbance import Disturbance
from toyblocks.world.scene import Scene

# How far the tool is led. Lengths are those of a full-size arm.
DISTANCE = (0.01, 0.035)  # m: from what just spoils a tower to what misses a block
CLIMB = (-0.4, 0.7)  # of the sideways shift: mostly up, where there is room
TURN = (0.03, 0.03, 0.09)  # rad at most about x, y and z: the hand's yaw is what policies get wrong

FADED = 1e-6  # of an offset: what rounding leaves of it
MOMENT = 0.01  # s over which the tool's speed is taken

# When it is led off.
EARLIEST = 0.12  # s into a skill, by when the hand has left what it last touched
LANDED = 0.002  # m from the end of a descent, by where the arm is back on its path
LATE_SHARE = 0.7  # of disturbances last until then: an error matters most just before a grasp or a release
LATE_SPAN = 0.5  # s by which the others may end earlier
RISE_SHARE = (0.5, 1.0)  # of the time there is before the fall: errors creep in
TYPICAL_FALL = 0.3  # s
SHORTEST_RAMP = 0.2  # s

# The limits that it keeps.
ACCELERATION_SHARE = 0.5  # of the joints' limits, for the offset alone
SPEED_SHARE = 0.8  # of the top speeds, for an arm that is let go at any moment and springs back to its action
ROOM = 0.004  # m of extra room around the hand at the largest offset
DRAWS = 16  # for each descent; the first that is safe is taken
SHRINKING = 0.9  # of each draw's size to that of the one before, so that tight places get small ones


def _strength(disturbance: Disturbance, times: np.ndarray) -> np.ndarray:
    """(T,) the share of the offset that acts at `times` (T,)."""
    since = times - disturbance.begin
    return minimum_jerk(since / disturbance.rise) - minimum_jerk((since - disturbance.rise) / disturbance.fall)


def _tick_ends(count: int, fps: int, first: int = 0) -> np.ndarray:
    """(count,) s at which actions, from number `first` on, have been reached by the servos' targets."""
    return np.arange(first + 1, first + count + 1) / fps


def disturbed(actions: np.ndarray, disturbances: Iterable[Disturbance], fps: int, first: int = 0) -> np.ndarray:
    """What the servos get for `actions` (T, J + 1), which begin that many ticks after the scene's start."""
    targets = actions.astype(np.float32)
    times = _tick_ends(len(actions), fps, first)
    for disturbance in disturbances:
        targets[:, :-1] += np.outer(_strength(disturbance, times), disturbance.offset)
    return targets


def off_path(scene: Scene, count: int) -> np.ndarray:
    """(count,) booleans: in which frames of an episode from `scene` a disturbance acts."""
    times = np.arange(count) / scene.fps
    acts = np.zeros(count, dtype=bool)
    for disturbance in scene.disturbances:
        acts |= _strength(disturbance, times) > FADED
    return acts


def _stretches(scene: Scene, path: Trajectory) -> Iterator[tuple[float, float]]:
    """From when to when (s) the hand moves freely and then comes down, for each time that it does."""
    first_free = 0
    for index, (before, leg) in enumerate(pairwise(path.legs), start=1):
        if leg.free and not before.free:
            first_free = index
        if not before.free or leg.free or not len(leg.arms):
            continue
        frames = np.flatnonzero((path.leg_index >= first_free) & (path.leg_index <= index))
        frames = frames[frames < path.length]
        points = scene.robot.tool_transform(np.vstack([path.arms[frames], leg.arms[-1]]))[:, :3, 3]
        on_the_way = frames[np.linalg.norm(points[:-1] - points[-1], axis=1) > LANDED]
        if len(on_the_way):
            yield scene.clock.seconds(int(frames[0])) + EARLIEST, scene.clock.seconds(int(on_the_way[-1]) + 1)


def _offsets(scene: Scene, arms: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(DRAWS, J) rad that shift and turn the tool at random from where `arms` (DRAWS, J) have it, ever less."""
    robot = scene.robot
    sizes = SHRINKING ** np.arange(DRAWS)
    bearings = rng.uniform(0, 2 * np.pi, DRAWS)
    directions = np.column_stack([np.cos(bearings), np.sin(bearings), rng.uniform(*CLIMB, DRAWS)])
    distances = rng.uniform(*DISTANCE, DRAWS) * sizes * robot.workspace.scale
    turns = rng.uniform(-1, 1, (DRAWS, 3)) * TURN * sizes[:, None]
    tools = robot.tool_transform(arms)
    tools[:, :3, 3] += directions * distances[:, None]
    tools[:, :3, :3] = rotation_matrix(turns) @ tools[:, :3, :3]
    return follow(tools, arms, robot) - arms


def _draws(
    scene: Scene, path: Trajectory, earliest: float, latest: float, rng: np.random.Generator
) -> Iterator[Disturbance]:
    """Disturbances that fit between these times (s) of `path`."""
    is_late = rng.random() < LATE_SHARE
    ends = latest - (not is_late) * rng.uniform(0, LATE_SPAN, DRAWS)
    peaks = ((ends - TYPICAL_FALL) * scene.fps).astype(int).clip(min=0)
    offsets = _offsets(scene, path.arms[peaks], rng)
    accelerations = ACCELERATION_SHARE * scene.robot.arm.acceleration
    ramps = np.sqrt(PEAK_ACCELERATION * np.abs(offsets / accelerations).max(axis=1)).clip(min=SHORTEST_RAMP)
    rise_shares = rng.uniform(*RISE_SHARE, DRAWS)
    for end, offset, fall, rise_share in zip(ends.tolist(), offsets, ramps.tolist(), rise_shares.tolist(), strict=True):
        time_to_rise = end - fall - earliest
        if time_to_rise >= fall:
            rise = max(rise_share * time_to_rise, fall)
            yield Disturbance(end - fall - rise, rise, fall, tuple(offset.tolist()))


def _speed_shares(scene: Scene, arms: np.ndarray, velocities: np.ndarray) -> np.ndarray:
    """(T,) how much of its top speed the busiest joint, or the tool, has at `arms` (T, J) with `velocities` (T, J)."""
    robot = scene.robot
    distances, angles = tool_steps(robot.tool_transform(np.stack([arms, arms + MOMENT * velocities], axis=1)))
    tool = np.maximum(distances / robot.arm.tool_speed, angles / robot.arm.tool_turn_speed) / MOMENT
    return np.column_stack([np.abs(velocities) / joint_speeds(robot), tool]).max(axis=1)


def _is_within_limits(scene: Scene, on_path: np.ndarray, offsets: np.ndarray) -> bool:
    """Whether hardware could be led along `on_path + offsets` (T, J), and could obey the actions at any point."""
    arm = scene.robot.arm
    acts = offsets.any(axis=1)
    led = on_path + offsets
    accelerations = np.diff(led, 2, axis=0)[acts[:-2] | acts[2:] | acts[1:-1]] * scene.fps**2
    if (np.abs(accelerations) >= arm.acceleration).any():
        return False
    if (led[acts] < arm.plan_lower).any() or (led[acts] > arm.plan_upper).any():
        return False
    path_velocities = np.gradient(on_path, scene.clock.tick, axis=0)[acts]
    led_velocities = np.gradient(led, scene.clock.tick, axis=0)[acts]
    springing_back = path_velocities - offsets[acts] / SERVO_LAG
    shares = _speed_shares(scene, np.tile(led[acts], (2, 1)), np.vstack([led_velocities, springing_back]))
    return bool(shares.max() < SPEED_SHARE)


def _is_safe(scene: Scene, slot: int, path: Trajectory, grip: np.ndarray, disturbance: Disturbance) -> Asking[bool]:
    strength = _strength(disturbance, _tick_ends(len(path.actions), scene.fps))
    offsets = np.outer(strength, disturbance.offset)
    if not strength.any() or not _is_within_limits(scene, path.arms, offsets):
        return False
    led = replace(path, actions=path.actions + np.pad(offsets, [(0, 0), (0, 1)]))
    masks = yield from collisions(scene, slot, led, grip, room=strength * ROOM * scene.robot.workspace.scale)
    return not masks.any()


def wander(
    scene: Scene, slot: int, path: Trajectory, grip: np.ndarray, rng: np.random.Generator
) -> Asking[list[Disturbance]]:
    """A disturbance for each time that `path` comes down on something, if there is room. Times count from its start."""
    found = []
    for earliest, latest in _stretches(scene, path):
        for disturbance in _draws(scene, path, earliest, latest, rng):
            if (yield from _is_safe(scene, slot, path, grip, disturbance)):
                found.append(disturbance)
                break
    return found
