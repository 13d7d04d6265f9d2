"""Task and motion planning: attempts at a plan, each with more means than the last."""

from dataclasses import replace

from toyblocks.keys import Key, keyed_rng
from toyblocks.motion.queries import Asking
from toyblocks.planning.attempt import SEARCHES_PER_ATTEMPT, Attempt
from toyblocks.planning.goals import goals_to_pursue
from toyblocks.planning.loosening import loosen
from toyblocks.planning.plan import Plan, PlannedStep
from toyblocks.skills.base import Mishap
from toyblocks.tasks.goals import Impossible, targets_in
from toyblocks.world.formulas import Formula
from toyblocks.world.scene import Scene

ATTEMPTS = 8  # each begins afresh, with other homes and other landings
SEARCHES = 120  # in all attempts together
FAILURES_BEFORE_LOOSENING = 1  # the second attempt has every grasp to choose from, and may need no shove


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
        attempt = Attempt(scene, goal, goals, rng, mishaps, tight=failures > 0)
        plan = yield from attempt.run(min(searches, SEARCHES_PER_ATTEMPT))
        searches -= attempt.searches
        if not plan.failure:
            return replace(plan, steps=(*loosening, *plan.steps))
        if not searches:
            break
        if failures >= FAILURES_BEFORE_LOOSENING and (pack := attempt.wedged_blocks()):
            loosened = yield from loosen(scene, pack, plan.failure, rng)
            if loosened is None:
                break
            loosening += loosened.steps
            scene = loosened.scene
    return plan
