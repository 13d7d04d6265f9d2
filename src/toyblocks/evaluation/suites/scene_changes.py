"""The suites that change the blocks and the physics. Values lie outside the ranges that the data was made with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from toyblocks.errors import InputError
from toyblocks.evaluation.suites.cases import Case
from toyblocks.evaluation.suites.changes import Change, Nominal, Range, draw_from, stacked_count
from toyblocks.evaluation.suites.wordings import task_text
from toyblocks.keys import Key
from toyblocks.poses import axis_rotation, matrix_to_quat
from toyblocks.render.look.schema import Look
from toyblocks.render.look.swaps import swap_blocks
from toyblocks.robots import MAX_BLOCKS
from toyblocks.tasks.generators.glyphs import POOLS
from toyblocks.tasks.problem import Problem
from toyblocks.world import orientations
from toyblocks.world.blocks import COLOURS, Block, blocks_from_names
from toyblocks.world.facts import hiding
from toyblocks.world.formulas import blocks_in, renamed
from toyblocks.world.scene import Scene

FRICTIONS = ((0.1, 0.15), (1.2, 1.6))
GRAVITIES = ((3.7, 6.0), (14.0, 20.0))  # m/s^2
SMALLER_BY = (0.006, 0.002)  # m under the robot's smallest usual block, at a workspace scale of 1
LARGER_BY = (0.002, 0.006)  # m over its largest

DISTRACTORS = 4
DISTRACTOR_GAP = 0.01  # m at least, from its corners to any other block's and to any region
DISTRACTOR_YAW = np.pi / 6  # rad off square at most
DISTRACTOR_SPOTS = 200  # that are tried for each


def _outside(ranges: Sequence[Range], trained: Range) -> list[Range]:
    """Those of the ranges that don't overlap the one that the data was made with."""
    return [(low, high) for low, high in ranges if high < trained[0] or low > trained[1]]


class Friction(Change):
    name = "friction"

    def obstacle(self, nominal: Nominal) -> str:
        return "" if _outside(FRICTIONS, nominal.physics.friction) else "`physics.friction` covers its values already"

    def changed_case(self, case: Case, nominal: Nominal, look: Look) -> Case:
        friction = draw_from(_outside(FRICTIONS, nominal.physics.friction), self.rng(case.key))
        return replace(case, scene=replace(case.scene, friction=friction))


class Gravity(Change):
    name = "gravity"

    def changed_case(self, case: Case, nominal: Nominal, look: Look) -> Case:
        return replace(case, scene=replace(case.scene, gravity=draw_from(GRAVITIES, self.rng(case.key))))


class BlockSize(Change):
    """Blocks of another size need a layout of their own, so it changes the problem and not the case."""

    name = "block_size"

    @staticmethod
    def _ranges(nominal: Nominal) -> list[Range]:
        problem = nominal.problem
        workspace = problem.robot.workspace
        smallest, largest = workspace.block_size
        small = (smallest - workspace.scale * np.array(SMALLER_BY)).round(4)
        large = (largest + workspace.scale * np.array(LARGER_BY)).round(4)
        ranges = [(small[0], small[1])]
        tallest = 1 + max(map(stacked_count, (problem.goal, *problem.init)))
        if tallest * large[1] <= workspace.max_tower_top - nominal.physics.table_height[1]:
            ranges.append((large[0], large[1]))
        return _outside(ranges, nominal.physics.block_size)

    def obstacle(self, nominal: Nominal) -> str:
        if nominal.problem.start:
            return "the start state is given, with its blocks' sizes"
        return "" if self._ranges(nominal) else "`physics.block_size` covers its values already"

    def changed_problem(self, nominal: Nominal, key: Key) -> Problem:
        size = draw_from(self._ranges(nominal), self.rng(key))
        ranges = dict(nominal.problem.ranges) | {"block_size": (size, size)}
        return replace(nominal.problem, ranges=tuple(ranges.items()))


