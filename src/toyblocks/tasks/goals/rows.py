"""Laying out blocks that must touch on a grid, one edge to a cell, to see whether their rows can be built."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from toyblocks.tasks.goals.order import Order
from toyblocks.tasks.goals.targets import Target
from toyblocks.world.formulas import Fact
from toyblocks.world.orientations import SIDES

type Cell = tuple[int, int]

#: Rows from left to right come first: they hide nothing, and the workspace is widest that way.
PREFERRED_WAYS = (SIDES["right"], SIDES["left"], SIDES["back"], SIDES["front"])
MAX_TRIES = 2000  # cells, for one group


class Link(NamedTuple):
    """`block` touches `neighbour`, which comes earlier in its group, and lies one of these `ways` from it."""

    block: str
    neighbour: str
    ways: tuple[Cell, ...]


def linked_to(first: str, facts: Sequence[Fact]) -> list[Link]:
    """The links that lead outward from a block through the facts that make blocks touch, nearest first."""
    ways: dict[tuple[str, str], set[Cell]] = {}
    for fact in facts:
        if sides := fact.predicate.sides:
            one, other = fact.args
            ways.setdefault((other, one), set(PREFERRED_WAYS)).intersection_update(sides)
            ways.setdefault((one, other), set(PREFERRED_WAYS)).intersection_update((-x, -y) for x, y in sides)
    links = []
    reached = [first]
    for neighbour in reached:  # it grows as it is gone through
        for (start, block), allowed in ways.items():
            if start == neighbour and block not in reached:
                reached.append(block)
                links.append(Link(block, neighbour, tuple(way for way in PREFERRED_WAYS if way in allowed)))
    return links


def _stack_from(base: str, covers: Mapping[str, str]) -> list[str]:
    stack = [base]
    while stack[-1] in covers:
        stack.append(covers[stack[-1]])
    return stack


class _Grid:
    """A depth-first search for the cells of one group."""

    def __init__(self, target: Target, order: Order | None, bases: Collection[str]) -> None:
        self._order = order
        self._apart = [fact for fact in target.absent if fact.predicate.sides]
        stacks = {base: _stack_from(base, target.covers) for base in bases}
        self._heights = {base: len(stack) for base, stack in stacks.items()}
        # For each stack, the lowest level at which no block may stand directly in front.
        self._in_view_from = {
            base: min(levels)
            for base, stack in stacks.items()
            if (levels := [level for level, name in enumerate(stack) if name in target.unhidden])
        }
        self._tries = 0

    def layouts(self, cells: dict[str, Cell], links: Sequence[Link]) -> Iterator[dict[str, Cell]]:
        if not links:
            yield cells
            return
        link = links[0]
        x, y = cells[link.neighbour]
        for way_x, way_y in link.ways:
            self._tries += 1
            if self._tries > MAX_TRIES:
                return
            cell = (x + way_x, y + way_y)
            steps = {other: (cell[0] - other_x, cell[1] - other_y) for other, (other_x, other_y) in cells.items()}
            if all(self._may_lie(link.block, step, other) for other, step in steps.items()):
                yield from self.layouts({**cells, link.block: cell}, links[1:])

    def _may_lie(self, block: str, step: Cell, other: str) -> bool:
        """Whether `block` may lie `step` from `other`."""
        back = (-step[0], -step[1])
        return step != (0, 0) and self._allows(block, step, other) and self._allows(other, back, block)

    def _allows(self, block: str, step: Cell, other: str) -> bool:
        if step == SIDES["front"] and other in self._in_view_from and self._heights[block] > self._in_view_from[other]:
            return False
        if any(fact.args == (block, other) and step in fact.predicate.sides for fact in self._apart):
            return False
        if self._order is None:
            return True
        least = self._order.least[:, self._order.names.index(block), self._order.names.index(other)]
        return bool((least <= step).all())


def grid_layout(target: Target, order: Order | None) -> dict[str, Cell] | None:
    """A cell for each block that must touch another, group by group; None if some group has no layout."""
    touching = [fact for fact in target.facts if fact.predicate.sides]
    cells: dict[str, Cell] = {}
    for fact in touching:
        first = fact.args[0]
        if first in cells:
            continue
        links = linked_to(first, touching)
        grid = _Grid(target, order, [first, *(link.block for link in links)])
        group = next(grid.layouts({first: (0, 0)}, links), None)
        if group is None:
            return None
        cells |= group
    return cells


def _shut_in(cells: Mapping[str, Cell]) -> dict[str, Cell]:
    """The blocks of one group that have a neighbour along x and one along y, so that the fingers fit on neither."""
    taken = set(cells.values())
    return {
        name: (x, y)
        for name, (x, y) in cells.items()
        if taken & {(x - 1, y), (x + 1, y)} and taken & {(x, y - 1), (x, y + 1)}
    }


def packed_blocks(target: Target) -> list[str]:
    """The blocks of the target's rows that no grasp reaches, however many of the others are taken away."""
    packed: set[str] = set()
    for first in target.cells:
        group = [first, *(link.block for link in linked_to(first, target.facts))]
        cells = {name: target.cells[name] for name in group}
        while (remaining := _shut_in(cells)) != cells:
            cells = remaining
        packed.update(cells)
    return sorted(packed)
