"""How many steps are left: two for each time a block must be moved, and one for each quarter turn.

It is nearly exact, so A* walks almost straight to a shortest plan.
"""

from collections.abc import Sequence
from functools import cache

from toyblocks.planning.domain import atom
from toyblocks.planning.symbols import HAND, TABLE, Goal, Obstruction, support_atom
from toyblocks.world.orientations import NAMES, TURNED

NEVER = 99  # steps, where the turns that are left can't reach an orientation
RAISED_TURN = 0.01  # breaks ties in favour of turning a block before it is stacked


def cleared_atom(index: int) -> str:
    """The fact that obstruction `index` is out of the way."""
    return atom("cleared", f"obstruction{index}")


@cache
def turn_distances(allowed: frozenset[int], banned: frozenset[str] = frozenset()) -> tuple[int, ...]:
    """For each orientation, the fewest quarter turns to an allowed one, none of them in a banned direction."""
    distances = [0 if index in allowed else NEVER for index in range(24)]
    tables = [table for way, table in TURNED.items() if way not in banned]
    for _ in range(6):
        distances = [
            min([now, *(distances[table[index]] + 1 for table in tables)]) for index, now in enumerate(distances)
        ]
    return tuple(distances)


@cache
def _meanings(count: int) -> tuple[dict[str, tuple[int, int]], dict[str, tuple[int, int]]]:
    supports = {support_atom(slot, on): (slot, on) for slot in range(count) for on in range(HAND, count)}
    return supports, {atom("ori_of", slot, NAMES[index]): (slot, index) for slot in range(count) for index in range(24)}


class StepsLeft:
    """The heuristic for one goal, among `count` blocks."""

    def __init__(self, goal: Goal, obstructions: Sequence[Obstruction], count: int) -> None:
        self._goal = goal
        self._obstructions = [(cleared_atom(index), found) for index, found in enumerate(obstructions)]
        self._supports, self._orientations = _meanings(count)
        self._centred = [atom("centred", slot) for slot in range(count)]
        self._square = [(slot, atom("square", slot)) for slot in goal.square]
        self._under = {slot: self._chain(goal.supports, slot) for slot in goal.supports}

    @staticmethod
    def _chain(supports: dict[int, int], slot: int) -> list[int]:
        """The blocks under this one, from the top down."""
        chain = []
        while (slot := supports.get(slot, TABLE)) >= 0:
            chain.append(slot)
        return chain

    def __call__(self, state: frozenset[str]) -> float:
        goal = self._goal
        supports = dict(self._supports[fact] for fact in state if fact in self._supports)
        turned = dict(self._orientations[fact] for fact in state if fact in self._orientations)
        turns = {slot: turn_distances(allowed)[turned[slot]] for slot, allowed in goal.orientations.items()}
        missing = [name for name in goal.related if name not in state]
        standing = [found for cleared, found in self._obstructions if cleared not in state]

        moving = {slot for slot, on in supports.items() if on == HAND}
        moving |= {slot for slot, on in goal.supports.items() if supports[slot] != on}
        moving |= {slot for slot in goal.supports if self._centred[slot] not in state and not turns.get(slot)}
        moving |= {slot for slot, square in self._square if square not in state and not turns.get(slot)}
        moving |= {upper for upper, lower in goal.not_on if supports[upper] == lower}
        exposed = {*goal.clear, *(slot for slot, count in turns.items() if count)}
        for name in goal.unrelated:
            if name in state and moving.isdisjoint(goal.relations[name]):
                moving.add(goal.relations[name][0])
        self._close(supports, moving, exposed, standing)

        steps = len(missing) + sum(self._moves(supports, slot, moving, exposed, turns) for slot in moving)
        for slot, count in turns.items():
            banned = frozenset(
                found.step.option
                for found in standing
                if found.step.blocks[0] == slot and moving.isdisjoint(found.remedies)
            )
            steps += min(count + 2, turn_distances(goal.orientations[slot], banned)[turned[slot]]) if banned else count
        return steps + RAISED_TURN * sum(count for slot, count in turns.items() if supports[slot] != TABLE)

    def _close(
        self, supports: dict[int, int], moving: set[int], exposed: set[int], standing: list[Obstruction]
    ) -> None:
        """Add the blocks that must move because they are on, or in the way of, those that the plan needs."""
        above, wanted = {on: slot for slot, on in supports.items()}, self._goal.supports
        size = -1
        while size != len(moving):
            size = len(moving)
            exposed |= moving | {wanted[slot] for slot in moving if wanted.get(slot, TABLE) >= 0}
            moving |= {above[slot] for slot in exposed if slot in above}
            if size != len(moving):
                continue
            for found in standing:
                acted, *others = found.step.blocks
                picked = found.step.skill == "pick" and supports[acted] != HAND
                placed = found.step.skill == "place" and others == [wanted.get(acted)]
                if (picked or placed) and found.remedies and acted in moving and moving.isdisjoint(found.remedies):
                    moving.add(min(found.remedies, key=lambda slot: (slot in above, slot in wanted)))

    def _moves(self, supports: dict[int, int], slot: int, moving: set[int], exposed: set[int], turns: dict) -> int:
        """The picks and places of one block: it goes by way of the table if its place can't be ready in time."""
        under = self._under.get(slot)
        if not under:
            return 1 if supports[slot] == HAND else 2
        settled = under[0] not in moving and not turns.get(under[0])
        if supports[slot] == HAND:
            return 1 if settled and under[0] not in supports.values() else 3
        if supports[slot] == under[0] and settled:
            return 2  # it is only set straight
        return 4 if any(lower in under and lower in exposed for lower in self._chain(supports, slot)) else 2
