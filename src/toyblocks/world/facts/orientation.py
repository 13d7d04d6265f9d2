"""How a block is turned, and whether its glyph can be read."""

import numpy as np

from toyblocks.world import orientations
from toyblocks.world.blocks import Block
from toyblocks.world.formulas import Fact
from toyblocks.world.glyphs import GlyphFaces, glyph_readable
from toyblocks.world.predicates import English, OrientationPredicate
from toyblocks.world.scene import Scene

HIDING_DISTANCE = 1.0  # of a block's edge: another that stands less far in front of it can hide it
HIDING_SHARE = 0.25  # of its width, which the other must then cover
FIRST_RULES_WITH_HIDING = 2


def view_slack(offsets: np.ndarray, edge: np.ndarray | float, other_edge: np.ndarray | float) -> np.ndarray:
    """(...) the metres by which another block, at `offsets` (..., 3) from a block's centre, fails to hide it."""
    ahead, aside, above = np.moveaxis(offsets, -1, 0)
    touching = (edge + other_edge) / 2
    off_level = np.abs(above) - edge / 2
    not_in_front = touching / 2 - ahead
    far_in_front = ahead - touching - HIDING_DISTANCE * edge
    to_the_side = np.abs(aside) - (touching - HIDING_SHARE * edge)
    return np.max([off_level, not_in_front, far_in_front, to_the_side], axis=0)


def hiding(scene: Scene) -> np.ndarray:
    """(N, N) booleans: whether block i stands close in front of block j, at its level."""
    offsets = scene.poses[:, None, :3] - scene.poses[None, :, :3]
    return view_slack(offsets, scene.sizes[None, :], scene.sizes[:, None]) < 0


def _with_face(faces: tuple[str, ...], face: str) -> frozenset[int]:
    return frozenset(index for index, shown in enumerate(faces) if shown == face)


class OriOf(OrientationPredicate):
    name = "ori_of"
    arguments = ("block", "orientation")
    english = English(
        "{0} has {up} up and {front} to the front",
        "turn {0} so that {up} points up and {front} to the front",
        also=("{0} is in {orientation}", "{0} has {orientation}"),
    )
    needs_square = True

    def orientations(self, fact: Fact, block: Block, glyph_faces: GlyphFaces) -> frozenset[int]:
        return frozenset({orientations.NAMES.index(fact.args[1])})


class FaceUp(OrientationPredicate):
    """Only the tilt matters to which face is up, not the turn about the vertical."""

    name = "face_up"
    arguments = ("block", "face")
    english = English("{0} has {up} up", "turn {0} so that {up} points up", also=("{up} of {0} is up",))

    def orientations(self, fact: Fact, block: Block, glyph_faces: GlyphFaces) -> frozenset[int]:
        return _with_face(orientations.FACE_UP, fact.args[1])


class FaceFront(OrientationPredicate):
    name = "face_front"
    arguments = ("block", "face")
    english = English(
        "{0} has {front} to the front",
        "turn {0} so that {front} points to the front",
        also=("{front} of {0} is to the front",),
    )
    needs_square = True

    def orientations(self, fact: Fact, block: Block, glyph_faces: GlyphFaces) -> frozenset[int]:
        return _with_face(orientations.FACE_FRONT, fact.args[1])


class Readable(OrientationPredicate):
    """The glyph faces the front upright. As a goal it must not be hidden either."""

    name = "readable"
    arguments = ("block",)
    english = English("{0} is readable", "make {0} readable")
    needs_square = True
    needs_view = True
    positional = True

    def orientations(self, fact: Fact, block: Block, glyph_faces: GlyphFaces) -> frozenset[int]:
        return glyph_readable(block, glyph_faces)

    def holds(self, fact: Fact, scene: Scene, strict: bool) -> bool:
        return super().holds(fact, scene, strict) and self.slack(fact, scene, scene.poses[None, :, :3], strict)[0] >= 0

    def slack(self, fact: Fact, scene: Scene, centres: np.ndarray, strict: bool) -> np.ndarray:
        if not strict or scene.rules < FIRST_RULES_WITH_HIDING:
            return np.full(len(centres), np.inf)
        slot = scene.slot(fact.args[0])
        by_block = view_slack(centres - centres[:, slot, None], scene.sizes[slot], scene.sizes)
        by_block[:, slot] = np.inf
        return by_block.min(axis=1)

    def why_never(self, fact: Fact, block: Block) -> str:
        return f"{fact} needs a letter or digit, but {block.name} is a colour block"
