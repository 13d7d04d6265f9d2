"""What the reference policy knows at one moment. Training and evaluation both work it out here, from observations."""

from dataclasses import dataclass

import numpy as np

from toyblocks.dataset.columns import Columns
from toyblocks.learning.samples.demonstrations import SIZES, TABLE_HEIGHT
from toyblocks.poses import pose_to_transform, quat_to_matrix, rotation_vector
from toyblocks.render.cameras import project
from toyblocks.robots.panda import tool_transform

#: The columns that `robot_of` and `blocks_of` read.
ROBOT_KEYS = ("observation.state", "robot.velocity")
POINT_KEYS = ("goal.action", "goal.position", "goal.position_target")
BLOCK_KEYS = ("scene.block_poses", SIZES, TABLE_HEIGHT, "camera.front.pose", "camera.front.intrinsics")

INSTANT = 0.01  # s over which joint velocities are turned into the tool's
ON_TOP = 0.3  # of a block's edge from its middle, within which a target is on that block and not on the table behind


@dataclass(frozen=True, eq=False)
class Robot:
    """B states, in the base frame."""

    tool: np.ndarray  # (B, 4, 4)
    velocity: np.ndarray  # (B, 7) the tool's in m/s and rad/s, then the width's
    width: np.ndarray  # (B,) m
    wrist: np.ndarray  # (B,) rad of the last joint, whose range decides which way the hand can turn


@dataclass(frozen=True, eq=False)
class Blocks:
    """B scenes of N slots, as seen by a step that acts on one block."""

    block: np.ndarray  # (B, 4, 4) the acted block
    start: np.ndarray  # (B, 7) its pose as the try began: a turned cube looks no different without it
    edge: np.ndarray  # (B,) m
    target: np.ndarray  # (B, 3) where its centre should go
    support: np.ndarray  # (B, 3, 3) the rotation of what is under the target
    table: np.ndarray  # (B,) z of the top
    others: np.ndarray  # (B, N, 3) the middle of each other block's top; that of an empty slot lies in the table


def robot_of(seen: Columns) -> Robot:
    state, speeds = seen["observation.state"], seen["robot.velocity"]
    tool, later = tool_transform(state[:, :7]), tool_transform(state[:, :7] + INSTANT * speeds[:, :7].astype(float))
    turn = rotation_vector(later[:, :3, :3] @ tool[:, :3, :3].swapaxes(1, 2))
    velocity = np.column_stack([(later - tool)[:, :3, 3] / INSTANT, turn / INSTANT, speeds[:, 7]])
    return Robot(tool, velocity, state[:, 7], state[:, 6])


def _at_heights(pixels: np.ndarray, camera: np.ndarray, intrinsics: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """(B, M, 3) where the line of sight of each pixel (B, 2) passes each of `heights` (B, M)."""
    local = np.column_stack([(pixels - intrinsics[:, 2:]) / intrinsics[:, :2], np.ones(len(pixels))])
    ray = (quat_to_matrix(camera[:, 3:]) @ local[..., None])[..., 0]
    return camera[:, None, :3] + ((heights - camera[:, 2:3]) / ray[:, 2:])[..., None] * ray[:, None]


def blocks_of(seen: Columns, starts: np.ndarray) -> Blocks:
    """`starts` is `scene.block_poses` as each try began. The two pixels alone say which block is meant, and where to.

    A pixel gives no depth, but a target always rests on a block or on the table, and that does.
    """
    sizes, table = seen[SIZES], seen[TABLE_HEIGHT]
    poses, each = seen["scene.block_poses"].reshape(*sizes.shape, 7), np.arange(len(sizes))
    camera, intrinsics = seen["camera.front.pose"].astype(float), seen["camera.front.intrinsics"]
    off = project(poses[..., :3], camera[:, None], intrinsics[:, None]) - seen["goal.position"][:, None]
    slot = np.where(sizes > 0, np.linalg.norm(off, axis=2), np.inf).argmin(axis=1)
    edge, other = sizes[each, slot], (sizes > 0) & (np.arange(sizes.shape[1]) != slot[:, None])

    tops = np.where(other, poses[..., 2] + sizes / 2, table[:, None])
    heights = np.column_stack([table, tops]) + edge[:, None] / 2
    spots = _at_heights(seen["goal.position_target"], camera, intrinsics, heights)
    apart = np.linalg.norm(spots[:, 1:, :2] - poses[..., :2], axis=2)
    overhang = np.divide(apart, sizes, out=np.full(apart.shape, np.inf), where=other)
    surface = np.column_stack([np.full(len(each), ON_TOP), overhang]).argmin(axis=1)
    lifting = seen["goal.action"] == "pick"  # its target hangs in the air, and tells nothing more than the block does
    target = np.where(lifting[:, None], poses[each, slot, :3], spots[each, surface])
    on_block = (surface > 0) & ~lifting
    support = np.where(on_block[:, None, None], quat_to_matrix(poses[each, surface - 1, 3:]), np.eye(3))
    start, others = starts.reshape(poses.shape)[each, slot], np.dstack([poses[..., :2], tops])
    return Blocks(pose_to_transform(poses[each, slot]), start, edge, target, support, table, others)
