"""What was measured of a robot, and what it does when it is put to work."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from toyblocks.errors import InputError
from toyblocks.experiment.schema import Experiment
from toyblocks.motion.native import NativeMotion
from toyblocks.motion.queries import ITSELF, RELEASED, TABLE, Check, Reach
from toyblocks.poses import axis_rotation, transform
from toyblocks.robots import Robot
from toyblocks.sim.model import layout_of, nominal_model
from toyblocks.sim.simulator import scene_qpos
from toyblocks.skills.registry import SKILLS
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.sources import expand
from toyblocks.vecgen.generation.episodes import attempt_all
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.scene import Scene

GRID = 7  # places along each side of the workspace
LEAST_REACHED = 0.9  # the share of them below which the workspace counts as too large
GRIP_HEIGHT = 0.02  # m above the table
TRIALS = 8  # scenes for each generator
LEAST_VERIFIED = 0.5  # the share of them that a sound robot stacks

#: The generators that are tried, and whether a robot that fails at one is of no use.
GENERATORS = {"stack": True, "rotate": False, "flip": False}


@dataclass(frozen=True)
class Note:
    topic: str
    text: str
    is_fault: bool = False


def _span(values: Any, unit: str = "m") -> str:
    return f"{values[0]:.3g} to {values[1]:.3g} {unit}"


def _measured(robot: Robot) -> Iterator[Note]:
    arm = robot.arm
    gripper = robot.gripper
    workspace = robot.workspace
    yield Note("robot", f"{robot.title}, with {arm.joint_count} joints")
    width = max(map(len, arm.joint_names))
    for index, name in enumerate(arm.joint_names):
        limits = _span((arm.lower[index], arm.upper[index]), "rad")
        rates = f"{arm.speed[index]:.3g} rad/s, {arm.acceleration[index]:.3g} rad/s^2, {arm.torque[index]:.3g} N m"
        yield Note("joint", f"{name:{width}}  {limits}, {rates}, home {arm.home[index]:.3g}")
    yield Note(
        "gripper", f"opens {1000 * gripper.max_opening:.0f} mm at {gripper.speed:g} m/s, grips with {gripper.force:g} N"
    )
    x, y = zip(workspace.lower, workspace.upper, strict=True)
    yield Note("workspace", f"x {_span(x)}, y {_span(y)}, with the table's top at {_span(workspace.table_height)}")
    tallest = PhysicsSettings().for_robot(robot).tallest_below(workspace.max_tower_top)
    towers = f"towers of {tallest}, up to z = {workspace.max_tower_top:.2f} m"
    yield Note("blocks", f"edges of {_span(workspace.block_size)}, in {towers}")


def _bare_scene(robot: Robot, table_height: float) -> Scene:
    """Queries name a block, so there is one, far from the robot."""
    pose = np.array([[10.0, 0, 0, 1, 0, 0, 0]])
    return Scene(blocks_from_names(["a"]), np.array(robot.workspace.block_size[:1]), pose, table_height, robot=robot)


def _home(robot: Robot) -> Note:
    scene = _bare_scene(robot, robot.workspace.table_height[1])
    opening = np.array([robot.gripper.max_opening])
    query = Check(scene, 0, scene.arm[None], opening, np.array([RELEASED]), np.zeros(1), np.eye(4))
    mask = int(NativeMotion().check([query])[0][0])
    for bit, obstacle in ((TABLE, "the table"), (ITSELF, "itself")):
        if mask & bit:
            return Note("home", f"the robot touches {obstacle}. Change `arm.home`.", is_fault=True)
    x, y, z = robot.tool_transform(scene.arm)[:3, 3]
    return Note("home", f"the tool is at x {x:.2f}, y {y:z.2f}, z {z:.2f} m")


def _grips_on_a_grid(robot: Robot, table_height: float) -> tuple[np.ndarray, np.ndarray]:
    """The joint angles (P, J) with which the planner grips at those places where it can, and the others (Q, 2)."""
    workspace = robot.workspace
    height = table_height + GRIP_HEIGHT
    places = np.array(list(product(*np.linspace(workspace.lower, workspace.upper, GRID).T)))
    places = places[np.linalg.norm(places, axis=1) <= workspace.reach_radius(height)]
    downward = axis_rotation(2, np.arange(4) * np.pi / 2) @ np.diag([1.0, -1.0, -1.0])
    positions = np.column_stack([places, np.full(len(places), height)])
    poses = transform(downward, positions[:, None]).reshape(-1, 1, 4, 4)
    count = len(poses)
    widths = np.full((count, 1), workspace.block_size[1])
    grips = np.tile(np.eye(4), (count, 1, 1))
    query = Reach(_bare_scene(robot, table_height), 0, poses, widths, np.zeros((count, 1)), grips, np.zeros(count))
    (answer,) = NativeMotion().reach([query])
    reached = answer.reachable.reshape(len(places), -1).any(axis=1)
    return answer.arms[answer.reachable, 0], places[~reached]


def _strength(robot: Robot, arms: np.ndarray) -> Note:
    """The largest share of a joint's torque that holding the arm at `arms` (P, J) takes."""
    scene = _bare_scene(robot, 0.0)
    model = nominal_model(layout_of(scene))
    data = mujoco.MjData(model)
    data.qpos = scene_qpos(scene)
    shares = np.zeros(robot.joint_count)
    for arm in arms:
        data.qpos[: robot.joint_count] = arm
        mujoco.mj_forward(model, data)
        shares = np.maximum(shares, np.abs(data.qfrc_bias[: robot.joint_count]) / robot.arm.torque)
    text = f"its own weight takes up to {shares.max():.0%} of the torque of '{robot.arm.joint_names[shares.argmax()]}'"
    if shares.max() >= 1:
        return Note("strength", f"{text}. Check `arm.torque`, and the model's masses.", is_fault=True)
    return Note("strength", text)


