"""The task level: pyperplan's A* over the actions that can matter to a goal."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from pyperplan.search.a_star import astar_search
from pyperplan.task import Task

from toyblocks.planning.domain import Action, actions
from toyblocks.planning.heuristic import StepsLeft, cleared_atom
from toyblocks.planning.obstructions import Obstruction
from toyblocks.planning.symbols import HAND, TABLE, Goal, Start, home_atom, slots_of, support_atom
from toyblocks.skills.actions import STATE_PREDICATES
from toyblocks.skills.base import Home
from toyblocks.skills.registry import SKILLS
from toyblocks.world.formulas import Fact
from toyblocks.world.predicates import FACTS
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step


class Effort(NamedTuple):
    weight: int  # of the heuristic
    states: int  # that are looked at


SHORTEST = Effort(weight=1, states=600)
GREEDY = Effort(weight=3, states=6000)

#: How many of a goal's alternatives are searched, the nearest first: once one has a plan, and while none has.
ALTERNATIVES_COMPARED = 3
ALTERNATIVES_TRIED = 9


def _relevant_blocks(start: Start, goal: Goal, obstructions: Sequence[Obstruction]) -> list[int]:
    """The blocks that the goal names, that are in the way or in the hand, or that stand on those."""
    relevant = goal.blocks | {slot for found in obstructions for slot in found.remedies}
    relevant |= {slot for slot, support in enumerate(start.supports) if support == HAND}
    while above := {slot for slot, support in enumerate(start.supports) if support in relevant} - relevant:
        relevant |= above
    return sorted(relevant)


def _going_home(place: Action, home: Home, scene: Scene) -> Action:
    """A place on the table, made into the one that takes the block to its home."""
    regions = (region.name for region in scene.regions if region.depth(np.array(home.centre)) > 0)
    step = replace(place.step, option=next(regions, place.step.option), to_home=True)
    needs = [] if home.after is None else [home_atom(home.after)]
    renamed = Action(step, place.name, place.preconditions, place.add_effects, place.del_effects)
    return renamed.amended(needs, adds=[home_atom(home.slot)])


def _moving_actions(start: Start, goal: Goal, slot: int) -> Iterator[Action]:
    """What takes one block from its support, turns it, and puts it on the table or on the support that it needs."""
    robot = start.scene.robot
    for action in actions(robot, slot):
        skill = SKILLS[action.step.skill]
        if skill.achieves or skill.loosens or (skill.turns and slot not in goal.orientations):
            continue
        if skill.starts_holding and slot in goal.homes:
            yield _going_home(action, goal.homes[slot], start.scene)
        yield action
    wanted = goal.supports.get(slot, TABLE)
    for other in sorted({wanted, start.supports[slot]} - {TABLE, HAND}):
        stacked = support_atom(slot, other)
        for action in actions(robot, slot, other):
            if stacked in action.del_effects or (other == wanted and stacked in action.add_effects):
                yield action


def _achieving_actions(scene: Scene, name: str, slots: tuple[int, ...]) -> list[Action]:
    """The actions that make the atom `name`, about these blocks, true. One about a single block may involve another."""

    def among(block_choices: Sequence[tuple[int, ...]]) -> list[Action]:
        candidates = (action for blocks in block_choices for action in actions(scene.robot, *blocks))
        return [action for action in candidates if name in action.add_effects]

    pairs = [pair for pair in permutations(range(len(scene.blocks)), 2) if set(slots) < set(pair)]
    return among(list(permutations(slots))) or among(pairs)


def _as_fact(name: str, scene: Scene) -> Fact | None:
    """The relation that an atom stands for; None if the atom is part of every state."""
    predicate, *args = name[1:-1].split()
    if predicate in STATE_PREDICATES:
        return None
    count = FACTS[predicate].arguments.count("block")
    blocks = (scene.names[int(arg.removeprefix("b"))] for arg in args[:count])
    return Fact(predicate, (*blocks, *args[count:]))


class _Task(Task):
    """A STRIPS task whose successors come in a fixed order, whatever the hash seed."""

    def __init__(self, start: Start, goal: Goal, obstructions: Sequence[Obstruction]) -> None:
        self._start = start
        self._goal = goal
        self._obstructions = obstructions
        #: The atoms that last until one of their blocks is moved, with those blocks.
        self._fleeting = goal.relations | {home_atom(slot): (slot,) for slot in goal.homes}
        self._true_at_start = set(start.state(goal))
        self._cleared_at_end = {cleared_atom(index) for index, found in enumerate(obstructions) if found.step is None}

        relevant = _relevant_blocks(start, goal, obstructions)
        operators = [action for slot in relevant for action in _moving_actions(start, goal, slot)]
        operators += self._relating_actions()
        if obstructions or self._fleeting:
            operators = [self._amended(action) for action in operators]
        super().__init__("toyblocks", frozenset(), frozenset(self._true_at_start), frozenset(), operators)

        # Alphabetically last is `on` or `ori_of` where there is one: the precondition that is true least often.
        self._by_need = defaultdict(list)
        for index, action in enumerate(operators):
            self._by_need[max(action.preconditions)].append(index)

    def _relating_actions(self) -> list[Action]:
        """The actions that achieve the goal's relations, and those that achieve the relations that they need."""
        scene = self._start.scene
        found = []
        waiting = list(self._goal.wanted)
        while waiting:
            name = waiting.pop(0)
            achieving = _achieving_actions(scene, name, self._fleeting[name])
            found += achieving
            needs = {need for action in achieving for need in action.preconditions}
            for need in sorted(needs - self._fleeting.keys()):
                if fact := _as_fact(need, scene):
                    self._fleeting[need] = slots_of(fact, scene)
                    waiting.append(need)
                    if self._start.holds(fact):
                        self._true_at_start.add(need)
        return found

    def _amended(self, action: Action) -> Action:
        """With what the domain can't say in STRIPS: moving a block ends its relations, and may end an obstruction."""
        step = action.step
        slot = step.blocks[0]
        puts_back = SKILLS[step.skill].starts_holding and step.blocks[1:] == (self._start.supports[slot],)
        needs = []
        adds = []
        ends = [name for name, slots in self._fleeting.items() if slot in slots]
        for index, found in enumerate(self._obstructions):
            if found.step == step:
                needs.append(cleared_atom(index))
            if found.is_cleared_by(step):
                adds.append(cleared_atom(index))
            elif puts_back and slot in found.remedies:
                ends.append(cleared_atom(index))
        return action.amended(needs, adds, ends) if needs or adds or ends else action

    def goal_reached(self, state: frozenset[str]) -> bool:
        return self._goal.reached(state) and self._cleared_at_end <= state

    def get_successor_states(self, state: frozenset[str]) -> list[tuple[Action, frozenset[str]]]:
        indices = sorted(index for fact in self._by_need.keys() & state for index in self._by_need[fact])
        candidates = (self.operators[index] for index in indices)
        return [(action, action.apply(state)) for action in candidates if action.applicable(state)]


