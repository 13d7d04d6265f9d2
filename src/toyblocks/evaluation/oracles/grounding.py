"""What a high-level policy's action text and points mean in a scene: requests that a skill can be asked to fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from toyblocks.evaluation.oracles.oracle_high import OracleHigh
from toyblocks.evaluation.suites.cases import Case
from toyblocks.skills.actions import read_actions
from toyblocks.skills.base import Choice, Home, Request, Skill
from toyblocks.skills.common.grasps import skew
from toyblocks.skills.common.landing import YAW_LIMIT
from toyblocks.skills.place import Place
from toyblocks.world.facts import held_block, stacking
from toyblocks.world.formulas import facts_in
from toyblocks.world.scene import Scene
from toyblocks.world.steps import TABLE, Step

POINTED = 1.0  # edges by which the line of sight through a point may miss the centre that it means
ON_TOP = 0.35  # the same for a place on a block, where a miss means the table behind it
IN_LINE = 0.12  # m from a block within which another is put down parallel to it, as a push needs
SHIFTS = (0.1, 0.25, 0.5)  # edges by which a block is put down beside its target, where it doesn't fit there
SHIFT_WAYS = np.exp(2j * np.pi * np.arange(8) / 8)  # x + iy
PARTNERS = 3  # blocks nearest to the target, which are tried as a step's second block
LEAST_DESCENT = 1e-6  # of a line of sight: one that doesn't go down is taken to meet the table very far away


@dataclass(frozen=True, eq=False)
class PointedCommand:
    """A high-level policy's answer. Pixels are those of the case's `points_camera`."""

    action: str  # as `goal.action`
    position: np.ndarray | None  # (2,) the pixel of the block to act on
    target: np.ndarray | None  # (2,) that of where its centre should end up
    ends_current: bool | None = None  # whether it takes the command under way to be over; None if it doesn't say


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


def _on_table(sight: LineOfSight, scene: Scene, slot: int) -> np.ndarray:
    """(2,) where the block would stand on the table, with its centre on the line of sight."""
    return sight.at_height(scene.table_height + scene.sizes[slot] / 2)


def _distances_on_table(scene: Scene, slot: int, spot: np.ndarray) -> np.ndarray:
    """(N,) about how far each block but `slot` is from a spot (2,) on the table. Higher ones count as further."""
    heights = scene.poses[:, 2] - scene.poses[:, 2].min()
    distances = np.linalg.norm(scene.poses[:, :2] - spot, axis=1) + heights
    distances[slot] = np.inf
    return distances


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


def _support(scene: Scene, slot: int, target: LineOfSight) -> int | None:
    """The free block on whose top the target puts the block in `slot`, if there is one."""
    centres_on_top = scene.poses[:, :3].copy()
    centres_on_top[:, 2] += (scene.sizes + scene.sizes[slot]) / 2
    is_taken = stacking(scene).any(axis=0) | (np.arange(len(scene.blocks)) == slot)
    misses = np.where(is_taken, np.inf, target.distances(centres_on_top) / scene.sizes)
    return int(misses.argmin()) if misses.min() < ON_TOP else None


class Grounding:
    """What commands mean in one scene of a case.

    A command says what to do and where, but not how the block should be gripped or turned so that the goal can be
    reached. That is taken from the `planner`, which follows the episode.
    """

    def __init__(self, case: Case, scene: Scene, planner: OracleHigh, rng: np.random.Generator) -> None:
        self._case = case
        self._scene = scene
        self._planner = planner
        self._plan = planner.plan
        self._rng = rng
        self._facts = list(facts_in(case.goal))

    @property
    def _square(self) -> frozenset[int]:
        """The blocks that are to end square. That is never wrong, unless one has to lie parallel to a neighbour."""
        has_neighbours = any(fact.predicate.sides for fact in self._facts)
        return self._plan.square if has_neighbours else frozenset(range(len(self._scene.blocks)))

    def _request(self, step: Step) -> Request:
        choice = Choice(int(self._rng.integers(2**31)))
        plan = self._plan
        return Request(self._scene, step, choice, square=self._square, homes=plan.homes, unhidden=plan.unhidden)

    def _yaws_at(self, slot: int, spot: np.ndarray) -> list[float]:
        """Square, or parallel to a block nearby that the goal wants it next to on whichever side.

        A block that the plan would put down askew, for the skill that takes it next, is first tried that way.
        """
        scene = self._scene
        pairs = [fact.blocks for fact in self._facts if len(fact.predicate.sides) > 1]
        partners = [scene.slot(name) for pair in pairs if scene.names[slot] in pair for name in pair]
        distances = _distances_on_table(scene, slot, spot)
        nearest = min(partners, key=distances.__getitem__, default=slot)
        is_parallel = distances[nearest] < IN_LINE and slot not in self._square
        yaws = [skew(scene, nearest) if is_parallel else 0.0]
        planned = self._planner.request
        if planned and planned.slot == slot and planned.choice.spot:
            _, _, planned_yaw, _ = planned.choice.spot
            if abs(planned_yaw) > YAW_LIMIT and not is_parallel:
                yaws.insert(0, planned_yaw)
        return yaws

    def _puttings_down(self, skill: Skill, slot: int, target: LineOfSight) -> Iterator[Request]:
        """On the block whose top the target points at; or else on the table, there or as near as it fits."""
        scene = self._scene
        support = _support(scene, slot, target)
        if support is not None:
            yield self._request(Step(skill.name, (slot, support)))
            return
        spot = _on_table(target, scene, slot)
        request = self._request(Step(skill.name, (slot,), TABLE, to_home=True))
        shifts = [0j, *(distance * way for distance in SHIFTS for way in SHIFT_WAYS)]
        for shift, yaw in product(scene.sizes[slot] * np.array(shifts), self._yaws_at(slot, spot)):
            centre = (float(spot[0] + shift.real), float(spot[1] + shift.imag))
            yield replace(request, homes=(Home(slot, centre, yaw),))

    def _with_a_suitable_grasp(self, request: Request) -> Iterator[Request]:
        """For a block that is lifted: first with a grasp that also fits where the goal wants it, then with any."""
        if any(home.slot == request.slot for home in request.homes):
            yield replace(request, upcoming=(Step(Place.name, (request.slot,), TABLE, to_home=True),))
        yield request

    def _as_planned(self, skill: Skill, action: str, slot: int, target: LineOfSight | None) -> Iterator[Request]:
        """The planner's own next step, if that is what the command says."""
        planned = self._planner.request
        subgoal = self._planner.subgoal
        if planned is None or (subgoal.action, subgoal.slot) != (action, slot):
            return
        needs_target = skill.starts_holding or len(planned.step.blocks) > 1
        if needs_target and (target is None or target.distances(subgoal.target) > ON_TOP * self._scene.sizes[slot]):
            return
        yield replace(planned, scene=self._scene)

    def requests(self, skill: Skill, command: PointedCommand) -> Iterator[Request]:
        """All that the command can mean, the likeliest first.

        It means nothing if it points at no free block, or lacks a point that it needs.
        """
        scene = self._scene
        slot = _acted_slot(skill, command, self._case, scene)
        if slot is None:
            return
        target = None if command.target is None else LineOfSight(self._case, scene, command.target)
        yield from self._as_planned(skill, command.action, slot, target)
        if skill.starts_holding and TABLE in skill.options:
            yield from self._puttings_down(skill, slot, target) if target else ()
            return

        block_counts = _block_counts(skill)
        block_lists: list[tuple[int, ...]] = [(slot,)] if 1 in block_counts else []
        if 2 in block_counts and target:
            distances = _distances_on_table(scene, slot, _on_table(target, scene, slot))
            block_lists += [(slot, other) for other in np.argsort(distances)[:PARTNERS].tolist() if other != slot]
        options = [option for option in skill.options or ("",) if skill.command(option) == command.action]
        for blocks, option in product(block_lists, options):
            request = self._request(Step(skill.name, blocks, option))
            yield from self._with_a_suitable_grasp(request) if skill.ends_holding else [request]
