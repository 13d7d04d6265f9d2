"""Which states of a failed episode are worth a demonstration: after its first mistake, and where it ended."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from toyblocks.evaluation.results.attempts import Motion, Tried
from toyblocks.evaluation.suites.cases import Case
from toyblocks.robots.panda import GRIPPER_OPEN, JOINT_LOWER, JOINT_UPPER, tool_transform
from toyblocks.robots.table import reach_radius
from toyblocks.tasks.failures import FailedState
from toyblocks.vecgen.verify import at_rest
from toyblocks.world.facts import held_block, holds, on_table, stacking
from toyblocks.world.scene import Scene

STRIDE = 5  # ticks between the states looked at
ALIKE = 0.01  # m within which the blocks and the tool of two states are in the same places
JOINT_MARGIN = 0.01  # rad inside the limits
TIP_HEIGHT = 0.008  # m from the tool to the table, under which the fingertips press into it


def _usable(case: Case, scene: Scene) -> bool:
    """Whether a demonstration can start here: something is left to do, and every block stands still within reach."""
    carried = on_table(scene) | stacking(scene).any(axis=1) | (np.arange(len(scene.sizes)) == held_block(scene))
    reached = np.hypot(*scene.poses[:, :2].T) < reach_radius(scene.table_height)
    inside = (scene.arm > JOINT_LOWER + JOINT_MARGIN) & (scene.arm < JOINT_UPPER - JOINT_MARGIN)
    above = tool_transform(scene.arm)[2, 3] > scene.table_height + TIP_HEIGHT
    left = held_block(scene) is not None or not holds(case.goal, scene)
    return bool((carried & reached).all() and inside.all() and above and at_rest(scene) and left)


def _halted(scene: Scene) -> Scene:
    """With the arm at rest where it is, and a held block gripped firmly."""
    width = 0.0 if held_block(scene) is not None else np.clip(scene.fingers.sum(), 0, GRIPPER_OPEN)
    arm = scene.arm.astype(np.float32).astype(float)
    return replace(scene, arm=arm, velocity=None, command=np.append(arm, np.float32(width)))


def _places(scene: Scene) -> np.ndarray:
    return np.vstack([scene.poses[:, :3], tool_transform(scene.arm)[:3, 3]])


def failed_states(case: Case, motion: Motion, attempts: Sequence[Tried], ticks: int) -> list[FailedState]:
    """At most two. Where a state is not usable, the nearest that is takes its place."""

    def first_usable(among: Iterable[int]) -> int | None:
        return next((tick for tick in among if _usable(case, motion.scene(tick))), None)

    mistake = next((tried.end for tried in attempts if not tried.succeeded), ticks)
    found = (first_usable(range(ticks - 1, -1, -STRIDE)), first_usable(range(mistake, ticks, STRIDE)))
    states: list[FailedState] = []
    for tick in (tick for tick in found if tick is not None):
        scene = _halted(motion.scene(tick))
        if all(np.abs(_places(scene) - _places(other.scene)).max() > ALIKE for other in states):
            states.insert(0, FailedState(f"{case.suite}_{case.index}_{tick + 1}", case.goal, scene))
    return states
