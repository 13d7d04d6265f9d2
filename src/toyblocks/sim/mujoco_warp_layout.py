"""How a scene is laid out for MuJoCo Warp: as rows of float32, in a model that has room for the most blocks.

Blocks that a scene lacks are parked far overhead, asleep. So scenes of any size share a batch and its kernels.
"""

import copy
from dataclasses import dataclass, replace
from functools import cache
from operator import attrgetter

import mujoco
import numpy as np

from toyblocks.robots import MAX_BLOCKS
from toyblocks.sim.model import SCENE_FIELDS, Layout, layout_of, nominal_model, scene_parameters
from toyblocks.sim.simulator import POSE_SIZE, TWIST_SIZE, Trace, scene_qpos, servo_targets
from toyblocks.world.regions import MAX_REGIONS
from toyblocks.world.scene import Scene

PARKING_HEIGHT = 100.0  # m: out of reach of anything that is thrown
AWAKE = -1 - mujoco.mjMINAWAKE  # in `tree_asleep`; a sleeping tree holds the index of the next in its island

#: The model's fields that differ between worlds: those of `scene_parameters`, then those that follow from them.
#: A field that is not listed would be shared silently.
PARAMETERS = (
    *(name for name in SCENE_FIELDS if name != "bvh_aabb"),
    *("opt.gravity", "body_subtreemass", "body_invweight0", "dof_invweight0", "dof_length"),
)


@dataclass(frozen=True)
class Columns:
    """Where each part of a snapshot begins. A snapshot is all that a world needs to go on exactly."""

    qpos: int
    qvel: int
    warmstart: int
    asleep: int
    target: int  # the servos' last
    torque: int
    tainted: int  # whether anything has overflowed
    count: int


def padded_layout(scene: Scene) -> Layout:
    """With all block slots, and with the walls of all bins if the scene has any."""
    layout = layout_of(scene)
    return replace(layout, block_count=MAX_BLOCKS, bin_count=MAX_REGIONS if layout.bin_count else 0)


@cache
def padded_model(layout: Layout) -> mujoco.MjModel:
    """The nominal model, with options that MuJoCo Warp accepts."""
    model = copy.copy(nominal_model(layout))
    model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)  # it never resets, and refuses the flag
    # Without this, boxes go through its general convex collider, not the box collider that MuJoCo uses.
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_NATIVECCD)
    return model


@cache
def columns_of(layout: Layout) -> Columns:
    model = padded_model(layout)
    widths = [model.nq, model.nv, model.nv, model.ntree, model.nu, layout.robot.joint_count, 1]
    return Columns(0, *np.cumsum(widths).tolist())


def world_parameters(scene: Scene, layout: Layout) -> np.ndarray:
    """The values of PARAMETERS, end to end."""
    model = copy.copy(padded_model(layout))
    for name, values in scene_parameters(scene, layout).items():
        attrgetter(name)(model)[:] = values
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return np.concatenate(attrgetter(*PARAMETERS)(model), axis=None, dtype=np.float32)


def first_snapshot(scene: Scene, layout: Layout) -> np.ndarray:
    """The world as the scene begins."""
    columns = columns_of(layout)
    row = np.zeros(columns.count, np.float32)
    parked = [[slot, 0, PARKING_HEIGHT, 1, 0, 0, 0] for slot in range(len(scene.blocks), layout.block_count)]
    row[columns.qpos : columns.qvel] = np.append(scene_qpos(scene), parked)
    if scene.velocity is not None:
        row[columns.qvel : columns.qvel + len(scene.velocity)] = scene.velocity
    trees = np.arange(1 + layout.block_count)  # the robot, then the blocks
    row[columns.asleep : columns.target] = np.where(trees <= len(scene.blocks), AWAKE, trees)
    row[columns.target : columns.torque] = servo_targets(scene.robot, scene.last_action)
    return row


def trace_of(snapshots: np.ndarray, layout: Layout, block_count: int, actions: np.ndarray) -> Trace:
    """The trace of T `actions`, from the snapshots after each, less the parked blocks."""
    columns = columns_of(layout)
    robot = layout.robot
    qpos = snapshots[:, columns.qpos :][:, : robot.simulated_joint_count + POSE_SIZE * block_count]
    qvel = snapshots[:, columns.qvel :][:, : robot.simulated_joint_count + TWIST_SIZE * block_count]
    torque = snapshots[:, columns.torque : columns.tainted]
    unstable = bool(snapshots[:, columns.tainted].any()) or not np.isfinite(snapshots).all()
    return Trace(qpos.astype(float), qvel.astype(float), torque.astype(float), actions, unstable, robot=robot)
