"""The expert: generation's planner and skills, acting one step at a time through the environment's interface."""

from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from toyblocks.evaluation.oracles.control import Control, brake, think, withdraw
from toyblocks.keys import Key
from toyblocks.motion.queries import Asking
from toyblocks.planning.refine import make_plan
from toyblocks.robots.panda import tool_transform
from toyblocks.sim.model import ROBOT_JOINTS
from toyblocks.sim.simulator import Trace, scene_qpos
from toyblocks.vecgen.engine import Act, Reset
from toyblocks.vecgen.episode import Episode, Label
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.vecgen.verify import at_rest
from toyblocks.world.facts import held_block
from toyblocks.world.formulas import Formula
from toyblocks.world.scene import Scene

LIVE = ExecutionSettings(retry="live")
STRAY = 0.01  # m that a block moves, out of the hand, before the motion under way is given up
IN_HAND = 0.02  # m beyond a block's edge from its centre, within which the fingers may be what moves it
REPLANS_IN_PLACE = 3  # rounds with no plan, after which a held block is let go
PATIENCE = 6  # rounds in a row with no plan, after which it waits for the scene to change


def _next_actions(episode: Asking[Rollout], trace: Trace | None) -> Asking[np.ndarray | Rollout]:
    """Run the episode on to its next actions, or to its end. It starts where the robot is, so needs no reset."""
    try:
        query = episode.send(trace)
        while not isinstance(query, Act):
            query = episode.send(None if isinstance(query, Reset) else (yield query))
    except StopIteration as stop:
        return stop.value
    return query.actions


def _trace(scenes: list[Scene], actions: np.ndarray) -> Trace:
    qpos, qvel = np.array(list(map(scene_qpos, scenes))), np.array([scene.velocity for scene in scenes])
    return Trace(qpos, qvel, np.zeros((len(scenes), 7)), actions.astype(np.float32))


class Expert:
    """A policy for one episode, in joint positions: `action = expert.act(info)`. It can start from any state."""

    def __init__(self, key: Key = ()) -> None:
        self._key = key
        self._control: Control[None] | None = None
        self._sent: list[np.ndarray] = []

    def act(self, info: dict[str, Any]) -> np.ndarray:
        scene = info["truth"].scene
        if self._control is None:
            self._sent = [scene.last_action] * 2
            self._control = self._pursue(scene, info["truth"].goal)
            action = next(self._control)
        else:
            # Under latency the scene's own command is an old one, and motions must continue from the newest.
            action = self._control.send(replace(scene, command=self._sent[1]))
        self._sent = [self._sent[1], action.astype(np.float32).astype(float)]
        return action.astype(np.float32)

    def _halt(self, scene: Scene) -> Control[Scene]:
        return brake(self._sent[0], self._sent[1], scene)

    def _follow(self, episode: Asking[Rollout], scene: Scene) -> Control[tuple[Scene, Rollout | None]]:
        """Send the episode's actions. Its rollout is None if a block moved by itself on the way."""
        trace, places = None, scene.poses[:, :3].copy()
        while not isinstance(actions := think(_next_actions(episode, trace)), Rollout):
            scenes = []
            for action in actions:
                scenes.append(scene := (yield action))
                strayed = np.linalg.norm(scene.poses[:, :3] - places, axis=1) > STRAY
                if strayed.any():
                    distances = np.linalg.norm(scene.poses[:, :3] - tool_transform(scene.arm)[:3, 3], axis=1)
                    if (strayed & (distances > scene.sizes + IN_HAND)).any():
                        return scene, None
                    places[strayed] = scene.poses[strayed, :3]
            places, trace = scene.poses[:, :3].copy(), _trace(scenes, actions)
        return scene, actions

    def _pursue(self, scene: Scene, goal: Formula) -> Control[None]:
        moving = scene.velocity is not None and np.abs(scene.velocity[:ROBOT_JOINTS]).max() > 0.01
        if moving or not at_rest(scene):
            scene = yield from self._halt(scene)
        stuck = 0
        for turn in count():
            key = (*self._key, "expert", turn)
            if held_block(scene) is not None and scene.last_action[7] > 0:  # a loose grip would drop it on the way
                self._sent = [np.append(self._sent[1][:7], 0)] * 2
                scene = yield from self._halt(scene)
            plan, rollout = think(make_plan(scene, goal, key)), None
            if plan.steps:
                episode = Episode(scene, goal, key, LIVE).run(Label("", 0, 0, ""), plan)
                scene, rollout = yield from self._follow(episode, scene)
            stuck = stuck + 1 if not plan.steps or (rollout and not len(rollout.frames)) else 0
            scene = yield from self._halt(scene)
            if stuck > PATIENCE:
                seen = scene.poses
                while np.abs(scene.poses - seen).max() < STRAY:
                    scene = yield self._sent[1]
                scene, stuck = (yield from self._halt(scene)), 0
            elif stuck in (1, REPLANS_IN_PLACE):
                scene = yield from withdraw(scene, keep=stuck < REPLANS_IN_PLACE)
