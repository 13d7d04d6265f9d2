"""Take a block, carry it, put it down: the search and the legs that pick, place, flip and rotate share.

The hand comes down and goes up vertically at both ends, whatever its tilt, along a column of three poses. Candidates
are ranked by a cheap guess and tried in growing batches, so the usual case costs a few IK solutions.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from toyblocks.motion.leaning import leans_freely, leant_to_reach, swings_into_plane
from toyblocks.motion.queries import CARRIED, RELEASED, TABLE, UNTOUCHED, Asking, Check, Reach, Reached
from toyblocks.motion.timing import Leg
from toyblocks.poses import axis_rotation, invert, matrix_to_quat, transform, transform_to_pose
from toyblocks.skills.base import Blocked, Choice, Fit, Request, Spots
from toyblocks.skills.common.grasps import Grasps, heading, hover_height, size_scale, stand_offs
from toyblocks.skills.common.landing import block_spots, table_spots
from toyblocks.skills.common.posture import posture_cost
from toyblocks.world import orientations

COLUMN = np.array([1, 0.5, 0])  # the heights of a column's poses, as shares of the hover
BACKING_OFF = np.array([1, 0.75, 0])  # the shares of its stand-off by which a fixed jaw is beside a landed block
LIFT_CHECKS = np.array([0.15, 0.3, 0.5, 0.75, 1])  # shares of the way from a column's foot to its middle
HOVER_SPREAD = 0.012  # m between episodes
SWIVEL_SPREAD = 0.12  # rad of elbow swing between episodes
DROP = 0.001  # m between a block and its support as it is let go
LOWERING_SECONDS = 0.8  # at least, with a block in hand
BATCHES = (3, 24, 120)  # of grasp and spot pairs
DIAGNOSED_SPOTS = 6  # for each grasp, when nothing fits
LONGEST_TWIST = 3.6  # rad of the last joint with the block in hand; more is the long way round its limit
RETRY_SPREAD = 1.0  # of random cost on each grasp

TAKING_PHASES = ("approach", "descend", "grasp", "lift")

SIDE_TAKEN = "needs the side where {} stands"
LANDING_TAKEN = "needs room to land where {} stands"
OUT_OF_REACH = "is out of reach there"


def _hover(request: Request) -> float:
    robot = request.scene.robot
    return hover_height(robot) + HOVER_SPREAD * size_scale(robot) * request.noise.hover


def _columns(request: Request, tools: np.ndarray, widths: np.ndarray, grips: np.ndarray, touch: int) -> Reach:
    """Chains that come straight down to `tools` (M, 4, 4)."""
    robot = request.scene.robot
    poses = tools[:, None].repeat(len(COLUMN), axis=1)
    poses[:, :, 2, 3] += COLUMN * _hover(request)
    if touch == CARRIED:
        sideways = stand_offs(robot, request.edge, widths)[:, None] * BACKING_OFF
        poses[:, :, :3, 3] += sideways[..., None] * poses[:, :, :3, 1]
    poses[:, :-1] = leant_to_reach(robot, poses[:, :-1])
    return Reach(
        request.scene,
        request.slot,
        poses,
        widths=widths[:, None].repeat(len(COLUMN), axis=1),
        touches=np.full(poses.shape[:2], touch),
        grips=grips,
        swivels=np.full(len(tools), SWIVEL_SPREAD * request.noise.swivel),
    )


def _slots_in(mask: int) -> frozenset[int]:
    return frozenset(slot for slot in range(mask.bit_length()) if mask >> slot & 1)


def blocked_by(cause: str, masks: np.ndarray) -> Blocked:
    """The answer for candidates with these collision masks, or for none: then the step is out of reach."""
    sets = [_slots_in(mask) for mask in np.unique(masks).tolist()]
    least = tuple(blockers for blockers in sets if not any(other < blockers for other in sets))
    return Blocked(cause if least else OUT_OF_REACH, least)


def taking_legs(column: np.ndarray, opening: float) -> tuple[Leg, ...]:
    """Down the `column` (3, J) of joint angles, close, and up again."""
    approach, descend, grasp, lift = TAKING_PHASES
    return (
        Leg(approach, column[:1], opening),
        Leg(descend, column[1:], opening),
        Leg(grasp, column[:0], 0.0, CARRIED),
        Leg(lift, column[1::-1], 0.0, CARRIED),
    )


def leaving_legs(column: np.ndarray, opening: float, phase: str) -> tuple[Leg, ...]:
    """Over to the `column` (3, J) of joint angles, down it, open, and up again."""
    return (
        Leg(phase, column[:1], 0.0, CARRIED),
        Leg("descend", column[1:], 0.0, CARRIED, least_time=LOWERING_SECONDS),
        Leg("release", column[:0], opening, CARRIED),
        Leg("retreat", column[1::-1], opening, RELEASED, retract=True),
    )


def _cheapest(costs: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """The indices, one array for each axis, of up to `count` of the lowest finite costs, in order."""
    lowest = np.argpartition(costs, min(count, costs.size - 1), axis=None)[:count]
    lowest = lowest[np.argsort(costs.flat[lowest], kind="stable")]
    return np.unravel_index(lowest[np.isfinite(costs.flat[lowest])], costs.shape)


@dataclass(eq=False)
class Transfer:
    """The search for one block's grasp and landing. `support` is the slot it lands on, None for the table."""

    request: Request
    grasps: Grasps
    support: int | None = None
    held: bool = False  # the robot has the block already, by the only grasp
    phase: str = "carry"
    spots: Spots | None = None  # where it may land; by default, wherever suits the rest of the plan
    drop: float = DROP

    def __post_init__(self) -> None:
        scene = self.request.scene
        count = len(self.grasps.tools)
        # What is known of each grasp's column so far. One that is not to be used counts as out of reach.
        self._is_solved = self.held | np.isinf(self.grasps.costs)
        self._taken = Reached(
            arms=np.zeros((count, len(COLUMN), len(scene.arm))),
            reachable=np.full(count, self.held),
            blockers=np.zeros(count, dtype=int),
        )

    @cached_property
    def _postures(self) -> tuple[np.ndarray, np.ndarray]:
        """How hard each grasp is for the arm (G,), and the last joint's angle (G,). Not needed for a chosen one."""
        scene = self.request.scene
        tools = self.grasps.tools
        height = scene.poses[self.request.slot, 2]
        return posture_cost(
            scene.robot, heading(tools), tools[:, :3, 2], tools[:, :2, 3], height, wrist_before=scene.arm[-1]
        )

    @cached_property
    def _costs(self) -> np.ndarray:
        """(G,) of taking the block by each grasp."""
        posture_costs, _ = self._postures
        costs = self.grasps.costs + posture_costs
        if self.request.retry:
            costs += np.random.default_rng(self.request.choice.seed).uniform(0, RETRY_SPREAD, len(costs))
        return costs

    def _solve_grasps(self, indices: np.ndarray) -> Asking[None]:
        new = np.unique(indices[~self._is_solved[indices]])
        if not len(new):
            return
        grasps = self.grasps
        answer = yield _columns(self.request, grasps.tools[new], grasps.openings[new], grasps.grips[new], UNTOUCHED)
        self._is_solved[new] = True
        self._taken.arms[new] = answer.arms
        self._taken.reachable[new] = answer.reachable
        self._taken.blockers[new] = answer.blockers

    def _can_lift(self, grasp: int) -> Asking[bool]:
        """Whether the block and the closed fingers get up the column too. If not, the grasp counts as blocked."""
        if self.held or not self._taken.free[grasp]:
            return bool(self._taken.free[grasp])
        _, middle, foot = self._taken.arms[grasp]
        masks = yield Check(
            self.request.scene,
            self.request.slot,
            arms=foot + np.outer(LIFT_CHECKS, middle - foot),
            widths=np.full(len(LIFT_CHECKS), self.request.edge),
            touches=np.full(len(LIFT_CHECKS), CARRIED),
            margins=np.zeros(len(LIFT_CHECKS)),
            grip=self.grasps.grips[grasp],
        )
        self._taken.blockers[grasp] = np.bitwise_or.reduce(masks) % TABLE
        return not self._taken.blockers[grasp]

    def _floor(self) -> float:
        """The z of what the block lands on."""
        scene = self.request.scene
        if self.support is None:
            return scene.table_height
        return scene.poses[self.support, 2] + scene.sizes[self.support] / 2

    def _solve_landings(self, grasps: np.ndarray, spots: Spots) -> Asking[Reached]:
        rotations = axis_rotation(2, spots.yaws) @ self.grasps.landings[grasps]
        grips = self.grasps.grips[grasps]
        robot = self.request.scene.robot
        if not leans_freely(robot):  # a block that sits askew in its fingers is let go askew
            approaches = (rotations @ grips[:, :3, :3].mT)[..., 2]
            rotations = swings_into_plane(robot, approaches, spots.centres) @ rotations
        half_heights = np.abs(rotations[:, 2]).sum(axis=1) * self.request.edge / 2  # more for a tilted block
        centres = np.column_stack([spots.centres, self._floor() + self.drop + half_heights])
        tools = transform(rotations, centres) @ invert(grips)
        return (yield _columns(self.request, tools, spots.openings, grips, CARRIED))

    def _pair_costs(self, spots: Spots) -> np.ndarray:
        """(G, S) for each grasp with each spot."""
        tools = (self.grasps.landings @ self.grasps.grips[:, :3, :3].mT)[:, None]
        headings = heading(tools) + spots.yaws
        height = self._floor() + self.request.edge / 2
        _, wrists = self._postures
        costs, _ = posture_cost(
            self.request.scene.robot, headings, tools[..., 2], spots.centres, height, wrist_before=wrists[:, None]
        )
        return self._costs[:, None] + spots.costs + costs

    def _resting_pose(self, grasp: int, spot: Spots) -> np.ndarray:
        """(7,) of the block, once it has settled on its face."""
        orientation, _ = orientations.nearest(matrix_to_quat(self.grasps.landings[grasp]))
        rotation = axis_rotation(2, spot.yaws) @ orientations.MATRICES[orientation]
        return np.array([*spot.centres, self._floor() + self.request.edge / 2, *matrix_to_quat(rotation)])

    def _fit(self, grasp: int, spot: Spots, column: np.ndarray) -> Fit:
        legs = leaving_legs(column, float(spot.openings), self.phase)
        if not self.held:
            legs = taking_legs(self._taken.arms[grasp], self.grasps.openings[grasp]) + legs
        table_spot = (*spot.centres.tolist(), float(spot.yaws), float(spot.openings)) if self.support is None else ()
        choice = Choice(self.request.choice.seed, grasp, table_spot)
        return Fit(legs, self.grasps.grips[grasp], self._resting_pose(grasp, spot), choice)

    def _first_fit(self, grasps: np.ndarray, spots: Spots) -> Asking[Fit | None]:
        """The first of these pairs of a grasp and a spot that fits."""
        yield from self._solve_grasps(grasps)
        usable = self._taken.free[grasps]
        if not usable.any():
            return None
        grasps = grasps[usable]
        spots = spots[usable]
        landed = yield from self._solve_landings(grasps, spots)
        wrists_before = self.request.scene.arm[-1] if self.held else self._taken.arms[grasps, 0, -1]
        is_direct = np.abs(landed.arms[:, 0, -1] - wrists_before) < LONGEST_TWIST
        for pair in np.flatnonzero(landed.free & is_direct):
            if (yield from self._can_lift(grasps[pair])):
                return self._fit(int(grasps[pair]), spots[pair], landed.arms[pair])
        return None

    def _chosen_fit(self) -> Asking[Fit | None]:
        """The grasp and the spot on the table that the request has chosen already, if it has and they fit."""
        choice = self.request.choice
        grasp = 0 if self.held else choice.grasp
        if not choice.spot or grasp is None or self.support is not None:
            return None
        x, y, yaw, opening = choice.spot
        spot = Spots(np.array([[x, y]]), np.array([yaw]), np.array([opening]), np.zeros(1))
        return (yield from self._first_fit(np.array([grasp]), spot))

    def _spots(self) -> Spots:
        if self.spots is not None:
            return self.spots
        return table_spots(self.request) if self.support is None else block_spots(self.request, self.support)

    def lift(self, grasp: int) -> Fit:
        """The first half alone: the block ends in the air."""
        column = self._taken.arms[grasp]
        grip = self.grasps.grips[grasp]
        pose = transform_to_pose(self.request.scene.robot.tool_transform(column[0]) @ grip)
        return Fit(
            taking_legs(column, self.grasps.openings[grasp]), grip, pose, Choice(self.request.choice.seed, grasp)
        )

    def take(self, only: int | None = None) -> Asking[Fit | Blocked]:
        """Find a grasp, or test `only` that one, with no thought of landing."""
        order = np.argsort(self._costs, kind="stable") if only is None else np.array([only])
        yield from self._solve_grasps(order)
        for grasp in order[self._taken.free[order]].tolist():
            if (yield from self._can_lift(grasp)):
                return self.lift(grasp)
        return blocked_by(SIDE_TAKEN, self._taken.blockers[self._taken.reachable])

    def search(self) -> Asking[Fit | Blocked]:
        """Find a grasp and a landing that go together."""
        if fit := (yield from self._chosen_fit()):
            return fit
        spots = self._spots()
        if not len(spots.costs):
            return Blocked("finds no free spot on the table")
        costs = self._pair_costs(spots)
        untried = costs.copy()
        for size in BATCHES:
            grasps, places = _cheapest(untried, size)
            if fit := (yield from self._first_fit(grasps, spots[places])):
                return fit
            yield from self._solve_grasps(np.arange(len(costs)))
            untried[grasps, places] = np.inf
            untried[~self._taken.free] = np.inf
        return (yield from self._diagnose(spots, costs))

    def _diagnose(self, spots: Spots, costs: np.ndarray) -> Asking[Fit | Blocked]:
        """What is in the way of the reachable grasps, each with its best few landings."""
        reachable = np.flatnonzero(self._taken.reachable)
        if not len(reachable):
            return Blocked(OUT_OF_REACH)
        places = np.argsort(costs[reachable], axis=1, kind="stable")[:, :DIAGNOSED_SPOTS]
        grasps = reachable.repeat(places.shape[1])
        landed = yield from self._solve_landings(grasps, spots[places.ravel()])
        for pair in np.flatnonzero(landed.free):
            if (yield from self._can_lift(grasps[pair])):
                return self._fit(int(grasps[pair]), spots[places.flat[pair]], landed.arms[pair])
        at_grasp = self._taken.blockers[grasps][landed.reachable]
        masks = at_grasp | landed.blockers[landed.reachable]
        return blocked_by(SIDE_TAKEN if at_grasp.all() else LANDING_TAKEN, masks)
