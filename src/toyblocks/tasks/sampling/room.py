"""How much a robot can build in its part of the table, whatever block size and table height a scene draws."""

import math
from dataclasses import dataclass

import numpy as np

from toyblocks.robots import Robot
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.world.areas import Area, Rectangle
from toyblocks.world.scene import area_of

FINGER_SHARE = 0.7  # of the robot's largest default edge: the room that an opening finger needs beside a block
LEAST_FINGER_GAP = 0.031  # m: a small arm's fingers are hardly thinner than a large one's
ROW_GAP = 0.004  # m that the robot leaves between the blocks of a row


def finger_gap(robot: Robot) -> float:
    """The metres beside a block in which this robot's fingers can open."""
    return max(FINGER_SHARE * robot.workspace.block_size[1], LEAST_FINGER_GAP)


@dataclass(frozen=True)
class Room:
    """The limits with the largest blocks on the highest table."""

    robot: Robot
    areas: tuple[Rectangle, ...]  # none for the whole workspace
    physics: PhysicsSettings  # with the robot's ranges filled in

    @property
    def area(self) -> Area:
        return area_of(self.robot, self.areas)

    @property
    def edge(self) -> float:
        return self.physics.block_size[1]

    @property
    def row_pitch(self) -> float:
        """Metres from one centre to the next in a row."""
        return self.edge + ROW_GAP

    @property
    def tallest_tower(self) -> int:
        """The most blocks in one tower."""
        workspace = self.robot.workspace
        tallest = self.physics.tallest_below(workspace.max_tower_top)
        if not self.areas:
            return tallest
        nearest = math.hypot(*self.area.nearest(np.zeros(2)))
        tops = (self.physics.table_height[1] + height * self.edge for height in range(1, tallest + 1))
        return sum(workspace.reach_radius(top) > nearest + self.edge / 2 for top in tops)

    @property
    def longest_row(self) -> int:
        """The most blocks in one row from left to right."""
        return int(max(rectangle.size[1] for rectangle in self.area.rectangles) / self.row_pitch) + 1

    @property
    def most_blocks(self) -> int:
        """How many blocks can all lie on the table, with room for a finger between each and the next."""
        pitch = self.edge + finger_gap(self.robot)
        return int(sum(math.prod(length / pitch + 1 for length in one.size) for one in self.area.rectangles))
