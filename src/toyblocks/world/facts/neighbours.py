"""Two blocks that stand side by side on the table: on any side, or on a given one."""

from collections.abc import Collection, Mapping

import numpy as np

from toyblocks.world.facts.support import on_table
from toyblocks.world.formulas import Condition, Fact
from toyblocks.world.orientations import SIDES
from toyblocks.world.predicates import TABLE, English, Offset, PositionPredicate
from toyblocks.world.scene import Scene

NEIGHBOUR_GAP = 0.01  # m further apart than when touching
STRICT_OUT_OF_LINE = 0.25  # of the second block's edge, between the centres
LOOSE_OUT_OF_LINE = 0.5


def joined_to(block: str, pairs: Collection[frozenset[str]]) -> set[str]:
    """The block, and all that a chain of these pairs leads to."""
    joined = {block}
    while further := {name for pair in pairs if pair & joined for name in pair} - joined:
        joined |= further
    return joined


class Neighbours(PositionPredicate):
    """What `next_to` and the four sides share."""

    arguments = ("block", "block")

    def slack(self, fact: Fact, scene: Scene, centres: np.ndarray, strict: bool) -> np.ndarray:
        first, second = map(scene.slot, fact.args)
        touching = (scene.sizes[first] + scene.sizes[second]) / 2
        return touching + NEIGHBOUR_GAP - np.linalg.norm(centres[:, first, :2] - centres[:, second, :2], axis=1)

    def holds(self, fact: Fact, scene: Scene, strict: bool) -> bool:
        slots = [scene.slot(name) for name in fact.args]
        return super().holds(fact, scene, strict) and bool(on_table(scene)[slots].all())

    def supports(self, fact: Fact) -> Mapping[str, str]:
        return dict.fromkeys(fact.args, TABLE)

    def offsets(self, fact: Fact, wanted: bool) -> tuple[Offset, ...]:
        if not wanted:
            return ()
        first, second = fact.args
        offsets = []
        for axis in (0, 1):
            steps = [side[axis] for side in self.sides]
            offsets += [Offset(axis, first, second, min(steps)), Offset(axis, second, first, -max(steps))]
        return tuple(offsets)

    def conflict(self, fact: Fact, others: Collection[Condition]) -> str | None:
        pairs = {frozenset(one.args) for one in others if isinstance(one, Fact) and one.predicate.sides}
        pairs.discard(frozenset(fact.args))
        for name in fact.args:
            if sum(name in pair for pair in pairs) >= len(SIDES):
                return f"{name} would be next to more blocks than it has sides ({len(SIDES)})"
        first, second = fact.args
        if second in joined_to(first, pairs):
            return f"{fact} closes a ring of neighbours, and only rows and branching rows can be built"
        return None


class NextTo(Neighbours):
    name = "next_to"
    english = English(
        "{0} is next to {1}",
        "put {0} next to {1}",
        "move {0} away from {1}",
        also=("push {0} to {1}", "put {0} and {1} together"),
        also_undo=("separate {0} from {1}", "separate {0} and {1}", "move {0} and {1} apart"),
    )
    aliases = ("pick_obstructs",)
    symmetric = True
    sides = tuple(SIDES.values())


class OnSide(Neighbours):
    """The first block is next to the second, on its one side in `sides`, and in line with it."""

    def slack(self, fact: Fact, scene: Scene, centres: np.ndarray, strict: bool) -> np.ndarray:
        first, second = map(scene.slot, fact.args)
        ((way_x, way_y),) = self.sides
        apart = centres[:, first, :2] - centres[:, second, :2]
        allowed = (STRICT_OUT_OF_LINE if strict else LOOSE_OUT_OF_LINE) * scene.sizes[second]
        in_line = allowed - np.abs(apart @ (-way_y, way_x))
        on_that_side = apart @ (way_x, way_y)
        return np.min([super().slack(fact, scene, centres, strict), in_line, on_that_side], axis=0)


def _against(side: str) -> English:
    return English(f"{{0}} is against the {side} side of {{1}}", f"put {{0}} against the {side} side of {{1}}")


class OnLeft(OnSide):
    name = "on_left"
    english = _against("left")
    sides = (SIDES["left"],)


class OnRight(OnSide):
    name = "on_right"
    english = _against("right")
    sides = (SIDES["right"],)


class OnFront(OnSide):
    name = "on_front"
    english = _against("front")
    sides = (SIDES["front"],)


class OnBack(OnSide):
    name = "on_back"
    english = _against("back")
    sides = (SIDES["back"],)
