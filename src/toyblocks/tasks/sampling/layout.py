"""Where on the table the stacks of a start scene stand."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from toyblocks.tasks.goals import Target
from toyblocks.tasks.goals.order import Order, sets_an_order
from toyblocks.tasks.goals.rows import PREFERRED_WAYS, Cell
from toyblocks.tasks.sampling.cubes import Cube, Stack, beside, collide, moved
from toyblocks.tasks.sampling.room import finger_gap
from toyblocks.tasks.sampling.sight import Side, Sight
from toyblocks.world.areas import Rectangle
from toyblocks.world.formulas import Condition, Fact, fact_of
from toyblocks.world.orientations import SIDES
from toyblocks.world.regions import Region
from toyblocks.world.scene import Scene

CLOSE_GAP = (0.003, 0.025)  # m between crowded blocks: too little for an open finger
TOUCHING_GAP = (0.003, 0.008)  # m between blocks that must be next to each other, which allows 0.01
LOW_STACK = 3  # blocks; beside a taller stack the hand cannot come down at all
TOWER_ROOM = 0.13  # m from such a stack's axis to any other, at scale 1: half the hand's width, and half a block
MARGIN = 0.002  # m by which a relation is true or false, so that it stays so as the blocks settle
ZONE_GAP = 0.005  # m between a zone and a block that is not in it
CELL_SCATTER = 0.25  # of the fingers' room, by which a block in a region starts off the middle of its place

TRIES = 60  # spots for each group
ROOMY_TRIES = 30  # the first of them keep TOWER_ROOM, which a full table may not have
CROWDED_TRIES = 15  # the first of them are close to another block, if the group is to be

#: The ways along the table, each a quarter turn anticlockwise from the one before, beginning at +x.
_WAYS = tuple(SIDES.values())


class Member(NamedTuple):
    """A stack about the origin. In a group it touches the earlier stack `neighbour`, on one of its sides `ways`."""

    stack: Stack
    neighbour: int = 0
    ways: tuple[Cell, ...] = PREFERRED_WAYS


def _checked_early(condition: Condition) -> bool:
    """Whether a condition is settled once its own blocks are placed, and isn't met by how rows are built."""
    fact = fact_of(condition)
    return fact.predicate.positional and not fact.predicate.sides and len(fact.args) > 1


