"""The expert: generation's planner and skills, acting one step at a time through the environment's interface."""

from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from toyblocks.evaluation.hand import hand_distances
from toyblocks.evaluation.oracles.control import Control, brake, solve, withdraw
from toyblocks.keys import Key
from toyblocks.motion.queries import Asking
from toyblocks.planning.refine import make_plan
from toyblocks.sim.simulator import Trace, scene_qpos
from toyblocks.vecgen.engine import Act, Reset
from toyblocks.vecgen.episode import Episode, Label
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.vecgen.verify import at_rest
from toyblocks.world.facts import held_block
from toyblocks.world.formulas import Formula
from toyblocks.world.scene import Scene

NO_REWINDING = ExecutionSettings(retry="live")
STRAY = 0.01  # m that a block moves, out of the hand, before the motion under way is given up
IN_HAND = 0.02  # m beyond a block's edge from its centre, within which the fingers may be what moves it
MOVING = 0.01  # rad/s or m/s of any joint, above which the robot has to be halted first

# After this many rounds in a row in which it could do nothing, the expert
RAISE_AFTER = 1  # raises the hand,
LET_GO_AFTER = 3  # lets go of a held block,
WAIT_AFTER = 7  # and waits for the scene to change.


def _next_actions(episode: Asking[Rollout], trace: Trace | None) -> Asking[np.ndarray | Rollout]:
    """Run the episode on to its next actions, or to its end. It starts where the robot is, so needs no reset."""
    try:
        query = episode.send(trace)
        while not isinstance(query, Act):
            answer = None if isinstance(query, Reset) else (yield query)
            query = episode.send(answer)
    except StopIteration as stop:
        return stop.value
    return query.actions


def _trace(scenes: list[Scene], actions: np.ndarray) -> Trace:
    """What the simulator would have answered, but for the torques, which an environment doesn't tell."""
    return Trace(
        qpos=np.array([scene_qpos(scene) for scene in scenes]),
        qvel=np.array([scene.velocity for scene in scenes]),
        torque=np.zeros((len(scenes), len(scenes[0].arm))),
        actions=actions.astype(np.float32),
        robot=scenes[0].robot,
    )


def _is_moving(scene: Scene) -> bool:
    if scene.velocity is None:
        return False
    robot_speeds = scene.velocity[: len(scene.arm) + len(scene.fingers)]
    return bool(np.abs(robot_speeds).max() > MOVING) or not at_rest(scene)


class Expert:
    """A policy for one episode, in joint positions: `action = expert.act(info)`. It can start from any state."""

    def __init__(self, key: Key = ()) -> None:
        self._key = key
        self._control: Control[None] | None = None
        self._last_action = np.zeros(0)
        self._action_before = np.zeros(0)

    def act(self, info: dict[str, Any]) -> np.ndarray:
        scene = info["truth"].scene
        if self._control is None:
            self._rest_at(scene.last_action)
            self._control = self._pursue(scene, info["truth"].goal)
            action = next(self._control)
        else:
            # Under latency the scene's own command is an old one, and motions must continue from the newest.
            action = self._control.send(replace(scene, command=self._last_action))
        action = action.astype(np.float32)
        self._action_before = self._last_action
        self._last_action = action.astype(float)
        return action

    def _rest_at(self, action: np.ndarray) -> None:
        self._action_before = action
        self._last_action = action

    def _halt(self, scene: Scene) -> Control[Scene]:
        return brake(self._action_before, self._last_action, scene)

    def _send_watching(self, actions: np.ndarray, scene: Scene) -> Control[tuple[list[Scene], bool]]:
        """The scene after each action, and whether they were broken off because a block moved by itself."""
        scenes = []
        places = scene.poses[:, :3].copy()
        for action in actions:
            scene = yield action
            scenes.append(scene)
            moved = np.linalg.norm(scene.poses[:, :3] - places, axis=1) > STRAY
            if moved.any():
                if (moved & (hand_distances(scene) > scene.sizes + IN_HAND)).any():
                    return scenes, True
                places[moved] = scene.poses[moved, :3]
        return scenes, False

    def _follow(self, episode: Asking[Rollout], scene: Scene) -> Control[tuple[Scene, bool]]:
        """Send the episode's actions. Returns the scene afterwards, and whether there were any."""
        trace = None
        while not isinstance(actions := solve(_next_actions(episode, trace)), Rollout):
            scenes, was_upset = yield from self._send_watching(actions, scene)
            scene = scenes[-1]
            if was_upset:
                return scene, True
            trace = _trace(scenes, actions)
        return scene, trace is not None

    def _wait_for_change(self, scene: Scene) -> Control[Scene]:
        poses = scene.poses
        while np.abs(scene.poses - poses).max() < STRAY:
            scene = yield self._last_action
        return (yield from self._halt(scene))

    def _pursue(self, scene: Scene, goal: Formula) -> Control[None]:
        if _is_moving(scene):
            scene = yield from self._halt(scene)
        idle_rounds = 0
        for number in count():
            key = (*self._key, "expert", number)
            if held_block(scene) is not None and scene.last_action[-1] > 0:  # a loose grip would drop it on the way
                self._rest_at(np.append(self._last_action[:-1], 0))
                scene = yield from self._halt(scene)

            plan = solve(make_plan(scene, goal, key))
            has_acted = False
            if plan.steps:
                episode = Episode(scene, goal, key, NO_REWINDING).run(Label("", 0, 0, ""), plan)
                scene, has_acted = yield from self._follow(episode, scene)
            idle_rounds = 0 if has_acted else idle_rounds + 1
            scene = yield from self._halt(scene)

            if idle_rounds >= WAIT_AFTER:
                scene = yield from self._wait_for_change(scene)
                idle_rounds = 0
            elif idle_rounds in (RAISE_AFTER, LET_GO_AFTER):
                scene = yield from withdraw(scene, keep=idle_rounds < LET_GO_AFTER)
