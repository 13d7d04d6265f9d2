"""Finding homes by coordinate descent: one group at a time takes its cheapest placing, given those of the others.

Facts come in only through their `slack`, so a new fact about positions needs nothing here.
"""

import numpy as np

from toyblocks.planning.layout.groups import FIRST, Group, Placings, links_of
from toyblocks.planning.symbols import HAND, TABLE, Goal, Start, chain_under, position_wishes, slots_of
from toyblocks.skills.base import Home
from toyblocks.skills.common.landing import (
    finger_room,
    half_diagonal,
    hand_room,
    region_cost,
    turning_costs,
    within_reach,
)
from toyblocks.world.regions import Region

SWEEPS = 12  # over all groups, at the most
SAMPLES = 200  # random positions for each shape, in each sweep
LEAST_SLACK = 0.003  # m by which a fact must hold where a block is put; it lands within about 1 mm
AMPLE_SLACK = 0.5  # edges by which it had best hold, to be plain in a picture
CELL_ROOMS = np.arange(1.5, 0.25, -0.05)  # edges between blocks in a region, from roomy to tight
OFF_THE_TABLE = -10.0  # m of x and y at which blocks without a home are imagined: they can be cleared away
FAILURES_BEFORE_STIRRING = 2  # failed attempts after which blocks that could stay may be moved all the same
STIRRED_SHARE = 0.5  # of those blocks that are then moved
OVERSHOOT = 0.05  # of the area, by which draws run over its border and are brought back: tight layouts need the edge
INSIDE = 1e-6  # of the area, by which they then lie inside it

# A cost of 1 is worth picking and placing one block.
CARRYING_COST = 0.5  # per m
SCANT_COST = 0.4  # of a fact that only just holds
CLEARING_COST = 1.2  # of a block in the way that has no reason of its own to move
LEAVING_COST = 0.6  # of one that has
CRAMPED_COST = 2.0  # of another group's home in the fingers' way
OFF_CELL_COST = 20.0  # of a spot in a region that is none of its cells, and so may take up several
BORDER_COST = 50.0  # per m by which such a spot is too near the border for the fingers
RANDOM_COST = 0.2  # at the most, times the number of the attempt
FALSE_COST = 1e3  # of any fact that is false
DEPTH_COST = 1e7  # per m squared by which it is, which leads the descent to where all can hold


def _cells(region: Region, edge: float, count: int) -> np.ndarray:
    """(K, 2) the roomiest grid in the region that takes `count` blocks, or else the tightest."""
    for room in CELL_ROOMS:
        cells = region.cells(edge, room * edge)
        if len(cells) >= count:
            break
    return cells


