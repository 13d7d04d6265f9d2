"""The one definition of each fact, measured from poses: for sampling, planning, verification and evaluation.

A goal or a skill's effect is judged strictly. A state is read loosely, and so is whatever a goal negates:
a block that hangs half off another is neither on it enough for `on` nor off it enough for `not on`.

Each file holds one family. Adding a file with a `Predicate` subclass adds a fact.
"""

from toyblocks.world import orientations
from toyblocks.world.facts.containment import In
from toyblocks.world.facts.neighbours import NEIGHBOUR_GAP
from toyblocks.world.facts.orientation import OriOf, hiding
from toyblocks.world.facts.support import GRIP_SLACK, Clear, Holding, On, OnTable, held_block, on_table, stacking
from toyblocks.world.formulas import And, Fact, Formula, Not
from toyblocks.world.orientations import tilt
from toyblocks.world.predicates import SQUARE_ANGLE
from toyblocks.world.scene import Scene

__all__ = [
    "GRIP_SLACK",
    "NEIGHBOUR_GAP",
    "SQUARE_ANGLE",
    "held_block",
    "hiding",
    "holds",
    "observe",
    "on_table",
    "stacking",
    "tilt",
]


def holds(formula: Formula, scene: Scene, strict: bool = True) -> bool:
    """Whether the formula is true of the scene's poses."""
    if isinstance(formula, Fact):
        return bool(formula.predicate.holds(formula, scene, strict))
    if isinstance(formula, Not):
        return not holds(formula.part, scene, not strict)
    combine = all if isinstance(formula, And) else any
    return combine(holds(part, scene, strict) for part in formula.parts)


def observe(scene: Scene) -> tuple[Fact, ...]:
    """The symbolic state, read loosely.

    For each block: what carries it, whether it is clear, its orientation, and the region that it is in.
    """
    stacked = stacking(scene)
    covered = stacked.any(axis=0)
    grounded = on_table(scene)
    held = held_block(scene)
    turned, _ = orientations.nearest(scene.poses[:, 3:])
    facts = []
    for slot, name in enumerate(scene.names):
        if slot == held:
            facts.append(Fact(Holding.name, (name,)))
        elif grounded[slot]:
            facts.append(Fact(OnTable.name, (name,)))
        elif stacked[slot].any():
            facts.append(Fact(On.name, (name, scene.names[stacked[slot].argmax()])))
        if slot != held and not covered[slot]:
            facts.append(Fact(Clear.name, (name,)))
        facts.append(Fact(OriOf.name, (name, orientations.NAMES[turned[slot]])))
        inside = (Fact(In.name, (name, region.name)) for region in scene.regions)
        facts += [fact for fact in inside if holds(fact, scene, strict=False)]
    return tuple(facts)
