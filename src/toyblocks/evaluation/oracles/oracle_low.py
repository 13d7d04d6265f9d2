"""The oracle low level: our skills carry out a high-level policy's action text and points."""

from dataclasses import replace

import numpy as np

from toyblocks.evaluation.oracles.control import Control, brake, run, solve, stay, withdraw
from toyblocks.evaluation.oracles.grounding import Grounding, PointedCommand
from toyblocks.evaluation.oracles.oracle_high import OracleHigh, Subgoal
from toyblocks.evaluation.results.attempts import SkillTry
from toyblocks.evaluation.suites.cases import Case
from toyblocks.keys import keyed_rng
from toyblocks.motion.routing import route
from toyblocks.motion.timing import Momentum
from toyblocks.skills.base import Fit, Request, Skill
from toyblocks.skills.registry import skill_of
from toyblocks.world.facts import held_block
from toyblocks.world.scene import Scene

PACE = 0.9  # of the fastest motion
IDLE_SECONDS = 1.0  # that a command takes which can't be carried out
LOW = 0.03  # m of the hand above the highest block, under which `done` raises it


def _finish(scene: Scene) -> Control[Scene]:
    """What `done` does: it takes the hand away from the blocks."""
    highest_top = (scene.poses[:, 2] + scene.sizes / 2).max()
    is_low = scene.robot.tool_transform(scene.arm)[2, 3] < highest_top + LOW
    return withdraw(scene) if is_low and held_block(scene) is None else stay(IDLE_SECONDS, scene)


class OracleLow:
    """Carries out one command after another. One that points at nothing or doesn't fit counts as a failed try."""

    def __init__(self, case: Case) -> None:
        self.tries: list[SkillTry] = []
        self._case = case
        self._rng = keyed_rng(*case.key, "hands")
        self._planner = OracleHigh(case)
        self._is_planner_behind = False  # a command has been given since it last looked

    def expected(self, scene: Scene, tick: int) -> Subgoal:
        """What the planner would do next."""
        if self._is_planner_behind:
            self._planner.update(scene, tick, done=True)
            self._is_planner_behind = False
        return self._planner.subgoal

    def _first_fit(self, skill: Skill, command: PointedCommand, scene: Scene) -> tuple[Request, Fit] | None:
        for request in Grounding(self._case, scene, self._planner, self._rng).requests(skill, command):
            fit = solve(skill.fit(request))
            if isinstance(fit, Fit):
                return request, fit
        return None

    def _path(self, request: Request, fit: Fit) -> np.ndarray | None:
        scene = request.scene
        path = solve(route(scene, request.slot, Momentum(scene.last_action), fit.legs, fit.grip, PACE, self._rng))
        return None if path is None else path.actions

    def carry_out(self, command: PointedCommand, scene: Scene, tick: int) -> Control[None]:
        """It ends with the arm at rest."""
        self.expected(scene, tick)
        self._is_planner_behind = True
        skill = skill_of(command.action)
        if skill is None:
            yield from _finish(scene)
            return
        fitted = self._first_fit(skill, command, scene)
        path = self._path(*fitted) if fitted else None
        if fitted is None or path is None:
            self.tries.append(SkillTry(command.action, None, tick, succeeded=False))
            yield from stay(IDLE_SECONDS, scene)
            return

        # Counted at once, as the episode may end in success before the hand is back up.
        request, _ = fitted
        end = tick + len(path) * self._case.period
        self.tries.append(SkillTry(command.action, request.slot, end, succeeded=True))
        scene = yield from run(path, scene)
        scene = yield from brake(path[-1], path[-1], scene)
        self.tries[-1] = replace(self.tries[-1], succeeded=not skill.fault(request, scene))
