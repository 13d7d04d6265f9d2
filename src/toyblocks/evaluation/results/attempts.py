"""Which skills a policy tried and how each went, read from the motion alone, and which blocks it upset on the way."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from toyblocks.robots.panda import tool_transform
from toyblocks.sim.simulator import Trace
from toyblocks.skills.pick import LEAST_LIFT
from toyblocks.vecgen.verify import NUDGE
from toyblocks.world import orientations
from toyblocks.world.facts import GRIP_SLACK, SQUARE_ANGLE, held_block, holds, on_table, stacking, tilt
from toyblocks.world.formulas import Formula, facts_in
from toyblocks.world.scene import Scene

SHORTEST_GRIP = 5  # ticks; fingers that close beside a block pass through its width more quickly
SETTLING = 10  # ticks after letting go, at which a landing is judged
TUMBLING = 50  # ticks for which a knocked block moves through no fault of the policy
HIGHEST_DROP = 0.015  # m that a block may sink once it is let go
AIMED = 1.5  # edges from a block's centre within which closing the fingers is a try at it
LEAST_PUSH = 0.01  # m


@dataclass(frozen=True)
class Tried:
    action: str  # as `goal.action`
    end: int  # the tick at which it was judged
    succeeded: bool


def _runs(flags: np.ndarray, least: int = 1) -> list[tuple[int, int]]:
    """The start and the end of each stretch of at least that many true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return [(start, end) for start, end in edges.tolist() if end - start >= least]


class Motion:
    """An episode's trace, cut into grips and pushes. `knocked` is the tick and the slot of a perturbation."""

    def __init__(self, start: Scene, goal: Formula, trace: Trace, knocked: tuple[int, int] | None = None) -> None:
        self._start, self._trace, self._knocked, self._last = start, trace, knocked, len(trace.qpos) - 1
        self._places, widths = trace.block_poses[..., :3], trace.fingers.sum(axis=1)
        self._edges_away = (
            np.linalg.norm(self._places - tool_transform(trace.arm)[:, None, :3, 3], axis=2) / start.sizes
        )
        self._shut = widths < start.sizes.min() - 2 * GRIP_SLACK
        held = np.full(len(widths), -1)
        gripped = (np.abs(widths[:, None] - start.sizes) < GRIP_SLACK).any(axis=1)
        for begin, end in _runs(gripped, SHORTEST_GRIP):
            # Fingers that lose their block close further, so one look tells for the whole stretch.
            slot = held_block(self.scene((begin + end) // 2))
            held[begin:end] = -1 if slot is None else slot
        slots = range(len(start.sizes))
        self.grips = sorted((*run, slot) for slot in slots for run in _runs(held == slot, SHORTEST_GRIP))
        self._neighbours = [fact for fact in facts_in(goal) if fact.name == "next_to"]
        self._pushes = [
            (begin, end, slot)
            for slot in sorted({start.slot(name) for fact in self._neighbours for name in fact.args})
            for begin, end in _runs(self._shut & (self._edges_away[:, slot] < AIMED))
            if np.linalg.norm(self._places[end - 1, slot] - self._places[begin, slot]) > LEAST_PUSH
        ]

    def scene(self, tick: int) -> Scene:
        return self._trace.scene(self._start, min(tick, self._last))

    def _carried(self, begin: int, end: int, slot: int) -> Iterator[Tried]:
        poses, judged = self._trace.block_poses[:, slot], min(end + SETTLING, self._last)
        in_hand = begin == 0  # since before the episode
        if not in_hand and poses[begin:end, 2].max() - poses[begin, 2] < LEAST_LIFT:
            yield Tried("pick", judged, False)
            return
        before, after = orientations.nearest(poses[[begin, end - 1], 3:])[0]
        landed = self.scene(judged)
        standing = (on_table(landed)[slot] or stacking(landed, strict=True)[slot].any()) and end <= self._last
        well = bool(
            standing and tilt(poses[judged]) < SQUARE_ANGLE and poses[end - 1, 2] - poses[judged, 2] < HIGHEST_DROP
        )
        if before == after:
            yield from [Tried("pick", begin, True)] * (not in_hand)
            yield Tried("place", judged, well)
        else:
            skill = "rotate" if orientations.FACE_UP[before] == orientations.FACE_UP[after] else "flip"
            ways = [way for way, turned in orientations.TURNED.items() if turned[before] == after]
            yield Tried(
                " ".join([skill, *ways]), judged, well and bool(orientations.nearest(poses[judged, 3:])[0] == after)
            )

    def _missed(self) -> Iterator[Tried]:
        """The fingers closed on nothing, beside a block."""
        for begin, _ in _runs(self._shut):
            slot = int(self._edges_away[begin].argmin())
            others = (*self.grips, *self._pushes)
            explained = any(first - SETTLING <= begin <= end + SETTLING for first, end, _ in others)
            if begin and self._edges_away[begin, slot] < AIMED and not explained:
                yield Tried("pick", min(begin + SETTLING, self._last), False)

    def attempts(self) -> list[Tried]:
        """In the order in which they ended."""
        tried = [*(one for grip in self.grips for one in self._carried(*grip)), *self._missed()]
        for _, end, slot in self._pushes:
            facts = (fact for fact in self._neighbours if self._start.names[slot] in fact.args)
            tried.append(Tried("push", min(end, self._last), any(holds(fact, self.scene(end)) for fact in facts)))
        return sorted(tried, key=lambda one: one.end)

    def disturbed(self) -> int:
        """How many blocks moved while they were not being gripped, pushed or knocked by the suite."""
        free = np.ones(self._places.shape[:2], dtype=bool)
        for begin, end, slot in (*self.grips, *self._pushes):
            free[max(begin - SETTLING, 0) : end + SETTLING, slot] = False
        if self._knocked:
            free[self._knocked[0] : self._knocked[0] + TUMBLING] = False
        return sum(
            any(np.linalg.norm(path[begin:end] - path[begin], axis=1).max() > NUDGE for begin, end in _runs(alone))
            for path, alone in zip(self._places.swapaxes(0, 1), free.T, strict=True)
        )
