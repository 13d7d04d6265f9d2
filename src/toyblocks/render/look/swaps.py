"""Other glyphs and colours for an episode's blocks, such that everything said of them stays true."""

import re
from collections.abc import Sequence

import numpy as np

from toyblocks.keys import Key, keyed_rng
from toyblocks.tasks.generators.glyphs import POOLS
from toyblocks.world.blocks import COLOURS, HALF_TURN_GLYPHS, QUARTER_TURN_GLYPHS, Block, blocks_from_names


def _symmetry(glyph: str) -> tuple[bool, bool]:
    return glyph in HALF_TURN_GLYPHS, glyph in QUARTER_TURN_GLYPHS


def _reassign(used: Sequence[str], pool: Sequence[str], rng: np.random.Generator) -> dict[str, str]:
    """One to one from `used` into `pool`. If the pool is too small, some that were never in it stay as they are."""
    ordered = sorted(set(used), key=lambda word: (word not in pool, word))
    return dict(zip(ordered, (pool[index] for index in rng.permutation(len(pool))), strict=False))


def _renamed(block: Block, glyph: str, colour: str) -> Block:
    """The block with another look, and with the word for its look replaced in its name: `block_red1`, `a_2`."""
    if (glyph, colour) == (block.glyph, block.colour):
        return block
    old, new = (block.colour.replace("grey", "gr[ae]y"), colour) if colour else (block.glyph, glyph.lower())
    for word in re.finditer(old, block.name, re.IGNORECASE):
        changed = Block(block.name[: word.start()] + new + block.name[word.end() :], glyph, colour)
        if blocks_from_names([block.name]) == (block,) and blocks_from_names([changed.name]) == (changed,):
            return changed
    return Block(block.name, glyph, colour)  # a name such as `b12` never gave its look


def swap_blocks(blocks: Sequence[Block], split: str, key: Key, *, glyphs: bool, colours: bool) -> tuple[Block, ...]:
    """Blocks that looked alike still do, and others still differ.

    A glyph becomes one of its split's pool with the same symmetry, so `readable` holds exactly when it did.
    """
    swaps: dict[str, str] = {}
    if glyphs:
        for symmetry in sorted({_symmetry(block.glyph) for block in blocks if block.glyph}):
            used = [block.glyph for block in blocks if block.glyph and _symmetry(block.glyph) == symmetry]
            pool = [glyph for glyph in POOLS[split] if _symmetry(glyph) == symmetry]
            swaps |= _reassign(used, pool, keyed_rng(*key, "glyphs", *symmetry))
    if colours:
        swaps |= _reassign([block.colour for block in blocks if block.colour], COLOURS, keyed_rng(*key, "colours"))
    swapped = [_renamed(old, swaps.get(old.glyph, old.glyph), swaps.get(old.colour, old.colour)) for old in blocks]
    names = [block.name for block in swapped]
    for slot in range(len(names)):  # `gray` and `grey` have become one word
        while names[slot] in names[:slot]:
            names[slot] += "2"
    return tuple(Block(name, block.glyph, block.colour) for name, block in zip(names, swapped, strict=True))
