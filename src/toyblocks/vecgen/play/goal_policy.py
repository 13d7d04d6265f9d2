"""The default goal policy of play: one skill at a time, whichever the chain has had too little of."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import numpy as np

from toyblocks.keys import Key, keyed_rng
from toyblocks.motion.queries import Asking
from toyblocks.planning.plan import Plan
from toyblocks.planning.refine import make_plan
from toyblocks.skills.effects import stack_under
from toyblocks.world import orientations
from toyblocks.world.facts import stacking
from toyblocks.world.formulas import Fact
from toyblocks.world.scene import Scene

KINDS = {"place": "pick_place", "flip": "flip", "rotate": "rotate"}  # a pick is counted with its place
TALLEST = 4  # blocks in a stack that play builds
STACKED_SHARE = 0.3  # of the blocks, around which stacking and unstacking balance: so no one pile forms
CANDIDATES = 8  # goals of a kind that are planned before the next kind is tried
SEARCHES = 3  # for one goal; any that needs more clearing than that would skew the mix
SLACK = 0.9  # skills by which a kind may be off its share: under 3 points in a chain of 40


def turn_goal(scene: Scene, slot: int, way: str) -> Fact:
    """The goal that one quarter turn of this block reaches."""
    now = int(orientations.nearest(scene.poses[slot, 3:])[0])
    return Fact("ori_of", (scene.names[slot], orientations.NAMES[orientations.TURNED[way][now]]))


def _candidates(kind: str, scene: Scene, rng: np.random.Generator) -> Iterator[Fact]:
    """Goals that a single skill of this kind reaches, unless something is in the way."""
    stacked, names = stacking(scene), scene.names
    clear = rng.permutation(np.flatnonzero(~stacked.any(axis=0))).tolist()
    if kind != "pick_place":
        # The direction comes first, so that those which fit in fewer places are no rarer.
        for way in rng.permutation(orientations.FLIPS if kind == "flip" else orientations.ROTATIONS).tolist():
            yield from (turn_goal(scene, slot, way) for slot in clear[: CANDIDATES // 2])
        return
    down = [Fact("on_table", (names[slot],)) for slot in clear if stacked[slot].any()]
    tops = [slot for slot in rng.permutation(clear).tolist() if len(stack_under(scene, slot)) < TALLEST]
    up = [Fact("on", (names[upper], names[lower])) for upper in clear for lower in tops if lower != upper]
    pile = stacked.sum() / len(names) / STACKED_SHARE
    yield from down + up if rng.random() < pile**2 / (1 + pile**2) else up[: CANDIDATES // 2] + down + up


class GoalPolicy:
    """Holds one chain's executed skills to the `mix`."""

    def __init__(self, mix: Mapping[str, float]) -> None:
        self._shares = {kind: share / sum(mix.values()) for kind, share in mix.items()}
        self._counts: Counter[str] = Counter()

    def _with(self, skills: Iterable[str]) -> Counter[str]:
        return self._counts + Counter(KINDS[skill] for skill in skills if skill in KINDS)

    def count(self, skills: Iterable[str]) -> None:
        """Note the skills that were really carried out."""
        self._counts = self._with(skills)

    def _error(self, counts: Counter[str]) -> float:
        if any(counts[kind] > self._counts[kind] for kind, share in self._shares.items() if not share):
            return np.inf
        return max(abs(counts[kind] - share * counts.total()) for kind, share in self._shares.items())

    def choose(self, scene: Scene, key: Key) -> Asking[tuple[Fact, Plan] | None]:
        """The next goal and its plan. The plan counts as a whole, so clearing steps don't skew the mix."""
        rng, total = keyed_rng(*key, "goal"), self._counts.total() + 1
        behind = {kind: share * total - self._counts[kind] for kind, share in self._shares.items() if share}
        kinds = sorted(behind, key=lambda kind: -behind[kind] + 0.2 * rng.random())
        best, least = None, np.inf
        for goal in chain.from_iterable(list(_candidates(kind, scene, rng))[: 2 * CANDIDATES] for kind in kinds):
            plan = yield from make_plan(scene, goal, key, SEARCHES)
            error = self._error(self._with(planned.step.skill for planned in plan.steps)) if plan.steps else np.inf
            if error <= max(SLACK, self._error(self._counts) - 0.2):
                return goal, plan
            if error < least:
                best, least = (goal, plan), error
        return best
