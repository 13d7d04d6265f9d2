"""Take a block, carry it, put it down: the search and the legs that pick, place, flip and rotate share.

The hand comes down and goes up vertically at both ends, whatever its tilt. Candidates are ranked by a cheap
guess and tried in growing batches, so the usual case costs a few IK solutions.
"""

from dataclasses import dataclass

import numpy as np

from toyblocks.motion.queries import CARRIED, RELEASED, UNTOUCHED, Asking, Reach, Reached
from toyblocks.motion.timing import Leg
from toyblocks.poses import axis_rotation, invert, matrix_to_quat, transform
from toyblocks.skills.base import Blocked, Choice, Fit, Request, Spots
from toyblocks.skills.grasps import Grasps, heading, posture_cost
from toyblocks.skills.landing import block_spots, table_spots
from toyblocks.world import orientations

HOVER, HOVER_SPREAD = 0.085, 0.012  # m above both ends; the lower half of the way is straight
DROP = 0.001  # m between a block and its support as it is let go
SWIVEL_SPREAD = 0.12  # rad of elbow swing between episodes
BATCHES = (3, 24, 120)  # of grasp and spot pairs
LONGEST_TWIST = 3.6  # rad of the last joint with the block in hand; more is the long way round its limit
RETRY_SPREAD = 1.0  # of random cost on each grasp
NO_MOVE = np.zeros((0, 7))

SIDE_TAKEN = "needs the side where {} stands"
LANDING_TAKEN = "needs room to land where {} stands"
OUT_OF_REACH = "is out of reach there"


def _columns(request: Request, tools: np.ndarray, widths: np.ndarray, grips: np.ndarray, touch: int) -> Reach:
    """Chains that come straight down to `tools` (M, 4, 4)."""
    poses = tools[:, None].repeat(3, axis=1)
    poses[:, :, 2, 3] += np.array([1, 0.5, 0]) * (HOVER + HOVER_SPREAD * request.noise[2])
    widths, swivels = widths[:, None].repeat(3, axis=1), np.full(len(tools), SWIVEL_SPREAD * request.noise[3])
    return Reach(request.scene, request.slot, poses, widths, np.full(widths.shape, touch), grips, swivels)


def blocked_by(cause: str, masks: np.ndarray) -> Blocked:
    """The answer for candidates with these collision masks, or for none: then the step is out of reach."""
    sets = [
        frozenset(slot for slot in range(mask.bit_length()) if mask >> slot & 1) for mask in np.unique(masks).tolist()
    ]
    least = tuple(blockers for blockers in sets if not any(other < blockers for other in sets))
    return Blocked(cause if least else OUT_OF_REACH, least)


def taking_legs(column: np.ndarray, opening: float) -> tuple[Leg, ...]:
    """Down the `column` (3, 7) of joint angles, close, and up again."""
    return (
        Leg("approach", column[:1], opening),
        Leg("descend", column[1:], opening),
        Leg("grasp", NO_MOVE, 0.0, CARRIED),
        Leg("lift", column[1::-1], 0.0, CARRIED),
    )


def leaving_legs(column: np.ndarray, opening: float, phase: str) -> tuple[Leg, ...]:
    """Over to the `column` (3, 7) of joint angles, down it, open, and up again."""
    return (
        Leg(phase, column[:1], 0.0, CARRIED),
        Leg("descend", column[1:], 0.0, CARRIED, least_time=0.8),
        Leg("release", NO_MOVE, opening, CARRIED),
        Leg("retreat", column[1::-1], opening, RELEASED, retract=True),
    )


