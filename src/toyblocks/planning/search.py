"""The task level: pyperplan's A* over the actions that can matter to a goal."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pyperplan.search.a_star import astar_search
from pyperplan.task import Task

from toyblocks.planning.domain import Action, actions
from toyblocks.planning.heuristic import StepsLeft, cleared_atom
from toyblocks.planning.symbols import TABLE, Goal, Obstruction, Start, relations_in, support_atom
from toyblocks.tasks.goals import Target
from toyblocks.world.orientations import TURNED
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step

#: (weight of the heuristic, states looked at): a shortest plan if one is found soon, else a greedy one.
EFFORTS = ((1, 600), (3, 6000))
ALTERNATIVES_SEARCHED = 3


def _candidates(start: Start, goal: Goal, obstructions: Sequence[Obstruction]) -> Iterator[Action]:
    """The actions of the blocks that the goal names, that are in the way, or that stand on those."""
    relevant = goal.blocks | {slot for found in obstructions for slot in found.remedies}
    relevant |= {slot for slot, on in enumerate(start.supports) if on < TABLE}
    while above := {slot for slot, on in enumerate(start.supports) if on in relevant} - relevant:
        relevant |= above
    for slot in sorted(relevant):
        yield from (action for action in actions(slot) if action.step.option not in TURNED or slot in goal.orientations)
        wanted, first = goal.supports.get(slot, TABLE), start.supports[slot]
        for other in sorted({wanted, first}):
            if other >= 0:
                stacked = support_atom(slot, other)
                for action in actions(slot, other):
                    if stacked in action.del_effects or (other == wanted and stacked in action.add_effects):
                        yield action
    for name in goal.related:
        pair = goal.relations[name]
        yield from (action for action in actions(*pair) + actions(*pair[::-1]) if name in action.add_effects)


def _amended(action: Action, start: Start, goal: Goal, obstructions: Sequence[Obstruction]) -> Action:
    """With what the domain can't say in STRIPS: moving a block ends its relations, and may end an obstruction."""
    slot, needs, adds = action.step.blocks[0], [], []
    ends = [name for name, pair in goal.relations.items() if slot in pair]
    for index, found in enumerate(obstructions):
        if found.step == action.step:
            needs.append(cleared_atom(index))
        if slot in found.remedies and action.step.skill == "pick":
            adds.append(cleared_atom(index))
        elif slot in found.remedies and action.step == Step("place", (slot, start.supports[slot])):
            ends.append(cleared_atom(index))
    return action.amended(needs, adds, ends) if needs or adds or ends else action


class _Task(Task):
    """A STRIPS task whose successors come in a fixed order, whatever the hash seed."""

    def __init__(self, start: Start, goal: Goal, obstructions: Sequence[Obstruction]) -> None:
        operators = list(_candidates(start, goal, obstructions))
        if obstructions or goal.relations:
            operators = [_amended(action, start, goal, obstructions) for action in operators]
        super().__init__("toyblocks", frozenset(), start.facts, frozenset(), operators)
        self.goal_reached = goal.reached
        # Alphabetically last is `on` or `ori_of` where there is one: the precondition that is true least often.
        self._by_need = defaultdict(list)
        for index, action in enumerate(operators):
            self._by_need[max(action.preconditions)].append(index)

    def get_successor_states(self, state: frozenset[str]) -> list[tuple[Action, frozenset[str]]]:
        indices = sorted(index for fact in self._by_need.keys() & state for index in self._by_need[fact])
        return [
            (action, action.apply(state)) for index in indices if (action := self.operators[index]).applicable(state)
        ]


def _astar(task: _Task, estimate: StepsLeft, weight: int, budget: int) -> list[Action] | None:
    known: dict[frozenset[str], float] = {}

    def heuristic(node: Any) -> float:
        if node.state not in known and len(known) < budget:
            known[node.state] = estimate(node.state)
        return known.get(node.state, math.inf)

    return astar_search(task, heuristic, lambda node, h, order: (node.g + weight * int(h), h, order, node))


def search(
    scene: Scene, targets: Sequence[Target], obstructions: Sequence[Obstruction] = ()
) -> tuple[tuple[Step, ...], Goal] | None:
    """The shortest plan found to any of the targets, and which that is; None if there is none."""
    start = Start.of(scene, tuple(dict.fromkeys(fact for target in targets for fact in relations_in(target))))
    goals = [Goal(target, scene) for target in targets]
    estimates = [StepsLeft(goal, obstructions, len(scene.blocks)) for goal in goals]
    bounds = [estimate(start.facts) for estimate in estimates]
    best = None
    for rank, index in enumerate(sorted(range(len(goals)), key=bounds.__getitem__)):
        if (best and len(best[0]) <= bounds[index]) or rank >= ALTERNATIVES_SEARCHED * (1 if best else 3):
            break
        task = _Task(start, goals[index], obstructions)
        plans = (_astar(task, estimates[index], *effort) for effort in EFFORTS)
        plan = next((plan for plan in plans if plan is not None), None)
        if plan is not None and (best is None or len(plan) < len(best[0])):
            best = tuple(action.step for action in plan), goals[index]
    return best
