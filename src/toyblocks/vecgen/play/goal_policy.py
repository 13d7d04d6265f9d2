"""The default goal policy of play: one skill at a time, whichever the chain has had too little of."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from toyblocks.keys import Key, keyed_rng
from toyblocks.motion.queries import Asking
from toyblocks.planning.plan import Plan
from toyblocks.planning.refine import make_plan
from toyblocks.skills.base import Skill
from toyblocks.skills.common.effects import stack_under
from toyblocks.skills.registry import SKILLS
from toyblocks.tasks.sampling.sight import recognisable
from toyblocks.world import orientations
from toyblocks.world.facts import stacking
from toyblocks.world.formulas import Fact
from toyblocks.world.glyphs import glyph_on_top, glyph_to_front
from toyblocks.world.scene import Scene

TALLEST = 4  # blocks in a stack that play builds
STACKED_SHARE = 0.3  # of the blocks, around which stacking and unstacking balance: so no one pile forms
CANDIDATES = 16  # goals of a kind that are planned before the next kind is tried
CANDIDATES_ALIKE = 4  # of those in a row: one turn for several blocks, or stacking before any unstacking
SEARCHES = 3  # for one goal; any that needs more clearing than that would skew the mix
SLACK = 0.9  # skills by which a kind may be off its share: under 3 points in a chain of 40
LEAST_GAIN = 0.2  # skills by which a goal has to mend a mix that is further off than that
TIE_SPREAD = 0.2  # skills of chance in the choice between kinds that are about equally far behind


def _turned(scene: Scene, slot: int, way: str) -> int:
    """The block's orientation after a quarter turn."""
    now, _ = orientations.nearest(scene.poses[slot, 3:])
    return orientations.TURNED[way][now]


def turn_goal(scene: Scene, slot: int, way: str) -> Fact:
    """The goal that one quarter turn of this block reaches."""
    return Fact("ori_of", (scene.names[slot], orientations.NAMES[_turned(scene, slot, way)]))


def _stays_in_view(scene: Scene, slot: int, way: str) -> bool:
    """Whether the block's glyph, if it has one, is to the front or on top after this turn."""
    block = scene.blocks[slot]
    in_view = glyph_to_front(block, scene.glyph_faces) | glyph_on_top(block, scene.glyph_faces)
    return not block.glyph or _turned(scene, slot, way) in in_view


def _turning_goals(
    skill: Skill, scene: Scene, clear: list[int], answerable: bool, rng: np.random.Generator
) -> list[Fact]:
    goals = []
    # The direction comes first, so that those which fit in fewer places are no rarer.
    for way in rng.permutation(skill.options).tolist():
        if not skill.unable(scene.robot, way):
            # A glyph that is turned out of view could never be named again.
            slots = [slot for slot in clear if not answerable or _stays_in_view(scene, slot, way)]
            goals += [turn_goal(scene, slot, way) for slot in slots[:CANDIDATES_ALIKE]]
    return goals


def _moving_goals(scene: Scene, clear: list[int], rng: np.random.Generator) -> list[Fact]:
    names = scene.names
    stacked = stacking(scene)
    tallest = min(TALLEST, (scene.robot.workspace.max_tower_top - scene.table_height) // scene.sizes.max())
    down = [Fact("on_table", (names[slot],)) for slot in clear if stacked[slot].any()]
    tops = [slot for slot in rng.permutation(clear).tolist() if len(stack_under(scene, slot)) < tallest]
    up = [Fact("on", (names[upper], names[lower])) for upper in clear for lower in tops if lower != upper]
    piled = stacked.sum() / len(names) / STACKED_SHARE
    unstacking_chance = piled**2 / (1 + piled**2)
    if rng.random() < unstacking_chance:
        return down + up
    return up[:CANDIDATES_ALIKE] + down + up


def _candidates(kinds: Iterable[str], scene: Scene, answerable: bool, rng: np.random.Generator) -> Iterator[Fact]:
    """For each kind in turn, goals that a single skill of that kind reaches, unless something is in the way."""
    may_be_named = ~stacking(scene).any(axis=0)
    if answerable:
        may_be_named &= recognisable(scene)
    for kind in kinds:
        skill = next(skill for skill in SKILLS.values() if skill.play_kind == kind)
        clear = rng.permutation(np.flatnonzero(may_be_named)).tolist()
        if skill.turns:
            yield from _turning_goals(skill, scene, clear, answerable, rng)[:CANDIDATES]
        else:
            yield from _moving_goals(scene, clear, rng)[:CANDIDATES]


class GoalPolicy:
    """Holds one chain's executed skills to the `mix`. `answerable` goals name only blocks that can be told by sight."""

    def __init__(self, mix: Mapping[str, float], answerable: bool = False) -> None:
        self._answerable = answerable
        self._shares = {kind: share / sum(mix.values()) for kind, share in mix.items()}
        self._counts: Counter[str] = Counter()

    def _counts_with(self, skills: Iterable[str]) -> Counter[str]:
        kinds = [SKILLS[name].play_kind for name in skills if name in SKILLS]
        return self._counts + Counter(kind for kind in kinds if kind in self._shares)

    def count(self, skills: Iterable[str]) -> None:
        """Note the skills that were really carried out."""
        self._counts = self._counts_with(skills)

    def _error(self, counts: Counter[str]) -> float:
        """By how many skills the worst kind is off its share. Infinite if a kind with no share has been added."""
        if any(counts[kind] > self._counts[kind] for kind, share in self._shares.items() if not share):
            return np.inf
        return max(abs(counts[kind] - share * counts.total()) for kind, share in self._shares.items())

    def _kinds_by_need(self, rng: np.random.Generator) -> list[str]:
        total = self._counts.total() + 1
        behind = {kind: share * total - self._counts[kind] for kind, share in self._shares.items() if share}
        return sorted(behind, key=lambda kind: -behind[kind] + TIE_SPREAD * rng.random())

    def choose(self, scene: Scene, key: Key) -> Asking[tuple[Fact, Plan] | None]:
        """The next goal and its plan. The plan counts as a whole, so clearing steps don't skew the mix."""
        rng = keyed_rng(*key, "goal")
        good_enough = max(SLACK, self._error(self._counts) - LEAST_GAIN)
        best = None
        least_error = np.inf
        for goal in _candidates(self._kinds_by_need(rng), scene, self._answerable, rng):
            plan = yield from make_plan(scene, goal, key, SEARCHES)
            if not plan.steps:
                continue
            error = self._error(self._counts_with(planned.step.skill for planned in plan.steps))
            if error <= good_enough:
                return goal, plan
            if error < least_error:
                best = (goal, plan)
                least_error = error
        return best
