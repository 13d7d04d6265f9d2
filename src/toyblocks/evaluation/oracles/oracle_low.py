"""The oracle low level: our skills carry out a high-level policy's action text and points."""

from dataclasses import dataclass

import numpy as np

from toyblocks.evaluation.oracles.control import Control, brake, run, think, withdraw
from toyblocks.evaluation.results.attempts import Tried
from toyblocks.evaluation.suites.cases import Case
from toyblocks.keys import keyed_rng
from toyblocks.motion.routing import route
from toyblocks.motion.timing import Momentum
from toyblocks.robots.panda import FPS, tool_transform
from toyblocks.skills.base import Blocked, Choice, Request
from toyblocks.skills.grasps import openings, skew
from toyblocks.skills.registry import skills
from toyblocks.world.facts import held_block, stacking
from toyblocks.world.formulas import facts_in
from toyblocks.world.orientations import FLIPS, ROTATIONS
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step

ACTIONS = (
    *("pick", "place", "push", "done"),
    *(f"flip {way}" for way in FLIPS),
    *(f"rotate {way}" for way in ROTATIONS),
)
POINTED = 1.0  # edges by which the line of sight through a point may miss the centre that it means
ON_TOP = 0.35  # the same for a place on a block, where a miss means the table behind it
IN_LINE = 0.12  # m from a block within which another is put down parallel to it, as a push needs
PACE = 0.9
IDLE_TICKS = FPS  # that an order takes which can't be carried out
LOW = 0.03  # m of the hand above the highest block, under which `done` raises it


@dataclass(frozen=True, eq=False)
class Order:
    action: str  # one of ACTIONS
    position: np.ndarray | None  # (2,) front-camera pixel of the block to act on
    target: np.ndarray | None  # (2,) of where its centre should end up


class Hands:
    """Carries out one order after another. One that points at nothing or doesn't fit counts as a failed attempt."""

    def __init__(self, case: Case) -> None:
        self._case, self._rng = case, keyed_rng(*case.key, "hands")
        self.attempts: list[Tried] = []
        self._pushing = any(fact.name == "next_to" for fact in facts_in(case.goal))

    def _sight(self, pixel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The camera's position, and the unit vector from it through `pixel`."""
        camera = self._case.front
        to_base = camera.to_base(self._case.scene.arm)
        way = to_base[:3, :3] @ np.linalg.solve(camera.matrix[:3, :3], [*pixel, 1])
        return to_base[:3, 3], way / np.linalg.norm(way)

    def _misses(self, pixel: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(N,) m by which the line of sight passes each of `points` (N, 3)."""
        eye, way = self._sight(pixel)
        return np.linalg.norm(np.cross(points - eye, way), axis=1)

    def _on_table(self, pixel: np.ndarray, scene: Scene, slot: int) -> np.ndarray:
        eye, way = self._sight(pixel)
        return (eye + way * (scene.table_height + scene.sizes[slot] / 2 - eye[2]) / min(way[2], -1e-6))[:2]

    def _place(self, scene: Scene, slot: int, target: np.ndarray) -> tuple[Step, tuple[float, ...]]:
        tops = scene.poses[:, :3] + np.outer(scene.sizes + scene.sizes[slot], [0, 0, 0.5])
        taken = stacking(scene).any(axis=0) | (np.arange(len(tops)) == slot)
        misses = np.where(taken, np.inf, self._misses(target, tops) / scene.sizes)
        if misses.min() < ON_TOP:
            return Step("place", (slot, int(misses.argmin()))), ()
        spot = self._on_table(target, scene, slot)
        other, distance = _nearest(scene, slot, spot)
        yaw = skew(scene, other) if distance < IN_LINE and self._pushing else 0.0
        return Step("place", (slot,), "table"), (*spot.tolist(), yaw, float(openings(scene.sizes[slot])[0][1]))

    def _step(self, order: Order, scene: Scene) -> tuple[Step, tuple[float, ...]] | None:
        """What the order means in this scene, and the spot on the table that it asks for."""
        (skill, _, option), held = order.action.partition(" "), held_block(scene)
        if skill == "place":
            return None if held is None or order.target is None else self._place(scene, held, order.target)
        if held is not None or order.position is None:
            return None
        misses = self._misses(order.position, scene.poses[:, :3]) / scene.sizes
        if misses[slot := int(misses.argmin())] > POINTED or stacking(scene)[:, slot].any():
            return None
        if skill != "push":
            return Step(skill, (slot,), option), ()
        if order.target is None:
            return None
        return Step(skill, (slot, _nearest(scene, slot, self._on_table(order.target, scene, slot))[0])), ()

    def _path(self, request: Request) -> np.ndarray | None:
        if isinstance(fit := think(skills()[request.step.skill].fit(request)), Blocked):
            return None
        scene = request.scene
        path = think(route(scene, request.slot, Momentum(scene.last_action), fit.legs, fit.grip, PACE, self._rng))
        return None if path is None else path.actions

    def carry_out(self, order: Order, scene: Scene, tick: int) -> Control[None]:
        """It ends with the arm at rest."""
        if order.action == "done":
            top = (scene.poses[:, 2] + scene.sizes / 2).max()
            low = tool_transform(scene.arm)[2, 3] < top + LOW and held_block(scene) is None
            yield from withdraw(scene) if low else run(np.tile(scene.last_action, (IDLE_TICKS, 1)), scene)
            return
        skill, request, path = order.action.partition(" ")[0], None, None
        if meant := self._step(order, scene):
            choice = Choice(int(self._rng.integers(2**31)), spot=meant[1])
            square = frozenset(() if self._pushing else range(len(scene.sizes)))
            path = self._path(request := Request(scene, meant[0], choice, square=square))
        if request is None or path is None:
            self.attempts.append(Tried(order.action, tick, False))
            yield from run(np.tile(scene.last_action, (IDLE_TICKS, 1)), scene)
            return
        # Counted at once, as the episode may end in success before the hand is back up.
        self.attempts.append(Tried(order.action, tick + len(path), True))
        scene = yield from brake(path[-1], path[-1], (yield from run(path, scene)))
        self.attempts[-1] = Tried(order.action, tick + len(path), not skills()[skill].fault(request, scene))


def _nearest(scene: Scene, slot: int, point: np.ndarray) -> tuple[int, float]:
    """The block other than `slot` that is nearest to `point` (2,) on the table, and about how far it is."""
    distances = np.linalg.norm(scene.poses[:, :2] - point, axis=1) + scene.poses[:, 2] - scene.poses[:, 2].min()
    distances[slot] = np.inf
    return int(distances.argmin()), float(distances.min())
