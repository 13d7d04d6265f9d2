"""Free moves from cuRobo's batch planner, with a world for each. It has not run on a GPU.

Only the shape of a move is taken: `timing` paces it within our limits, and `routing` checks it again.
"""

from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from toyblocks.motion.curobo_robot import HELD_LINK, robot_config, robot_urdf
from toyblocks.motion.queries import CARRIED, UNTOUCHED, Transit, answer_in_groups, scene_walls
from toyblocks.robots import MAX_BLOCKS, Robot
from toyblocks.world.regions import MAX_REGIONS

BATCH = 64  # rows in each call; cuRobo captures its graphs for one size
#: Steps of 25 ms that cuRobo holds and checks for each row. Its slowest path has under 700. Its default is 5,000.
PATH_STEPS = 1000
END_TOLERANCE = 0.01  # rad by which a path may miss the joint angles asked for; timing makes up the rest
MOST_CUBOIDS = 1 + MAX_BLOCKS + 4 * MAX_REGIONS  # the table, the blocks and the walls of bins


def _world(query: Transit) -> dict[str, Any]:
    """All that is in the way. cuRobo's `dims` are whole edges, and its poses are as ours."""
    scene = query.scene
    workspace = scene.robot.workspace
    middle = ((workspace.table_lower + workspace.table_upper) / 2).tolist()
    extent = (workspace.table_upper - workspace.table_lower).tolist()
    height = float(scene.table_height) - workspace.table_thickness / 2
    cuboids = {"table": {"dims": [*extent, workspace.table_thickness], "pose": [*middle, height, 1, 0, 0, 0]}}
    for slot, (edge, pose) in enumerate(zip(scene.sizes.tolist(), scene.poses.tolist(), strict=True)):
        if slot != query.slot or query.touch == UNTOUCHED:
            cuboids[f"block{slot}"] = {"dims": [edge] * 3, "pose": pose}
    for wall, (pose, half) in enumerate(zip(*scene_walls(scene), strict=True)):
        cuboids[f"wall{wall}"] = {"dims": (2 * half).tolist(), "pose": pose.tolist()}
    return {"cuboid": cuboids}


def _held_sphere(queries: Sequence[Transit]) -> np.ndarray:
    """(1, 4) the centre and radius, in the tool's frame, of a sphere around every one of the carried blocks."""
    offsets = np.array([np.linalg.norm(query.grip[:3, 3]) for query in queries])
    edges = np.array([query.scene.sizes[query.slot] for query in queries])
    return np.array([[0, 0, 0, (offsets + np.sqrt(3) / 2 * edges).max()]])


def _usable(query: Transit, path: np.ndarray) -> bool:
    """Our collision check knows nothing of joint limits, which cuRobo only penalises."""
    arm = query.scene.robot.arm
    ends = np.stack([query.start, query.goal])
    lower = np.minimum(arm.plan_lower, ends.min(axis=0)) - END_TOLERANCE
    upper = np.maximum(arm.plan_upper, ends.max(axis=0)) + END_TOLERANCE
    inside = (path > lower) & (path < upper)
    return len(path) > 1 and inside.all() and np.abs(path[[0, -1]] - ends).max() < END_TOLERANCE


class CuroboMotion:
    """Answers `Transit` queries. A robot's planner is built on its first, as that takes a GPU and many seconds."""

    def __init__(self, batch: int = BATCH) -> None:
        self._batch = batch
        self._planners: dict[Robot, Any] = {}
        self._urdfs = TemporaryDirectory(prefix="toyblocks-curobo-")

    def transit(self, queries: Sequence[Transit]) -> list[np.ndarray | None]:
        # cuRobo's last check gives every row the first row's robot, so full and empty hands can't share a call.
        return answer_in_groups(queries, lambda query: (query.scene.robot, query.touch == CARRIED), self._plan_group)

    def _planner(self, robot: Robot) -> Any:
        from curobo.batch_motion_planner import BatchMotionPlanner, MotionPlannerCfg

        if robot not in self._planners:
            urdf = Path(self._urdfs.name) / f"{robot.digest}.urdf"
            urdf.write_text(robot_urdf(robot))
            config = MotionPlannerCfg.create(
                robot=robot_config(robot, urdf),
                scene_model=[{"cuboid": {}} for _ in range(self._batch)],  # anything but a list allocates one world
                collision_cache={"cuboid": MOST_CUBOIDS},
                max_batch_size=self._batch,
                multi_env=True,
                num_trajopt_seeds=1,  # with a world for each row, every seed is the same straight line
            )
            config.trajopt_solver_config.interpolation_buffer_size = PATH_STEPS  # `create` has no argument for it
            self._planners[robot] = BatchMotionPlanner(config)
        return self._planners[robot]

    def _plan_group(self, group: tuple[Robot, bool], queries: Sequence[Transit]) -> list[np.ndarray | None]:
        robot, carrying = group
        return [path for batch in batched(queries, self._batch) for path in self._plan(robot, batch, carrying)]

    def _joint_state(self, robot: Robot, arms: Sequence[np.ndarray]) -> Any:
        """Padded with copies of the first. Those rows plan in whatever world was loaded last, and are not read."""
        from curobo.types import JointState

        padding = [arms[0]] * (self._batch - len(arms))
        positions = self._planner(robot).device_cfg.to_device(np.stack([*arms, *padding]))
        return JointState.from_position(positions, joint_names=list(robot.arm.joint_names))

    def _plan(self, robot: Robot, queries: Sequence[Transit], carrying: bool) -> list[np.ndarray | None]:
        from curobo.scene import Scene

        planner = self._planner(robot)
        for row, query in enumerate(queries):  # `update_world` would change the first world alone
            planner.scene_collision_checker.load_collision_model(Scene.create(_world(query)), env_idx=row)
        starts = self._joint_state(robot, [query.start for query in queries])
        goals = self._joint_state(robot, [query.goal for query in queries])
        attachments = planner.trajopt_solver.core.attachment_manager  # the planner's own shortcut to it is broken
        if carrying:
            attachments.update(planner.device_cfg.to_device(_held_sphere(queries)), starts, link_name=HELD_LINK)
        else:
            attachments.detach(link_name=HELD_LINK)
        result = planner.plan_cspace(goals, starts)
        if result is None:
            return [None] * len(queries)

        # A row that failed holds a trajectory too, and every row runs on past its end.
        solved = result.success.cpu().numpy()[:, 0]
        lengths = result.interpolated_last_tstep.cpu().numpy()[:, 0]
        trajectory = result.interpolated_trajectory
        columns = [trajectory.joint_names.index(name) for name in robot.arm.joint_names]
        positions = trajectory.position[:, 0, : int(lengths.max())].detach().cpu().numpy()[..., columns].astype(float)
        paths = [positions[row, : lengths[row]] for row in range(len(queries))]
        return [path if solved[row] and _usable(queries[row], path) else None for row, path in enumerate(paths)]