def _astar(task: _Task, estimate: StepsLeft, effort: Effort) -> list[Action] | None:
    known: dict[frozenset[str], float] = {}

    def heuristic(node: Any) -> float:
        if node.state not in known and len(known) < effort.states:
            known[node.state] = estimate(node.state)
        return known.get(node.state, math.inf)

    def heap_entry(node: Any, steps_left: float, order: int) -> tuple:
        return node.g + effort.weight * int(steps_left), steps_left, order, node

    return astar_search(task, heuristic, heap_entry)


def _steps_to(start: Start, goal: Goal, obstructions: Sequence[Obstruction]) -> tuple[Step, ...] | None:
    """A shortest plan if one is found soon, else a greedy one."""
    estimate = StepsLeft(goal, obstructions, start)
    if math.isinf(estimate(start.state(goal))):
        return None
    task = _Task(start, goal, obstructions)
    # The heuristic doesn't see blocks that wait for each other's homes, so there a shortest plan is seldom proved.
    for effort in (GREEDY,) if goal.homes else (SHORTEST, GREEDY):
        plan = _astar(task, estimate, effort)
        if plan is not None:
            return tuple(action.step for action in plan)
    return None


def nearest_first(start: Start, goals: Sequence[Goal], obstructions: Sequence[Obstruction] = ()) -> dict[Goal, float]:
    """The goals in the order of the steps that they need at least, with that number."""
    bounds = {goal: StepsLeft(goal, obstructions, start)(start.state(goal)) for goal in goals}
    return dict(sorted(bounds.items(), key=lambda entry: entry[1]))


def search(
    scene: Scene, goals: Sequence[Goal], obstructions: Sequence[Obstruction] = ()
) -> tuple[tuple[Step, ...], Goal] | None:
    """The shortest plan found to any of the goals, and which that is; None if there is none."""
    start = Start(scene)
    best: tuple[tuple[Step, ...], Goal] | None = None
    for rank, (goal, bound) in enumerate(nearest_first(start, goals, obstructions).items()):
        if best and (len(best[0]) <= bound or rank >= ALTERNATIVES_COMPARED):
            break
        if rank >= ALTERNATIVES_TRIED:
            break
        steps = _steps_to(start, goal, obstructions)
        if steps is not None and (best is None or len(steps) < len(best[0])):
            best = steps, goal
    return best