class _Descent:
    """Homes go to the lowest block of each stack that the goal builds: its base. The blocks above it ride along."""

    def __init__(self, start: Start, goal: Goal, failures: int, rng: np.random.Generator) -> None:
        self._start = start
        scene = start.scene
        self._scene = scene
        self._goal = goal
        self._rng = rng
        self._random_cost = RANDOM_COST * (1 + failures)
        target = goal.target

        self._wishes = position_wishes(target)
        # What a fact is about comes first, so "a is left of b" moves a rather than b.
        named = [scene.slot(fact.blocks[0]) for fact in self._wishes]
        named += [slot for fact in self._wishes for slot in slots_of(fact, scene)]
        bases = list(dict.fromkeys(map(self._base_of, named)))
        self._stacks = {base: self._stack_on(base) for base in bases}
        for fact in target.facts:
            if fact.predicate.needs_view and self._base_of(scene.slot(fact.blocks[0])) in bases:
                self._wishes[fact] = True

        self._may_stay = {base for base in bases if self._stands_right(base)}
        if failures >= FAILURES_BEFORE_STIRRING:
            self._may_stay = {base for base in sorted(self._may_stay) if rng.random() < 1 - STIRRED_SHARE}

        links = links_of(start, target.relations, bases)
        grid = {scene.slot(name): cell for name, cell in target.cells.items()}
        self._groups: list[Group] = []
        for base in bases:
            if not any(base in group.slots for group in self._groups):
                self._groups.append(Group(start, base, links, grid))
        self._cells = self._cells_by_group()
        self._chosen: dict[Group, Placings] = {}

        #: (N, 3) the blocks' centres as they are imagined now.
        self._centres = np.full((len(scene.blocks), 3), OFF_THE_TABLE)
        for base, stack in self._stacks.items():
            self._centres[stack] = self._stack_centres(base, scene.poses[None, base, :2], np.zeros(1, dtype=bool))[0]

    def _base_of(self, slot: int) -> int:
        return [slot, *chain_under(self._goal.supports, slot)][-1]

    def _stack_on(self, base: int) -> list[int]:
        """The base, and the blocks that the goal has on it from the bottom up."""
        riders = [slot for slot in self._goal.supports if slot != base and self._base_of(slot) == base]
        return [base, *sorted(riders, key=lambda slot: len(chain_under(self._goal.supports, slot)))]

    def _stands_right(self, base: int) -> bool:
        """Whether the rest of the goal lets this block be."""
        start = self._start
        goal = self._goal
        support = start.supports[base]
        under = chain_under(dict(enumerate(start.supports)), base)
        if support == HAND or (support != TABLE and base in goal.supports) or not goal.blocks.isdisjoint(under):
            return False
        if base in goal.square and not start.square[base]:
            return False
        return base not in goal.orientations or start.orientations[base] in goal.orientations[base]

    def _cells_by_group(self) -> dict[Group, tuple[Region, np.ndarray]]:
        """For each group of which a fact wants a block with a region: that region and its cells."""
        scene = self._scene
        group_of = {base: group for group in self._groups for base in group.slots}
        regions = {
            group_of[self._base_of(scene.slot(fact.blocks[0]))]: scene.region(name)
            for fact, wanted in self._wishes.items()
            if wanted
            for name in fact.regions
        }
        cells: dict[Group, tuple[Region, np.ndarray]] = {}
        for region in dict.fromkeys(regions.values()):
            groups = [group for group in regions if regions[group] == region]
            bases = [base for group in groups for base in group.slots]
            cells |= dict.fromkeys(groups, (region, _cells(region, scene.sizes[bases].max(), len(bases))))
        return cells

    def _stack_centres(self, base: int, spots: np.ndarray, moved: np.ndarray) -> np.ndarray:
        """(S, H, 3) the centres of the stack on a base at each of `spots` (S, 2); on the table if `moved` (S,)."""
        scene = self._scene
        sizes = scene.sizes[self._stacks[base]]
        floors = np.where(moved, scene.table_height, scene.poses[base, 2] - sizes[0] / 2)
        heights = floors[:, None] + sizes.cumsum() - sizes / 2
        return np.dstack([spots[:, None].repeat(len(sizes), axis=1), heights])

    def _layouts(self, group: Group, placings: Placings) -> np.ndarray:
        """(S, N, 3) all blocks' centres, with the group at each of its placings."""
        layouts = np.tile(self._centres, (len(placings), 1, 1))
        for index, base in enumerate(group.slots):
            spots = placings.centres[:, index]
            layouts[:, self._stacks[base]] = self._stack_centres(base, spots, placings.moved[:, index])
        return layouts

    def _candidates(self, group: Group) -> list[Placings]:
        area = self._scene.area
        parts = group.from_what_stands(self._may_stay, self._rng)
        for shape in group.anew(self._rng):
            offsets = shape.centres[0]
            lowest = area.lower - offsets.min(axis=0)
            highest = area.upper - offsets.max(axis=0)
            shares = self._rng.uniform(-OVERSHOOT, 1 + OVERSHOOT, (SAMPLES, 2)).clip(INSIDE, 1 - INSIDE)
            parts.append(shape.shifted(lowest + shares * (highest - lowest)))
            if group in self._cells:
                parts.append(self._in_region(group, shape))
        if group in self._chosen:
            parts.append(self._chosen[group])
        return parts

    def _in_region(self, group: Group, shape: Placings) -> Placings:
        """A block alone at each cell of its region, in line with the border if it may be; a row anywhere over it."""
        region, cells = self._cells[group]
        if len(group.slots) > 1:
            middles = region.to_base(self._rng.uniform(-0.5, 0.5, (SAMPLES, 2)) * region.size)
            return shape.shifted(np.vstack([region.centre, middles]) - shape.centres[0].mean(axis=0))
        placings = shape.shifted(cells)
        if self._goal.square.isdisjoint(self._stacks[group.slots[0]]):
            placings.yaws[:] = (region.yaw + np.pi / 4) % (np.pi / 2) - np.pi / 4
        return placings

    def _slacks(self, group: Group, placings: Placings) -> tuple[np.ndarray, np.ndarray]:
        """(S, F) twice, for the F facts that the group bears on: by how much (m) each holds, and has to."""
        scene = self._scene
        layouts = self._layouts(group, placings)
        is_moved = np.zeros((len(placings), len(scene.blocks)), dtype=bool)
        for other, chosen in (self._chosen | {group: placings}).items():
            is_moved[:, other.slots] = chosen.moved
        slacks = []
        needed = []
        for fact, wanted in self._wishes.items():
            bases = [self._base_of(slot) for slot in slots_of(fact, scene)]
            if fact.predicate.needs_view or set(bases) & set(group.slots):
                slack = fact.predicate.slack(fact, scene, layouts, wanted)
                slacks.append(slack if wanted else -slack)
                # What is true of blocks that stay needs no allowance for landing.
                needed.append(LEAST_SLACK * is_moved[:, bases].any(axis=1))
        return np.column_stack(slacks), np.column_stack(needed)

    def _ground_costs(self, group: Group, base: int, spots: np.ndarray) -> np.ndarray:
        """(S,) for putting a base at each of `spots` (S, 2), whatever the other blocks do; infinite where it can't."""
        scene = self._scene
        edge = scene.sizes[base]
        costs = 1 + CARRYING_COST * np.linalg.norm(spots - scene.poses[base, :2], axis=1)
        if self._start.unturned(self._goal):
            costs += turning_costs(scene, spots)
        by_regions = region_cost(scene, spots, edge)
        allowed = scene.area.contains(spots)
        if group in self._cells:
            region, cells = self._cells[group]
            depths = region.depth(spots)
            # A neighbour may lie across a zone's border, but not across a wall.
            is_over = depths > (half_diagonal(edge) if region.wall_height else -edge)
            is_cell = np.isclose(spots[:, None], cells).all(axis=2).any(axis=1) & (len(group.slots) == 1)
            off_cell = OFF_CELL_COST + BORDER_COST * np.maximum(finger_room(scene.robot) - depths, 0)
            by_regions = np.select([is_cell, is_over], [0, off_cell], by_regions)
            allowed |= depths > 0
        allowed &= within_reach(scene, spots, scene.sizes[self._stacks[base]].sum())
        return np.where(allowed, costs + by_regions, np.inf)

    def _closeness(self, group: Group, placings: Placings, centres: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """(S, K, M) from 0 to 1: how far each of `centres` (M, 2) is within `reach` (M,) of each moved block."""
        distances = np.linalg.norm(placings.centres[:, :, None] - centres, axis=3)
        half_edge = self._scene.sizes[group.slots].mean() / 2
        return ((reach - distances) / half_edge).clip(0, 1) * placings.moved[..., None]

    def _clearing_costs(self, group: Group, placings: Placings) -> np.ndarray:
        """(S,) for the blocks that stand where the group or the gripper has to go."""
        scene = self._scene
        is_raised = np.array(self._start.supports) >= 0
        room = np.where(is_raised, hand_room(scene.robot), finger_room(scene.robot))
        closeness = self._closeness(group, placings, scene.poses[:, :2], room + half_diagonal(scene.sizes))
        for index, base in enumerate(group.slots):
            closeness[:, index, base] = 0
            closeness[:, :, base] *= placings.moved[:, index, None]
        costs = np.full(len(scene.blocks), CLEARING_COST)
        costs[list(self._stacks)] = LEAVING_COST
        return closeness.max(axis=1) @ costs

    def _others(self, group: Group) -> list[tuple[Group, Placings]]:
        return [(other, chosen) for other, chosen in self._chosen.items() if other is not group]

    def _cramping_costs(self, group: Group, placings: Placings) -> np.ndarray:
        """(S,) for the homes of other groups that are in the gripper's way."""
        scene = self._scene
        costs = np.zeros(len(placings))
        for other, chosen in self._others(group):
            is_tall = any(len(self._stacks[base]) > 1 for base in (*group.slots, *other.slots))
            room = hand_room(scene.robot) if is_tall else finger_room(scene.robot)
            reach = room + half_diagonal(scene.sizes[other.slots])
            costs += CRAMPED_COST * self._closeness(group, placings, chosen.centres[0], reach).max(axis=1).sum(axis=1)
        return costs

    def _overlaps(self, group: Group, placings: Placings) -> np.ndarray:
        """(S,) the most (m) by which a block of the group may overlap one of another group, whatever their yaws."""
        sizes = self._scene.sizes
        overlaps = np.zeros(len(placings))
        for other, chosen in self._others(group):
            distances = np.linalg.norm(placings.centres[:, :, None] - chosen.centres[0], axis=3)
            corner_to_corner = half_diagonal(sizes[group.slots][:, None] + sizes[other.slots])
            either_moved = placings.moved[..., None] | chosen.moved[0]
            overlaps = np.maximum(overlaps, ((corner_to_corner - distances) * either_moved).max(axis=(1, 2)))
        return overlaps

    def _improve(self, group: Group) -> bool:
        """Give the group its cheapest placing. Returns whether that makes its facts true and overlaps no other."""
        parts = self._candidates(group)
        if not parts:
            return False
        placings = Placings.joined(parts)
        slacks, needed = self._slacks(group, placings)
        shortfalls = np.column_stack([np.maximum(needed - slacks, 0), self._overlaps(group, placings)])
        costs = FALSE_COST * shortfalls.any(axis=1) + DEPTH_COST * (shortfalls**2).sum(axis=1)

        ample = AMPLE_SLACK * self._scene.sizes.mean()
        costs += SCANT_COST * (1 - slacks / ample).clip(0, 1).max(axis=1)
        costs += self._clearing_costs(group, placings)
        costs += self._cramping_costs(group, placings)
        for index, base in enumerate(group.slots):
            ground_costs = self._ground_costs(group, base, placings.centres[:, index])
            costs += np.where(placings.moved[:, index], ground_costs, 0)
        costs += self._rng.uniform(0, self._random_cost, len(placings)) * placings.moved.any(axis=1)

        best = int(costs.argmin())
        if np.isinf(costs[best]):
            return False
        self._chosen[group] = placings[[best]]
        self._centres = self._layouts(group, self._chosen[group])[0]
        return not shortfalls[best].any()

    def _homes(self) -> tuple[Home, ...]:
        homes = []
        for group, chosen in self._chosen.items():
            for index, base in enumerate(group.slots):
                x, y = chosen.centres[0, index].tolist()
                after = int(chosen.after[0, index])
                homes.append(Home(base, (x, y), float(chosen.yaws[0, index]), None if after == FIRST else after))
        return tuple(homes)

    def run(self) -> tuple[Home, ...]:
        for sweep in range(SWEEPS):
            outcomes = [self._improve(group) for group in self._groups]
            # In the first sweep a group sees the later ones where they stand, not where they will.
            if all(outcomes) and (sweep or len(self._groups) == 1):
                return self._homes()
        return ()


def find_homes(start: Start, goal: Goal, failures: int, rng: np.random.Generator) -> tuple[Home, ...]:
    """Homes that make the goal's facts about positions true with few moves; () if none are found.

    The more `failures` there have been with other homes, the more these are left to chance.
    """
    return _Descent(start, goal, failures, rng).run()
