"""A whole motion in one call, for a skill that takes a block from above and puts it down on the table."""

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.motion.queries import Asking
from toyblocks.skills.base import Blocked, Fit, Request
from toyblocks.skills.common.grasps import top_grasps
from toyblocks.skills.common.landing import free_spots, with_openings
from toyblocks.skills.common.transfer import Transfer


def carry(request: Request, yaw: float = 0.0, centres: ArrayLike | None = None) -> Asking[Fit | Blocked]:
    """What `Skill.fit` returns to move the step's block, with the same face up, to the table.

    It lands `yaw` rad counterclockwise of its nearest orientation, at whichever of `centres` (S, 2) suits the arm
    best. Without `centres` it lands on a free spot, as near as there is room.
    """
    if centres is None:
        spots = free_spots(request, yaw)
    else:
        points = np.reshape(centres, (-1, 2)).astype(float)
        spots = with_openings(request, points, np.full(len(points), yaw), np.zeros(len(points)))
    return Transfer(request, top_grasps(request, np.eye(3)), spots=spots).search()
