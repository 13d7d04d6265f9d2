"""A block in a zone or a bin."""

from collections.abc import Collection

import numpy as np

from toyblocks.poses import quat_to_matrix
from toyblocks.world.facts.neighbours import joined_to
from toyblocks.world.facts.support import CONTACT_GAP, held_block
from toyblocks.world.formulas import Condition, Fact, fact_of
from toyblocks.world.predicates import HAND, English, PositionPredicate
from toyblocks.world.scene import Scene

BORDER_MARGIN = 0.25  # of the block's edge, from its centre to the border, as a goal


def _is_put_down(scene: Scene, slot: int) -> bool:
    """Whether the block is out of the hand and low enough to lie on the table or on a block under it, tilted or not."""
    if held_block(scene) == slot:
        return False
    half_heights = np.abs(quat_to_matrix(scene.poses[:, 3:])[:, 2]).sum(axis=1) * scene.sizes / 2
    offsets = scene.poses[:, :3] - scene.poses[slot, :3]
    is_under = (offsets[:, 2] < 0) & (np.hypot(offsets[:, 0], offsets[:, 1]) < (scene.sizes + scene.sizes[slot]) / 2)
    highest_support = (scene.poses[:, 2] + half_heights)[is_under].max(initial=scene.table_height)
    return bool(scene.poses[slot, 2] - half_heights[slot] < highest_support + CONTACT_GAP)


class In(PositionPredicate):
    """The block is put down with its centre over the inside of the region, on the floor or on other blocks.

    Poses show no motion: as for every fact, it is whoever judges an episode that asks the blocks to be still.
    """

    name = "in"
    arguments = ("block", "region")
    english = English(
        "{0} is in {1}",
        "put {0} in {1}",
        "take {0} out of {1}",
        also=("{0} is on {1}", "move {0} to {1}"),
        also_undo=("take {0} from {1}", "take {0} off {1}"),
    )
    aliases = ("inside",)

    def slack(self, fact: Fact, scene: Scene, centres: np.ndarray, strict: bool) -> np.ndarray:
        block, region = fact.args
        slot = scene.slot(block)
        margin = BORDER_MARGIN * scene.sizes[slot] if strict else 0
        return scene.region(region).depth(centres[:, slot, :2]) - margin

    def holds(self, fact: Fact, scene: Scene, strict: bool) -> bool:
        return super().holds(fact, scene, strict) and _is_put_down(scene, scene.slot(fact.args[0]))

    def conflict(self, fact: Fact, others: Collection[Condition]) -> str | None:
        block, region = fact.args
        facts = (one for one in others if isinstance(one, Fact))
        in_stack_or_row = [frozenset(one.args) for one in facts if one.predicate.stacks or one.predicate.sides]
        joined = joined_to(block, in_stack_or_row)
        for other in others:
            is_wanted = isinstance(other, Fact)
            about = fact_of(other)
            if is_wanted and about.predicate.supports(about).get(block) == HAND:
                return f"{other} and {fact} contradict each other: a block in a region is at rest"
            if about.name != self.name or about.args[0] not in joined:
                continue
            is_same_region = about.args[1] == region
            if is_wanted != is_same_region:
                what = block if about.args[0] == block else "a stack or a row"
                return f"{other} and {fact} contradict each other: {what} is in one place"
        return None
