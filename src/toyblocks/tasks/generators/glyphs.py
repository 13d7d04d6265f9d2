"""The glyphs that generated problems draw from, so that validation can be on glyphs never seen in training."""

from typing import Literal

from toyblocks.world.blocks import GLYPHS

type Split = Literal["train", "validation"]

# Each pool has glyphs of every symmetry (here X; S and 8; the rest). Glyphs that look alike when turned
# (O 0, N Z, H I 1, M W, 6 9, L 7, S 5, B 8) share a pool, or one would give the other away.
_HELD_OUT = "BFJKRSXY458"

POOLS: dict[str, str] = {
    "train": "".join(glyph for glyph in GLYPHS if glyph not in _HELD_OUT),
    "validation": _HELD_OUT,
}
