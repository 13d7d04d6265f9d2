"""What is printed on blocks' faces, as distance fields, so that edges are smooth at any size.

A face without a glyph has its number in pips, as on a die, above a bar that tells which way up it is.
"""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from toyblocks.render.assets.cache import cached_arrays
from toyblocks.render.assets.materials import _noise
from toyblocks.world.blocks import GLYPHS

CELL = 64  # texels along a face
DISTANCE_RANGE = 1.0  # of a face, from the value 0 to 1; 0.5 is the print's edge

#: The cells: each of GLYPHS, then the marks of the six faces, then six blanks.
FIRST_MARK = len(GLYPHS)
FIRST_BLANK = FIRST_MARK + 6

GLYPH_SIZE = 0.7  # of a face: every glyph's height, and the most that it is wide
BOLD = 0.036  # of the font's size, added around each stroke so that it lasts at 12 pixels a face
_DRAWN = 4 * (CELL - 1) + 1  # pixels at which faces are drawn: every fourth is a texel
_PIP_RADIUS = 0.085
_PIPS = (
    [(0, 0)],
    [(-1, -1), (1, 1)],
    [(-1, 1), (0, -1), (1, 1)],
    [(-1, -1), (1, -1), (-1, 1), (1, 1)],
    [(-1, -1), (1, -1), (0, 0), (-1, 1), (1, 1)],
    [(column, row) for column in (-1, 0, 1) for row in (-1, 1)],
)


def _glyph(glyph: str) -> Image.Image:
    sheet = Image.new("L", (2 * _DRAWN, 2 * _DRAWN))
    pen, stroke = ImageDraw.Draw(sheet), round(BOLD * _DRAWN)
    pen.text((_DRAWN, _DRAWN), glyph, 255, ImageFont.load_default(_DRAWN), "mm", stroke_width=stroke, stroke_fill=255)
    left, top, right, bottom = sheet.getbbox() or (0, 0, 0, 0)
    if glyph == "I":  # a bare stroke could be a 1, or a bar of the marks
        for y in (top, bottom - (right - left)):
            pen.rectangle((left - (right - left), y, right + (right - left) - 1, y + right - left - 1), 255)
    ink, height = sheet.crop(sheet.getbbox()), round(GLYPH_SIZE * _DRAWN)
    ink = ink.resize((min(height, round(1.1 * ink.width * height / ink.height)), height), Image.Resampling.LANCZOS)
    face = Image.new("L", (_DRAWN, _DRAWN))
    face.paste(ink, ((_DRAWN - ink.width) // 2, (_DRAWN - ink.height) // 2))
    return face


def _glyph_distance(glyph: str) -> np.ndarray:
    from scipy.ndimage import distance_transform_edt, gaussian_filter

    inked = np.asarray(_glyph(glyph)) > 127
    signed = np.where(inked, distance_transform_edt(inked) - 0.5, 0.5 - distance_transform_edt(~inked))
    return gaussian_filter(signed, 1.0)[::4, ::4] / _DRAWN


def _mark_distance(pips: list[tuple[int, int]]) -> np.ndarray:
    down, right = np.meshgrid(*[np.linspace(-0.5, 0.5, CELL)] * 2, indexing="ij")
    bar = 0.045 - np.hypot(np.maximum(np.abs(right) - 0.26, 0), down - 0.3)
    return np.max([bar, *(_PIP_RADIUS - np.hypot(right - 0.225 * x, down + 0.08 - 0.155 * y) for x, y in pips)], axis=0)


def _draw() -> dict[str, np.ndarray]:
    blanks = [np.full((CELL, CELL), -DISTANCE_RANGE)] * 6
    distances = np.concatenate([*map(_glyph_distance, GLYPHS), *map(_mark_distance, _PIPS), *blanks, blanks[0][:2]])
    # Every face has the same grain, so that it tells nothing of how a blank block lies.
    grain = np.resize(0.5 + 0.2 * _noise.noise(6, 120)[:CELL, :CELL], distances.shape)
    return {"channels": np.array([0.5 + distances / DISTANCE_RANGE, grain, 0 * grain], dtype=np.float32)}


@cache
def face_channels() -> np.ndarray:
    """(3, rows, CELL) in 0..1, the cells one below the other: the print's distance field, wood grain, and nothing."""
    return cached_arrays("faces", [Path(__file__), Path(_noise.__file__)], _draw)["channels"]
