"""The glyphs that generated problems draw from, so that validation can be on glyphs never seen in training."""

from collections.abc import Iterable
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


def look_alikes(name: str) -> set[str]:
    """The names of the glyphs that can be taken for that of the block `name`, such as `n` and `z`; itself too."""
    return next((set(group.lower()) for group in LOOK_ALIKES if name in set(group.lower())), {name})


def look_alikes_last(names: Iterable[str]) -> list[str]:
    """The names in order, except that any which can be taken for an earlier one comes at the end."""
    distinct: list[str] = []
    alike: list[str] = []
    for name in names:
        (distinct if look_alikes(name).isdisjoint(distinct) else alike).append(name)
    return distinct + alike
