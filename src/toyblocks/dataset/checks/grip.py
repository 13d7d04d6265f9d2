"""How hard an episode's gripper squeezed, worked out from the recorded poses."""

from collections.abc import Iterator
from copy import copy
from operator import attrgetter

import mujoco
import numpy as np

from toyblocks.sim.model import layout_of, nominal_model, scene_parameters
from toyblocks.vecgen.rollout import Rollout
from toyblocks.world.scene import Scene

#: Of the robot's grip force. A pad that also bears the block's weight, or leans on it with the arm, presses harder.
FORCE_MARGIN = 1.25
LEAST_SQUEEZE = 0.002  # m by which the gripper is sent narrower than it is, in a row that counts as a grip
STEADY_SPEED = 0.001  # m/s of opening: faster fingers are still closing, and a first touch is a blow
ROWS_PER_GRIP = 5  # their median is a grip's force
PADS = 2


def _model_of(scene: Scene) -> mujoco.MjModel:
    model = copy(nominal_model(layout_of(scene)))
    model.opt.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
    for name, values in scene_parameters(scene).items():
        attrgetter(name)(model)[:] = values
    return model


def _pad_force(model: mujoco.MjModel, data: mujoco.MjData) -> float:
    """N at each pad. MuJoCo's contacts are springs, so at rest their depth tells their force."""
    mujoco.mj_inverse(model, data)
    on_a_pad = (model.geom_priority[data.contact.geom] > 0).any(axis=1)  # only the pads have priority
    normal_rows = data.contact.efc_address[on_a_pad]
    return float(data.efc_force[normal_rows[normal_rows >= 0]].sum()) / PADS


def grip_forces(rollout: Rollout) -> Iterator[float]:
    """The force (N) at each pad, for each try in which the gripper holds something."""
    scene = rollout.scene
    frames = rollout.frames
    opening = frames.opening(scene.robot)
    is_squeezing = opening - frames.action[:, -1] > LEAST_SQUEEZE
    is_steady = np.abs(frames.velocity[:, -1]) < STEADY_SPEED
    gripping = np.flatnonzero(is_squeezing & is_steady)
    tries = rollout.attempt_index[gripping]
    model = _model_of(scene)
    data = mujoco.MjData(model)
    mujoco.mj_setConst(model, data)
    for tried in np.unique(tries):
        rows = gripping[tries == tried]
        forces = []
        for row in rows[np.linspace(0, len(rows) - 1, ROWS_PER_GRIP).round().astype(int)]:
            data.qpos = np.concatenate([frames.arm[row], frames.fingers[row], frames.block_poses[row].ravel()])
            forces.append(_pad_force(model, data))
        yield float(np.median(forces))


def grip_faults(rollout: Rollout) -> Iterator[str]:
    """Format 1 promised no grip force."""
    if rollout.scene.rules == 1:
        return
    limit = rollout.scene.robot.gripper.force
    if max(grip_forces(rollout), default=0) > FORCE_MARGIN * limit:
        yield f"the gripper squeezes harder than its {limit:g} N"
