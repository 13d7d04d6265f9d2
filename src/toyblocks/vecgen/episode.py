"""One episode: run each step, verify it, retry it, plan again, and check the goal at the end."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from toyblocks.keys import Key, keyed_rng
from toyblocks.motion.queries import UNTOUCHED, Asking, Check
from toyblocks.motion.routing import route
from toyblocks.motion.timing import Trajectory, gripper_speed
from toyblocks.motion.wander import wander
from toyblocks.planning.obstructions import Setback
from toyblocks.planning.plan import Plan
from toyblocks.planning.refine import make_plan
from toyblocks.skills.base import Blocked, Choice, Fit, Mishap, Request
from toyblocks.skills.common.grasps import mishap_of
from toyblocks.skills.registry import SKILLS, command_of
from toyblocks.vecgen import verify
from toyblocks.vecgen.interruptions import KINDS, can_be_interrupted, interrupted
from toyblocks.vecgen.recorder import Recorder, Unstable
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.world.disturbance import Disturbance
from toyblocks.world.facts import holds, observe
from toyblocks.world.formulas import Fact, Formula
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step

PACE = (0.82, 1.0)  # of the fastest, drawn per episode
SERVO_SECONDS = 0.08  # that the arm needs to catch up with its last target
SETTLE_SECONDS = 0.16  # between looks at falling blocks, after a failed try that is kept
SETTLE_LOOKS = 8
MOST_LOOSENINGS = 6  # steps of an episode that free packed blocks, each followed by a new plan
INTERRUPTED = "the grasp was interrupted"

#: Given a step and the trajectory meant for it, returns the one to run: for putting faults in on purpose.
type Fault = Callable[[Step, Trajectory], Trajectory]


class Failed(Exception):
    """The episode can't go on."""

    def __init__(self, reason: str, detail: str = "") -> None:
        self.reason = reason
        self.detail = detail


@dataclass(frozen=True)
class Label:
    """Which rollout an episode is."""

    problem: str
    episode: int
    draw: int
    split: str
    chain: int | None = None


def first_plan(scene: Scene, goal: Formula, key: Key) -> Asking[Plan]:
    """The plan that the episode with this key begins with."""
    return make_plan(scene, goal, (*key, "plan", 0))


