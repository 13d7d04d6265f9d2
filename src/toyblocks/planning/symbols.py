"""Scenes, goals and obstructions in the domain's terms."""

from dataclasses import dataclass

import numpy as np

from toyblocks.planning.domain import atom
from toyblocks.tasks.goals import Target
from toyblocks.world import orientations
from toyblocks.world.facts import SQUARE_ANGLE, held_block, holds, on_table, stacking
from toyblocks.world.formulas import Fact
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step

#: Supports that are not blocks.
TABLE, HAND = -1, -2

SQUARE_MARGIN = np.radians(1)  # for the slight twist that a block gets when another is set on it


@dataclass(frozen=True)
class Obstruction:
    """`step` doesn't fit until one of the `remedies`, block slots, has been picked up and left somewhere else."""

    step: Step
    remedies: tuple[int, ...]
    reason: str  # such as "(flip a left) needs the side where b stands"
    since: int = 0  # how many steps of the plan put the blocks where they are in the way


@dataclass(frozen=True, eq=False)
class Start:
    """A scene, read loosely."""

    supports: tuple[int, ...]  # a slot, TABLE or HAND, for each block
    facts: frozenset[str]

    @classmethod
    def of(cls, scene: Scene, relations: tuple[Fact, ...]) -> "Start":
        """Of all relations, only these are looked at."""
        stacked, held = stacking(scene), held_block(scene)
        centred = stacking(scene, strict=True).any(axis=1) | on_table(scene)
        turned, angles = orientations.nearest(scene.poses[:, 3:])
        # A block that leans on another counts as on the table, but neither centred nor square.
        supports = np.where(stacked.any(axis=1), stacked.argmax(axis=1), TABLE).tolist()
        facts = {relation_atom(fact, scene) for fact in relations if holds(fact, scene)}
        if held is None:
            facts.add(atom("handempty"))
        else:
            supports[held] = HAND
        for slot, support in enumerate(supports):
            facts |= {support_atom(slot, support), atom("ori_of", slot, orientations.NAMES[turned[slot]])}
            true = (slot not in supports and slot != held, centred[slot], angles[slot] < SQUARE_ANGLE - SQUARE_MARGIN)
            facts |= {atom(name, slot) for name, so in zip(("clear", "centred", "square"), true, strict=True) if so}
        return cls(tuple(supports), frozenset(facts))


def support_atom(slot: int, support: int) -> str:
    return atom("on", slot, support) if support >= 0 else atom("on_table" if support == TABLE else "holding", slot)


def relation_atom(fact: Fact, scene: Scene) -> str:
    return atom(fact.name, *map(scene.slot, fact.args))


def relations_in(target: Target) -> tuple[Fact, ...]:
    """The facts, wanted or not, that relate two blocks on the table."""
    return tuple(fact for fact in target.facts + target.absent if len(fact.args) == 2 and fact.name != "on")


class Goal:
    """One alternative of a goal, by slot."""

    def __init__(self, target: Target, scene: Scene) -> None:
        def slots(facts: tuple[Fact, ...], name: str) -> list[tuple[int, ...]]:
            return [tuple(map(scene.slot, fact.args)) for fact in facts if fact.name == name]

        self.relations = {
            relation_atom(fact, scene): tuple(map(scene.slot, fact.args)) for fact in relations_in(target)
        }
        self.related = [relation_atom(fact, scene) for fact in relations_in(target) if fact in target.facts]
        self.unrelated = [name for name in self.relations if name not in self.related]
        grounded = slots(target.facts, "on_table") + [self.relations[name] for name in self.related]
        self.supports = {slot: TABLE for pair in grounded for slot in pair}
        self.supports |= {upper: lower for upper, lower in slots(target.facts, "on")}  # noqa: C416
        self.not_on = slots(target.absent, "on")
        self.clear = [slot for (slot,) in slots(target.facts, "clear")]
        self.orientations = {scene.slot(name): allowed for name, allowed in target.orientations.items()}
        self.square = frozenset(map(scene.slot, target.square))
        self.blocks = {*self.supports, *self.clear, *self.orientations}
        self.blocks |= {
            slot for pair in (*self.supports.items(), *self.not_on, *self.relations.values()) for slot in pair
        }
        self.blocks.discard(TABLE)
        self._needed = frozenset(
            [atom("handempty"), *self.related]
            + [fact for slot, on in self.supports.items() for fact in (support_atom(slot, on), atom("centred", slot))]
            + [atom("clear", slot) for slot in self.clear]
            + [atom("square", slot) for slot in self.square]
        )
        self._banned = frozenset([*self.unrelated, *(support_atom(*pair) for pair in self.not_on)])
        self._choices = [
            {atom("ori_of", slot, orientations.NAMES[index]) for index in allowed}
            for slot, allowed in self.orientations.items()
        ]

    def reached(self, state: frozenset[str]) -> bool:
        """STRIPS has no `not` and no `or`, so this test stands in for pyperplan's."""
        return (
            self._needed <= state and state.isdisjoint(self._banned) and not any(map(state.isdisjoint, self._choices))
        )
