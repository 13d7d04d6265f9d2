"""One attempt at a plan: search, fit each step into the scene as it will be, learn what blocks it, and repeat."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from toyblocks.motion.queries import Asking
from toyblocks.planning.explain import explained
from toyblocks.planning.obstructions import History, Obstruction, standing, wedged
from toyblocks.planning.plan import Plan, PlannedStep
from toyblocks.planning.search import search
from toyblocks.planning.symbols import Goal, Start
from toyblocks.skills.base import Blocked, Choice, Mishap, Request
from toyblocks.skills.registry import SKILLS
from toyblocks.world.facts import holds
from toyblocks.world.formulas import Formula
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step

SEARCHES_PER_ATTEMPT = 40  # each finds one more obstruction


def _relocation(steps: Sequence[Step]) -> int | None:
    """The slot that these two steps move to a free spot on the table, if that is what they do."""
    if len(steps) != 2:
        return None
    pick, place = steps
    is_free_place = SKILLS[place.skill].starts_holding and place.blocks == pick.blocks and not place.to_home
    return pick.blocks[0] if is_free_place else None


class PlanAttempt:
    """A plan as it grows and is taken back, with what has been learnt on the way."""

    def __init__(
        self,
        scene: Scene,
        formula: Formula,
        goals: Sequence[Goal],
        rng: np.random.Generator,
        mishaps: tuple[Mishap, ...] = (),
        tight: bool = False,
        turns_follow: bool = False,
    ) -> None:
        self.searches = 0
        self._mishaps = mishaps
        self._tight = tight
        self._turns_follow = turns_follow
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

    @property
    def last_scene(self) -> Scene:
        """As the steps planned so far are predicted to leave it."""
        return self._scenes[-1]

    def _go_back(self, length: int) -> None:
        """Keep that many steps, and forget what was learnt of later times."""
        del self._planned[length:]
        del self._scenes[length + 1 :]
        self._obstructions = [found for found in self._obstructions if found.since <= length]

    def learn(self, obstruction: Obstruction) -> None:
        """Go back to when the blocks concerned came to stand where they do, and plan round it from there."""
        self._go_back(obstruction.since)
        self._obstructions.append(obstruction)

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
            choice = self._planned[-1].choice if follows_pick else Choice.fresh(self._rng)
            scene = self.last_scene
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
                turns_follow=self._turns_follow,
            )
            fit = yield from SKILLS[step.skill].fit(request)
            if isinstance(fit, Blocked):
                return History(scene, self._done, goal).blocked(steps[index + fit.ahead], fit)
            self._planned.append(PlannedStep(step, fit.choice))
            self._scenes.append(fit.predict(scene, request.slot))
        return History(self.last_scene, self._done, goal).hidden() if goal.unhidden else None

    def _finished(self, goal: Goal) -> Plan:
        if not holds(self._formula, self.last_scene):
            return Plan(failure="the steps that fit don't leave the goal true")
        steps = explained(self._planned, self._scenes, goal, self._obstructions)
        return Plan(steps, goal.square, homes=tuple(goal.homes.values()), unhidden=goal.unhidden)

    def wedged_blocks(self) -> list[int]:
        """After a failure: the blocks that can't be picked because each is in the way of another."""
        return wedged(Start(self.last_scene), standing(self._obstructions, self._done))

    def run(self, searches: int = SEARCHES_PER_ATTEMPT) -> Asking[Plan]:
        failure = "no sequence of skills reaches the goal"
        while self.searches < searches:
            self.searches += 1
            found = search(self.last_scene, self._goals, standing(self._obstructions, self._done))
            if found is None:
                break
            steps, goal = found
            self._undo_poor_relocation(steps)
            obstruction = yield from self._fit(steps, goal)
            if obstruction is None:
                return self._finished(goal)
            self.learn(obstruction)
            failure = obstruction.reason
        return Plan(failure=failure)
