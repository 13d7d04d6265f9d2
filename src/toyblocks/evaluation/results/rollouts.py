"""An evaluation's stored episodes as rollouts, the form in which the viewer plays them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from toyblocks.errors import InputError
from toyblocks.evaluation.results.attempts import SkillTry
from toyblocks.evaluation.results.metrics import Result
from toyblocks.evaluation.results.records import read_arrays, read_header
from toyblocks.evaluation.suites.cases import Case
from toyblocks.storage.archives import intact
from toyblocks.vecgen.rollout import Attempt, Frames, Rollout
from toyblocks.world.formulas import formula_from_json
from toyblocks.world.scene import Scene
from toyblocks.world.steps import DONE

#: Stands in place of a skill's name for the frames after a failed episode's last try.
UNFINISHED = "unfinished"
#: The phase of every frame: a policy doesn't tell what part of a skill it is in.
PHASE = "policy"


@dataclass(frozen=True, eq=False)
class EvaluatedEpisode:
    result: Result  # with its suite, task text and outcome
    rollout: Rollout  # its `failure` is the outcome, unless that is success


def read_whole_header(path: Path) -> dict[str, Any]:
    """That of a record which holds its scene."""
    header = read_header(path)
    if "result" not in header:
        raise InputError(f"{path} is no episode of `toyblocks eval`.")
    if "case" not in header:
        raise InputError(f"{path} is of format 1, which did not store the scene. Evaluate again, without --resume.")
    return header


def read_case(path: Path, header: dict[str, Any]) -> Case:
    """The case in the header of the record at `path`, to film it again."""
    with intact(path):
        try:
            return Case.from_json(header["case"])
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise InputError(f"{path}: its look can't be filmed again: {cause}") from error


def _frames(scene: Scene, arrays: dict[str, np.ndarray]) -> Frames:
    """A row for each action, with the state before it."""
    count = len(arrays["actions"])
    joint_counts = np.cumsum([len(scene.arm), len(scene.fingers)])
    arm, fingers, poses = np.split(arrays["qpos"][:count], joint_counts, axis=1)
    arm_rates, finger_rates = np.split(arrays["qvel"][:count], joint_counts[:1], axis=1)
    opening_rates = scene.robot.gripper.opening_rate(fingers, finger_rates).astype(np.float32)
    return Frames(
        arm=arm,
        fingers=fingers,
        velocity=np.column_stack([arm_rates, opening_rates]).astype(np.float32),
        torque=arrays["torque"][:count],
        block_poses=poses.reshape(count, *scene.poses.shape),
        action=arrays["actions"],
        phase=np.full(count, PHASE),
        retract=np.zeros(count, dtype=bool),
    )


def _attempts(tries: Sequence[SkillTry], frames: Frames, succeeded: bool) -> Iterator[Attempt]:
    """Each try takes the frames since the one before it. Its target is where its block came to be."""
    last = SkillTry(DONE if succeeded else UNFINISHED, None, len(frames), succeeded)
    start = 0
    slot = 0
    segment = 0
    for tried in (*tries, last):
        end = min(tried.end, len(frames))
        if end <= start:
            continue
        slot = slot if tried.slot is None else tried.slot
        skill, _, option = tried.action.partition(" ")
        x, y, z = frames.block_poses[end - 1, slot, :3].tolist()
        yield Attempt(
            skill=skill,
            blocks=(slot,),
            option=option,
            target=(x, y, z),
            state=(),
            segment=segment,
            attempt=0,
            length=end - start,
            failed=not tried.succeeded,
        )
        start = end
        segment += 1


def read_evaluated(path: Path) -> EvaluatedEpisode:
    """The episode in one of `layout.record_paths`."""
    header = read_whole_header(path)
    with intact(path):
        result = Result(**header["result"])
        scene = Scene.from_json(header["case"]["scene"])
        frames = _frames(scene, read_arrays(path))
        tries = [SkillTry(**values) for values in header["tries"]]
        rollout = Rollout(
            problem=result.problem,
            episode=result.episode,
            draw=0,
            split=result.suite,
            goal=formula_from_json(header["case"]["goal"]),
            scene=scene,
            frames=frames,
            attempts=tuple(_attempts(tries, frames, result.success)),
            misses=tuple(one.action for one in tries if not one.succeeded),
            failure="" if result.success else result.outcome,
        )
    return EvaluatedEpisode(result, rollout)
