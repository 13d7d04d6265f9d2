"""What is printed on each face of a letter or digit block, and in which orientations it can be read."""

from functools import cache
from typing import Literal, NamedTuple

from toyblocks.world import orientations
from toyblocks.world.blocks import HALF_TURN_GLYPHS, QUARTER_TURN_GLYPHS, Block
from toyblocks.world.orientations import FACE_FRONT, FACE_UP, FACES, GLYPH_FACE, OPPOSITE

#: How many faces carry the glyph: face five; that, with the small letter on face six; or every face.
type GlyphFaces = Literal["one", "two", "all"]

#: The letters whose small form is the capital, only smaller.
SAME_WHEN_SMALL = frozenset("COPSUVWXZ")

#: For each face, the face that is up when what is printed on it stands upright.
UPRIGHT_UNDER = {"one": "four", "two": "three", "three": "one", "four": "one", "five": "one", "six": "one"}


class Print(NamedTuple):
    """A character on a face. Its top points towards the face `up`."""

    character: str
    up: str


def prints(block: Block, glyph_faces: GlyphFaces) -> tuple[Print | None, ...]:
    """What each face carries, in the order of FACES; None if it has no character. A digit has no small form."""
    if not block.glyph:
        return (None,) * len(FACES)
    characters = dict.fromkeys(FACES if glyph_faces == "all" else [GLYPH_FACE], block.glyph)
    if glyph_faces == "two" and block.glyph.isalpha():
        characters[OPPOSITE[GLYPH_FACE]] = block.glyph.lower()
    return tuple(Print(characters[face], UPRIGHT_UNDER[face]) if face in characters else None for face in FACES)


@cache
def faces_with_glyph(block: Block, glyph_faces: GlyphFaces) -> frozenset[str]:
    """The faces that show the glyph itself, or a small letter that looks the same."""
    return frozenset(
        face
        for face, printed in zip(FACES, prints(block, glyph_faces), strict=True)
        if printed and (printed.character == block.glyph or block.glyph in SAME_WHEN_SMALL)
    )


def _looks_upright(glyph: str, front: str, up: str) -> bool:
    upright = UPRIGHT_UNDER[front]
    upside_down = up == OPPOSITE[upright]
    return up == upright or glyph in QUARTER_TURN_GLYPHS or (upside_down and glyph in HALF_TURN_GLYPHS)


@cache
def glyph_to_front(block: Block, glyph_faces: GlyphFaces) -> frozenset[int]:
    """The orientations in which the glyph faces the front, whichever way up."""
    faces = faces_with_glyph(block, glyph_faces)
    return frozenset(index for index in orientations.ALL if FACE_FRONT[index] in faces)


@cache
def glyph_on_top(block: Block, glyph_faces: GlyphFaces) -> frozenset[int]:
    """The orientations in which the glyph faces up."""
    faces = faces_with_glyph(block, glyph_faces)
    return frozenset(index for index in orientations.ALL if FACE_UP[index] in faces)


@cache
def glyph_readable(block: Block, glyph_faces: GlyphFaces) -> frozenset[int]:
    """The orientations in which the glyph faces the front upright, or looks so."""
    shown = glyph_to_front(block, glyph_faces)
    return frozenset(index for index in shown if _looks_upright(block.glyph, FACE_FRONT[index], FACE_UP[index]))
