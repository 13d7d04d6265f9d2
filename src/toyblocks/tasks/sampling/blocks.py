"""One draw of a start scene's blocks: their stacks, rows, places and orientations."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from toyblocks.poses import axis_rotation, matrix_to_quat
from toyblocks.tasks.goals.rows import PREFERRED_WAYS, linked_to
from toyblocks.tasks.problem import Clutter
from toyblocks.tasks.sampling.cubes import Cube
from toyblocks.tasks.sampling.layout import LOW_STACK, Layout, Member
from toyblocks.tasks.sampling.sight import Side, Sight
from toyblocks.tasks.sampling.starts import Start
from toyblocks.world import orientations
from toyblocks.world.scene import Scene

#: The least and the most by which a block starts off square (rad).
ANY_YAW = (0.0, math.radians(30))
SQUARE_YAW = (0.0, math.radians(14))  # where it must be square
ASKEW_YAW = (math.radians(18), math.radians(30))  # where it must not be
IN_LINE_YAW = (0.0, math.radians(10))  # where it must be on a given side of another, and so in line with it

SINK = 5e-6  # m into the support: at zero, rounding decides which contacts begin, and tall stacks jolt
STACK_OFFSET = 0.06  # of the stack's smallest edge, from its axis along x and y: stable at any height


def _stacks(names: Sequence[str], start: Start, chance: float, tallest: int, rng: np.random.Generator) -> list[list]:
    """Names from the bottom up: the stacks that `start` fixes, some of them put on each other where it allows."""
    target = start.target
    bases = [name for name in names if name not in target.covers.values() and name != target.held]
    stacks = [[names[slot]] for slot in rng.permutation(len(names)) if names[slot] in bases]
    for stack in stacks:
        while stack[-1] in target.covers:
            stack.append(target.covers[stack[-1]])
    bare = {*target.clear, *(name for name, showing in start.showings.items() if not showing.front)}
    for stack in list(stacks):
        if stack[0] in target.supports or rng.random() >= chance:
            continue
        room = min(LOW_STACK, tallest) - len(stack)
        low = (other for other in stacks if other is not stack and len(other) <= room)
        free = [other for other in low if other[-1] not in bare and (stack[0], other[-1]) not in target.not_on]
        if free:
            free[rng.integers(len(free))].extend(stack)
            stacks.remove(stack)
    return stacks


def _with_larger_blocks_lower(scene: Scene, stacks: Sequence[Sequence[str]]) -> Scene:
    """A tall stack would topple off a small block."""
    sizes = scene.sizes.copy()
    for stack in stacks:
        if len(stack) > LOW_STACK:
            slots = [scene.slot(name) for name in stack]
            sizes[slots] = np.sort(sizes[slots])[::-1]
    return replace(scene, sizes=sizes)


def _yaw(names: Sequence[str], start: Start, rng: np.random.Generator, in_line: bool = False) -> float:
    """A turn about the vertical that suits all these blocks."""
    if start.askew.intersection(names):
        least, most = ASKEW_YAW
    elif in_line:
        least, most = IN_LINE_YAW
    else:
        least, most = SQUARE_YAW if start.target.square.intersection(names) else ANY_YAW
    draw = 2 * rng.random() - 1
    return math.copysign(least + abs(draw) * (most - least), draw)


def _groups(scene: Scene, stacks: Sequence[Sequence[str]], start: Start, rng: np.random.Generator) -> list[list]:
    """The stacks as Members about the origin, grouped by which must touch."""
    offsets = rng.uniform(-STACK_OFFSET, STACK_OFFSET, (len(scene.blocks), 2)).tolist()
    sizes = scene.sizes.tolist()
    by_base = {stack[0]: stack for stack in stacks}

    def cubes(base: str, base_yaw: float) -> list[Cube]:
        slots = [scene.slot(name) for name in by_base.pop(base)]
        smallest = min(sizes[slot] for slot in slots)
        floor = scene.table_height
        built: list[Cube] = []
        for slot in slots:
            x, y = (offset * smallest if built else 0.0 for offset in offsets[slot])
            yaw = _yaw([scene.names[slot]], start, rng) if built else base_yaw
            floor -= SINK
            built.append(Cube(slot, x, y, floor + sizes[slot] / 2, sizes[slot], yaw))
            floor += sizes[slot]
        return built

    groups = []
    while by_base:
        first = next(iter(by_base))
        links = linked_to(first, start.target.relations)
        row = [first, *(link.block for link in links)]
        # Blocks come near enough to be next to each other only face to face.
        yaw = _yaw(row, start, rng, in_line=any(link.ways != PREFERRED_WAYS for link in links))
        group = [Member(cubes(first, yaw))]
        group += [Member(cubes(link.block, yaw), row.index(link.neighbour), link.ways) for link in links]
        groups.append(group)
    return groups


def _shown_sides(start: Start, stacks: Sequence[Sequence[str]], rng: np.random.Generator) -> dict[str, Side]:
    """The side by which each block that is to be seen shows what it is. Every orientation that does is as likely."""
    covered = {name for stack in stacks for name in stack[:-1]}
    sides: dict[str, Side] = {}
    for name, showing in start.showings.items():
        on_top = 0 if name in covered else len(showing.top)
        sides[name] = "top" if rng.integers(on_top + len(showing.front)) < on_top else "front"
    return sides


def _orientations(names: Sequence[str], start: Start, sides: Mapping[str, Side], rng: np.random.Generator) -> list[int]:
    turned = []
    for name, draw in zip(names, rng.random(len(names)), strict=True):
        allowed = start.target.orientations.get(name, orientations.ALL)
        if name in sides:
            allowed = getattr(start.showings[name], sides[name])
        turned.append(sorted(allowed)[int(draw * len(allowed))])
    return turned


def place_blocks(
    scene: Scene, start: Start, clutter: Clutter, tallest: int, sight: Sight | None, rng: np.random.Generator
) -> Scene | None:
    """The scene with its blocks placed so that `start` holds; None if this draw left no room.

    With no `sight`, blocks may hide each other. A block that is to be held is left at the origin.
    """
    stacks = _stacks(scene.names, start, clutter.stacking, tallest, rng)
    scene = _with_larger_blocks_lower(scene, stacks)
    groups = _groups(scene, stacks, start, rng)
    sides = _shown_sides(start, stacks, rng)
    shown = {scene.slot(name): side for name, side in sides.items()} if sight else {}
    cubes = Layout(scene, start.target, shown, sight or Sight(), rng).place(groups, clutter.crowding)
    if cubes is None:
        return None
    centres = np.zeros((len(scene.blocks), 3))
    yaws = np.zeros(len(scene.blocks))
    for cube in cubes:
        centres[cube.slot] = cube.x, cube.y, cube.z
        yaws[cube.slot] = cube.yaw
    rotations = axis_rotation(2, yaws) @ orientations.MATRICES[_orientations(scene.names, start, sides, rng)]
    return replace(scene, poses=np.hstack([centres, matrix_to_quat(rotations)]))
