"""Whether an episode's actions lead to its states, as exactly as the back end that made it allows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from toyblocks.config.backends import Backends
from toyblocks.sim.replay import replay
from toyblocks.vecgen.rollout import Rollout
from toyblocks.world.scene import Scene

#: By which MuJoCo may end a skill away from where MuJoCo Warp did. In 1,031 skills a block was 4.5 mm off at worst.
BLOCK_TOLERANCE = 0.01  # m
JOINT_TOLERANCE = 0.005  # rad
_BLOCK_FREEDOMS = 6


def _scene_at(rollout: Rollout, row: int) -> Scene:
    """As far as a row tells: the blocks' velocities are not stored."""
    if row == 0:
        return rollout.scene
    frames = rollout.frames
    scene = rollout.scene
    gripper = scene.robot.gripper
    opening = float(gripper.opening(frames.fingers[row]))
    next_opening = opening + float(frames.velocity[row, -1]) * scene.clock.timestep
    finger_speeds = (gripper.joints(next_opening) - gripper.joints(opening)) / scene.clock.timestep
    block_speeds = np.zeros(_BLOCK_FREEDOMS * len(scene.blocks))
    return replace(
        scene,
        poses=frames.block_poses[row],
        arm=frames.arm[row],
        fingers=frames.fingers[row],
        velocity=np.concatenate([frames.velocity[row, :-1], finger_speeds, block_speeds]),
        command=frames.action[row - 1],
        disturbances=tuple(replace(one, begin=one.begin - scene.clock.seconds(row)) for one in scene.disturbances),
    )


def skill_errors(rollout: Rollout) -> Iterator[tuple[float, float]]:
    """How far from the recording a block (m) and a joint (rad) end, when MuJoCo repeats each skill from its first row.

    Tries that failed are left out: a falling block lands differently on the least difference.
    """
    frames = rollout.frames
    first = 0
    for tried in rollout.attempts:
        end = min(first + tried.length, len(frames) - 1)
        if not tried.failed and end > first:
            trace = replay(_scene_at(rollout, first), frames.action[first:end])
            block_shifts = trace.block_poses[-1, :, :3] - frames.block_poses[end, :, :3]
            block_error = np.linalg.norm(block_shifts, axis=1).max()
            joint_error = np.abs(trace.arm[-1] - frames.arm[end]).max()
            yield block_error, joint_error
        first += tried.length


def replay_faults(rollout: Rollout, backends: Backends) -> Iterator[str]:
    """Stepping `action[t]` from the start scene must give row t + 1."""
    if not backends.replays_exactly:
        if not all(block < BLOCK_TOLERANCE and joint < JOINT_TOLERANCE for block, joint in skill_errors(rollout)):
            yield f"a skill's actions do not lead to its states in MuJoCo, even to {BLOCK_TOLERANCE * 1000:g} mm"
        return
    trace = replay(rollout.scene, rollout.frames.action, backends)
    for name in ("arm", "fingers", "block_poses"):
        replayed = getattr(trace, name)[:-1].astype(np.float32)
        recorded = getattr(rollout.frames, name)[1:]
        if not np.array_equal(replayed, recorded):
            yield "its actions do not lead to its states in this machine's simulator"
            return
