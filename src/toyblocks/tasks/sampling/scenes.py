"""Start scenes, drawn from a problem alone: `init` holds, the goal does not, and all else varies."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from toyblocks.errors import InputError
from toyblocks.keys import Key, keyed_rng
from toyblocks.poses import axis_rotation, matrix_to_quat
from toyblocks.robots import panda as robot
from toyblocks.tasks.goals import Target
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.tasks.sampling.layout import LOW_STACK, Cube, Member, lay_out
from toyblocks.tasks.sampling.starts import any_starts, unsolved_starts
from toyblocks.world import orientations
from toyblocks.world.facts import holds
from toyblocks.world.formulas import And, Fact
from toyblocks.world.scene import Scene

#: How far off square (rad) a block starts: in general, where it must be square, and where it must not be.
ANY_YAW, SQUARE_YAW, ASKEW_YAW = np.radians([[0, 30], [0, 14], [18, 30]]).tolist()
SINK = 5e-6  # m into the support: at zero, rounding decides which contacts begin, and tall stacks jolt
STACK_OFFSET = 0.06  # of the stack's smallest edge, from its axis along x and y: stable at any height
FREE_DRAWS = 4  # scenes drawn from `init` alone, before a false goal is built in
MAX_DRAWS = 300

ARM_SPREAD = np.array([0.25, 0.15, 0.15, 0.15, 0.15, 0.15, 0.4])  # rad either side of HOME
ARM_CLEARANCE = 0.05  # m from the highest block up to the hand
#: From HOME, the joint angles (rad) that lift the tool by 0.3 m, still pointing down: above the tallest tower.
ARM_LIFT = np.array([0.0, 0.35, 0.0, 1.2, 0.0, -0.85, 0.0])
#: The lowest corners of the open fingers and of the hand, in the tool's frame (m).
_HAND_CORNERS = np.array(
    [
        [x * a, y * b, z, 1]
        for x, y, z in ((0.012, 0.068, 0.012), (0.033, 0.105, -0.035))
        for a in (-1, 1)
        for b in (-1, 1)
    ]
)


def _stacks(names: Sequence[str], start: Target, chance: float, tallest: int, rng: np.random.Generator) -> list[list]:
    """Names from the bottom up: the stacks that `start` fixes, some of them put on each other where it allows."""
    over = {fact.args[1]: fact.args[0] for fact in start.facts if fact.name == "on"}
    grounded = {name for fact in start.facts if fact.name in ("on_table", "next_to") for name in fact.args}
    bare = {fact.args[0] for fact in start.facts if fact.name == "clear"}
    stacks = [[names[slot]] for slot in rng.permutation(len(names)) if names[slot] not in over.values()]
    for stack in stacks:
        while stack[-1] in over:
            stack.append(over[stack[-1]])
    for stack in list(stacks):
        if stack[0] in grounded or rng.random() >= chance:
            continue
        low = (other for other in stacks if other is not stack and len(other) + len(stack) <= min(LOW_STACK, tallest))
        bases = [one for one in low if one[-1] not in bare and Fact("on", (stack[0], one[-1])) not in start.absent]
        if bases:
            bases[rng.integers(len(bases))].extend(stack)
            stacks.remove(stack)
    return stacks


def _rows(bases: Sequence[str], start: Target) -> list[list[tuple[str, int]]]:
    """The blocks on the table, grouped by `next_to`; each with the index of the earlier one that it is next to."""
    pairs = [pair for fact in start.facts if fact.name == "next_to" for pair in (fact.args, fact.args[::-1])]
    rows, seen = [], set()
    for base in bases:
        if base not in seen:
            row = [(base, 0)]
            for index, (name, _) in enumerate(row):
                seen.add(name)
                row.extend((other, index) for one, other in pairs if one == name and other not in seen)
            rows.append(row)
    return rows


def _yaw(names: Sequence[str], start: Target, askew: frozenset[str], rng: np.random.Generator) -> float:
    low, high = ASKEW_YAW if askew.intersection(names) else SQUARE_YAW if start.square.intersection(names) else ANY_YAW
    draw = 2 * rng.random() - 1
    return math.copysign(low + abs(draw) * (high - low), draw)


def _arranged(
    scene: Scene, problem: Problem, start: Target, askew: frozenset[str], tallest: int, rng: np.random.Generator
) -> Scene | None:
    """The scene with its blocks placed so that `start` holds; None if this draw left no room."""
    stacks = {stack[0]: stack for stack in _stacks(scene.names, start, problem.clutter.stacking, tallest, rng)}
    sizes = dict(zip(scene.names, scene.sizes.tolist(), strict=True))
    for stack in stacks.values():
        if len(stack) > LOW_STACK:  # so many would topple off a small block
            sizes |= zip(stack, sorted((sizes[name] for name in stack), reverse=True), strict=True)
    offsets = dict(zip(scene.names, rng.uniform(-STACK_OFFSET, STACK_OFFSET, (len(sizes), 2)).tolist(), strict=True))

    def cubes(stack: Sequence[str], base_yaw: float) -> list[Cube]:
        built: list[Cube] = []
        floor, smallest = scene.table_height, min(sizes[name] for name in stack)
        for name in stack:
            x, y = (offset * smallest if built else 0.0 for offset in offsets[name])
            yaw = _yaw([name], start, askew, rng) if built else base_yaw
            floor -= SINK
            built.append(Cube(scene.slot(name), x, y, floor + sizes[name] / 2, sizes[name], yaw))
            floor += sizes[name]
        return built

    groups = []
    for row in _rows(list(stacks), start):
        # Blocks come near enough to be next to each other only face to face.
        yaw = _yaw([name for name, _ in row], start, askew, rng)
        groups.append([Member(cubes(stacks[name], yaw), neighbour) for name, neighbour in row])
    if not (placed := lay_out(groups, problem.clutter.crowding, rng)):
        return None
    allowed = [sorted(start.orientations.get(name, range(24))) for name in scene.names]
    turned = [choices[int(draw * len(choices))] for choices, draw in zip(allowed, rng.random(len(sizes)), strict=True)]
    rotations = axis_rotation(2, [cube.yaw for cube in placed]) @ orientations.MATRICES[turned]
    poses = np.hstack([[(cube.x, cube.y, cube.z) for cube in placed], matrix_to_quat(rotations)])
    return replace(scene, sizes=np.array([cube.size for cube in placed]), poses=poses)


def _arm(top: float, rng: np.random.Generator) -> np.ndarray:
    """Joint angles (7,) near HOME, lifted as far as needed to keep the hand above blocks that reach up to `top`."""
    near_home = robot.HOME + ARM_SPREAD * rng.uniform(-1, 1, 7)
    for lift in np.arange(0, 1.01, 0.125):
        # The spread shrinks on the way up, so that the last pose is high enough whatever was drawn.
        arm = near_home + lift * (robot.HOME + ARM_LIFT - near_home) * 0.9
        if (_HAND_CORNERS @ robot.tool_transform(arm)[2]).min() >= top + ARM_CLEARANCE:
            break
    return arm.astype(np.float32).astype(float)


def sample_scene(problem: Problem, physics: PhysicsSettings, key: Key, draws: int = MAX_DRAWS) -> Scene:
    """A start scene that depends on the problem, the physics ranges and `key` alone."""
    if problem.start:
        return problem.start
    rng = keyed_rng(*key, "start scene")
    physics, count = problem.physics(physics), len(problem.blocks)
    tallest = physics.tallest_tower
    spans = np.array([physics.block_size, physics.table_height, physics.friction, physics.finger_friction])
    size, height, friction, finger_friction = rng.uniform(*spans.T).tolist()
    scene = Scene(problem.blocks, np.full(count, size), np.zeros((count, 7)), height, friction, finger_friction)
    rig = {"robot": problem.robot, "fps": problem.fps, "glyph_faces": problem.glyph_faces, "rules": problem.rules}
    scene = replace(scene, **rig)
    for draw in range(draws):
        if physics.mixed_sizes:
            scene = replace(scene, sizes=rng.uniform(*physics.block_size, count))
        starts = (any_starts if draw < FREE_DRAWS else unsolved_starts)(problem, tallest)
        start = starts.options[rng.integers(len(starts.options))]
        if not (arranged := _arranged(scene, problem, start, starts.askew, tallest, rng)):
            continue
        scene = arranged
        if not holds(problem.goal, scene, strict=bool(starts.askew)) and holds(And(problem.init), scene, strict=False):
            return replace(scene, arm=_arm(float((scene.poses[:, 2] + scene.sizes / 2).max()), rng))
    raise InputError(
        f"{problem.origin.init or problem.name}: none of {draws} start scenes fitted on the table with :init true "
        "and the goal false. Use fewer or smaller blocks, or fewer next_to facts."
    )
