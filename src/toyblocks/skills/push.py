"""Push: slide a block along the table with closed fingertips, until it stands beside another."""

from dataclasses import replace

import numpy as np

from toyblocks.motion.queries import CARRIED, RELEASED, UNTOUCHED, Asking, Reach
from toyblocks.motion.timing import PEAK_SPEED, Leg
from toyblocks.poses import axis_rotation, invert, transform, transform_to_pose
from toyblocks.robots.table import WORKSPACE_CENTRE, WORKSPACE_LOWER, WORKSPACE_UPPER
from toyblocks.skills.base import Blocked, Fit, Request, Skill, Spots
from toyblocks.skills.effects import landing_fault, stack_under
from toyblocks.skills.grasps import DOWNWARD, skew, squared
from toyblocks.skills.landing import YAW_LIMIT, with_openings
from toyblocks.skills.transfer import HOVER, blocked_by
from toyblocks.world.facts import holds
from toyblocks.world.formulas import Fact
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step

LEAN = np.radians(20)  # the tips lead, so they push low and the block doesn't tip over
TIP_AHEAD, TOOL_HEIGHT = 0.0115, 0.017  # m from the tool to the tips' front edge, and to the table, at that lean
PUSH_SPEED = 0.06  # m/s at the most; faster, a small block on a rough table hops
GAP = 0.002  # m left between the blocks
RUN_UP = 0.012  # m behind the block at which the tips come down
LONGEST, STAGED = 0.12, 0.04  # m of pushing: at most, and from a spot chosen for it
OFF_LINE = np.radians(8)  # between the push and the other block's face, and between it and the pushed block's
LANE_ROOM = 0.03  # m that the fingers need beside the pushed block
LANE_TAKEN = "needs the lane where {} stands"
OPEN_SPACE = 0.17  # m around a block that others are to be pushed up to


def _lanes(scene: Scene, slot: int, other: int) -> tuple[np.ndarray, np.ndarray]:
    """For each side of the `other` block that is in the workspace: the way out (L, 2), and who is there (L,)."""
    angles = skew(scene, other) + np.arange(4) * np.pi / 2
    outward = np.column_stack([np.cos(angles), np.sin(angles)])
    edge, centre = scene.sizes[[slot, other]].mean(), scene.poses[other, :2]
    points = centre + outward[:, None] * np.linspace(1.3 * edge, 2 * edge + STAGED, 4)[:, None]
    gaps = np.linalg.norm(points[:, :, None] - scene.poses[:, :2], axis=-1).min(axis=1) - (scene.sizes + edge) / 2
    apart = [stack_under(scene, block)[-1] not in (slot, other) for block in range(len(scene.sizes))]
    inside = ((points[:, 0] > WORKSPACE_LOWER) & (points[:, 0] < WORKSPACE_UPPER)).all(axis=1)
    return outward[inside], (((gaps < LANE_ROOM) & apart) @ (1 << np.arange(len(apart))))[inside]


