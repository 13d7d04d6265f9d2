"""Free moves from cuRobo's batch planner, with a world for each. It has not run on a GPU.

Only the shape of a move is taken: `timing` paces it within our limits, and `routing` checks it again.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from toyblocks.motion.kinematics import PLAN_LOWER, PLAN_UPPER
from toyblocks.motion.queries import CARRIED, UNTOUCHED, Transit
from toyblocks.robots.panda import TOOL_OFFSET
from toyblocks.robots.table import MAX_BLOCKS, TABLE_LOWER, TABLE_THICKNESS, TABLE_UPPER

BATCH = 64  # rows in each call; cuRobo captures its graphs for one size
END_TOLERANCE = 0.01  # rad by which a path may miss the joint angles asked for; timing makes up the rest
JOINTS = [f"panda_joint{number}" for number in range(1, 8)]
HELD_LINK = "attached_object"  # of cuRobo's Panda, at the hand's frame


def _world(query: Transit) -> dict[str, Any]:
    """The table and the blocks that are in the way. cuRobo's `dims` are whole edges, and its poses are as ours."""
    scene = query.scene
    centre = [*((TABLE_LOWER + TABLE_UPPER) / 2).tolist(), float(scene.table_height) - TABLE_THICKNESS / 2]
    cuboids = {
        "table": {"dims": [*(TABLE_UPPER - TABLE_LOWER).tolist(), TABLE_THICKNESS], "pose": [*centre, 1, 0, 0, 0]}
    }
    for slot, (edge, pose) in enumerate(zip(scene.sizes.tolist(), scene.poses.tolist(), strict=True)):
        if slot != query.slot or query.touch == UNTOUCHED:
            cuboids[f"block{slot}"] = {"dims": [edge] * 3, "pose": pose}
    return {"cuboid": cuboids}


def _held_sphere(queries: Sequence[Transit]) -> np.ndarray:
    """(1, 4) the centre and radius, in the hand's frame, of a sphere around every one of the carried blocks."""
    radii = [np.linalg.norm(one.grip[:3, 3]) + np.sqrt(3) / 2 * one.scene.sizes[one.slot] for one in queries]
    return np.array([[0, 0, TOOL_OFFSET, max(radii)]])


def _usable(query: Transit, path: np.ndarray) -> bool:
    """Our collision check knows nothing of joint limits, which cuRobo may go right up to."""
    ends = np.stack([query.start, query.goal])
    lower, upper = np.minimum(PLAN_LOWER, ends.min(axis=0)), np.maximum(PLAN_UPPER, ends.max(axis=0))
    inside = (path > lower - END_TOLERANCE) & (path < upper + END_TOLERANCE)
    return len(path) > 1 and inside.all() and np.abs(path[[0, -1]] - ends).max() < END_TOLERANCE


class CuroboMotion:
    """Answers `Transit` queries. The planner is built on the first, as that takes a GPU and many seconds."""

    def __init__(self, batch: int = BATCH) -> None:
        self._batch = batch

    @cached_property
    def _planner(self) -> Any:
        from curobo.batch_motion_planner import BatchMotionPlanner, MotionPlannerCfg

        config = MotionPlannerCfg.create(
            robot="franka.yml",
            scene_model=[{"cuboid": {}} for _ in range(self._batch)],  # anything but a list allocates one world
            collision_cache={"cuboid": 1 + MAX_BLOCKS},
            max_batch_size=self._batch,
            multi_env=True,
        )
        return BatchMotionPlanner(config)

    def transit(self, queries: Sequence[Transit]) -> list[np.ndarray | None]:
        paths: dict[int, np.ndarray | None] = {}
        # cuRobo's last check gives every row the first row's robot, so full and empty hands can't share a call.
        for carrying in (False, True):
            rows = [row for row, query in enumerate(queries) if (query.touch == CARRIED) == carrying]
            for first in range(0, len(rows), self._batch):
                batch = rows[first : first + self._batch]
                paths.update(zip(batch, self._plan([queries[row] for row in batch], carrying), strict=True))
        return [paths[row] for row in range(len(queries))]

    def _joint_state(self, arms: Sequence[np.ndarray]) -> Any:
        """Padded with copies of the first. Those rows plan in whatever world was loaded last, and are not read."""
        from curobo.types import JointState

        padded = np.stack([*arms, *[arms[0]] * (self._batch - len(arms))])
        return JointState.from_position(self._planner.device_cfg.to_device(padded), joint_names=JOINTS)

    def _plan(self, queries: Sequence[Transit], carrying: bool) -> list[np.ndarray | None]:
        from curobo.scene import Scene

        planner = self._planner
        for row, query in enumerate(queries):  # `update_world` would change the first world alone
            planner.scene_collision_checker.load_collision_model(Scene.create(_world(query)), env_idx=row)
        starts, goals = (self._joint_state([getattr(query, end) for query in queries]) for end in ("start", "goal"))
        attachments = planner.trajopt_solver.core.attachment_manager  # the planner's own shortcut to it is broken
        if carrying:
            attachments.update(planner.device_cfg.to_device(_held_sphere(queries)), starts, link_name=HELD_LINK)
        else:
            attachments.detach(link_name=HELD_LINK)
        result = planner.plan_cspace(goals, starts)
        if result is None:
            return [None] * len(queries)
        # A row that failed holds a trajectory too, and every row runs on past its end.
        solved, lengths = (values.cpu().numpy()[:, 0] for values in (result.success, result.interpolated_last_tstep))
        trajectory = result.interpolated_trajectory
        columns = [trajectory.joint_names.index(name) for name in JOINTS]  # the locked fingers are among them
        positions = trajectory.position[:, 0, : int(lengths.max())].detach().cpu().numpy()[..., columns].astype(float)
        paths = [positions[row, : lengths[row]] for row in range(len(queries))]
        return [path if solved[row] and _usable(queries[row], path) else None for row, path in enumerate(paths)]
