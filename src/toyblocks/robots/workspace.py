"""The table, and the part of it that a robot works on. Metres, in the robot's base frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from toyblocks.robots.links import Array

#: As many as can all lie on a large arm's table, with room for the fingers between them.
MAX_BLOCKS = 16


@dataclass(frozen=True, eq=False)
class LeanReach:
    """The distances from the first joint's axis at which the tool can lean so, at H heights and for L leans."""

    heights: Array  # (H,) z of the tool
    leans: Array  # (L,) the component of the tool's z axis that points away from the base
    nearest: Array  # (H, L)
    furthest: Array  # (H, L); less than `nearest` where there is no such place


@dataclass(frozen=True, eq=False)
class Workspace:
    table_lower: Array  # (2,) a corner of the top. It begins in front of the stand, so it can lie below the base
    table_upper: Array  # (2,)
    table_thickness: float
    lower: Array  # (2,) block centres start, and are put down, inside this rectangle
    upper: Array  # (2,)
    inner_radius: float  # from the base's origin, inside which the hand comes too near the robot itself
    tower_reach: Array  # (n, 2) rows of a block top's z, and how far from the base's origin it can be set down
    lean_table: LeanReach
    block_size: tuple[float, float]  # the default range of edges
    table_height: tuple[float, float]  # the default range of the top's z
    scale: float  # the robot's size, as a share of one that reaches about 0.8 m

    @property
    def centre(self) -> np.ndarray:
        return (self.lower + self.upper) / 2

    @property
    def max_tower_top(self) -> float:
        """The highest z at which the top of a tower can be built."""
        return float(self.tower_reach[-1, 0])

    def reach_radius(self, top: float) -> float:
        """How far from the base's origin the gripper can set a block down from above, for a block top at z = `top`."""
        return float(np.interp(top, self.tower_reach[:, 0], self.tower_reach[:, 1]))

    def lean_reach(self, outward: ArrayLike, height: ArrayLike = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most distance (...) from the first joint's axis at which the tool can lean so.

        `outward` (...) is the component of the tool's z axis that points away from the base, and `height` (...) its z.
        """
        table = self.lean_table
        outward = np.asarray(outward)
        if len(table.heights) == 1:
            return np.interp(outward, table.leans, table.nearest[0]), np.interp(outward, table.leans, table.furthest[0])
        # With the table's rows end to end, a lean's place in one row gives its place in all.
        row, upper_share = np.divmod(np.interp(np.asarray(height), table.heights, range(len(table.heights))), 1)
        below = row * len(table.leans) + np.interp(outward, table.leans, range(len(table.leans)))
        above = below + len(table.leans)
        places = np.arange(table.nearest.size)

        def look_up(values: np.ndarray) -> np.ndarray:
            lower = np.interp(below, places, values.ravel())
            return lower + upper_share * (np.interp(above, places, values.ravel()) - lower)

        return look_up(table.nearest), look_up(table.furthest)
