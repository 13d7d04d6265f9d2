"""What a user's model is shown: the dataset's columns for this moment, and the task as openpi's `prompt` too."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from toyblocks.dataset.layout import IMAGES
from toyblocks.evaluation.env.trial import Trial
from toyblocks.evaluation.oracles.grounding import PointedCommand
from toyblocks.evaluation.oracles.oracle_high import Subgoal
from toyblocks.evaluation.suites.cases import Case
from toyblocks.keys import keyed_rng
from toyblocks.render.look.schema import FRONT
from toyblocks.robots import MAX_BLOCKS
from toyblocks.world.scene import Scene

type Observation = dict[str, Any]

NO_COMMAND = PointedCommand("", None, None)


def _velocity(scene: Scene) -> np.ndarray:
    """(J + 1,) as `robot.velocity`."""
    if scene.velocity is None:
        return np.zeros(scene.robot.action_size, np.float32)
    arm_rates, finger_rates, _ = np.split(scene.velocity, np.cumsum([len(scene.arm), len(scene.fingers)]))
    return np.append(arm_rates, scene.robot.gripper.opening_rate(scene.fingers, finger_rates)).astype(np.float32)


def _calibrations(case: Case, arm: np.ndarray, cameras: Sequence[str]) -> Observation:
    """Of these cameras, the filmed ones and the one that points refer to. The front camera's is always there.

    As on a real robot, a wrist camera's pose follows from the joint angles `arm` as they are read, with any noise.
    """
    values = {}
    for name in dict.fromkeys([FRONT, case.points_camera, *case.filmed, *cameras]):
        track = case.cameras[name].track(arm[None])
        values[f"camera.{name}.pose"] = track.poses[0]
        values[f"camera.{name}.intrinsics"] = track.intrinsics
        values[f"camera.{name}.distortion"] = track.distortion
    return values


def _truth(case: Case, scene: Scene) -> Observation:
    spare_slots = MAX_BLOCKS - len(scene.blocks)
    return {
        "scene.block_poses": np.pad(scene.poses, [(0, spare_slots), (0, 0)]).ravel().astype(np.float32),
        "scene.block_sizes": np.pad(scene.sizes, (0, spare_slots)).astype(np.float32),
        "scene.table_height": scene.table_height,
        "scene.blocks": " ".join(scene.names),
        "scene.regions": json.dumps([region.to_json() for region in scene.regions]),
        "goal": str(case.goal),
    }


def observation_of(trial: Trial, cameras: Sequence[str], privileged: bool) -> Observation:
    """Unless it is `privileged`, only what a real robot has: pictures, calibration, joint state and the task's text."""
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
    observation |= _calibrations(case, sensed["agent_pos"][:-1], cameras)
    if privileged:
        observation |= _truth(case, trial.scene)
    return observation


def _point(pixel: np.ndarray | None) -> np.ndarray:
    return np.array([np.nan, np.nan] if pixel is None else pixel, dtype=np.float32)


def pointed(trial: Trial, subgoal: Subgoal) -> PointedCommand:
    """The planner's subgoal as action text and pixels, with the block where it is now."""
    scene = trial.scene
    position = trial.case.pixel(scene.poses[subgoal.slot, :3], scene.arm)
    return PointedCommand(subgoal.action, position, trial.case.pixel(subgoal.target, scene.arm))


def command_inputs(trial: Trial, command: PointedCommand, number: int) -> Observation:
    """What a low level is shown of the episode's command of this number."""
    return {
        "goal.action": command.action,
        "goal.position": _point(command.position),
        "goal.position_target": _point(command.target),
        "goal.number": number,
        "goal.camera": trial.case.points_camera,
    }


def subgoal_inputs(trial: Trial, subgoal: Subgoal, privileged: bool) -> Observation:
    """The same for a command of the planner's."""
    inputs = command_inputs(trial, pointed(trial, subgoal), subgoal.number)
    if privileged:
        inputs |= {"plan.block": subgoal.slot, "plan.target": subgoal.target.astype(np.float32)}
    return inputs


def current_inputs(
    trial: Trial, command: PointedCommand = NO_COMMAND, start_tick: int = 0, is_finished: bool = True
) -> Observation:
    """What a high level is shown of its own last command."""
    return {
        "goal.camera": trial.case.points_camera,
        "current.action": command.action,
        "current.position": _point(command.position),
        "current.position_target": _point(command.target),
        "current.seconds": trial.case.scene.clock.seconds(trial.ticks - start_tick),
        "current.finished": is_finished,
    }
