"""One block further left, right, forward or back than another, as the front camera sees them, at any distance."""

from typing import ClassVar

import numpy as np

from toyblocks.world.formulas import Fact
from toyblocks.world.orientations import SIDES
from toyblocks.world.predicates import English, Offset, PositionPredicate
from toyblocks.world.scene import Scene

ROUNDING = 1e-9  # m; blocks that are exactly their mean edge apart are far enough
#: Of an edge. No robot puts blocks exactly in line, so "no further that way" is built as a little the other way.
NEGATION_MARGIN = 0.1


class Direction(PositionPredicate):
    """As a goal, the first block's centre is further that `way` by their mean edge; in a state, by anything."""

    arguments = ("block", "block")
    way: ClassVar[tuple[int, int]]

    def slack(self, fact: Fact, scene: Scene, centres: np.ndarray, strict: bool) -> np.ndarray:
        first, second = map(scene.slot, fact.args)
        further = (centres[:, first, :2] - centres[:, second, :2]) @ self.way
        if not strict:
            return further
        return further - (scene.sizes[first] + scene.sizes[second]) / 2 + ROUNDING

    def offsets(self, fact: Fact, wanted: bool) -> tuple[Offset, ...]:
        axis = 0 if self.way[0] else 1
        further, nearer = fact.args if self.way[axis] > 0 else fact.args[::-1]
        return (Offset(axis, further, nearer, 1) if wanted else Offset(axis, nearer, further, NEGATION_MARGIN),)


class LeftOf(Direction):
    name = "left_of"
    english = English("{0} is to the left of {1}", "put {0} to the left of {1}", also=("{0} is left of {1}",))
    way = SIDES["left"]


class RightOf(Direction):
    name = "right_of"
    english = English("{0} is to the right of {1}", "put {0} to the right of {1}", also=("{0} is right of {1}",))
    way = SIDES["right"]


class InFrontOf(Direction):
    name = "in_front_of"
    english = English("{0} is in front of {1}", "put {0} in front of {1}")
    way = SIDES["front"]


class Behind(Direction):
    name = "behind"
    english = English("{0} is behind {1}", "put {0} behind {1}")
    way = SIDES["back"]
