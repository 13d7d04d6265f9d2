"""Task and motion planning: attempts at a plan, each with more means than the last."""

from collections.abc import Sequence
from dataclasses import replace

from toyblocks.keys import Key, keyed_rng
from toyblocks.motion.queries import Asking
from toyblocks.planning.attempt import SEARCHES_PER_ATTEMPT, PlanAttempt
from toyblocks.planning.goals import goals_to_pursue
from toyblocks.planning.obstructions import History, Setback
from toyblocks.planning.plan import Plan
from toyblocks.planning.preludes import Prelude, loosen, turn_first
from toyblocks.skills.base import Mishap
from toyblocks.skills.registry import SKILLS
from toyblocks.tasks.goals import Impossible, targets_in
from toyblocks.world.formulas import Formula
from toyblocks.world.scene import Scene

ATTEMPTS = 8  # each begins afresh, with other homes and other landings
SEARCHES = 120  # in all attempts together
FAILURES_BEFORE_LOOSENING = 1  # the second attempt has every grasp to choose from, and may need no shove
SETBACKS_BEFORE_MOVING = 3  # at one step; with the default `replans`, moving blocks is left to the last plan


def _repeated(setbacks: Sequence[Setback]) -> Setback | None:
    """The last setback, if its step has ended so many plans that other grasps are unlikely to help."""
    if not setbacks:
        return None
    last = setbacks[-1]
    count = sum(setback.step == last.step for setback in setbacks)
    return last if count >= SETBACKS_BEFORE_MOVING else None


def _parts_what_it_joined(plan: Plan) -> bool:
    """Whether the plan brings a block up to another, and later moves one of the two. Homes would save those steps."""
    joined: set[int] = set()
    for planned in plan.steps:
        step = planned.step
        if step.blocks[0] in joined:
            return True
        if SKILLS[step.skill].approaches:
            joined.update(step.blocks)
    return False


def make_plan(
    scene: Scene,
    goal: Formula,
    key: Key,
    searches: int = SEARCHES,
    mishaps: tuple[Mishap, ...] = (),
    setbacks: Sequence[Setback] = (),
) -> Asking[Plan]:
    """A plan each of whose steps fits the scene that the steps before it are predicted to leave.

    It avoids the `mishaps` and `setbacks` of the episode's earlier plans.
    """
    try:
        targets = targets_in(scene, goal)
    except Impossible as impossible:
        return Plan(failure=str(impossible))
    rng = keyed_rng(*key)
    plan = Plan(failure="no layout on the table makes the goal true")
    setback = _repeated(setbacks)
    before = Prelude((), scene)
    found = None
    # A skill such as push that has failed in physics counts as a failed attempt, so homes take its place.
    failed_before = int(any(SKILLS[one.step.skill].achieves for one in setbacks))
    for failures in range(failed_before, failed_before + ATTEMPTS):
        scene = before.scene
        goals = goals_to_pursue(scene, targets, failures, rng)
        if not goals:
            continue
        attempt = PlanAttempt(scene, goal, goals, rng, mishaps, tight=failures > 0)
        if setback and (obstruction := History(scene, (), goals[0]).set_back(setback)):
            attempt.learn(obstruction)
        plan = yield from attempt.run(min(searches, SEARCHES_PER_ATTEMPT))
        searches -= attempt.searches
        if not plan.failure:
            found = replace(plan, steps=before.steps + plan.steps)
            if failures or not _parts_what_it_joined(plan):
                return found
        if not searches:
            break

        prelude = None
        if failures >= FAILURES_BEFORE_LOOSENING and (pack := attempt.wedged_blocks()):
            prelude = yield from loosen(scene, pack, plan.failure, rng)
            if prelude is None:
                break
        elif failures or goals[0].homes:
            prelude = yield from turn_first(scene, goals[0], rng)
        if prelude:
            before = before.then(prelude)
    return found or plan