def _would_skew(request: Request, slot: int, other: int) -> bool:
    return slot in request.square and abs(skew(request.scene, other)) > YAW_LIMIT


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

    def fit(self, request: Request) -> Asking[Fit | Blocked]:
        scene, (slot, other), edge = request.scene, request.step.blocks, request.edge
        if _would_skew(request, slot, other):
            return Blocked("would leave the block askew, like its neighbour", movable=(other,))
        start = scene.poses[slot, :2]
        (x, y), turned = start - scene.poses[other, :2], skew(scene, other)
        facing = turned + np.round((np.arctan2(y, x) - turned) / (np.pi / 2)) * np.pi / 2
        side = np.array([np.cos(facing), np.sin(facing)])
        way = scene.poses[other, :2] + side * (edge + scene.sizes[other]) / 2 - start
        length, heading = np.hypot(*way), np.arctan2(way[1], way[0])
        yaw = (heading + np.pi / 4) % (np.pi / 2) - np.pi / 4
        off_face = np.arccos(np.clip(-way @ side / max(length, 1e-9), -1, 1))
        if length > LONGEST or off_face > OFF_LINE or abs(yaw - skew(scene, slot)) > OFF_LINE:
            masks = _lanes(scene, slot, other)[1]
            if masks.all():
                return replace(blocked_by(LANE_TAKEN, masks), movable=(other,))
            return Blocked("needs the blocks lined up", movable=(slot,))

        # Off the face's normal it is a corner that arrives first.
        length -= GAP + edge / 2 * np.sin(off_face)
        along = np.array([np.cos(heading), np.sin(heading), 0])
        landed = transform(axis_rotation(2, yaw) @ squared(scene, slot), scene.poses[slot, :3] + along * length)
        behind = np.array([*start, scene.table_height + TOOL_HEIGHT]) - along * (edge / 2 + TIP_AHEAD)
        ahead = np.array(
            [-RUN_UP, -RUN_UP, -RUN_UP, (length - RUN_UP) / 2, length, length - RUN_UP / 2, length - RUN_UP]
        )
        points = behind + ahead[:, None] * along + np.outer([1, 0.5, 0, 0, 0, 0.5, 1], [0, 0, HOVER])
        poses = transform((axis_rotation(2, heading) @ axis_rotation(1, -LEAN) @ DOWNWARD[::2])[:, None], points)
        grips = invert(poses[:, 4]) @ landed
        # Checked as carried, the block sweeps its lane.
        touches = np.tile([UNTOUCHED] * 3 + [CARRIED] * 2 + [RELEASED] * 2, (2, 1))
        reached = yield Reach(scene, slot, poses, edge * (touches == CARRIED), touches, grips, np.zeros(2))
        if not reached.free.any():
            return replace(blocked_by(LANE_TAKEN, reached.blockers[reached.reachable]), movable=(other,))
        best = int(np.argmin(np.where(reached.free, np.abs(reached.arms[:, 0, 6] - scene.arm[6]), np.inf)))
        arms = reached.arms[best]
        legs = (
            Leg("approach", arms[:1], 0.0),
            Leg("descend", arms[1:3], 0.0),
            Leg("push", arms[3:5], 0.0, CARRIED, blend=False, least_time=PEAK_SPEED * (length + RUN_UP) / PUSH_SPEED),
            Leg("retreat", arms[5:], 0.0, RELEASED, retract=True, blend=False),
        )
        return Fit(legs, grips[best], transform_to_pose(landed), request.choice)

    def fault(self, request: Request, after: Scene) -> str:
        beside = Fact("next_to", tuple(after.names[slot] for slot in request.step.blocks))
        return landing_fault(request, after, None) if holds(beside, after) else "the block is not next to the other"

    def stage(self, request: Request, step: Step, spots: Spots) -> Spots:
        scene, (slot, other) = request.scene, step.blocks
        if request.slot == other:
            distances = np.linalg.norm(spots.centres[:, None] - np.delete(scene.poses[:, :2], other, axis=0), axis=2)
            cramped = np.maximum(OPEN_SPACE - distances, 0).sum(axis=1)
            return replace(
                spots, costs=spots.costs + 10 * (cramped + np.linalg.norm(spots.centres - WORKSPACE_CENTRE, axis=1))
            )
        if _would_skew(request, slot, other):
            return spots
        outward, masks = _lanes(scene, slot, other)
        centres = scene.poses[other, :2] + outward[masks == 0] * (scene.sizes[[slot, other]].mean() + STAGED)
        # Cheaper than any other spot; of these, the one that leaves the most room to carry the row on.
        costs = 10 * np.linalg.norm(centres - WORKSPACE_CENTRE, axis=1) - 10
        return spots + with_openings(request.edge, centres, np.full(len(centres), skew(scene, other)), costs)
