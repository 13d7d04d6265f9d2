"""What a high-level policy's action text and points mean in a scene: steps that a skill can be asked to fit."""

from dataclasses import dataclass

import numpy as np

from toyblocks.evaluation.suites.cases import Case
from toyblocks.skills.actions import read_actions
from toyblocks.skills.base import Skill
from toyblocks.skills.grasps import opening_choices, skew
from toyblocks.world.facts import held_block, stacking
from toyblocks.world.formulas import facts_in
from toyblocks.world.scene import Scene
from toyblocks.world.steps import TABLE, Step

POINTED = 1.0  # edges by which the line of sight through a point may miss the centre that it means
ON_TOP = 0.35  # the same for a place on a block, where a miss means the table behind it
IN_LINE = 0.12  # m from a block within which another is put down parallel to it, as a push needs
PARTNERS = 3  # blocks nearest to the target, which are tried as a step's second block
LEAST_DESCENT = 1e-6  # of a line of sight: one that doesn't go down is taken to meet the table very far away


@dataclass(frozen=True, eq=False)
class PointedCommand:
    """A high-level policy's answer. Pixels are those of the case's `points_camera`."""

    action: str  # as `goal.action`
    position: np.ndarray | None  # (2,) the pixel of the block to act on
    target: np.ndarray | None  # (2,) that of where its centre should end up


@dataclass(frozen=True)
class Reading:
    """One thing that a command can mean."""

    step: Step
    spot: tuple[float, ...] = ()  # as `Choice.spot`


class LineOfSight:
    """From the points' camera through a pixel, in the base frame."""

    def __init__(self, case: Case, scene: Scene, pixel: np.ndarray) -> None:
        self._origin, self._direction = case.cameras[case.points_camera].ray(pixel, scene.arm)

    def distances(self, points: np.ndarray) -> np.ndarray:
        """(...) m by which it passes each of `points` (..., 3)."""
        return np.linalg.norm(np.cross(points - self._origin, self._direction), axis=-1)

    def at_height(self, height: float) -> np.ndarray:
        """(2,) where it comes down to that z."""
        length = (height - self._origin[2]) / min(self._direction[2], -LEAST_DESCENT)
        return (self._origin + length * self._direction)[:2]


def needs_pushing(case: Case) -> bool:
    """Whether the goal wants blocks to touch side by side."""
    return any(fact.predicate.sides for fact in facts_in(case.goal))


def _on_table(sight: LineOfSight, scene: Scene, slot: int) -> np.ndarray:
    """(2,) where the block would stand on the table, with its centre on the line of sight."""
    return sight.at_height(scene.table_height + scene.sizes[slot] / 2)


def _distances_on_table(scene: Scene, slot: int, spot: np.ndarray) -> np.ndarray:
    """(N,) about how far each block but `slot` is from a spot (2,) on the table. Higher ones count as further."""
    heights = scene.poses[:, 2] - scene.poses[:, 2].min()
    distances = np.linalg.norm(scene.poses[:, :2] - spot, axis=1) + heights
    distances[slot] = np.inf
    return distances


def _putting_down(skill: Skill, case: Case, scene: Scene, slot: int, target: LineOfSight) -> Reading:
    """On the block whose top the target points at, or else on the table."""
    centres_on_top = scene.poses[:, :3].copy()
    centres_on_top[:, 2] += (scene.sizes + scene.sizes[slot]) / 2
    is_taken = stacking(scene).any(axis=0) | (np.arange(len(scene.blocks)) == slot)
    misses = np.where(is_taken, np.inf, target.distances(centres_on_top) / scene.sizes)
    if misses.min() < ON_TOP:
        return Reading(Step(skill.name, (slot, int(misses.argmin()))))

    x, y = spot = _on_table(target, scene, slot)
    distances = _distances_on_table(scene, slot, spot)
    is_in_line = distances.min() < IN_LINE and needs_pushing(case)
    yaw = skew(scene, int(distances.argmin())) if is_in_line else 0.0
    openings, _ = opening_choices(scene.robot, scene.sizes[slot])
    return Reading(Step(skill.name, (slot,), TABLE), (float(x), float(y), yaw, float(openings.min())))


def _acted_slot(skill: Skill, command: PointedCommand, case: Case, scene: Scene) -> int | None:
    """The held block for a skill that starts with one; else the free block that is pointed at, with an empty hand."""
    held = held_block(scene)
    if skill.starts_holding:
        return held
    if held is not None or command.position is None:
        return None
    misses = LineOfSight(case, scene, command.position).distances(scene.poses[:, :3]) / scene.sizes
    slot = int(misses.argmin())
    is_covered = stacking(scene)[:, slot].any()
    return None if misses[slot] > POINTED or is_covered else slot


def _block_counts(skill: Skill) -> set[int]:
    """How many blocks its steps can name."""
    kinds = (list(schema.parameters.values())[: skill.step_parameters] for schema in read_actions(skill.actions))
    return {of_step.count("block") for of_step in kinds}


def readings(skill: Skill, command: PointedCommand, case: Case, scene: Scene) -> list[Reading]:
    """All that the command can mean. There is nothing if it points at no free block, or lacks a point that it needs."""
    slot = _acted_slot(skill, command, case, scene)
    if slot is None:
        return []
    target = None if command.target is None else LineOfSight(case, scene, command.target)
    if skill.starts_holding and TABLE in skill.options:
        return [_putting_down(skill, case, scene, slot, target)] if target else []

    block_counts = _block_counts(skill)
    block_lists: list[tuple[int, ...]] = [(slot,)] if 1 in block_counts else []
    if 2 in block_counts and target:
        distances = _distances_on_table(scene, slot, _on_table(target, scene, slot))
        block_lists += [(slot, other) for other in np.argsort(distances)[:PARTNERS].tolist() if other != slot]
    options = [option for option in skill.options or ("",) if skill.command(option) == command.action]
    return [Reading(Step(skill.name, blocks, option)) for blocks in block_lists for option in options]
