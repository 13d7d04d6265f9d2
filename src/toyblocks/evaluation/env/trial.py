"""One case being played, on generation's simulator and action path. Both environments and the runner are made of it."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from toyblocks.evaluation.env.actions import joint_targets
from toyblocks.evaluation.env.observations import Senses
from toyblocks.evaluation.suites.cases import Case
from toyblocks.evaluation.suites.knock import Knock
from toyblocks.robots.panda import GRIPPER_OPEN, tool_transform
from toyblocks.sim.simulator import Simulator, Trace, scene_qpos
from toyblocks.vecgen import verify
from toyblocks.world.facts import holds
from toyblocks.world.formulas import Formula
from toyblocks.world.scene import Scene

SUCCESS, OUT_OF_TIME = "success", "out of time"
HAND_AWAY = 0.03  # m beyond a block's edge from its centre, at which closed fingers can't be touching it
FALLEN = 0.05  # m below the table's top


@dataclass(frozen=True, eq=False)
class Truth:
    """`info["truth"]`: what the policy under test is not shown, for experts and oracles."""

    scene: Scene
    goal: Formula

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Truth) and (self.goal, self.scene.to_json()) == (other.goal, other.scene.to_json())


def joined(traces: Sequence[Trace]) -> Trace:
    names = ("qpos", "qvel", "torque", "actions")
    qpos, qvel, torque, actions = (np.concatenate([getattr(trace, name) for trace in traces]) for name in names)
    return Trace(qpos, qvel, torque, actions)


def released(scene: Scene) -> bool:
    """Whether the gripper is open, as at the end of a demonstration, or else nowhere near a block."""
    if scene.fingers.sum() >= scene.sizes.max() + verify.OPEN_GAP:
        return True
    distances = np.linalg.norm(scene.poses[:, :3] - tool_transform(scene.arm)[:3, 3], axis=1)
    return bool((distances > scene.sizes + HAND_AWAY).all())


class Trial:
    """`outcome` is '' until the episode ends."""

    def __init__(self, case: Case, simulator: Simulator, env: int, space: str = "joint_position") -> None:
        self.case, self.scene, self.env, self.senses = case, case.scene, env, Senses(case)
        self.steps, self.outcome = 0, ""
        self.knocked: tuple[int, int] | None = None  # the tick and the slot
        self._simulator, self._space = simulator, space
        self._traces: list[Trace] = []
        self._on_their_way = deque([case.scene.last_action.astype(np.float32)] * case.latency)
        self._knock = Knock(case) if case.knock else None
        self._judged, self._goal_holds, self._held_for = case.scene.poses, holds(case.goal, case.scene), 0
        simulator.reset(env, case.scene)

    @property
    def ticks(self) -> int:
        return len(self._traces) * self.case.period

    @property
    def trace(self) -> Trace:
        """The state after every tick so far."""
        return joined(self._traces)

    def observation(self, cameras: Sequence[str]) -> dict[str, Any]:
        qpos = scene_qpos(self.scene)
        pictures = {"pixels": self.senses.pictures(cameras, qpos, self.ticks)} if cameras else {}
        return {"agent_pos": self.senses.state(qpos, self.ticks), **pictures}

    def info(self) -> dict[str, Any]:
        truth = Truth(self.scene, self.case.goal)
        return {"is_success": self.outcome == SUCCESS, "outcome": self.outcome, "task": self.case.task, "truth": truth}

    def _send(self, actions: Sequence[np.ndarray]) -> None:
        targets, period = [self.scene.last_action], self.case.period
        for action in actions:
            self._on_their_way.append(joint_targets(action, self._space, self.scene))
            target = self._on_their_way.popleft()
            targets += [target] if period == 1 else list(np.linspace(targets[-1], target, period + 1)[1:])
        self._simulator.send(self.env, np.array(targets[1:]))

    def _succeeded(self) -> bool:
        scene = self.scene
        if not np.array_equal(scene.poses, self._judged):
            self._judged, self._goal_holds = scene.poses, holds(self.case.goal, scene)
        self._held_for = self._held_for + self.case.period if self._goal_holds and released(scene) else 0
        if self._held_for < verify.HOLD_FRAMES or self._knock:
            return False
        hold = joined(self._traces[-verify.HOLD_FRAMES // self.case.period :])
        hold.fingers[:] = GRIPPER_OPEN / 2  # `released` has judged the gripper
        return not verify.unfinished(self.case.goal, self.case.scene, hold)

    def _receive(self, trace: Trace) -> None:
        """Take in one action's ticks at a time. What was simulated past the end, or past a knock, never happened."""
        knocked = self.knocked
        for start in range(0, len(trace.qpos), self.case.period):
            rows = slice(start, start + self.case.period)
            self._judge(
                Trace(trace.qpos[rows], trace.qvel[rows], trace.torque[rows], trace.actions[rows], trace.unstable)
            )
            if self.outcome or self.knocked != knocked:
                return

    def _judge(self, trace: Trace) -> None:
        self.steps += 1
        if trace.unstable:
            self.outcome = "the simulation became unstable"
            still = np.tile(scene_qpos(self.scene), (len(trace.qpos), 1))
            trace = replace(trace, qpos=still, qvel=np.zeros_like(trace.qvel), torque=np.zeros_like(trace.torque))
        self._traces.append(trace)
        self.scene = trace.scene(self.case.scene)
        if self.outcome:
            return
        if self._knock and (struck := self._knock.strike(self.scene)):
            self._simulator.reset(self.env, struck)
            self.scene, self.knocked, self._knock = struck, (self.ticks, self._knock.slot or 0), None
            self._held_for = 0
        elif self._succeeded():
            self.outcome = SUCCESS
        elif self.scene.poses[:, 2].min() < self.scene.table_height - FALLEN:
            self.outcome = "a block fell off the table"
        if not self.outcome and self.steps >= self.case.steps:
            self.outcome = OUT_OF_TIME


def step(simulator: Simulator, actions: Mapping[Trial, Sequence[np.ndarray]]) -> None:
    """Run each trial's actions. More than one saves time, but they must be joint positions and may be cut short."""
    waiting = {trial.env: trial for trial in actions}
    for trial, own in actions.items():
        trial._send(own)
    while waiting:
        for env, trace in simulator.advance().items():
            waiting.pop(env)._receive(trace)
