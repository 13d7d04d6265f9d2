"""The glyphs that generated problems draw from, so that validation can be on glyphs never seen in training."""

from typing import Literal

from toyblocks.world.blocks import GLYPHS

type Split = Literal["train", "validation"]

#: Glyphs that look alike, at least when turned.
LOOK_ALIKES = ("O0", "NZ", "HI1", "MW", "69", "L7", "S5", "B8")

# Each pool has glyphs of every symmetry (here X; S and 8; the rest).
# Look-alikes share a pool, or one would give the other away.
_HELD_OUT = "BFJKRSXY458"

POOLS: dict[str, str] = {
    "train": "".join(glyph for glyph in GLYPHS if glyph not in _HELD_OUT),
    "validation": _HELD_OUT,
}
