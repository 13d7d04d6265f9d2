"""What is printed on blocks' faces, as distance fields, so that edges are smooth at any size.

A face without a glyph has its number in pips, as on a die, above a bar that tells which way up it is. Lengths are
shares of a face, from its middle, unless they say otherwise.
"""

import string
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from toyblocks.render.assets.cache import cached_arrays
from toyblocks.render.assets.materials import _patterns
from toyblocks.world.blocks import GLYPHS, Block
from toyblocks.world.glyphs import GlyphFaces, prints
from toyblocks.world.orientations import FACES, OPPOSITE

CELL = 64  # texels along a face
DISTANCE_RANGE = 1.0  # from the value 0 to 1; 0.5 is the print's edge
SPARE_ROWS = 2  # below the last cell, for look-ups at its very edge

#: The cells: each of GLYPHS, the marks of each face, a blank for each face, then the small letters.
FIRST_MARK = len(GLYPHS)
FIRST_BLANK = FIRST_MARK + len(FACES)
FIRST_SMALL_LETTER = FIRST_BLANK + len(FACES)

#: A face's code is its cell and these two flags.
CELL_MASK = (1 << 7) - 1
INKED = 1 << 7  # it is a character, and has the colour of the ink
UPSIDE_DOWN = 1 << 8
CODE_BITS = 9

#: The face towards which the top of a cell points on each face, unless it is upside down.
UNTURNED_UP = {"one": "four", "two": "four", "three": "one", "four": "one", "five": "one", "six": "one"}

GLYPH_SIZE = 0.7  # every capital's height, and the most that any character is high or wide
WIDENING = 1.1  # of the font's own proportions
BOLD = 0.036  # of the font's size, added around each stroke so that it lasts at 12 pixels a face
_OVERSAMPLING = 4
_DRAWN = _OVERSAMPLING * (CELL - 1) + 1  # pixels at which faces are drawn
_WHITE = 255

PIP_RADIUS = 0.085
PIP_PITCH = (0.225, 0.155)  # across and down
PIPS_RAISED = 0.08
BAR_RADIUS = 0.045
BAR_HALF_LENGTH = 0.26
BAR_LOWERED = 0.3
_PIPS = (
    [(0, 0)],
    [(-1, -1), (1, 1)],
    [(-1, 1), (0, -1), (1, 1)],
    [(-1, -1), (1, -1), (-1, 1), (1, 1)],
    [(-1, -1), (1, -1), (0, 0), (-1, 1), (1, 1)],
    [(column, row) for column in (-1, 0, 1) for row in (-1, 1)],
)

GRAIN_FEATURES = (6, 120)  # across and down a table's texture, of which a face takes a corner
GRAIN_DEVIATION = 0.2


def face_codes(block: Block, glyph_faces: GlyphFaces, marks: bool) -> list[int]:
    """The code of each of the block's faces."""
    codes = []
    for number, (face, printed) in enumerate(zip(FACES, prints(block, glyph_faces), strict=True)):
        if printed is None:
            codes.append((FIRST_MARK if marks else FIRST_BLANK) + number)
            continue
        if printed.character in GLYPHS:
            cell = GLYPHS.index(printed.character)
        else:
            cell = FIRST_SMALL_LETTER + string.ascii_lowercase.index(printed.character)
        turns = {UNTURNED_UP[face]: 0, OPPOSITE[UNTURNED_UP[face]]: UPSIDE_DOWN}
        codes.append(cell | INKED | turns[printed.up])
    return codes


def _ink(character: str) -> Image.Image:
    """The character in white, cut out closely."""
    sheet = Image.new("L", (2 * _DRAWN, 2 * _DRAWN))
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(_DRAWN)
    pen.text((_DRAWN, _DRAWN), character, _WHITE, font, "mm", stroke_width=round(BOLD * _DRAWN), stroke_fill=_WHITE)
    if character == "I":  # it gets serifs: a bare stroke could be a 1, or a bar of the marks
        left, top, right, bottom = sheet.getbbox() or (0, 0, 0, 0)
        stroke = right - left
        for y in (top, bottom - stroke):
            pen.rectangle((left - stroke, y, right + stroke - 1, y + stroke - 1), _WHITE)
    return sheet.crop(sheet.getbbox())


def _face_with(character: str) -> Image.Image:
    ink = _ink(character)
    largest = round(GLYPH_SIZE * _DRAWN)
    # A small letter keeps its size beside the capital.
    height = min(round(largest * ink.height / _ink(character.upper()).height), largest)
    width = min(round(WIDENING * ink.width * height / ink.height), largest)
    face = Image.new("L", (_DRAWN, _DRAWN))
    face.paste(ink.resize((width, height), Image.Resampling.LANCZOS), ((_DRAWN - width) // 2, (_DRAWN - height) // 2))
    return face


def _character_distance(character: str) -> np.ndarray:
    from scipy.ndimage import distance_transform_edt, gaussian_filter

    inked = np.asarray(_face_with(character)) > _WHITE // 2
    signed = np.where(inked, distance_transform_edt(inked) - 0.5, 0.5 - distance_transform_edt(~inked))
    return gaussian_filter(signed, sigma=1.0)[::_OVERSAMPLING, ::_OVERSAMPLING] / _DRAWN


def _mark_distance(pips: list[tuple[int, int]]) -> np.ndarray:
    steps = np.linspace(-0.5, 0.5, CELL)
    down, right = np.meshgrid(steps, steps, indexing="ij")
    shapes = [BAR_RADIUS - np.hypot(np.maximum(np.abs(right) - BAR_HALF_LENGTH, 0), down - BAR_LOWERED)]
    for x, y in np.multiply(pips, PIP_PITCH):
        shapes.append(PIP_RADIUS - np.hypot(right - x, down + PIPS_RAISED - y))
    return np.max(shapes, axis=0)


def _draw() -> dict[str, np.ndarray]:
    blank = np.full((CELL, CELL), -DISTANCE_RANGE)
    cells = [
        *map(_character_distance, GLYPHS),
        *map(_mark_distance, _PIPS),
        *[blank] * len(FACES),
        *map(_character_distance, string.ascii_lowercase),
    ]
    distances = np.concatenate([*cells, blank[:SPARE_ROWS]])
    # Every face has the same grain, so that it tells nothing of how a blank block lies.
    grain = np.resize(0.5 + GRAIN_DEVIATION * _patterns.noise(*GRAIN_FEATURES)[:CELL, :CELL], distances.shape)
    return {"channels": np.array([0.5 + distances / DISTANCE_RANGE, grain, np.zeros_like(grain)], dtype=np.float32)}


@cache
def face_channels() -> np.ndarray:
    """(3, rows, CELL) in 0..1, the cells one below the other: the print's distance field, wood grain, and nothing."""
    return cached_arrays("faces", [Path(__file__), Path(_patterns.__file__)], _draw)["channels"]