def _reach(robot: Robot) -> Iterator[Note]:
    held = [robot.arm.home[None]]
    for table_height in sorted(set(robot.workspace.table_height)):
        arms, missed = _grips_on_a_grid(robot, table_height)
        held.append(arms)
        share = 1 - len(missed) / GRID**2
        text = f"grips from above in {share:.0%} of the workspace, with the table at {table_height:g} m"
        if share < LEAST_REACHED:
            x, y = missed[0]
            yield Note("reach", f"{text}; not at x {x:.2f}, y {y:.2f}. Narrow `workspace.blocks`.", is_fault=True)
        else:
            yield Note("reach", text)
    yield _strength(robot, np.concatenate(held))


def _skills(robot: Robot) -> Iterator[Note]:
    for skill in SKILLS.values():
        for option in skill.options or ("",):
            if reason := skill.unable(robot, option):
                yield Note("skill", f"no `{skill.command(option)}`: {reason}")


def _trial(robot: Robot, generator: str, is_essential: bool) -> Note:
    experiment = Experiment.model_validate({"tasks": [{"generator": generator, "problems": TRIALS}]})
    try:
        problems = expand(experiment.tasks, seed=0, folder=Path(), physics=experiment.physics, robot=robot)
    except InputError as refusal:
        return Note(generator, f"refused: {refusal}", is_fault=is_essential)
    rollouts = attempt_all(problems, 1, execution=ExecutionSettings(scenes_per_episode=1))
    failures = Counter(rollout.failure for rollout in rollouts if rollout.failure)
    verified = len(rollouts) - failures.total()
    text = f"{verified} of {len(rollouts)} scenes verified"
    if failures:
        text += f"; the commonest failure: {failures.most_common(1)[0][0]}"
    return Note(generator, text, is_fault=is_essential and verified < LEAST_VERIFIED * len(rollouts))


def diagnose_robot(robot: Robot) -> Iterator[Note]:
    yield from _measured(robot)
    yield _home(robot)
    yield from _reach(robot)
    yield from _skills(robot)
    for generator, is_essential in GENERATORS.items():
        yield _trial(robot, generator, is_essential)
