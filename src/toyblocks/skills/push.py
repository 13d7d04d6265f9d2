"""Push: slide a block along the table with closed fingertips, until it stands beside another."""

from dataclasses import dataclass, replace

import numpy as np

from toyblocks.motion.queries import CARRIED, RELEASED, UNTOUCHED, Asking, Reach
from toyblocks.poses import axis_rotation, invert, transform, transform_to_pose
from toyblocks.robots import Robot
from toyblocks.skills.base import Blocked, Fit, Request, Skill, Spots
from toyblocks.skills.common.effects import landing_fault, stack_under
from toyblocks.skills.common.grasps import size_scale, skew, squared
from toyblocks.skills.common.landing import YAW_LIMIT, region_cost, with_openings
from toyblocks.skills.common.sliding import QUARTER_TURN, cannot_lean, direction, pushing_legs, tool_poses
from toyblocks.skills.common.transfer import blocked_by
from toyblocks.world.facts import holds
from toyblocks.world.facts.neighbours import NextTo
from toyblocks.world.formulas import Fact
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step

GAP = 0.002  # m left between the blocks
OFF_LINE = np.radians(8)  # between the push and the other block's face, and between it and the pushed block's

# These lengths, in m, are for a full-size arm.
LONGEST = 0.12  # of a push
STAGED = 0.04  # of a push from a spot that was chosen for it
LANE_ROOM = 0.03  # that the fingers need beside the pushed block
OPEN_SPACE = 0.17  # around a block that others are to be pushed up to

LANE_START = 1.3  # edges from the other block's centre, just beyond where the pushed block ends
LANE_POINTS = 4
SPACE_COST = 10.0  # per m of missing open space, and per m from the middle of the table, where a row can grow most
LINED_UP_COST = -10.0  # of a spot in a lane, which makes it cheaper than any other

LANE_TAKEN = "needs the lane where {} stands"

#: What the block is to the collision check at each of the seven tool poses. Checked as carried, it sweeps its lane.
TOUCHES = np.array([UNTOUCHED] * 3 + [CARRIED] * 2 + [RELEASED] * 2)
ARRIVAL = 4  # index of the pose at which the push ends


def _lanes(scene: Scene, slot: int, other: int) -> tuple[np.ndarray, np.ndarray]:
    """For each usable side of the `other` block: the way out (L, 2), and the mask (L,) of the blocks there."""
    scale = size_scale(scene.robot)
    outward = direction(skew(scene, other) + np.arange(4) * QUARTER_TURN)
    edge = scene.sizes[[slot, other]].mean()
    along = np.linspace(LANE_START * edge, 2 * edge + STAGED * scale, LANE_POINTS)
    points = scene.poses[other, :2] + outward[:, None] * along[:, None]
    distances = np.linalg.norm(points[:, :, None] - scene.poses[:, :2], axis=-1).min(axis=1)
    is_near = distances - (scene.sizes + edge) / 2 < LANE_ROOM * scale
    blocks = np.arange(len(scene.sizes))
    is_third = [stack_under(scene, block)[-1] not in (slot, other) for block in blocks.tolist()]
    masks = (is_near & is_third) @ (1 << blocks)
    allowed = scene.area.contains(points[:, 0]) & np.isfinite(region_cost(scene, points, edge)).all(axis=1)
    return outward[allowed], masks[allowed]


def _would_skew(request: Request, slot: int, other: int) -> bool:
    return slot in request.square and abs(skew(request.scene, other)) > YAW_LIMIT


@dataclass(frozen=True)
class _Slide:
    """The straight way from a block to the middle of the nearest side of another."""

    length: float  # m
    heading: float  # rad
    off_face: float  # rad between it and that side's normal

    @classmethod
    def between(cls, scene: Scene, slot: int, other: int) -> "_Slide":
        start = scene.poses[slot, :2]
        x, y = start - scene.poses[other, :2]
        other_yaw = skew(scene, other)
        quarters = np.round((np.arctan2(y, x) - other_yaw) / QUARTER_TURN)
        side = direction(other_yaw + quarters * QUARTER_TURN)
        end = scene.poses[other, :2] + side * (scene.sizes[slot] + scene.sizes[other]) / 2
        way = end - start
        length = np.hypot(*way)
        cos_off_face = -way @ side / max(length, 1e-9)
        return cls(length, np.arctan2(way[1], way[0]), np.arccos(np.clip(cos_off_face, -1, 1)))

    @property
    def yaw(self) -> float:
        """Off square, of a block that is pushed this way."""
        return (self.heading + QUARTER_TURN / 2) % QUARTER_TURN - QUARTER_TURN / 2


