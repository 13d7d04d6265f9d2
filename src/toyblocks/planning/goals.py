"""Which alternatives of a goal an attempt pursues, and whether by skills' own effects or by giving blocks homes."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from toyblocks.planning.domain import can_achieve
from toyblocks.planning.layout import find_homes
from toyblocks.planning.search import nearest_first
from toyblocks.planning.symbols import Goal, Start, position_wishes
from toyblocks.tasks.goals import Target
from toyblocks.tasks.goals.rows import linked_to
from toyblocks.world.scene import Scene

NEAREST_KEPT = 32  # alternatives of a goal; those further away are not looked at again
LAYOUTS_TRIED = 4  # alternatives for which homes are sought, in one attempt
MOST_PUSHED_NEIGHBOURS = 2  # of one block; the lane to a third passes too near the others
LONGEST_PUSHED_ROW = 4  # blocks; a longer one seldom has room to grow, unless its place is chosen as a whole


def _suits_pushing(target: Target) -> bool:
    neighbours = Counter(name for fact in target.relations if fact.predicate.sides for name in fact.blocks)
    for name, count in neighbours.items():
        row_length = 1 + len(linked_to(name, target.relations))
        if count > MOST_PUSHED_NEIGHBOURS or row_length > LONGEST_PUSHED_ROW:
            return False
    # A push takes whichever side is nearest, and that may be the one in front of a glyph.
    has_glyph = not target.unhidden.isdisjoint(neighbours)
    # It also leaves a row askew. What is stacked on that stands square, so two such towers would meet at a corner.
    has_towers = sum(name in target.covers for name in neighbours) > 1
    return not (has_glyph or has_towers)


def _needs_homes(target: Target, scene: Scene, failures: int) -> bool:
    """Whether its facts about positions are reached by putting blocks at homes. If not, skills such as push do it."""
    positional = position_wishes(target)
    if not positional:
        return False
    if failures or not all(can_achieve(scene.robot, fact.name) for fact in positional):
        return True
    return not _suits_pushing(target)


def goals_to_pursue(scene: Scene, targets: Sequence[Target], failures: int, rng: np.random.Generator) -> list[Goal]:
    """The goals for an attempt that follows that many `failures`: one with homes, or any number without."""
    start = Start(scene)
    goals = [Goal(target, scene) for target in targets]
    nearest = list(nearest_first(start, goals))[:NEAREST_KEPT] if len(goals) > 1 else goals
    # Each failure gives the lead to the next alternative.
    first = failures % len(nearest)
    for goal in (nearest[first:] + nearest[:first])[:LAYOUTS_TRIED]:
        if not _needs_homes(goal.target, scene, failures):
            break
        if homes := find_homes(start, goal, failures, rng):
            return [Goal(goal.target, scene, homes)]
    return [goal for goal in goals if goal in nearest and not _needs_homes(goal.target, scene, failures)]
