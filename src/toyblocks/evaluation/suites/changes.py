"""The one change that each suite makes to a nominal case. Values lie outside generation's default ranges."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from toyblocks.config.settings import Settings
from toyblocks.evaluation.suites.cases import Case
from toyblocks.experiment.evaluation import MAX_SECONDS
from toyblocks.keys import Key, keyed_rng
from toyblocks.poses import axis_rotation, matrix_to_quat
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import FRONT, Look
from toyblocks.render.look.swaps import swap_blocks
from toyblocks.robots.panda import FPS
from toyblocks.robots.table import MAX_BLOCKS, MAX_TOWER_TOP, WORKSPACE_LOWER, WORKSPACE_UPPER
from toyblocks.skills.transfer import HOVER
from toyblocks.tasks.generators.glyphs import POOLS
from toyblocks.tasks.language.wording import describe
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.world import orientations
from toyblocks.world.blocks import COLOURS, blocks_from_names
from toyblocks.world.formulas import Formula, blocks_in, facts_in, renamed
from toyblocks.world.scene import Scene

#: A suite with two ranges draws each episode from one of them.
LIGHT_FACTORS = ((0.2, 0.35), (1.8, 2.4))
LIGHT_KELVIN = ((2400, 3000), (11000, 15000))
LIGHT_ELEVATION = (15, 30)  # degrees, for long shadows
CAMERA_AZIMUTH = ((-40, -25), (25, 40))  # degrees
FRICTIONS = ((0.1, 0.15), (1.2, 1.6))
BLOCK_SIZES = ((0.024, 0.028), (0.052, 0.056))  # m
GRAVITIES = ((3.7, 6.0), (14.0, 20.0))  # m/s^2
DISTRACTORS = 4
DISTRACTOR_GAP = 0.01  # m at least, between its corners and any other block's
PATCH_SIDE = 0.25  # of the picture's shorter side
PIXEL_NOISE, JOINT_NOISE = 0.08, 0.005  # of full scale, and rad
SLOW_PERIOD, LATENCY = 2, 3  # ticks
KNOCK_SECONDS = 30  # more time, for doing some of the work again


def _either(ranges: tuple[tuple[float, float], ...], rng: np.random.Generator) -> float:
    return float(rng.uniform(*ranges[rng.integers(len(ranges))]))


def _rng(case: Case) -> np.random.Generator:
    return keyed_rng(*case.key, case.suite)


def _with[Section: Settings](section: Section, **changes: Any) -> Section:
    return section.model_copy(update=changes)


def _levels(goal: Formula) -> int:
    """How many blocks the goal can put on top of a first."""
    return len({fact.args[0] for fact in facts_in(goal) if fact.name == "on"})


def framed(look: Look, key: Key, scene: Scene, goal: Formula, size: tuple[int, int]) -> Look:
    """The look, drawn. No trajectory is known yet, so cameras keep in view the blocks and the room to stack them."""
    raised, slots = scene.poses.copy(), [scene.slot(name) for name in blocks_in(goal)]
    raised[slots, 2] = scene.table_height + (_levels(goal) + 0.5) * scene.sizes.max() + HOVER
    return draw_look(look, (*key, "look"), scene, np.stack([scene.poses, raised]), size)


def changed_problem(problem: Problem, physics: PhysicsSettings, suite: str, key: Key) -> Problem:
    """Blocks of another size need a layout of their own, so `block_size` changes the problem and not the case."""
    if suite != "block_size":
        return problem
    height = max(_levels(problem.goal), *map(_levels, problem.init), 0) + 1
    room = MAX_TOWER_TOP - problem.physics(physics).table_height[1]
    ranges = tuple(span for span in BLOCK_SIZES if span[1] * height <= room or span is BLOCK_SIZES[0])
    size = _either(ranges, keyed_rng(*key, suite))
    return replace(problem, ranges=tuple((dict(problem.ranges) | {"block_size": (size, size)}).items()))


def _lighting(case: Case) -> Case:
    rng, look = _rng(case), case.look
    factor, kelvin = _either(LIGHT_FACTORS, rng), _either(LIGHT_KELVIN, rng)
    keys, fills = (
        tuple(_with(light, strength=light.strength * factor, temperature=kelvin) for light in lights)
        for lights in (look.key_lights, look.fill_lights)
    )
    keys = tuple(_with(light, elevation=float(rng.uniform(*LIGHT_ELEVATION))) for light in keys)
    environment = _with(look.environment, strength=look.environment.strength * factor)
    return replace(case, look=_with(look, key_lights=keys, fill_lights=fills, environment=environment))


def _camera_pose(case: Case) -> Case:
    turned = _with(case.look.cameras[FRONT], azimuth=_either(CAMERA_AZIMUTH, _rng(case)), keep_in_view=True)
    look = _with(case.look, cameras=case.look.cameras | {FRONT: turned})
    return replace(case, look=framed(look, case.key, case.scene, case.goal, case.size))


def _unseen_glyphs(case: Case) -> Case:
    blocks = swap_blocks(case.scene.blocks, "validation", case.key, glyphs=True, colours=False)
    goal = renamed(case.goal, {old: new.name for old, new in zip(case.scene.names, blocks, strict=True)})
    return replace(case, scene=replace(case.scene, blocks=blocks), goal=goal, task=describe(goal, blocks))


def _distractors(case: Case) -> Case:
    rng, scene = _rng(case), case.scene
    taken = {word.lower() for block in scene.blocks for word in (block.name, block.glyph, block.colour)}
    names = [name for name in (*POOLS["train"].lower(), *COLOURS) if name not in taken]
    for name in rng.permutation(names)[: min(DISTRACTORS, MAX_BLOCKS - len(scene.blocks))].tolist():
        size, spots = rng.choice(scene.sizes), rng.uniform(WORKSPACE_LOWER, WORKSPACE_UPPER, (200, 2))
        gaps = np.linalg.norm(spots[:, None] - scene.poses[:, :2], axis=2) - (size + scene.sizes) / np.sqrt(2)
        for spot in spots[gaps.min(axis=1) > DISTRACTOR_GAP][:1]:
            turn = axis_rotation(2, rng.uniform(-np.pi / 6, np.pi / 6)) @ orientations.MATRICES[rng.integers(24)]
            scene = replace(
                scene,
                blocks=scene.blocks + blocks_from_names([name]),
                sizes=np.append(scene.sizes, size),
                poses=np.vstack([scene.poses, [*spot, scene.table_height + size / 2, *matrix_to_quat(turn)]]),
                velocity=None,
            )
    return replace(case, scene=scene)


def _occlusion(case: Case) -> Case:
    rng, half = _rng(case), PATCH_SIDE * min(case.size) / 2
    slot = case.scene.slot(str(rng.choice(blocks_in(case.goal))))
    centre = case.pixel(case.scene.poses[slot, :3]) + rng.uniform(-half, half, 2) / 2
    left, top, right, bottom = np.clip([centre - half, centre + half], 0, case.size).astype(int).ravel().tolist()
    return replace(case, patch=(left, top, right, bottom))


def _sensor_noise(case: Case) -> Case:
    look = _with(case.look, sensor=_with(case.look.sensor, noise=PIXEL_NOISE))
    return replace(case, look=look, joint_noise=JOINT_NOISE)


CHANGES: dict[str, Callable[[Case], Case]] = {
    "lighting": _lighting,
    "camera_pose": _camera_pose,
    "unseen_glyphs": _unseen_glyphs,
    "distractors": _distractors,
    "occlusion": _occlusion,
    "friction": lambda case: replace(case, scene=replace(case.scene, friction=_either(FRICTIONS, _rng(case)))),
    "gravity": lambda case: replace(case, scene=replace(case.scene, gravity=_either(GRAVITIES, _rng(case)))),
    "sensor_noise": _sensor_noise,
    "control_rate": lambda case: replace(case, period=SLOW_PERIOD),
    "latency": lambda case: replace(case, latency=LATENCY),
    "knock": lambda case: replace(
        case, knock=True, steps=min(case.steps + KNOCK_SECONDS * FPS, round(MAX_SECONDS * FPS))
    ),
}