class Layout:
    """One draw of the places of a scene's blocks, such that `target` holds and the sides in `shown` are seen."""

    def __init__(
        self, scene: Scene, target: Target, shown: Mapping[int, Side], sight: Sight, rng: np.random.Generator
    ) -> None:
        self._scene = scene
        self._shown = shown
        self._sight = sight
        self._rng = rng
        self._workspace = scene.robot.workspace
        self._rectangles = scene.area.rectangles
        self._room = finger_gap(scene.robot)
        self._conditions = list(filter(_checked_early, target.conditions))
        has_order = any(map(sets_an_order, target.conditions))
        self._order = Order.of(target.conditions, scene.names) if has_order else None
        self._homes = {scene.slot(fact.args[0]): scene.region(name) for fact in target.facts for name in fact.regions}
        self._stacks: list[Stack] = []

    def place(self, groups: Sequence[Sequence[Member]], crowding: float) -> list[Cube] | None:
        """Every block in its place; None if this draw left no room.

        Spots are uniform over the area, but with the chance `crowding` a group starts close to an earlier one.
        """
        # Rows and tall stacks have the fewest spots to choose from, so they choose first.
        for group in sorted(groups, key=lambda group: (-len(group), -len(group[0].stack))):
            stacks = self._place_group(group, is_crowded=self._rng.random() < crowding)
            if not stacks:
                return None
            self._stacks += stacks
        return [cube for stack in self._stacks for cube in stack]

    def _place_group(self, group: Sequence[Member], is_crowded: bool) -> list[Stack] | None:
        first = group[0].stack
        home = self._home_of(cube for member in group for cube in member.stack)
        for attempt in range(TRIES):
            if home:
                spot = self._spot_in(home)
            elif is_crowded and self._stacks and attempt < CROWDED_TRIES:
                spot = self._spot_beside_another(first[0])
            else:
                spot = self._spot_anywhere(first[0])
            stack = moved(first, *spot)
            if not self._fits(stack, self._stacks, home) or (attempt < ROOMY_TRIES and not self._has_room(stack)):
                continue
            if stacks := self._with_neighbours(stack, group[1:], home):
                return stacks
        return None

    def _home_of(self, cubes: Iterable[Cube]) -> Region | None:
        """The region in which one of these blocks must start, and so the stack or row of them all."""
        return next((self._homes[cube.slot] for cube in cubes if cube.slot in self._homes), None)

    def _spot_in(self, region: Region) -> tuple[float, float]:
        cell = self._rng.choice(region.cells(float(self._scene.sizes.max()), self._room))
        x, y = (cell + CELL_SCATTER * self._room * self._rng.uniform(-1, 1, 2)).tolist()
        return x, y

    def _spot_beside_another(self, base: Cube) -> tuple[float, float]:
        which, way, closeness = self._rng.random(3).tolist()
        other = self._stacks[int(which * len(self._stacks))][0]
        gap = CLOSE_GAP[0] + closeness * (CLOSE_GAP[1] - CLOSE_GAP[0])
        return beside(base, other, way * math.tau, gap)

    def _spot_anywhere(self, base: Cube) -> tuple[float, float]:
        along, across, which = self._rng.random(3).tolist()
        rectangles = self._rectangles
        if self._order:
            bounds = self._bounds(self._order, base)
            rectangles = tuple(filter(None, map(bounds.overlap, rectangles))) or rectangles
        up_to = list(accumulate(math.prod(rectangle.size) for rectangle in rectangles))
        rectangle = rectangles[bisect_left(up_to, which * up_to[-1])]
        length, width = rectangle.size
        return rectangle.lower[0] + along * length, rectangle.lower[1] + across * width

    def _bounds(self, order: Order, base: Cube) -> Rectangle:
        """Where a block keeps its order with those that are placed, and leaves room for those that are not."""
        area = self._scene.area
        lowest = np.tile(area.lower, (len(order.names), 1))
        highest = np.tile(area.upper, (len(order.names), 1))
        for stack in self._stacks:
            for cube in stack:
                lowest[cube.slot] = highest[cube.slot] = cube.x, cube.y
        lower_x, lower_y = (lowest.T + order.least[:, base.slot] * base.size).max(axis=1).tolist()
        upper_x, upper_y = (highest.T - order.least[:, :, base.slot] * base.size).min(axis=1).tolist()
        return Rectangle((lower_x, lower_y), (upper_x, upper_y))

    def _with_neighbours(self, first: Stack, members: Sequence[Member], home: Region | None) -> list[Stack] | None:
        stacks = [first]
        for member in members:
            other = stacks[member.neighbour][0]
            for side in self._rng.permutation(len(_WAYS)).tolist():
                if _WAYS[side] not in member.ways:
                    continue
                heading = other.yaw + side * math.pi / 2
                stack = moved(member.stack, *beside(member.stack[0], other, heading, self._rng.uniform(*TOUCHING_GAP)))
                if self._fits(stack, [*self._stacks, *stacks], home) and self._is_graspable(other, stack[0], home):
                    stacks.append(stack)
                    break
            else:
                return None
        return stacks

    def _is_graspable(self, one: Cube, other: Cube, home: Region | None) -> bool:
        """Whether a bin's walls leave room for the fingers across two blocks that touch."""
        if home is None or not home.wall_height:
            return True
        centres = np.array([[one.x, one.y], [other.x, other.y]])
        along_x, along_y = (centres[1] - centres[0]) / np.linalg.norm(centres[1] - centres[0])
        across = np.array([-along_y, along_x]) * (other.size / 2 + (1 - CELL_SCATTER) * self._room)
        return bool((home.depth(np.vstack([centres + across, centres - across])) > 0).all())

    def _has_room(self, stack: Stack) -> bool:
        base = stack[0]
        towers = (other[0] for other in self._stacks if max(len(stack), len(other)) > LOW_STACK)
        room = TOWER_ROOM * self._workspace.scale
        return all(math.hypot(base.x - other.x, base.y - other.y) >= room for other in towers)

    def _fits(self, stack: Stack, placed: Sequence[Stack], home: Region | None) -> bool:
        others = [cube for other in placed for cube in other]
        return (
            self._is_in_reach(stack)
            and not any(collide(cube, other) for cube in stack for other in others)
            and all(self._suits_region(stack[0], region, region is home) for region in self._scene.regions)
            and self._keeps_views(stack, others)
            and self._keeps_relations(stack, others)
        )

    def _is_in_reach(self, stack: Stack) -> bool:
        reach = self._workspace.reach_radius(stack[-1].top)
        return all(
            math.hypot(cube.x, cube.y) <= reach and any(one.contains(cube.x, cube.y) for one in self._rectangles)
            for cube in stack
        )

    def _suits_region(self, base: Cube, region: Region, is_inside: bool) -> bool:
        """Whether the block is wholly inside or outside. A bin can't be moved, so a finger must fit outside it."""
        centre = np.array([base.x, base.y])
        turn = base.yaw - region.yaw
        half_width = base.size / 2 * (abs(math.cos(turn)) + abs(math.sin(turn)))
        if is_inside:
            return bool(region.depth(centre) > half_width + MARGIN)
        return bool(region.distance(centre) > half_width + (self._room if region.wall_height else ZONE_GAP))

    def _keeps_views(self, stack: Stack, others: Sequence[Cube]) -> bool:
        shown = self._shown
        is_seen = all(self._sight.sees(cube, shown[cube.slot], others) for cube in stack if cube.slot in shown)
        return is_seen and all(self._sight.sees(cube, shown[cube.slot], stack) for cube in others if cube.slot in shown)

    def _keeps_relations(self, stack: Stack, others: Sequence[Cube]) -> bool:
        if not self._conditions:
            return True
        names = self._scene.names
        centres = np.zeros((1, len(names), 3))
        for cube in (*stack, *others):
            centres[0, cube.slot] = cube.x, cube.y, cube.z
        new = {names[cube.slot] for cube in stack}
        placed = new.union(names[cube.slot] for cube in others)
        for condition in self._conditions:
            fact = fact_of(condition)
            if placed.issuperset(fact.blocks) and not new.isdisjoint(fact.blocks):
                is_wanted = isinstance(condition, Fact)
                slack = fact.predicate.slack(fact, self._scene, centres, strict=is_wanted)[0]
                if (slack if is_wanted else -slack) < MARGIN:
                    return False
        return True
