"""The `knock` suite's perturbation: the first block that the policy gets right is flicked across the table."""

from dataclasses import dataclass, replace

import numpy as np

from toyblocks.evaluation.hand import hand_distances
from toyblocks.evaluation.suites.cases import Case
from toyblocks.keys import keyed_rng
from toyblocks.world.facts import held_block, holds, stacking
from toyblocks.world.formulas import Formula, blocks_in, facts_in
from toyblocks.world.scene import Scene

DELAY = (0.48, 1.0)  # s after the block is let go
LONGEST_WAIT = 2.0  # s for which the hand is waited for to leave
HOP = 0.4  # m/s upwards, so that the block clears what it stood on
SHORTEST_FLIGHT = 0.2  # s that it is given to get there: a faster block would slide out of reach
LANDING = 0.8  # s after a strike, at which it is judged
SPIN = 12.0  # rad/s, enough to land on another face
CANDIDATES = 32  # spots among which the best is aimed at
OUTSIDE_COST = 2  # of each metre outside the workspace, against each metre of room

# These lengths (m) are for a workspace scale of 1.
HAND_CLEAR = 0.07  # from the block, at which the hand has left it
FLIGHT = (0.08, 0.13)  # to where it comes down
MARGIN = 0.06  # inside the workspace at which it is aimed: it tumbles on, and must stay within reach
ROOM = 0.08  # from other blocks and from regions, beyond which one spot is as good as another


@dataclass(frozen=True, eq=False)
class Strike:
    tick: int
    slot: int
    scene: Scene  # with that block set flying


def _hop_speed(scene: Scene, slot: int) -> float:
    """m/s upwards. A block in a bin also has to stay above the wall while it crosses it."""
    walls = [region.wall_height for region in scene.regions if region.depth(scene.poses[slot, :2]) > 0]
    wall_height = max(walls, default=0.0)
    if not wall_height:
        return HOP
    return max(HOP, float(np.sqrt(2 * scene.gravity * (wall_height + scene.sizes[slot]))))


class Knocker:
    """Waits for a block to be stacked as the goal wants, or else for the whole goal, and then strikes.

    It strikes again if the block comes down where it was right, as one may in a bin: that would need no recovery.
    """

    def __init__(self, case: Case) -> None:
        self._goal = case.goal
        self._start = case.scene
        self._period = case.period
        self._rng = keyed_rng(*case.key, "knock")
        stacks = [fact for fact in facts_in(case.goal) if fact.predicate.stacks]
        self._stacks_to_build = [fact for fact in stacks if not holds(fact, case.scene)]
        shortest, longest = map(case.scene.clock.frames, DELAY)
        self._delay = self._rng.integers(shortest, longest)
        self._ticks_waited = 0
        self._in_flight: tuple[int, Formula] | None = None  # the tick of a strike, and what it is meant to undo
        self.has_undone = False

    def _target(self, scene: Scene) -> tuple[int, Formula] | None:
        """The slot to strike, once there is one, and what holds of it."""
        if held_block(scene) is not None:
            return None
        for fact in self._stacks_to_build:
            if holds(fact, scene):
                return scene.slot(fact.blocks[0]), fact
        if not holds(self._goal, scene):
            return None
        moved = np.linalg.norm(scene.poses - self._start.poses, axis=1)
        slot = max(map(scene.slot, blocks_in(self._goal)), key=moved.__getitem__)
        while (above := stacking(scene)[:, slot]).any():
            slot = int(above.argmax())
        return slot, self._goal

    def _flight(self, scene: Scene, slot: int) -> np.ndarray:
        """(2,) the level way to a free part of the workspace."""
        workspace = scene.robot.workspace
        angles = self._rng.uniform(0, 2 * np.pi, CANDIDATES)
        lengths = workspace.scale * self._rng.uniform(*FLIGHT, (CANDIDATES, 1))
        ways = np.column_stack([np.cos(angles), np.sin(angles)]) * lengths
        spots = scene.poses[slot, :2] + ways

        margin = workspace.scale * MARGIN
        outside = np.linalg.norm(spots - spots.clip(workspace.lower + margin, workspace.upper - margin), axis=1)
        room = np.linalg.norm(spots[:, None] - scene.poses[:, :2], axis=2).min(axis=1)
        for region in scene.regions:
            room = np.minimum(room, region.distance(spots) - region.depth(spots).clip(min=0))
        return ways[np.argmax(room.clip(max=workspace.scale * ROOM) - OUTSIDE_COST * outside)]

    def _velocity(self, scene: Scene, slot: int) -> np.ndarray:
        """(6,) the block's linear velocity in the base frame, and its spin in its own."""
        way = self._flight(scene, slot)
        hop = _hop_speed(scene, slot)
        drop = max(scene.poses[slot, 2] - scene.sizes[slot] / 2 - scene.table_height, 0)
        seconds = (hop + np.sqrt(hop**2 + 2 * scene.gravity * drop)) / scene.gravity
        axis = self._rng.normal(size=3)
        return np.concatenate([way / max(seconds, SHORTEST_FLIGHT), [hop], SPIN * axis / np.linalg.norm(axis)])

    def strike(self, scene: Scene, tick: int) -> Strike | None:
        """Call after every action. It gives a strike when the time has come."""
        if self._in_flight:
            struck_tick, condition = self._in_flight
            if tick - struck_tick >= scene.clock.frames(LANDING):
                self.has_undone = not holds(condition, scene)
                self._in_flight = None
            return None
        target = None if self.has_undone else self._target(scene)
        self._ticks_waited = 0 if target is None else self._ticks_waited + self._period
        if target is None or self._ticks_waited < self._delay or scene.velocity is None:
            return None
        slot, condition = target
        hand_is_near = hand_distances(scene)[slot] < scene.robot.workspace.scale * HAND_CLEAR
        if hand_is_near and self._ticks_waited < scene.clock.frames(LONGEST_WAIT):
            return None
        velocity = scene.velocity.copy()
        block_velocities = velocity[len(scene.arm) + len(scene.fingers) :].reshape(len(scene.blocks), -1)
        block_velocities[slot] = self._velocity(scene, slot)
        self._in_flight = (tick, condition)
        return Strike(tick, slot, replace(scene, velocity=velocity))