@dataclass(eq=False)
class Episode:
    """The pursuit of one goal from one scene."""

    scene: Scene
    goal: Formula
    key: Key
    settings: ExecutionSettings
    fault: Fault | None = None

    def __post_init__(self) -> None:
        self.recorder = Recorder(self.scene)
        self._rng = keyed_rng(*self.key, "execution")
        self._wander_rng = keyed_rng(*self.key, "wander")  # its own, so that wandering changes no other draw
        self._pace = self._rng.uniform(*PACE)
        self._retries = 0
        self._replans = 0
        self._interruptions = 0
        self._loosenings = 0
        self._misses: list[str] = []
        self._mishaps: list[Mishap] = []
        self._setbacks: list[Setback] = []
        self._disturbed: tuple[int, ...] = ()  # the blocks that the last try moved, and should not have
        self._grasp: Mishap | None = None  # the one last tried, as it is recorded if it turns out to be at fault

    def run(self, label: Label, plan: Plan | None = None) -> Asking[Rollout]:
        """Carry out `plan`, or the first plan if none is given, to the goal or to failure."""
        return self.record(label, self.achieve(self.goal, plan))

    def record(self, label: Label, script: Asking[None]) -> Asking[Rollout]:
        """Run a `script` of calls to `achieve`, after which the episode's own goal has to hold."""
        failure = Failed("")
        try:
            yield from self.recorder.restart()
            yield from script
            yield from self._finish()
        except Failed as failed:
            failure = failed
        except Unstable:
            failure = Failed("the simulation became unstable")
        frames = self.recorder.frames()
        if not failure.reason and (excess := verify.too_fast(self.scene, frames)):
            failure = Failed("the robot passed a speed limit", excess)
        return Rollout(
            **vars(label),
            goal=self.goal,
            scene=replace(self.scene, disturbances=self.recorder.disturbances),
            frames=frames,
            attempts=tuple(self.recorder.attempts),
            retries=self._retries,
            replans=self._replans,
            misses=tuple(self._misses),
            failure=failure.reason,
            detail=failure.detail,
        )

    def achieve(self, goal: Formula, plan: Plan | None = None) -> Asking[None]:
        """Bring the scene to where `goal` holds, or raise `Failed`."""
        if plan is None:
            tries_so_far = len(self.recorder.attempts)
            key = (*self.key, tries_so_far) if tries_so_far else self.key
            plan = yield from first_plan(self.recorder.scene, goal, key)
        if plan.failure:
            raise Failed("no plan was found", plan.failure)
        while trouble := (yield from self._follow(plan, goal)):
            # Neither a grasp that was made to fail nor a shove uses up the budget.
            free_replans = self._interruptions + min(self._loosenings, MOST_LOOSENINGS)
            if self._replans >= self.settings.replans + free_replans:
                raise trouble
            self._replans += 1
            yield from self._recover()
            yield from self._undo_last_pick()
            plan = yield from self._plan_again(goal)
            if plan.failure:
                raise Failed(trouble.reason, f"{trouble.detail}, and then no plan was found: {plan.failure}")

    def _blame_grasp(self) -> None:
        if self._grasp:
            self._mishaps.append(self._grasp)

    def _undo_last_pick(self) -> Asking[None]:
        """A block that could not be put down may be held the wrong way. Where tries are rewound, so is its pick."""
        attempts = self.recorder.attempts
        if self.settings.retry == "rewind" and attempts:
            last = attempts[-1]
            if SKILLS[last.skill].ends_holding and not last.failed:
                yield from self.recorder.undo()

    def _plan_again(self, goal: Formula) -> Asking[Plan]:
        """Without the grasps that have failed. Only if there is no other way do they get another chance."""
        key = (*self.key, "plan", self._replans)
        plan = yield from make_plan(
            self.recorder.scene, goal, key, mishaps=tuple(self._mishaps), setbacks=self._setbacks
        )
        if plan.failure and (self._mishaps or self._setbacks):
            self._setbacks.clear()
            self._mishaps.clear()
            plan = yield from make_plan(self.recorder.scene, goal, key)
        return plan

    def _follow(self, plan: Plan, goal: Formula) -> Asking[Failed | None]:
        """Why the plan can't be followed to the goal, if it can't."""
        self.recorder.planned = {planned.step.blocks[0] for planned in plan.steps}
        for index, planned in enumerate(plan.steps):
            fault = yield from self._try_until_done(plan.request(index, self.recorder.scene), planned.clearing)
            if fault:
                self._setbacks.append(Setback(planned.step, self._disturbed))
                return Failed(fault, planned.step.text(self.scene.names))
            if SKILLS[planned.step.skill].loosens:
                # The rest of the plan rests on a guess at where the blocks would slide.
                self._loosenings += 1
                return Failed("the blocks are still packed", planned.step.text(self.scene.names))
        if not holds(goal, self.recorder.scene):
            return Failed("the goal does not hold at the end", "the last step")
        return None

    def _try_until_done(self, request: Request, clearing: bool) -> Asking[str]:
        """Try a step while retries are left and the symbolic state stays. Returns what went wrong last, or ''."""
        state = observe(request.scene)
        retries_left = self.settings.retries
        while fault := (yield from self._try(request, clearing, state)):
            if fault == INTERRUPTED:
                retries_left += 1
            else:
                self._misses.append(command_of(request.step))
                self._blame_grasp()
            if not retries_left:
                return fault
            yield from self._recover()
            if observe(self.recorder.scene) != state:
                return fault
            self._retries += 1
            retries_left -= 1
            fresh_choice = Choice.fresh(self._rng)
            mishaps = tuple(self._mishaps)
            request = replace(request, scene=self.recorder.scene, choice=fresh_choice, retry=True, mishaps=mishaps)
        return ""

    def _route(self, request: Request, fit: Fit) -> Asking[Trajectory | None]:
        return route(request.scene, request.slot, self.recorder.momentum, fit.legs, fit.grip, self._pace, self._rng)

    def _is_to_be_interrupted(self, request: Request, fit: Fit) -> bool:
        """True for the chosen share of grasps. A recovery is never interrupted."""
        share = self.settings.interrupted_grasps
        if not share or not can_be_interrupted(fit) or request.retry or self.recorder.owed():
            return False
        return self._rng.random() < share

    def _path(self, request: Request, fit: Fit) -> Asking[tuple[Trajectory | None, str]]:
        """The trajectory to run, if there is one, and the kind of interruption that it holds, or ''."""
        if self._is_to_be_interrupted(request, fit):
            for kind in self._rng.permutation(KINDS).tolist():
                legs = yield from interrupted(kind, request, fit)
                if legs and (path := (yield from self._route(request, replace(fit, legs=legs)))):
                    return path, kind
        path = yield from self._route(request, fit)
        return path, ""

    def _disturbances(self, request: Request, fit: Fit, path: Trajectory) -> Asking[list[Disturbance]]:
        """Some for the chosen share of skills. A retry is left in peace."""
        if request.retry or self._wander_rng.random() >= self.settings.wander:
            return []
        return (yield from wander(request.scene, request.slot, path, fit.grip, self._wander_rng))

    def _fit(self, request: Request) -> Asking[Fit | Blocked]:
        """With a grasp that has not failed before, if any fits."""
        skill = SKILLS[request.step.skill]
        fit = yield from skill.fit(request)
        if isinstance(fit, Blocked) and request.mishaps:
            fit = yield from skill.fit(replace(request, mishaps=()))
        if not skill.starts_holding:
            grasp = None if isinstance(fit, Blocked) else fit.choice.grasp
            self._grasp = None if grasp is None else mishap_of(request, grasp)
        return fit

    def _try(self, request: Request, clearing: bool, state: tuple[Fact, ...]) -> Asking[str]:
        """Run the step once, and record it. Returns what went wrong, or ''."""
        skill = SKILLS[request.step.skill]
        fit = yield from self._fit(request)
        if isinstance(fit, Blocked):
            return "the step does not fit the real scene"
        path, interruption = yield from self._path(request, fit)
        if path is None:
            return "no free path was found"
        if self.fault:
            path = self.fault(request.step, path)
        disturbances = [] if interruption else (yield from self._disturbances(request, fit, path))
        trace = yield from self.recorder.attempt(path, request.step, fit.pose[:3], state, clearing, disturbances)
        before = request.scene
        after = self.recorder.scene
        self._disturbed = verify.displaced(before, after, request.slot, *fit.others)
        ruin = verify.ruined(before, trace)
        fault = skill.fault(request, after) or ruin or verify.side_effect(before, after, request.slot, *fit.others)
        if not fault:
            return ""
        self.recorder.mark_failed(interruption)
        self._interruptions += bool(interruption)
        is_kept = interruption or self.settings.retry == "live"
        if ruin and is_kept:
            raise Failed(ruin, request.step.text(before.names))
        return INTERRUPTED if interruption else fault

    def _recover(self) -> Asking[None]:
        """After a failed try: undo it, or let the arm and the blocks come to rest."""
        recorder = self.recorder
        if not (recorder.attempts and recorder.attempts[-1].failed):
            return
        if self.settings.retry == "rewind" and not recorder.attempts[-1].interruption:
            yield from recorder.undo()
            return
        pause = self.scene.clock.frames(SETTLE_SECONDS)
        for _ in range(SETTLE_LOOKS):
            if not len(recorder.momentum.tail) and verify.at_rest(recorder.scene):
                return
            before = recorder.scene
            trace = yield from recorder.prolong(recorder.momentum.coast(pause))
            if ruin := verify.ruined(before, trace):
                raise Failed(ruin)

    def _final_opening(self) -> Asking[float]:
        """Wide open if there is room for that where the arm comes to rest, or else just wider than any block."""
        scene = self.recorder.scene
        momentum = self.recorder.momentum
        wide = scene.robot.gripper.max_opening
        masks = yield Check(
            scene,
            slot=0,
            arms=momentum.arm[None],
            widths=np.array([wide]),
            touches=np.array([UNTOUCHED]),
            margins=np.zeros(1),
            grip=np.eye(4),
        )
        return max(momentum.opening, scene.sizes.max() + 2 * verify.OPEN_GAP) if masks[0] else wide

    def _finish(self) -> Asking[None]:
        """Come to rest, open the gripper, hold still, and judge the result."""
        if not self.recorder.attempts:
            raise Failed("there was nothing to do")
        clock = self.scene.clock
        momentum = self.recorder.momentum
        opening = yield from self._final_opening()
        final = np.append(momentum.arm, opening)
        opening_seconds = (opening - momentum.opening) / gripper_speed(self.scene.robot)
        opening_actions = np.linspace(momentum.rest, final, clock.frames_covering(opening_seconds) + 1)[1:]
        catching_up = np.tile(final, (clock.frames(SERVO_SECONDS), 1))
        yield from self.recorder.prolong(np.vstack([momentum.coast(0), opening_actions, catching_up]))
        hold = yield from self.recorder.hold(verify.hold_frames(clock))
        if reason := verify.unfinished(self.goal, self.scene, hold):
            raise Failed(reason)
