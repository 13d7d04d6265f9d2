"""The oracle high level: the planner names the next skill and points at its block, as the dataset's labels do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from toyblocks.evaluation.env.trial import OUT_OF_TIME, UNSTABLE
from toyblocks.evaluation.oracles.control import solve
from toyblocks.evaluation.results.attempts import TUMBLING, SkillTry
from toyblocks.evaluation.suites.cases import Case
from toyblocks.evaluation.suites.knock import Strike
from toyblocks.planning.plan import Plan
from toyblocks.planning.refine import make_plan
from toyblocks.skills.base import Blocked, Request
from toyblocks.skills.registry import SKILLS, command_of
from toyblocks.vecgen.verify import at_rest
from toyblocks.world.facts import held_block, holds, observe
from toyblocks.world.formulas import blocks_in
from toyblocks.world.scene import Scene
from toyblocks.world.steps import DONE

RISEN = 0.035  # m at a workspace scale of 1; a demonstration's segment ends about halfway up from the block
STRAY = 0.01  # m that another block moves before the plan is out of date
SKILL_SECONDS = 20.0  # for one skill, which takes the expert 2 to 8 s
LINGER_SECONDS = 1.0  # with the block put down, after which the skill is judged wherever the hand is
REPLAN_SECONDS = 2.0  # between looks for a plan, while there is none


@dataclass(frozen=True, eq=False)
class Subgoal:
    """What the low level is to do now."""

    action: str  # as `goal.action`
    slot: int
    target: np.ndarray  # (3,) where the block's centre should end up
    number: int = 0  # counts the subgoals of an episode, so that a second try can be told from the first


@dataclass(frozen=True)
class _Ended:
    """A try, with what is needed to tell whose fault a failure is."""

    skill_try: SkillTry
    start_tick: int
    was_cut_short: bool  # by another block's motion, or by the episode's end

    def is_excused(self, strikes: Sequence[Strike], tumbling_ticks: int) -> bool:
        """Whether it was the suite's knock that kept it from its effect."""
        if self.skill_try.succeeded or not self.was_cut_short:
            return False
        return any(self.start_tick - tumbling_ticks <= strike.tick <= self.skill_try.end for strike in strikes)


def _fault(request: Request, scene: Scene) -> str:
    return SKILLS[request.step.skill].fault(request, scene)


def _others_have_moved(request: Request, scene: Scene) -> bool:
    distances = np.linalg.norm(scene.poses[:, :3] - request.scene.poses[:, :3], axis=1)
    return bool((np.delete(distances, request.slot) > STRAY).any())


def _has_risen(request: Request, scene: Scene) -> bool:
    """Whether the hand is on its way up: with the block if the skill keeps it, or else from the block."""
    block_height = scene.poses[request.slot, 2]
    if SKILLS[request.step.skill].ends_holding:
        rise = block_height - request.scene.poses[request.slot, 2]
    else:
        rise = scene.robot.tool_transform(scene.arm)[2, 3] - block_height
    return bool(rise > scene.robot.workspace.scale * RISEN)


class OracleHigh:
    """Follows one episode.

    It moves on when a skill's effect is measured or the policy says so, and plans again when the effect has failed.
    """

    def __init__(self, case: Case) -> None:
        scene = case.scene
        goal = case.goal
        first_slot = scene.slot(blocks_in(goal)[0])
        self.subgoal = Subgoal(DONE, first_slot, scene.poses[first_slot, :3])
        self._ended: list[_Ended] = []
        self._goal = goal
        self._key = (*case.key, "guide")
        self._plans_made = 0
        self.plan = Plan()
        self._next_step = 0  # index in the plan
        self.request: Request | None = None  # of the skill under way
        self._begin_subgoal(scene, tick=0)

    def _take_next_step(self, scene: Scene) -> bool:
        """Make the plan's next step the subgoal, if there is one and it fits."""
        if self._next_step >= len(self.plan.steps):
            return False
        request = self.plan.request(self._next_step, scene)
        fit = solve(SKILLS[request.step.skill].fit(request))
        if isinstance(fit, Blocked):
            return False
        self._next_step += 1
        self.request = request
        self.subgoal = Subgoal(command_of(request.step), request.slot, fit.pose[:3], self.subgoal.number + 1)
        return True

    def _replan(self, scene: Scene) -> None:
        self.plan = solve(make_plan(scene, self._goal, (*self._key, self._plans_made)))
        self._plans_made += 1
        self._next_step = 0

    def _begin_subgoal(self, scene: Scene, tick: int) -> None:
        self.request = None
        self._start_tick = tick
        self._start_state = observe(scene)
        self._ticks_put_down = 0
        self._policy_is_done = False
        if held_block(scene) is not None or not holds(self._goal, scene):
            if self._take_next_step(scene):
                return
            self._replan(scene)
            if self._take_next_step(scene):
                return
        if self.subgoal.action != DONE:
            slot = self.subgoal.slot
            self.subgoal = Subgoal(DONE, slot, scene.poses[slot, :3], self.subgoal.number + 1)

    def _looks_over(self, request: Request, scene: Scene, fault: str) -> bool:
        """Whether the skill has ended, for a policy that doesn't say so itself. It counts on one call a tick."""
        is_put_down = held_block(scene) != request.slot and observe(scene) != self._start_state
        self._ticks_put_down = self._ticks_put_down + 1 if is_put_down else 0
        if not fault and _has_risen(request, scene):
            return True
        return self._ticks_put_down >= scene.clock.frames(LINGER_SECONDS)

    def update(self, scene: Scene, tick: int, done: bool | None = None) -> None:
        """Call before every action. `done` is the policy's own word on its skill, if it gives one."""
        self._policy_is_done |= bool(done)
        ticks_waited = tick - self._start_tick
        is_overdue = ticks_waited >= scene.clock.frames(SKILL_SECONDS)
        if not at_rest(scene) and not is_overdue:
            return
        request = self.request
        if request is None:
            if ticks_waited >= scene.clock.frames(REPLAN_SECONDS):
                self._begin_subgoal(scene, tick)
            return

        fault = _fault(request, scene)
        is_upset = _others_have_moved(request, scene)
        is_over = self._looks_over(request, scene, fault) if done is None else self._policy_is_done
        has_run_its_course = is_over or is_overdue
        if not has_run_its_course and not is_upset:
            return
        skill_try = SkillTry(self.subgoal.action, request.slot, tick, succeeded=not fault)
        self._ended.append(_Ended(skill_try, self._start_tick, was_cut_short=not has_run_its_course))
        if fault or is_upset:
            self.plan = Plan()
        self._begin_subgoal(scene, tick)

    def _ended_with_episode(self, scene: Scene, tick: int, outcome: str) -> list[_Ended]:
        """The try under way, unless all that it lacked may have been time."""
        request = self.request
        if request is None:
            return []
        succeeded = outcome != UNSTABLE and not _fault(request, scene)
        if outcome == OUT_OF_TIME and not succeeded:
            return []
        skill_try = SkillTry(self.subgoal.action, request.slot, tick, succeeded)
        return [_Ended(skill_try, self._start_tick, was_cut_short=True)]

    def tries(self, last_scene: Scene, last_tick: int, outcome: str, strikes: Sequence[Strike]) -> list[SkillTry]:
        """All of an episode that has ended with this `outcome`. `strikes` are the suite's knocks."""
        ended = self._ended + self._ended_with_episode(last_scene, last_tick, outcome)
        tumbling_ticks = last_scene.clock.frames(TUMBLING)
        return [one.skill_try for one in ended if not one.is_excused(strikes, tumbling_ticks)]
