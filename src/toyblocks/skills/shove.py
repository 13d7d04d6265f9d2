"""Shove: slide a block that no grasp reaches, and the blocks ahead of it, until the fingers fit somewhere among them.

In a pack each block has a neighbour on both axes, so none can be taken. Shoving one line of it by most of an edge
makes that line's last block stick out. Where the blocks end is predicted as if none of them turned.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from toyblocks.motion.queries import RELEASED, UNTOUCHED, Asking, Reach
from toyblocks.robots import Robot
from toyblocks.skills.base import Blocked, Fit, Request, Skill
from toyblocks.skills.common.effects import stack_under
from toyblocks.skills.common.grasps import size_scale, skew
from toyblocks.skills.common.landing import half_diagonal
from toyblocks.skills.common.sliding import QUARTER_TURN, cannot_lean, direction, pushing_legs, tool_poses
from toyblocks.skills.common.transfer import blocked_by
from toyblocks.world.facts import on_table, stacking
from toyblocks.world.scene import Scene

LENGTHS = (0.9, 0.6)  # edges; the fingers must stop short of where the next block stood
ASIDE = (0.0, 0.008, -0.008)  # m from the block's middle to the tips', which keeps the fingers off a neighbour
LEAST_SLIDE = 0.3  # edges that the block must have moved
BRUSHED = 0.012  # m from a sliding block within which another may be moved as well, since blocks turn as they slide
TALLEST = 3  # blocks in a stack that can slide without falling
FINGER_WIDTH = 0.026  # m, with some air, of a finger that comes down beside a block
FINGER_DEPTH = 0.034  # m from the block's face to that finger's back
FINGER_POINTS = np.array(list(product((0.1, 0.5, 1), (-0.5, 0, 0.5))))  # in shares of that depth and width
GRASP_SHIFTS = (0.0, 0.25, -0.25)  # edges from the middle of a face

OTHER_COST = 1.0  # of each other block that is moved
FREED_COST = -3.0  # of each block that gets room for the fingers
OWN_FREED_COST = -3.0  # on top of that, if it is the shoved block
ASIDE_COST = 20.0  # per m
WRIST_COST = 0.1  # per rad that the last joint turns
RETRY_COST = 6.0  # at the most, at random

TOUCHES = np.array([UNTOUCHED] * 3 + [RELEASED] * 4)  # at the seven tool poses


@dataclass(frozen=True, eq=False)
class _Footprints:
    """The blocks as squares on the table."""

    centres: np.ndarray  # (N, 2) m
    axes: np.ndarray  # (N, 2, 2) the two unit normals of each one's sides
    sizes: np.ndarray  # (N,) m
    bases: np.ndarray  # (N,) the slot at the bottom of each one's stack

    @classmethod
    def of(cls, scene: Scene) -> "_Footprints":
        slots = range(len(scene.sizes))
        yaws = np.array([skew(scene, slot) for slot in slots])
        axes = direction(yaws[:, None] + [0, QUARTER_TURN])
        return cls(scene.poses[:, :2], axes, scene.sizes, np.array([stack_under(scene, slot)[-1] for slot in slots]))

    def _free_runs(self, way: np.ndarray, margin: float) -> np.ndarray:
        """(N, N) how far block i slides along `way` (2,) before it is within `margin` of block j; inf if never."""
        count = len(self.sizes)
        own_axes = np.broadcast_to(self.axes[:, None], (count, count, 2, 2))
        normals = np.concatenate([own_axes, own_axes.swapaxes(0, 1)], axis=2)  # the four that can part a pair
        extents = np.abs(np.einsum("ijnx,iax->ijna", normals, self.axes)).sum(axis=3) * self.sizes[:, None, None] / 2
        spans = extents + np.roll(extents.swapaxes(0, 1), 2, axis=2) + margin
        apart = np.einsum("ijnx,ijx->ijn", normals, self.centres - self.centres[:, None])
        closing = normals @ way
        closing = np.where(np.abs(closing) < 1e-9, 1e-9, closing)
        ends = np.stack([apart - spans, apart + spans]) / closing
        meets = ends.min(axis=0).max(axis=2)
        parts = ends.max(axis=0).min(axis=2)
        is_ahead = (self.centres - self.centres[:, None]) @ way > 0
        runs = np.where((meets < parts) & (parts > 0) & is_ahead, np.maximum(meets, 0), np.inf)
        return np.where(self.bases[:, None] == self.bases, 0, runs)

    def slides(self, slot: int, way: np.ndarray, length: float, margin: float = 0.0) -> np.ndarray:
        """(N,) how far each block goes along `way` (2,) when this one goes `length` m."""
        runs = self._free_runs(way, margin)
        slides = np.where(np.arange(len(runs)) == slot, length, 0.0)
        for _ in runs:
            slides = np.maximum(slides, (slides[:, None] - runs).max(axis=0))
        return slides

    def graspable(self, centres: np.ndarray, scale: float) -> np.ndarray:
        """(N,) whether there is room for the fingers on two opposite sides of each block, with these `centres`."""
        depths, widths = (FINGER_POINTS * [FINGER_DEPTH, FINGER_WIDTH] * scale).T
        outward = (self.sizes[:, None] / 2 + depths)[..., None]
        is_free = np.zeros(len(centres), dtype=bool)
        for axis, shift in product((0, 1), GRASP_SHIFTS):
            across = outward * self.axes[:, None, axis]
            along = (shift * self.sizes[:, None] + widths)[..., None] * self.axes[:, None, 1 - axis]
            points = centres[:, None] + np.concatenate([along + across, along - across], axis=1)
            in_each_frame = np.einsum("ipjx,jax->ipja", points[:, :, None] - centres, self.axes)
            is_inside = (np.abs(in_each_frame).max(axis=3) < self.sizes / 2).any(axis=1)
            is_free |= ~(is_inside & (self.bases[:, None] != self.bases)).any(axis=1)
        return is_free


@dataclass(frozen=True, eq=False)
class _Way:
    """One way to shove a block."""

    heading: float  # rad
    length: float  # m
    aside: float  # m
    centres: np.ndarray  # (N, 2) of all blocks afterwards
    moved: np.ndarray  # the slots that may move
    cost: float


def _may_end_at(scene: Scene, centres: np.ndarray, edge: float) -> bool:
    """Whether blocks may be shoved to these `centres` (K, 2): clear of all regions, and in the area or just beyond."""
    if any((region.distance(centres) < half_diagonal(edge)).any() for region in scene.regions):
        return False
    beyond = np.linalg.norm(scene.area.nearest(centres) - centres, axis=1)
    return bool((beyond <= (0 if scene.areas else edge)).all())


def _ways(request: Request) -> Iterator[_Way]:
    """The shoves after which some block has room for the fingers that has none now."""
    scene = request.scene
    slot = request.slot
    scale = size_scale(scene.robot)
    footprints = _Footprints.of(scene)
    is_base = footprints.bases == np.arange(len(scene.sizes))
    stack_heights = np.bincount(footprints.bases)[footprints.bases]
    was_free = footprints.graspable(footprints.centres, scale)
    for quarter, edges in product(range(4), LENGTHS):
        heading = skew(scene, slot) + quarter * QUARTER_TURN
        length = edges * request.edge
        slides = footprints.slides(slot, direction(heading), length)
        centres = footprints.centres + slides[:, None] * direction(heading)
        moved = np.flatnonzero(footprints.slides(slot, direction(heading), length, BRUSHED * scale))
        freed = footprints.graspable(centres, scale) & ~was_free & is_base
        is_safe = stack_heights[moved].max() <= TALLEST and _may_end_at(scene, centres[slides > 0], request.edge)
        if freed.any() and is_safe:
            cost = OTHER_COST * (np.count_nonzero(slides) - 1) + FREED_COST * freed.sum() + OWN_FREED_COST * freed[slot]
            for aside in ASIDE:
                yield _Way(heading, length, aside * scale, centres, moved, cost + ASIDE_COST * abs(aside))


class Shove(Skill):
    name = "shove"
    actions = """
        (:action shove
          :parameters (?a - block)
          :precondition (and (handempty) (on_table ?a))
          :effect (and (centred ?a)))
    """
    rank = 6
    grips = False
    loosens = True
    colour = "#b0603a"

    def unable(self, robot: Robot, option: str) -> str:
        return cannot_lean(robot)

    def fit(self, request: Request) -> Asking[Fit | Blocked]:
        scene = request.scene
        ways = list(_ways(request))
        if not ways:
            return Blocked("would free no block")
        poses = np.stack([tool_poses(request, way.heading, way.length, way.aside) for way in ways])
        chains = poses.reshape(-1, *poses.shape[2:])
        touches = np.tile(TOUCHES, (len(chains), 1))
        no_grips = np.tile(np.eye(4), (len(chains), 1, 1))
        closed = np.zeros(touches.shape)
        reached = yield Reach(scene, request.slot, chains, closed, touches, no_grips, np.zeros(len(chains)))
        if not reached.free.any():
            return blocked_by("needs the side where {} stands", reached.blockers[reached.reachable])

        costs = np.repeat([way.cost for way in ways], poses.shape[1])
        costs += np.abs(reached.arms[:, 0, -1] - scene.arm[-1]) * WRIST_COST
        if request.retry:
            costs += np.random.default_rng(request.choice.seed).uniform(0, RETRY_COST, len(costs))
        best = int(np.argmin(np.where(reached.free, costs, np.inf)))
        way = ways[best // poses.shape[1]]
        after = {slot: np.concatenate([way.centres[slot], scene.poses[slot, 2:]]) for slot in way.moved.tolist()}
        own_pose = after.pop(request.slot)
        return Fit(pushing_legs(reached.arms[best], way.length, RELEASED), np.eye(4), own_pose, request.choice, after)

    def fault(self, request: Request, after: Scene) -> str:
        before = request.scene
        if (stacking(after) != stacking(before)).any() or (on_table(after) != on_table(before)).any():
            return "a block fell"
        slide = np.linalg.norm(after.poses[request.slot, :2] - before.poses[request.slot, :2])
        return "" if slide > LEAST_SLIDE * request.edge else "the block did not slide"
