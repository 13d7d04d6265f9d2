"""What must be true of the simulator's state after every skill, and at the end of an episode."""

import numpy as np

from toyblocks.motion.limits import ROUNDING, speed_fault
from toyblocks.sim.simulator import Trace
from toyblocks.vecgen.rollout import Frames
from toyblocks.world.clock import Clock
from toyblocks.world.facts import held_block, holds
from toyblocks.world.formulas import Formula
from toyblocks.world.scene import Scene

HOLD_SECONDS = 0.4  # of the `done` segment
NUDGE = 0.003  # m by which a skill may move a block that it doesn't act on
REST_DRIFT = 0.0005  # m that a block may move during the final hold
REST_SPEED = 0.02  # m/s under which a block is no longer falling
REST_SPIN = 0.5  # rad/s under which it is no longer rocking
OPEN_GAP = 0.004  # m by which an open gripper is wider than the largest block


def hold_frames(clock: Clock) -> int:
    """The length of the `done` segment."""
    return clock.frames(HOLD_SECONDS)


def at_rest(scene: Scene) -> bool:
    """Whether every block that the robot doesn't hold is still."""
    if scene.velocity is None:
        return True
    robot_joints = len(scene.arm) + len(scene.fingers)
    speeds, spins = np.linalg.norm(scene.velocity[robot_joints:].reshape(-1, 2, 3), axis=2).T
    is_still = (speeds < REST_SPEED) & (spins < REST_SPIN)
    is_held = np.arange(len(speeds)) == held_block(scene)
    return bool((is_still | is_held).all())


def displaced(before: Scene, after: Scene, *slots: int) -> tuple[int, ...]:
    """The blocks other than `slots` that have moved."""
    moved = np.linalg.norm(after.poses[:, :3] - before.poses[:, :3], axis=1)
    return tuple(slot for slot in np.flatnonzero(moved > NUDGE).tolist() if slot not in slots)


def side_effect(before: Scene, after: Scene, *slots: int) -> str:
    """What else went wrong in a skill that was to move the blocks `slots`, or ''."""
    if displaced(before, after, *slots):
        return "another block was disturbed"
    return "" if at_rest(after) else "a block did not come to rest"


def ruined(before: Scene, trace: Trace) -> str:
    """Why these frames can't be part of a demonstration, even as a labelled mistake, or ''."""
    if trace.block_poses[..., 2].min() < before.table_height:
        return "a block fell off the table"
    robot = before.robot
    joint_speeds = np.abs(np.diff(trace.arm, axis=0, prepend=before.arm[None])) * before.fps
    if (joint_speeds > robot.arm.speed).any():
        return "a joint passed its speed limit"
    # The fingers snap shut when a block slips or twists between them.
    gripper_speeds = np.abs(np.diff(robot.gripper.opening(trace.fingers), prepend=before.opening)) * before.fps
    return "the gripper passed its speed limit" if gripper_speeds.max() > robot.gripper.speed * ROUNDING else ""


def too_fast(start: Scene, frames: Frames) -> str:
    """Where an episode's states or actions are faster than the real robot could be, or ''."""
    in_states = speed_fault(start, frames.arm, frames.opening(start.robot))
    return in_states or speed_fault(start, frames.action[:, :-1], frames.action[:, -1])


def unfinished(goal: Formula, start: Scene, hold: Trace) -> str:
    """Why the states of `hold` don't show the goal reached, with the blocks released and at rest, or ''."""
    first = hold.scene(start, 0)
    last = hold.scene(start)
    if start.robot.gripper.opening(hold.fingers).min() < start.sizes.max() + OPEN_GAP:
        return "the gripper is not open at the end"
    drift = np.ptp(hold.block_poses[..., :3], axis=0).max()
    if drift > REST_DRIFT or not at_rest(last):
        return "blocks still move at the end"
    return "" if holds(goal, first) and holds(goal, last) else "the goal does not hold at the end"
