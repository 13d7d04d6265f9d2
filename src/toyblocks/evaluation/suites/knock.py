"""The `knock` suite's perturbation: the first block that the policy gets right is flicked across the table."""

from dataclasses import replace

import numpy as np

from toyblocks.evaluation.suites.cases import Case
from toyblocks.keys import keyed_rng
from toyblocks.robots.panda import tool_transform
from toyblocks.robots.table import WORKSPACE_LOWER, WORKSPACE_UPPER
from toyblocks.sim.model import ROBOT_JOINTS
from toyblocks.world.facts import held_block, holds, stacking
from toyblocks.world.formulas import blocks_in, facts_in
from toyblocks.world.scene import Scene

DELAY = (12, 25)  # ticks after the block is let go
HAND_CLEAR, LONGEST_WAIT = 0.07, 50  # m from the block that the tool is waited for, and for how many ticks at most
FLIGHT = (0.08, 0.13)  # m to where it comes down
HOP = 0.4  # m/s upwards, so that it clears what it stood on
SPIN = 12.0  # rad/s, enough to land on another face
MARGIN = 0.06  # m inside the workspace at which it is aimed: it tumbles on, and must stay within reach
ROOM = 0.08  # m from other blocks, beyond which one spot is as good as another


class Knock:
    """Waits for a block to be stacked as the goal wants, or else for the whole goal, and then strikes once."""

    def __init__(self, case: Case) -> None:
        self._goal, self._start, self._rng = case.goal, case.scene, keyed_rng(*case.key, "knock")
        self._wanted = [fact for fact in facts_in(case.goal) if fact.name == "on" and not holds(fact, case.scene)]
        self._delay, self._waited = self._rng.integers(*DELAY), 0
        self.slot: int | None = None

    def _target(self, scene: Scene) -> int | None:
        if held_block(scene) is not None:
            return None
        if stacked := [fact.args[0] for fact in self._wanted if holds(fact, scene)]:
            return scene.slot(stacked[0])
        if not holds(self._goal, scene):
            return None
        moved = np.linalg.norm(scene.poses - self._start.poses, axis=1)
        slot = max(map(scene.slot, blocks_in(self._goal)), key=moved.__getitem__)
        while (above := stacking(scene)[:, slot]).any():
            slot = int(above.argmax())
        return slot

    def _velocity(self, scene: Scene, slot: int) -> np.ndarray:
        """(6,) that brings the block down in a free part of the workspace. Its spin is in its own frame."""
        position, angles = scene.poses[slot, :3], self._rng.uniform(0, 2 * np.pi, 32)
        ways = np.column_stack([np.cos(angles), np.sin(angles)]) * self._rng.uniform(*FLIGHT, (32, 1))
        spots = position[:2] + ways
        outside = np.linalg.norm(spots - spots.clip(WORKSPACE_LOWER + MARGIN, WORKSPACE_UPPER - MARGIN), axis=1)
        room = np.linalg.norm(spots[:, None] - scene.poses[:, :2], axis=2).min(axis=1).clip(max=ROOM)
        drop = max(position[2] - scene.sizes[slot] / 2 - scene.table_height, 0)
        seconds = (HOP + np.sqrt(HOP**2 + 2 * scene.gravity * drop)) / scene.gravity
        axis = self._rng.normal(size=3)
        way = ways[np.argmax(room - 2 * outside)] / max(seconds, 0.2)  # a faster block would slide out of reach
        return np.array([*way, HOP, *(SPIN * axis / np.linalg.norm(axis))])

    def strike(self, scene: Scene) -> Scene | None:
        """Call after every tick. When the time has come: the scene with block `self.slot` set flying."""
        slot = self._target(scene)
        self._waited = 0 if slot is None else self._waited + 1
        if slot is None or self._waited < self._delay or scene.velocity is None:
            return None
        near = np.linalg.norm(tool_transform(scene.arm)[:3, 3] - scene.poses[slot, :3]) < HAND_CLEAR
        if near and self._waited < LONGEST_WAIT:
            return None
        self.slot, velocity = slot, scene.velocity.copy()
        velocity[ROBOT_JOINTS:].reshape(-1, 6)[slot] = self._velocity(scene, slot)
        return replace(scene, velocity=velocity)
