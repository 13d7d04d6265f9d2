"""The states in which a policy failed, as `toyblocks eval` stores them and as an experiment's problems."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from toyblocks.config.settings import Settings
from toyblocks.errors import InputError, refuse_newer
from toyblocks.robots import MAX_BLOCKS
from toyblocks.storage.files import atomic_file
from toyblocks.tasks.generators.glyphs import Split
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.vocabulary import slug
from toyblocks.world.formulas import Formula, blocks_in, formula_from_json, formula_to_json, regions_in
from toyblocks.world.regions import RegionSpec
from toyblocks.world.scene import Scene

FORMAT_VERSION = 2
FILE = "failures.json"


class FailuresTask(Settings):
    """One problem for each state in which a policy failed. All of a problem's episodes start from that state."""

    failures: str = Field(min_length=1)
    """The results folder of an evaluation, or its `failures.json`, relative to the experiment file."""

    split: Split = "train"
    """Labels the episodes."""


@dataclass(frozen=True, eq=False)
class FailedState:
    name: str
    goal: Formula
    scene: Scene

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "goal": formula_to_json(self.goal), "scene": self.scene.to_json()}


def write_failures(path: Path, states: Iterable[dict[str, Any]]) -> None:
    """Store the `to_json` values of failed states."""
    with atomic_file(path) as partial:
        partial.write_text(json.dumps({"format_version": FORMAT_VERSION, "states": list(states)}) + "\n")


def _has_sound_numbers(scene: Scene) -> bool:
    count = len(scene.blocks)
    robot = scene.robot
    shapes = [
        (scene.sizes, (count,)),
        (scene.poses, (count, 7)),
        (scene.arm, (robot.joint_count,)),
        (scene.fingers, (robot.gripper.joint_count,)),
        (scene.last_action, (robot.action_size,)),
    ]
    return count <= MAX_BLOCKS and all(array.shape == shape and np.isfinite(array).all() for array, shape in shapes)


def _problem(state: dict[str, Any], split: str) -> Problem:
    scene = Scene.from_json(state["scene"])
    goal = formula_from_json(state["goal"])
    if not _has_sound_numbers(scene):
        raise ValueError(f"the scene of '{state['name']}' has wrong or missing numbers")
    regions = tuple(RegionSpec(region.name, region.kind) for region in scene.regions)
    if not set(blocks_in(goal)) <= set(scene.names) or not set(regions_in(goal)) <= {one.name for one in regions}:
        raise ValueError(f"the goal of '{state['name']}' names a block or a region that its scene lacks")
    name = f"recover_{slug(state['name'])}"
    return Problem(name, scene.blocks, goal, split=split, start=scene, regions=regions, areas=scene.areas)


def read_failures(task: FailuresTask, folder: Path) -> list[Problem]:
    path = folder / Path(task.failures).expanduser()
    try:
        path = path / FILE if path.is_dir() else path
        stored = json.loads(path.read_bytes())
        refuse_newer(path, stored["format_version"], FORMAT_VERSION)
        problems = [_problem(state, task.split) for state in stored["states"]]
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror}. `toyblocks eval --out DIR` writes DIR/{FILE}."
        ) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is no {FILE} of `toyblocks eval` ({error!r:.200}).") from None
    if not problems:
        raise InputError(f"{path} holds no states: the policy never failed.")
    return problems
