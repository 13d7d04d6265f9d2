"""Scenes and goals in the domain's terms."""

from collections.abc import Mapping, Sequence

import numpy as np

from toyblocks.planning.domain import atom
from toyblocks.skills.base import Home
from toyblocks.skills.common.grasps import skew
from toyblocks.skills.common.landing import AT_HOME
from toyblocks.tasks.goals import Target
from toyblocks.world import orientations, predicates
from toyblocks.world.facts import SQUARE_ANGLE, held_block, holds, on_table, stacking
from toyblocks.world.formulas import Fact
from toyblocks.world.scene import Scene

#: Supports that are not blocks.
TABLE = -1
HAND = -2

SQUARE_MARGIN = np.radians(1)  # for the slight twist that a block gets when another is set on it
HOME_YAW = np.radians(2)  # from its home's yaw within which a block is at home


def support_atom(slot: int, support: int) -> str:
    """The fact that a slot, TABLE or HAND carries this block."""
    if support == TABLE:
        return atom("on_table", slot)
    if support == HAND:
        return atom("holding", slot)
    return atom("on", slot, support)


def orientation_atom(slot: int, orientation: int) -> str:
    return atom("ori_of", slot, orientations.NAMES[orientation])


def home_atom(slot: int) -> str:
    """The fact that a block stands at its home."""
    return atom("<home>", slot)


def slots_of(fact: Fact, scene: Scene) -> tuple[int, ...]:
    return tuple(map(scene.slot, fact.blocks))


def relation_atom(fact: Fact, scene: Scene) -> str:
    slots = slots_of(fact, scene)
    return atom(fact.name, *slots, *fact.args[len(slots) :])


def chain_under(supports: Mapping[int, int], slot: int) -> list[int]:
    """The blocks under this one, from the top down."""
    chain = []
    below = supports.get(slot, TABLE)
    while below >= 0:
        chain.append(below)
        below = supports.get(below, TABLE)
    return chain


def position_wishes(target: Target) -> dict[Fact, bool]:
    """The facts about positions that homes have to settle, and whether each is to be true."""

    def is_false_anywhere(fact: Fact) -> bool:
        """Such as `next_to`, of a block that has to stand on another."""
        claims = fact.predicate.supports(fact).items()
        return any(target.supports.get(block, support) != support for block, support in claims)

    wishes = dict.fromkeys(target.relations, True)
    wishes |= {fact: False for fact in target.unwanted if not is_false_anywhere(fact)}
    return {fact: wanted for fact, wanted in wishes.items() if fact.predicate.positional}


def is_at_home(scene: Scene, home: Home) -> bool:
    is_there = np.linalg.norm(scene.poses[home.slot, :2] - home.centre) < AT_HOME
    return bool(is_there and abs(skew(scene, home.slot) - home.yaw) < HOME_YAW and held_block(scene) != home.slot)


class Goal:
    """One alternative of a goal, by slot. If it is given `homes`, they stand for all its facts about positions."""

    def __init__(self, target: Target, scene: Scene, homes: Sequence[Home] = ()) -> None:
        self.target = target
        self.homes = {home.slot: home for home in homes}
        self.supports = {
            scene.slot(upper): TABLE if lower == predicates.TABLE else scene.slot(lower)
            for upper, lower in target.supports.items()
        }
        self.not_on = [(scene.slot(upper), scene.slot(lower)) for upper, lower in target.not_on]
        self.clear = [scene.slot(name) for name in target.clear]
        self.orientations = {scene.slot(name): allowed for name, allowed in target.orientations.items()}
        self.square = frozenset(map(scene.slot, target.square))
        self.unhidden = frozenset(map(scene.slot, target.unhidden))

        def atoms(facts: Sequence[Fact]) -> dict[str, Fact]:
            return {relation_atom(fact, scene): fact for fact in facts if not (homes and fact.predicate.positional)}

        #: The relations that must be true and those that must be false, by atom; and the blocks of each.
        self.wanted = atoms(target.relations)
        self.unwanted = atoms(target.unwanted)
        self.relations = {name: slots_of(fact, scene) for name, fact in (self.wanted | self.unwanted).items()}

        #: Every block that it says something about.
        self.blocks = {*self.homes, *self.clear, *self.orientations}
        self.blocks.update(*self.supports.items(), *self.not_on, *self.relations.values())
        self.blocks.discard(TABLE)

        self._needed = frozenset(
            [
                atom("handempty"),
                *self.wanted,
                *map(home_atom, self.homes),
                *(support_atom(slot, support) for slot, support in self.supports.items()),
                *(atom("centred", slot) for slot in self.supports),
                *(atom("clear", slot) for slot in self.clear),
                *(atom("square", slot) for slot in self.square),
            ]
        )
        self._banned = frozenset([*self.unwanted, *(support_atom(upper, lower) for upper, lower in self.not_on)])
        self._one_of_each = [
            {orientation_atom(slot, orientation) for orientation in allowed}
            for slot, allowed in self.orientations.items()
        ]

    def reached(self, state: frozenset[str]) -> bool:
        """STRIPS has no `not` and no `or`, so this test stands in for pyperplan's."""
        if not (self._needed <= state and state.isdisjoint(self._banned)):
            return False
        return not any(state.isdisjoint(choices) for choices in self._one_of_each)


class Start:
    """A scene, read loosely. A block that leans on another counts as on the table, but neither centred nor square."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        stacked = stacking(scene)
        held = held_block(scene)
        #: A slot, TABLE or HAND for each block.
        self.supports: list[int] = np.where(stacked.any(axis=1), stacked.argmax(axis=1), TABLE).tolist()
        if held is not None:
            self.supports[held] = HAND

        centred = stacking(scene, strict=True).any(axis=1) | on_table(scene)
        self.orientations, off_square = orientations.nearest(scene.poses[:, 3:])
        self.square = off_square < SQUARE_ANGLE - SQUARE_MARGIN
        facts = {atom("handempty")} if held is None else set()
        for slot, support in enumerate(self.supports):
            facts.add(support_atom(slot, support))
            facts.add(orientation_atom(slot, self.orientations[slot]))
            if slot not in self.supports and slot != held:
                facts.add(atom("clear", slot))
            if centred[slot]:
                facts.add(atom("centred", slot))
            if self.square[slot]:
                facts.add(atom("square", slot))
        self.facts = frozenset(facts)
        self._measured: dict[tuple[Fact, bool], bool] = {}

    def holds(self, fact: Fact, strict: bool = True) -> bool:
        if (fact, strict) not in self._measured:
            self._measured[fact, strict] = holds(fact, self.scene, strict)
        return self._measured[fact, strict]

    def unturned(self, goal: Goal) -> list[int]:
        """The blocks that the goal needs in another orientation."""
        return [slot for slot, allowed in goal.orientations.items() if self.orientations[slot] not in allowed]

    def state(self, goal: Goal) -> frozenset[str]:
        """The atoms that are true. Of all relations, only the goal's are looked at."""
        return self.facts.union(
            (name for name, fact in goal.wanted.items() if self.holds(fact)),
            (name for name, fact in goal.unwanted.items() if self.holds(fact, strict=False)),
            (home_atom(slot) for slot, home in goal.homes.items() if is_at_home(self.scene, home)),
        )
