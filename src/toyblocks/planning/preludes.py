"""Ways out of a dead end: steps that leave a scene in which the goal is easier to plan for."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from toyblocks.motion.queries import Asking
from toyblocks.planning.attempt import PlanAttempt
from toyblocks.planning.domain import actions
from toyblocks.planning.obstructions import Obstruction
from toyblocks.planning.plan import PlannedStep
from toyblocks.planning.symbols import Goal, Start
from toyblocks.skills.base import Choice, Fit, Request
from toyblocks.skills.common.landing import turning_costs
from toyblocks.skills.registry import SKILLS
from toyblocks.tasks.goals import Target
from toyblocks.world.formulas import And
from toyblocks.world.scene import Scene

NEAR = 2.5  # edges from a wedged block within which another belongs to its pack
CLEARINGS_TRIED = 3  # sets of blocks that each keep the hand from a way to loosen it
IN_THE_WAY = 3.0  # the cost of a block's spot to the skills that turn, from which the hand is likely to meet it

_ANYTHING = Target(facts=(), absent=(), orientations={}, square=frozenset())


class Prelude(NamedTuple):
    """Steps that come before the plan proper, and the scene that they are predicted to leave."""

    steps: tuple[PlannedStep, ...]
    scene: Scene

    def then(self, later: "Prelude") -> "Prelude":
        return Prelude(self.steps + later.steps, later.scene)


def _reaching(
    scene: Scene, target: Target, rng: np.random.Generator, clearing: Collection[int] = (), turning: bool = False
) -> Asking[Prelude | None]:
    """The steps that reach the target, and take the blocks `clearing` elsewhere. With `turning`, more turns follow."""
    attempt = PlanAttempt(scene, And(()), [Goal(target, scene)], rng, tight=True, turns_follow=turning)
    for slot in sorted(clearing):
        reason = f"{scene.names[slot]} stands where blocks are turned" if turning else ""
        attempt.learn(Obstruction(None, (slot,), reason))
    plan = yield from attempt.run()
    return None if plan.failure else Prelude(plan.steps, attempt.last_scene)


def _turning_one(scene: Scene, slot: int, allowed: frozenset[int], rng: np.random.Generator) -> Asking[Prelude | None]:
    """The steps that clear the robot's place for turns, if it has one, and then turn this block."""
    in_the_way = set(np.flatnonzero(turning_costs(scene, scene.poses[:, :2]) > IN_THE_WAY).tolist()) - {slot}
    cleared = yield from _reaching(scene, _ANYTHING, rng, clearing=in_the_way, turning=True)
    if cleared is None:
        return None
    target = replace(_ANYTHING, orientations={scene.names[slot]: allowed})
    turned = yield from _reaching(cleared.scene, target, rng, turning=True)
    return turned and cleared.then(turned)


def turn_first(scene: Scene, goal: Goal, rng: np.random.Generator) -> Asking[Prelude | None]:
    """The turns that the goal needs, block by block from the top, before any row or tower takes away the room."""
    prelude = Prelude((), scene)
    for slot in sorted(Start(scene).unturned(goal), key=lambda slot: -scene.poses[slot, 2]):
        if turned := (yield from _turning_one(prelude.scene, slot, goal.orientations[slot], rng)):
            prelude = prelude.then(turned)
    return prelude if prelude.steps else None


def _pack(scene: Scene, wedged: Sequence[int]) -> list[int]:
    """The wedged blocks, and then those around them, the nearest first."""
    distances = np.linalg.norm(scene.poses[:, None, :2] - scene.poses[wedged, :2], axis=2).min(axis=1)
    around = [slot for slot in distances.argsort(kind="stable").tolist() if distances[slot] < NEAR * scene.sizes[slot]]
    return list(dict.fromkeys([*wedged, *around]))


def _loosening(scene: Scene, wedged: Sequence[int], rng: np.random.Generator) -> Asking[Prelude | None]:
    state = Start(scene).facts
    choice = Choice.fresh(rng)
    in_the_way: list[frozenset[int]] = []
    for slot in _pack(scene, wedged):
        for action in actions(scene.robot, slot):
            skill = SKILLS[action.step.skill]
            if not (skill.loosens and action.applicable(state)):
                continue
            fit = yield from skill.fit(Request(scene, action.step, choice))
            if isinstance(fit, Fit):
                return Prelude((PlannedStep(action.step, fit.choice),), fit.predict(scene, slot))
            in_the_way += [blockers for blockers in fit.blockers if blockers.isdisjoint(wedged)]
    for blockers in sorted(dict.fromkeys(in_the_way), key=len)[:CLEARINGS_TRIED]:
        if prelude := (yield from _reaching(scene, _ANYTHING, rng, clearing=blockers)):
            return prelude
    return None


def loosen(scene: Scene, wedged: Sequence[int], reason: str, rng: np.random.Generator) -> Asking[Prelude | None]:
    """A step that makes room among the `wedged` blocks, or else the steps that clear the way for one."""
    prelude = yield from _loosening(scene, wedged, rng)
    if prelude is None:
        return None
    return Prelude(tuple(replace(planned, reason=reason, clearing=True) for planned in prelude.steps), prelude.scene)
