"""What a user's model is shown: the dataset's columns for this moment, and the task as openpi's `prompt` too."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from toyblocks.dataset.layout import IMAGES
from toyblocks.evaluation.env.trial import Trial
from toyblocks.evaluation.oracles.oracle_high import Subgoal
from toyblocks.evaluation.suites.cases import Case
from toyblocks.keys import keyed_rng
from toyblocks.render.look.schema import FRONT
from toyblocks.robots import MAX_BLOCKS
from toyblocks.world.scene import Scene

type Observation = dict[str, Any]


def _velocity(scene: Scene) -> np.ndarray:
    """(J + 1,) as `robot.velocity`."""
    if scene.velocity is None:
        return np.zeros(scene.robot.action_size, np.float32)
    arm_rates, finger_rates, _ = np.split(scene.velocity, np.cumsum([len(scene.arm), len(scene.fingers)]))
    return np.append(arm_rates, scene.robot.gripper.opening_rate(scene.fingers, finger_rates)).astype(np.float32)


def _calibrations(case: Case, scene: Scene, cameras: Sequence[str]) -> Observation:
    """Of these cameras and of the one that points refer to. As in a dataset, the front camera's is always there."""
    values = {}
    for name in dict.fromkeys([FRONT, case.points_camera, *cameras]):
        track = case.cameras[name].track(scene.arm[None])
        values[f"camera.{name}.pose"] = track.poses[0]
        values[f"camera.{name}.intrinsics"] = track.intrinsics
        values[f"camera.{name}.distortion"] = track.distortion
    return values


def _subgoal(case: Case, scene: Scene, subgoal: Subgoal) -> Observation:
    return {
        "goal.action": subgoal.action,
        "goal.position": case.pixel(scene.poses[subgoal.slot, :3], scene.arm),
        "goal.position_target": case.pixel(subgoal.target, scene.arm),
        "goal.number": subgoal.number,
        "goal.camera": case.points_camera,
    }


def _truth(case: Case, scene: Scene, subgoal: Subgoal | None) -> Observation:
    spare_slots = MAX_BLOCKS - len(scene.blocks)
    values = {
        "scene.block_poses": np.pad(scene.poses, [(0, spare_slots), (0, 0)]).ravel().astype(np.float32),
        "scene.block_sizes": np.pad(scene.sizes, (0, spare_slots)).astype(np.float32),
        "scene.table_height": scene.table_height,
        "scene.blocks": " ".join(scene.names),
        "scene.regions": json.dumps([region.to_json() for region in scene.regions]),
        "goal": str(case.goal),
    }
    if subgoal:
        values |= {"plan.block": subgoal.slot, "plan.target": subgoal.target.astype(np.float32)}
    return values


def observation_of(
    trial: Trial, cameras: Sequence[str], privileged: bool, subgoal: Subgoal | None = None
) -> Observation:
    case = trial.case
    sensed = trial.observation(cameras)
    observation = {IMAGES + name: picture for name, picture in sensed.get("pixels", {}).items()}
    observation |= {
        "observation.state": sensed["agent_pos"],
        "robot.velocity": _velocity(trial.scene),
        "task": case.task,
        "prompt": case.task,
        "episode": case.name,
        "step": trial.steps,
        "seed": int(keyed_rng(*case.key, "policy", trial.steps).integers(2**31)),
    }
    observation |= _calibrations(case, trial.scene, cameras)
    if subgoal:
        observation |= _subgoal(case, trial.scene, subgoal)
    if privileged:
        observation |= _truth(case, trial.scene, subgoal)
    return observation
