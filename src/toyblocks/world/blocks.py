"""What a block looks like, and how its name decides that."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass

GLYPHS = string.ascii_uppercase + string.digits
COLOURS = ("red", "green", "blue", "yellow", "orange", "purple", "pink", "cyan", "brown", "white", "grey", "black")

#: Glyphs that look the same upside down, and those that also do on their side.
HALF_TURN_GLYPHS = frozenset("HINOSXZ08")
QUARTER_TURN_GLYPHS = frozenset("OX")

#: What a name may have before or after its look, as in `block_red` and `red_cube2`.
_AFFIX = re.compile(r"^(?:(?:block|cube|letter|digit|number)_?)+|_?(?:block|cube)(?=_?\d*$)")


@dataclass(frozen=True)
class Block:
    """A cube with either a glyph (one of GLYPHS) or a colour (one of COLOURS); the other is ''."""

    name: str
    glyph: str = ""
    colour: str = ""


def named_look(name: str) -> Block | None:
    """The block that a name describes, such as `red` or `block_7`; None for a name like `b12`."""
    core = _AFFIX.sub("", name.lower().replace("-", "_"))
    colour = re.sub(r"_?\d+$", "", core).replace("gray", "grey")
    if colour in COLOURS:
        return Block(name, colour=colour)
    # `a_2` is a second A, but `b12` is only a name.
    if glyph := re.fullmatch(r"([a-z0-9])(?:_\d+)?", core):
        return Block(name, glyph=glyph[1].upper())
    return None


def blocks_from_names(names: Sequence[str]) -> tuple[Block, ...]:
    """Blocks for up to 36 names. A name that gives no look (`b12`) gets the first glyph that is still free."""
    named = [named_look(name) for name in names]
    taken = {block.glyph for block in named if block}
    free = (glyph for glyph in GLYPHS if glyph not in taken)
    return tuple(block or Block(name, glyph=next(free)) for name, block in zip(names, named, strict=True))
