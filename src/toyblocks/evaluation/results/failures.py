"""Which states of a failed episode are worth a demonstration: after its first mistake, and where it ended."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from toyblocks.evaluation.hand import grip_point
from toyblocks.evaluation.results.attempts import MotionAnalysis, SkillTry
from toyblocks.evaluation.suites.cases import Case
from toyblocks.tasks.failures import FailedState
from toyblocks.vecgen.verify import at_rest
from toyblocks.world.facts import held_block, holds, on_table, stacking
from toyblocks.world.formulas import Formula
from toyblocks.world.scene import Scene

STRIDE_SECONDS = 0.2  # between the states looked at
ALIKE = 0.01  # m within which the blocks and the hand of two states are in the same places
JOINT_MARGIN = 0.01  # rad inside the limits
TIP_HEIGHT = 0.008  # m from the grip point to the table, under which the fingertips press into it


def _blocks_are_ready(scene: Scene) -> bool:
    """Whether every block stands still within reach, or is held."""
    is_held = np.arange(len(scene.blocks)) == held_block(scene)
    is_supported = on_table(scene) | stacking(scene).any(axis=1) | is_held
    radii = np.linalg.norm(scene.poses[:, :2] - scene.robot.arm.axis, axis=1)
    is_in_reach = radii < scene.robot.workspace.reach_radius(scene.table_height)
    return bool((is_supported & is_in_reach).all()) and at_rest(scene)


def _arm_is_free(scene: Scene) -> bool:
    arm = scene.robot.arm
    is_inside_limits = (scene.arm > arm.lower + JOINT_MARGIN) & (scene.arm < arm.upper - JOINT_MARGIN)
    return bool(is_inside_limits.all() and grip_point(scene)[2] > scene.table_height + TIP_HEIGHT)


def _can_start_from(scene: Scene, goal: Formula) -> bool:
    is_unfinished = held_block(scene) is not None or not holds(goal, scene)
    return is_unfinished and _blocks_are_ready(scene) and _arm_is_free(scene)


def _halted(scene: Scene) -> Scene:
    """With the arm at rest where it is, and a held block gripped firmly. Targets are float32, as actions are."""
    opening = 0.0 if held_block(scene) is not None else np.clip(scene.opening, 0, scene.robot.gripper.max_opening)
    command = np.append(scene.arm, opening).astype(np.float32).astype(float)
    return replace(scene, arm=command[:-1].copy(), velocity=None, command=command)


def _are_alike(first: Scene, second: Scene) -> bool:
    blocks_apart = np.abs(first.poses[:, :3] - second.poses[:, :3]).max()
    hands_apart = np.abs(grip_point(first) - grip_point(second)).max()
    return bool(max(blocks_apart, hands_apart) <= ALIKE)


def failed_states(case: Case, motion: MotionAnalysis, tries: Sequence[SkillTry], ticks: int) -> list[FailedState]:
    """At most two, in order. Where no demonstration can start from a state, the nearest that allows one is taken."""

    def first_usable(candidates: Iterable[int]) -> FailedState | None:
        for tick in candidates:
            scene = motion.scene(tick)
            if _can_start_from(scene, case.goal):
                return FailedState(f"{case.suite}_{case.index}_{tick + 1}", case.goal, _halted(scene))
        return None

    stride = case.scene.clock.frames(STRIDE_SECONDS)
    first_mistake = next((one.end for one in tries if not one.succeeded), ticks)
    after_mistake = first_usable(range(first_mistake, ticks, stride))
    at_end = first_usable(range(ticks - 1, -1, -stride))
    if after_mistake and at_end and _are_alike(after_mistake.scene, at_end.scene):
        return [at_end]
    return [state for state in (after_mistake, at_end) if state]
