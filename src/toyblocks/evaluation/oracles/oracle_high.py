"""The oracle high level: the planner names the next skill and points at its block, as the dataset's labels do."""

from dataclasses import dataclass, replace

import numpy as np

from toyblocks.evaluation.oracles.control import think
from toyblocks.evaluation.results.attempts import Tried
from toyblocks.keys import Key
from toyblocks.planning.plan import Plan
from toyblocks.planning.refine import make_plan
from toyblocks.robots.panda import FPS, tool_transform
from toyblocks.skills.base import Blocked, Request
from toyblocks.skills.registry import skills
from toyblocks.vecgen.verify import at_rest
from toyblocks.world.facts import held_block, holds, observe
from toyblocks.world.formulas import Formula, blocks_in
from toyblocks.world.scene import Scene

RISEN = 0.035  # m; a demonstration's segment ends about halfway up from the block
STRAY = 0.01  # m that another block moves before the plan is out of date
STEP_TICKS = 20 * FPS  # for one skill, which takes the expert 2 to 8 s
LINGERING = FPS  # ticks with the block put down, after which the skill is judged wherever the hand is
RETRY_TICKS = 2 * FPS  # between looks for a plan, while there is none


@dataclass(frozen=True, eq=False)
class Cue:
    action: str  # as `goal.action`
    slot: int
    target: np.ndarray  # (3,) where the block's centre should end up
    number: int = 0  # counts the cues of an episode, so that a second try can be told from the first


class Guide:
    """Follows one episode. It moves on when a skill's effect is measured or the policy says so, and plans again
    when the effect has failed."""

    def __init__(self, scene: Scene, goal: Formula, key: Key) -> None:
        self._goal, self._key, self._plans = goal, key, 0
        self._plan = Plan()
        self._request: Request | None = None
        slot = scene.slot(blocks_in(goal)[0])
        self.cue, self.attempts = Cue("done", slot, scene.poses[slot, :3]), list[Tried]()
        self._begin(scene, 0)

    def _fitted(self, scene: Scene) -> bool:
        """Make the plan's next step the cue, if there is one and it fits."""
        if not self._plan.steps:
            return False
        first, *rest = self._plan.steps
        request = Request(scene, first.step, first.choice, tuple(one.step for one in rest), self._plan.square)
        if isinstance(fit := think(skills()[first.step.skill].fit(request)), Blocked):
            return False
        self._plan, self._request = replace(self._plan, steps=tuple(rest)), request
        self.cue = Cue(first.step.action, request.slot, fit.pose[:3], self.cue.number + 1)
        return True

    def _begin(self, scene: Scene, tick: int) -> None:
        self._request = None
        self._began, self._state, self._lingered, self._told = tick, observe(scene), 0, False
        if held_block(scene) is not None or not holds(self._goal, scene):
            if self._fitted(scene):
                return
            self._plan, self._plans = think(make_plan(scene, self._goal, (*self._key, self._plans))), self._plans + 1
            if self._fitted(scene):
                return
        if self.cue.action != "done":
            self.cue = Cue("done", self.cue.slot, scene.poses[self.cue.slot, :3], self.cue.number + 1)

    def _over(self, request: Request, scene: Scene, fault: str) -> bool:
        height = scene.poses[request.slot, 2]
        if request.step.skill == "pick":
            rise = height - request.scene.poses[request.slot, 2]
        else:
            rise = tool_transform(scene.arm)[2, 3] - height
        changed = held_block(scene) != request.slot and observe(scene) != self._state
        self._lingered = self._lingered + 1 if changed else 0
        return (not fault and rise > RISEN) or self._lingered >= LINGERING

    def update(self, scene: Scene, tick: int, done: bool | None = None) -> None:
        """Call before every action. `done` is the policy's own word on its skill, if it gives one."""
        request, waited = self._request, tick - self._began
        self._told |= bool(done)
        if not at_rest(scene) and waited < STEP_TICKS:
            return
        if request is None:
            if waited >= RETRY_TICKS:
                self._begin(scene, tick)
            return
        fault = skills()[request.step.skill].fault(request, scene)
        moved = np.delete(np.linalg.norm((scene.poses - request.scene.poses)[:, :3], axis=1), request.slot)
        upset = bool((moved > STRAY).any())
        if waited >= STEP_TICKS or (self._over(request, scene, fault) if done is None else self._told):
            self.attempts.append(Tried(request.step.action, tick, not fault))
        elif not upset:
            return
        if fault or upset:
            self._plan = Plan()
        self._begin(scene, tick)

    def finish(self, scene: Scene, tick: int) -> list[Tried]:
        """All attempts. One that the episode's end cuts short counts if its effect is true."""
        request = self._request
        if request is None or skills()[request.step.skill].fault(request, scene):
            return self.attempts
        return [*self.attempts, Tried(request.step.action, tick, True)]