def _with_unseen_glyphs(problem: Problem, key: Key) -> tuple[Block, ...]:
    return swap_blocks(problem.blocks, "validation", key, glyphs=True, colours=False, glyph_faces=problem.glyph_faces)


class UnseenGlyphs(Change):
    name = "unseen_glyphs"

    def obstacle(self, nominal: Nominal) -> str:
        problem = nominal.problem
        if problem.task:
            return "the wording of `task` would no longer fit the blocks"
        # Which glyphs find a replacement is the same for every key.
        swapped = _with_unseen_glyphs(problem, key=())
        named = blocks_in(problem.goal) or [block.name for block in problem.blocks]  # in play, any can be named
        for old, new in zip(problem.blocks, swapped, strict=True):
            if old.name in named and old.glyph not in POOLS["validation"] and new.glyph != old.glyph:
                return ""
        return "the goal names no block with a glyph that one of the validation pool can replace"

    def changed_case(self, case: Case, nominal: Nominal, look: Look) -> Case:
        blocks = _with_unseen_glyphs(nominal.problem, case.key)
        goal = renamed(case.goal, {old: new.name for old, new in zip(case.scene.names, blocks, strict=True)})
        scene = replace(case.scene, blocks=blocks)
        return replace(case, scene=scene, goal=goal, task=task_text(nominal, goal, scene, case.key))


def _unused_names(scene: Scene) -> list[str]:
    """Glyphs and colours that no block has. Nor has a region those colours, which would ask for the block in it."""
    taken = {word.lower() for block in scene.blocks for word in (block.name, block.glyph, block.colour)}
    taken |= {region.colour for region in scene.regions}
    return [name for name in (*POOLS["train"].lower(), *COLOURS) if name not in taken]


def _with_distractor(scene: Scene, name: str, named_slots: list[int], rng: np.random.Generator) -> Scene:
    """With one more block, which hides none of those in `named_slots`. Unchanged if no spot is found for it."""
    size = rng.choice(scene.sizes)
    spots = scene.area.sample(rng, DISTRACTOR_SPOTS)
    to_corner = size / np.sqrt(2)
    gaps = np.linalg.norm(spots[:, None] - scene.poses[:, :2], axis=2) - to_corner - scene.sizes / np.sqrt(2)
    is_free = gaps.min(axis=1) > DISTRACTOR_GAP
    for region in scene.regions:
        is_free &= region.distance(spots) > to_corner + DISTRACTOR_GAP

    yaw = axis_rotation(2, rng.uniform(-DISTRACTOR_YAW, DISTRACTOR_YAW))
    quaternion = matrix_to_quat(yaw @ orientations.MATRICES[rng.integers(len(orientations.MATRICES))])
    for spot in spots[is_free]:
        crowded = replace(
            scene,
            blocks=scene.blocks + blocks_from_names([name]),
            sizes=np.append(scene.sizes, size),
            poses=np.vstack([scene.poses, [*spot, scene.table_height + size / 2, *quaternion]]),
            velocity=None,
        )
        if not hiding(crowded)[-1, named_slots].any():
            return crowded
    return scene


class Distractors(Change):
    name = "distractors"

    def obstacle(self, nominal: Nominal) -> str:
        is_full = len(nominal.problem.blocks) >= MAX_BLOCKS
        return f"there are {MAX_BLOCKS} blocks already, which is the most" if is_full else ""

    def changed_case(self, case: Case, nominal: Nominal, look: Look) -> Case:
        rng = self.rng(case.key)
        scene = case.scene
        named_glyphs = [slot for slot in map(scene.slot, blocks_in(case.goal)) if scene.blocks[slot].glyph]
        count = min(DISTRACTORS, MAX_BLOCKS - len(scene.blocks))
        for name in rng.permutation(_unused_names(scene))[:count].tolist():
            scene = _with_distractor(scene, name, named_glyphs, rng)
        if scene is case.scene:
            raise InputError(f"The suite '{self.name}' finds no room for another block in a scene of '{case.problem}'.")
        return replace(case, scene=scene)
