"""Task and motion planning: search, fit each step into the scene as it will be, learn what blocks it, and repeat."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from toyblocks.keys import Key, keyed_rng
from toyblocks.motion.queries import Asking
from toyblocks.planning.explain import explained
from toyblocks.planning.goals import goals_to_pursue
from toyblocks.planning.loosening import loosen
from toyblocks.planning.obstructions import History, Obstruction, standing, wedged
from toyblocks.planning.plan import Plan, PlannedStep
from toyblocks.planning.search import search
from toyblocks.planning.symbols import Goal, Start
from toyblocks.skills.base import Blocked, Choice, Mishap, Request
from toyblocks.skills.registry import SKILLS
from toyblocks.tasks.goals import Impossible, targets_in
from toyblocks.world.facts import holds
from toyblocks.world.formulas import Formula
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step

ATTEMPTS = 8  # each begins afresh, with other homes and other landings
SEARCHES_PER_ATTEMPT = 40  # each finds one more obstruction
SEARCHES = 120  # in all attempts together
FAILURES_BEFORE_LOOSENING = 1  # the second attempt has every grasp to choose from, and may need no shove
SEEDS = 2**31


def _relocation(steps: Sequence[Step]) -> int | None:
    """The slot that these two steps move to a free spot on the table, if that is what they do."""
    if len(steps) != 2:
        return None
    pick, place = steps
    is_free_place = SKILLS[place.skill].starts_holding and place.blocks == pick.blocks and not place.to_home
    return pick.blocks[0] if is_free_place else None


class _Attempt:
    """A plan as it grows and is taken back, with what has been learnt on the way."""

    def __init__(
        self,
        scene: Scene,
        formula: Formula,
        goals: Sequence[Goal],
        rng: np.random.Generator,
        mishaps: tuple[Mishap, ...],
        tight: bool,
    ) -> None:
        self.searches = 0
        self._mishaps = mishaps
        self._tight = tight
        self._formula = formula
        self._goals = goals
        self._rng = rng
        self._planned: list[PlannedStep] = []
        self._scenes = [scene]  # before each planned step, and after the last
        self._obstructions: list[Obstruction] = []
        self._avoid: dict[int, tuple[tuple[float, ...], ...]] = defaultdict(tuple)

    @property
    def _done(self) -> list[Step]:
        return [planned.step for planned in self._planned]

    def _go_back(self, length: int) -> None:
        """Keep that many steps, and forget what was learnt of later times."""
        del self._planned[length:]
        del self._scenes[length + 1 :]
        self._obstructions = [found for found in self._obstructions if found.since <= length]

    def _undo_poor_relocation(self, steps: Sequence[Step]) -> None:
        """Rather than move a block twice in a row, put it somewhere better the first time."""
        slot = _relocation(steps[:2])
        if slot is not None and slot == _relocation(self._done[-2:]):
            self._avoid[slot] += (self._planned[-1].choice.spot[:2],)
            self._go_back(len(self._planned) - 2)

    def _fit(self, steps: tuple[Step, ...], goal: Goal) -> Asking[Obstruction | None]:
        """Add the steps to the plan as far as they fit. Returns what is in the way of one of them, or of the goal."""
        for index, step in enumerate(steps):
            # A pick has chosen the landing of its place already.
            follows_pick = index > 0 and SKILLS[steps[index - 1].skill].ends_holding
            choice = self._planned[-1].choice if follows_pick else Choice(int(self._rng.integers(SEEDS)))
            scene = self._scenes[-1]
            request = Request(
                scene,
                step,
                choice,
                upcoming=steps[index + 1 :],
                square=goal.square,
                avoid=self._avoid[step.blocks[0]],
                homes=tuple(goal.homes.values()),
                unhidden=goal.unhidden,
                mishaps=self._mishaps,
                tight=self._tight,
            )
            fit = yield from SKILLS[step.skill].fit(request)
            if isinstance(fit, Blocked):
                return History(scene, self._done, goal).blocked(steps[index + fit.ahead], fit)
            self._planned.append(PlannedStep(step, fit.choice))
            self._scenes.append(fit.predict(scene, request.slot))
        return History(self._scenes[-1], self._done, goal).hidden() if goal.unhidden else None

    def _finished(self, goal: Goal) -> Plan:
        if not holds(self._formula, self._scenes[-1]):
            return Plan(failure="the steps that fit don't leave the goal true")
        steps = explained(self._planned, self._scenes, goal, self._obstructions)
        return Plan(steps, goal.square, homes=tuple(goal.homes.values()), unhidden=goal.unhidden)

    def wedged_blocks(self) -> list[int]:
        """After a failure: the blocks that can't be picked because each is in the way of another."""
        return wedged(Start(self._scenes[-1]), standing(self._obstructions, self._done))

    def run(self, searches: int) -> Asking[Plan]:
        failure = "no sequence of skills reaches the goal"
        while self.searches < searches:
            self.searches += 1
            found = search(self._scenes[-1], self._goals, standing(self._obstructions, self._done))
            if found is None:
                break
            steps, goal = found
            self._undo_poor_relocation(steps)
            obstruction = yield from self._fit(steps, goal)
            if obstruction is None:
                return self._finished(goal)
            # Back to when the blocks concerned came to stand where they do.
            self._go_back(obstruction.since)
            self._obstructions.append(obstruction)
            failure = obstruction.reason
        return Plan(failure=failure)


def make_plan(
    scene: Scene, goal: Formula, key: Key, searches: int = SEARCHES, mishaps: tuple[Mishap, ...] = ()
) -> Asking[Plan]:
    """A plan each of whose steps fits the scene that the steps before it are predicted to leave, with no `mishaps`."""
    try:
        targets = targets_in(scene, goal)
    except Impossible as impossible:
        return Plan(failure=str(impossible))
    rng = keyed_rng(*key)
    plan = Plan(failure="no layout on the table makes the goal true")
    loosening: list[PlannedStep] = []
    for failures in range(ATTEMPTS):
        goals = goals_to_pursue(scene, targets, failures, rng)
        if not goals:
            continue
        attempt = _Attempt(scene, goal, goals, rng, mishaps, tight=failures > 0)
        plan = yield from attempt.run(min(searches, SEARCHES_PER_ATTEMPT))
        searches -= attempt.searches
        if not plan.failure:
            return replace(plan, steps=(*loosening, *plan.steps))
        if not searches:
            break
        if failures >= FAILURES_BEFORE_LOOSENING and (pack := attempt.wedged_blocks()):
            loosened = yield from loosen(scene, pack, plan.failure, int(rng.integers(SEEDS)))
            if loosened is None:
                break
            step, scene = loosened
            loosening.append(step)
    return plan
