"""Where the gripper last closed, from the robot's own state.

A bare table shows no depth, but a block that was lifted from it, or from a stack on it, tells how high it is.
"""

from dataclasses import dataclass

import numpy as np

MOVED = 0.002  # m by which the opening must change to count: a grip gives by less
STILL = 0.0002  # m from one look to the next, below which it is at rest


@dataclass(frozen=True, eq=False)
class GraspSites:
    tool: np.ndarray  # (B, 4, 4) tool to base there; where the tool first was, if the gripper has not closed yet
    is_of_this_try: np.ndarray  # (B,)


class GraspMemory:
    """Follows one episode, at every frame or only now and then."""

    def __init__(self, tool: np.ndarray, opening: float) -> None:
        self._site = tool.copy()
        self._try_of_site: int | None = None
        self._last_tool = tool
        self._last_opening = opening
        self._counted_opening = opening

    def update(self, tool: np.ndarray, opening: float, try_number: int) -> tuple[np.ndarray, bool]:
        """Take in the tool's transform (4, 4) and the opening. Returns one episode's fields of `GraspSites`."""
        if opening < self._counted_opening - MOVED:
            # At one of the two looks the hand may still have been on its way down, or already on its way up.
            self._site = min(tool, self._last_tool, key=lambda pose: pose[2, 3])
            self._try_of_site = try_number
        elif self._site is self._last_tool and tool[2, 3] < self._site[2, 3]:
            self._site = tool  # the fingers were quicker than the arm
        if abs(opening - self._counted_opening) > MOVED or abs(opening - self._last_opening) < STILL:
            self._counted_opening = opening
        self._last_opening = opening
        self._last_tool = tool
        return self._site, self._try_of_site == try_number
