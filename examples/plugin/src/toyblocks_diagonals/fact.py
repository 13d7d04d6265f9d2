"""The fact `(diagonal a)`."""

import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks import English, Fact, Predicate, Scene

#: Degrees off square, of the 45 that there are. A goal asks for more than a description of a state does.
STRICT_TWIST = 35
LOOSE_TWIST = 31


def twist_of(scene: Scene, slot: int) -> float:
    """By how many degrees, from 0 to 45, a block's sides are out of line with the table's."""
    normals = Rotation.from_quat(scene.poses[slot, 3:], scalar_first=True).as_matrix().T
    x, y, _ = min(normals, key=lambda normal: abs(normal[2]))
    heading = np.degrees(np.arctan2(y, x))
    return float(abs((heading + 45) % 90 - 45))


class Diagonal(Predicate):
    """The block shows the front camera a corner rather than a face."""

    name = "diagonal"
    arguments = ("block",)
    english = English("{0} is diagonal", "set {0} diagonally", "straighten {0}")

    def holds(self, fact: Fact, scene: Scene, strict: bool) -> bool:
        return twist_of(scene, scene.slot(fact.args[0])) >= (STRICT_TWIST if strict else LOOSE_TWIST)
