"""How many steps are left: two for each time a block must be moved, and one for each quarter turn.

It is nearly exact, so A* walks almost straight to a shortest plan.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from toyblocks.planning.domain import atom, turns_beyond
from toyblocks.planning.obstructions import Obstruction, cover_waits, endless, pick_waits, wedged
from toyblocks.planning.symbols import HAND, TABLE, Goal, Start, chain_under, home_atom, orientation_atom, support_atom
from toyblocks.skills.registry import SKILLS
from toyblocks.world.orientations import NAMES, TURNED

PLACE = 1  # steps to put a held block down
MOVE = 2  # steps to pick a block and place it
NEVER = 99  # steps, where the turns that are left can't reach an orientation
MOST_TURNS = 6  # between two orientations, if they can be joined at all
RAISED_TURN = 0.01  # breaks ties in favour of turning a block before it is stacked


def cleared_atom(index: int) -> str:
    """The fact that obstruction `index` is out of the way."""
    return atom("<cleared>", f"obstruction{index}")


@cache
def turn_distances(allowed: frozenset[int], banned: frozenset[str] = frozenset()) -> tuple[int, ...]:
    """For each orientation, the fewest quarter turns to an allowed one, none of them in a banned direction."""
    distances = [0 if index in allowed else NEVER for index in range(len(NAMES))]
    tables = [table for way, table in TURNED.items() if way not in banned]
    for _ in range(MOST_TURNS):
        for index in range(len(NAMES)):
            distances[index] = min([distances[index], *(distances[table[index]] + 1 for table in tables)])
    return tuple(distances)


@cache
def _support_meanings(count: int) -> dict[str, tuple[int, int]]:
    """The slot and the support that each atom of this kind names, among `count` blocks."""
    return {support_atom(slot, support): (slot, support) for slot in range(count) for support in range(HAND, count)}


@cache
def _orientation_meanings(count: int) -> dict[str, tuple[int, int]]:
    """The slot and the orientation that each atom of this kind names, among `count` blocks."""
    return {orientation_atom(slot, index): (slot, index) for slot in range(count) for index in range(len(NAMES))}


@dataclass
class _Situation:
    """A state by slot, and the work that it leaves."""

    supports: dict[int, int]
    orientations: dict[int, int]
    turns: dict[int, int]  # that each block still needs
    homeless: set[int]  # blocks that have yet to be put at their homes
    standing: list[Obstruction]
    moving: set[int] = field(default_factory=set)  # blocks that have to be picked and placed
    exposed: set[int] = field(default_factory=set)  # blocks that have to be clear at some time


class StepsLeft:
    """The heuristic for one goal."""

    def __init__(self, goal: Goal, obstructions: Sequence[Obstruction], start: Start) -> None:
        scene = start.scene
        count = len(scene.blocks)
        self._goal = goal
        self._obstructions = {cleared_atom(index): found for index, found in enumerate(obstructions)}
        self._wedged = frozenset(wedged(start, obstructions))
        self._supports = _support_meanings(count)
        self._orientations = _orientation_meanings(count)
        self._impossible_turns = turns_beyond(scene.robot)
        self._distances = {
            slot: turn_distances(allowed, self._impossible_turns) for slot, allowed in goal.orientations.items()
        }
        self._homes = {slot: home_atom(slot) for slot in goal.homes}
        self._under = {slot: chain_under(goal.supports, slot) for slot in goal.supports}
        #: What a block gains by being put down, after a move or a turn alike.
        self._set_straight = [(slot, atom("centred", slot)) for slot in goal.supports]
        self._set_straight += [(slot, atom("square", slot)) for slot in goal.square]

    def __call__(self, state: frozenset[str]) -> float:
        now = self._read(state)
        self._add_misplaced(now, state)
        self._add_those_in_the_way(now)
        if not self._wedged.isdisjoint(now.moving):
            return math.inf
        steps = sum(name not in state for name in self._goal.wanted)
        steps += sum(self._moves(now, slot) for slot in now.moving)
        steps += sum(self._turns(now, slot) for slot in now.turns)
        raised_turns = sum(count for slot, count in now.turns.items() if now.supports[slot] != TABLE)
        return steps + RAISED_TURN * raised_turns

    def _read(self, state: frozenset[str]) -> _Situation:
        orientations = dict(self._orientations[fact] for fact in state if fact in self._orientations)
        turns = {slot: distances[orientations[slot]] for slot, distances in self._distances.items()}
        return _Situation(
            supports=dict(self._supports[fact] for fact in state if fact in self._supports),
            orientations=orientations,
            turns=turns,
            homeless={slot for slot, at_home in self._homes.items() if at_home not in state or turns.get(slot)},
            standing=[found for cleared, found in self._obstructions.items() if cleared not in state],
        )

    def _add_misplaced(self, now: _Situation, state: frozenset[str]) -> None:
        """Note the blocks that the goal itself needs moved or clear."""
        goal = self._goal
        now.moving |= now.homeless
        now.moving |= {slot for slot, support in now.supports.items() if support == HAND}
        now.moving |= {slot for slot, support in goal.supports.items() if now.supports[slot] != support}
        now.moving |= {slot for slot, fact in self._set_straight if fact not in state and not now.turns.get(slot)}
        now.moving |= {upper for upper, lower in goal.not_on if now.supports[upper] == lower}
        for name in goal.unwanted:
            if name in state and now.moving.isdisjoint(goal.relations[name]):
                now.moving.add(goal.relations[name][0])
        for name in goal.wanted:
            # Of two blocks, a skill may have to handle either.
            if name not in state and len(goal.relations[name]) == 1:
                now.exposed.update(goal.relations[name])
        now.exposed |= {*goal.clear, *(slot for slot, count in now.turns.items() if count)}

    def _add_those_in_the_way(self, now: _Situation) -> None:
        """Note the blocks that must move because they are on, or in the way of, those that the plan needs."""
        above = {support: slot for slot, support in now.supports.items()}
        wanted = self._goal.supports

        def trouble(slot: int) -> tuple[bool, bool, bool]:
            return slot in self._wedged, slot in above, slot in wanted

        # Each block that has to move may bring in others. An obstruction is looked at only when no stack does.
        while True:
            count_before = len(now.moving)
            now.exposed |= now.moving
            now.exposed |= {wanted[slot] for slot in now.moving if wanted.get(slot, TABLE) >= 0}
            now.moving |= {above[slot] for slot in now.exposed if slot in above}
            if len(now.moving) > count_before:
                continue
            if not now.standing:
                return
            for found in now.standing:
                if found.remedies and now.moving.isdisjoint(found.remedies) and self._is_unavoidable(now, found):
                    now.moving.add(min(found.remedies, key=trouble))
            if len(now.moving) == count_before and (ways_out := self._ways_out(now)):
                now.moving.add(min(ways_out, key=trouble))
            if len(now.moving) == count_before:
                return

    def _ways_out(self, now: _Situation) -> list[int]:
        """Blocks of which one more has to move: as every way to turn a block is shut, or others wait in a circle."""
        for slot in now.turns:
            shut = self._shut_turns(now, slot)
            if shut and self._detour(now, slot, shut) >= NEVER:
                return [remedy for found in shut for remedy in found.remedies]
        waits = [wait for wait in pick_waits(now.standing) if wait.slot in now.moving]
        if len(waits) < 2:
            return []
        waits += cover_waits(now.supports)
        circle = endless(waits, staying=now.supports.keys() - now.moving)
        return [
            remedy for wait in circle if wait.slot in now.moving for remedy in wait.remedies if remedy not in now.moving
        ]

    def _is_unavoidable(self, now: _Situation, found: Obstruction) -> bool:
        """Whether every plan from here has to get past this obstruction."""
        if found.step is None:
            return True
        acted, *others = found.step.blocks
        if acted not in now.moving:
            return False
        skill = SKILLS[found.step.skill]
        if skill.ends_holding:
            return now.supports[acted] != HAND
        return found.step.to_home or (skill.starts_holding and others == [self._goal.supports.get(acted)])

    def _has_to_wait(self, now: _Situation, slot: int) -> bool:
        """Whether something in a layout keeps this held block from its last place, for now."""
        home = self._goal.homes.get(slot)
        if home and (now.turns.get(slot) or home.after in now.homeless):
            return True
        waiting = (found.step for found in now.standing if found.step and (found.step.to_home or found.yields_to))
        return any(step.blocks[0] == slot for step in waiting)

    def _moves(self, now: _Situation, slot: int) -> int:
        """The picks and places of one block: it goes by way of the table if its place can't be ready in time."""
        is_held = now.supports[slot] == HAND
        if is_held and self._homes and self._has_to_wait(now, slot):
            return PLACE + MOVE
        under = self._under.get(slot)
        if not under:
            return PLACE if is_held else MOVE
        support = under[0]
        is_ready = support not in now.moving and not now.turns.get(support)
        if is_held:
            return PLACE if is_ready and support not in now.supports.values() else PLACE + MOVE
        if now.supports[slot] == support and is_ready:
            return MOVE  # it is only set straight
        covers_own_stack = any(lower in under and lower in now.exposed for lower in chain_under(now.supports, slot))
        return 2 * MOVE if covers_own_stack else MOVE

    def _shut_turns(self, now: _Situation, slot: int) -> list[Obstruction]:
        """What keeps this block from being turned one way or another, and is not cleared by the moves to come."""
        return [
            found
            for found in now.standing
            if found.step
            and found.step.blocks[0] == slot
            and SKILLS[found.step.skill].turns
            and now.moving.isdisjoint(found.remedies)
        ]

    def _detour(self, now: _Situation, slot: int, shut: list[Obstruction]) -> int:
        """How many turns the block needs without those that are `shut`."""
        banned = self._impossible_turns.union(found.step.option for found in shut if found.step)
        return turn_distances(self._goal.orientations[slot], banned)[now.orientations[slot]]

    def _turns(self, now: _Situation, slot: int) -> int:
        """The turns of one block: round those that are shut, or after a move that opens them."""
        shut = self._shut_turns(now, slot)
        return min(now.turns[slot] + MOVE, self._detour(now, slot, shut)) if shut else now.turns[slot]