@dataclass(eq=False)
class Transfer:
    """The search for one block's grasp and landing. `support` is the slot it lands on, None for the table."""

    request: Request
    grasps: Grasps
    support: int | None = None
    held: bool = False  # the robot has the block already, by the only grasp
    phase: str = "carry"

    def __post_init__(self) -> None:
        tools, count = self.grasps.tools, len(self.grasps.costs)
        costs, self._wrists = posture_cost(heading(tools), tools[:, :3, 2], tools[:, :2, 3], self.request.scene.arm[6])
        self._costs = self.grasps.costs + costs
        if self.request.retry:
            self._costs += np.random.default_rng(self.request.choice.seed).uniform(0, RETRY_SPREAD, count)
        self._tried = np.full(count, self.held)
        self._taken = Reached(np.zeros((count, 3, 7)), self._tried.copy(), np.zeros(count, dtype=int))

    def _try_grasps(self, indices: np.ndarray) -> Asking[None]:
        new = np.unique(indices[~self._tried[indices]])
        if len(new):
            grasps = self.grasps
            answer = yield _columns(self.request, grasps.tools[new], grasps.openings[new], grasps.grips[new], UNTOUCHED)
            self._tried[new] = True
            for name, values in vars(answer).items():
                getattr(self._taken, name)[new] = values

    def _floor(self) -> float:
        scene = self.request.scene
        return (
            scene.table_height if self.support is None else scene.poses[self.support, 2] + scene.sizes[self.support] / 2
        )

    def _try_landings(self, grasps: np.ndarray, spots: Spots) -> Asking[Reached]:
        rotations, grips = axis_rotation(2, spots.yaws) @ self.grasps.landings[grasps], self.grasps.grips[grasps]
        heights = self._floor() + DROP + np.abs(rotations[:, 2]).sum(axis=1) * self.request.edge / 2
        tools = transform(rotations, np.column_stack([spots.centres, heights])) @ invert(grips)
        return (yield _columns(self.request, tools, spots.openings, grips, CARRIED))

    def _pair_costs(self, spots: Spots) -> np.ndarray:
        """(G, S)"""
        tools = (self.grasps.landings @ self.grasps.grips[:, :3, :3].swapaxes(1, 2))[:, None]
        costs, _ = posture_cost(heading(tools) + spots.yaws, tools[..., 2], spots.centres, self._wrists[:, None])
        return self._costs[:, None] + spots.costs + costs

    def _fit(self, grasp: int, spot: Spots, column: np.ndarray) -> Fit:
        legs = leaving_legs(column, float(spot.openings), self.phase)
        if not self.held:
            legs = taking_legs(self._taken.arms[grasp], self.grasps.openings[grasp]) + legs
        flat = orientations.MATRICES[orientations.nearest(matrix_to_quat(self.grasps.landings[grasp]))[0]]
        centre = [*spot.centres, self._floor() + self.request.edge / 2]
        pose = np.concatenate([centre, matrix_to_quat(axis_rotation(2, spot.yaws) @ flat)])
        kept = (*spot.centres.tolist(), float(spot.yaws), float(spot.openings)) if self.support is None else ()
        return Fit(legs, self.grasps.grips[grasp], pose, Choice(self.request.choice.seed, grasp, kept))

    def _wrist_at(self, grasps: np.ndarray) -> np.ndarray | float:
        return self.request.scene.arm[6] if self.held else self._taken.arms[grasps, 0, 6]

    def _first_fit(self, grasps: np.ndarray, spots: Spots) -> Asking[Fit | None]:
        yield from self._try_grasps(grasps)
        usable = self._taken.free[grasps]
        if usable.any():
            grasps, spots = grasps[usable], spots[usable]
            landed = yield from self._try_landings(grasps, spots)
            direct = np.abs(landed.arms[:, 0, 6] - self._wrist_at(grasps)) < LONGEST_TWIST
            for index in np.flatnonzero(landed.free & direct):
                return self._fit(int(grasps[index]), spots[index], landed.arms[index])
        return None

    def lift(self, grasp: int) -> Fit:
        """The first half alone: the block ends in the air."""
        column = self._taken.arms[grasp]
        pose = self.request.scene.poses[self.request.slot].copy()
        pose[2] += HOVER + HOVER_SPREAD * self.request.noise[2]
        legs = taking_legs(column, self.grasps.openings[grasp])
        return Fit(legs, self.grasps.grips[grasp], pose, Choice(self.request.choice.seed, grasp))

    def take(self, only: int | None = None) -> Asking[Fit | Blocked]:
        """Find a grasp, or test `only` that one, with no thought of landing."""
        order = np.argsort(self._costs, kind="stable") if only is None else np.array([only])
        yield from self._try_grasps(order)
        for grasp in order[self._taken.free[order]]:
            return self.lift(int(grasp))
        return blocked_by(SIDE_TAKEN, self._taken.blockers[self._taken.reachable])

    def search(self) -> Asking[Fit | Blocked]:
        """Find a grasp and a landing that go together."""
        request, choice = self.request, self.request.choice
        chosen = 0 if self.held else choice.grasp
        if choice.spot and chosen is not None and self.support is None:
            spot = np.array([choice.spot])
            hinted = Spots(spot[:, :2], spot[:, 2], spot[:, 3], np.zeros(1))
            if fit := (yield from self._first_fit(np.array([chosen]), hinted)):
                return fit
        spots = table_spots(request) if self.support is None else block_spots(request, self.support)
        if not len(spots.costs):
            return Blocked("finds no free spot on the table")
        costs = self._pair_costs(spots)
        waiting = costs.copy()
        for size in BATCHES:
            best = np.argpartition(waiting, min(size, waiting.size - 1), axis=None)[:size]
            best = best[np.argsort(waiting.flat[best], kind="stable")]
            grasps, places = np.unravel_index(best[np.isfinite(waiting.flat[best])], waiting.shape)
            if fit := (yield from self._first_fit(grasps, spots[places])):
                return fit
            yield from self._try_grasps(np.arange(len(costs)))
            waiting[grasps, places] = waiting[~self._taken.free] = np.inf
        return (yield from self._diagnose(spots, costs))

    def _diagnose(self, spots: Spots, costs: np.ndarray) -> Asking[Fit | Blocked]:
        """What is in the way of the reachable grasps, each with its best few landings."""
        reachable = np.flatnonzero(self._taken.reachable)
        if not len(reachable):
            return Blocked(OUT_OF_REACH)
        places = np.argsort(costs[reachable], axis=1, kind="stable")[:, :6]
        grasps = reachable.repeat(places.shape[1])
        landed = yield from self._try_landings(grasps, spots[places.ravel()])
        at_grasp = self._taken.blockers[grasps][landed.reachable]
        masks = at_grasp | landed.blockers[landed.reachable]
        for index in np.flatnonzero(landed.reachable)[masks == 0]:
            return self._fit(int(grasps[index]), spots[places.flat[index]], landed.arms[index])
        return blocked_by(SIDE_TAKEN if at_grasp.all() else LANDING_TAKEN, masks)
