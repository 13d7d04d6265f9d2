"""One case being played, on generation's simulator and action path. Both environments and the runner are made of it."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from toyblocks.evaluation.env.actions import JOINT_POSITION, ActionSpace, joint_targets
from toyblocks.evaluation.env.observations import Sensors
from toyblocks.evaluation.hand import hand_distances
from toyblocks.evaluation.suites.cases import Case
from toyblocks.evaluation.suites.knock import Knocker, Strike
from toyblocks.sim.simulator import Simulator, Trace, scene_qpos
from toyblocks.vecgen import verify
from toyblocks.world.facts import holds
from toyblocks.world.formulas import Formula
from toyblocks.world.scene import Scene

# How an episode ends.
SUCCESS = "success"
OUT_OF_TIME = "out of time"
BLOCK_FELL = "a block fell off the table"
UNSTABLE = "the simulation became unstable"

HAND_AWAY = 0.03  # m beyond a block's edge from its centre, at which closed fingers can't be touching it
FALLEN = 0.05  # m below the table's top

_TRACE_ARRAYS = ("qpos", "qvel", "torque", "actions")


@dataclass(frozen=True, eq=False)
class Truth:
    """`info["truth"]`: what the policy under test is not shown, for experts and oracles."""

    scene: Scene
    goal: Formula

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Truth) and (self.goal, self.scene.to_json()) == (other.goal, other.scene.to_json())


def _joined(traces: Sequence[Trace]) -> Trace:
    arrays: dict = {name: np.concatenate([getattr(trace, name) for trace in traces]) for name in _TRACE_ARRAYS}
    return replace(traces[0], unstable=False, **arrays)


def _rows(trace: Trace, start: int, count: int) -> Trace:
    arrays: dict = {name: getattr(trace, name)[start : start + count] for name in _TRACE_ARRAYS}
    return replace(trace, **arrays)


def _frozen_at(scene: Scene, trace: Trace) -> Trace:
    """The trace with every state replaced by that of `scene`, at rest."""
    qpos = np.tile(scene_qpos(scene), (len(trace.qpos), 1))
    return replace(trace, qpos=qpos, qvel=np.zeros_like(trace.qvel), torque=np.zeros_like(trace.torque))


def is_released(scene: Scene) -> bool:
    """Whether the gripper is open, as at the end of a demonstration, or else nowhere near a block."""
    if scene.opening >= scene.sizes.max() + verify.OPEN_GAP:
        return True
    return bool((hand_distances(scene) > scene.sizes + HAND_AWAY).all())


class Trial:
    """One episode in the simulator's environment number `env`.

    Attributes:
        scene: The state now.
        steps: How many actions have been run.
        outcome: How the episode ended, or '' while it runs.
        strikes: The knocks that the suite has dealt.
    """

    def __init__(self, case: Case, simulator: Simulator, env: int, space: ActionSpace = JOINT_POSITION) -> None:
        self.case = case
        self.env = env
        self.sensors = Sensors(case)
        self.scene = case.scene
        self.steps = 0
        self.outcome = ""
        self.strikes: list[Strike] = []

        self._simulator = simulator
        self._space = space
        self._traces: list[Trace] = []  # one for each action
        self._latest_pictures: dict[str, np.ndarray] = {}  # of the state now
        self._delayed_targets = deque([case.scene.last_action.astype(np.float32)] * case.latency)
        self._knocker = Knocker(case) if case.knock else None
        self._hold_ticks = case.scene.clock.frames(verify.HOLD_SECONDS)
        self._ticks_at_goal = 0
        self._judged_poses = np.zeros(0)
        self._goal_held = False  # with the blocks at those poses
        simulator.reset(env, case.scene)

    @property
    def ticks(self) -> int:
        return len(self._traces) * self.case.period

    @property
    def trace(self) -> Trace:
        """The state after every tick so far."""
        return _joined(self._traces)

    def _pictures(self, cameras: Sequence[str], qpos: np.ndarray) -> dict[str, np.ndarray]:
        """Two levels that look at the same moment share their pictures."""
        if not self._latest_pictures.keys() >= set(cameras):
            self._latest_pictures |= self.sensors.pictures(cameras, qpos, self.ticks)
        return {name: self._latest_pictures[name] for name in cameras}

    def observation(self, cameras: Sequence[str]) -> dict[str, Any]:
        qpos = scene_qpos(self.scene)
        observation: dict[str, Any] = {"agent_pos": self.sensors.state(qpos, self.ticks)}
        if cameras:
            observation["pixels"] = {name: picture.copy() for name, picture in self._pictures(cameras, qpos).items()}
        return observation

    def info(self) -> dict[str, Any]:
        truth = Truth(self.scene, self.case.goal)
        return {"is_success": self.outcome == SUCCESS, "outcome": self.outcome, "task": self.case.task, "truth": truth}

    def send(self, actions: Sequence[np.ndarray]) -> None:
        """Queue the actions in the simulator. One that lasts several ticks ramps from the target before it."""
        previous = self.scene.last_action
        targets = []
        for action in actions:
            self._delayed_targets.append(joint_targets(action, self._space, self.scene))
            target = self._delayed_targets.popleft()
            if self.case.period == 1:
                targets.append(target)
            else:
                targets += list(np.linspace(previous, target, self.case.period + 1)[1:])
            previous = target
        self._simulator.send(self.env, np.array(targets))

    def receive(self, trace: Trace) -> None:
        """Judge the ticks of one action at a time. Those simulated after the end, or after a knock, are dropped."""
        earlier_strikes = len(self.strikes)
        for start in range(0, len(trace.qpos), self.case.period):
            self._judge(_rows(trace, start, self.case.period))
            if self.outcome or len(self.strikes) > earlier_strikes:
                return

    def _judge(self, trace: Trace) -> None:
        self.steps += 1
        self._latest_pictures = {}
        self._traces.append(_frozen_at(self.scene, trace) if trace.unstable else trace)
        self.scene = self._traces[-1].scene(self.case.scene)
        if trace.unstable:
            self.outcome = UNSTABLE
            return
        if self._knocker and (strike := self._knocker.strike(self.scene, self.ticks)):
            self._deal(strike)
        elif self._has_succeeded():
            self.outcome = SUCCESS
        elif self.scene.poses[:, 2].min() < self.scene.table_height - FALLEN:
            self.outcome = BLOCK_FELL
        if not self.outcome and self.steps >= self.case.steps:
            self.outcome = OUT_OF_TIME

    def _deal(self, strike: Strike) -> None:
        self._simulator.reset(self.env, strike.scene)
        self.scene = strike.scene
        self.strikes.append(strike)
        self._ticks_at_goal = 0

    def _is_at_goal(self) -> bool:
        """Whether the goal holds with every block released. Most ticks move no block, and need no new judgement."""
        scene = self.scene
        have_moved = not np.array_equal(scene.poses, self._judged_poses)
        if not (have_moved or self._goal_held) or not is_released(scene):
            return False
        if have_moved:
            self._judged_poses = scene.poses
            self._goal_held = holds(self.case.goal, scene)
        return self._goal_held

    def _has_succeeded(self) -> bool:
        self._ticks_at_goal = self._ticks_at_goal + self.case.period if self._is_at_goal() else 0
        if self._ticks_at_goal < self._hold_ticks or (self._knocker and not self._knocker.has_undone):
            return False
        hold = _joined(self._traces[-self._hold_ticks // self.case.period :])
        gripper = self.scene.robot.gripper
        hold.fingers[:] = gripper.joints(gripper.max_opening)  # `is_released` has judged the gripper
        return not verify.unfinished(self.case.goal, self.case.scene, hold)


def step(simulator: Simulator, actions: Mapping[Trial, Sequence[np.ndarray]]) -> None:
    """Run each trial's actions. More than one saves time, but they must be joint positions and may be cut short."""
    for trial, own_actions in actions.items():
        trial.send(own_actions)
    waiting = {trial.env: trial for trial in actions}
    while waiting:
        for env, trace in simulator.advance().items():
            waiting.pop(env).receive(trace)
