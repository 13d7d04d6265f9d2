"""How a scene is laid out for MuJoCo Warp: as rows of float32, in one model that has room for the most blocks.

Blocks that a scene lacks are parked far overhead, asleep. So scenes of any size share a batch and its kernels.
"""

import copy
from functools import cache
from operator import attrgetter

import mujoco
import numpy as np

from toyblocks.robots.table import MAX_BLOCKS
from toyblocks.sim.model import ROBOT_JOINTS, nominal_model, scene_parameters
from toyblocks.sim.simulator import Trace, scene_qpos
from toyblocks.world.scene import Scene

PARKING_HEIGHT = 100.0  # m: out of reach of anything that is thrown
AWAKE = -1 - mujoco.mjMINAWAKE  # in `tree_asleep`; a sleeping tree holds the index of the next in its island

#: The model's fields that differ between worlds: those of `scene_parameters`, then those that follow from them.
#: A field that is not listed would be shared silently.
PARAMETERS = (
    *("geom_size", "geom_rbound", "geom_aabb", "geom_pos", "geom_friction", "body_mass", "body_inertia"),
    *("opt.gravity", "body_subtreemass", "body_invweight0", "dof_invweight0", "dof_length"),
)

# The columns of a snapshot, which is all that a world needs to go on exactly, and what is recorded after each tick.
_NQ, _NV, _TREES = ROBOT_JOINTS + 7 * MAX_BLOCKS, ROBOT_JOINTS + 6 * MAX_BLOCKS, 1 + MAX_BLOCKS
QPOS, QVEL, WARMSTART, ASLEEP, COMMAND, TORQUE, TAINTED, COLUMNS = np.cumsum(
    [0, _NQ, _NV, _NV, _TREES, 8, 7, 1]
).tolist()


@cache
def padded_model() -> mujoco.MjModel:
    """The nominal model with all block slots, and options that MuJoCo Warp accepts."""
    model = copy.copy(nominal_model(MAX_BLOCKS))
    model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)  # it never resets, and refuses the flag
    # Without this, boxes go through its general convex collider, not the box collider that MuJoCo uses.
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_NATIVECCD)
    return model


def world_parameters(scene: Scene) -> np.ndarray:
    """The values of PARAMETERS, end to end."""
    model = copy.copy(padded_model())
    if scene.blocks:
        for name, values in scene_parameters(scene).items():
            if name in PARAMETERS:
                attrgetter(name)(model)[: len(values)] = values  # the blocks come last in every field
        mujoco.mj_setConst(model, mujoco.MjData(model))
    return np.concatenate(attrgetter(*PARAMETERS)(model), axis=None, dtype=np.float32)


def first_snapshot(scene: Scene) -> np.ndarray:
    """(COLUMNS,) the world as the scene begins."""
    row, count = np.zeros(COLUMNS, np.float32), len(scene.blocks)
    parked = [[slot, 0, PARKING_HEIGHT, 1, 0, 0, 0] for slot in range(count, MAX_BLOCKS)]
    row[QPOS:QVEL] = np.append(scene_qpos(scene), parked)
    if scene.velocity is not None:
        row[QVEL : QVEL + len(scene.velocity)] = scene.velocity
    row[ASLEEP:COMMAND] = np.where(np.arange(_TREES) <= count, AWAKE, np.arange(_TREES))
    row[COMMAND:TORQUE] = scene.last_action
    return row


def trace_of(snapshots: np.ndarray, block_count: int, actions: np.ndarray) -> Trace:
    """The trace of `actions` (T, 8), from the snapshots after each (T, COLUMNS), less the parked blocks."""
    spans = (QPOS, ROBOT_JOINTS + 7 * block_count), (QVEL, ROBOT_JOINTS + 6 * block_count), (TORQUE, 7)
    qpos, qvel, torque = (snapshots[:, first : first + width].astype(float) for first, width in spans)
    return Trace(
        qpos, qvel, torque, actions, unstable=bool(snapshots[:, TAINTED].any()) or not np.isfinite(snapshots).all()
    )
