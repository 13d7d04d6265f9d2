"""The one definition of each fact, measured from poses: for sampling, planning, verification and evaluation.

A goal or a skill's effect is judged strictly. A state is read loosely, and so is whatever a goal negates:
a block that hangs half off another is neither on it enough for `on` nor off it enough for `not on`.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from toyblocks.robots.panda import tool_transform
from toyblocks.robots.table import TABLE_LOWER, TABLE_UPPER
from toyblocks.world import orientations
from toyblocks.world.blocks import HALF_TURN_GLYPHS, QUARTER_TURN_GLYPHS, Block
from toyblocks.world.formulas import And, Fact, Formula, Not
from toyblocks.world.orientations import FACE_FRONT, FACE_UP, GLYPH_FACE
from toyblocks.world.scene import Scene

CONTACT_GAP = 0.004  # m of height within which two faces count as touching
STRICT_OVERHANG, LOOSE_OVERHANG = 0.25, 0.5  # of the lower block's edge, between the centres
SQUARE_ANGLE = np.radians(15)
NEIGHBOUR_GAP = 0.01  # m further apart than when touching
GRIP_SLACK = 0.003  # m between the gripper's width and the edge of a block that it holds

ORIENTATION_FACTS = ("ori_of", "face_up", "face_front", "readable")


@cache
def orientations_of(fact: Fact, block: Block) -> frozenset[int]:
    """The orientations of `block` in which one of the ORIENTATION_FACTS is true."""
    if fact.name == "ori_of":
        return frozenset({orientations.NAMES.index(fact.args[1])})
    if fact.name == "readable":
        tops = {"one", "two"} if block.glyph in HALF_TURN_GLYPHS else {"one"}
        shown = (index for index in range(24) if block.glyph and FACE_FRONT[index] == GLYPH_FACE)
        return frozenset(index for index in shown if FACE_UP[index] in tops or block.glyph in QUARTER_TURN_GLYPHS)
    faces = FACE_UP if fact.name == "face_up" else FACE_FRONT
    return frozenset(index for index, face in enumerate(faces) if face == fact.args[1])


def stacking(scene: Scene, strict: bool = False) -> np.ndarray:
    """(N, N) booleans: whether block i stands on block j."""
    gap = scene.poses[:, None, :3] - scene.poses[None, :, :3]
    touching = np.abs(gap[..., 2] - (scene.sizes[:, None] + scene.sizes) / 2) < CONTACT_GAP
    overhang = STRICT_OVERHANG if strict else LOOSE_OVERHANG
    return touching & (np.hypot(gap[..., 0], gap[..., 1]) < overhang * scene.sizes)


def on_table(scene: Scene) -> np.ndarray:
    """(N,) booleans: whether each block lies on the table."""
    inside = ((scene.poses[:, :2] > TABLE_LOWER) & (scene.poses[:, :2] < TABLE_UPPER)).all(axis=1)
    return inside & (np.abs(scene.poses[:, 2] - scene.sizes / 2 - scene.table_height) < CONTACT_GAP)


def held_block(scene: Scene) -> int | None:
    """The slot of the block that the fingers are closed on, if any."""
    gripped = np.abs(scene.fingers.sum() - scene.sizes) < GRIP_SLACK
    if not gripped.any():
        return None
    distance = np.linalg.norm(scene.poses[:, :3] - tool_transform(scene.arm)[:3, 3], axis=1)
    slot = int(distance.argmin())
    return slot if gripped[slot] and distance[slot] < 0.7 * scene.sizes[slot] else None


def _oriented(fact: Fact, scene: Scene, strict: bool) -> bool:
    slot = scene.slot(fact.args[0])
    index, off_square = orientations.nearest(scene.poses[slot, 3:])
    # Only the tilt matters to which face is up, not the turn about the vertical.
    angle = tilt(scene.poses[slot]) if fact.name == "face_up" else float(off_square)
    return int(index) in orientations_of(fact, scene.blocks[slot]) and (not strict or angle < SQUARE_ANGLE)


def tilt(pose: np.ndarray) -> float:
    """The angle (rad) between the vertical and the normal of the top face of a block at `pose` (7,)."""
    w, x, y, z = pose[3:]
    upright = max(abs(2 * (x * z - w * y)), abs(2 * (y * z + w * x)), abs(1 - 2 * (x * x + y * y)))
    return float(np.arccos(min(upright, 1.0)))


def _next_to(fact: Fact, scene: Scene, strict: bool) -> bool:
    pair = [scene.slot(name) for name in fact.args]
    distance = np.linalg.norm(scene.poses[pair[0], :2] - scene.poses[pair[1], :2])
    return bool(on_table(scene)[pair].all() and distance < scene.sizes[pair].mean() + NEIGHBOUR_GAP)


_MEASURES: dict[str, Callable[[Fact, Scene, bool], bool]] = {
    "on": lambda fact, scene, strict: stacking(scene, strict)[scene.slot(fact.args[0]), scene.slot(fact.args[1])],
    "on_table": lambda fact, scene, strict: on_table(scene)[scene.slot(fact.args[0])],
    "clear": lambda fact, scene, strict: not stacking(scene)[:, scene.slot(fact.args[0])].any(),
    "holding": lambda fact, scene, strict: held_block(scene) == scene.slot(fact.args[0]),
    "next_to": _next_to,
    **dict.fromkeys(ORIENTATION_FACTS, _oriented),
}


def holds(formula: Formula, scene: Scene, strict: bool = True) -> bool:
    """Whether the formula is true of the scene's poses."""
    if isinstance(formula, Fact):
        return bool(_MEASURES[formula.name](formula, scene, strict))
    if isinstance(formula, Not):
        return not holds(formula.part, scene, not strict)
    combine = all if isinstance(formula, And) else any
    return combine(holds(part, scene, strict) for part in formula.parts)


def observe(scene: Scene) -> tuple[Fact, ...]:
    """The symbolic state, read loosely: for each block what carries it, whether it is clear, and its orientation."""
    stacked, grounded, held = stacking(scene), on_table(scene), held_block(scene)
    turned, covered = orientations.nearest(scene.poses[:, 3:])[0], stacked.any(axis=0)
    facts = []
    for slot, name in enumerate(scene.names):
        if slot == held:
            facts.append(Fact("holding", (name,)))
        elif grounded[slot]:
            facts.append(Fact("on_table", (name,)))
        elif stacked[slot].any():
            facts.append(Fact("on", (name, scene.names[stacked[slot].argmax()])))
        if slot != held and not covered[slot]:
            facts.append(Fact("clear", (name,)))
        facts.append(Fact("ori_of", (name, orientations.NAMES[turned[slot]])))
    return tuple(facts)
