"""Blocks that have to touch, and so get their homes together: the shapes that they can take, and where."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from toyblocks.planning.symbols import Start, slots_of
from toyblocks.poses import axis_rotation
from toyblocks.skills.common.grasps import skew
from toyblocks.world.facts import NEIGHBOUR_GAP
from toyblocks.world.formulas import Fact

GAP = NEIGHBOUR_GAP / 2  # m between neighbours: as far from touching as from no longer being neighbours
RANDOM_SHAPES = 3  # tried beside the goal's own, if its facts leave the sides open
MOST_SLANT = np.radians(6)  # of a block that a row is built on to
FIRST = -1  # in `Placings.after`, for a block that waits for no other

type Cell = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Placings:
    """S ways to give homes to the K blocks of a group."""

    centres: np.ndarray  # (S, K, 2) m
    yaws: np.ndarray  # (S, K) rad off square
    moved: np.ndarray  # (S, K) False if the block stands there already
    after: np.ndarray  # (S, K) the slot of the neighbour that is put there first, or FIRST

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, index: np.ndarray | list[int]) -> "Placings":
        return Placings(self.centres[index], self.yaws[index], self.moved[index], self.after[index])

    @classmethod
    def joined(cls, parts: Sequence["Placings"]) -> "Placings":
        return cls(*(np.concatenate([getattr(part, entry.name) for part in parts]) for entry in fields(cls)))

    def shifted(self, shifts: np.ndarray) -> "Placings":
        """This one placing, moved by each of `shifts` (S, 2)."""
        copies = self[np.zeros(len(shifts), dtype=int)]
        return Placings(copies.centres + shifts[:, None], copies.yaws, copies.moved, copies.after)


class Link(NamedTuple):
    """`other` has to touch a block on one of these `sides` of it."""

    other: int
    sides: tuple[Cell, ...]
    fact: Fact


def links_of(start: Start, facts: Sequence[Fact], slots: Sequence[int]) -> dict[int, list[Link]]:
    """For each of the blocks, those that these facts have it touch."""
    links: dict[int, list[Link]] = {slot: [] for slot in slots}
    for fact in sorted(facts, key=lambda fact: len(fact.predicate.sides)):
        if sides := fact.predicate.sides:
            first, second = slots_of(fact, start.scene)
            links[second].append(Link(first, sides, fact))
            links[first].append(Link(second, tuple((-x, -y) for x, y in sides), fact))
    return links


def _can_be_put(cell: Cell, taken: Collection[Cell]) -> bool:
    """Whether the cell is free, and so are those on both sides of it along x or along y, for the fingers."""
    x, y = cell
    free_along_x = (x - 1, y) not in taken and (x + 1, y) not in taken
    free_along_y = (x, y - 1) not in taken and (x, y + 1) not in taken
    return cell not in taken and (free_along_x or free_along_y)


class Group:
    """A block alone, or blocks that are joined by facts such as `next_to`.

    `grid` has a cell for each block that touches another, in a shape that is known to suit the goal.
    """

    def __init__(
        self, start: Start, member: int, links: Mapping[int, Sequence[Link]], grid: Mapping[int, Cell]
    ) -> None:
        self._start = start
        self._links = links
        self._grid = grid
        self.slots = [member, *(link.other for _, link in self._outwards([member]))]

    def _outwards(self, begun: Sequence[int], usable: Collection[Link] | None = None) -> Iterator[tuple[int, Link]]:
        """Breadth first from the blocks `begun`: each further block's link, with the block that it is reached from."""
        reached = list(begun)
        for slot in reached:
            for link in self._links[slot]:
                if link.other not in reached and (usable is None or link in usable):
                    reached.append(link.other)
                    yield slot, link

    def _sides(self, slot: int, link: Link, rng: np.random.Generator | None) -> list[Cell]:
        """The sides to try for a link: in random order, or else the grid's first."""
        if rng is not None:
            return [link.sides[index] for index in rng.permutation(len(link.sides))]
        in_grid = tuple(np.subtract(self._grid[link.other], self._grid[slot]))
        return sorted(link.sides, key=lambda side: side != in_grid)

    def _grown(self, begun: dict[int, np.ndarray], yaw: float, rng: np.random.Generator | None) -> Placings | None:
        """One placing that has the blocks `begun` at these centres, and the rest built on to them at this yaw."""
        sizes = self._start.scene.sizes
        turn = axis_rotation(2, yaw)[:2, :2]
        centres = dict(begun)
        origin = next(iter(centres.values()))
        pitch = sizes[self.slots].mean() + GAP
        taken = {slot: np.round((centre - origin) @ turn / pitch).astype(int) for slot, centre in centres.items()}
        after = dict.fromkeys(begun, FIRST)
        for slot, link in self._outwards(list(begun)):
            cells = {tuple(cell) for cell in taken.values()}
            sides = self._sides(slot, link, rng)
            side = next((side for side in sides if _can_be_put(tuple(taken[slot] + side), cells)), None)
            if side is None:
                return None
            distance = (sizes[slot] + sizes[link.other]) / 2 + GAP
            centres[link.other] = centres[slot] + distance * turn @ side
            taken[link.other] = taken[slot] + side
            after[link.other] = slot
        return Placings(
            centres=np.array([[centres[slot] for slot in self.slots]]),
            yaws=np.full((1, len(self.slots)), yaw),
            moved=np.ones((1, len(self.slots)), dtype=bool),
            after=np.array([[after[slot] for slot in self.slots]]),
        )

    def _shapes(self, begun: dict[int, np.ndarray], yaw: float, rng: np.random.Generator) -> list[Placings]:
        has_choices = any(len(link.sides) > 1 for _, link in self._outwards(list(begun)))
        sources = [None, *[rng] * (RANDOM_SHAPES if has_choices else 0)]
        shapes = (self._grown(begun, yaw, source) for source in sources)
        return [shape for shape in shapes if shape is not None]

    def anew(self, rng: np.random.Generator) -> list[Placings]:
        """The group's shapes, square to the table, about the origin. A row is built from its left end."""
        leftmost = min(self.slots, key=lambda slot: self._grid.get(slot, (0, 0))[::-1])
        return self._shapes({leftmost: np.zeros(2)}, 0.0, rng)

    def from_what_stands(self, may_stay: Collection[int], rng: np.random.Generator) -> list[Placings]:
        """The placings that leave a block, and those that are rightly beside it, where they stand."""
        scene = self._start.scene
        links = (link for slot in self.slots for link in self._links[slot])
        true_links = {link for link in links if link.other in may_stay and self._start.holds(link.fact)}
        placings = []
        waiting = [slot for slot in self.slots if slot in may_stay]
        while waiting:
            kept = [waiting[0], *(link.other for _, link in self._outwards(waiting[:1], true_links))]
            waiting = [slot for slot in waiting if slot not in kept]
            yaw = float(np.mean([skew(scene, slot) for slot in kept]))
            if len(kept) < len(self.slots) and abs(yaw) > MOST_SLANT:
                continue
            for shape in self._shapes({slot: scene.poses[slot, :2] for slot in kept}, yaw, rng):
                for slot in kept:
                    shape.moved[0, self.slots.index(slot)] = False
                    shape.yaws[0, self.slots.index(slot)] = skew(scene, slot)
                placings.append(shape)
        return placings
