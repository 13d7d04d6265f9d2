"""Other glyphs and colours for an episode's blocks, such that everything said of them stays true."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from toyblocks.keys import Key, keyed_rng
from toyblocks.tasks.generators.glyphs import POOLS
from toyblocks.tasks.generators.words import WORDS
from toyblocks.tasks.spelling import spelt_word
from toyblocks.world.blocks import COLOURS, HALF_TURN_GLYPHS, QUARTER_TURN_GLYPHS, Block, blocks_from_names
from toyblocks.world.formulas import Formula
from toyblocks.world.glyphs import SAME_WHEN_SMALL, GlyphFaces
from toyblocks.world.scene import Scene


def _kind(glyph: str, glyph_faces: GlyphFaces) -> tuple[bool, ...]:
    """Glyphs of one kind can be read, and recognised, in the same orientations."""
    symmetry = (glyph in HALF_TURN_GLYPHS, glyph in QUARTER_TURN_GLYPHS)
    if glyph_faces == "two":
        return (*symmetry, glyph in SAME_WHEN_SMALL, glyph.isalpha())
    return symmetry


def _reassign(used: Sequence[str], pool: Sequence[str], rng: np.random.Generator) -> dict[str, str]:
    """One to one from `used` into `pool`. If the pool is too small, some that were never in it stay as they are."""
    ordered = sorted(set(used), key=lambda word: (word not in pool, word))
    shuffled = [pool[index] for index in rng.permutation(len(pool))]
    return dict(zip(ordered, shuffled, strict=False))


def _glyph_swaps(used: Sequence[str], pool: Sequence[str], glyph_faces: GlyphFaces, key: Key) -> dict[str, str]:
    swaps: dict[str, str] = {}
    for kind in sorted({_kind(glyph, glyph_faces) for glyph in used}):
        used_of_kind = [glyph for glyph in used if _kind(glyph, glyph_faces) == kind]
        pool_of_kind = [glyph for glyph in pool if _kind(glyph, glyph_faces) == kind]
        swaps |= _reassign(used_of_kind, pool_of_kind, keyed_rng(*key, "glyphs", *kind))
    return swaps


def _name_gives_look(block: Block) -> bool:
    return blocks_from_names([block.name]) == (block,)


def _renamed(block: Block, glyph: str, colour: str) -> Block:
    """The block with another look, and with the word for its look replaced in its name: `block_red1`, `a_2`."""
    if (glyph, colour) == (block.glyph, block.colour):
        return block
    old_word = block.colour.replace("grey", "gr[ae]y") or block.glyph
    new_word = colour or glyph.lower()
    for found in re.finditer(old_word, block.name, re.IGNORECASE):
        changed = Block(block.name[: found.start()] + new_word + block.name[found.end() :], glyph, colour)
        if _name_gives_look(block) and _name_gives_look(changed):
            return changed
    return Block(block.name, glyph, colour)  # a name such as `b12` never gave its look


def _with_distinct_names(blocks: Sequence[Block]) -> tuple[Block, ...]:
    """Names can meet: `gray` and `grey` become one word."""
    distinct: dict[str, Block] = {}
    for block in blocks:
        name = block.name
        while name in distinct:
            name += "2"
        distinct[name] = Block(name, block.glyph, block.colour)
    return tuple(distinct.values())


def swap_blocks(
    blocks: Sequence[Block],
    split: str,
    key: Key,
    *,
    glyphs: bool,
    colours: bool,
    glyph_faces: GlyphFaces = "one",
    keep: Collection[str] = (),
) -> tuple[Block, ...]:
    """Blocks that looked alike still do, and others still differ.

    A glyph becomes one of its split's pool and of its own kind, so `readable` holds exactly when it did. No block
    loses or gains a glyph or colour that is in `keep`.
    """
    swaps: dict[str, str] = {}
    if glyphs:
        used = [block.glyph for block in blocks if block.glyph and block.glyph not in keep]
        swaps |= _glyph_swaps(used, [glyph for glyph in POOLS[split] if glyph not in keep], glyph_faces, key)
    if colours:
        used = [block.colour for block in blocks if block.colour and block.colour not in keep]
        swaps |= _reassign(used, [colour for colour in COLOURS if colour not in keep], keyed_rng(*key, "colours"))
    return _with_distinct_names(
        [_renamed(old, swaps.get(old.glyph, old.glyph), swaps.get(old.colour, old.colour)) for old in blocks]
    )


def _letters_spelt(scene: Scene, goal: Formula, is_spelling: bool) -> str:
    """The word that the goal spells, or "". A tower of glyphs that make no word is only a stack."""
    found = spelt_word(goal, scene.blocks)
    if not found:
        return ""
    names, layout = found
    word = "".join(scene.blocks[scene.slot(name)].glyph for name in names)
    repeats_a_letter = len(set(word)) < len(word)
    is_listed = any(word.lower() in words for words in WORDS.values())
    return word if is_spelling or layout == "row" or repeats_a_letter or is_listed else ""


def swapped_for_goal(
    scene: Scene, goal: Formula, split: str, key: Key, *, glyphs: bool, colours: bool, is_spelling: bool = False
) -> tuple[Block, ...]:
    """The scene's blocks, swapped but for the letters of a spelt word and the colours of zones and bins.

    `is_spelling` says that a tower of letters is meant as a word, whatever they are.
    """
    keep = {region.colour for region in scene.regions}
    if glyphs:
        keep |= set(_letters_spelt(scene, goal, is_spelling))
    return swap_blocks(
        scene.blocks, split, key, glyphs=glyphs, colours=colours, glyph_faces=scene.glyph_faces, keep=keep
    )
