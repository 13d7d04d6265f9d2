"""One episode: run each step, verify it, retry it, plan again, and check the goal at the end."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from toyblocks.keys import Key, keyed_rng
from toyblocks.motion.queries import UNTOUCHED, Asking, Check
from toyblocks.motion.routing import route
from toyblocks.motion.timing import GRIPPER_SPEED, Trajectory
from toyblocks.planning.plan import Plan
from toyblocks.planning.refine import make_plan
from toyblocks.robots.panda import FPS, GRIPPER_OPEN
from toyblocks.skills.base import Blocked, Choice, Fit, Request
from toyblocks.skills.registry import skills
from toyblocks.vecgen import verify
from toyblocks.vecgen.interruptions import KINDS, interrupted
from toyblocks.vecgen.recorder import Recorder, Unstable
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.world.facts import holds, observe
from toyblocks.world.formulas import Fact, Formula
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step

PACE = (0.82, 1.0)  # of the fastest, drawn per episode
SERVO_FRAMES = 2  # that the arm needs to catch up with its last target
SETTLE_FRAMES, SETTLE_ROUNDS = 4, 8  # waiting for falling blocks, after a failed try that is kept
INTERRUPTED = "the grasp was interrupted"

#: Given a step and the trajectory meant for it, returns the one to run: for putting faults in on purpose.
type Fault = Callable[[Step, Trajectory], Trajectory]


class Failed(Exception):
    """The episode can't go on."""

    def __init__(self, reason: str, detail: str = "") -> None:
        self.reason, self.detail = reason, detail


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
        self._pace = self._rng.uniform(*PACE)
        self._retries = self._replans = self._interruptions = 0
        self._misses: list[str] = []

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
        return Rollout(
            **vars(label),
            goal=self.goal,
            scene=self.scene,
            frames=self.recorder.frames(),
            attempts=tuple(self.recorder.attempts),
            retries=self._retries,
            replans=self._replans,
            misses=tuple(self._misses),
            failure=failure.reason,
            detail=failure.detail,
        )

    def achieve(self, goal: Formula, plan: Plan | None = None) -> Asking[None]:
        """Bring the scene to where `goal` holds, or raise `Failed`."""
        key = (*self.key, len(self.recorder.attempts)) if self.recorder.attempts else self.key
        plan = plan or (yield from first_plan(self.recorder.scene, goal, key))
        if plan.failure:
            raise Failed("no plan was found", plan.failure)
        while trouble := (yield from self._follow(plan, goal)):
            # A grasp that was made to fail doesn't use up the budget.
            if self._replans >= self.settings.replans + self._interruptions:
                raise trouble
            self._replans += 1
            yield from self._recover()
            plan = yield from make_plan(self.recorder.scene, goal, (*self.key, "plan", self._replans))
            if plan.failure:
                raise Failed(trouble.reason, f"{trouble.detail}, and then no plan was found: {plan.failure}")

    def _follow(self, plan: Plan, goal: Formula) -> Asking[Failed | None]:
        """Why the plan can't be followed to the goal, if it can't."""
        steps = tuple(planned.step for planned in plan.steps)
        self.recorder.planned = {step.blocks[0] for step in steps}
        for index, planned in enumerate(plan.steps):
            state = observe(self.recorder.scene)
            request = Request(self.recorder.scene, planned.step, planned.choice, steps[index + 1 :], plan.square)
            retries_left = self.settings.retries
            while fault := (yield from self._try(request, planned.clearing, state)):
                if fault == INTERRUPTED:
                    retries_left += 1
                else:
                    self._misses.append(planned.step.action)
                if retries_left:
                    yield from self._recover()
                if not retries_left or observe(self.recorder.scene) != state:
                    return Failed(fault, planned.step.text(self.scene.names))
                self._retries, retries_left = self._retries + 1, retries_left - 1
                request = replace(
                    request, scene=self.recorder.scene, choice=Choice(int(self._rng.integers(2**31))), retry=True
                )
        if not holds(goal, self.recorder.scene):
            return Failed("the goal does not hold at the end", "the last step")
        return None

    def _interrupted(self, request: Request, fit: Fit) -> Asking[tuple[str, Trajectory] | None]:
        """For the chosen share of grasps, a way to get this one wrong. A recovery is never interrupted."""
        share, recorder = self.settings.interrupted_grasps, self.recorder
        eligible = share and any(leg.phase == "grasp" for leg in fit.legs) and not (request.retry or recorder.owed())
        if not eligible or self._rng.random() >= share:
            return None
        for kind in self._rng.permutation(KINDS).tolist():
            if (legs := (yield from interrupted(kind, request, fit))) and (
                path := (yield from self._route(request, replace(fit, legs=legs)))
            ):
                return kind, path
        return None

    def _route(self, request: Request, fit: Fit) -> Asking[Trajectory | None]:
        return route(request.scene, request.slot, self.recorder.momentum, fit.legs, fit.grip, self._pace, self._rng)

    def _try(self, request: Request, clearing: bool, state: tuple[Fact, ...]) -> Asking[str]:
        """Run the step once, and record it. Returns what went wrong, or ''."""
        recorder, skill, before = self.recorder, skills()[request.step.skill], request.scene
        fit = yield from skill.fit(request)
        if isinstance(fit, Blocked):
            return "the step does not fit the real scene"
        interruption, path = (yield from self._interrupted(request, fit)) or (
            "",
            (yield from self._route(request, fit)),
        )
        if path is None:
            return "no free path was found"
        path = self.fault(request.step, path) if self.fault else path
        trace = yield from recorder.attempt(path, request.step, fit.pose[:3], state, clearing)
        ruin = verify.ruined(before, trace)
        fault = ruin or skill.fault(request, recorder.scene) or verify.side_effect(before, recorder.scene, request.slot)
        if not fault:
            return ""
        recorder.mark_failed(interruption)
        self._interruptions += bool(interruption)
        if ruin and (interruption or self.settings.retry == "live"):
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
        for _ in range(SETTLE_ROUNDS):
            if not len(recorder.momentum.tail) and verify.at_rest(recorder.scene):
                return
            before = recorder.scene
            trace = yield from recorder.prolong(recorder.momentum.coast(SETTLE_FRAMES))
            if ruin := verify.ruined(before, trace):
                raise Failed(ruin)

    def _finish(self) -> Asking[None]:
        """Come to rest, open the gripper as far as there is room, hold still, and judge the result."""
        recorder, scene = self.recorder, self.recorder.scene
        if not recorder.attempts:
            raise Failed("there was nothing to do")
        rest = recorder.momentum.rest
        widths = np.array([GRIPPER_OPEN, max(rest[7], scene.sizes.max() + 2 * verify.OPEN_GAP)])
        masks = yield Check(scene, 0, np.tile(rest[:7], (2, 1)), widths, np.full(2, UNTOUCHED), np.zeros(2), np.eye(4))
        final = np.append(rest[:7], widths[1 if masks[0] else 0])
        opening = np.linspace(rest, final, int(np.ceil((final[7] - rest[7]) / GRIPPER_SPEED * FPS)) + 1)[1:]
        yield from recorder.prolong(np.vstack([recorder.momentum.coast(0), opening, np.tile(final, (SERVO_FRAMES, 1))]))
        hold = yield from recorder.hold(verify.HOLD_FRAMES)
        if reason := verify.unfinished(self.goal, self.scene, hold):
            raise Failed(reason)
