"""The last resort for blocks that are packed so tightly that no grasp reaches any of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from toyblocks.motion.queries import Asking
from toyblocks.planning.attempt import SEEDS, Attempt
from toyblocks.planning.domain import actions
from toyblocks.planning.obstructions import Obstruction
from toyblocks.planning.plan import PlannedStep
from toyblocks.planning.symbols import Goal, Start
from toyblocks.skills.base import Choice, Fit, Request
from toyblocks.skills.registry import SKILLS
from toyblocks.tasks.goals import targets_in
from toyblocks.world.formulas import And
from toyblocks.world.scene import Scene

NEAR = 2.5  # edges from a wedged block within which another belongs to its pack
CLEARINGS_TRIED = 3  # sets of blocks that each keep the hand from a way to loosen it


class Prelude(NamedTuple):
    """Steps that come before the plan proper, and the scene that they are predicted to leave."""

    steps: tuple[PlannedStep, ...]
    scene: Scene


def _pack(scene: Scene, wedged: Sequence[int]) -> list[int]:
    """The wedged blocks, and then those around them, the nearest first."""
    distances = np.linalg.norm(scene.poses[:, None, :2] - scene.poses[wedged, :2], axis=2).min(axis=1)
    around = [slot for slot in distances.argsort(kind="stable").tolist() if distances[slot] < NEAR * scene.sizes[slot]]
    return list(dict.fromkeys([*wedged, *around]))


def _clearing(scene: Scene, slots: frozenset[int], rng: np.random.Generator) -> Asking[Prelude | None]:
    """The steps that take these blocks elsewhere."""
    nothing_else = And(())
    goals = [Goal(target, scene) for target in targets_in(scene, nothing_else)]
    attempt = Attempt(scene, nothing_else, goals, rng, tight=True)
    for slot in sorted(slots):
        attempt.learn(Obstruction(None, (slot,), ""))
    plan = yield from attempt.run()
    return None if plan.failure else Prelude(plan.steps, attempt.last_scene)


def _prelude(scene: Scene, wedged: Sequence[int], rng: np.random.Generator) -> Asking[Prelude | None]:
    state = Start(scene).facts
    choice = Choice(int(rng.integers(SEEDS)))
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
        if prelude := (yield from _clearing(scene, blockers, rng)):
            return prelude
    return None


def loosen(scene: Scene, wedged: Sequence[int], reason: str, rng: np.random.Generator) -> Asking[Prelude | None]:
    """A step that makes room among the `wedged` blocks, or else the steps that clear the way for one."""
    prelude = yield from _prelude(scene, wedged, rng)
    if prelude is None:
        return None
    return Prelude(tuple(replace(planned, reason=reason, clearing=True) for planned in prelude.steps), prelude.scene)
