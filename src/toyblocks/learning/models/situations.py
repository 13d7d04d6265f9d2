"""What the reference policy knows at one moment. Training and evaluation both work it out here, from observations."""

from dataclasses import dataclass

import numpy as np

from toyblocks.dataset.columns import Columns
from toyblocks.learning.samples.demonstrations import POSE_SIZE, SIZES, TABLE_HEIGHT
from toyblocks.poses import pose_to_transform, quat_to_matrix, rotation_vector
from toyblocks.render.cameras import project, rays
from toyblocks.robots import Robot
from toyblocks.skills.registry import SKILLS

#: The columns that `hand_state` and `block_state` read, beside a camera's calibration.
HAND_KEYS = ("observation.state", "robot.velocity")
COMMAND_KEYS = ("goal.action", "goal.position", "goal.position_target")
BLOCK_KEYS = ("scene.block_poses", SIZES, TABLE_HEIGHT)

INSTANT = 0.01  # s over which joint velocities are turned into the tool's
ON_TOP = 0.3  # of a block's edge from its middle, within which a target is on that block and not on the table behind


@dataclass(frozen=True, eq=False)
class HandState:
    """B states of the robot's hand, in the base frame."""

    tool: np.ndarray  # (B, 4, 4) tool to base
    velocity: np.ndarray  # (B, 3) m/s
    spin: np.ndarray  # (B, 3) rad/s
    opening: np.ndarray  # (B,) m
    opening_speed: np.ndarray  # (B,) m/s
    wrist: np.ndarray  # (B,) rad of the last joint, whose range decides which way the hand can turn


@dataclass(frozen=True, eq=False)
class BlockState:
    """B scenes of N slots, as seen by a step that acts on one block."""

    block: np.ndarray  # (B, 4, 4) the acted block to base
    start: np.ndarray  # (B, 7) its pose as the try began: a turned cube looks no different without it
    edge: np.ndarray  # (B,) m
    target: np.ndarray  # (B, 3) where its centre should go
    support: np.ndarray  # (B, 3, 3) the rotation of what is under the target
    table: np.ndarray  # (B,) z of the top
    others: np.ndarray  # (B, N, 3) the middle of each other block's top; that of an empty slot lies in the table


@dataclass(frozen=True, eq=False)
class Calibration:
    """B states of the camera that the goal's points refer to."""

    pose: np.ndarray  # (B, 7)
    intrinsics: np.ndarray  # (B, 4)
    distortion: np.ndarray | None  # (B, 5); format-1 datasets have none

    @staticmethod
    def keys(camera: str) -> tuple[str, ...]:
        return tuple(f"camera.{camera}.{part}" for part in ("pose", "intrinsics", "distortion"))

    @classmethod
    def of(cls, camera: str, observations: Columns) -> "Calibration":
        pose, intrinsics, distortion = cls.keys(camera)
        return cls(observations[pose].astype(float), observations[intrinsics], observations.get(distortion))

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """(B, N, 2) for `points` (B, N, 3)."""
        distortion = None if self.distortion is None else self.distortion[:, None]
        return project(points, self.pose[:, None], self.intrinsics[:, None], distortion)

    def points_at(self, pixels: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """(B, M, 3) where the line of sight of each pixel (B, 2) passes each of `heights` (B, M)."""
        origins = self.pose[:, :3]
        directions = rays(pixels, self.pose, self.intrinsics, self.distortion)
        depths = (heights - origins[:, 2:]) / directions[:, 2:]
        return origins[:, None] + depths[..., None] * directions[:, None]


def hand_state(robot: Robot, observations: Columns) -> HandState:
    state = observations["observation.state"]
    speeds = observations["robot.velocity"]
    arm = state[:, :-1]
    tool = robot.tool_transform(arm)
    tool_later = robot.tool_transform(arm + INSTANT * speeds[:, :-1].astype(float))
    turn = rotation_vector(tool_later[:, :3, :3] @ tool[:, :3, :3].mT)
    return HandState(
        tool=tool,
        velocity=(tool_later - tool)[:, :3, 3] / INSTANT,
        spin=turn / INSTANT,
        opening=state[:, -1],
        opening_speed=speeds[:, -1].astype(float),
        wrist=arm[:, -1],
    )


def lifts(actions: np.ndarray) -> np.ndarray:
    """(B,) whether each action text ends with the block in the hand."""
    lifting = [command for skill in SKILLS.values() if skill.ends_holding for command in skill.commands]
    return np.isin(actions, lifting)


def block_state(observations: Columns, camera: Calibration, start_poses: np.ndarray) -> BlockState:
    """The goal's two pixels alone say which block is meant, and where it should go.

    A pixel gives no depth, but a target always rests on a block or on the table, and that does.
    `start_poses` is `scene.block_poses` as each try began.
    """
    sizes = observations[SIZES]
    table = observations[TABLE_HEIGHT]
    poses = observations["scene.block_poses"].reshape(*sizes.shape, POSE_SIZE)
    batch = np.arange(len(sizes))
    is_used = sizes > 0

    pixel_errors = np.linalg.norm(camera.pixels(poses[..., :3]) - observations["goal.position"][:, None], axis=2)
    slot = np.where(is_used, pixel_errors, np.inf).argmin(axis=1)
    edge = sizes[batch, slot]
    is_other = is_used & (np.arange(sizes.shape[1]) != slot[:, None])

    # Surface 0 is the table, and surface 1 + n the top of the block in slot n.
    tops = np.where(is_other, poses[..., 2] + sizes / 2, table[:, None])
    resting_heights = np.column_stack([table, tops]) + edge[:, None] / 2
    spots = camera.points_at(observations["goal.position_target"], resting_heights)
    off_centre = np.linalg.norm(spots[:, 1:, :2] - poses[..., :2], axis=2)
    overhang = np.divide(off_centre, sizes, out=np.full(off_centre.shape, np.inf), where=is_other)
    surface = np.column_stack([np.full(len(batch), ON_TOP), overhang]).argmin(axis=1)

    # A lift's target hangs in the air, and tells nothing more than the block does.
    is_lift = lifts(observations["goal.action"])
    lands_on_block = (surface > 0) & ~is_lift
    surface_rotation = quat_to_matrix(poses[batch, surface - 1, 3:])
    return BlockState(
        block=pose_to_transform(poses[batch, slot]),
        start=start_poses.reshape(poses.shape)[batch, slot],
        edge=edge,
        target=np.where(is_lift[:, None], poses[batch, slot, :3], spots[batch, surface]),
        support=np.where(lands_on_block[:, None, None], surface_rotation, np.eye(3)),
        table=table,
        others=np.dstack([poses[..., :2], tops]),
    )