class Push(Skill):
    name = "push"
    actions = """
        (:action push
          :parameters (?a - block ?b - block)
          :precondition (and (handempty) (clear ?a) (on_table ?a) (on_table ?b))
          :effect (and (next_to ?a ?b) (next_to ?b ?a)))
    """
    step_parameters = 2
    rank = 5
    grips = False
    approaches = True

    def unable(self, robot: Robot, option: str) -> str:
        return cannot_lean(robot)

    def fit(self, request: Request) -> Asking[Fit | Blocked]:
        scene = request.scene
        slot, other = request.step.blocks
        if _would_skew(request, slot, other):
            return Blocked("would leave the block askew, like its neighbour", movable=(other,))
        slide = _Slide.between(scene, slot, other)
        is_in_line = slide.off_face <= OFF_LINE and abs(slide.yaw - skew(scene, slot)) <= OFF_LINE
        if slide.length > LONGEST * size_scale(scene.robot) or not is_in_line:
            _, masks = _lanes(scene, slot, other)
            if masks.all():
                return replace(blocked_by(LANE_TAKEN, masks), movable=(other,))
            return Blocked("needs the blocks lined up", movable=(slot,))

        # Off the face's normal it is a corner that arrives first.
        length = slide.length - (GAP + request.edge / 2 * np.sin(slide.off_face))
        along = np.append(direction(slide.heading), 0)
        landed = transform(axis_rotation(2, slide.yaw) @ squared(scene, slot), scene.poses[slot, :3] + along * length)
        if scene.areas and not scene.area.contains(landed[:2, 3]):
            return Blocked("would leave the block outside the region", movable=(other,))
        poses = tool_poses(request, slide.heading, length)
        grips = invert(poses[:, ARRIVAL]) @ landed
        touches = np.tile(TOUCHES, (len(poses), 1))
        widths = request.edge * (touches == CARRIED)
        reached = yield Reach(scene, slot, poses, widths, touches, grips, np.zeros(len(poses)))
        if not reached.free.any():
            return replace(blocked_by(LANE_TAKEN, reached.blockers[reached.reachable]), movable=(other,))
        wrist_turns = np.abs(reached.arms[:, 0, -1] - scene.arm[-1])
        best = int(np.argmin(np.where(reached.free, wrist_turns, np.inf)))
        legs = pushing_legs(reached.arms[best], length, CARRIED)
        return Fit(legs, grips[best], transform_to_pose(landed), request.choice)

    def fault(self, request: Request, after: Scene) -> str:
        beside = Fact(NextTo.name, tuple(after.names[slot] for slot in request.step.blocks))
        return landing_fault(request, after, None) if holds(beside, after) else "the block is not next to the other"

    def stage(self, request: Request, step: Step, spots: Spots) -> Spots:
        """The block that is pushed up to goes where there is space; the pushed one goes into a free lane."""
        scene = request.scene
        scale = size_scale(scene.robot)
        slot, other = step.blocks
        if request.slot == other:
            thirds = np.delete(scene.poses[:, :2], other, axis=0)
            distances = np.linalg.norm(spots.centres[:, None] - thirds, axis=2)
            cramped = np.maximum(OPEN_SPACE * scale - distances, 0).sum(axis=1)
            off_middle = np.linalg.norm(spots.centres - scene.area.centre, axis=1)
            return replace(spots, costs=spots.costs + SPACE_COST * (cramped + off_middle))
        if _would_skew(request, slot, other):
            return spots
        outward, masks = _lanes(scene, slot, other)
        distance = scene.sizes[[slot, other]].mean() + STAGED * scale
        centres = scene.poses[other, :2] + outward[masks == 0] * distance
        if scene.areas:
            centres = centres[scene.area.contains(centres)]
        costs = SPACE_COST * np.linalg.norm(centres - scene.area.centre, axis=1) + LINED_UP_COST
        return spots + with_openings(request, centres, np.full(len(centres), skew(scene, other)), costs)
